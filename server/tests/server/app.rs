//! The whole server on a throw-away store, called without a socket.

use api::{Assignment, NewProject};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use policy::AccountRole;
use secrecy::ExposeSecret;
use serde_json::Value;
use service::testing::TestStore;
use service::{Caller, NewPerson};
use tower::ServiceExt;

pub const PASSWORD: &str = "a test password";

pub struct TestApp {
    pub store: TestStore,
    pub router: Router,
}

/// The header that says who is calling.
#[derive(Clone, Default)]
pub struct Credential(pub Option<(&'static str, String)>);

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl TestApp {
    pub async fn empty() -> Self {
        let store = TestStore::new().await;
        Self { router: beeuni::http::router(&store, Default::default()), store }
    }

    /// With the project `p`, its agents `a` and `b`, and `member@example.com` as its member.
    pub async fn new() -> Self {
        let app = Self::empty().await;
        let manifest = Some(
            "agents:\n  a: {beeuni_permissions: [project.file.write], blueprint: .}\n  b:\n\
            triggers: [{slug: a, type: webhook, secret_env: HOOK, agent: b, prompt: Go.}]\n"
                .into(),
        );
        app.store
            .create_project(&Caller::OPERATOR, NewProject { slug: "p".into(), name: "P".into(), manifest })
            .await
            .unwrap();
        let members = vec![app.store.person("member", AccountRole::Member).await.who()];
        app.store
            .assign(
                &Caller::OPERATOR,
                "p",
                &Assignment { members, role: Some("member".into()), ..Assignment::default() },
            )
            .await
            .unwrap();
        app
    }

    /// Adds `name@example.com` with a password, and answers their token.
    pub async fn person(&self, name: &str, role: AccountRole) -> Credential {
        let new = NewPerson { email: format!("{name}@example.com"), name: None, role, password: Some(PASSWORD.into()) };
        Credential::token(self.store.add_person(new).await.unwrap().expose_secret())
    }

    pub async fn sign_in(&self, name: &str, password: &str, cookie: &Credential) -> Reply {
        self.form(cookie, "/login", &format!("do=sign-in&email={name}@example.com&password={password}")).await
    }

    pub async fn cookie_of(&self, name: &str) -> Credential {
        self.sign_in(name, PASSWORD, &Credential::default()).await.cookie()
    }

    pub async fn get(&self, who: &Credential, path: &str) -> Reply {
        self.json(who, "GET", path, "").await
    }

    pub async fn json(&self, who: &Credential, method: &str, path: &str, body: impl ToString) -> Reply {
        self.send(
            who,
            Request::builder().method(method).uri(path).header("content-type", "application/json"),
            body.to_string(),
        )
        .await
    }

    pub async fn form(&self, who: &Credential, path: &str, fields: &str) -> Reply {
        self.send(
            who,
            Request::post(path).header("content-type", "application/x-www-form-urlencoded"),
            fields.to_owned(),
        )
        .await
    }

    pub async fn send(&self, who: &Credential, request: axum::http::request::Builder, body: impl Into<Body>) -> Reply {
        let request = who.0.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.body(body.into()).unwrap();
        // A link's own page carries its token on, and a form's answer may show a new one once.
        let page = (request.method() == "GET" && !request.uri().to_string().contains("token="))
            .then(|| request.uri().to_string());
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let text = String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.unwrap()).into_owned();
        page.inspect(|page| service::testing::leaks::expect_none(page, text.as_bytes()));
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }
}

impl Credential {
    pub fn token(token: &str) -> Self {
        Self(Some(("authorization", format!("Bearer {token}"))))
    }
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{} is not JSON: {}", self.status, self.text))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn cookie(&self) -> Credential {
        Credential(Some(("cookie", self.header("set-cookie").split(';').next().unwrap().to_owned())))
    }
}
