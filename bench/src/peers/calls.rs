//! Audited calls of a connector, beside nginx that asks OPA before each. Both sides have the same upstream and rules.

use super::{Peer, free_port, in_turns, ratio};
use crate::Result;
use crate::load::Load;
use crate::measure::Table;
use crate::server::{OWNER, Server, send};
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value, json};
use std::process::Command;

const AGENTS: usize = 1_000;
/// Enough to stay within each one's rate.
const FEWEST_SESSIONS: usize = 100;
const CALLS: usize = 20_000;
const ANSWER_BYTES: usize = 1_000;
const ROUTES: [(&str, &str); 4] = [
    ("POST", "/repos/acme/*/issues"),
    ("GET", "/users/*"),
    ("GET", "/repos/acme/*/pulls/**"),
    ("GET", "/repos/acme/*/issues/**"),
];

/// Where it isn't allowed it is undefined, which OPA answers with 404.
const REGO: &str = r#"package beeuni
allow if {
    some route in data.tokens[input.token].routes
    route.method == input.method
    glob.match(route.path, ["/"], input.path)
}
"#;

/// The sessions belong to `at_work` of the agents. The log's index and summary have more to do for more of them.
pub async fn run(server: &Server, at_work: usize, table: &mut Table) -> Result {
    let upstream = nginx(server, "upstream", 1, "", &answers()).await?;
    let tokens = fill(server, &upstream.url, at_work).await?;
    let routes = ROUTES.map(|(method, path)| json!({ "method": method, "path": path }));
    let data = Map::from_iter(tokens.iter().map(|token| (format!("Bearer {token}"), json!({ "routes": routes }))));
    let opa = Peer::opa(server, REGO, &json!({ "tokens": data })).await?;
    let proxy = nginx(server, "proxy", 2, &pools(&upstream, &opa), GUARDED).await?;

    let address = |slug| format!("{}/v1/projects/p/connectors/{slug}/call", server.url);
    let as_agent =
        |method, url: String, run: usize| server.http.request(method, url).bearer_auth(&tokens[run % tokens.len()]);
    let route = |method, base: &str, run: usize| {
        as_agent(method, format!("{base}/repos/acme/site-{}/issues/{run}", run % 7), run)
    };
    let tool = |name: &str, run: usize| {
        let params = json!({ "name": name, "arguments": { "path": format!("notes/{run}.md") } });
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        as_agent(Method::POST, address("files"), run).json(&message)
    };
    for base in [&proxy.url, &address("api")] {
        require_rules(route(Method::GET, base, 0), route(Method::DELETE, base, 0)).await?;
    }
    require_rules(tool("read_file", 0), tool("delete_file", 0)).await?;

    let gets = |base: &str| Load::of((0..CALLS).map(|run| route(Method::GET, base, run)));
    let tools = Load::of((0..CALLS).map(|run| tool("read_file", run)))?;
    let loads = [gets(&proxy.url)?, gets(&address("whole"))?, gets(&address("api"))?, tools];
    let [peer, own @ ..] = in_turns(&loads).await?;
    let works = ["a whole connector", "a route under rules", "an MCP tool under rules"];
    for (work, own) in works.into_iter().zip(own) {
        let work = format!("Audited calls by {at_work} of the agents: {work}");
        table.row(&work, [format!("nginx asking OPA: {peer}"), own.to_string(), ratio(&own, &peer)]);
    }
    // A refused tool is answered with 200 too.
    let refused = server.api("GET /v1/audit?outcome=denied", Value::Null).await?["items"].take();
    (refused.as_array().map(Vec::len) == Some(2)).then_some(()).ok_or("a call under load was refused".into())
}

async fn require_rules(allowed: RequestBuilder, refused: RequestBuilder) -> Result {
    let is_passed = |answer: Result<String>| answer.is_ok_and(|body| body.len() == ANSWER_BYTES);
    let holds = is_passed(send(allowed).await) && !is_passed(send(refused).await);
    holds.then_some(()).ok_or("the rules don't hold".into())
}

