//! Looks for what must never be stored, logged or shown: a token, or a value of a secret or credential.
//! Such values begin with `hidden-` in tests, and with `made-up-` in the demo.

use std::path::Path;

#[track_caller]
pub fn expect_none(source: &str, content: &[u8]) {
    let text = String::from_utf8_lossy(content);
    let is_token =
        |at: usize| text.as_bytes()[at + 7..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count() >= 48;
    let token = text.match_indices("beeuni_").map(|(at, _)| at).find(|at| is_token(*at));
    let leak = token.or(text.find("hidden-")).or(text.find("made-up-")).map(|at| api::excerpt(&text[at..]));
    assert!(leak.is_none() || std::thread::panicking(), "{source} holds {leak:?}");
}

/// Reads the bytes of each database and log below a folder, so that deleted rows count too.
pub fn expect_none_in_store(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("beeuni.db") || name.ends_with(".log") {
            expect_none(&name, &std::fs::read(entry.path()).unwrap_or_default());
        } else if name != "repos" {
            expect_none_in_store(&entry.path());
        }
    }
}
