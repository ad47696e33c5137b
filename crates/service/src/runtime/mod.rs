//! Agents at work: sessions, triggers, and the secrets, connectors, Backends and blueprints that they use.

pub mod backends;
pub mod blueprints;
pub mod connectors;
mod ownership;
pub mod secrets;
pub mod sessions;
pub mod triggers;

pub use ownership::Ownership;
