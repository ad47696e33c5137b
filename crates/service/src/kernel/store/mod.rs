//! SQLite or PostgreSQL behind one set of queries.

mod postgres;
mod statement;

pub(crate) use statement::sql;
pub use statement::{Arg, Column, Statement, columns_of, is_postgres};

use crate::Config;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use secrecy::ExposeSecret;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Any, AnyConnection, AnyPool, Connection, Executor, Transaction};
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::task::TaskTracker;

const REPOSITORIES: &str = "repos";
const SQLITE_FILE: &str = "beeuni.db";

static SQLITE_MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/sqlite");
static POSTGRES_MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/postgres");

/// A replica that freezes in a transaction must not keep the writers' lock from the others.
const POSTGRES_SETUP: &str = "SET client_min_messages = warning; SET idle_in_transaction_session_timeout = '60s'";
/// How long a request waits for a database that says nothing.
pub const LONGEST_WAIT: Duration = Duration::from_secs(15);
const SQLITE_SETUP: &str =
    "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
    PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864;";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("can't use the data folder {}: {cause}", folder.display())]
    Folder { folder: PathBuf, cause: std::io::Error },
    #[error("the database URL must begin with postgres://. Without one, Beeuni keeps SQLite in its data folder")]
    NotPostgres,
    #[error(
        "{} has repositories but no {SQLITE_FILE}. If its database is PostgreSQL, give --database-url",
        .0.display()
    )]
    Elsewhere(PathBuf),
    #[error("can't use the database: {0}")]
    Database(sqlx::Error),
    #[error(
        "the database is behind a pooler, such as PgBouncer, that doesn't give each connection a session of its own. \
         Connect to PostgreSQL directly, or set `pool_mode = session`, a pool of 11 for each replica, \
         and `ignore_startup_parameters = extra_float_digits`"
    )]
    Pooled,
    #[error(
        "the database gave no second connection within 10 seconds. \
         If it is behind a pooler, that needs `pool_mode = session`, and a pool of 11 for each replica"
    )]
    Crowded,
    #[error(
        "the database's encoding is {0}, which can't hold every name and text. Make one with \
         `createdb --encoding UTF8 --template template0`. `beeuni admin backup` and `restore` move a store there"
    )]
    Encoding(String),
    #[error("this store was written by a newer Beeuni, and was left untouched. Upgrade Beeuni to open it")]
    Newer,
    #[error("the encryption key is missing, and this store's secrets are sealed with it. \
        Put {} back, or set BEEUNI_ENCRYPTION_KEY. No new key was made", .0.display())]
    KeyMissing(PathBuf),
    #[error("the encryption key is not the one that this store was sealed with")]
    KeyWrong,
    #[error("the encryption key must be 64 hexadecimal digits, as `openssl rand -hex 32` prints")]
    KeyMalformed,
    #[error("can't bring the database up to date: {0}")]
    Migration(MigrateError),
    #[error("can't prepare single sign-on: {0}")]
    Provider(reqwest::Error),
}

impl From<MigrateError> for OpenError {
    fn from(error: MigrateError) -> Self {
        if matches!(error, MigrateError::VersionMissing(_)) { Self::Newer } else { Self::Migration(error) }
    }
}

impl From<sqlx::Error> for OpenError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

#[derive(Clone)]
pub struct Store {
    pub readers: AnyPool,
    /// One connection under SQLite, so that writers queue here and never sleep on its lock.
    pub writers: AnyPool,
    /// One connection for the log's upkeep, whose long reads would fill the memory of each of `readers`.
    pub upkeep: AnyPool,
    pub is_postgres: bool,
    /// Work that goes on after its caller has hung up. Closing waits for it.
    pub background: TaskTracker,
}

impl Store {
    pub async fn open(config: &Config) -> Result<Self, OpenError> {
        let (store, _lock) = Self::connect(config).await?;
        store.require_unicode().await?;
        store.migrations().run(&store.writers).await?;
        Ok(store)
    }

    /// Not for a backup, which is the way out of such a database.
    pub async fn require_unicode(&self) -> Result<(), OpenError> {
        if self.is_postgres { postgres::require_unicode(&mut *self.readers.acquire().await?).await } else { Ok(()) }
    }

