#![cfg(test)]

mod compare;
mod edit;
mod generated;
mod limits;
mod merge;
mod read;
mod schedule;

use beeuni_manifest::{Edit, Parsed};
use policy::Grant;
use yaml::Document;

fn only(names: &[&str]) -> Grant {
    Grant::Only(names.iter().map(|name| name.to_string()).collect())
}

/// Makes an edit as the service does: applied, read again, and proven.
fn edited(text: &str, edit: &Edit) -> String {
    let document = Document::parse(text).unwrap();
    let after = edit.apply(&document).unwrap_or_else(|error| panic!("{error}, for {edit:?} on:\n{text}"));
    let parsed =
        Parsed::new(&after).unwrap_or_else(|error| panic!("{error}, for {edit:?} on:\n{text}\ngiving:\n{after}"));
    edit.prove(&document, &parsed)
        .unwrap_or_else(|error| panic!("{error}, for {edit:?} on:\n{text}\ngiving:\n{after}"));
    after
}
