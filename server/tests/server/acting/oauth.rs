//! What a provider may do that the real one of the browser tests doesn't.

use super::*;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use service::{ConnectCallback, Ownership};
use std::sync::Arc;

/// Its `/token` answers `tokens` to a client with the secret that it holds.
async fn provider(tokens: Value) -> (String, Arc<Mutex<&'static str>>) {
    let secret = Arc::new(Mutex::new("hidden-first"));
    let wanted = secret.clone();
    let token = async move |headers: HeaderMap| {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("beeuni:{}", wanted.lock().unwrap())));
        match headers["authorization"] == basic {
            true => (StatusCode::OK, axum::Json(tokens)),
            false => (StatusCode::UNAUTHORIZED, axum::Json(json!({ "error": "invalid_client" }))),
        }
    };
    let router = axum::Router::new()
        .route("/token", post(token))
        .route("/open", get(async || ""))
        .route("/closed", get(async || StatusCode::UNAUTHORIZED));
    (listen(router).await, secret)
}

impl Live {
    async fn sets_client(&self, url: &str, secret: &str) {
        let oauth2 = json!({
            "token_url": format!("{url}/token"),
            "authorization_url": format!("{url}/authorize"),
            "client_id": "beeuni",
            "client_secret": secret,
        });
        self.owner.ok("PUT P/connectors/api", json!({ "url": url, "credential": { "oauth2": oauth2 } })).await;
    }

    async fn connects(&self, ownership: Ownership) -> Caller {
        let caller = service::Caller::with_token(&self.owner.token);
        let begun = self.app.store.begin_connecting(&caller, "p", "api", ownership).await.unwrap();
        let callback =
            ConnectCallback { sealed_flow: &begun.sealed_flow, state: &begun.state, issuer: None, code: Ok("code") };
        self.app.store.finish_connecting(&caller, callback).await.unwrap();
        self.owner.starts("writer").await
    }
}

#[tokio::test]
async fn a_token_that_cannot_be_renewed_outlives_an_upstreams_401() {
    live(async |live| {
        let (url, _) = provider(json!({ "access_token": "hidden-access", "token_type": "bearer" })).await;
        live.sets_client(&url, "hidden-first").await;
        let session = live.connects(Ownership::Shared).await;
        assert_eq!(session.call("GET P/connectors/api/call/closed", NOTHING).await.status, 401);
        // A token is doubted only once it is this old.
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!(session.verdict("GET P/connectors/api/call/open", NOTHING).await, "ok");
    })
    .await;
}

#[tokio::test]
async fn a_new_client_secret_holds_for_peoples_own_accounts_too() {
    live(async |live| {
        let tokens =
            json!({ "access_token": "hidden-a", "refresh_token": "hidden-r", "token_type": "bearer", "expires_in": 0 });
        let (url, secret) = provider(tokens).await;
        live.sets_client(&url, "hidden-first").await;
        let session = live.connects(Ownership::Personal).await;
        *secret.lock().unwrap() = "hidden-second";
        live.sets_client(&url, "hidden-second").await;
        assert_eq!(session.verdict("GET P/connectors/api/call/open", NOTHING).await, "ok");
    })
    .await;
}
