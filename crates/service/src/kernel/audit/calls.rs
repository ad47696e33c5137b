//! A connector's call in the log. Its event is written before it is sent, and its outcome beside that, later.

use crate::kernel::snapshot::{locked, now};
use crate::kernel::store::{Store, sql};
use crate::{Result, Service, unavailable};
use api::{LoggedCall, excerpt};
use policy::{Call, ProjectId, Time};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The low bits of an id, below its time.
const SERIALS: i64 = 1 << 11;
const WRITE_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredCall {
    pub id: i64,
    pub method: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
}

impl StoredCall {
    pub fn shown(self) -> LoggedCall {
        LoggedCall { method: self.method, path: self.path, tool: self.tool, status: None, ms: None }
    }
}

pub fn first_id_at(time: Time) -> i64 {
    time * SERIALS
}

pub struct CallLog {
    serial: AtomicI64,
    /// Of each agent and connector, the hashes of the entries that usage keeps apart.
    entries: Mutex<foldhash::HashMap<u64, foldhash::HashSet<u64>>>,
    hasher: foldhash::fast::RandomState,
    /// Each an id, a status and milliseconds.
    unwritten: Arc<Mutex<Vec<[i64; 3]>>>,
}

impl CallLog {
    pub fn new() -> Self {
        let serial = AtomicI64::new(rand::random_range(0..SERIALS));
        Self { serial, entries: Mutex::default(), hasher: Default::default(), unwritten: Arc::default() }
    }

    pub fn stored(&self, call: Call) -> StoredCall {
        const LONGEST_PATH: usize = 500;
        let id = first_id_at(now()) + self.serial.fetch_add(1, Relaxed) % SERIALS;
        let plain = StoredCall { id, method: String::new(), path: None, tool: None };
        match call {
            Call::Tool(name) => StoredCall { method: "tools/call".into(), tool: Some(excerpt(name)), ..plain },
            Call::Route { method, path } => {
                let is_fit = path.len() <= LONGEST_PATH && path.bytes().all(|byte| byte.is_ascii_graphic());
                StoredCall {
                    method: excerpt(method),
                    path: Some(if is_fit { path.into() } else { excerpt(path) }),
                    ..plain
                }
            }
            Call::Every | Call::BeyondTools | Call::Contact => plain,
        }
    }

    /// False once an agent has made so many different calls of a connector that usage can't keep each apart.
    pub fn has_room_for(&self, caller: (ProjectId, &str, &str), entry: &str) -> bool {
        const MOST_ENTRIES: usize = 300;
        const MOST_CALLERS: usize = 10_000;
        let mut all = locked(&self.entries);
        if all.len() > MOST_CALLERS {
            all.clear();
        }
        let seen = all.entry(self.hasher.hash_one(caller)).or_default();
        let entry = self.hasher.hash_one(entry);
        seen.contains(&entry) || seen.len() < MOST_ENTRIES && seen.insert(entry)
    }

    /// It doesn't wait. Closing the store does.
    pub fn note_outcome(&self, store: &Store, id: i64, status: u16, took: Duration) {
        let mut unwritten = locked(&self.unwritten);
        unwritten.push([id, status.into(), took.as_millis() as i64]);
        if unwritten.len() > 1 {
            return;
        }
        let unwritten = self.unwritten.clone();
        let writers = store.writers.clone();
        store.background.spawn(async move {
            tokio::time::sleep(WRITE_EVERY).await;
            let rows = std::mem::take(&mut *locked(&unwritten));
            let write = async {
                let mut connection = writers.acquire().await?;
                let mut insert = sql!(
                    "INSERT INTO call_outcomes
                     SELECT CAST(value ->> 0 AS BIGINT), CAST(value ->> 1 AS BIGINT),
                         CAST(value ->> 2 AS BIGINT) FROM "
                );
                insert.push_packed(serde_json::to_string(&rows).unwrap_or_default(), &connection);
                insert.push(" WHERE true ON CONFLICT DO NOTHING", []);
                insert.execute(&mut connection).await
            };
            _ = write.await.map_err(unavailable);
        });
    }
}

#[derive(FromRow)]
struct OutcomeRow {
    id: i64,
    status: i64,
    ms: i64,
}

impl Service {
    /// Fills in `status` and `ms` of calls, each with its id.
    pub(crate) async fn add_outcomes(&self, mut calls: HashMap<i64, &mut LoggedCall>) -> Result<()> {
        if calls.is_empty() {
            return Ok(());
        }
        let mut select = sql!("SELECT id, status, ms FROM call_outcomes WHERE id IN (0");
        select.push_all(calls.keys().map(|id| (",?", [(*id).into()])));
        select.push(")", []);
        for OutcomeRow { id, status, ms } in self.store.fetch(select).await? {
            calls.entry(id).and_modify(|call| (call.status, call.ms) = (status.try_into().ok(), ms.try_into().ok()));
        }
        Ok(())
    }
}
