//! One agent: tabs that share a draft of its grants, and one save bar.

#[cfg(feature = "ssr")]
pub mod activity;
mod draft;
mod editor;
mod names;
#[cfg(feature = "ssr")]
pub mod page;
#[cfg(feature = "ssr")]
pub mod people;
mod permissions;
mod picker;
mod summary;
