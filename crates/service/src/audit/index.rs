//! The search index of the log. It is derived in the background, one block of ids at a time, so that
//! appending an event updates no index. A query also reads the tail that it doesn't cover yet.

use crate::store::{Statement, sql};
use crate::{Result, Service, unavailable};
use sqlx::AnyConnection;

/// The ids in a block. The queries here, in `query` and in `uses` spell it out, so that planners can use it.
pub const BLOCK: i64 = 1024;
/// Bounds how long one round holds the writers' lock.
const BLOCKS_AT_ONCE: i64 = 8;

pub const ADD_KEYS: &str = "INSERT INTO event_keys (key, block) SELECT key, block FROM keys";

impl Service {
    pub(crate) async fn index_events(&self) -> Result<()> {
        while self.index_some().await.map_err(unavailable)? {}
        Ok(())
    }

    async fn index_some(&self) -> sqlx::Result<bool> {
        let (first, end) = backlog(&mut *self.0.store.readers.acquire().await?).await?;
        if first >= end {
            return Ok(false);
        }
        let (mut transaction, _) = self.0.store.begin_write().await?;
        let (first, end) = backlog(&mut transaction).await?;
        let (from, to) = (first * BLOCK, end.min(first + BLOCKS_AT_ONCE) * BLOCK);
        let blocks = sql!(
            "INSERT INTO event_blocks SELECT id / 1024, MIN(time), MAX(time) FROM events WHERE id >= $1 AND id < $2 GROUP BY 1",
            from,
            to
        );
        blocks.execute(&mut transaction).await?;
        with_keys(ADD_KEYS, from..to).execute(&mut transaction).await?;
        super::uses::summarize(from..to, &mut transaction).await?;
        transaction.commit().await.map(|()| true)
    }
}

/// In `statement`, `keys` has the keys of the events with these ids.
pub fn with_keys(statement: &'static str, ids: std::ops::Range<i64>) -> Statement {
    let mut with = sql!(
        "WITH part AS MATERIALIZED (SELECT id / 1024 AS block, project_id, actor, action, resource, session, code FROM events WHERE id >= $1 AND id < $2),
         keys (key, block) AS (
           SELECT 'project ' || project_id, block FROM part WHERE project_id IS NOT NULL
           UNION SELECT 'actor ' || actor, block FROM part
           UNION SELECT 'action ' || action, block FROM part
           UNION SELECT 'resource ' || resource, block FROM part
           UNION SELECT 'session ' || session, block FROM part WHERE session IS NOT NULL
           UNION SELECT 'denied', block FROM part WHERE code IS NOT NULL) ",
        ids.start,
        ids.end,
    );
    with.push(statement, []);
    with
}

/// From the first block with an event that isn't indexed, to the block that is still being filled.
async fn backlog(connection: &mut AnyConnection) -> sqlx::Result<(i64, i64)> {
    let tail = tail_start(connection).await?;
    let select = sql!(
        "SELECT COALESCE((SELECT MIN(id) FROM events WHERE id >= $1), 0), COALESCE((SELECT MAX(id) FROM events WHERE id >= $1), 0)",
        tail
    );
    let (oldest, newest): (i64, i64) = select.fetch_one(connection).await?;
    Ok((oldest / BLOCK, newest / BLOCK))
}

/// The first id that the index doesn't cover.
pub async fn tail_start(connection: &mut AnyConnection) -> sqlx::Result<i64> {
    let (blocks,): (i64,) = sql!("SELECT COALESCE(MAX(block) + 1, 0) FROM event_blocks").fetch_one(connection).await?;
    Ok(blocks * BLOCK)
}
