use super::*;

#[tokio::test]
async fn an_agent_gets_the_same_answers_whoever_started_it() {
    live(async |live| {
        live.owner.ok("PUT P/agents/writer/ceiling", json!({ "role": "member" })).await;
        let declared = ["project.file.read", "project.app.read", "project.secret.read"];
        live.owner.ok("PATCH P/agents/writer", json!({ "permissions": declared })).await;
        live.member.ok("POST P/triggers/daily/fire", NOTHING).await;
        let run = live.project_token().await.makes("POST P/sessions/claim", json!({ "agent": "writer" })).await;
        let expected = [
            ("GET P", "ok"),
            ("GET P/files/beeuni.yaml", "ok"),
            ("GET P/apps/wiki/gate", "ok"),
            ("GET P/secrets", "agent_ceiling_insufficient"),
            ("GET P/members", "agent_scope_insufficient"),
            ("DELETE P", "agent_scope_insufficient"),
            ("GET P/connectors/other/call/x", "agent_scope_insufficient"),
            ("GET /v1/users", "account_role_insufficient"),
        ];
        for (session, person, initiator) in [
            (live.owner.starts("writer").await, "owner@example.com", "human"),
            (live.member.starts("writer").await, "member@example.com", "human"),
            (run, "-", "trigger"),
        ] {
            for (route, verdict) in expected {
                assert_eq!(session.verdict(route, NOTHING).await, verdict, "{route} for {person}");
            }
            assert_eq!(session.secrets().await, json!({ "KEY": "hidden-shared" }));
            let events =
                &live.owner.get(&format!("/v1/audit?actor=agent:writer&session={}", session.id)).await["items"];
            assert_eq!(each(events, "on_behalf_of"), [person; 10], "each call, and the secret handed out");
            assert_eq!(each(events, "initiator"), [initiator; 10]);
        }
    })
    .await;
}

#[tokio::test]
async fn each_refusal_names_its_action_and_fix_and_is_recorded() {
    live(async |live| {
        let Live { owner, member, .. } = live;
        owner.ok("PUT P/agents/root/ceiling", json!({ "role": "member" })).await;
        let root = member.starts("root").await;
        let editor = member.starts("editor").await;
        owner.ok("DELETE P/agents/root/runners/user:owner@example.com", NOTHING).await;
        owner.ok("PUT P/agents/writer/suspension", NOTHING).await;
        owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let to_manager = json!({ "role": "manager" });
        let wider = json!({ "permissions": ["project.delete"] });
        let refusals = [
            (&editor, "GET P/files", NOTHING, "agent_scope_insufficient", "project.file.read"),
            (&root, "GET P/secrets", NOTHING, "agent_ceiling_insufficient", "project.secret.read"),
            (&root, "POST P/tokens", json!({ "name": "x" }), "agent_human_only_action", "project.credentials.issue"),
            (&root, "POST /v1/tokens", json!({ "name": "x" }), "agent_human_only_action", "project.credentials.issue"),
            (owner, "POST P/sessions", json!({ "agent": "root" }), "agent_not_accessible", "agent.run"),
            (&editor, "PATCH P/agents/writer", wider, "agent_grant_escalation", "project.agent.write"),
            (member, "GET P/secrets", NOTHING, "project_role_insufficient", "project.secret.read"),
            (member, "PUT P/agents/root/ceiling", to_manager, "account_role_insufficient", "ceiling.set"),
            (member, "POST P/sessions", json!({ "agent": "writer" }), "agent_suspended", "agent.run"),
            (member, "GET P/apps/wiki/gate", NOTHING, "app_access_denied", "app.open"),
            (owner, "GET /v1/projects/q/apps", NOTHING, "feature_disabled", "project.app.read"),
        ];
        let cookie = live.app.cookie_of("owner").await;
        let mut seen = Vec::new();
        for (caller, route, body, ..) in &refusals {
            let reply = caller.call(route, body.clone()).await;
            let problem = reply.json();
            let event = &owner.get("/v1/audit?outcome=denied&limit=1").await["items"][0];
            assert_eq!((reply.status, &event["code"]), (403, &problem["code"]), "{route}: {problem}");
            assert!(problem["fix"].as_str().unwrap().len() > 10, "{problem}");
            let page = problem["fix_url"].as_str().unwrap().strip_prefix(TestStore::PUBLIC_URL).unwrap();
            assert!(live.app.get(&cookie, page).await.status < 400, "{page}");
            seen.push(json!([problem["code"], problem["action"]]).to_string());
        }
        assert_eq!(seen, refusals.map(|(.., code, action)| json!([code, action]).to_string()));
    })
    .await;
}

#[tokio::test]
async fn a_foreign_token_learns_nothing_of_a_project() {
    live(async |live| {
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        for stranger in [live.owner.starts("root").await, live.project_token().await] {
            for route in
                ["GET /v1/projects/{}", "GET /v1/projects/{}/sessions", "GET /v1/projects/{}/connectors/a/call"]
            {
                let [real, absent] = ["q", "z"].map(|slug| route.replace("{}", slug));
                let real = stranger.call(&real, NOTHING).await;
                let absent = stranger.call(&absent, NOTHING).await;
                assert_eq!((real.status, real.text.replace("`q`", "`z`")), (404, absent.text));
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_person_sees_their_own_sessions_refusals_without_the_audit_log() {
    live(async |live| {
        let own = live.member.starts("writer").await;
        let others = live.owner.starts_shared("writer").await;
        for session in [&own, &others] {
            session.call("GET P/secrets", NOTHING).await;
        }
        let refusals = |session: &Caller| format!("P/audit?outcome=denied&session={}", session.id);
        assert_eq!(each(&live.member.get(&refusals(&own)).await["items"], "code"), ["agent_scope_insufficient"]);
        assert_eq!(live.member.get(&refusals(&others)).await["items"], json!([]));
        assert_eq!(live.member.verdict("GET P/audit", NOTHING).await, "project_role_insufficient");
    })
    .await;
}

#[tokio::test]
async fn a_session_is_limited_in_rate_and_a_person_is_not() {
    live_with(Serving { session_rate: 2.try_into().unwrap(), ..serving() }, async |live| {
        let session = live.member.starts("writer").await;
        for (caller, is_limited) in [(&session, true), (&live.member, false)] {
            let mut statuses = Vec::new();
            for _ in 0..40 {
                statuses.push(caller.call("GET P", NOTHING).await.status);
            }
            assert_eq!((statuses[0], statuses.contains(&429)), (200, is_limited));
        }
    })
    .await;
}

#[tokio::test]
async fn an_action_that_cannot_be_recorded_is_not_answered() {
    live(async |live| {
        let session = live.member.starts("writer").await;
        live.app.store.tamper("ALTER TABLE events RENAME TO lost").await;
        for route in ["GET /v1/session/environment", "GET P/files/beeuni.yaml", "GET P/apps/wiki/gate"] {
            assert_eq!(session.call(route, NOTHING).await.status, 503, "{route}");
        }
        live.app.store.tamper("ALTER TABLE lost RENAME TO events").await;
    })
    .await;
}
