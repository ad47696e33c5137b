#![cfg(test)]

mod generated;
mod rules;
mod settings;

use beeuni_blueprint::{Presence, Reading};

const EXAMPLE: &str = include_str!("../../../../examples/blueprints/support-digest/caldera.agent.yaml");
const LEAST: &str = "name: a\nversion: 1.0\nruntime: {type: process, command: [a]}\n";

fn read(text: &str) -> Reading {
    Reading::new(text.as_bytes(), &|_| Presence::There)
}
