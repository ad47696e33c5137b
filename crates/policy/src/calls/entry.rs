//! One entry of a list of calls, read strictly, as what allows is.

use super::path::{self, ONE, REST, segments};
use super::{Call, Protocol};
use std::fmt;

/// `SLUG`, `SLUG TOOL` or `SLUG METHOD PATH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub slug: &'a str,
    pub part: Part<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Whole,
    /// A name, or a beginning and `*`.
    Tool(&'a str),
    Route {
        method: &'a str,
        path: &'a str,
    },
}

impl<'a> Entry<'a> {
    /// Takes any text apart. `Part::fault` says whether that is well formed.
    pub fn of(text: &'a str) -> Self {
        let Some((slug, rest)) = text.split_once(' ') else { return Self { slug: text, part: Part::Whole } };
        let part = rest.split_once(' ').map_or(Part::Tool(rest), |(method, path)| Part::Route { method, path });
        Self { slug, part }
    }

    pub fn contains(self, other: Self) -> bool {
        self.slug == other.slug && self.part.contains(other.part)
    }

    /// The entry for just the calls that both have, if there are any.
    pub fn common_with(self, other: Self) -> Option<String> {
        match (self.part, other.part) {
            _ if self.slug != other.slug => None,
            _ if self.contains(other) => Some(other.to_string()),
            _ if other.contains(self) => Some(self.to_string()),
            (Part::Route { method, path }, Part::Route { method: other_method, path: other_path }) => {
                let method = common_method(method, other_method)?;
                Some(format!("{} {method} {}", self.slug, common_path(path, other_path)?))
            }
            _ => None,
        }
    }
}

impl<'a> Part<'a> {
    pub fn protocol(self) -> Option<Protocol> {
        match self {
            Self::Whole => None,
            Self::Tool(_) => Some(Protocol::Mcp),
            Self::Route { .. } => Some(Protocol::Http),
        }
    }

    pub fn fits(self, protocol: Protocol) -> bool {
        self.protocol().is_none_or(|own| own == protocol)
    }

    /// The one call that it names. `None` if it has a wildcard.
    pub fn as_call(self) -> Option<Call<'a>> {
        match self {
            Self::Whole => Some(Call::Every),
            Self::Tool(name) => (!name.contains('*')).then_some(Call::Tool(name)),
            Self::Route { method, path } => {
                (method != ONE && !path.contains('*')).then_some(Call::Route { method, path })
            }
        }
    }

    pub fn allows(self, call: Call) -> bool {
        match (self, call) {
            (Self::Whole, _) | (_, Call::Contact) => true,
            (Self::Tool(pattern), Call::Tool(name)) => has_tool(pattern, name),
            (Self::Route { method, path }, Call::Route { method: sent, path: called }) => {
                has_method(method, sent) && path::contains(path, called, path::is_plain)
            }
            _ => false,
        }
    }

    pub fn contains(self, other: Self) -> bool {
        match (self, other) {
            (Self::Whole, _) => true,
            (Self::Tool(pattern), Self::Tool(other)) => has_tool(pattern, other),
            (Self::Route { method, path }, Self::Route { method: other_method, path: other }) => {
                has_method(method, other_method) && path::contains(path, other, is_within_one)
            }
            _ => false,
        }
    }
}

pub(super) fn has_tool(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

pub(super) fn has_method(pattern: &str, method: &str) -> bool {
    pattern == ONE || pattern == method || pattern == "GET" && method == "HEAD"
}

pub(super) fn common_method<'m>(one: &'m str, other: &'m str) -> Option<&'m str> {
    has_method(one, other).then_some(other).or(has_method(other, one).then_some(one))
}

fn is_within_one(segment: &str) -> bool {
    segment != REST && path::is_plain(segment)
}

fn common_path(one: &str, other: &str) -> Option<String> {
    let mut ones = segments(one);
    let mut others = segments(other);
    let mut common = vec![""];
    loop {
        match (ones.next(), others.next()) {
            (Some(REST), next) => break common.extend(next.into_iter().chain(others)),
            (next, Some(REST)) => break common.extend(next.into_iter().chain(ones)),
            (None, None) => break,
            (Some(ONE), Some(segment)) | (Some(segment), Some(ONE)) if is_within_one(segment) => common.push(segment),
            (Some(one), Some(other)) if one == other => common.push(one),
            _ => return None,
        }
    }
    Some(common.join("/"))
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            Part::Whole => f.write_str(self.slug),
            Part::Tool(name) => write!(f, "{} {name}", self.slug),
            Part::Route { method, path } => write!(f, "{} {method} {path}", self.slug),
        }
    }
}
