//! Agents at work, against the server on a real socket. Each test runs in `live`, which then looks
//! for every secret and token that the test used in the database, the log and the pages.

mod agreement;
mod authority;
mod blueprints;
mod calls;
mod chains;
mod checkout;
mod connectors;
mod decisions;
mod escalation;
mod git;
mod git_clients;
mod history;
mod insight;
mod limits;
mod mcp;
mod merges;
mod oauth;
mod production;
mod proposals;
mod refusals;
mod renames;
mod revocation;
mod secrets;
mod sessions;
mod spelling;
mod steering;
mod transfers;
mod triggers;
mod upstream;
mod usage;
mod versions;
mod webhooks;

use crate::app::{Reply, TestApp};
use policy::AccountRole;
use serde_json::{Value, json};
use service::Serving;
use service::testing::TestStore;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, Once};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

const MANIFEST: &str = "\
default_agent: writer
agents:
  writer:
    beeuni_permissions: [project.file.read, project.app.read, project.session.start, project.session.read]
    connectors: [api]
    secrets: [KEY]
    apps: [wiki]
  root: {beeuni_permissions: all, connectors: all, secrets: all, apps: all}
  editor: {beeuni_permissions: [project.agent.read, project.agent.write]}
triggers:
  - {slug: daily, type: cron, cron: '30 2 * * *', timezone: Europe/Paris, prompt: Go.}
  - {slug: hook, type: webhook, secret_env: HOOK, prompt: Look.}
";

/// Every secret value of these tests starts so.
const HIDDEN: &str = "hidden-";
const NOTHING: Value = Value::Null;

/// All that any test's server logs, at the most talkative level.
static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct ToLog;

