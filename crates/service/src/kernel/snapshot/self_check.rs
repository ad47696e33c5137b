//! In tests, checks that a snapshot which was updated part by part equals one that is loaded whole. They differ
//! if a change doesn't name every `Part` that it makes stale.

use super::{Row, Snapshot, Table};

/// Up to this revision each change is checked. Later, only the end of a test is, so that long tests stay quick.
pub const LAST_CHECKED_REVISION: i64 = 200;

pub fn expect_equal(updated: &Snapshot, whole: &Snapshot) {
    let Snapshot { revision, people, groups, roles, projects, credentials, sessions } = updated;
    let stale = [
        ("people", differing_keys(people, &whole.people)),
        ("groups", differing_keys(groups, &whole.groups)),
        ("roles", differing_keys(roles, &whole.roles)),
        ("projects", differing_keys(projects, &whole.projects)),
        ("credentials", differing_keys(credentials, &whole.credentials)),
        ("sessions", differing_keys(sessions, &whole.sessions)),
    ];
    for (table, keys) in stale {
        assert!(keys.is_empty(), "at revision {revision}, a change left these {table} stale in the snapshot: {keys:?}");
    }
}

fn differing_keys<'s, T: Row + PartialEq>(one: &'s Table<T>, other: &'s Table<T>) -> Vec<&'s str> {
    let differs = |row: &&std::sync::Arc<T>| one.get(row.id()) != other.get(row.id());
    one.iter().chain(other.iter()).filter(differs).map(|row| row.key()).collect()
}
