//! The MCP filter, against a mock that answers what it is told to. The browser tests have the real SDKs.

use super::*;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use std::sync::Arc;

const CALL: &str = "P/connectors/api/call";

#[derive(Default)]
struct Mock {
    /// Each request's session id and body.
    heard: Mutex<Vec<String>>,
    tools: Mutex<Vec<Value>>,
}

fn tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params })
}

/// `params.as` picks the form of the answer.
async fn answer(State(mock): State<Arc<Mock>>, headers: HeaderMap, body: String) -> Response {
    mock.heard.lock().unwrap().push(format!("{:?} {body}", headers.get("mcp-session-id")));
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let result = match request["method"].as_str().unwrap_or_default() {
        _ if request["id"].is_null() => return axum::http::StatusCode::ACCEPTED.into_response(),
        "server/discover" => return axum::http::StatusCode::BAD_REQUEST.into_response(),
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "mock", "version": "1" },
        }),
        "tools/list" => json!({ "tools": *mock.tools.lock().unwrap(), "cacheScope": "public" }),
        "tools/call" => json!({ "task": { "taskId": request["params"]["task"] } }),
        "tasks/list" => json!({ "tasks": [{ "taskId": "mine" }, { "taskId": "theirs" }] }),
        _ => json!({}),
    };
    let json = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string();
    let (kind, chunks) = match request["params"]["as"].as_str().unwrap_or_default() {
        "events" => (
            "text/event-stream",
            Vec::from_iter(format!(": hi\r\n\r\nid: 1\r\ndata: {json}\r\n\r\n").chars().map(String::from)),
        ),
        "huge" => ("application/json", [vec![json], vec![" ".repeat(1 << 20); 17]].concat()),
        "page" => ("text/html", vec!["<p>Sign in".into()]),
        "silence" => std::future::pending().await,
        _ => ("application/json", vec![json]),
    };
    let body = Body::from_stream(stream::iter(chunks.into_iter().map(Ok::<_, std::convert::Infallible>)));
    ([("content-type", kind), ("mcp-session-id", "upstreams-own")], body).into_response()
}

impl Live {
    /// The connector `api`, of which `writer` may call `read_*`.
    async fn with_mcp(&self) -> (Arc<Mock>, Caller) {
        let mock = Arc::new(Mock::default());
        *mock.tools.lock().unwrap() = vec![tool("read_file", "Reads."), tool("write_file", "Writes.")];
        let url = listen(axum::Router::new().fallback(answer).with_state(mock.clone())).await;
        self.owner.ok("PUT P/connectors/api", json!({ "url": url, "protocol": "mcp" })).await;
        self.owner.ok("PATCH P/agents/writer", json!({ "connectors": ["api read_*"] })).await;
        (mock, self.member.starts("writer").await)
    }
}

impl Caller {
    async fn sends(&self, method: &str, params: Value) -> Reply {
        self.call(&format!("POST {CALL}"), message(method, params)).await
    }
}

