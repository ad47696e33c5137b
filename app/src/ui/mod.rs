//! The parts that pages are made of. Those in `server` read the request, so no island can use them.

mod chips;
#[cfg(feature = "ssr")]
mod server;
mod text;

pub use chips::*;
#[cfg(feature = "ssr")]
pub use server::*;
pub use text::*;
