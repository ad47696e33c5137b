//! Asks the router itself what it serves, so that no route can stay out of the tables.

use super::tables::{API, FILES, GIT, PAGES};
use crate::app::{Credential, TestApp};
use std::collections::BTreeSet;

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const CALL: &str = "/v1/projects/{slug}/connectors/{connector}/call";

/// axum lists its paths only in its `Debug` output.
fn paths(app: &TestApp) -> BTreeSet<String> {
    let printed = format!("{:?}", app.router);
    let quoted = printed.split('"').skip(1).step_by(2);
    quoted.filter(|text| text.starts_with('/') && !text.contains("__private__axum")).map(Into::into).collect()
}

/// The line of a table that walks this method and path.
fn walked_as(method: &str, path: &str) -> String {
    match path {
        _ if path.starts_with(CALL) => format!("GET {CALL}/{{path}}"),
        // A page takes a POST only to hand it to a server function.
        _ if method == "POST" && PAGES.iter().any(|(_, page, _)| *page == path) => format!("GET {path}"),
        "/v1/{*unknown}" => format!("GET {path}"),
        _ => format!("{method} {}", path.replace("{*path}", "{path}")),
    }
}

#[tokio::test]
async fn every_mounted_route_is_in_a_table() {
    let app = TestApp::new().await;
    let mut mounted = BTreeSet::new();
    for path in paths(&app) {
        for method in METHODS {
            let address = path.replace(['{', '}', '*'], "");
            if app.json(&Credential::default(), method, &address, "").await.status != 405 {
                mounted.insert(walked_as(method, &path));
            }
        }
    }

    let routes = API.iter().chain(GIT).map(|(_, route, _)| route.to_string());
    let pages = PAGES.iter().map(|(_, path, _)| format!("GET {path}"));
    let files = FILES.iter().map(|(route, _)| route.to_string());
    let listed: BTreeSet<_> = routes.chain(pages).chain(files).chain(["POST /fn/{*name}".into()]).collect();
    assert_eq!(Vec::from_iter(mounted.symmetric_difference(&listed)), [""; 0], "the tables and the router differ");
}

#[tokio::test]
async fn what_anyone_may_fetch_is_the_same_for_every_account() {
    let empty = TestApp::empty().await;
    let filled = TestApp::new().await;
    for (route, status) in FILES {
        let (method, path) = route.split_once(' ').unwrap();
        let address = path.replace(['{', '}', '*'], "");
        let ask = async |app: &TestApp| app.json(&Credential::default(), method, &address, "").await;
        let reply = ask(&filled).await;
        assert_eq!(reply.status, *status, "{route}");
        assert_eq!(reply.text, ask(&empty).await.text, "{route}");
    }
}