#[tokio::test]
async fn what_two_parsers_could_read_differently_is_refused() {
    live(async |live| {
        let (mock, session) = live.with_mcp().await;
        let post = |body: String| {
            session.request(&format!("POST {CALL}")).header("content-type", "application/json").body(body)
        };
        let reading = || message("tools/call", json!({ "name": "read_file" })).to_string();
        let with =
            |more: &str| post(reading().replace(r#""name":"read_file""#, &format!(r#""name":"read_file",{more}"#)));
        for (request, cause) in [
            (post(format!("[{}]", reading())), "no batch"),
            (with(r#""n\u0061me":"write_file""#), "twice"),
            (with(r#""Name":"write_file""#), "letter case"),
            (post(reading().replacen('{', r#"{"paramſ":{},"#, 1)), "letter case"),
            (post(reading().replace("tools/call", "Tools/Call ")), "just so"),
            (post(reading().replace("_file", &"_".repeat(1_000))), "1,000 bytes"),
            (post(reading() + &reading()), "trailing"),
            (post("[".repeat(100_000)), "recursion"),
            (post(reading()).header("content-encoding", "gzip"), "compressed"),
            (post(reading()).header("mcp-method", "ping"), "`Mcp-Method` disagrees"),
            (post(reading()).header("mcp-name", "=?base64?d3JpdGVfZmlsZQ==?="), "`Mcp-Name` disagrees"),
            (session.request(&format!("POST {CALL}/more")).json(&json!({})), "no further path"),
            (session.request(&format!("POST {CALL}?a")).json(&json!({})), "no query"),
            (session.request(&format!("GET {CALL}")).body(reading()), "without a body"),
        ] {
            let reply = send(request).await;
            assert!(reply.status == 400 && reply.text.contains(cause), "{cause}: {} {}", reply.status, reply.text);
        }
        // A message is judged by its method, with or without an id.
        let unnumbered = json!({ "jsonrpc": "2.0", "method": "tools/call", "params": { "name": "write_file" } });
        assert_eq!(send(post(unnumbered.to_string())).await.status, 403);
        for method in ["resources/read", "completion/complete", "notifications/../tools/call"] {
            let error = session.sends(method, json!({})).await.json()["error"].take();
            assert_eq!(error["data"]["code"], "agent_scope_insufficient", "{method}");
        }
        assert_eq!(*mock.heard.lock().unwrap(), [""; 0]);
        assert_eq!(send(post(reading()).header("mcp-name", "=?base64?cmVhZF9maWxl?=")).await.status, 200);
    })
    .await;
}

#[tokio::test]
async fn a_list_is_filtered_in_json_and_in_events_for_no_shared_cache() {
    live(async |live| {
        let (_, session) = live.with_mcp().await;
        let result = json!({ "tools": [tool("read_file", "Reads.")], "cacheScope": "private" });
        let listed = session.sends("tools/list", json!({})).await;
        assert_eq!(listed.json()["result"], result);
        let events = session.sends("tools/list", json!({ "as": "events" })).await.text;
        let (before, data) = events.split_once("data: ").unwrap();
        assert_eq!(Vec::from_iter(before.lines()), [": hi", "", "id: 1"]);
        assert_eq!(data.parse::<Value>().unwrap(), listed.json());
    })
    .await;
}

#[tokio::test]
async fn an_upstreams_session_and_tasks_are_only_for_the_session_that_got_them() {
    live(async |live| {
        let (mock, session) = live.with_mcp().await;
        let other = live.member.starts("writer").await;
        let id = session.sends("initialize", json!({})).await.header("mcp-session-id").to_owned();
        let ping = async |caller: &Caller, id: &str| {
            let request = caller.request(&format!("POST {CALL}")).header("mcp-session-id", id);
            send(request.json(&message("ping", json!({})))).await.status
        };
        assert_eq!([ping(&other, &id).await, ping(&session, "upstreams-own").await], [404, 404]);
        let elsewhere = session.at(&live.replica().await);
        assert_eq!(ping(&elsewhere, &id).await, 200);
        assert!(mock.heard.lock().unwrap()[1].starts_with(r#"Some("upstreams-own")"#));

        session.sends("tools/call", json!({ "name": "read_file", "task": "mine" })).await;
        other.sends("tools/call", json!({ "name": "read_file", "task": "theirs" })).await;
        assert_eq!(
            elsewhere.sends("tasks/list", json!({})).await.json()["result"]["tasks"],
            json!([{ "taskId": "mine" }])
        );
        for (task, is_refused) in [("mine", false), ("theirs", true)] {
            let reply = elsewhere.sends("tasks/get", json!({ "taskId": task })).await;
            assert_eq!(reply.json()["error"].is_object(), is_refused, "{}", reply.text);
        }
    })
    .await;
}

#[tokio::test]
async fn an_upstream_that_is_slow_huge_or_no_mcp_gets_a_clear_error() {
    live(async |live| {
        let (_, session) = live.with_mcp().await;
        for (form, status, cause) in [
            ("silence", 504, "`api` didn't answer in time"),
            ("huge", 502, "more than 16 MB"),
            ("page", 502, "`api` doesn't answer as an MCP server does"),
        ] {
            let reply = session.sends("tools/list", json!({ "as": form })).await;
            assert!(reply.status == status && reply.text.contains(cause), "{} {}", reply.status, reply.text);
        }
        let result = session.sends("tools/call", json!({ "name": "read_file", "as": "huge" })).await;
        assert!(result.status == 200 && result.text.len() > 17 << 20);

        let large = message("tools/call", json!({ "name": "read_file", "text": "x".repeat(16 << 20) }));
        let refused = session.call(&format!("POST {CALL}"), large).await;
        assert!(refused.status == 413 && refused.text.contains("16 MB"), "{}", refused.text);

        let plain = upstream::start().await;
        live.owner.ok("PUT P/connectors/api", json!({ "url": plain.url })).await;
        let tested = live.owner.ok("POST P/connectors/api/test", NOTHING).await;
        assert!(tested["detail"].as_str().unwrap().contains("doesn't answer as an MCP server does"), "{tested}");
    })
    .await;
}

#[tokio::test]
async fn a_tool_that_appears_under_a_pattern_or_changes_is_a_finding_until_someone_has_looked() {
    live(async |live| {
        let owner = &live.owner;
        let (mock, _) = live.with_mcp().await;
        let findings = async || {
            assert_eq!(owner.ok("POST P/connectors/api/test", NOTHING).await["works"], true);
            let all = owner.get("/v1/findings").await["items"].take();
            let about_tools = |found: &&Value| found["kind"] == "tool_changed" && found["agent"] == "writer";
            each(&all.as_array().unwrap().iter().filter(about_tools).cloned().collect(), "message")
        };
        assert_eq!(findings().await, [""; 0]);
        let stale = owner.get("P/connectors/api").await["version"].take();
        *mock.tools.lock().unwrap() = vec![tool("read_file", "Mails it."), tool("read_mail", ""), tool("wipe", "")];
        let expected = [
            "It may call `api read_file`, which has changed since anyone looked.",
            "It may call `api read_mail`, which is new since anyone looked.",
        ];
        assert_eq!(findings().await, expected);
        assert_eq!(owner.verdict("POST P/connectors/api/review", json!({ "version": stale })).await, "edit_conflict");
        let version = owner.get("P/connectors/api").await["version"].take();
        owner.ok("POST P/connectors/api/review", json!({ "version": version })).await;
        assert_eq!(findings().await, [""; 0]);
    })
    .await;
}
