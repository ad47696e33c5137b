//! The rows of one kind.

use super::Ids;
use policy::Id;
use std::sync::Arc;

pub trait Row {
    type Id: Id;

    fn id(&self) -> Self::Id;
    /// The name that the outside knows it by. It is unique within its table.
    fn key(&self) -> &str;
}

/// Rows by id and by key. A copy shares its structure, so a change costs only what it touches.
pub struct Table<T> {
    by_id: imbl::GenericHashMap<i64, Arc<T>, foldhash::fast::RandomState, imbl::shared_ptr::DefaultSharedPtr>,
    by_key: imbl::OrdMap<String, Arc<T>>,
}

impl<T: Row> Table<T> {
    pub fn get(&self, id: T::Id) -> Option<&Arc<T>> {
        self.by_id.get(&id.raw())
    }

    pub fn find(&self, key: &str) -> Option<&Arc<T>> {
        self.by_key.get(key)
    }

    /// In the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.by_key.values()
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn within(&self, ids: Ids) -> Vec<Arc<T>> {
        match ids.start() == ids.end() {
            true => self.by_id.get(ids.start()).cloned().into_iter().collect(),
            false => self.by_id.values().filter(|row| ids.contains(&row.id().raw())).cloned().collect(),
        }
    }

    /// Makes `rows` the only ones among `ids`.
    pub fn replace(&mut self, ids: Ids, rows: impl IntoIterator<Item = T>) {
        for old in self.within(ids) {
            self.by_id.remove(&old.id().raw());
            // Its key may already belong to a newer namesake, which was loaded first.
            if self.find(old.key()).is_some_and(|named| named.id() == old.id()) {
                self.by_key.remove(old.key());
            }
        }
        for row in rows.into_iter().map(Arc::new) {
            self.by_key.insert(row.key().to_owned(), row.clone());
            self.by_id.insert(row.id().raw(), row);
        }
    }
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self { by_id: self.by_id.clone(), by_key: self.by_key.clone() }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { by_id: Default::default(), by_key: imbl::OrdMap::new() }
    }
}
