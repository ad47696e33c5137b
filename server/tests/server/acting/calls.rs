//! Routes, through everything that knows grants.

use super::*;

impl Live {
    async fn with_api(&self) -> upstream::Upstream {
        let upstream = upstream::start().await;
        self.owner.ok("PUT P/connectors/api", json!({ "url": upstream.url })).await;
        upstream
    }

    async fn caps(&self, agent: &str, mut bounds: Value) {
        bounds["name"] = "Capped".into();
        bounds["key"] = "capped".into();
        bounds["permissions"] = json!(["project.agent.read", "project.agent.write"]);
        self.owner.ok("POST /v1/roles", bounds).await;
        self.owner.ok(&format!("PUT P/agents/{agent}/ceiling"), json!({ "role": "capped" })).await;
    }
}

impl Caller {
    async fn calls(&self, route: &str) -> String {
        self.verdict(&route.replace(' ', " P/connectors/api/call"), NOTHING).await
    }
}

#[tokio::test]
async fn explain_who_can_and_authzen_agree_with_real_calls() {
    live(async |live| {
        let owner = &live.owner;
        let upstream = live.with_api().await;
        let grants = json!({ "connectors": ["api * /issues/**", "api read"], "ask_first": ["api POST /issues/*"] });
        owner.ok("PATCH P/agents/writer", grants).await;
        live.caps("writer", json!({ "connectors": ["api * /*/*", "api GET /**"], "ask_first": ["api PUT /**"] })).await;
        let session = live.member.starts("writer").await;
        for (route, expected) in [
            ("GET /issues", "ok"),
            ("DELETE /issues/1", "ok"),
            ("POST /issues/1", "approval_required"),
            ("POST /issues/%31;v=2", "approval_required"),
            ("PUT /issues/1", "approval_required"),
            ("DELETE /issues", "agent_ceiling_insufficient"),
            ("GET /users", "agent_scope_insufficient"),
            ("GET /Issues", "agent_scope_insufficient"),
            ("GET /issues/..%2Fusers", "bad_input"),
        ] {
            assert_eq!(session.calls(route).await, expected, "{route}");
            assert_eq!(upstream.received.lock().unwrap().drain(..).count(), usize::from(expected == "ok"), "{route}");

            let (method, path) = route.split_once(' ').unwrap();
            let question = json!({
                "subject": { "type": "agent", "id": "p/writer" },
                "action": { "name": "use" },
                "resource": { "type": "connector", "id": "p/api", "properties": { "method": method, "path": path } },
            });
            let answer = owner.ok("POST /access/v1/evaluation", question).await;
            assert_eq!(answer["context"]["code"].as_str().unwrap_or("ok"), expected, "{route}");
            assert_eq!(answer["decision"], expected == "ok");
            if expected == "bad_input" {
                continue;
            }
            let target = format!("connector:api {}", route.replace('%', "%25"));
            let explained = owner.get(&format!("P/can?subject=writer&target={target}")).await;
            assert_eq!(explained["code"].as_str().unwrap_or("ok"), expected, "{explained}");
            let holders = owner.get(&format!("P/who-can?target={target}")).await["items"].take();
            let writer = holders.as_array().unwrap().iter().find(|holder| holder["who"] == "agent:writer");
            let only = writer.map(|holder| holder["only"].as_str().unwrap_or("ok"));
            let wanted =
                [("ok", "ok"), ("approval_required", "with approval")].into_iter().find(|(code, _)| *code == expected);
            assert_eq!(only, wanted.map(|(_, words)| words), "{route}");
        }
        let overriding = json!({ "method": "GET", "path": "/issues?_method=DELETE" });
        for (agent, properties, has_all) in
            [("p/writer", json!({}), false), ("p/writer", overriding, false), ("p/root", json!({}), true)]
        {
            let question = json!({
                "subject": { "type": "agent", "id": agent },
                "action": { "name": "use" },
                "resource": { "type": "connector", "id": "p/api", "properties": properties },
            });
            assert_eq!(owner.ok("POST /access/v1/evaluation", question).await["decision"], has_all);
        }
        owner.ok("PATCH P/agents/writer", json!({ "ask_first": "all" })).await;
        owner.ok("DELETE P/connectors/api", NOTHING).await;
        assert_eq!(session.calls("GET /issues").await, "not_found");
    })
    .await;
}