/// Answers the tokens of the sessions.
async fn fill(server: &Server, upstream: &str, at_work: usize) -> Result<Vec<String>> {
    let others = ["whole", "files list_*", "files search", "files read_*"].map(String::from);
    let connectors = [ROUTES.map(|(method, path)| format!("api {method} {path}")), others].concat();
    let agent = json!({ "connectors": connectors, "ask_first": ["api POST /**"] });
    let agents = Map::from_iter((0..AGENTS).map(|index| (format!("agent-{index}"), agent.clone())));
    let manifest = json!({ "agents": agents }).to_string();
    server.api("POST /v1/projects", json!({ "slug": "p", "name": "P", "manifest": manifest })).await?;
    for (slug, protocol) in [("whole", "http"), ("api", "http"), ("files", "mcp")] {
        let credential = json!({ "header": "Authorization", "value": "Bearer the-upstreams-key" });
        let connector = json!({ "url": upstream, "protocol": protocol, "credential": credential });
        server.api(&format!("PUT /v1/projects/p/connectors/{slug}"), connector).await?;
    }
    let mut tokens = Vec::new();
    for name in agents.keys().take(at_work).cycle().take(at_work.max(FEWEST_SESSIONS)) {
        server.api(&format!("PUT /v1/projects/p/agents/{name}/runners/user:{OWNER}"), json!({})).await?;
        let session = server.api("POST /v1/projects/p/sessions", json!({ "agent": name })).await?;
        tokens.push(session["token"].as_str().ok_or("no token")?.to_owned());
    }
    Ok(tokens)
}

/// The same tool result to every request.
fn answers() -> String {
    let result = |text: &str| {
        json!({ "jsonrpc": "2.0", "id": 1, "result": { "content": [{ "type": "text", "text": text }] } }).to_string()
    };
    let body = result(&"x".repeat(ANSWER_BYTES - result("").len()));
    format!("location / {{ default_type application/json; return 200 '{body}'; }}")
}

fn pools(upstream: &Peer, opa: &Peer) -> String {
    let pool = |(name, peer): (&str, &Peer)| {
        let address = peer.url.trim_start_matches("http://");
        format!("upstream {name} {{ server {address}; keepalive 64; keepalive_requests 1000000; }}")
    };
    [("api", upstream), ("opa", opa)].map(pool).concat()
}

const GUARDED: &str = r#"
    proxy_http_version 1.1;
    location / {
        set $question '{"token": "$http_authorization", "method": "$request_method", "path": "$uri"}';
        auth_request /decision;
        proxy_pass http://api;
        proxy_set_header Connection "";
        proxy_set_header Authorization "Bearer the-upstreams-key";
    }
    location = /decision {
        internal;
        proxy_pass http://opa/v0/data/beeuni/allow;
        proxy_method POST;
        proxy_pass_request_headers off;
        proxy_set_header Connection "";
        proxy_set_body $question;
        proxy_intercept_errors on;
        error_page 404 = @refused;
    }
    location @refused { return 403; }"#;

async fn nginx(server: &Server, name: &str, workers: usize, pools: &str, locations: &str) -> Result<Peer> {
    let port = free_port()?;
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;"));
    let settings = format!(
        "daemon off; worker_processes {workers}; pid {name}.pid; error_log stderr crit; events {{}}
         http {{ access_log off; keepalive_requests 1000000; {} {pools}
             server {{ listen 127.0.0.1:{port} reuseport; location = /health {{ return 200; }} {locations} }} }}",
        temporary.concat()
    );
    let file = format!("{name}.conf");
    std::fs::write(server.folder.path().join(&file), settings)?;
    let mut nginx = Command::new("nginx");
    nginx.arg("-p").arg(server.folder.path()).args(["-c", &file, "-e", "stderr"]);
    Peer::start(&mut nginx, port, &server.http, "/health").await
}
