use super::*;

fn question(subject: (&str, &str), action: &str, resource: (&str, &str)) -> Value {
    let entity = |(kind, id): (&str, &str)| json!({ "type": kind, "id": id });
    json!({ "subject": entity(subject), "action": { "name": action }, "resource": entity(resource) })
}

async fn allows(asker: &Caller, question: Value) -> bool {
    asker.ok("POST /access/v1/evaluation", question).await["decision"].as_bool().unwrap()
}

/// Follows the pages, two results at a time.
async fn search(asker: &Caller, sought: &str, mut question: Value) -> Vec<String> {
    let mut found = Vec::new();
    question["page"] = json!({ "limit": 2 });
    loop {
        let answer = asker.ok(&format!("POST /access/v1/search/{sought}"), question.clone()).await;
        found.extend(each(&answer["results"], if sought == "action" { "name" } else { "id" }));
        question["page"]["token"] = answer["page"]["next_token"].clone();
        if question["page"]["token"] == "" {
            return found;
        }
    }
}

#[tokio::test]
async fn the_access_dialog_the_gate_and_the_searches_agree_with_single_checks() {
    live(async |live| {
        let owner = &live.owner;
        let token = live.project_token().await;
        let mut sessions = Vec::new();
        for agent in ["editor", "root", "writer"] {
            sessions.push((format!("p/{agent}"), owner.starts(agent).await));
        }
        owner.ok("POST /v1/roles", json!({ "key": "none", "name": "None", "permissions": [] })).await;
        for (route, body, expected) in [
            ("GET P", NOTHING, "p/root p/writer"),
            ("PUT P/apps/wiki/access", json!({ "mode": "public" }), "p/editor p/root p/writer"),
            ("PUT P/apps/wiki/access", json!({ "mode": "password", "password": "hidden-password" }), ""),
            ("PUT P/apps/wiki/access", json!({ "mode": "restricted" }), "p/root p/writer"),
            ("PATCH P/agents/writer", json!({ "apps": [] }), "p/root"),
            ("PUT P/apps/wiki/access", json!({ "mode": "project" }), "p/root p/writer"),
            ("PUT P/apps/wiki/blocks/root", NOTHING, "p/writer"),
            ("PUT P/default-ceiling", json!({ "role": "none" }), ""),
        ] {
            owner.ok(route, body).await;
            let dialog = owner.get("P/apps/wiki/agents").await;
            let mut admitted = Vec::new();
            for (agent, session) in &sessions {
                let gate = session.call("GET P/apps/wiki/gate", NOTHING).await.status == 200;
                let is_listed = |item: &Value| item["name"] == agent[2..] && item["admitted"] == true;
                let opens = question(("agent", agent), "open", ("app", "p/wiki"));
                let others = [
                    dialog["items"].as_array().unwrap().iter().any(is_listed),
                    allows(&token, opens.clone()).await,
                    allows(&token, question(("session", &session.id), "open", ("app", "p/wiki"))).await,
                    search(&token, "resource", opens.clone()).await == ["p/wiki"],
                    search(&token, "action", opens).await == ["open"],
                ];
                assert_eq!(others, [gate; 5], "{agent} after {route}");
                admitted.extend(gate.then(|| agent.clone()));
            }
            assert_eq!(admitted.join(" "), expected, "after {route}");
            assert_eq!(search(&token, "subject", question(("agent", ""), "open", ("app", "p/wiki"))).await, admitted);
        }
        owner.ok("DELETE P/default-ceiling", NOTHING).await;
        for (agent, _) in &sessions {
            let shown = &owner.get(&format!("P/agents/{}", &agent[2..])).await["effective"];
            let mut effective: Vec<String> = serde_json::from_value(shown.clone()).unwrap();
            effective.sort();
            assert_eq!(search(&token, "action", question(("agent", agent), "", ("project", "p"))).await, effective);
        }
    })
    .await;
}

