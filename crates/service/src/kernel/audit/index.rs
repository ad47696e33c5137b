//! The search index of the log. It is derived in the background, one block of ids at a time, so that
//! appending an event updates no index. A query also reads the tail that it doesn't cover yet.

use crate::kernel::store::{Statement, sql};
use crate::{Result, Service, unavailable};
use sqlx::{AnyConnection, FromRow};
use std::ops::Range;

/// The ids in a block. The queries here and in `query` spell it out, so that planners can use it.
pub const BLOCK: i64 = 1024;
/// Bounds how long one round holds its lock. It is about a round's worth at the highest rate.
const EVENTS_AT_ONCE: i64 = 24 * BLOCK;

impl Service {
    pub(crate) async fn index_events(&self) -> Result<()> {
        while self.index_some().await.map_err(unavailable)? {}
        Ok(())
    }

    /// Brings the summary of usage along. Answers whether more events are waiting.
    async fn index_some(&self) -> sqlx::Result<bool> {
        // Reading takes longest, and under SQLite every decision waits for the lock, so that is taken only to write.
        let mut reading = self.store.begin_read(&self.store.upkeep).await?;
        let Some(waiting) = backlog(&mut reading).await? else { return reading.commit().await.map(|()| false) };
        let end = waiting.end.min(waiting.start + EVENTS_AT_ONCE);
        // Up to the block that is still being filled.
        let blocks = tail_start(&mut reading).await?..(end - 1) / BLOCK * BLOCK;
        let read = blocks.start..end;
        let found = fingerprint(&read, &mut reading).await?;
        let mut writes = super::uses::summarize(waiting.start..end, &mut reading).await?;
        if !blocks.is_empty() {
            writes.extend(index(blocks, &mut reading).await?);
        }
        reading.commit().await?;

        let mut transaction = self.store.begin_upkeep().await?;
        if fingerprint(&read, &mut transaction).await? != found {
            return transaction.rollback().await.map(|()| true);
        }
        for write in writes {
            write.execute(&mut transaction).await?;
        }
        transaction.commit().await?;
        self.store.checkpoint().await.map(|()| end < waiting.end)
    }
}

/// It changes if another replica summarizes or prunes these events.
#[derive(PartialEq, FromRow)]
struct Fingerprint {
    summarized_until: i64,
    events: i64,
}

async fn fingerprint(ids: &Range<i64>, connection: &mut AnyConnection) -> sqlx::Result<Fingerprint> {
    let select = sql!(
        "SELECT (SELECT id FROM uses_end) AS summarized_until, COUNT(*) AS events
         FROM events WHERE id >= $1 AND id < $2",
        ids.start,
        ids.end
    );
    select.fetch_one(connection).await
}

/// Reads the events of these whole blocks, and answers what adds them to the index.
async fn index(ids: Range<i64>, connection: &mut AnyConnection) -> sqlx::Result<[Statement; 2]> {
    let times = sql!(
        "SELECT id / 1024, MIN(time), MAX(time) FROM events WHERE id >= $1 AND id < $2 GROUP BY 1",
        ids.start,
        ids.end
    );
    let mut blocks = sql!(
        "INSERT INTO event_blocks SELECT CAST(value ->> 0 AS BIGINT), CAST(value ->> 1 AS BIGINT),
         CAST(value ->> 2 AS BIGINT) FROM "
    );
    blocks.push_packed(times.fetch_packed(&["block", "earliest", "latest"], connection).await?, connection);
    let mut keys = sql!("INSERT INTO event_keys (key, block) SELECT value ->> 0, CAST(value ->> 1 AS BIGINT) FROM ");
    keys.push_packed(
        with_keys("SELECT key, block FROM keys", ids).fetch_packed(&["key", "block"], connection).await?,
        connection,
    );
    Ok([blocks, keys])
}

/// In `statement`, `keys` has the keys of the events with these ids.
pub fn with_keys(statement: &'static str, ids: Range<i64>) -> Statement {
    let mut with = sql!(
        "WITH part AS MATERIALIZED (
             SELECT DISTINCT id / 1024 AS block, project_id, actor, action, resource, session, code
             FROM events WHERE id >= $1 AND id < $2),
         keys (key, block) AS (
           SELECT 'project ' || project_id, block FROM part WHERE project_id IS NOT NULL
           UNION SELECT 'actor ' || actor, block FROM part
           UNION SELECT 'in ' || project_id || ' ' || actor, block FROM part WHERE project_id IS NOT NULL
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

/// The ids that no round has seen yet.
async fn backlog(connection: &mut AnyConnection) -> sqlx::Result<Option<Range<i64>>> {
    let select = sql!(
        "SELECT (SELECT MIN(id) FROM events WHERE id >= (SELECT id FROM uses_end)) AS lowest,
             (SELECT MAX(id) FROM events) AS highest"
    );
    let Bounds { lowest, highest } = select.fetch_one(connection).await?;
    Ok(lowest.zip(highest).map(|(first, last)| first..last + 1))
}

/// Both are null if there is no row.
#[derive(FromRow)]
pub(super) struct Bounds {
    pub lowest: Option<i64>,
    pub highest: Option<i64>,
}

/// The first id that the index doesn't cover.
pub async fn tail_start(connection: &mut AnyConnection) -> sqlx::Result<i64> {
    let blocks: i64 = sql!("SELECT COALESCE(MAX(block) + 1, 0) FROM event_blocks").fetch_value(connection).await?;
    Ok(blocks * BLOCK)
}
