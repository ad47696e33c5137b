//! What the demo's connectors lead to: a small MCP server and a small HTTP API, with made-up data that never changes.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

const FILES: [(&str, &str); 2] =
    [("digest.md", "Yesterday: 3 tickets closed, 2 open."), ("style.md", "Write short sentences.")];
const TICKETS: [&str; 2] = ["The export is empty", "A chart shows last month"];
/// Each with its description, and whether it only reads.
const TOOLS: [(&str, &str, bool); 4] = [
    ("list_files", "Lists the team's files.", true),
    ("read_file", "Reads one file.", true),
    ("write_file", "Replaces one file.", false),
    ("delete_file", "Deletes one file for good.", false),
];

pub fn router() -> Router {
    Router::new()
        .route("/files", post(mcp))
        .route("/helpdesk", get(async || "A made-up helpdesk. Try /tickets."))
        .route("/helpdesk/tickets", get(async || Json(Value::from_iter((1..=TICKETS.len()).filter_map(ticket)))))
        .route("/helpdesk/tickets/{number}", get(one_ticket).delete(async || StatusCode::NO_CONTENT))
}

fn ticket(number: usize) -> Option<Value> {
    Some(json!({ "number": number, "subject": TICKETS.get(number.checked_sub(1)?)? }))
}

async fn one_ticket(Path(number): Path<usize>) -> Result<Json<Value>, StatusCode> {
    ticket(number).map(Json).ok_or(StatusCode::NOT_FOUND)
}

async fn mcp(Json(message): Json<Value>) -> Response {
    let params = &message["params"];
    let (key, value) = match message["method"].as_str().unwrap_or_default() {
        _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => {
            let server = json!({ "name": "Beeuni's demo files", "version": "1" });
            (
                "result",
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": server }),
            )
        }
        "ping" => ("result", json!({})),
        "tools/list" => ("result", json!({ "tools": TOOLS.map(tool) })),
        "tools/call" => {
            let outcome = call(
                params["name"].as_str().unwrap_or_default(),
                params["arguments"]["path"].as_str().unwrap_or_default(),
            );
            let is_error = outcome.is_err();
            let content = json!([{ "type": "text", "text": outcome.unwrap_or_else(String::from) }]);
            ("result", json!({ "content": content, "isError": is_error }))
        }
        _ => ("error", json!({ "code": -32601, "message": "Method not found" })),
    };
    Json(json!({ "jsonrpc": "2.0", "id": message["id"], key: value })).into_response()
}

fn tool((name, description, only_reads): (&str, &str, bool)) -> Value {
    json!({
        "name": name,
        "description": description,
        "inputSchema": { "type": "object", "properties": { "path": { "type": "string" } } },
        "annotations": { "readOnlyHint": only_reads, "destructiveHint": !only_reads },
    })
}

fn call(tool: &str, path: &str) -> Result<String, &'static str> {
    match tool {
        "list_files" => Ok(FILES.map(|(name, _)| name).join("\n")),
        "read_file" => {
            FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).into()).ok_or("There is no such file.")
        }
        "write_file" | "delete_file" => Ok("The call arrived. The demo's files stay as they are.".into()),
        _ => Err("There is no such tool."),
    }
}
