//! The `beeuni` program: its command line, and the HTTP server that `beeuni serve` runs.

pub mod cli;
mod demo_upstream;
pub mod http;
