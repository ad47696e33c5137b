use super::*;
use service::{Config, Service};

#[tokio::test]
async fn a_personal_secret_reaches_only_its_owners_private_sessions() {
    live(async |live| {
        for name in ["KEY", "UNLISTED"] {
            live.member.ok(&format!("PUT P/secrets/{name}"), json!({ "value": "hidden-own", "personal": true })).await;
        }
        assert_eq!(live.member.starts("writer").await.secrets().await, json!({ "KEY": "hidden-own" }));
        live.member.ok("POST P/triggers/daily/fire", NOTHING).await;
        for other in [
            live.member.starts_shared("writer").await,
            live.owner.starts("root").await,
            live.project_token().await.makes("POST P/sessions/claim", json!({ "agent": "writer" })).await,
        ] {
            assert_eq!(other.secrets().await, json!({ "KEY": "hidden-shared" }));
        }
        assert_eq!(each(&live.owner.get("P/secrets").await["items"], "name"), ["KEY"]);
        assert_eq!(live.owner.get("P/secrets?personal=true").await["items"], json!([]));
    })
    .await;
}

#[tokio::test]
async fn another_persons_prompt_ends_acting_for_the_creator_and_waits_for_a_new_environment() {
    live(async |live| {
        live.member.ok("PUT P/secrets/KEY", json!({ "value": "hidden-own", "personal": true })).await;
        let session = live.member.starts("writer").await;
        let child = session.starts("writer").await;
        let prompts = format!("P/sessions/{}/prompts", session.id);
        live.member.ok(&format!("POST {prompts}"), json!({ "text": "mine" })).await;
        assert_eq!(session.secrets().await["KEY"], "hidden-own");

        live.owner.ok(&format!("POST {prompts}"), json!({ "text": "theirs" })).await;
        assert_eq!(each(&session.get(&prompts).await["items"], "text"), ["mine"]);
        for session in [&session, &child] {
            assert_eq!(session.secrets().await["KEY"], "hidden-shared");
            assert_eq!(session.get("/v1/whoami").await["on_behalf_of"], NOTHING);
        }
        assert_eq!(each(&session.get(&prompts).await["items"], "text"), ["mine", "theirs"]);
    })
    .await;
}

#[tokio::test]
async fn no_secret_steers_a_process_and_a_webhooks_goes_to_no_session() {
    live(async |live| {
        let value = json!({ "value": "hidden-value" });
        for name in ["PATH", "BEEUNI_TOKEN", "LD_PRELOAD", "https_proxy", "BASH_ENV", "NODE_OPTIONS", "a=b", "1A"] {
            assert_eq!(
                live.owner.verdict(&format!("PUT P/secrets/{name}"), value.clone()).await,
                "bad_input",
                "{name}"
            );
        }
        live.owner.ok("PUT P/secrets/HOOK", value.clone()).await;
        assert_eq!(live.owner.starts("root").await.secrets().await, json!({ "KEY": "hidden-shared" }));

        live.owner
            .ok("POST /v1/roles", json!({ "key": "s", "name": "S", "permissions": ["project.secret.write"] }))
            .await;
        live.owner.ok("PUT P/members/user:member@example.com", json!({ "role": "s" })).await;
        live.member.ok("PUT P/secrets/OTHER", value.clone()).await;
        assert_eq!(live.member.call("PUT P/secrets/HOOK", value).await.json()["action"], "project.trigger.update");
    })
    .await;
}

#[tokio::test]
async fn a_missing_or_wrong_key_stops_the_start_and_is_never_replaced() {
    use std::os::unix::fs::PermissionsExt;
    live(async |live| {
        let config = &live.app.store.config;
        let file = config.data.join("encryption.key");
        let key = std::fs::read_to_string(&file).unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(!live.app.store.dump().await.contains(key.trim()));
        std::fs::remove_file(&file).unwrap();

        let open = async |key: Option<&str>| {
            let serving = Some(Serving { encryption_key: key.map(Into::into), ..serving() });
            Service::open(&Config { serving, ..config.clone() }).await.map_err(|error| error.to_string()).err()
        };
        assert!(open(None).await.unwrap().contains("encryption.key"));
        assert!(open(Some(&"0".repeat(64))).await.unwrap().contains("key"));
        assert_eq!((open(Some(&key)).await, file.exists()), (None, false));
    })
    .await;
}

#[tokio::test]
async fn a_backends_key_is_in_no_list_and_each_reading_is_audited() {
    live(async |live| {
        let url = upstream::start().await.url;
        for (name, path) in [("up", "echo"), ("down", "failing")] {
            let backend = json!({ "name": name, "url": format!("{url}/{path}"), "admin_key": "hidden-admin" });
            live.owner.ok("POST P/backends", backend).await;
        }
        let housekeeping = tokio::spawn(Service::clone(&live.app.store).run_background_jobs());
        let mut list = live.member.get("P/backends").await;
        while list.to_string().contains("unknown") {
            tokio::time::sleep(Duration::from_millis(10)).await;
            list = live.member.get("P/backends").await;
        }
        housekeeping.abort();
        assert_eq!(each(&list["items"], "status"), ["down", "up"]);
        assert!(!list.to_string().contains(HIDDEN));
        assert_eq!(live.member.verdict("GET P/backends/up/credentials", NOTHING).await, "project_role_insufficient");
        assert_eq!(live.owner.get("P/backends/up/credentials").await["admin_key"], "hidden-admin");
        let newest = &live.owner.get("P/audit?limit=1").await["items"][0];
        assert_eq!((&newest["resource"], &newest["outcome"]), (&json!("backend:up"), &json!("allowed")));
    })
    .await;
}

#[tokio::test]
async fn anothers_switch_keeps_later_prompts_from_the_creators_runtime() {
    live(async |live| {
        live.member.ok("PUT P/secrets/KEY", json!({ "value": "hidden-own", "personal": true })).await;
        let session = live.member.starts("writer").await;
        session.secrets().await;
        let path = format!("P/sessions/{}", session.id);
        live.owner.ok(&format!("POST {path}/prompts"), json!({ "text": "theirs" })).await;
        let switched = live.owner.makes(&format!("PATCH {path}"), json!({ "agent": "writer" })).await;
        switched.secrets().await;
        assert_eq!(live.member.get(&format!("{path}/prompts")).await["items"], json!([]));
        assert_eq!(each(&switched.get(&format!("{path}/prompts")).await["items"], "text"), ["theirs"]);
    })
    .await;
}
