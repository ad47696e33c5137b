//! Which calls of a connector an agent may make: one MCP tool, or one HTTP route.
//!
//! What allows is read strictly, and what asks is read generously, so that no spelling of a call gains anything.

mod asking;
mod call;
mod entry;
mod lists;
mod path;
mod syntax;

pub use call::{Call, Protocol};
pub use entry::{Entry, Part};
pub use lists::Calls;