#[tokio::test]
async fn decisions_follow_the_standard_and_are_audited() {
    const ASK: &str = "POST /access/v1/evaluation";
    live(async |live| {
        let token = live.project_token().await;
        let mut asked = question(("agent", "p/writer"), "project.secret.read", ("project", "p"));
        asked["unknown"] = json!(1);
        let reply = send(token.request(ASK).header("x-request-id", "abc").json(&asked)).await;
        let context = json!({ "code": "agent_scope_insufficient", "action": "project.secret.read" });
        assert_eq!(
            (reply.json(), reply.header("x-request-id")),
            (json!({ "decision": false, "context": context }), "abc")
        );
        assert_eq!(live.owner.get("P/audit?limit=1").await["items"][0]["actor"], format!("token:{}", token.id));

        for (subject, action, resource, expected) in [
            (("agent", "p/writer"), "use", ("secret", "p/KEY"), true),
            (("agent", "p/editor"), "use", ("secret", "p/KEY"), false),
            (("user", "Member@example.com"), "run", ("agent", "p/root"), true),
            (("user", "member@example.com"), "project.delete", ("project", "p"), false),
            (("robot", "p/writer"), "project.read", ("project", "p"), false),
        ] {
            assert_eq!(allows(&token, question(subject, action, resource)).await, expected, "{subject:?} {action}");
        }
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let elsewhere = question(("user", "owner@example.com"), "project.read", ("project", "q"));
        assert_eq!([allows(&token, elsewhere.clone()).await, allows(&live.owner, elsewhere).await], [false, true]);

        let mut batch = asked.clone();
        batch["evaluations"] =
            json!([{ "action": { "name": "project.read" } }, {}, { "action": { "name": "project.read" } }]);
        for (semantic, length) in [("execute_all", 3), ("deny_on_first_deny", 2), ("permit_on_first_permit", 1)] {
            batch["options"] = json!({ "evaluations_semantic": semantic });
            let answer = token.ok("POST /access/v1/evaluations", batch.clone()).await;
            let decisions = answer["evaluations"].as_array().unwrap().iter().map(|one| one["decision"] == true);
            assert_eq!(decisions.collect::<Vec<_>>(), [true, false, true][..length]);
        }

        for bad in [
            token.request(ASK).header("content-type", "application/json").body("{"),
            token.request(ASK).header("content-type", "text/plain").body(asked.to_string()),
            token.request(ASK).json(&json!({ "subject": asked["subject"], "action": asked["action"] })),
            token
                .request(ASK)
                .json(&json!({ "subject": "p/writer", "action": asked["action"], "resource": asked["resource"] })),
        ] {
            assert_eq!(send(bad).await.status, 400);
        }
        for (asker, status) in [(&live.server, 401), (&live.member, 403), (&live.owner.starts("root").await, 403)] {
            assert_eq!(asker.call(ASK, asked.clone()).await.status, status);
        }
        let configuration = live.server.get("/.well-known/authzen-configuration").await;
        assert_eq!(configuration["access_evaluation_endpoint"], "http://beeuni.test/access/v1/evaluation");
    })
    .await;
}

#[tokio::test]
async fn a_permission_about_apps_is_held_while_apps_are_off() {
    live(async |live| {
        live.owner.ok("PATCH P", json!({ "features": { "apps": false } })).await;
        let question = json!({
            "subject": { "type": "agent", "id": "p/writer" },
            "action": { "name": "project.app.read" },
            "resource": { "type": "project", "id": "p" },
        });
        assert_eq!(live.owner.ok("POST /access/v1/evaluation", question).await["decision"], true);
    })
    .await;
}

#[tokio::test]
async fn an_incomplete_item_is_denied_alone_and_a_page_token_fits_only_its_search() {
    live(async |live| {
        let whole = question(("agent", "p/writer"), "project.read", ("project", "p"));
        let items = json!([{}, { "resource": { "id": "p" } }, { "action": {} }, whole]);
        let batch = json!({ "subject": whole["subject"], "action": whole["action"], "evaluations": items });
        let answers = live.owner.ok("POST /access/v1/evaluations", batch).await["evaluations"].take();
        for (index, field) in ["resource", "resource.type", "action.name"].into_iter().enumerate() {
            assert_eq!(answers[index]["decision"], false);
            let error = json!({ "status": 400, "message": format!("`{field}` is missing.") });
            assert_eq!(answers[index]["context"]["error"], error);
        }
        assert_eq!(answers[3], json!({ "decision": true }));

        let page = async |sought: &str, token: &Value| {
            let mut search = whole.clone();
            search["page"] = json!({ "limit": 1, "token": token });
            live.owner.call(&format!("POST /access/v1/search/{sought}"), search).await
        };
        let token = page("subject", &json!("")).await.json()["page"]["next_token"].take();
        assert_eq!([page("subject", &token).await.status, page("action", &token).await.status], [200, 400]);
        for junk in ["junk", ">", ">p/root", &format!("{}x", token.as_str().unwrap())] {
            assert_eq!(page("subject", &json!(junk)).await.json()["field"], "page.token", "{junk}");
        }
    })
    .await;
}
