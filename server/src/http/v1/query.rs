//! Refuses a query parameter that a route doesn't read, where ignoring it would do harm: a change with
//! a `dry_run` that it doesn't have, or a search of the log with a mistyped filter.

use crate::http::problem::Failed;
use api::{Problem, excerpt};
use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use std::sync::LazyLock;

static DOCUMENT: LazyLock<serde_json::Value> = LazyLock::new(|| super::DOCUMENT.parse().unwrap_or_default());

pub async fn refuse_unknown(route: MatchedPath, request: Request, next: Next) -> Result<Response, Failed> {
    let is_checked =
        !request.method().is_safe() && !route.as_str().ends_with("/webhook") || route.as_str().contains("/audit");
    if let Some(query) = request.uri().query().filter(|_| is_checked) {
        let operation = &DOCUMENT["paths"][route.as_str().replace("{*", "{")][request.method().as_str().to_lowercase()];
        let is_known = |name: &str| {
            operation["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|known| known["in"] == "query" && known["name"] == name)
        };
        if let Some((name, _)) =
            url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| operation.is_object() && !is_known(name))
        {
            let message = format!(
                "This route takes no `{}` in its query, so nothing was done. /v1/openapi.json says what it takes.",
                excerpt(&name)
            );
            return Err(Problem::bad_field(&excerpt(&name), message).into());
        }
    }
    Ok(next.run(request).await)
}
