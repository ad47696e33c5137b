//! The types that cross the wire, for pages, `/v1` and clients alike.

mod account;
mod agent;
mod app;
mod audit;
pub mod authzen;
mod connector;
mod effect;
mod insight;
mod issue;
mod list;
mod member;
pub mod paths;
mod problem;
mod project;
mod reach;
mod resource;
mod review;
mod runner;
mod session;
mod token;
mod usage;

pub use account::*;
pub use agent::*;
pub use app::*;
pub use audit::*;
pub use connector::*;
pub use effect::*;
pub use insight::*;
pub use issue::*;
pub use list::*;
pub use member::*;
pub use problem::*;
pub use project::*;
pub use reach::*;
pub use resource::*;
pub use review::*;
pub use runner::*;
pub use session::*;
pub use token::*;
pub use usage::*;

/// Declares types that travel as JSON and appear in the OpenAPI document.
macro_rules! wire {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        $item
    )*};
}
use wire;

/// "1 agent", "2 agents".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn count_people(number: usize) -> String {
    if number == 1 { "1 person".into() } else { format!("{number} people") }
}

/// "a, b and c".
pub fn in_a_row(parts: &[String]) -> String {
    in_a_row_with("and", parts)
}

pub fn in_a_row_with(conjunction: &str, parts: &[String]) -> String {
    match parts.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => parts.concat(),
    }
}

/// A message up to its "Did you mean …?".
pub fn without_suggestion(message: &str) -> &str {
    message.split_once(" Did you mean").map_or(message, |(fault, _)| fault)
}

/// A commit id as people read it.
pub fn short_commit(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// Someone's text, made safe and short enough to quote in a message, an event or a terminal.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 140;
    let mut quoted = String::with_capacity(text.len().min(LONGEST));
    for (index, c) in text.chars().enumerate() {
        match c {
            _ if index == LONGEST => return quoted + "…",
            _ if c.is_control() || is_invisible(c) => quoted.extend(c.escape_default()),
            _ => quoted.push(c),
        }
    }
    quoted
}

/// Text of any length and several lines, in which nothing can move a terminal's cursor or hide what follows.
pub fn printable(text: &str) -> String {
    let mut printed = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => printed.push(c),
            _ if c.is_control() || is_invisible(c) => printed.extend(c.escape_default()),
            _ => printed.push(c),
        }
    }
    printed
}

/// Characters that look like a space or like nothing, or that reorder the text around them.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}
