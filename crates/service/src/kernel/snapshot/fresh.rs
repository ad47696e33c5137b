//! Keeps the snapshot as new as the database. Nothing here has a time to live.

use super::{Ids, LoadPart, Loader, PartKind, Snapshot, Tip};
use crate::kernel::batch::Batcher;
use crate::kernel::store::{Store, sql};
use crate::{Result, unavailable};
use policy::{BuiltInRole, Id, ProjectId, Role, RoleId};
use sqlx::{AnyConnection, FromRow};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Past this many touched rows of one part, one query for all of them is quicker.
const MOST_SINGLE_LOADS: usize = 200;
const EVERY_ID: Ids = 1..=i64::MAX;

pub struct Snapshots {
    known: Arc<Known>,
    checks: Batcher<(), Arc<Snapshot>>,
}

struct Known {
    load_part: LoadPart,
    latest: Mutex<Option<Arc<Snapshot>>>,
    landed: Mutex<HashMap<ProjectId, Arc<Tip>>>,
}

impl Snapshots {
    pub async fn load(store: Store, load_part: LoadPart) -> sqlx::Result<Self> {
        let known = Arc::new(Known::new(load_part));
        known.refresh(&store).await?;
        let shared = (known.clone(), store.clone());
        let checks = Batcher::spawn(&store, move |_| {
            let (known, store) = shared.clone();
            async move { known.refresh(&store).await.map_err(unavailable) }
        });
        Ok(Self { known, checks })
    }

    /// A snapshot that holds every change that was answered, on any replica, before this call.
    pub async fn current(&self) -> Result<Arc<Snapshot>> {
        self.checks.submit(()).await
    }

    /// The newest that this replica has seen. It may be stale, so it answers nobody until that is checked.
    pub fn at_hand(&self) -> Option<Arc<Snapshot>> {
        self.known.latest()
    }

    /// For a writer, whose lock keeps the database at `revision`.
    pub async fn at(&self, revision: i64, connection: &mut AnyConnection) -> sqlx::Result<Arc<Snapshot>> {
        self.known.advance(self.known.latest(), revision, connection).await
    }

    /// The snapshot that an open transaction would make. Nobody else ever sees it.
    pub async fn uncommitted(&self, before: &Snapshot, connection: &mut AnyConnection) -> sqlx::Result<Snapshot> {
        self.known.load(Some(before), before.revision + 1, connection).await
    }

    /// Saves reading a manifest a second time once its commit has landed.
    pub fn expect(&self, project: ProjectId, tip: Arc<Tip>) {
        locked(&self.known.landed).insert(project, tip);
    }
}

#[cfg(feature = "testing")]
impl Snapshots {
    /// Panics unless this replica's snapshot, once updated, equals one that is loaded whole.
    pub async fn check_against_full_load(&self, store: &Store) -> sqlx::Result<()> {
        let mut transaction = store.begin_read(&store.readers).await?;
        let revision = read_revision(&mut transaction).await?;
        let updated = self.at(revision, &mut transaction).await?;
        let whole = Known::new(self.known.load_part).load(None, revision, &mut transaction).await?;
        super::self_check::expect_equal(&updated, &whole);
        transaction.commit().await
    }

    /// For a test that has changed the database behind the service's back.
    pub fn forget(&self) {
        *locked(&self.known.latest) = None;
    }
}

/// A row of the table `touched`.
#[derive(FromRow)]
struct Touched {
    part: String,
    id: i64,
}

impl Known {
    fn new(load_part: LoadPart) -> Self {
        Self { load_part, latest: Mutex::default(), landed: Mutex::default() }
    }

    fn latest(&self) -> Option<Arc<Snapshot>> {
        locked(&self.latest).clone()
    }