    pub fn migrations(&self) -> &'static Migrator {
        if self.is_postgres { &POSTGRES_MIGRATIONS } else { &SQLITE_MIGRATIONS }
    }

    /// As it is, with the lock that keeps other processes from migrating it.
    pub async fn connect(config: &Config) -> Result<(Self, File), OpenError> {
        sqlx::any::install_default_drivers();
        let is_postgres = config.database_url.is_some();
        let has_repositories = config.repositories().read_dir().is_ok_and(|mut entries| entries.next().is_some());
        let url = match &config.database_url {
            Some(url) => postgres::checked_url(url.expose_secret())?,
            // A new, empty database would stand in for the real one.
            None if has_repositories && !config.data.join(SQLITE_FILE).exists() => {
                return Err(OpenError::Elsewhere(config.data.clone()));
            }
            None => sqlite_url(&config.data),
        };
        let lock = lock_folder(config.data.clone())
            .await
            .map_err(|cause| OpenError::Folder { folder: config.data.clone(), cause })?;

        let pool = |size| {
            // A pool tries a PostgreSQL that is down for all of this time.
            let (setup, patience) = if is_postgres { (POSTGRES_SETUP, 3) } else { (SQLITE_SETUP, 10) };
            AnyPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(patience))
                .test_before_acquire(false)
                // PostgreSQL may have restarted under a connection that lay idle.
                .before_acquire(move |connection, was| {
                    Box::pin(async move {
                        if is_postgres && was.idle_for > Duration::from_millis(200) {
                            connection.ping().await?;
                        }
                        Ok(true)
                    })
                })
                .after_connect(move |connection, _| Box::pin(async move { connection.execute(setup).await.map(drop) }))
                .connect_lazy(&url)
        };
        // A pool would retry until its time-out, and hide the cause.
        match is_postgres {
            true => postgres::require_own_sessions(&url).await?,
            false => AnyConnection::connect(&url).await?.close().await?,
        }
        let writers = pool(if is_postgres { 4 } else { 1 })?;
        Ok((Self { readers: pool(6)?, writers, upkeep: pool(1)?, is_postgres, background: TaskTracker::new() }, lock))
    }

    /// A transaction in which every query sees the same moment.
    pub async fn begin_read(&self, pool: &AnyPool) -> sqlx::Result<Transaction<'static, Any>> {
        pool.begin_with(if self.is_postgres { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" } else { "BEGIN" })
            .await
    }

    /// A transaction that holds the writers' lock, and the revision that it found. Since writers take
    /// turns, events are committed in the order of their ids.
    pub async fn begin_write(&self) -> sqlx::Result<(Transaction<'static, Any>, i64)> {
        self.begin_locking(sql!("SELECT value FROM revision")).await
    }

    /// A transaction for the log's index, summary and retention. They take turns, and hold up no other
    /// writer where the database allows that.
    pub async fn begin_upkeep(&self) -> sqlx::Result<Transaction<'static, Any>> {
        Ok(self.begin_locking(sql!("SELECT id FROM uses_end")).await?.0)
    }

    /// PostgreSQL locks the one row that `lock` selects, and SQLite the whole file.
    async fn begin_locking(&self, mut lock: Statement) -> sqlx::Result<(Transaction<'static, Any>, i64)> {
        let (begin, ending) = match self.is_postgres {
            true => ("BEGIN ISOLATION LEVEL READ COMMITTED", " FOR UPDATE"),
            false => ("BEGIN IMMEDIATE", ""),
        };
        lock.push(ending, []);
        let locking = async {
            let mut transaction = self.writers.begin_with(begin).await?;
            let value = lock.fetch_value(&mut transaction).await?;
            Ok((transaction, value))
        };
        tokio::time::timeout(LONGEST_WAIT, locking).await.map_err(std::io::Error::from)?
    }

    /// For what no decision depends on, and the snapshot doesn't hold.
    pub async fn fetch<T: for<'r> sqlx::FromRow<'r, sqlx::any::AnyRow>>(
        &self,
        select: Statement,
    ) -> crate::Result<Vec<T>> {
        select.fetch(&mut *self.readers.acquire().await.map_err(crate::unavailable)?).await.map_err(crate::unavailable)
    }

    /// Like `fetch`, for a query of one column.
    pub async fn fetch_column<T: Column>(&self, select: Statement) -> crate::Result<Vec<T>> {
        let mut connection = self.readers.acquire().await.map_err(crate::unavailable)?;
        select.fetch_column(&mut connection).await.map_err(crate::unavailable)
    }

    /// The time by one clock for all replicas.
    pub async fn shared_time(&self) -> crate::Result<policy::Time> {
        if !self.is_postgres {
            return Ok(super::snapshot::now());
        }
        let select = sql!("SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)");
        self.fetch_column(select).await?.pop().ok_or_else(|| crate::unavailable("the database told no time"))
    }

    /// For the server's own counts and tidying, which no caller asks for. Answers how many rows it changed.
    pub async fn execute(&self, statement: Statement) -> crate::Result<u64> {
        statement
            .execute(&mut *self.writers.acquire().await.map_err(crate::unavailable)?)
            .await
            .map_err(crate::unavailable)
    }

    /// Copies SQLite's log into its file beside the writers, so that no commit has to wait for much of that.
    pub async fn checkpoint(&self) -> sqlx::Result<()> {
        if self.is_postgres { Ok(()) } else { self.upkeep.execute("PRAGMA wal_checkpoint(PASSIVE)").await.map(drop) }
    }

    pub async fn close(&self) {
        self.background.close();
        self.background.wait().await;
        self.readers.close().await;
        self.upkeep.close().await;
        self.writers.close().await;
    }
}

impl Config {
    pub(crate) fn repositories(&self) -> PathBuf {
        self.data.join(REPOSITORIES)
    }

    /// For a command that must not make one.
    pub fn has_store(&self) -> bool {
        self.data.join(if self.database_url.is_some() { REPOSITORIES } else { SQLITE_FILE }).exists()
    }
}

pub fn sqlite_url(data: &Path) -> String {
    let file = data.join(SQLITE_FILE);
    format!("sqlite:{}?mode=rwc", percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
}

/// Makes the folder, for its owner alone, and keeps a second process from migrating at the same time.
async fn lock_folder(data: PathBuf) -> std::io::Result<File> {
    tokio::task::spawn_blocking(move || {
        DirBuilder::new().recursive(true).mode(0o700).create(data.join(REPOSITORIES))?;
        let lock = File::create(data.join("open.lock"))?;
        lock.lock()?;
        Ok(lock)
    })
    .await?
}
