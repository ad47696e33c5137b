//! Walks every route, page and server function. Each must be in a table here, turn strangers away,
//! and change nothing without an audit event.

use crate::app::{Credential, Reply, TestApp};
use Door::*;
use api::{AuditQuery, Outcome};
use policy::AccountRole;
use service::Caller;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Door {
    /// Changes nothing, and is closed to a person without access.
    Reads,
    /// Changes something, and is closed to a person without access.
    Writes,
    /// Changes nothing, and answers anyone who is signed in with what is theirs to see.
    ReadsOwn,
    /// Changes only what is the caller's own, for anyone who is signed in.
    WritesOwn,
    /// Writes, by taking back a `PUT` of the same path.
    Undoes,
    /// Closed to every person. `acting` tests it.
    ForPrograms,
    /// Closed to a person without access, and waits for a runtime. `acting` tests it.
    Orders,
    /// Part of signing in, or signed, and tested with that.
    Public,
}

/// The method and path as OpenAPI has them, and a body or query that an owner may send.
#[rustfmt::skip]
const API: &[(Door, &str, &str)] = &[
    (ReadsOwn, "GET /v1/projects", ""),
    (Writes, "POST /v1/projects", r#"{"slug": "q", "name": "Q"}"#),
    (Reads, "GET /v1/projects/{slug}", ""),
    (Writes, "PATCH /v1/projects/{slug}", r#"{"name": "New"}"#),
    (Writes, "DELETE /v1/projects/{slug}", ""),
    (Reads, "GET /v1/projects/{slug}/manifest", ""),
    (Writes, "PUT /v1/projects/{slug}/manifest", r#"{"text": "agents:", "base": "TIP"}"#),
    (Reads, "GET /v1/projects/{slug}/agents", ""),
    (Writes, "POST /v1/projects/{slug}/agents", r#"{"name": "c"}"#),
    (Reads, "GET /v1/projects/{slug}/agents/{name}", ""),
    (Writes, "PATCH /v1/projects/{slug}/agents/{name}", r#"{"apps": "all"}"#),
    (Writes, "DELETE /v1/projects/{slug}/agents/{name}", ""),
    (Writes, "PUT /v1/projects/{slug}/agents/{name}/default", ""),
    (Writes, "PUT /v1/projects/{slug}/agents/{name}/ceiling", r#"{"role": "member"}"#),
    (Writes, "DELETE /v1/projects/{slug}/agents/{name}/ceiling", ""),
    (Reads, "GET /v1/projects/{slug}/ceilings", ""),
    (Writes, "PUT /v1/projects/{slug}/default-ceiling", r#"{"role": "member"}"#),
    (Writes, "DELETE /v1/projects/{slug}/default-ceiling", ""),
    (Reads, "GET /v1/projects/{slug}/members", ""),
    (Writes, "PUT /v1/projects/{slug}/members/{who}", r#"{"role": "manager"}"#),
    (Writes, "DELETE /v1/projects/{slug}/members/{who}", ""),
    (Writes, "POST /v1/projects/{slug}/assignments", r#"{"agents": ["b"], "role": "member"}"#),
    (Reads, "GET /v1/projects/{slug}/audit", ""),
    (Reads, "GET /v1/audit", ""),
    (Reads, "GET /v1/users", ""),
    (Writes, "PATCH /v1/users/{email}", r#"{"active": false}"#),
    (Writes, "DELETE /v1/users/{email}", ""),
    (Reads, "GET /v1/groups", ""),
    (Writes, "POST /v1/groups", r#"{"name": "new"}"#),
    (Writes, "DELETE /v1/groups/{name}", ""),
    (Writes, "PUT /v1/groups/{name}/members/{email}", ""),
    (Undoes, "DELETE /v1/groups/{name}/members/{email}", ""),
    (ReadsOwn, "GET /v1/roles", ""),
    (Writes, "POST /v1/roles", r#"{"key": "new", "name": "New", "permissions": []}"#),
    (ReadsOwn, "GET /v1/roles/{key}", ""),
    (Writes, "PUT /v1/roles/{key}", r#"{"name": "Renamed", "permissions": []}"#),
    (Writes, "DELETE /v1/roles/{key}", ""),
    (Reads, "GET /v1/users/{email}", ""),
    (Writes, "POST /v1/invitations", r#"{"email": "new@example.com", "role": "member"}"#),
    (Reads, "GET /v1/groups/{name}", ""),
    (Reads, "GET /v1/groups/{name}/members", ""),
    (Writes, "POST /v1/groups/{name}/members", r#"{"emails": ["{email}"]}"#),
    (ReadsOwn, "GET /v1/agents", ""),
    (Reads, "GET /v1/audit/export", "?format=csv"),
    (ReadsOwn, "GET /v1/tokens", ""),
    (WritesOwn, "POST /v1/tokens", r#"{"name": "new"}"#),
    (Writes, "DELETE /v1/tokens/{id}", ""),
    (Writes, "PUT /v1/projects/{slug}/agents/{name}/suspension", ""),
    (Undoes, "DELETE /v1/projects/{slug}/agents/{name}/suspension", ""),
    (Reads, "GET /v1/projects/{slug}/agents/{name}/runners", ""),
    (Writes, "PUT /v1/projects/{slug}/agents/{name}/runners/{who}", ""),
    (Undoes, "DELETE /v1/projects/{slug}/agents/{name}/runners/{who}", ""),
    (Reads, "GET /v1/projects/{slug}/agents/{name}/people", ""),
    (Reads, "GET /v1/projects/{slug}/apps", ""),
    (Writes, "POST /v1/projects/{slug}/apps", r#"{"slug": "new", "name": "New", "url": "http://app.test"}"#),
    (Reads, "GET /v1/projects/{slug}/apps/{app}", ""),
    (Writes, "PATCH /v1/projects/{slug}/apps/{app}", r#"{"owner": "member@example.com"}"#),
    (Writes, "DELETE /v1/projects/{slug}/apps/{app}", ""),
    (Writes, "PUT /v1/projects/{slug}/apps/{app}/access", r#"{"mode": "public"}"#),
    (Reads, "GET /v1/projects/{slug}/apps/{app}/agents", ""),
    (Writes, "PUT /v1/projects/{slug}/apps/{app}/blocks/{agent}", ""),
    (Undoes, "DELETE /v1/projects/{slug}/apps/{app}/blocks/{agent}", ""),
    (Reads, "GET /v1/projects/{slug}/sessions", ""),
    (Writes, "POST /v1/projects/{slug}/sessions", r#"{"agent": "a"}"#),
    (Reads, "GET /v1/projects/{slug}/sessions/{id}", ""),
    (Writes, "PATCH /v1/projects/{slug}/sessions/{id}", r#"{"agent": "b"}"#),
    (Writes, "DELETE /v1/projects/{slug}/sessions/{id}", ""),
    (Writes, "POST /v1/projects/{slug}/sessions/{id}/renewal", ""),
    (Reads, "GET /v1/projects/{slug}/sessions/{id}/prompts", ""),
    (Writes, "POST /v1/projects/{slug}/sessions/{id}/prompts", r#"{"text": "Go."}"#),
    (ForPrograms, "POST /v1/projects/{slug}/sessions/claim", r#"{"agent": "a"}"#),
    (ForPrograms, "GET /v1/session/environment", ""),
    (ForPrograms, "GET /v1/projects/{slug}/connectors/{connector}/call/{path}", ""),
    (ReadsOwn, "GET /v1/whoami", ""),
    (Reads, "GET /v1/projects/{slug}/tokens", ""),
    (Writes, "POST /v1/projects/{slug}/tokens", r#"{"name": "new"}"#),
    (Writes, "DELETE /v1/projects/{slug}/tokens/{id}", ""),
    (Reads, "GET /v1/projects/{slug}/triggers", ""),
    (Writes, "POST /v1/projects/{slug}/triggers/{trigger}/fire", ""),
    (Public, "POST /v1/projects/{slug}/triggers/{trigger}/webhook", ""),
    (Reads, "GET /v1/projects/{slug}/secrets", ""),
    (Writes, "PUT /v1/projects/{slug}/secrets/{name}", r#"{"value": "v"}"#),
    (Writes, "DELETE /v1/projects/{slug}/secrets/{name}", ""),
    (Reads, "GET /v1/projects/{slug}/connectors", ""),
    (Writes, "PUT /v1/projects/{slug}/connectors/{connector}", r#"{"url": "http://api.test", "credential": {"header": "X-Key", "value": "v"}}"#),
    (Writes, "DELETE /v1/projects/{slug}/connectors/{connector}", ""),
    (Reads, "GET /v1/projects/{slug}/connections", ""),
    (Writes, "PUT /v1/projects/{slug}/connections/{connector}", r#"{"kind": "computer", "url": "http://api.test", "credential": {"header": "X-Key", "value": "v"}}"#),
    (Writes, "DELETE /v1/projects/{slug}/connections/{connector}", ""),
    (Reads, "GET /v1/projects/{slug}/backends", ""),
    (Writes, "POST /v1/projects/{slug}/backends", r#"{"name": "new", "url": "http://127.0.0.1:1", "admin_key": "k"}"#),
    (Reads, "GET /v1/projects/{slug}/backends/{name}", ""),
    (Writes, "DELETE /v1/projects/{slug}/backends/{name}", ""),
    (Reads, "GET /v1/projects/{slug}/backends/{name}/credentials", ""),
    (Reads, "GET /v1/projects/{slug}/files", ""),
    (Reads, "GET /v1/projects/{slug}/files/{path}", ""),
    (Reads, "GET /v1/projects/{slug}/apps/{app}/gate", ""),
    (Public, "GET /v1/projects/{slug}/apps/{app}/start", ""),
    (Public, "GET /v1/projects/{slug}/apps/{app}/callback", ""),
    (Public, "GET /.well-known/authzen-configuration", ""),
    (Reads, "POST /access/v1/evaluation", "QUESTION"),
    (Reads, "POST /access/v1/evaluations", "QUESTION"),
    (Reads, "POST /access/v1/search/subject", "QUESTION"),
    (Reads, "POST /access/v1/search/resource", "QUESTION"),
    (Reads, "POST /access/v1/search/action", "QUESTION"),
    (Writes, "PUT /v1/projects/{slug}/files/{path}", "?branch=other"),
    (Reads, "GET /v1/projects/{slug}/agents/{name}/history", ""),
    (Reads, "GET /v1/projects/{slug}/can", "?subject=a&target=project.read"),
    (Reads, "GET /v1/projects/{slug}/who-can", "?target=app:a"),
    (Reads, "GET /v1/projects/{slug}/agents/{name}/usage", ""),
    (ReadsOwn, "GET /v1/findings", ""),
    (Reads, "GET /v1/projects/{slug}/agents/{name}/blueprint", ""),
    (Orders, "POST /v1/projects/{slug}/agents/{name}/blueprint/orders", r#"{"control": "pause"}"#),
    (ForPrograms, "PUT /v1/projects/{slug}/agents/{name}/runtime", "CALL"),
    (ForPrograms, "DELETE /v1/projects/{slug}/agents/{name}/runtime", "?installation=a"),
    (ReadsOwn, "GET /v1/apps", ""),
    (Reads, "GET /v1/apps/export", "?project=p&app=a"),
    (Reads, "GET /v1/projects/{slug}/apps/{app}/review", ""),
    (Writes, "POST /v1/projects/{slug}/apps/{app}/review", r#"{"version": "VERSION"}"#),
    (Reads, "GET /v1/projects/{slug}/change-requests", ""),
    (Writes, "POST /v1/projects/{slug}/change-requests", r#"{"title": "T", "head": "topic"}"#),
    (Reads, "GET /v1/projects/{slug}/change-requests/{number}", ""),
    (Writes, "POST /v1/projects/{slug}/change-requests/{number}/merge", r#"{"head_commit": "HEAD"}"#),
    (Writes, "POST /v1/projects/{slug}/change-requests/{number}/close", ""),
    (Writes, "POST /v1/projects/{slug}/change-requests/{number}/comments", r#"{"text": "T"}"#),
];

#[rustfmt::skip]
const FUNCTIONS: &[(Door, &str, &str)] = &[
    (Public, "/fn/sign-in", ""),
    (Public, "/fn/sign-out", ""),
    (Public, "/fn/sign-in-link", ""),
    (Public, "/fn/setup", ""),
    (Writes, "/fn/projects/create", "name=Q"),
    (Writes, "/fn/agents/create", "project=p&name=c"),
    (Writes, "/fn/agents/remove", "project=p&agent=a"),
    (Writes, "/fn/agents/make-default", "project=p&agent=a"),
    (Writes, "/fn/agents/commit", r#"project=p&agent=a&grants={"apps":"all"}"#),
    (Reads, "/fn/manifest/check", "project=p&text=x"),
    (Writes, "/fn/manifest/commit", "project=p&text=agents:&base=TIP"),
    (Writes, "/fn/access/change", r#"change={"assignment":{"project":"p","assignment":{"agents":["b"],"role":"member"}}}"#),
    (Public, "/fn/invitation", ""),
    (Writes, "/fn/projects/update", "project=p&apps=false"),
    (Writes, "/fn/projects/delete", "project=p&slug=p"),
    (Writes, "/fn/members/invite", "email=new@example.com&role=member"),
    (Writes, "/fn/groups/create", "name=new"),
    (Writes, "/fn/roles/delete", "key=a"),
    (WritesOwn, "/fn/me/name", "name=New"),
    (WritesOwn, "/fn/me/password", "current_password=a test password&password=another password"),
    (WritesOwn, "/fn/tokens/create", "name=new"),
    (Writes, "/fn/tokens/revoke", "id={id}"),
    (Writes, "/fn/apps/create", "project=p&name=New&slug=new&url=http://app.test"),
    (Writes, "/fn/apps/update", "project=p&app=a&name=New&url=http://app.test"),
    (Writes, "/fn/apps/delete", "project=p&app=a"),
    (Writes, "/fn/apps/review", "project=p&app=a&version=VERSION"),
    (Orders, "/fn/blueprints/set", "project=p&agent=a&shown={}&values[a]=1"),
    (Orders, "/fn/blueprints/control", "project=p&agent=a&control=pause"),
    (Writes, "/fn/secrets/set", "project=p&name=a&value=v&personal=false"),
    (Writes, "/fn/secrets/remove", "project=p&name=a&personal=false"),
    (Writes, "/fn/connectors/set", "project=p&slug=a&url=http://api.test&header=X-Key&value=v"),
    (Writes, "/fn/connectors/remove", "project=p&slug=a&personal=false"),
    (Writes, "/fn/backends/create", "project=p&name=new&url=http://127.0.0.1:1&admin_key=k"),
    (Writes, "/fn/backends/delete", "project=p&name=a"),
    (Reads, "/fn/backends/key", "project=p&name=a"),
    (Writes, "/fn/triggers/fire", "project=p&trigger=a"),
    (Writes, "/fn/sessions/stop", "project=p&session={session}"),
    (Writes, "/fn/sessions/prompt", "project=p&session={session}&text=Go"),
    (Writes, "/fn/project-tokens/create", "project=p&name=new"),
    (Writes, "/fn/project-tokens/revoke", "project=p&id={project token}"),
    (Writes, "/fn/change-requests/open", "project=p&title=T&head=topic"),
    (Writes, "/fn/change-requests/merge", "project=p&number=1&head_commit=HEAD"),
    (Writes, "/fn/change-requests/close", "project=p&number=1"),
    (Writes, "/fn/change-requests/comment", "project=p&number=1&text=T"),
];

#[rustfmt::skip]
const PAGES: &[(Door, &str, &str)] = &[
    (Public, "/login", ""),
    (Public, "/login/sso", ""),
    (Public, "/login/sso/callback", ""),
    (Public, "/login/link", ""),
    (Public, "/setup", ""),
    (Public, "/demo", ""),
    (ReadsOwn, "/", ""),
    (ReadsOwn, "/projects", "?dialog=new"),
    (Reads, "/projects/{project}", ""),
    (Reads, "/projects/{project}/customize/agents", "?dialog=remove&agent=a"),
    (Reads, "/projects/{project}/customize/agents/{agent}", ""),
    (Reads, "/projects/{project}/customize/agents/{agent}/permissions", "?permissions=all&dialog=review"),
    (Reads, "/projects/{project}/manifest", "?step=edit"),
    (ReadsOwn, "/access", ""),
    (Public, "/invitation", ""),
    (Reads, "/projects/{project}/customize/agents/{agent}/apps", "?apps=pick&app=a&app=none"),
    (Reads, "/projects/{project}/customize/agents/{agent}/people", "?dialog=add&who={who}"),
    (Reads, "/projects/{project}/apps", "?app=a"),
    (Reads, "/projects/{project}/settings", "?dialog=delete"),
    (ReadsOwn, "/settings", "?dialog=token"),
    (Reads, "/access/members", ""),
    (Reads, "/access/members/{email}", "?dialog=delete"),
    (Reads, "/access/groups", ""),
    (Reads, "/access/groups/{group}", "?dialog=delete"),
    (ReadsOwn, "/access/roles", ""),
    (ReadsOwn, "/access/roles/{role}", "?picked=yes&name=B&grant=project.delete"),
    (Reads, "/access/new-role", "?picked=yes&name=B"),
    (ReadsOwn, "/access/agents", ""),
    (Reads, "/access/audit", ""),
    (Reads, "/access/audit/export", ""),
    (Reads, "/access/projects/{project}", "?dialog=add&agent=a&who=user:member@example.com&role=manager"),
    (Public, "/projects/{project}/apps/{app}/enter", ""),
    (Reads, "/projects/{project}/customize/agents/{agent}/connectors", ""),
    (Reads, "/projects/{project}/customize/agents/{agent}/secrets", ""),
    (Reads, "/projects/{project}/customize/agents/{agent}/activity", ""),
    (Reads, "/projects/{project}/check", "?subject=a&target=secret:a"),
    (Reads, "/projects/{project}/customize/agents/{agent}/blueprint", ""),
    (ReadsOwn, "/apps", ""),
    (Reads, "/apps/export", "?project=p&app=a"),
    (Reads, "/projects/{project}/triggers", ""),
    (Reads, "/projects/{project}/connectors", ""),
    (Reads, "/projects/{project}/secrets", ""),
    (Reads, "/projects/{project}/backends", ""),
    (Reads, "/projects/{project}/sessions", ""),
    (Reads, "/projects/{project}/sessions/{session}", ""),
    (Reads, "/projects/{project}/my-resources", ""),
    (Reads, "/projects/{project}/customize/agents/{agent}/history", ""),
    (Reads, "/projects/{project}/change-requests", "?dialog=new"),
    (Reads, "/projects/{project}/change-requests/{number}", "?dialog=close"),
];

const QUESTION: &str = r#"{"subject": {"type": "agent", "id": "p/a"}, "action": {"name": "project.read"}, "resource": {"type": "project", "id": "p"}}"#;

const CALL: &str = r#"{"report": {"installation": "a", "name": "a", "version": "1", "state": "running", "status": {}, "settings": {}, "values": {}, "controls": []}, "busy": true}"#;

/// Gives every route something to act on, and every `DELETE` something to delete.
const SETUP: &[(&str, &str)] = &[
    ("PUT /v1/projects/p/agents/a/ceiling", r#"{"role": "manager"}"#),
    ("PUT /v1/projects/p/default-ceiling", r#"{"role": "manager"}"#),
    ("POST /v1/groups", r#"{"name": "a"}"#),
    ("PATCH /v1/projects/p", r#"{"features": {"apps": true}}"#),
    ("POST /v1/projects/p/apps", r#"{"slug": "a", "name": "A", "url": "http://app.test"}"#),
    ("POST /v1/roles", r#"{"key": "a", "name": "A", "permissions": []}"#),
    ("PUT /v1/projects/p/agents/a/runners/user:owner@example.com", ""),
    ("PUT /v1/projects/p/agents/b/runners/user:owner@example.com", ""),
    ("PUT /v1/projects/p/secrets/a", r#"{"value": "v"}"#),
    ("PUT /v1/projects/p/connectors/a", r#"{"url": "http://old.test"}"#),
    ("PUT /v1/projects/p/connections/a", r#"{"kind": "account", "credential": {"header": "X-Key", "value": "v"}}"#),
    ("POST /v1/projects/p/backends", r#"{"name": "a", "url": "http://127.0.0.1:1", "admin_key": "k"}"#),
    ("PUT /v1/projects/p/files/a?branch=topic", ""),
    ("PATCH /v1/projects/p/agents/b", r#"{"apps": "all", "propose": true}"#),
];

struct Walk {
    app: TestApp,
    owner: Credential,
    outsider: Credential,
    /// What stands for each placeholder in a path or a body.
    values: Vec<(&'static str, String)>,
}

impl Walk {
    async fn new(by_cookie: bool) -> Self {
        let app = TestApp::new().await;
        let (mut owner, mut outsider) =
            (app.person("owner", AccountRole::Owner).await, app.person("outsider", AccountRole::Member).await);
        for (route, body) in SETUP {
            let (method, path) = route.split_once(' ').unwrap();
            let reply = app.json(&owner, method, path, body).await;
            assert!(reply.status < 300, "{route}: {}", reply.text);
        }
        let tip = app.get(&owner, "/v1/projects/p").await.json()["commit"].as_str().unwrap().to_owned();
        let made =
            async |path, body| app.json(&owner, "POST", path, body).await.json()["id"].as_str().unwrap().to_owned();
        let ids = [
            ("{session}", made("/v1/projects/p/sessions", r#"{"agent": "a"}"#).await),
            ("{project token}", made("/v1/projects/p/tokens", r#"{"name": "a"}"#).await),
            ("{id}", made("/v1/tokens", r#"{"name": "a"}"#).await),
            ("TIP", tip),
            (
                "VERSION",
                app.get(&owner, "/v1/projects/p/apps/a/review").await.json()["version"].as_str().unwrap().to_owned(),
            ),
            (
                "HEAD",
                app.get(&owner, "/v1/projects/p/change-requests/1").await.json()["head_commit"]
                    .as_str()
                    .unwrap()
                    .to_owned(),
            ),
        ];
        if by_cookie {
            (owner, outsider) = (app.cookie_of("owner").await, app.cookie_of("outsider").await);
        }
        let fixed = [
            ("sessions/{id}", "sessions/{session}"),
            ("{slug}/tokens/{id}", "p/tokens/{project token}"),
            ("{connector}", "a"),
            ("{trigger}", "a"),
            ("{number}", "1"),
            ("{path}", "beeuni.yaml"),
            ("QUESTION", QUESTION),
            ("CALL", CALL),
            ("{slug}", "p"),
            ("{project}", "p"),
            ("{name}", "a"),
            ("{agent}", "a"),
            ("{key}", "a"),
            ("{app}", "a"),
            ("{group}", "a"),
            ("{role}", "a"),
            ("{who}", "user:{email}"),
            ("{email}", "member@example.com"),
        ];
        let values = fixed.map(|(name, value)| (name, value.to_owned())).into_iter().chain(ids).collect();
        Self { app, owner, outsider, values }
    }

    fn fill(&self, template: &str) -> String {
        self.values.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
    }

    async fn check(
        &self,
        door: Door,
        name: &str,
        is_turned_away: fn(&Reply) -> bool,
        call: impl AsyncFn(&Credential) -> Reply,
    ) {
        let state = async || {
            let newest = AuditQuery { outcome: Some(Outcome::Allowed), limit: Some(1), ..AuditQuery::default() };
            (
                self.app.store.revision().await,
                self.app.store.audit_log(&Caller::OPERATOR, None, &newest).await.unwrap().items.remove(0),
            )
        };
        let before = state().await;
        for stranger in [
            Credential(None),
            Credential::token("guess"),
            Credential(Some(("cookie", "beeuni=AAAAAAAAAAAAAAAAAAAAAA".into()))),
        ] {
            let reply = call(&stranger).await;
            assert!(is_turned_away(&reply), "{name} answered a stranger {}: {}", reply.status, reply.text);
        }
        if door != WritesOwn {
            let reply = call(&self.outsider).await;
            let as_expected = if door == ReadsOwn { reply.status < 400 } else { matches!(reply.status, 403 | 404) };
            assert!(as_expected, "{name} answered an outsider {}: {}", reply.status, reply.text);
        }
        assert_eq!(state().await, before, "{name} changed something for someone without access");

        if door == Orders {
            return assert_eq!(call(&self.owner).await.json()["code"], "runtime_offline", "{name}");
        }
        if door == ForPrograms {
            return assert_eq!(call(&self.owner).await.status, 403, "{name}");
        }
        let writes = matches!(door, Writes | WritesOwn | Undoes);
        let reply = call(&self.owner).await;
        assert!(reply.status < 400, "{name} answered an owner {}: {}", reply.status, reply.text);
        let after = state().await;
        assert_eq!(after.0 > before.0, writes, "whether {name} changes something");
        assert!(
            !writes || after.1.id > before.1.id && after.1.actor == "user:owner@example.com",
            "{name} left no event"
        );
    }
}

#[track_caller]
fn closed_doors(
    table: &'static [(Door, &str, &str)],
    served: impl Iterator<Item = String>,
) -> impl Iterator<Item = (Door, &'static str, &'static str)> {
    let (listed, served): (BTreeSet<_>, BTreeSet<_>) =
        (table.iter().map(|(_, name, _)| name.to_string()).collect(), served.collect());
    assert_eq!(listed.symmetric_difference(&served).collect::<Vec<_>>(), [""; 0], "the table and the server differ");
    table.iter().copied().filter(|(door, ..)| *door != Public)
}

#[tokio::test]
async fn every_route_of_the_api() {
    let document = serde_json::to_value(beeuni::http::v1::document()).unwrap();
    let paths = document["paths"].as_object().unwrap();
    let served = paths.iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    for (door, route, body) in closed_doors(API, served) {
        let walk = Walk::new(false).await;
        let (method, path) = route
            .split_once(' ')
            .map(|(method, path)| (method, walk.fill(path) + if body.starts_with('?') { body } else { "" }))
            .unwrap();
        if door == Undoes {
            walk.app.json(&walk.owner, "PUT", &path, "").await;
        }
        walk.check(
            door,
            route,
            |reply| reply.status == 401,
            async |who| walk.app.json(who, method, &path, walk.fill(body)).await,
        )
        .await;
    }
}

#[tokio::test]
async fn every_server_function() {
    let served: Vec<_> = leptos::server_fn::axum::server_fn_paths().collect();
    assert!(served.iter().all(|(_, method)| method == "POST"));
    for (door, path, fields) in closed_doors(FUNCTIONS, served.iter().map(|(path, _)| path.to_string())) {
        let walk = Walk::new(true).await;
        walk.check(
            door,
            path,
            |reply| reply.status == 401,
            async |who| walk.app.form(who, path, &walk.fill(fields)).await,
        )
        .await;
    }
}

#[tokio::test]
async fn every_page() {
    let walk = Walk::new(true).await;
    for route in app::PAGES {
        assert_eq!(route.is_public, PAGES.contains(&(Public, route.path, "")), "{}", route.path);
    }
    for (door, path, query) in closed_doors(PAGES, app::PAGES.iter().map(|route| route.path.to_owned())) {
        let to_sign_in = |reply: &Reply| reply.status == 303 && reply.header("location").starts_with("/login");
        walk.check(door, path, to_sign_in, async |who| walk.app.get(who, &walk.fill(&format!("{path}{query}"))).await)
            .await;
    }
}
