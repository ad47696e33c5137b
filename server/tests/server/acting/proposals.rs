//! A proposal is its edit, made on the manifest as it is when it is merged.

use super::*;

impl Caller {
    async fn proposes(&self, mut patch: Value) -> Value {
        patch["propose"] = true.into();
        self.ok("PATCH P/agents/writer", patch).await
    }

    async fn merges_proposal(&self, request: &Value) -> Reply {
        let route = format!("POST P/change-requests/{}/merge", request["number"]);
        self.call(&route, json!({ "head_commit": request["head_commit"] })).await
    }

    async fn review_of(&self, request: &Value) -> Value {
        self.get(&format!("P/change-requests/{}", request["number"])).await
    }
}

#[tokio::test]
async fn proposals_for_one_agent_all_merge_and_put_back_nothing_that_was_taken() {
    live(async |live| {
        let patches = [
            json!({ "connectors": ["api", "mail"] }),
            json!({ "secrets": ["KEY", "OTHER"], "enabled": false }),
            json!({ "connectors": ["api", "chat"] }),
        ];
        let mut requests = Vec::new();
        for patch in patches {
            requests.push(live.member.proposes(patch).await);
        }
        live.owner.ok("PATCH P/agents/writer", json!({ "connectors": [] })).await;
        for request in &requests {
            assert_eq!(live.owner.review_of(request).await["obstacle"], NOTHING);
            assert_eq!(live.owner.merges_proposal(request).await.status, 200);
        }
        let agent = live.owner.get("P/agents/writer").await;
        assert_eq!(
            json!([agent["declared"]["connectors"], agent["declared"]["secrets"], agent["enabled"]]),
            json!([["mail", "chat"], ["KEY", "OTHER"], false])
        );
        let newest = live.owner.get("P/agents/writer/history").await["items"][0].take();
        assert_eq!(newest["proposed"], json!({ "by": "user:member@example.com", "change_request": 3 }));
    })
    .await;
}

#[tokio::test]
async fn the_same_proposal_is_opened_once_and_anothers_twin_has_nothing_to_merge() {
    live(async |live| {
        let patch = json!({ "secrets": ["KEY", "OTHER"] });
        let first = live.member.proposes(patch.clone()).await;
        live.member.proposes(json!({ "apps": [] })).await;
        live.owner.ok("PATCH P/agents/editor", json!({ "enabled": false })).await;
        assert_eq!(live.member.proposes(patch.clone()).await, first);

        let twin = live.owner.proposes(patch).await;
        assert_eq!(live.owner.merges_proposal(&first).await.status, 200);
        let refused = live.owner.merges_proposal(&twin).await;
        assert!(refused.status == 409 && refused.text.contains("nothing to merge"), "{}", refused.text);
    })
    .await;
}

#[tokio::test]
async fn one_that_conflicts_says_why_and_shows_what_it_asked() {
    live(async |live| {
        let request = live.member.proposes(json!({ "secrets": ["KEY", "OTHER"], "description": "Mine." })).await;
        for (route, change, cause) in [
            ("PATCH P/agents/writer", json!({ "description": "Theirs." }), "another description"),
            ("POST P/agents/writer/rename", json!({ "name": "author" }), "removed or renamed"),
        ] {
            live.owner.ok(route, change).await;
            let review = live.owner.review_of(&request).await;
            assert!(review["obstacle"]["message"].as_str().unwrap().contains(cause), "{review:#}");
            assert_eq!(review["access"][0]["gains"], json!([{ "kind": "secrets", "name": "OTHER" }]));
            assert!(review["files"][0]["patch"].as_str().unwrap().contains("+    secrets: [KEY, OTHER]"));
            assert_eq!(live.owner.merges_proposal(&request).await.json()["code"], "merge_conflict");
        }
    })
    .await;
}
