//! What a question about a connector is about.

use super::path::{self, ONE, REST};
use super::syntax::{self, LONGEST_PATH, LONGEST_TOOL};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    #[default]
    Http,
    Mcp,
}

impl Protocol {
    pub fn key(self) -> &'static str {
        ["http", "mcp"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["HTTP", "MCP"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call<'a> {
    /// All that there are, at once.
    Every,
    Tool(&'a str),
    /// `path` begins with `/`, is as it was sent, and has no query.
    Route {
        method: &'a str,
        path: &'a str,
    },
    /// MCP's resources, prompts and unknown methods.
    BeyondTools,
    /// What any call comes with, such as MCP's handshake. It never asks.
    Contact,
}

impl Call<'_> {
    pub fn protocol(self) -> Option<Protocol> {
        match self {
            Self::Tool(_) | Self::BeyondTools => Some(Protocol::Mcp),
            Self::Route { .. } => Some(Protocol::Http),
            Self::Every | Self::Contact => None,
        }
    }

    /// Whether an upstream could take it for a call that no entry allows.
    pub fn is_ambiguous(self) -> bool {
        matches!(self, Self::Route { path, .. } if path::is_ambiguous(path))
    }

    /// The narrowest entry that allows it.
    pub fn entry(self, slug: &str) -> String {
        self.entry_without(slug, |_| false)
    }

    /// Like `entry`, with `*` for each id.
    pub fn general_entry(self, slug: &str) -> String {
        self.entry_without(slug, is_id)
    }

    fn entry_without(self, slug: &str, is_left_out: fn(&str) -> bool) -> String {
        match self {
            Self::Every | Self::BeyondTools | Self::Contact => slug.into(),
            Self::Tool(name) if syntax::is_tool(name) => format!("{slug} {name}"),
            Self::Tool(name) => {
                let start = name.chars().take_while(|c| syntax::is_of_a_tool(*c)).take(LONGEST_TOOL - 1);
                format!("{slug} {}*", String::from_iter(start.take_while(|c| *c != '/')))
            }
            Self::Route { method, path } => {
                let method = if syntax::METHODS.contains(&method) { method } else { ONE };
                format!("{slug} {method} {}", pattern_of(path, is_left_out))
            }
        }
    }
}

fn pattern_of(path: &str, is_left_out: fn(&str) -> bool) -> String {
    let mut pattern = String::new();
    let mut segments = path::segments(path).peekable();
    while let Some(segment) = segments.next() {
        let is_literal = syntax::is_literal(segment) || segment.is_empty() && segments.peek().is_none();
        let written = match is_literal {
            true if !is_left_out(segment) => segment,
            _ if path::is_plain(segment) => ONE,
            _ => REST,
        };
        if written == REST || pattern.len() + written.len() + "//**".len() > LONGEST_PATH {
            return format!("{pattern}/{REST}");
        }
        pattern.extend(["/", written]);
    }
    pattern
}

/// A number, a date, a UUID, a hash or a long random name.
fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    let has_only = |is_its: fn(&u8) -> bool| segment.bytes().all(|byte| is_its(&byte) || b"-_".contains(&byte));
    digits > 0 && has_only(u8::is_ascii_digit)
        || digits > 0 && segment.len() >= 7 && has_only(u8::is_ascii_hexdigit)
        || digits > 2 && segment.len() >= 16 && has_only(u8::is_ascii_alphanumeric)
}
