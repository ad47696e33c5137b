//! Reads YAML into values that know where they stand, and edits them in place.
//!
//! One parse gives both the values and their byte positions, so an issue always has a line, and
//! an edit is a splice that leaves every other byte alone.

mod document;
mod edit;
mod issues;
mod lines;
mod merge;
mod node;
mod parse;
mod render;
mod second_opinion;
mod suggest;
mod typed;

pub use document::Document;
pub use edit::{Change, EditError, Value};
pub use issues::Issues;
pub use lines::Locator;
pub use merge::{Merged, merge};
pub use node::{Entry, Node};
pub use parse::{MAX_BYTES, MAX_DEPTH, Unreadable, decode};
pub use suggest::{closest, did_you_mean};
pub use typed::restore_line_ends;
