//! What the operator sets.

use crate::SingleSignOn;
use gateway::{IpNet, Proxies};
use secrecy::SecretString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Config {
    /// Holds the repositories, and the SQLite database unless `database_url` is given.
    pub data: PathBuf,
    pub database_url: Option<SecretString>,
    /// Where people reach the panel, with no slash at the end.
    pub public_url: String,
    /// `None` for `beeuni admin`, which neither needs nor makes an encryption key.
    pub serving: Option<Serving>,
}

#[derive(Clone, Debug)]
pub struct Serving {
    /// In hex. Without it the key is a file in the data folder.
    pub encryption_key: Option<SecretString>,
    pub allow_upstream: Vec<IpNet>,
    /// The demo's own upstream, which the guard lets through.
    pub demo_upstream: Option<std::net::SocketAddr>,
    /// Through which connectors and probes go out.
    pub proxies: Proxies,
    /// How long a connector may be silent.
    pub upstream_timeout: Duration,
    /// Requests a second, for a session and its children together.
    pub session_rate: NonZeroU32,
    /// How many requests one agent may have under way.
    pub agent_requests: NonZeroU32,
    /// How long a session lasts from its start or its last renewal.
    pub session_lifetime: Duration,
    pub max_push_bytes: u64,
    pub max_repository_bytes: u64,
    pub single_sign_on: Option<SingleSignOn>,
    pub takes_passwords: bool,
    /// In days. Without it every event is kept.
    pub audit_retention: Option<NonZeroU32>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            encryption_key: None,
            allow_upstream: Vec::new(),
            demo_upstream: None,
            proxies: Proxies::default(),
            upstream_timeout: Duration::from_secs(300),
            session_rate: NonZeroU32::MIN.saturating_add(199),
            agent_requests: NonZeroU32::MIN.saturating_add(255),
            session_lifetime: Duration::from_secs(3_600),
            max_push_bytes: 1 << 30,
            max_repository_bytes: 8 << 30,
            single_sign_on: None,
            takes_passwords: true,
            audit_retention: None,
        }
    }
}
