//! The panel's side of a blueprint, with the test as the runtime.

use super::*;

const BUNDLE: &str = include_str!("../../../../examples/blueprints/support-digest/caldera.agent.yaml");
const ORDERS: &str = "POST P/agents/writer/blueprint/orders";
const CALL: &str = "PUT P/agents/writer/runtime";

async fn commit(live: &Live, branch: &str, text: &str) {
    let route = format!("PUT P/files/bundle/caldera.agent.yaml?branch={branch}");
    assert_eq!(send(live.owner.request(&route).body(text.to_owned())).await.status / 100, 2);
}

async fn with_bundle(live: &Live) -> Value {
    commit(live, "main", BUNDLE).await;
    assert_eq!(
        live.owner.edits(|text| text.replace("  writer:\n", "  writer:\n    blueprint: ./bundle/\n")).await,
        "ok"
    );
    live.member.get("P/agents/writer/blueprint").await
}

#[tokio::test]
async fn an_order_is_authorized_checked_and_then_decided_by_the_runtime_on_any_replica() {
    live(async |live| {
        let found = with_bundle(live).await;
        assert_eq!((each(&found["issues"], "path"), &found["runtime"]), (vec!["instructions[0]".into()], &NOTHING));
        let set = json!({ "set": { "batch_size": 50 } });
        let pause = json!({ "control": "pause" });
        assert_eq!(live.owner.verdict(ORDERS, set.clone()).await, "runtime_offline");

        let runtime = live.project_token().await.at(&live.replica().await);
        let settings = &found["blueprint"]["settings"];
        let call = |installation: &str, busy: bool, answer: Value| {
            let report = json!({
                "installation": installation,
                "name": "a",
                "version": "1",
                "state": "running",
                "status": {},
                "settings": settings,
                "values": settings["defaults"],
                "controls": ["pause"],
            });
            json!({ "report": report, "answer": answer, "busy": busy })
        };
        runtime.ok(CALL, call("one", true, NOTHING)).await;
        assert_eq!(runtime.verdict(CALL, call("two", true, NOTHING)).await, "in_use");
        assert_eq!(
            runtime.verdict("PUT P/agents/root/runtime", call("one", true, NOTHING)).await,
            "agent_not_accessible"
        );

        live.owner.ok("DELETE P/agents/writer/runners/user:member@example.com", NOTHING).await;
        assert_eq!(live.member.verdict(ORDERS, set.clone()).await, "project_role_insufficient");
        assert_eq!(live.member.verdict(ORDERS, pause.clone()).await, "agent_not_accessible");
        assert_eq!(live.owner.starts("editor").await.verdict(ORDERS, set.clone()).await, "agent_grant_escalation");
        assert_eq!(live.owner.verdict(ORDERS, json!({ "set": { "batch_size": 51 } })).await, "bad_input");

        for (order, done, verdict) in [(set, true, "ok"), (pause, false, "runtime_refused")] {
            let obey = async {
                let waiting = runtime.ok(CALL, call("one", false, NOTHING)).await;
                assert_eq!(waiting["order"], order);
                for _ in 0..2 {
                    runtime.ok(CALL, call("one", true, json!([waiting["id"], { "done": done, "message": "" }]))).await;
                }
            };
            assert_eq!(tokio::join!(live.owner.verdict(ORDERS, order.clone()), obey).0, verdict);
        }
        let event = live.owner.get("P/audit?action=blueprint.set").await["items"][0].take();
        assert_eq!(
            (&event["before"]["batch_size"], &event["after"]["order"]["set"]["batch_size"]),
            (&json!(25), &json!(50))
        );
        live.owner.ok(&format!("DELETE P/tokens/{}", runtime.id), NOTHING).await;
        assert_eq!(live.member.get("P/agents/writer/blueprint").await["runtime"], NOTHING);
    })
    .await;
}

#[tokio::test]
async fn a_review_shows_what_a_blueprint_newly_asks_for() {
    live(async |live| {
        with_bundle(live).await;
        let more = BUNDLE
            .replace("secrets:\n", "secrets:\n  - {name: BANK_KEY, purpose: Pays}\n")
            .replace("content:read", "content:read, admin:write");
        commit(live, "more", &more).await;
        live.owner.ok("POST P/change-requests", json!({ "title": "More", "head": "more" })).await;
        let asked = json!({
            "agent": "writer",
            "version": "1.0.0",
            "secrets": ["BANK_KEY: Pays"],
            "bindings": ["basalt, as a member, with content:read, admin:write"],
            "errors": 0,
        });
        assert_eq!(live.member.get("P/change-requests/1").await["blueprints"], json!([asked]));
        let page = live.app.get(&live.app.cookie_of("member").await, "/projects/p/change-requests/1").await;
        assert!(page.text.contains("Secret BANK_KEY: Pays"));
    })
    .await;
}
