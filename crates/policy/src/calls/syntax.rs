//! What an entry may be written as, and what someone who wrote another thing probably meant.

use super::path::{self, ONE, REST, segments};
use super::{Entry, Part};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use std::borrow::Cow;

pub const LONGEST_TOOL: usize = 128;
pub const LONGEST_PATH: usize = 500;
pub const METHODS: [&str; 18] = [
    "GET",
    "HEAD",
    "POST",
    "PUT",
    "PATCH",
    "DELETE",
    "OPTIONS",
    "QUERY",
    "SEARCH",
    "PURGE",
    "PROPFIND",
    "PROPPATCH",
    "MKCOL",
    "COPY",
    "MOVE",
    "LOCK",
    "UNLOCK",
    "REPORT",
];

pub fn is_of_a_tool(c: char) -> bool {
    c.is_ascii_graphic() && !"*`,".contains(c)
}

pub fn is_tool(name: &str) -> bool {
    (1..=LONGEST_TOOL).contains(&name.len())
        && name.chars().all(is_of_a_tool)
        && !name.starts_with('/')
        && !METHODS.contains(&name)
}

pub fn is_literal(segment: &str) -> bool {
    !segment.is_empty()
        && !segment.starts_with(':')
        && segment.chars().all(|c| c.is_ascii_graphic() && !"*`,?#{}<>\\".contains(c))
        && !path::is_ambiguous(&format!("/{segment}"))
}

impl Entry<'_> {
    /// With single spaces, and its method in capitals.
    pub fn tidied(text: Cow<str>) -> Cow<str> {
        if !text.contains(char::is_whitespace) {
            return text;
        }
        match Vec::from_iter(text.split_whitespace())[..] {
            [slug, method, path] => format!("{slug} {} {path}", method.to_ascii_uppercase()).into(),
            ref words => words.join(" ").into(),
        }
    }

    /// Why what follows its slug is malformed, with the entry that was probably meant.
    pub fn fault(self) -> Option<String> {
        let (why, meant) = self.part.fault()?;
        let meant = meant.map(|part| format!("{} {part}", self.slug));
        let meant = meant.filter(|meant| Entry::of(meant).part.fault().is_none());
        Some(meant.map_or(why.into(), |meant| format!("{why} Did you mean `{meant}`?")))
    }
}

impl Part<'_> {
    fn fault(self) -> Option<(&'static str, Option<String>)> {
        const ROUTE: &str = "A route is a method and a path.";
        Some(match self {
            Self::Whole => return None,
            Self::Tool(name) if name == ONE || is_tool(name.strip_suffix('*').unwrap_or(name)) => return None,
            Self::Tool(name) if name.strip_suffix('*').is_some_and(|start| METHODS.contains(&start)) => return None,
            Self::Tool(path) if path.starts_with('/') => (ROUTE, Some(format!("GET {path}"))),
            Self::Tool(method) if METHODS.contains(&method) => (ROUTE, Some(format!("{method} /**"))),
            Self::Tool(name) => (
                "A tool is one name, or a beginning and `*`.",
                name.split_once('*').filter(|(start, _)| !start.is_empty()).map(|(start, _)| format!("{start}*")),
            ),
            Self::Route { method, path } if method != ONE && !METHODS.contains(&method) => (
                "Give each tool or route its own entry. A route has one method, such as `GET`, or `*`.",
                METHODS.iter().find(|known| is_like(known, method)).map(|known| format!("{known} {path}")),
            ),
            Self::Route { path, .. } if is_pattern(path) => return None,
            Self::Route { method, path } => (
                "A path begins with `/` below the connector's URL, and has no query. \
                 Each segment is a name or `*`, and the last may be `**`.",
                Some(format!("{method} {}", mended(path))),
            ),
        })
    }
}

/// The same letters in another order, or with more after them.
fn is_like(known: &str, typed: &str) -> bool {
    typed.starts_with(known) || typed.len() == known.len() && known.chars().all(|c| typed.contains(c))
}

fn is_pattern(path: &str) -> bool {
    let (before, last) = path.rsplit_once('/').unwrap_or_default();
    let is_segment = |segment: &str| segment == ONE || is_literal(segment);
    path.starts_with('/')
        && path.len() <= LONGEST_PATH
        && segments(before).all(is_segment)
        && (last.is_empty() || last == REST || is_segment(last))
}

fn mended(path: &str) -> String {
    let path = path.split(['?', '#']).next().unwrap_or_default();
    let below_host = path.split_once("://").map_or(path, |(_, rest)| rest.split_once('/').unwrap_or_default().1);
    let mut names = below_host.split('/').filter(|name| !name.is_empty()).peekable();
    let mut mended = String::new();
    while let Some(name) = names.next() {
        mended.push('/');
        match name {
            REST if names.peek().is_none() => mended.push_str(REST),
            _ if name.contains('*') || name.starts_with(['{', ':', '<']) => mended.push_str(ONE),
            _ => mended.extend(utf8_percent_encode(name, CONTROLS)),
        }
    }
    mended
}
