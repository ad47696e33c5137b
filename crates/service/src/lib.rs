//! Every operation of Beeuni, once. Each takes its caller, authorizes, acts and audits; the panel,
//! the API and the command line are thin shells around them. Storage is private to this crate.
//!
//! The folders are tiers. Each uses only those before it:
//! `kernel`, `insight`, `identity`, `access`, `manifests`, `runtime`.

mod access;
mod backup;
mod config;
mod demo;
mod identity;
mod insight;
mod kernel;
mod loaders;
mod manifests;
mod runtime;
#[cfg(feature = "testing")]
pub mod testing;

pub use access::apps::Entry;
pub use access::members::Pool;
pub use access::projects::Viewer;
pub use backup::{BackupError, Copied, back_up, key_beside, restore};
pub use config::{Config, Serving};
pub use demo::Demo;
pub use gateway::{IpNet, Proxies, holds_a_token};
pub use identity::people::NewPerson;
pub use identity::sign_in::{
    Browser, Callback, Departure, FLOW_LIFETIME, SIGN_IN_LIFETIME, SignIns, SingleSignOn, is_open_to_all,
};
pub use insight::{AppOffer, Detail, Sought, Wanted, digest_of_commit, digest_of_effect};
pub use kernel::authority::Transfer;
pub use kernel::door::{Caller, Mode, Precondition, Replaces, version_of};
pub use kernel::limits::{Party, Slot};
pub use kernel::store::OpenError;
pub use manifest::rebase_list;
pub use manifests::{AgentDetail, Fetch, Rebased};
pub use repo::RefMove;
pub use runtime::Ownership;
pub use runtime::blueprints::AgentBlueprint;
pub use runtime::connectors::ConnectCallback;
pub use runtime::triggers::{Delivery, Signature};

use api::{Code, Problem};
use policy::Time;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

pub type Result<T> = std::result::Result<T, Problem>;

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

/// What all operations share. Each field belongs to the folder of its type, and only later folders use it too.
pub struct Parts {
    public_url: String,
    store: kernel::store::Store,
    door: kernel::door::Door,
    vault: kernel::vault::Vault,
    limits: kernel::limits::Limits,
    /// In days.
    audit_retention: Option<NonZeroU32>,
    passwords: identity::sign_in::Passwords,
    takes_passwords: bool,
    provider: Option<identity::sign_in::Provider>,
    repositories: manifests::Repositories,
    changed_agents: manifests::ChangedAgents,
    max_push_bytes: u64,
    gateway: gateway::Gateway,
    session_lifetime: Time,
    oauth_tokens: runtime::connectors::TokenCache,
    listings: runtime::connectors::Listings,
    probed: runtime::backends::Probes,
    workers_noted: runtime::triggers::NotedWorkers,
}

impl std::ops::Deref for Service {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Service {
    /// Opens the store, creating and migrating it as needed.
    pub async fn open(config: &Config) -> std::result::Result<Self, OpenError> {
        let store = kernel::store::Store::open(config).await?;
        let vault = match &config.serving {
            Some(serving) => kernel::vault::Vault::open(&store, &config.data, serving.encryption_key.as_ref()).await?,
            None => kernel::vault::Vault::default(),
        };
        let serving = config.serving.clone().unwrap_or_default();
        Ok(Self(Arc::new(Parts {
            vault,
            limits: kernel::limits::Limits::new(&serving),
            gateway: gateway::Gateway::new(
                gateway::Guard { allowed: serving.allow_upstream, allowed_port: serving.demo_upstream },
                serving.proxies,
                serving.upstream_timeout,
            ),

            session_lifetime: serving.session_lifetime.as_micros() as Time,
            max_push_bytes: serving.max_push_bytes,
            changed_agents: Default::default(),
            oauth_tokens: Default::default(),
            listings: Default::default(),
            probed: Default::default(),
            workers_noted: Default::default(),
            public_url: config.public_url.clone(),
            door: kernel::door::Door::open(&store, loaders::load).await?,
            repositories: manifests::Repositories::open(config.repositories(), serving.max_repository_bytes)
                .map_err(|cause| OpenError::Folder { folder: config.data.clone(), cause })?,
            passwords: identity::sign_in::Passwords::default(),
            takes_passwords: serving.takes_passwords,
            provider: serving
                .single_sign_on
                .map(|settings| identity::sign_in::Provider::new(settings, &config.public_url))
                .transpose()?,
            audit_retention: serving.audit_retention,
            store,
        })))
    }

    pub fn public_url(&self) -> &str {
        &self.public_url
    }

    pub fn is_behind_https(&self) -> bool {
        self.public_url.starts_with("https://")
    }

    /// Whether decisions can be made right now.
    pub async fn check_health(&self) -> Result<()> {
        self.snapshot().await.map(drop)
    }

    pub async fn census(&self) -> Result<Census> {
        let snapshot = self.snapshot().await?;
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
        self.door.recorded_checks()
    }

    /// What a server does between requests. It never returns.
    pub async fn run_background_jobs(self) {
        /// A failure is logged where it happens, and the next round tries again.
        async fn repeat<F: Future<Output = Result<()>>>(job: impl Fn() -> F) {
            let mut ticks = tokio::time::interval(Duration::from_millis(500));
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                _ = job().await;
            }
        }
        let steady_clock = kernel::clock::SteadyClock::default();
        tokio::join!(
            repeat(async || self.queue_due_runs(self.store.shared_time().await?).await),
            repeat(async || {
                self.limits.forget_idle_callers();
                self.mark_ended_sessions().await
            }),
            repeat(|| self.probe_backends()),
            repeat(|| self.list_due_tools()),
            repeat(async || {
                let removed = self.repositories.remove_marked().await;
                tokio::time::sleep(Duration::from_secs(10)).await;
                removed
            }),
            repeat(async || {
                self.index_events().await?;
                match steady_clock.now() {
                    Some(now) => self.prune_events(now).await,
                    None => Ok(()),
                }
            })
        );
    }

    /// Waits for work in progress, and closes the database.
    pub async fn close(&self) {
        self.store.close().await;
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
