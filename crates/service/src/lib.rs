//! Every operation of Beeuni, once. Each takes its caller, authorizes, acts and audits; the panel,
//! the API and the command line are thin shells around them. Storage is private to this crate.

mod agents;
mod apps;
mod audit;
mod authority;
mod backends;
mod backup;
mod batch;
mod blueprints;
mod ceilings;
mod change_requests;
mod connectors;
mod credentials;
mod decisions;
mod demo;
mod door;
mod effect;
mod files;
mod git;
mod groups;
mod input;
mod insight;
mod invitations;
mod landing;
mod limits;
mod manifests;
mod members;
mod overview;
mod paging;
mod people;
mod project_tokens;
mod projects;
mod quota;
mod roles;
mod runners;
mod secrets;
mod sessions;
mod sign_in;
mod snapshot;
mod store;
mod suspensions;
#[cfg(feature = "testing")]
pub mod testing;
mod tokens;
mod triggers;
mod vault;

pub use agents::AgentDetail;
pub use apps::{AppOffer, Entry};
pub use authority::Transfer;
pub use backup::{BackupError, Copied, back_up, key_beside, restore};
pub use blueprints::AgentBlueprint;
pub use decisions::Sought;
pub use demo::Demo;
pub use door::{Caller, Mode};
pub use gateway::IpNet;
pub use git::Fetch;
pub use limits::{Party, Slot};
pub use members::Pool;
pub use people::NewPerson;
pub use projects::Viewer;
pub use repo::RefMove;
pub use sign_in::{Callback, FLOW_LIFETIME, SIGN_IN_LIFETIME, SignIns, SingleSignOn};
pub use store::OpenError;
pub use triggers::Delivery;

use api::{Code, Problem};
use secrecy::SecretString;
use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Problem>;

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
            upstream_timeout: Duration::from_secs(30),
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

/// What monitoring shows of the account.
pub struct Census {
    pub revision: i64,
    pub people: usize,
    pub projects: usize,
    pub agents: usize,
    pub sessions: usize,
}

#[derive(Clone)]
pub struct Service(Arc<Parts>);

struct Parts {
    public_url: String,
    store: store::Store,
    snapshots: snapshot::Snapshots,
    recorder: audit::Recorder,
    repositories: landing::Repositories,
    passwords: sign_in::Passwords,
    takes_passwords: bool,
    provider: Option<sign_in::Provider>,
    audit_retention: Option<NonZeroU32>,
    vault: vault::Vault,
    gateway: gateway::Gateway,
    session_lifetime: snapshot::Time,
    max_push_bytes: u64,
    changed_agents: manifests::ChangedAgents,
    limits: limits::Limits,
    probed: Mutex<HashMap<snapshot::Id, backends::Probed>>,
    workers_noted: Mutex<HashMap<(snapshot::Id, String), snapshot::Time>>,
}

impl Service {
    /// Opens the store, creating and migrating it as needed.
    pub async fn open(config: &Config) -> std::result::Result<Self, OpenError> {
        let store = store::Store::open(config).await?;
        let vault = match &config.serving {
            Some(serving) => vault::Vault::open(&store, &config.data, serving.encryption_key.as_ref()).await?,
            None => vault::Vault::default(),
        };
        let serving = config.serving.clone().unwrap_or_default();
        Ok(Self(Arc::new(Parts {
            vault,
            limits: limits::Limits::new(&serving),
            gateway: gateway::Gateway::new(
                gateway::Guard { allowed: serving.allow_upstream },
                serving.upstream_timeout,
            ),

            session_lifetime: serving.session_lifetime.as_micros() as snapshot::Time,
            max_push_bytes: serving.max_push_bytes,
            changed_agents: Default::default(),
            probed: Mutex::default(),
            workers_noted: Mutex::default(),
            public_url: config.public_url.clone(),
            snapshots: snapshot::Snapshots::load(store.clone()).await?,
            recorder: audit::Recorder::new(store.clone()),
            repositories: landing::Repositories::new(config.repositories(), serving.max_repository_bytes),
            passwords: sign_in::Passwords::default(),
            takes_passwords: serving.takes_passwords,
            provider: serving
                .single_sign_on
                .map(|settings| sign_in::Provider::new(settings, &config.public_url))
                .transpose()?,
            audit_retention: serving.audit_retention,
            store,
        })))
    }

    pub fn public_url(&self) -> &str {
        &self.0.public_url
    }

    /// Whether decisions can be made right now.
    pub async fn check_health(&self) -> Result<()> {
        self.0.snapshots.current().await.map(drop)
    }

    pub async fn census(&self) -> Result<Census> {
        let snapshot = self.0.snapshots.current().await?;
        Ok(Census {
            revision: snapshot.revision,
            people: snapshot.people.len(),
            projects: snapshot.projects.len(),
            agents: snapshot.projects.iter().map(|project| project.tip.manifest.agents.len()).sum(),
            sessions: snapshot.sessions.len(),
        })
    }

    /// How many events of reads and decisions this server has recorded: the allowed, and the refused.
    pub fn recorded_checks(&self) -> [u64; 2] {
        self.0.recorder.counts()
    }

    /// What a server does between requests. It never returns.
    pub async fn keep_house(self) {
        /// A failure is logged where it happens, and the next round tries again.
        async fn repeat<F: Future<Output = Result<()>>>(job: impl Fn() -> F) {
            let mut ticks = tokio::time::interval(Duration::from_millis(500));
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                _ = job().await;
            }
        }
        tokio::join!(
            repeat(|| self.queue_due_runs(snapshot::now())),
            repeat(async || {
                self.0.limits.forget_idle_callers();
                self.mark_ended_sessions().await
            }),
            repeat(|| self.probe_backends()),
            repeat(async || {
                self.index_events().await?;
                self.prune_events(snapshot::now()).await
            })
        );
    }

    /// Waits for work in progress, and closes the database.
    pub async fn close(&self) {
        self.0.store.close().await;
    }
}

/// Logs a failure of ours, and gives the caller an answer that reveals nothing and allows nothing.
fn unavailable(cause: impl std::fmt::Display) -> Problem {
    tracing::error!("{cause}");
    Code::Unavailable.because("Beeuni can't reach its storage right now. Try again; the server's log has the cause.")
}

/// Runs work that blocks, or takes more than a moment, off the threads that answer requests.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(unavailable)?
}
