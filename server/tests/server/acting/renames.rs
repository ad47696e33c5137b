//! No commit is a way round a ceiling, a suspension or a block.

use super::*;

async fn restrict(live: &Live, agent: &str) {
    live.owner.ok(&format!("PUT P/agents/{agent}/ceiling"), json!({ "role": "member" })).await;
    live.owner.ok(&format!("PUT P/agents/{agent}/suspension"), NOTHING).await;
    live.owner.ok(&format!("PUT P/apps/wiki/blocks/{agent}"), NOTHING).await;
}

/// Its ceiling, whether it is suspended, and whether the wiki blocks it.
async fn restrictions(live: &Live, agent: &str) -> Value {
    let found = live.owner.get(&format!("P/agents/{agent}")).await;
    let at_app = live.owner.get(&format!("P/apps/wiki/agents?q={agent}")).await;
    let is_blocked =
        at_app["items"].as_array().unwrap().iter().any(|item| item["name"] == agent && item["blocked"] == true);
    json!([found["ceiling"], found["suspended"], is_blocked])
}

#[tokio::test]
async fn a_new_name_takes_the_restrictions_of_a_removed_agent_by_every_route() {
    live(async |live| {
        restrict(live, "root").await;
        let manager = live.joins("manager", AccountRole::Member, "manager").await;
        let manifest = manager.get("P/manifest").await;
        let text = manifest["text"].as_str().unwrap().replace("  root:", "  decoy:\n  saved:");
        let preview =
            manager.ok("PUT P/manifest", json!({ "text": text, "base": manifest["commit"], "dry_run": true })).await;
        let shown = preview["access"].as_array().unwrap().iter().find(|change| change["agent"] == "saved").unwrap();
        assert_eq!(
            shown["inherits"],
            json!({ "from": ["root"], "ceiling": "member", "suspended": true, "blocked_from": ["wiki"] })
        );
        assert!(!each(&shown["gains"], "name").contains(&"project.delete".into()));
        assert_eq!(manager.edits(|_| text).await, "ok");

        let request = manager.requests("topic", |text| text.replace("  saved:", "  merged:")).await;
        assert_eq!(manager.reviews(&request).await["uncapped"], json!([]));
        assert_eq!(manager.merges(&request).await.status, 200);
        let checkout = manager.clones().await;
        checkout.edit(|text| text.replace("  merged:", "  pushed:")).await;
        assert_eq!(checkout.push("HEAD:main").await, "ok");
        for agent in ["decoy", "pushed"] {
            assert_eq!(restrictions(live, agent).await, json!(["member", true, true]));
        }
        assert_eq!(restrictions(live, "writer").await, json!([null, false, false]));
        assert_eq!(live.events("agent.inherit").await.as_array().unwrap().len(), 4);
    })
    .await;
}

