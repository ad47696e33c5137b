use super::*;
use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};

async fn queued(live: &Live, slug: &str) -> u64 {
    let triggers = live.owner.get("P/triggers").await;
    triggers["items"].as_array().unwrap().iter().find(|item| item["slug"] == slug).unwrap()["queued"].as_u64().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_due_run_is_queued_once_over_replicas_restarts_and_clock_changes() {
    live(async |live| {
        // 02:30 in Paris comes twice on 25 October 2099: at 00:30 and at 01:30 UTC.
        for (time, expected) in [
            ("2099-10-24T12:00:00Z", 0),
            ("2099-10-25T00:29:59Z", 0),
            ("2099-10-25T00:30:00Z", 1),
            ("2099-10-25T01:30:00Z", 1),
            ("2099-10-26T01:29:00Z", 1),
            ("2099-10-26T01:30:00Z", 2),
            ("2099-11-05T12:00:00Z", 3),
        ] {
            let time = time.parse().unwrap();
            let restarted = live.app.store.replica().await;
            tokio::join!(TestStore::tick(&live.app.store, time), TestStore::tick(&restarted, time));
            assert_eq!(queued(live, "daily").await, expected, "at {time}");
        }
        let token = live.project_token().await;
        let workers = [token.clone(), token.at(&live.replica().await)].into_iter().cycle().take(6);
        let claims =
            workers.map(async |worker| worker.call("POST P/sessions/claim", json!({ "agent": "writer" })).await.status);
        let mut statuses = futures_util::future::join_all(claims).await;
        statuses.sort();
        assert_eq!(statuses, [201, 201, 201, 204, 204, 204]);
    })
    .await;
}

#[tokio::test]
async fn firing_by_hand_needs_the_right_to_run_and_is_the_persons_own_event() {
    live(async |live| {
        live.member.ok("POST P/triggers/daily/fire", NOTHING).await;
        assert_eq!(live.owner.get("P/audit?limit=1").await["items"][0]["actor"], "user:member@example.com");
        live.owner.ok("DELETE P/agents/writer/runners/user:member@example.com", NOTHING).await;
        assert_eq!(live.member.verdict("POST P/triggers/daily/fire", NOTHING).await, "agent_not_accessible");
        assert_eq!(queued(live, "daily").await, 1);
    })
    .await;
}

#[tokio::test]
async fn a_webhook_counts_once_and_only_if_it_is_signed_and_fresh() {
    live(async |live| {
        let deliver = async |trigger: &str, id: &str, age: i64, key: &str| {
            let time = (jiff::Timestamp::now().as_second() - age).to_string();
            let mac =
                Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(format!("{id}.{time}.{{}}"));
            let signatures = format!("v1,old v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
            let request = live.server.request(&format!("POST P/triggers/{trigger}/webhook")).body("{}");
            let request = request.header("webhook-id", id).header("webhook-timestamp", time);
            send(request.header("webhook-signature", signatures)).await.status
        };
        assert_eq!(deliver("hook", "1", 0, "").await, 401);
        let secret = format!("whsec_{}", BASE64_STANDARD.encode("hidden-signing"));
        live.owner.ok("PUT P/secrets/HOOK", json!({ "value": secret })).await;
        for (trigger, id, age, key, status) in [
            ("hook", "1", 0, "wrong", 401),
            ("hook", "1", 400, "hidden-signing", 401),
            ("hook", "1", -400, "hidden-signing", 401),
            ("daily", "1", 0, "hidden-signing", 401),
            ("hook", "1", 0, "hidden-signing", 202),
            ("hook", "1", 5, "hidden-signing", 409),
        ] {
            assert_eq!(deliver(trigger, id, age, key).await, status, "{trigger} {age} {key}");
        }
        assert_eq!(queued(live, "hook").await, 1);
        let run = live.project_token().await.ok("POST P/sessions/claim", json!({ "agent": "writer" })).await;
        assert_eq!(json!([run["prompt"], run["payload"], run["on_behalf_of"]]), json!(["Look.", "{}", null]));
    })
    .await;
}

#[tokio::test]
async fn a_trigger_that_can_never_fire_says_why() {
    live(async |live| {
        let owner = &live.owner;
        let undecodable = json!({ "value": "whsec_hidden-not base64" });
        assert_eq!(owner.verdict("PUT P/secrets/HOOK", undecodable.clone()).await, "bad_input");
        owner.ok("PUT P/secrets/EARLIER", undecodable).await;
        assert_eq!(owner.edits(|text| text.replace("30 2 * * *", "0 0 30 2 *").replace("HOOK", "EARLIER")).await, "ok");
        let problems = each(&owner.get("P/triggers").await["items"], "problem");
        assert!(problems[0].contains("never comes") && problems[1].contains("not base64"), "{problems:?}");
        let issue = owner.get("P/manifest").await["issues"][0].take();
        assert_eq!([&issue["path"], &issue["severity"]], ["triggers[0].cron", "warning"]);
    })
    .await;
}
