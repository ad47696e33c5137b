//! One agent: tabs that share a draft of its grants, and one save bar.

#[cfg(feature = "ssr")]
pub mod activity;
#[cfg(feature = "ssr")]
pub mod blueprint;
mod calls;
#[cfg(feature = "ssr")]
mod chart;
mod draft;
mod editor;
#[cfg(feature = "ssr")]
pub mod history;
mod levels;
mod names;
#[cfg(feature = "ssr")]
mod offered_calls;
#[cfg(feature = "ssr")]
pub mod page;
#[cfg(feature = "ssr")]
pub mod people;
mod permissions;
mod picker;
mod reach;
#[cfg(feature = "ssr")]
pub mod settings;
mod settings_form;
mod summary;