#[tokio::test]
async fn a_method_is_overridden_only_with_all_of_a_connector() {
    live(async |live| {
        let upstream = live.with_api().await;
        let session = live.member.starts("writer").await;
        let post = |query: &str| session.request(&format!("POST P/connectors/api/call/x{query}"));
        let form = |kind: &str, body: &'static str| post("").header("content-type", kind).body(body);
        const PART: &str = "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--";
        for (asked, status) in [(json!([]), 200), (json!(["api DELETE /**"]), 400)] {
            live.owner.ok("PATCH P/agents/writer", json!({ "ask_first": asked })).await;
            for request in [
                post("?a=1&%5Fmethod=DELETE"),
                post("").header("X-HTTP-Method-Override", "DELETE"),
                post("").header("x_http_method", "DELETE"),
                form("application/x-www-form-urlencoded", "a=1&_method=delete"),
                form("multipart/form-data; boundary=b", PART),
                form("multipart/form-data; boundary=b", "--b\r\nContent-ID: _method\r\n\r\nDELETE\r\n--b--"),
                form("application/json", "_method=DELETE").header("connection", "content-type"),
            ] {
                assert_eq!(send(request).await.status, status);
            }
        }
        assert_eq!(upstream.received.lock().unwrap().len(), 7);
        let plain = send(form("application/x-www-form-urlencoded", "pay_method=card")).await;
        assert!(plain.text.contains("pay_method=card"), "{}", plain.text);
    })
    .await;
}

#[tokio::test]
async fn a_ceiling_limits_secrets_and_personal_resources_and_its_preview_replays_calls() {
    live(async |live| {
        let owner = &live.owner;
        live.with_api().await;
        let own = json!({ "kind": "account", "credential": { "header": "X-Key", "value": "hidden-own" } });
        live.member.ok("PUT P/connections/api", own).await;
        live.caps("writer", json!({})).await;
        let session = live.member.starts("writer").await;
        for route in ["GET /issues/1", "DELETE /issues/1", "DELETE /issues/2"] {
            assert_eq!(session.calls(route).await, "ok");
        }
        assert_eq!(session.secrets().await, json!({ "KEY": "hidden-shared" }));

        let narrow = json!({ "name": "Capped", "permissions": [], "connectors": ["api GET /**"], "secrets": [] });
        let preview = owner.ok("PUT /v1/roles/capped?dry_run=true", narrow.clone()).await;
        let replay = preview["effect"]["agents"][0]["replay"].to_string();
        assert!(replay.contains("connector:api DELETE /issues/*") && replay.contains("secret:KEY"), "{preview}");
        assert!(!replay.contains("GET"), "{replay}");
        owner.ok("PUT /v1/roles/capped", narrow).await;
        // What a PUT leaves out stays.
        owner.ok("PUT /v1/roles/capped", json!({ "name": "Other", "permissions": [] })).await;
        let session = live.member.starts("writer").await;
        assert_eq!(session.calls("DELETE /issues/1").await, "agent_ceiling_insufficient");
        assert_eq!(session.calls("GET /issues/1").await, "ok");
        assert_eq!(session.secrets().await, json!({}));

        let wider = json!({ "connectors": ["api", "mail"], "secrets": ["KEY", "OTHER"], "dry_run": true });
        let review = owner.ok("PATCH P/agents/writer", wider).await["access"][0].take();
        assert_eq!(review["gains"], json!([]), "{review}");
        assert_eq!(each(&review["blocked_names"], "name"), ["mail", "OTHER"]);

        let malformed = json!({ "name": "Capped", "permissions": [], "connectors": ["api /x"] });
        assert!(owner.call("PUT /v1/roles/capped", malformed).await.text.contains("Did you mean `api GET /x`?"));
    })
    .await;
}

#[tokio::test]
async fn history_compares_by_meaning_and_reverts_an_approval() {
    live(async |live| {
        let owner = &live.owner;
        let after = async |patch| {
            owner.ok("PATCH P/agents/writer", patch).await;
            owner.get("P/agents/writer/history").await["items"][0].take()
        };
        let narrowed = after(json!({ "connectors": ["api * /issues/**"], "ask_first": ["api POST /**"] })).await;
        assert_eq!(narrowed["change"]["gains"], json!([]));
        assert_eq!(narrowed["change"]["keeps"], json!(["api * /issues/**"]));
        let freed = after(json!({ "ask_first": [] })).await;
        assert_eq!(freed["change"]["gains"], json!([{ "kind": "ask_first", "name": "api POST /**" }]));
        assert_eq!(freed["revert"]["ask_first"], json!(["api POST /**"]));
    })
    .await;
}

