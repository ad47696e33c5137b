//! The panel's addresses, for its own links and for the `fix_url` of a refusal.
//!
//! Slugs and agent names hold nothing that a path must escape.

pub const LOGIN: &str = "/login";
pub const SETUP: &str = "/setup";
pub const DEMO: &str = "/demo";
pub const PROJECTS: &str = "/projects";
pub const ACCESS: &str = "/access";

pub fn project(slug: &str) -> String {
    format!("/projects/{slug}")
}

pub fn agents(slug: &str) -> String {
    format!("/projects/{slug}/customize/agents")
}

pub fn permissions(slug: &str, agent: &str) -> String {
    format!("/projects/{slug}/customize/agents/{agent}/permissions")
}

pub fn manifest(slug: &str) -> String {
    format!("/projects/{slug}/manifest")
}

pub fn manifest_line(slug: &str, line: usize) -> String {
    format!("/projects/{slug}/manifest?line={line}#L{line}")
}

pub fn project_access(slug: &str) -> String {
    format!("/access/projects/{slug}")
}

/// The Add dialog, with one agent picked.
pub fn change_ceiling(slug: &str, agent: &str) -> String {
    with_query(&project_access(slug), [("dialog", "add"), ("agent", agent)])
}

pub fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
