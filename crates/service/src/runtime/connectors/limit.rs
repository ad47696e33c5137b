//! Counts an agent's calls of a connector in the database, so that neither a replica nor a restart adds to them.

use crate::kernel::snapshot::now;
use crate::kernel::store::sql;
use crate::{Result, Service, unavailable};
use api::{CallLimit, Code, Problem};
use policy::{ProjectId, Time};
use std::num::NonZeroU32;

#[derive(sqlx::FromRow)]
struct Count {
    since: Time,
    calls: i64,
}

impl Service {
    /// A period begins with the first call after the last one has ended. Answers the refusal, if this is one too many.
    pub(super) async fn count_call(
        &self,
        project: ProjectId,
        agent: &str,
        slug: &str,
        limit: CallLimit,
    ) -> Result<Option<Problem>> {
        let now = now();
        let period = limit.per.seconds() * 1_000_000;
        let count = sql!(
            "INSERT INTO call_counts (project_id, agent, slug, since, calls) VALUES ($1, $2, $3, $4, 1)
             ON CONFLICT (project_id, agent, slug) DO UPDATE SET
                 calls = CASE WHEN call_counts.since <= $5 THEN 1
                     WHEN call_counts.calls > $6 THEN call_counts.calls ELSE call_counts.calls + 1 END,
                 since = CASE WHEN call_counts.since <= $5 THEN $4 ELSE call_counts.since END
             RETURNING since, calls",
            project,
            agent,
            slug,
            now,
            now - period,
            i64::from(limit.calls),
        );
        let mut connection = self.store.writers.acquire().await.map_err(unavailable)?;
        let Count { since, calls } = count.fetch_one(&mut connection).await.map_err(unavailable)?;
        Ok((calls > limit.calls.into()).then(|| {
            let seconds = (since + period - now + 999_999) / 1_000_000;
            let message = format!("`{slug}` takes {} from each agent. Try again in {seconds} s.", limit.in_words());
            Problem {
                retry_after: u32::try_from(seconds).ok().and_then(NonZeroU32::new),
                ..Code::TooManyTries.because(message)
            }
        }))
    }
}
