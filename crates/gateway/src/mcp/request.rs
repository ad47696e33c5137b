//! Reads what a client sends, and refuses whatever two parsers could read differently.

use super::{Object, object, text};
use crate::headers;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::request::Parts;
use http::{Method, header};
use serde::de::{self, Deserialize, Deserializer};
use serde_json::Value;
use std::collections::HashSet;

const LONGEST_TOOL: usize = 1_000;

#[derive(Debug, Default)]
pub struct Message {
    /// `None` unless it wants an answer.
    pub id: Option<Value>,
    /// MCP's. For what has none, HTTP's.
    pub method: String,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Purpose {
    /// The handshake, a ping, a notification, an answer to the server, or listening for changes of a list.
    #[default]
    Contact,
    /// A `GET`, which may take up any earlier answer again.
    Stream,
    ListTools,
    CallTool(String),
    ListTasks,
    Task(String),
    /// With the key that its result has the list under.
    ListOthers(&'static str),
    Other,
}

impl Message {
    pub fn read(head: &Parts, body: &[u8]) -> Result<Self, String> {
        let plain = |purpose| Self { id: None, method: head.method.to_string(), purpose };
        match head.method {
            Method::GET if body.is_empty() => return Ok(plain(Purpose::Stream)),
            Method::DELETE if body.is_empty() => return Ok(plain(Purpose::Contact)),
            Method::POST => require_plain_json(head)?,
            _ => return Err("An MCP connector takes a POST, or a GET or DELETE without a body.".into()),
        }
        serde_json::from_slice::<UniqueKeys>(body)
            .map_err(|error| format!("The body can't be read as JSON: {error}."))?;
        let envelope: Object = serde_json::from_slice(body).map_err(|_| "Send one JSON-RPC message, and no batch.")?;
        require_one_case(&envelope, &["jsonrpc", "id", "method", "params", "result", "error"])?;
        let params = match envelope.get("params").filter(|params| params.get() != "null") {
            Some(params) => object(params).ok_or("`params` must be an object.")?,
            None => Object::new(),
        };
        require_one_case(&params, &["name", "uri", "taskId", "notifications"])?;

        let is_answer =
            !envelope.contains_key("method") && ["result", "error"].iter().any(|key| envelope.contains_key(*key));
        let method = text(&envelope, "method");
        require_agreement(head, "Mcp-Method", method.as_deref())?;
        let named_by = match method.as_deref().unwrap_or_default() {
            method if method.starts_with("resources/") => "uri",
            method if method.starts_with("tasks/") => "taskId",
            _ => "name",
        };
        let name = text(&params, named_by);
        require_agreement(head, "Mcp-Name", name.as_deref())?;
        if is_answer {
            return Ok(plain(Purpose::Contact));
        }
        let method = method.ok_or("A JSON-RPC message needs a `method`, which is text.")?;
        let id = envelope.get("id").filter(|id| !id.get().starts_with(['[', '{']));
        let id = id.and_then(|id| serde_json::from_str(id.get()).ok());
        Ok(Self { id, purpose: purpose(&method, name, &params)?, method })
    }
}

fn purpose(method: &str, name: Option<String>, params: &Object) -> Result<Purpose, String> {
    let is_word = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-/".contains(&byte));
    Ok(match method {
        "initialize" | "server/discover" | "ping" | "logging/setLevel" => Purpose::Contact,
        _ if method.strip_prefix("notifications/").is_some_and(is_word) => Purpose::Contact,
        "subscriptions/listen" if listens_to_lists_only(params) => Purpose::Contact,
        "tools/list" => Purpose::ListTools,
        "tools/call" => {
            let name = name.filter(|name| name.len() <= LONGEST_TOOL);
            Purpose::CallTool(name.ok_or("`tools/call` needs `params.name`, which is text of up to 1,000 bytes.")?)
        }
        _ if method.trim().to_uppercase() == "TOOLS/CALL" => return Err("Write `tools/call` just so.".into()),
        "tasks/list" => Purpose::ListTasks,
        "tasks/get" | "tasks/result" | "tasks/update" | "tasks/cancel" => name.map_or(Purpose::Other, Purpose::Task),
        "resources/list" => Purpose::ListOthers("resources"),
        "resources/templates/list" => Purpose::ListOthers("resourceTemplates"),
        "prompts/list" => Purpose::ListOthers("prompts"),
        _ => Purpose::Other,
    })
}

fn listens_to_lists_only(params: &Object) -> bool {
    const OF_LISTS: [&str; 3] = ["toolsListChanged", "promptsListChanged", "resourcesListChanged"];
    params.get("notifications").and_then(|wanted| object(wanted)).is_some_and(|wanted| {
        wanted.iter().all(|(key, value)| OF_LISTS.contains(&key.as_str()) || ["[]", "null"].contains(&value.get()))
    })
}

fn require_plain_json(head: &Parts) -> Result<(), &'static str> {
    if !headers::codings(&head.headers).is_empty() {
        return Err("An MCP request can't be compressed.");
    }
    let spelled =
        |kind: &http::HeaderValue| String::from_utf8_lossy(kind.as_bytes()).to_lowercase().replace([' ', '"'], "");
    match &Vec::from_iter(head.headers.get_all(header::CONTENT_TYPE).iter().map(spelled))[..] {
        [kind] if kind == "application/json" || kind == "application/json;charset=utf-8" => Ok(()),
        _ => Err("An MCP request has `Content-Type: application/json`, in UTF-8."),
    }
}

/// Go's parser, for one, takes `Method` for `method`.
fn require_one_case(object: &Object, read: &[&str]) -> Result<(), &'static str> {
    let mut seen = HashSet::new();
    for key in object.keys() {
        let folded = key.to_uppercase().to_lowercase();
        if read.iter().any(|known| known != key && known.eq_ignore_ascii_case(&folded)) || !seen.insert(folded) {
            return Err("A key of the message, or of its `params`, differs from another only in letter case.");
        }
    }
    Ok(())
}

fn require_agreement(head: &Parts, header: &str, in_body: Option<&str>) -> Result<(), String> {
    let decoded = |value: &[u8]| match value.strip_prefix(b"=?base64?").and_then(|rest| rest.strip_suffix(b"?=")) {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
        None => Some(value.to_vec()),
    };
    let agrees = |value: &http::HeaderValue| {
        in_body.is_some_and(|text| decoded(value.as_bytes()).as_deref() == Some(text.as_bytes()))
    };
    head.headers
        .get_all(header)
        .iter()
        .all(agrees)
        .then_some(())
        .ok_or_else(|| format!("`{header}` disagrees with the body."))
}

/// Any JSON in which no object has a key twice. Nothing of it is kept.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! takes_any {
    ($($visit:ident($($value:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> de::Visitor<'de> for UniqueKeys {
    type Value = Self;

    takes_any! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, Self>()? {
            seen.insert(key).then_some(()).ok_or_else(|| de::Error::custom("a key stands twice"))?;
        }
        Ok(self)
    }
}
