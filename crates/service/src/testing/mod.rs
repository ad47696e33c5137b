//! A throw-away store for tests: SQLite, or PostgreSQL if `BEEUNI_TEST_POSTGRES` names a server.
#![expect(clippy::unwrap_used, reason = "a test should stop at the first thing that goes wrong")]

pub mod leaks;

pub use crate::identity::sign_in::claims::{Claims, Userinfo};
pub use crate::kernel::clock::SteadyClock;

use crate::kernel::store;
use crate::{Caller, Config, NewPerson, Service, Serving};
use policy::{AccountRole, ResourceName};
use secrecy::ExposeSecret;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};
use std::ops::Deref;

pub struct TestStore {
    pub config: Config,
    service: Service,
    _folder: tempfile::TempDir,
}

pub struct TestPerson {
    pub email: String,
    pub token: String,
    caller: Caller,
}

impl TestStore {
    pub const PUBLIC_URL: &str = "http://beeuni.test";

    pub async fn new() -> Self {
        Self::serving(Self::PUBLIC_URL, Serving::default()).await
    }

    pub async fn serving(public_url: &str, serving: Serving) -> Self {
        // An awkward name, because the path goes into a URL.
        let folder = tempfile::Builder::new().prefix("beeuni test?#%").tempdir().unwrap();
        let config = Config {
            data: folder.path().into(),
            database_url: Self::new_database().await.map(Into::into),
            public_url: public_url.into(),
            serving: Some(serving),
        };
        Self { service: Service::open(&config).await.unwrap(), config, _folder: folder }
    }

    /// The URL of an empty database, if the tests run on PostgreSQL.
    pub async fn new_database() -> Option<String> {
        let server = std::env::var("BEEUNI_TEST_POSTGRES").ok()?;
        let name = format!("test_{}", rand::random::<u64>());
        execute(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}")).await;
        Some(format!("{server}/{name}"))
    }

    /// Another server on the same store.
    pub async fn replica(&self) -> Service {
        Service::open(&self.config).await.unwrap()
    }

    /// `name` becomes `name@example.com`, without a password.
    pub async fn person(&self, name: &str, role: AccountRole) -> TestPerson {
        let email = format!("{name}@example.com");
        let token =
            self.add_person(NewPerson { email: email.clone(), name: None, role, password: None }).await.unwrap();
        let token = token.expose_secret().to_owned();
        TestPerson { email, caller: Caller::with_token(&token), token }
    }

    /// Rises with every change.
    pub async fn revision(&self) -> i64 {
        self.snapshot().await.unwrap().revision
    }

    /// Brings the log's index up to date, and answers how many blocks it covers.
    pub async fn index(&self) -> i64 {
        self.index_events().await.unwrap();
        let mut connection = self.store.readers.acquire().await.unwrap();
        store::sql!("SELECT COUNT(*) FROM event_blocks").fetch_value(&mut connection).await.unwrap()
    }

    pub async fn index_on(replica: &Service) {
        replica.index_events().await.unwrap();
    }

    pub async fn prune(service: &Service, at: jiff::Timestamp) {
        service.prune_events(at.as_microsecond()).await.unwrap();
    }

    /// Queues what is due at a time that need not have come.
    pub async fn tick(service: &Service, at: jiff::Timestamp) {
        service.queue_due_runs(at.as_microsecond()).await.unwrap();
    }

    /// Every value of every table, as text.
    pub async fn dump(&self) -> String {
        let mut connection = self.store.readers.acquire().await.unwrap();
        let tables = match self.config.database_url {
            Some(_) => store::sql!("SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = 'public'"),
            None => store::sql!("SELECT name FROM sqlite_master WHERE type = 'table'"),
        };
        let mut text = String::new();
        for table in tables
            .fetch_column::<String>(&mut connection)
            .await
            .unwrap()
            .into_iter()
            .filter(|table| !table.starts_with('_'))
        {
            for row in
                sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch_all(&mut *connection).await.unwrap()
            {
                let cell = |index| {
                    row.try_get::<String, _>(index).or_else(|_| {
                        row.try_get::<Vec<u8>, _>(index).map(|bytes| String::from_utf8_lossy(&bytes).into())
                    })
                };
                text.extend((0..row.len()).filter_map(|index| cell(index).ok()).map(|cell| cell + "\n"));
            }
        }
        text
    }

    /// Reaches past the service, to break what it wouldn't.
    pub async fn tamper(&self, sql: &str) {
        let url = self
            .config
            .database_url
            .as_ref()
            .map_or_else(|| store::sqlite_url(&self.config.data), |url| url.expose_secret().to_owned());
        execute(&url, sql).await;
        self.door.snapshots().forget();
    }
}

async fn execute(url: &str, sql: &str) {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

impl TestPerson {
    pub fn who(&self) -> String {
        ResourceName::User(self.email.clone()).to_string()
    }
}

impl TestStore {
    /// It connects anew, because the service's connections belong to the test's runtime, which waits for this.
    async fn check_snapshot(&self) {
        let (store, _lock) = store::Store::connect(&self.config).await.unwrap();
        self.door.snapshots().check_against_full_load(&store).await.unwrap();
        store.close().await;
    }
}

impl Drop for TestStore {
    fn drop(&mut self) {
        leaks::expect_none_in_store(&self.config.data);
        if std::thread::panicking() {
            return;
        }
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| _ = scope.spawn(|| runtime().block_on(self.check_snapshot())));
    }
}

impl Deref for TestStore {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

impl Deref for TestPerson {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}
