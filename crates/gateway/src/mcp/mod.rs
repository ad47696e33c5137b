//! MCP over Streamable HTTP. Only what is decided on is read, and all else passes as it came.

mod answer;
mod events;
mod listing;
mod request;
mod results;

pub use answer::{Larger, edit_messages, require_mcp};
pub use listing::Tool;
pub use request::{Message, Purpose};
pub use results::{keep_in_list, started_task};

pub const LARGEST_MESSAGE: usize = 16 << 20;
pub const SESSION_HEADER: &str = "mcp-session-id";

/// A JSON object, with its values as they were written.
type Object<'j> = std::collections::BTreeMap<String, &'j serde_json::value::RawValue>;

fn object(json: &serde_json::value::RawValue) -> Option<Object<'_>> {
    serde_json::from_str(json.get()).ok()
}

fn text(object: &Object, key: &str) -> Option<String> {
    serde_json::from_str(object.get(key)?.get()).ok()
}
