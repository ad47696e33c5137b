//! `beeuni.yaml` as text, with its issues at their lines.

mod editor;
#[cfg(feature = "ssr")]
mod listing;
#[cfg(feature = "ssr")]
pub mod page;
