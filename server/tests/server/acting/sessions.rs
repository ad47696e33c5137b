use super::*;

fn of(session: &Caller) -> String {
    format!("P/sessions/{}", session.id)
}

#[tokio::test]
async fn a_session_ends_with_its_children_and_never_revives() {
    live(async |live| {
        let runner = "P/agents/writer/runners/user:member@example.com";
        let parent = live.member.starts("writer").await;
        let child = parent.starts("root").await;
        live.owner.ok(&format!("DELETE {runner}"), NOTHING).await;
        live.owner.ok(&format!("PUT {runner}"), NOTHING).await;
        assert!(parent.has_ended().await && child.has_ended().await);
        assert_ne!(live.member.verdict(&format!("POST {}/renewal", of(&parent)), NOTHING).await, "ok");

        let stopped = live.member.starts("writer").await;
        let child = stopped.starts("writer").await;
        live.member.ok(&format!("DELETE {}", of(&stopped)), NOTHING).await;
        assert!(stopped.has_ended().await && child.has_ended().await);

        let switched_off = live.member.starts("editor").await;
        assert_eq!(live.owner.edits(|text| text.replace("editor: {", "editor: {enabled: false, ")).await, "ok");
        assert_eq!(live.member.verdict("POST P/sessions", json!({ "agent": "editor" })).await, "agent_suspended");
        assert_eq!(live.owner.edits(|_| MANIFEST.into()).await, "ok");
        assert!(switched_off.has_ended().await);
    })
    .await;
}

#[tokio::test]
async fn a_session_expires_unless_it_is_renewed() {
    live(async |live| {
        let session = live.member.starts("writer").await;
        let before = live.member.get(&of(&session)).await;
        let renewed = live.member.ok(&format!("POST {}/renewal", of(&session)), NOTHING).await;
        let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        assert_eq!(time(&before["expires_at"]).duration_since(time(&before["created_at"])).as_mins(), 60);
        assert!(time(&renewed["expires_at"]) > time(&before["expires_at"]));
        assert_ne!(session.verdict(&format!("POST {}/renewal", of(&session)), NOTHING).await, "ok");
        live.app.store.tamper("UPDATE sessions SET expires_at = 1").await;
        assert!(session.at(&live.replica().await).has_ended().await);
    })
    .await;
}

#[tokio::test]
async fn a_switch_ends_the_old_token_and_needs_the_right_to_run_the_new_agent() {
    live(async |live| {
        let old = live.member.starts("writer").await;
        live.owner.ok("DELETE P/agents/root/runners/user:member@example.com", NOTHING).await;
        let switch = format!("PATCH {}", of(&old));
        for caller in [&live.member, &old] {
            assert_eq!(caller.verdict(&switch, json!({ "agent": "root" })).await, "agent_not_accessible");
        }
        let new = live.member.makes(&switch, json!({ "agent": "editor" })).await;
        assert!(old.has_ended().await);
        assert_eq!(new.get("/v1/whoami").await["actor"], "agent:editor");
    })
    .await;
}

#[tokio::test]
async fn a_child_is_bound_by_the_person_behind_it_or_else_to_the_same_agent() {
    live(async |live| {
        let start = async |parent: &Caller, agent| parent.verdict("POST P/sessions", json!({ "agent": agent })).await;
        live.owner.ok("DELETE P/agents/root/runners/user:member@example.com", NOTHING).await;
        let attended = live.member.starts_shared("writer").await;
        let token = live.project_token().await;
        let unattended = token.starts("writer").await;
        assert_eq!([start(&attended, "editor").await, start(&attended, "root").await], ["ok", "agent_not_accessible"]);
        assert_eq!(
            [start(&unattended, "writer").await, start(&unattended, "editor").await],
            ["ok", "agent_not_accessible"]
        );
        assert_eq!(start(&live.member.starts("editor").await, "editor").await, "agent_scope_insufficient");
        let child = attended.makes("POST P/sessions", json!({ "agent": "writer", "visibility": "private" })).await;
        assert_eq!(live.member.get(&of(&child)).await["visibility"], "shared");
    })
    .await;
}

#[tokio::test]
async fn a_project_token_runs_only_its_agents_and_only_while_its_issuer_may() {
    live(async |live| {
        let token = live.project_token().await;
        assert_ne!(token.verdict("GET P/files", NOTHING).await, "ok");
        assert_eq!(token.verdict("POST P/sessions", json!({ "agent": "root" })).await, "agent_not_accessible");
        let session = token.makes("POST P/sessions", json!({ "agent": "writer", "channel": "chat" })).await;
        let shown = live.member.get(&of(&session)).await;
        assert_eq!((&shown["initiator"], &shown["on_behalf_of"]), (&json!("channel"), &NOTHING));

        live.owner.ok("DELETE P/agents/writer/runners/user:owner@example.com", NOTHING).await;
        assert!(session.has_ended().await);
        assert_eq!(token.verdict("POST P/sessions", json!({ "agent": "writer" })).await, "agent_not_accessible");
        let again = json!({ "name": "again", "agents": ["writer"] });
        assert_eq!(live.owner.verdict("POST P/tokens", again).await, "agent_not_accessible");
    })
    .await;
}

#[tokio::test]
async fn only_its_creator_and_admins_open_a_private_session() {
    live(async |live| {
        let owners = live.owner.starts("writer").await;
        let members = live.member.starts("writer").await;
        for route in ["GET {}", "DELETE {}", "GET {}/prompts"] {
            assert_eq!(live.member.verdict(&route.replace("{}", &of(&owners)), NOTHING).await, "not_found");
        }
        assert_eq!(each(&live.member.get("P/sessions").await["items"], "id"), [members.id.as_str()]);
        assert_eq!(live.owner.get(&of(&members)).await["visibility"], "private");
    })
    .await;
}

#[tokio::test]
async fn suspending_ends_sessions_drops_runs_and_names_the_secrets_handed_out() {
    live(async |live| {
        let session = live.member.starts("writer").await;
        let child = session.starts("root").await;
        session.secrets().await;
        live.member.ok("POST P/triggers/daily/fire", NOTHING).await;
        let answer = live.owner.ok("PUT P/agents/writer/suspension", NOTHING).await;
        assert_eq!((&answer["ended_sessions"], &answer["secrets"]), (&json!(2), &json!(["KEY"])));
        live.owner.ok("DELETE P/agents/writer/suspension", NOTHING).await;
        assert!(session.has_ended().await && child.has_ended().await);
        let claim = live.project_token().await.call("POST P/sessions/claim", json!({ "agent": "writer" })).await;
        assert_eq!(claim.status, 204);
    })
    .await;
}
