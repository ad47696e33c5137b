//! Every operation of Beeuni, once. Each takes its caller, authorizes, acts and audits; the panel,
//! the API and the command line are thin shells around them. Storage is private to this crate.

mod agents;
mod apps;
mod audit;
mod batch;
mod ceilings;
mod credentials;
mod demo;
mod door;
mod effect;
mod groups;
mod input;
mod invitations;
mod landing;
mod manifests;
mod members;
mod overview;
mod paging;
mod people;
mod projects;
mod roles;
mod runners;
mod sign_in;
mod snapshot;
mod store;
mod suspensions;
#[cfg(feature = "testing")]
pub mod testing;
mod tokens;

pub use agents::AgentDetail;
pub use apps::AppOffer;
pub use demo::Demo;
pub use door::{Caller, Mode};
pub use members::Pool;
pub use people::NewPerson;
pub use projects::Viewer;
pub use sign_in::{SIGN_IN_LIFETIME, SignIns};
pub use store::OpenError;

use api::{Code, Problem};
use secrecy::SecretString;
use std::path::PathBuf;
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone, Debug)]
pub struct Config {
    /// Holds the repositories, and the SQLite database unless `database_url` is given.
    pub data: PathBuf,
    pub database_url: Option<SecretString>,
    /// Where people reach the panel, with no slash at the end.
    pub public_url: String,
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
}

impl Service {
    /// Opens the store, creating and migrating it as needed.
    pub async fn open(config: &Config) -> std::result::Result<Self, OpenError> {
        let store = store::Store::open(config).await?;
        Ok(Self(Arc::new(Parts {
            public_url: config.public_url.clone(),
            snapshots: snapshot::Snapshots::load(store.clone()).await?,
            recorder: audit::Recorder::new(store.clone()),
            repositories: landing::Repositories::new(config.data.join("repos")),
            passwords: sign_in::Passwords::default(),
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

    /// What a server does between requests. It never returns.
    pub async fn keep_house(self) {
        loop {
            // A failure is logged where it happens, and the next round tries again.
            _ = self.index_events().await;
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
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