    async fn refresh(&self, store: &Store) -> sqlx::Result<Arc<Snapshot>> {
        let latest = self.latest();
        let revision = read_revision(&mut *store.readers.acquire().await?).await?;
        if let Some(latest) = latest.as_ref().filter(|latest| latest.revision == revision) {
            return Ok(latest.clone());
        }
        let mut transaction = store.begin_read(&store.readers).await?;
        let revision = read_revision(&mut transaction).await?;
        let snapshot = self.advance(latest, revision, &mut transaction).await?;
        transaction.commit().await?;
        Ok(snapshot)
    }

    /// `from` was the latest snapshot before `revision` was read.
    async fn advance(
        &self,
        from: Option<Arc<Snapshot>>,
        revision: i64,
        connection: &mut AnyConnection,
    ) -> sqlx::Result<Arc<Snapshot>> {
        if let Some(from) = from.as_ref().filter(|from| from.revision == revision) {
            return Ok(from.clone());
        }
        // A database that has gone back, as after a restore, is read anew.
        let from = from.filter(|from| from.revision < revision);
        let snapshot = Arc::new(self.load(from.as_deref(), revision, connection).await?);
        #[cfg(feature = "testing")]
        if from.is_some() && revision <= super::self_check::LAST_CHECKED_REVISION {
            // Parsing every manifest again is left to the end of the test.
            let landed = snapshot.projects.iter().map(|project| (project.id, project.tip.clone())).collect();
            let whole = Known { landed: Mutex::new(landed), ..Known::new(self.load_part) }
                .load(None, revision, connection)
                .await?;
            super::self_check::expect_equal(&snapshot, &whole);
        }

        locked(&self.landed)
            .retain(|id, tip| snapshot.projects.get(*id).is_none_or(|project| project.tip.commit != tip.commit));
        let mut latest = locked(&self.latest);
        if from.is_none() || latest.as_ref().is_none_or(|latest| latest.revision < revision) {
            *latest = Some(snapshot.clone());
        }
        Ok(snapshot)
    }

    async fn load(
        &self,
        from: Option<&Snapshot>,
        revision: i64,
        connection: &mut AnyConnection,
    ) -> sqlx::Result<Snapshot> {
        let landed = locked(&self.landed).clone();
        let mut loader =
            Loader { snapshot: Snapshot { revision, ..from.cloned().unwrap_or_default() }, connection, landed };
        let Some(from) = from else {
            loader.snapshot.roles.replace(i64::MIN..=0, built_in_roles());
            for &kind in PartKind::ALL {
                (self.load_part)(&mut loader, kind, EVERY_ID).await?;
            }
            return Ok(loader.snapshot);
        };
        let rows = sql!("SELECT part, id FROM touched WHERE revision > $1", from.revision)
            .fetch::<Touched>(loader.connection)
            .await?;
        let unknown = |part: &str| {
            sqlx::Error::Protocol(format!("a newer Beeuni changed a `{part}`, which this one doesn't know"))
        };
        let touched =
            rows.iter().map(|row| Ok((PartKind::parse(&row.part).ok_or_else(|| unknown(&row.part))?, row.id)));
        let mut touched = touched.collect::<sqlx::Result<Vec<_>>>()?;
        touched.sort_unstable();
        for rows in touched.chunk_by(|a, b| a.0 == b.0) {
            if rows.len() > MOST_SINGLE_LOADS {
                (self.load_part)(&mut loader, rows[0].0, EVERY_ID).await?;
                continue;
            }
            for &(part, id) in rows {
                (self.load_part)(&mut loader, part, id..=id).await?;
            }
        }
        Ok(loader.snapshot)
    }
}

async fn read_revision(connection: &mut AnyConnection) -> sqlx::Result<i64> {
    sql!("SELECT value FROM revision").fetch_value(connection).await
}

/// Each of these locks guards a plain assignment, which a panic can't leave half done.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// They have no row, and ids that no row can have.
fn built_in_roles() -> impl Iterator<Item = Role> {
    BuiltInRole::ALL.into_iter().zip(-2..).map(|(role, id)| Role {
        id: RoleId::from_raw(id),
        key: role.key.into(),
        name: role.name.into(),
        permissions: role.permissions,
        bounds: policy::Bounds::OPEN,
        built_in: true,
    })
}