impl Write for ToLog {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Write::write(&mut *LOG.lock().unwrap(), bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The project `p` with the private App `wiki`. The owner and the member may run all its agents.
struct Live {
    app: TestApp,
    server: Caller,
    owner: Caller,
    member: Caller,
}

#[derive(Clone)]
struct Caller {
    url: String,
    http: reqwest::Client,
    token: String,
    /// The id of its session or token.
    id: String,
}

fn serving() -> Serving {
    Serving {
        allow_upstream: vec!["127.0.0.1/32".parse().unwrap()],
        upstream_timeout: Duration::from_secs(1),
        session_rate: 100_000.try_into().unwrap(),
        ..Serving::default()
    }
}

async fn live(test: impl AsyncFnOnce(&Live)) {
    live_with(serving(), test).await;
}

async fn live_with(serving: Serving, test: impl AsyncFnOnce(&Live)) {
    static LOGGING: Once = Once::new();
    LOGGING.call_once(|| tracing_subscriber::fmt().with_env_filter("trace").with_writer(|| ToLog).init());
    let live = Live::new(serving).await;
    test(&live).await;
    live.expect_nothing_leaked().await;
}

async fn listen(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// Beeuni's own accept loop, with its limits.
async fn listen_as_beeuni(service: &service::Service, router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(beeuni::http::serve(listener, service.clone(), router, 1_000, std::future::pending()));
    url
}

/// Whether `is_so` comes true within the time.
async fn within(seconds: u64, is_so: impl AsyncFn() -> bool) -> bool {
    let waiting = async {
        while !is_so().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(seconds), waiting).await.is_ok()
}

impl Live {
    async fn new(serving: Serving) -> Self {
        let store = TestStore::serving(TestStore::PUBLIC_URL, serving).await;
        let app = TestApp { router: beeuni::http::router(&store, Default::default()), store };
        let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let server = Caller {
            url: listen_as_beeuni(&app.store, app.router.clone()).await,
            http: http.tls_certs_only([]).build().unwrap(),
            token: String::new(),
            id: String::new(),
        };
        let person =
            async |name, role| server.with(app.person(name, role).await.0.unwrap().1.strip_prefix("Bearer ").unwrap());
        let owner = person("owner", AccountRole::Owner).await;
        let member = person("member", AccountRole::Member).await;
        owner.ok("POST /v1/projects", json!({ "slug": "p", "name": "P", "manifest": MANIFEST })).await;
        owner.ok("PATCH P", json!({ "features": { "apps": true } })).await;
        owner.ok("POST P/apps", json!({ "slug": "wiki", "name": "Wiki", "url": "http://wiki.test" })).await;
        owner.ok("PUT P/members/user:member@example.com", json!({ "role": "member" })).await;
        owner.ok("PUT P/secrets/KEY", json!({ "value": "hidden-shared" })).await;
        for agent in ["writer", "root", "editor"] {
            for person in ["owner", "member"] {
                owner.ok(&format!("PUT P/agents/{agent}/runners/user:{person}@example.com"), NOTHING).await;
            }
        }
        Self { app, server, owner, member }
    }

    /// `name@example.com`, with this role in the project, who may run `writer`.
    async fn joins(&self, name: &str, account_role: AccountRole, role: &str) -> Caller {
        let person = self.app.store.person(name, account_role).await;
        self.owner.ok(&format!("PUT P/members/{}", person.who()), json!({ "role": role })).await;
        self.owner.ok(&format!("PUT P/agents/writer/runners/{}", person.who()), NOTHING).await;
        self.server.with(&person.token)
    }

    async fn events(&self, action: &str) -> Value {
        self.owner.get(&format!("/v1/audit?limit=1000&action={action}")).await["items"].take()
    }

    async fn project_token(&self) -> Caller {
        self.owner.makes("POST P/tokens", json!({ "name": "ci", "agents": ["writer"] })).await
    }

    /// The address of another server on the same store.
    async fn replica(&self) -> String {
        let service = self.app.store.replica().await;
        listen_as_beeuni(&service, beeuni::http::router(&service, Default::default())).await
    }

    async fn expect_nothing_leaked(&self) {
        let mut places = vec![("the database".to_owned(), self.app.store.dump().await)];
        let sessions = self.owner.call("GET P/sessions?limit=5", NOTHING).await.json();
        let details = sessions["items"].as_array().into_iter().flatten();
        let details = details.map(|session| format!("/projects/p/sessions/{}", session["id"].as_str().unwrap()));
        let filled = app::PAGES.iter().map(|page| page.path.replace("{project}", "p").replace("{agent}", "writer"));
        let pages: Vec<_> = filled.filter(|path| !path.contains('{')).chain(details).collect();
        for name in ["owner", "member"].into_iter().filter(|_| self.app.store.takes_passwords()) {
            let cookie = self.app.cookie_of(name).await;
            for path in &pages {
                let page = self.app.get(&cookie, path).await;
                assert!(page.status < 500, "{path}: {}", page.text);
                places.push((path.clone(), page.text));
            }
        }
        // From where the last test's search ended.
        static SEARCHED: AtomicUsize = AtomicUsize::new(0);
        let log = LOG.lock().unwrap();
        places.push((
            "the log".into(),
            String::from_utf8_lossy(&log[SEARCHED.swap(log.len(), Ordering::Relaxed)..]).into(),
        ));
        drop(log);
        for (place, text) in places {
            service::testing::leaks::expect_none(&place, text.as_bytes());
            assert!(!text.contains(crate::app::PASSWORD), "a password is in {place}");
        }
    }
}

impl Caller {
    fn with(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    fn at(&self, url: &str) -> Self {
        Self { url: url.into(), ..self.clone() }
    }

    /// In `route`, `P` stands for the project's path.
    fn request(&self, route: &str) -> reqwest::RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        let path = path.strip_prefix('P').map_or(path.into(), |rest| format!("/v1/projects/p{rest}"));
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    async fn call(&self, route: &str, body: Value) -> Reply {
        send(if body.is_null() { self.request(route) } else { self.request(route).json(&body) }).await
    }

    async fn ok(&self, route: &str, body: Value) -> Value {
        let reply = self.call(route, body).await;
        assert!(reply.status < 300, "{route}: {} {}", reply.status, reply.text);
        serde_json::from_str(&reply.text).unwrap_or_default()
    }

    async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), NOTHING).await
    }

    /// `ok`, or the code of the refusal.
    async fn verdict(&self, route: &str, body: Value) -> String {
        let reply = self.call(route, body).await;
        if reply.status < 300 { "ok".into() } else { reply.json()["code"].as_str().unwrap().into() }
    }

    /// The holder of the token that `route` answers.
    async fn makes(&self, route: &str, body: Value) -> Self {
        let made = self.ok(route, body).await;
        Self { id: made["id"].as_str().unwrap().into(), ..self.with(made["token"].as_str().unwrap()) }
    }

    async fn starts(&self, agent: &str) -> Self {
        self.makes("POST P/sessions", json!({ "agent": agent })).await
    }

    async fn starts_shared(&self, agent: &str) -> Self {
        self.makes("POST P/sessions", json!({ "agent": agent, "visibility": "shared" })).await
    }

    async fn secrets(&self) -> Value {
        self.get("/v1/session/environment").await["secrets"].take()
    }

    async fn has_ended(&self) -> bool {
        self.call("GET P", NOTHING).await.status == 401
    }

    /// Answers the path of the link.
    async fn invites(&self, name: &str, role: &str) -> String {
        let invited =
            self.ok("POST /v1/invitations", json!({ "email": format!("{name}@example.com"), "role": role })).await;
        invited["link"].as_str().unwrap().strip_prefix(TestStore::PUBLIC_URL).unwrap().into()
    }

    async fn opens(&self, link: &str) -> bool {
        self.call(&format!("GET {link}"), NOTHING).await.status == 200
    }

    /// A socket on which the head of a request has been sent.
    async fn begins(&self, route: &str, headers: &str) -> TcpStream {
        let request = self.request(route).build().unwrap();
        let mut socket = TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap();
        let method = request.method();
        let path = &request.url()[url::Position::BeforePath..];
        let head =
            format!("{method} {path} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}\r\n{headers}\r\n", self.token);
        _ = socket.write_all(head.as_bytes()).await;
        socket
    }

    async fn edits(&self, edit: impl FnOnce(&str) -> String) -> String {
        let manifest = self.get("P/manifest").await;
        let text = edit(manifest["text"].as_str().unwrap());
        self.verdict("PUT P/manifest", json!({ "text": text, "base": manifest["commit"] })).await
    }
}

async fn send(request: reqwest::RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    Reply {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        text: response.text().await.unwrap(),
    }
}

/// One field of each item.
fn each(items: &Value, field: &str) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or("-").to_owned()).collect()
}