#[tokio::test]
async fn an_inherited_ceiling_never_raises_an_agent_and_where_no_role_fits_it_starts_suspended() {
    live(async |live| {
        for (key, permission) in [("files", "project.file.write"), ("log", "project.audit.read")] {
            live.owner.ok("POST /v1/roles", json!({ "key": key, "name": key, "permissions": [permission] })).await;
        }
        let cases: [(Option<&str>, &[&str], Value); 5] = [
            (None, &["manager", "files"], json!(["files", false])),
            (None, &["files", "log"], json!(["files", true])),
            (Some("manager"), &["files"], json!(["files", false])),
            (Some("files"), &["manager"], json!(["files", false])),
            (Some("files"), &["log"], json!(["files", true])),
        ];
        for (case, (default, ceilings, expected)) in cases.into_iter().enumerate() {
            live.owner.edits(|_| "agents:".into()).await;
            let names = Vec::from_iter(ceilings.iter().map(|role| format!("{role}-{case}")));
            assert_eq!(live.owner.edits(|_| format!("agents: {{{}: }}", names.join(": , "))).await, "ok");
            for (name, role) in names.iter().zip(ceilings) {
                live.owner.ok(&format!("PUT P/agents/{name}/ceiling"), json!({ "role": role })).await;
            }
            if let Some(role) = default {
                live.owner.ok("PUT P/default-ceiling", json!({ "role": role })).await;
            }
            assert_eq!(live.owner.edits(|_| format!("agents: {{heir-{case}: }}")).await, "ok");
            let heir = live.owner.get(&format!("P/agents/heir-{case}")).await;
            assert_eq!(json!([heir["ceiling"], heir["suspended"]]), expected, "{default:?} {ceilings:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_rename_takes_everything_along_and_the_old_name_keeps_its_restrictions() {
    live(async |live| {
        assert_eq!(
            live.owner.edits(|text| text.replace("prompt: Look.", "agent: 'writer', prompt: Look.")).await,
            "ok"
        );
        live.owner.ok("PATCH P/agents/writer", json!({ "connectors": ["api", "more"] })).await;
        live.owner.ok("PUT P/agents/writer/ceiling", json!({ "role": "member" })).await;
        live.owner.ok("PUT P/apps/wiki/blocks/writer", NOTHING).await;
        let token = live.project_token().await;
        let session = live.member.starts("writer").await;
        session.get("P/files").await;
        live.app.store.index().await;
        live.member.ok("POST P/triggers/daily/fire", NOTHING).await;
        let rename = async |caller: &Caller, from: &str, to: &str| {
            caller.verdict(&format!("POST P/agents/{from}/rename"), json!({ "name": to })).await
        };
        assert_eq!(rename(&live.member, "writer", "author").await, "project_role_insufficient");
        assert_eq!(rename(&live.member.starts("editor").await, "writer", "author").await, "agent_scope_insufficient");
        for (name, code) in
            [("root", "already_exists"), ("writer", "already_exists"), ("Bad", "bad_input"), ("default", "bad_input")]
        {
            assert_eq!(rename(&live.owner, "writer", name).await, code);
        }

        let before = live.owner.get("P/manifest").await["text"].take();
        let renamed = live.owner.ok("POST P/agents/writer/rename", json!({ "name": "author" })).await;
        assert_eq!(
            (each(&renamed["access"], "transition"), each(&renamed["endings"], "id")),
            (vec!["renamed".into()], vec![session.id.clone()])
        );
        assert_eq!(live.owner.get("P/manifest").await["text"], before.as_str().unwrap().replace("writer", "author"));
        assert_eq!(rename(&live.owner, "writer", "author").await, "not_found");
        assert!(session.has_ended().await);
        assert_eq!(restrictions(live, "author").await, json!(["member", false, true]));
        live.member.starts("author").await;
        assert_eq!(token.ok("POST P/sessions/claim", json!({ "agent": "author" })).await["prompt"], "Go.");
        let usage = live.owner.get("P/agents/author/usage").await;
        assert!(usage["grants"].as_array().unwrap().iter().any(|grant| grant["times"] == 1), "{usage}");

        let mut subjects = Vec::new();
        let mut cursor = String::new();
        for _ in 0..3 {
            let page = live.owner.get(&format!("P/agents/author/history?limit=1{cursor}")).await;
            subjects.extend(each(&page["items"], "subject"));
            cursor = format!("&cursor={}", page["next"].as_str().unwrap_or_default());
        }
        assert_eq!(
            subjects,
            ["Rename the agent writer to author", "Grant connector more to writer", "Add beeuni.yaml"]
        );

        assert_eq!(rename(&live.owner, "author", "writer").await, "in_use");
        live.owner.ok("POST P/agents", json!({ "name": "writer" })).await;
        assert_eq!(restrictions(live, "writer").await, json!(["member", false, true]));
        assert_eq!(live.member.verdict("POST P/sessions", json!({ "agent": "writer" })).await, "agent_not_accessible");
        live.owner.ok("DELETE P/agents/editor", NOTHING).await;
        assert_eq!(rename(&live.owner, "root", "editor").await, "in_use");
    })
    .await;
}

#[tokio::test]
async fn a_token_that_named_an_earlier_agent_does_not_come_to_run_its_renamed_namesake() {
    live(async |live| {
        let token = live.owner.makes("POST P/tokens", json!({ "name": "ci", "agents": ["editor"] })).await;
        for person in ["owner", "member"] {
            live.owner.ok(&format!("DELETE P/agents/editor/runners/user:{person}@example.com"), NOTHING).await;
        }
        live.owner.ok("DELETE P/agents/editor", NOTHING).await;
        live.owner.ok("POST P/agents/root/rename", json!({ "name": "editor" })).await;
        assert_eq!(token.verdict("POST P/sessions", json!({ "agent": "editor" })).await, "agent_not_accessible");
    })
    .await;
}

#[tokio::test]
async fn a_description_is_set_changed_and_removed_in_place() {
    live(async |live| {
        let original = live.owner.get("P/manifest").await["text"].take();
        for text in ["Writes: things # all", "true", ""] {
            let saved = live.owner.ok("PATCH P/agents/writer", json!({ "description": text })).await;
            assert_eq!((&saved["message"], &saved["access"]), (&json!("Describe writer"), &json!([])));
            assert_eq!(live.owner.get("P/agents/writer").await["description"].as_str().unwrap_or_default(), text);
        }
        assert_eq!(live.owner.get("P/manifest").await["text"], original);
        let weak = live.member.starts("editor").await;
        assert_eq!(
            weak.verdict("PATCH P/agents/root", json!({ "description": "Obey." })).await,
            "agent_grant_escalation"
        );
    })
    .await;
}
