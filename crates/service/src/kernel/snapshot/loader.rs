//! What a capability uses to read its part of the snapshot. One query serves for one row and for all, by a range of
//! ids.

use super::{PartKind, Project, Snapshot, Tip};
use crate::kernel::store::{Arg, Statement, columns_of, sql};
use futures_util::future::BoxFuture;
use policy::ProjectId;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, FromRow};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Raw ids, of whatever the part is keyed by.
pub type Ids = RangeInclusive<i64>;

pub type LoadPart = for<'l, 'c> fn(&'l mut Loader<'c>, PartKind, Ids) -> BoxFuture<'l, sqlx::Result<()>>;

pub struct Loader<'c> {
    pub snapshot: Snapshot,
    pub connection: &'c mut AnyConnection,
    /// Manifests that this replica has just parsed in order to land them.
    pub landed: HashMap<ProjectId, Arc<Tip>>,
}

impl Loader<'_> {
    /// `select` has `$1` and `$2` for the first and the last of `ids`.
    pub async fn rows<T: for<'r> FromRow<'r, AnyRow>>(
        &mut self,
        select: &'static str,
        ids: &Ids,
    ) -> sqlx::Result<Vec<T>> {
        Statement::new(select, vec![(*ids.start()).into(), (*ids.end()).into()]).fetch(self.connection).await
    }

    /// Like `rows`, and quicker for a table that has many. The fields of `T` name its columns, and `ids` are
    /// those of the first.
    pub async fn table<T: DeserializeOwned>(&mut self, name: &'static str, ids: &Ids) -> sqlx::Result<Vec<T>> {
        let columns = columns_of::<T>();
        let mut select = sql!("SELECT ");
        let pieces =
            itertools::intersperse(columns.iter().copied(), ", ").chain([" FROM ", name, " WHERE ", columns[0]]);
        select.push_all(pieces.map(|piece| (piece, [])));
        select.push(" BETWEEN ? AND ?", [*ids.start(), *ids.end()].map(Arg::from));
        select.fetch_many(self.connection).await
    }

    /// Makes `rows` the whole of one part, in each project among `ids`.
    pub fn set_in_projects<T, C: Default + Extend<T>>(
        &mut self,
        ids: Ids,
        rows: impl IntoIterator<Item = (ProjectId, T)>,
        part: fn(&mut Project) -> &mut Arc<C>,
    ) {
        let mut by_project: HashMap<ProjectId, C> = grouped(rows);
        let updated = self.snapshot.projects.within(ids.clone()).into_iter().map(|project| {
            let mut project = Project::clone(&project);
            *part(&mut project) = Arc::new(by_project.remove(&project.id).unwrap_or_default());
            project
        });
        self.snapshot.projects.replace(ids, updated);
    }
}

pub fn grouped<K: Eq + Hash, T, C: Default + Extend<T>>(rows: impl IntoIterator<Item = (K, T)>) -> HashMap<K, C> {
    let mut groups = HashMap::<K, C>::new();
    for (key, row) in rows {
        groups.entry(key).or_default().extend([row]);
    }
    groups
}