#[tokio::test]
async fn an_agent_gives_only_calls_that_it_makes_without_asking_and_changes_no_limit() {
    live(async |live| {
        let owner = &live.owner;
        let upstream = live.with_api().await;
        let own = json!({
            "permissions": ["project.agent.read", "project.agent.write", "project.connector.write"],
            "connectors": ["api * /issues/**", "own"],
            "ask_first": ["api POST /**"],
        });
        owner.ok("PATCH P/agents/editor", own).await;
        let editor = owner.starts("editor").await;
        editor.ok("POST P/agents", json!({ "name": "new" })).await;
        for (agent, patch, expected) in [
            ("new", json!({ "connectors": ["api GET /issues/*"] }), "ok"),
            ("new", json!({ "connectors": ["api GET /**"] }), "agent_grant_escalation"),
            ("new", json!({ "connectors": ["api POST /issues"] }), "agent_grant_escalation"),
            ("editor", json!({ "ask_first": [] }), "agent_grant_escalation"),
        ] {
            assert_eq!(editor.verdict(&format!("PATCH P/agents/{agent}"), patch.clone()).await, expected, "{patch}");
        }
        owner.ok("PATCH P/agents/root", json!({ "connectors": [] })).await;
        let limit = json!({ "calls": 1, "per": "day" });
        owner.ok("PUT P/connectors/own", json!({ "url": upstream.url, "limit": limit })).await;
        for change in [json!({ "url": upstream.url, "limit": null }), json!({ "url": upstream.url, "protocol": "mcp" })]
        {
            assert_eq!(editor.verdict("PUT P/connectors/own", change).await, "agent_grant_escalation");
        }
        assert_eq!(editor.verdict("DELETE P/connectors/own", NOTHING).await, "agent_grant_escalation");
        assert_eq!(editor.ok("PUT P/connectors/own", json!({ "url": upstream.url })).await["limit"], limit);
    })
    .await;
}

#[tokio::test]
async fn a_limit_holds_for_each_agent_across_replicas_and_refused_calls_use_none_of_it() {
    live(async |live| {
        let upstream = live.with_api().await;
        let limited = json!({ "url": upstream.url, "limit": { "calls": 5, "per": "hour" } });
        live.owner.ok("PUT P/connectors/api", limited).await;
        live.owner.ok("PATCH P/agents/writer", json!({ "connectors": ["api GET /**"] })).await;
        let session = live.member.starts("writer").await;
        assert_eq!(session.calls("DELETE /x").await, "agent_scope_insufficient");
        let callers = [session.at(&live.replica().await), live.owner.starts("writer").await];
        let calls = (0..20).map(|index| callers[index % 2].calls("GET /x"));
        let codes = futures_util::future::join_all(calls).await;
        assert_eq!(codes.iter().filter(|code| *code == "ok").count(), 5, "{codes:?}");
        assert_eq!(upstream.received.lock().unwrap().len(), 5);

        let after_a_start = session.at(&live.replica().await).call("GET P/connectors/api/call/x", NOTHING).await;
        assert_eq!(after_a_start.status, 429);
        assert!((3_000..=3_600).contains(&after_a_start.header("retry-after").parse::<u32>().unwrap()));
        assert_eq!(live.owner.starts("root").await.calls("GET /x").await, "ok");
    })
    .await;
}

#[tokio::test]
async fn the_log_has_each_call_with_its_outcome_and_no_query_or_body() {
    live(async |live| {
        live.with_api().await;
        let session = live.member.starts("writer").await;
        session.call("POST P/connectors/api/call/failing?key=hidden-query", json!("hidden-body")).await;
        let logged = async || live.events("connector.use").await[0]["call"].take();
        assert!(within(5, async || logged().await["ms"].is_u64()).await);
        let call = logged().await;
        assert_eq!(json!([call["method"], call["path"], call["status"]]), json!(["POST", "/failing", 500]));
    })
    .await;
}

#[tokio::test]
async fn edits_that_cross_never_leave_a_call_unasked_which_each_had_asking() {
    live(async |live| {
        let owner = &live.owner;
        let patch = async |patch| owner.ok("PATCH P/agents/writer", patch).await;
        let merge = async |proposal: &Value, base: Value| {
            let route = format!("POST P/change-requests/{}/merge", proposal["number"]);
            owner.verdict(&route, json!({ "head_commit": proposal["head_commit"], "base": base })).await
        };
        let base = patch(json!({ "connectors": ["api read"], "ask_first": ["api write"] })).await["commit"].take();
        let proposal = patch(json!({ "connectors": ["api read", "api write"], "propose": true })).await;
        patch(json!({ "ask_first": [] })).await;
        assert_eq!(merge(&proposal, NOTHING).await, "edit_conflict");
        let stale = json!({ "connectors": ["api read", "api write"], "base": base });
        assert_eq!(owner.verdict("PATCH P/agents/writer", stale).await, "edit_conflict");

        patch(json!({ "connectors": ["api"], "ask_first": "all" })).await;
        let proposal = patch(json!({ "ask_first": ["api write"], "propose": true })).await;
        let base = patch(json!({ "ask_first": ["api delete"] })).await["commit"].take();
        assert_eq!(merge(&proposal, base).await, "ok");
        assert_eq!(owner.get("P/agents/writer").await["declared"]["ask_first"], json!(["api delete", "api write"]));

        assert_eq!(owner.edits(|text| text.replace("ask_first", "ask-first")).await, "manifest_invalid");
    })
    .await;
}
