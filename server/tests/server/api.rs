//! The names and shapes that programs are written against.

use crate::app::{Credential, TestApp};
use axum::http::Request;
use policy::AccountRole;
use serde_json::{Value, json};

#[tokio::test]
async fn an_agent_is_read_patched_and_capped() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let patch =
        json!({ "permissions": ["project.file.write", "project.file.read"], "secrets": "ALL", "message": "Widen" });
    let commit = app.json(&admin, "PATCH", "/v1/projects/p/agents/a", patch).await.json()["commit"].clone();
    assert_eq!(app.get(&admin, "/v1/projects/p/manifest").await.json()["commit"], commit);
    assert_eq!(
        app.json(&admin, "PUT", "/v1/projects/p/agents/a/ceiling", json!({ "role": "member" })).await.status,
        200
    );

    let list = app.get(&admin, "/v1/projects/p/agents?limit=1").await.json();
    let expected = json!({
        "name": "a",
        "declared": { "permissions": ["project.file.write", "project.file.read"], "connectors": [],
            "secrets": "all", "apps": [], "ask_first": [] },
        "ceiling": "member",
        "ceiling_source": "agent",
        "effective": ["project.read", "project.file.read"],
        "blocked": ["project.file.write"],
        "ignored": [],
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&list["items"][0][field], value, "{field}"));
    let rest =
        app.get(&admin, &format!("/v1/projects/p/agents?cursor={}", list["next"].as_str().unwrap())).await.json();
    assert_eq!((&rest["items"][0]["ceiling"], &rest["next"]), (&Value::Null, &Value::Null));
}

#[tokio::test]
async fn a_403_says_what_was_checked_and_where_to_fix_it() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let member = app.person("plain", AccountRole::Member).await;
    app.json(&admin, "PUT", "/v1/projects/p/members/user:Plain%40Example.com", json!({ "role": "member" })).await;
    let reply = app.json(&member, "PATCH", "/v1/projects/p/agents/a", json!({ "apps": [] })).await;
    assert_eq!(reply.status, 403);
    assert_eq!(
        reply.json(),
        json!({
            "code": "project_role_insufficient",
            "message": "Your role in this project doesn't include `project.agent.write`.",
            "action": "project.agent.write",
            "fix": "Ask a manager of the project, or an admin, to change your project role.",
            "fix_url": "http://beeuni.test/access/projects/p?dialog=add&who=user%3Aplain%40example.com&\
                needs=project.agent.write",
        })
    );
}

