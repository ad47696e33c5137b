//! Records what changes nothing else. Waiting requests share one transaction.

use super::{Event, Rows, append};
use crate::kernel::batch::Batcher;
use crate::kernel::store::Store;
use crate::{Result, unavailable};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use policy::Actor;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Refusals of callers whom nobody knows: this many at once, then one a second, for all together.
const ANONYMOUS_BURST: NonZeroU32 = NonZeroU32::MIN.saturating_add(199);

pub struct Recorder {
    /// A batch answers the revision whose decisions it wrote, if any.
    batches: Batcher<Rows, Option<i64>>,
    anonymous: DefaultDirectRateLimiter,
    counts: [AtomicU64; 2],
}

impl Recorder {
    pub fn new(store: Store) -> Self {
        let writers = store.writers.clone();
        let batches = Batcher::spawn(&store, move |mut batch: Vec<Rows>| {
            let writers = writers.clone();
            async move {
                // What was decided before another request saw a newer revision is surely stale.
                let newest = batch.iter().filter_map(|rows| rows.decided_at).max();
                batch.retain(|rows| rows.decided_at.is_none() || rows.decided_at == newest);
                let written =
                    append(&batch, &mut *writers.acquire().await.map_err(unavailable)?).await.map_err(unavailable)?;
                Ok(newest.filter(|_| written == batch.iter().map(|rows| rows.count).sum::<u64>()))
            }
        });
        let anonymous = RateLimiter::direct(Quota::per_second(NonZeroU32::MIN).allow_burst(ANONYMOUS_BURST));
        Self { batches, anonymous, counts: Default::default() }
    }

    /// The allowed, and the refused.
    pub fn counts(&self) -> [u64; 2] {
        self.counts.each_ref().map(|count| count.load(Relaxed))
    }

    pub async fn record(&self, events: Vec<Event>) -> Result<()> {
        if events.is_empty() { Ok(()) } else { self.write(Rows::of(&events, None)).await.map(drop) }
    }

    /// False, and nothing recorded, if the database is no longer at the revision that they were decided at.
    pub async fn write(&self, rows: Rows) -> Result<bool> {
        let Rows { decided_at, count, refused, .. } = rows;
        let is_written = self.batches.submit(rows).await? == decided_at || decided_at.is_none();
        if is_written {
            self.counts[0].fetch_add(count - refused, Relaxed);
            self.counts[1].fetch_add(refused, Relaxed);
        }
        Ok(is_written)
    }

    /// Past their rate, the refusals of unknown callers are only counted. Their answer is the same.
    pub async fn record_refusal(&self, event: Event) -> Result<()> {
        if event.actor == Actor::Anonymous && self.anonymous.check().is_err() {
            self.counts[1].fetch_add(1, Relaxed);
            return Ok(());
        }
        self.record(vec![event]).await
    }
}
