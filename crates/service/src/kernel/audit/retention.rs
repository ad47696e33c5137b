//! Removes events that are older than the operator keeps. The summary of usage stays.

use super::Event;
use super::index::{BLOCK, tail_start, with_keys};
use super::uses::DAY;
use crate::kernel::snapshot::timestamp;
use crate::kernel::store::sql;
use crate::{Result, Service, unavailable};
use policy::{Operation, ResourceName, Time};
use serde_json::json;

impl Service {
    /// By whole days, so that it has work, and leaves its own event, once a day at most.
    pub(crate) async fn prune_events(&self, now: Time) -> Result<()> {
        let Some(days) = self.audit_retention else { return Ok(()) };
        let before = (now / DAY - i64::from(days.get())) * DAY;
        let is_due = sql!("SELECT id FROM events WHERE id = (SELECT MIN(id) FROM events) AND time < $1", before);
        if self.store.fetch_column::<i64>(is_due).await?.is_empty() {
            return Ok(());
        }
        // First, so that the log is never empty, and no id is used twice.
        let event = Event::by_the_clock(Operation::AuditPrune, ResourceName::Account);
        self.door
            .recorder
            .record(vec![Event { time: now, ..event }.creating(json!({ "before": timestamp(before) }))])
            .await?;
        while self.prune_a_block(before).await.map_err(unavailable)? {}
        let outcomes = || {
            sql!(
                "DELETE FROM call_outcomes WHERE id IN (SELECT id FROM call_outcomes WHERE id < $1 LIMIT 10000)",
                super::calls::first_id_at(before)
            )
        };
        while self.store.execute(outcomes()).await? > 0 {}
        Ok(())
    }

    /// Once no block is left, it prunes the tail, and answers false.
    async fn prune_a_block(&self, before: Time) -> sqlx::Result<bool> {
        let mut transaction = self.store.begin_upkeep().await?;
        let remove = |from: i64, to: i64, time: Time| {
            sql!("DELETE FROM events WHERE id >= $1 AND id < $2 AND time < $3", from, to, time)
        };
        let oldest = sql!("SELECT block FROM event_blocks WHERE earliest < $1 ORDER BY block LIMIT 1", before);
        let oldest = oldest.fetch_column::<i64>(&mut transaction).await?.pop();
        let statements = match oldest.map(|block| (block, block * BLOCK..(block + 1) * BLOCK)) {
            Some((block, ids)) => vec![
                with_keys("DELETE FROM event_keys WHERE (key, block) IN (SELECT key, block FROM keys)", ids.clone()),
                remove(ids.start, ids.end, before),
                with_keys("INSERT INTO event_keys (key, block) SELECT key, block FROM keys", ids),
                sql!("UPDATE event_blocks SET earliest = $2 WHERE block = $1", block, before),
                // The newest block marks where the tail starts.
                sql!(
                    "DELETE FROM event_blocks
                     WHERE block = $1 AND latest < $2 AND block < (SELECT MAX(block) FROM event_blocks)",
                    block,
                    before
                ),
            ],
            None => vec![remove(tail_start(&mut transaction).await?, i64::MAX, before)],
        };
        for statement in statements {
            statement.execute(&mut transaction).await?;
        }
        transaction.commit().await.map(|()| oldest.is_some())
    }
}
