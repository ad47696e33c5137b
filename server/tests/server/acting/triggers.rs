use super::*;

pub async fn queued(live: &Live, slug: &str) -> u64 {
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

#[tokio::test]
async fn a_clock_that_was_far_ahead_for_a_moment_stops_no_schedule() {
    live(async |live| {
        // It is due at 00:30 UTC.
        for (time, expected) in [
            ("2099-06-01T12:00:00Z", 0),
            ("2099-07-01T12:00:00Z", 1),
            ("2099-06-01T12:00:02Z", 1),
            ("2099-06-02T00:30:00Z", 2),
            // A smaller step back repeats nothing.
            ("2099-06-02T00:00:00Z", 2),
            ("2099-06-02T00:30:00Z", 2),
            ("2099-06-03T00:30:00Z", 3),
        ] {
            TestStore::tick(&live.app.store.replica().await, time.parse().unwrap()).await;
            assert_eq!(queued(live, "daily").await, expected, "at {time}");
        }
    })
    .await;
}
