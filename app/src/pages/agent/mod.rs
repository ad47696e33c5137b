//! One agent: its grants as tabs that share a draft, beside what it can do.

mod draft;
mod editor;
#[cfg(feature = "ssr")]
pub mod page;
mod permissions;
mod summary;
