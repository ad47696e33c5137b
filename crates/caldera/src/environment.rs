//! What the operator sets in the environment to reach Beeuni.

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn url() -> Option<String> {
    variable("BEEUNI_URL")
}

pub fn token() -> Option<String> {
    variable("BEEUNI_TOKEN")
}
