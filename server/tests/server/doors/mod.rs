//! Walks every route, page and server function. Each must be in one of `tables`, turn strangers away,
//! and change nothing without an audit event.

mod git;
mod mounted;
mod tables;

use crate::app::{Credential, Reply, TestApp};
use api::{AuditQuery, Outcome};
use policy::AccountRole;
use service::Caller;
use std::collections::BTreeSet;
use tables::Kind::{self, *};
use tables::{API, CALL, FUNCTIONS, PAGES, QUESTION, SETUP};

#[derive(PartialEq)]
enum Presents {
    Token,
    Cookie,
}

struct Walk {
    app: TestApp,
    owner: Credential,
    outsider: Credential,
    /// What stands for each placeholder in a path or a body.
    values: Vec<(&'static str, String)>,
}

impl Walk {
    async fn new(presents: Presents) -> Self {
        let app = TestApp::new().await;
        let mut owner = app.person("owner", AccountRole::Owner).await;
        let mut outsider = app.person("outsider", AccountRole::Member).await;
        for (route, body) in SETUP {
            let (method, path) = route.split_once(' ').unwrap();
            let reply = app.json(&owner, method, path, body).await;
            assert!(reply.status < 300, "{route}: {}", reply.text);
        }
        let topic = app.json(&owner, "PUT", "/v1/projects/p/files/b?branch=topic", "").await.json();
        let tip = app.get(&owner, "/v1/projects/p").await.json()["commit"].as_str().unwrap().to_owned();
        let made =
            async |path, body| app.json(&owner, "POST", path, body).await.json()["id"].as_str().unwrap().to_owned();
        let admin = app.store.person("admin", AccountRole::Admin).await;
        let admin = Credential::token(&admin.token);
        let ids = [
            ("{session}", made("/v1/projects/p/sessions", r#"{"agent": "a"}"#).await),
            (
                "{project token}",
                app.json(&admin, "POST", "/v1/projects/p/tokens", r#"{"name": "a"}"#).await.json()["id"]
                    .as_str()
                    .unwrap()
                    .to_owned(),
            ),
            ("{id}", made("/v1/tokens", r#"{"name": "a"}"#).await),
            ("TIP", tip),
            (
                "TOOLS",
                app.get(&owner, "/v1/projects/p/connectors/a").await.json()["version"].as_str().unwrap().to_owned(),
            ),
            ("BRANCH", topic["commit"].as_str().unwrap().to_owned()),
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
        if presents == Presents::Cookie {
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
            ("{repository}", "p.git"),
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
        kind: Kind,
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
        if kind != WritesOwn {
            let reply = call(&self.outsider).await;
            let as_expected = if kind == ReadsOwn { reply.status < 400 } else { matches!(reply.status, 403 | 404) };
            assert!(as_expected, "{name} answered an outsider {}: {}", reply.status, reply.text);
        }
        assert_eq!(state().await, before, "{name} changed something for someone without access");

        if kind == Orders {
            return assert_eq!(call(&self.owner).await.json()["code"], "runtime_offline", "{name}");
        }
        if kind == ForPrograms {
            return assert_eq!(call(&self.owner).await.status, 403, "{name}");
        }
        let writes = matches!(kind, Writes | WritesOwn | Undoes);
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
fn closed_routes(
    table: &'static [(Kind, &str, &str)],
    served: impl Iterator<Item = String>,
) -> impl Iterator<Item = (Kind, &'static str, &'static str)> {
    let listed: BTreeSet<_> = table.iter().map(|(_, name, _)| name.to_string()).collect();
    let served: BTreeSet<_> = served.collect();
    assert_eq!(listed.symmetric_difference(&served).collect::<Vec<_>>(), [""; 0], "the table and the server differ");
    table.iter().copied().filter(|(kind, ..)| *kind != Public)
}

#[tokio::test]
async fn every_route_of_the_api() {
    let document = serde_json::to_value(beeuni::http::v1::document()).unwrap();
    let paths = document["paths"].as_object().unwrap();
    let served = paths.iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    for (kind, route, body) in closed_routes(API, served) {
        let walk = Walk::new(Presents::Token).await;
        let (method, path) = route
            .split_once(' ')
            .map(|(method, path)| (method, walk.fill(path) + if body.starts_with('?') { body } else { "" }))
            .unwrap();
        if kind == Undoes {
            walk.app.json(&walk.owner, "PUT", &path, "").await;
        }
        walk.check(
            kind,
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
    for (kind, path, fields) in closed_routes(FUNCTIONS, served.iter().map(|(path, _)| path.to_string())) {
        let walk = Walk::new(Presents::Cookie).await;
        walk.check(
            kind,
            path,
            |reply| reply.status == 401,
            async |who| walk.app.form(who, path, &walk.fill(fields)).await,
        )
        .await;
    }
}

#[tokio::test]
async fn every_page() {
    let walk = Walk::new(Presents::Cookie).await;
    for route in app::PAGES {
        assert_eq!(route.is_public, PAGES.contains(&(Public, route.path, "")), "{}", route.path);
    }
    for (kind, path, query) in closed_routes(PAGES, app::PAGES.iter().map(|route| route.path.to_owned())) {
        let to_sign_in = |reply: &Reply| reply.status == 303 && reply.header("location").starts_with("/login");
        walk.check(kind, path, to_sign_in, async |who| walk.app.get(who, &walk.fill(&format!("{path}{query}"))).await)
            .await;
    }
}
