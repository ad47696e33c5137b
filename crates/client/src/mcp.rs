//! Gives MCP clients a session's connectors: in a file that they read, or over standard input and output.

use crate::{Client, Method, Result, Signals};
use api::{CommandEnd, StartedSession};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use serde_json::{Map, Value, json};
use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;
use tempfile::NamedTempFile;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

/// After standard input has ended.
const LAST_ANSWERS_WITHIN: Duration = Duration::from_secs(10);

impl Client {
    /// In the usual `mcpServers` form. Only its owner can read it, and it goes when it is dropped.
    pub(crate) fn mcp_config(
        &self,
        project: &str,
        started: &StartedSession,
        slugs: &[String],
    ) -> Result<NamedTempFile> {
        let mut servers = Map::new();
        for slug in slugs {
            let headers = json!({ "Authorization": format!("Bearer {}", started.token) });
            servers.insert(
                slug.clone(),
                json!({ "type": "http", "url": self.call_url(project, slug)?, "headers": headers }),
            );
        }
        let mut file = tempfile::Builder::new().prefix("beeuni-mcp-").suffix(".json").tempfile()?;
        writeln!(file, "{:#}", json!({ "mcpServers": servers }))?;
        Ok(file)
    }

    /// Until standard input ends, a signal comes, or the session does.
    pub async fn serve_mcp(
        &self,
        project: &str,
        started: StartedSession,
        connector: &str,
        signals: &mut Signals,
    ) -> Result<()> {
        let outcome = tokio::select! {
            outcome = self.bridge(project, &started.token, connector) => outcome,
            reason = self.keep_until_ended(project, &started.session) => {
                Err(format!("the session has ended. {reason}").into())
            }
            _ = signals.next() => Ok(()),
        };
        self.end_session(project, &started.session, CommandEnd::exited(outcome.is_err().into())).await;
        outcome
    }

    async fn bridge(&self, project: &str, token: &str, connector: &str) -> Result<()> {
        let mut config =
            StreamableHttpClientTransportConfig::with_uri(self.call_url(project, connector)?).auth_header(token);
        config.max_sse_event_size = usize::MAX;
        config.max_json_response_size = usize::MAX;
        // Beeuni says when a connector has been silent for too long.
        let http = crate::http_client(&self.server).read_timeout(Duration::from_secs(3_700)).build()?;
        let mut upstream = StreamableHttpClientTransport::with_client(http, config);
        let mut messages = input_messages();
        let mut sending = JoinSet::new();
        let mut unanswered = HashSet::new();
        let mut closes_at = None;
        while closes_at.is_none() || !unanswered.is_empty() {
            let answer = tokio::select! {
                message = messages.recv(), if closes_at.is_none() => match message {
                    None => {
                        closes_at = Some(Instant::now() + LAST_ANSWERS_WITHIN);
                        None
                    }
                    Some(Err(error)) => Some(failure(Value::Null, -32700, error)),
                    Some(Ok(message)) => {
                        let is_request = matches!(message, ClientJsonRpcMessage::Request(_));
                        let id = is_request.then(|| json!(message)["id"].take());
                        unanswered.extend(id.clone());
                        let sent = upstream.send(message);
                        sending.spawn(async { sent.await.err().zip(id).map(|(error, id)| failure(id, -32603, error)) });
                        None
                    }
                },
                Some(sent) = sending.join_next() => sent?,
                answer = upstream.receive() => Some(json!(answer.ok_or("the connector has closed the connection")?)),
                () = sleep_until(closes_at.unwrap_or_else(Instant::now)), if closes_at.is_some() => break,
            };
            let Some(answer) = answer else { continue };
            if answer["method"].is_null() {
                unanswered.remove(&answer["id"]);
            }
            writeln!(std::io::stdout(), "{answer}")?;
        }
        _ = upstream.close().await;
        Ok(())
    }

    fn call_url(&self, project: &str, connector: &str) -> Result<String> {
        Ok(self
            .request(Method::POST, &["projects", project, "connectors", connector, "call"])
            .build()?
            .url()
            .to_string())
    }
}

/// On a thread of its own, which the end of the process doesn't wait for.
fn input_messages() -> mpsc::Receiver<serde_json::Result<ClientJsonRpcMessage>> {
    let (sender, messages) = mpsc::channel(16);
    std::thread::spawn(move || {
        let mut lines = std::io::stdin().lines().map_while(std::io::Result::ok).filter(|line| !line.trim().is_empty());
        lines.try_for_each(|line| sender.blocking_send(serde_json::from_str(&line)).map_err(drop))
    });
    messages
}

fn failure(id: Value, code: i32, cause: impl ToString) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": cause.to_string() } })
}