#[tokio::test]
async fn bad_input_gets_a_json_error_that_names_the_cause() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let huge =
        |megabytes: usize| json!({ "slug": "q", "name": "Q", "manifest": "#".repeat(megabytes << 20) }).to_string();
    for (route, body, status, cause) in [
        ("PATCH /v1/projects/p/agents/a", "{", 400, "EOF"),
        ("PATCH /v1/projects/p/agents/a", "{}", 400, "at least one"),
        ("PATCH /v1/projects/p/agents/a", r#"{"permission": []}"#, 400, "unknown field `permission`"),
        ("PATCH /v1/projects/p/agents/a", r#"{"apps": "some"}"#, 400, "or a list of names"),
        ("PATCH /v1/projects/p/agents/a", r#"{"permissions": ["project.nope"]}"#, 422, "is not a permission"),
        ("PATCH /v1/projects/p/agents/c", r#"{"apps": []}"#, 404, "`c`"),
        ("PUT /v1/projects/p/agents/a/ceiling", r#"{"role": "membre"}"#, 400, "Did you mean `member`?"),
        ("DELETE /v1/projects/p/agents/a/ceiling?dryrun=true", "", 400, "dryrun"),
        ("POST /v1/projects/p/assignments", r#"{"agents": ["a"]}"#, 400, "missing field `role`"),
        ("PUT /v1/projects/p/members/member@example.com", r#"{"role": "member"}"#, 400, "`user:EMAIL`"),
        ("GET /v1/projects/p/agents?limit=x", "", 400, "limit"),
        ("GET /v1/audit?actor=%00&cursor=x", "", 400, "cursor"),
        ("GET /v1/projects/%00", "", 404, "no project"),
        ("GET /v1/nothing", "", 404, "no such route"),
        ("DELETE /v1/audit", "", 405, "method"),
        ("POST /v1/projects", &huge(5), 413, "4 MB"),
        ("POST /v1/projects", &huge(17), 413, "16 MB"),
    ] {
        let (method, path) = route.split_once(' ').unwrap();
        let reply = app.json(&admin, method, path, body).await;
        assert!(
            reply.status == status
                && reply.json()["code"].is_string()
                && reply.json()["message"].as_str().unwrap().contains(cause),
            "{route}: {}",
            reply.text
        );
    }
    assert_eq!(app.form(&admin, "/v1/projects", "slug=q").await.status, 400);
}

#[tokio::test]
async fn the_openapi_document_is_public_and_its_references_resolve() {
    let app = TestApp::empty().await;
    let reply = app.get(&Credential(None), "/v1/openapi.json").await;
    let document = reply.json();
    for reference in reply.text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    let patch = &document["paths"]["/v1/projects/{slug}/agents/{name}"]["patch"];
    assert_eq!((patch["parameters"].as_array().unwrap().len(), patch["requestBody"].is_object()), (2, true));
    assert_eq!(app.get(&Credential(None), "/healthz").await.status, 200);
}

#[tokio::test]
async fn embedded_files_are_compressed_and_cached_for_good() {
    let app = TestApp::empty().await;
    let page = app.get(&Credential(None), "/login").await;
    let style = page.text.split('"').find(|part| part.ends_with("style.css")).unwrap();
    let reply = app.send(&Credential(None), Request::get(style).header("accept-encoding", "gzip, br"), "").await;
    assert_eq!(
        (reply.header("content-encoding"), reply.header("cache-control")),
        ("br", "public, max-age=31536000, immutable")
    );
    assert!(app.get(&Credential(None), style).await.text.contains("--accent"));
    assert_eq!(page.header("cache-control"), "no-store");
}

#[tokio::test]
async fn an_export_holds_every_event_and_no_cell_is_a_formula() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let fill = "INSERT INTO events (time, actor, initiator, action, resource)
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2500)
        SELECT n, '=1+1', '@x', 'bulk', ' -2;+3,\"q\"' FROM numbers";
    app.store.tamper(fill).await;
    let csv = app.get(&admin, "/v1/audit/export?format=csv&action=bulk").await;
    let lines: Vec<_> = csv.text.lines().collect();
    assert_eq!((lines.len(), csv.header("content-type")), (2501, "text/csv; charset=utf-8"));
    assert!(
        lines[0].starts_with(r#""id","time","#)
            && lines[2500].contains(r#","'=1+1","","'@x","bulk","' -2;'+3,""q""","#),
        "{}",
        lines[2500]
    );

    let jsonl = app.get(&admin, "/v1/audit/export?format=jsonl&action=bulk").await.text;
    assert_eq!(
        jsonl.lines().filter(|line| serde_json::from_str::<Value>(line).unwrap()["actor"] == "=1+1").count(),
        2500
    );
}

#[tokio::test]
async fn a_query_that_would_be_ignored_is_refused_and_changes_nothing() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let before = app.store.revision().await;
    for (method, path, field) in [
        ("DELETE", "/v1/projects/p?dry_run=true", "dry_run"),
        ("PUT", "/v1/projects/p/agents/a/suspension?dryrun=true", "dryrun"),
        ("GET", "/v1/audit?actr=anonymous", "actr"),
    ] {
        let reply = app.json(&admin, method, path, "").await;
        assert_eq!((reply.status, &reply.json()["field"]), (400, &json!(field)), "{path}");
    }
    assert_eq!(app.store.revision().await, before);
}

#[tokio::test]
async fn a_preview_shows_gains_that_change_no_permission() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let call = async |route: &str, body: Value| {
        let (method, path) = route.split_once(' ').unwrap();
        let reply = app.json(&admin, method, &path.replace("P/", "/v1/projects/p/"), body).await;
        assert!(reply.status < 300, "{route}: {}", reply.text);
        reply.json()
    };
    call("PUT P/agents/b/ceiling", json!({ "role": "member" })).await;
    let raised = call("PUT P/agents/b/ceiling?dry_run=true", json!({ "role": "manager" })).await;
    assert_eq!((&raised["agents"], &raised["ceilings"][0]["agent"]), (&json!([]), &json!("b")));

    let member = "PUT P/members/user:member@example.com";
    call(member, json!({ "role": "member", "expires_at": "2099-01-01T00:00:00Z" })).await;
    let for_good = call(&format!("{member}?dry_run=true"), json!({ "role": "member" })).await;
    assert_eq!(for_good["expiries"].as_array().unwrap().len(), 1);

    call("PATCH /v1/projects/p", json!({ "features": { "apps": true } })).await;
    call("POST P/apps", json!({ "slug": "wiki", "name": "Wiki", "url": "http://wiki.test" })).await;
    call("POST /v1/groups", json!({ "name": "team" })).await;
    call("PUT P/apps/wiki/access", json!({ "mode": "restricted", "people": ["group:team"] })).await;
    let joined = call("PUT /v1/groups/team/members/member@example.com?dry_run=true", json!({})).await;
    assert!(joined["apps"].to_string().contains("member@example.com"), "{joined}");

    call("PUT P/apps/wiki/access", json!({ "mode": "project" })).await;
    let opened = call("PATCH P/agents/b", json!({ "permissions": ["project.app.read"], "dry_run": true })).await;
    assert!(opened["access"].to_string().contains("wiki"), "{opened}");
}
