use crate::app::{Credential, PASSWORD, TestApp};
use axum::extract::ConnectInfo;
use axum::http::Request;
use policy::AccountRole;
use std::net::SocketAddr;

const NOBODY: &Credential = &Credential(None);

async fn is_signed_in(app: &TestApp, cookie: &Credential) -> bool {
    app.get(cookie, "/projects").await.status == 200
}

#[tokio::test]
async fn signing_in_gives_a_new_id_and_signing_out_ends_it() {
    let app = TestApp::new().await;
    app.person("one", AccountRole::Member).await;
    let first = app.sign_in("One", PASSWORD, NOBODY).await;
    assert!(["HttpOnly", "SameSite=Lax"].iter().all(|flag| first.header("set-cookie").contains(flag)));
    let second = app.sign_in("one", PASSWORD, &first.cookie()).await.cookie();
    assert_eq!((is_signed_in(&app, &first.cookie()).await, is_signed_in(&app, &second).await), (false, true));

    assert_eq!(app.get(&second, "/v1/projects").await.status, 401, "the API takes no cookie");
    app.form(&second, "/login", "do=sign-out").await;
    assert!(!is_signed_in(&app, &second).await);
}

#[tokio::test]
async fn a_wrong_password_and_an_unknown_person_look_alike_and_no_secret_is_recorded() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    let wrong = app.sign_in("admin", "hunter2!", NOBODY).await;
    let unknown = app.sign_in("ghost", "hunter2!", NOBODY).await;
    assert_eq!((wrong.status, wrong.text.replace("admin@", "ghost@")), (401, unknown.text));
    assert!(!wrong.text.contains("hunter2"));
    assert_eq!(app.sign_in("member", "", NOBODY).await.status, 401, "someone without a password");

    let cookie = app.cookie_of("admin").await;
    let log = app.get(&admin, "/v1/audit").await.text;
    assert_eq!(log.matches(r#""action":"sign_in""#).count(), 4);
    assert_eq!(log.matches(r#""address":""#).count(), 4, "{log}");
    for secret in ["hunter2", "ghost", PASSWORD, "argon2", &admin.0.unwrap().1[7..], &cookie.0.unwrap().1[7..]] {
        assert!(!log.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn failed_attempts_are_throttled_without_locking_the_person_out_elsewhere() {
    let app = TestApp::new().await;
    app.person("one", AccountRole::Member).await;
    for _ in 0..12 {
        assert_eq!(app.sign_in("one", PASSWORD, NOBODY).await.status, 303, "successes don't count");
    }
    for _ in 0..10 {
        assert_eq!(app.sign_in("one", "wrong", NOBODY).await.status, 401);
    }
    assert_eq!(app.sign_in("ONE", PASSWORD, NOBODY).await.status, 429);

    let form = format!("do=sign-in&email=one@example.com&password={PASSWORD}");
    let spoofed = Request::post("/login").header("x-forwarded-for", "192.0.2.1");
    assert_eq!(app.send(NOBODY, spoofed, form.clone()).await.status, 429);
    let elsewhere = Request::post("/login").extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 2], 1))));
    assert_eq!(app.send(NOBODY, elsewhere, form).await.status, 303);
}

#[tokio::test]
async fn a_reset_or_a_deactivation_ends_sign_ins() {
    let app = TestApp::new().await;
    let admin = app.person("admin", AccountRole::Admin).await;
    app.person("one", AccountRole::Member).await;
    let cookie = app.cookie_of("one").await;
    app.store.reset_password("one@example.com", Some("another password".into())).await.unwrap();
    assert_eq!((is_signed_in(&app, &cookie).await, app.sign_in("one", PASSWORD, NOBODY).await.status), (false, 401));

    let cookie = app.sign_in("one", "another password", NOBODY).await.cookie();
    app.json(&admin, "PATCH", "/v1/users/one@example.com", r#"{"active": false}"#).await;
    assert_eq!(app.sign_in("one", "another password", NOBODY).await.status, 401);
    app.json(&admin, "PATCH", "/v1/users/one@example.com", r#"{"active": true}"#).await;
    assert!(!is_signed_in(&app, &cookie).await);
}

#[tokio::test]
async fn a_request_from_another_site_is_refused() {
    let app = TestApp::new().await;
    app.person("admin", AccountRole::Admin).await;
    let cookie = app.cookie_of("admin").await;
    let before = app.store.revision().await;
    for path in ["/projects", "/fn/projects/create"] {
        for (name, value) in [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
            ("origin", "http://other.test"),
            ("origin", "null"),
        ] {
            let reply = app
                .send(
                    &cookie,
                    Request::post(path).header("host", "beeuni.test").header(name, value),
                    "do=projects/create&name=Q",
                )
                .await;
            assert_eq!((reply.status, &reply.json()["code"]), (403, &"cross_site_request".into()));
        }
        app.get(&cookie, &format!("{path}?do=projects/create&name=Q")).await;
    }
    assert_eq!(app.store.revision().await, before);
}

#[tokio::test]
async fn signing_in_leads_only_to_a_page_of_ours() {
    let app = TestApp::new().await;
    app.person("one", AccountRole::Member).await;
    for (next, location) in [
        ("/access?q=a", "/access?q=a"),
        ("//other.test", "/"),
        ("/%5Cother.test", "/"),
        ("/%09/other.test", "/"),
        ("http://other.test", "/"),
    ] {
        let reply = app
            .form(NOBODY, "/login", &format!("do=sign-in&email=one@example.com&password={PASSWORD}&next={next}"))
            .await;
        assert_eq!(reply.header("location"), location);
    }
}

#[tokio::test]
async fn the_setup_link_makes_one_owner_and_nothing_else_does() {
    let app = TestApp::empty().await;
    let link = app.store.issue_setup_link().await.unwrap().unwrap();
    let token = link.split_once("token=").unwrap().1;
    let set_up = async |token: &str, name: &str| {
        app.form(
            NOBODY,
            "/fn/setup",
            &format!("token={token}&name={name}&email={name}@example.com&password={PASSWORD}"),
        )
        .await
        .status
    };
    assert_eq!(set_up("guess", "zero").await, 404);
    assert_eq!(app.get(&Credential::token(token), "/v1/projects").await.status, 401);
    assert_eq!(app.get(NOBODY, &format!("/demo?token={token}")).await.status, 404);

    let (one, two) = tokio::join!(set_up(token, "one"), set_up(token, "two"));
    assert_eq!((one.min(two), one.max(two)), (200, 404));
    assert_eq!(app.store.issue_setup_link().await.unwrap(), None);
}

#[tokio::test]
async fn pages_allow_no_inline_script_and_no_framing() {
    let page = TestApp::empty().await.get(NOBODY, "/login").await;
    let policy = page.header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'; script-src 'self' 'wasm-unsafe-eval';")
            && policy.contains("frame-ancestors 'none'"),
        "{policy}"
    );
}

#[tokio::test]
async fn changing_a_password_needs_the_current_one_and_ends_the_other_sign_ins() {
    let app = TestApp::new().await;
    app.person("one", AccountRole::Member).await;
    let here = app.cookie_of("one").await;
    let there = app.cookie_of("one").await;
    let change = async |current: &str| {
        app.form(&here, "/settings", &format!("do=me/password&current_password={current}&password=another one")).await
    };
    assert_eq!(change("wrong").await.status, 400);
    let renewed = change(PASSWORD).await.cookie();
    assert_eq!((is_signed_in(&app, &renewed).await, is_signed_in(&app, &there).await), (true, false));
    assert_eq!(app.sign_in("one", "another one", NOBODY).await.status, 303);
}

#[tokio::test]
async fn only_a_trusted_proxy_names_the_visitor() {
    let mut app = TestApp::new().await;
    let options = beeuni::http::Options { proxies: vec!["10.0.0.0/24".parse().unwrap()], ..Default::default() };
    app.router = beeuni::http::router(&app.store, options);
    let status = async |peer: [u8; 4], forwarded: &str| {
        let request = Request::post("/login").extension(ConnectInfo(SocketAddr::from((peer, 1))));
        app.send(NOBODY, request.header("x-forwarded-for", forwarded), "do=sign-in&email=a@example.com&password=x")
            .await
            .status
    };
    for _ in 0..10 {
        assert_eq!(status([10, 0, 0, 1], "192.0.2.9, 192.0.2.1").await, 401);
    }
    assert_eq!(status([10, 0, 0, 2], "192.0.2.1").await, 429);
    assert_eq!(status([10, 0, 0, 1], "192.0.2.2").await, 401);
    assert_eq!(status([10, 0, 1, 1], "192.0.2.1").await, 401);
}
