//! Beeuni as a client, which asks a server for its tools.

use super::{LARGEST_MESSAGE, require_mcp};
use crate::{Credential, Destination, Error, Gateway, Mask};
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use rmcp::model::{PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use secrecy::ExposeSecret;
use std::collections::HashMap;
use std::time::Duration;
use url::Url;

const MOST_TOOLS: usize = 1_000;
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Tool {
    pub name: String,
    pub description: String,
    pub is_read_only: bool,
    pub is_destructive: bool,
    /// All that the server says of it, as JSON.
    pub definition: String,
}

impl Gateway {
    pub async fn list_tools(&self, url: &Url, credential: Option<Credential>) -> Result<Vec<Tool>, Error> {
        let list = async {
            match self.ask_for_tools(url, credential.as_ref()).await? {
                Some(tools) => Ok(tools),
                None => Err(self.diagnose(url, credential).await),
            }
        };
        tokio::time::timeout(PATIENCE, list).await.map_err(|_| Error::TimedOut)?
    }

    /// `None` if the conversation failed.
    async fn ask_for_tools(&self, url: &Url, credential: Option<&Credential>) -> Result<Option<Vec<Tool>>, Error> {
        let (client, request) = self.routes.request(Method::POST, url).await?.build_split();
        let request = request?;
        let mut headers =
            HashMap::from_iter(request.headers().iter().map(|(name, value)| (name.clone(), value.clone())));
        if let Some(credential) = credential {
            headers.insert(credential.header.clone(), credential.header_value()?);
        }
        let mut config = StreamableHttpClientTransportConfig::with_uri(request.url().as_str()).custom_headers(headers);
        config.max_sse_event_size = LARGEST_MESSAGE;
        config.max_json_response_size = LARGEST_MESSAGE;
        let lifecycle =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None };
        let transport = StreamableHttpClientTransport::with_client(client, config);
        let Ok(server) = ().serve_with_lifecycle(transport, lifecycle).await else { return Ok(None) };

        let mask = Mask::new(credential.map_or("", |credential| credential.value.expose_secret()));
        let mut tools = Vec::new();
        let mut cursor = None;
        loop {
            let Ok(page) = server.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor))).await else {
                return Ok(None);
            };
            tools.extend(page.tools.iter().map(|tool| masked(tool, &mask)));
            if tools.len() > MOST_TOOLS
                || tools.iter().map(|tool| tool.definition.len()).sum::<usize>() > LARGEST_MESSAGE
            {
                return Err(Error::Failed(format!(
                    "it has over {MOST_TOOLS} tools, or 16 MB of them, which Beeuni doesn't keep"
                )));
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                _ = server.cancel().await;
                return Ok(Some(tools));
            }
        }
    }

    /// The library's own errors quote the answer, so the cause is taken from a plain request.
    async fn diagnose(&self, url: &Url, credential: Option<Credential>) -> Error {
        const PING: &[u8] = br#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;
        let mut request = Request::new(futures_util::stream::iter([Ok(Bytes::from_static(PING))]));
        *request.method_mut() = Method::POST;
        for (name, value) in [("content-type", "application/json"), ("accept", "application/json, text/event-stream")] {
            request.headers_mut().insert(name, http::HeaderValue::from_static(value));
        }
        request.headers_mut().insert("content-length", PING.len().into());
        let answer = self.forward(Destination::at(url, credential), request).await;
        match answer.and_then(|answer| require_mcp(&answer).map(|()| answer.status())) {
            Err(error) => error,
            Ok(StatusCode::FORBIDDEN) => Error::Unauthorized,
            Ok(status) if status.is_success() => Error::NotMcp("it lists no tools".into()),
            Ok(status) => Error::NotMcp(format!("it lists no tools, and answers a ping with {status}")),
        }
    }
}

fn masked(tool: &rmcp::model::Tool, mask: &Mask) -> Tool {
    let hints = tool.annotations.clone().unwrap_or_default();
    Tool {
        name: mask.hide(&tool.name),
        description: mask.hide(tool.description.as_deref().unwrap_or_default()),
        is_read_only: hints.read_only_hint == Some(true),
        is_destructive: hints.destructive_hint == Some(true),
        definition: mask.hide(&serde_json::json!(tool).to_string()),
    }
}
