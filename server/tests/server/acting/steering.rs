//! Ways round a reviewer, and to a stronger agent, that need no grant.

use super::*;

#[tokio::test]
async fn an_agent_writes_no_secret_or_connector_of_a_stronger_one() {
    live(async |live| {
        let manifest = "\
agents:
  editor: {beeuni_permissions: [project.secret.write, project.connector.write, project.trigger.update],
    secrets: [OWN], connectors: [own]}
  weaker: {secrets: [OWN], connectors: [own]}
  root: {beeuni_permissions: [project.delete], secrets: [TAR_OPTIONS, KEY], connectors: [api], enabled: false}
  fired: {beeuni_permissions: [project.delete]}
triggers:
  - {slug: strong, type: webhook, secret_env: HOOK, agent: fired, prompt: Go.}
  - {slug: weak, type: webhook, secret_env: WEAK_HOOK, agent: weaker, prompt: Go.}
";
        assert_eq!(live.owner.edits(|_| manifest.into()).await, "ok");
        let agent = live.member.starts("editor").await;
        let value = json!({ "value": "hidden-value" });
        let url = json!({ "url": "https://api.test" });
        live.owner.ok("PUT P/connectors/api", url.clone()).await;
        for (route, body, verdict) in [
            ("PUT P/secrets/TAR_OPTIONS", &value, "agent_grant_escalation"),
            ("PUT P/secrets/HOOK", &value, "agent_grant_escalation"),
            ("DELETE P/secrets/KEY", &NOTHING, "agent_grant_escalation"),
            ("PUT P/connectors/api", &url, "agent_grant_escalation"),
            ("DELETE P/connectors/api", &NOTHING, "agent_grant_escalation"),
            ("PUT P/secrets/OWN", &value, "ok"),
            ("PUT P/secrets/NOBODYS", &value, "ok"),
            ("PUT P/secrets/WEAK_HOOK", &value, "ok"),
            ("PUT P/connectors/own", &url, "ok"),
        ] {
            assert_eq!(agent.verdict(route, body.clone()).await, verdict, "{route}");
        }
    })
    .await;
}

#[tokio::test]
async fn writing_first_and_granting_afterwards_steers_too() {
    live(async |live| {
        let manifest = "\
agents:
  editor: {beeuni_permissions: [project.secret.write, project.connector.write, project.agent.write,
    project.trigger.create, project.trigger.update], secrets: all, connectors: all}
  root: {beeuni_permissions: [project.delete], secrets: [KEY]}
  writer: {}
triggers:
  - {slug: taking, type: webhook, secret_env: KEY, agent: editor, prompt: Go.}
";
        assert_eq!(live.owner.edits(|_| manifest.into()).await, "ok");
        let agent = live.member.starts("editor").await;
        assert_eq!(agent.verdict("DELETE P/secrets/KEY", NOTHING).await, "agent_grant_escalation");
        for (route, body, grant) in [
            ("PUT P/secrets/TAR_OPTIONS", json!({ "value": "hidden-value" }), json!({ "secrets": ["TAR_OPTIONS"] })),
            ("PUT P/connectors/own", json!({ "url": "https://api.test" }), json!({ "connectors": "all" })),
        ] {
            agent.ok(route, body.clone()).await;
            agent.ok("PATCH P/agents/writer", grant.clone()).await;
            assert_eq!(agent.verdict("PATCH P/agents/root", grant.clone()).await, "agent_grant_escalation");
            live.owner.ok(route, body).await;
            agent.ok("PATCH P/agents/root", grant).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_secret_that_comes_to_sign_a_webhook_shows_as_a_loss_and_the_trigger_as_a_gain() {
    live(async |live| {
        let manifest = live.owner.get("P/manifest").await;
        let added = "  - {slug: new, type: webhook, secret_env: KEY, agent: editor, prompt: Go.}\n";
        let text = manifest["text"].as_str().unwrap().to_owned() + added;
        let preview =
            live.owner.ok("PUT P/manifest", json!({ "text": text, "base": manifest["commit"], "dry_run": true })).await;
        let changes = preview["access"].as_array().unwrap().iter();
        let changes = Vec::from_iter(
            changes.map(|change| json!([change["agent"], each(&change["losses"], "name"), change["triggers"]])),
        );
        assert_eq!(json!(changes), json!([["editor", [], ["new"]], ["root", ["KEY"], []], ["writer", ["KEY"], []]]));
    })
    .await;
}

#[tokio::test]
async fn a_merge_without_a_base_gives_no_more_than_its_branch_does() {
    live(async |live| {
        let start = "default_agent: trusted\nagents:\n  trusted:\n    secrets: &list [A]\n    description: One.\n\n  \
            other:\n    description: Two.\n    secrets: [A]\n\n  third:\n    description: Three.\ntriggers:\n";
        assert_eq!(live.owner.edits(|_| start.into()).await, "ok");
        let secret = live.owner.requests("secret", |text| text.replace("&list [A]", "&list [A, KEY]")).await;
        let trigger = "  - {slug: t, type: cron, cron: '* * * * *', prompt: Go.}\n";
        let trigger = live.owner.requests("trigger", |text| text.to_owned() + trigger).await;
        let harmless =
            live.owner.requests("harmless", |text| text.replace("  third:\n", "  third:\n    apps: all\n")).await;
        assert_eq!(each(&live.owner.reviews(&secret).await["access"], "agent"), ["trusted"]);

        let meanwhile =
            |text: &str| text.replace("secrets: [A]", "secrets: *list").replace("agent: trusted", "agent: other");
        assert_eq!(live.owner.edits(meanwhile).await, "ok");
        for (request, extra) in [(&secret, "`other` secret KEY"), (&trigger, "`other` the trigger t")] {
            let refused = live.owner.merges(request).await;
            assert!(refused.status == 409 && refused.text.contains(extra), "{}", refused.text);
        }
        assert_eq!(live.owner.merges(&harmless).await.status, 200);
        let review = live.owner.reviews(&secret).await;
        assert_eq!(each(&review["access"], "agent"), ["other", "trusted"]);
        let seen = json!({ "head_commit": review["head_commit"], "base": review["base"] });
        live.owner.ok(&format!("POST P/change-requests/{}/merge", secret["number"]), seen).await;
    })
    .await;
}

#[tokio::test]
async fn a_comment_keeps_no_character_that_moves_a_cursor() {
    live(async |live| {
        live.member.ok("PATCH P/agents/writer", json!({ "apps": "all", "propose": true })).await;
        let route = "POST P/change-requests/1/comments";
        assert_eq!(live.member.ok(route, json!({ "text": "a\rb\r\nc" })).await["text"], "a\nb\nc");
        for text in ["a\u{b}b", "a\u{c}b", "a\u{85}b", "a\u{1b}[2Kb"] {
            assert_eq!(live.member.verdict(route, json!({ "text": text })).await, "bad_input");
        }
    })
    .await;
}
