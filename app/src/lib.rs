//! The panel. Pages are rendered whole on the server and work as plain links and forms. The few
//! parts that must answer at once are islands, which the browser runs as WASM.
#![recursion_limit = "512"]

mod enhance;
mod fault;
mod live;
mod pages;
mod params;
mod ui;
#[cfg(feature = "ssr")]
mod web;

#[cfg(feature = "ssr")]
pub use pages::PAGES;
#[cfg(feature = "ssr")]
pub use ui::own_page;
#[cfg(feature = "ssr")]
pub use web::{Assets, Flows, MAX_BODY, Panel, cookie};
