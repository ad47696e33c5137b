//! The running summary of what agents do, by day, action and resource. Its size follows the number of
//! different things that they do, never how often. A query also reads the tail that it doesn't cover yet.

use super::index::Bounds;
use crate::kernel::snapshot::timestamp;
use crate::kernel::store::{Arg, Statement, sql};
use crate::{Result, Service, unavailable};
use policy::{Operation, ProjectId, Time};
use serde::Deserialize;
use sqlx::{AnyConnection, FromRow};
use std::ops::Range;

pub const DAY: Time = 86_400_000_000;
/// The days that the summary keeps apart. The queries here spell out both.
const SLOTS: i64 = 32;
/// Stands for the action of every refusal, since a refusal may name whatever its agent typed.
const REFUSED: &str = "refused";

/// Events in the summary's terms. Resources of which there is no end are counted together.
const EVENTS: &str = "SELECT project_id, agent, CASE WHEN code IS NULL THEN action ELSE 'refused' END AS action,
    CASE WHEN call_entry IS NOT NULL THEN 'connector:' || call_entry WHEN code IS NOT NULL THEN ''
        WHEN resource LIKE 'file:%' THEN 'file:*' WHEN resource LIKE 'ref:%' THEN 'ref:*'
        WHEN resource LIKE 'session:%' THEN 'session:*' WHEN resource LIKE 'change_request:%' THEN 'change_request:*'
        ELSE resource END AS resource,
    time / 86400000000 AS day, 1 AS times, time AS first_time, time AS last_time
    FROM events WHERE agent IS NOT NULL";

/// One allowed action of one agent on one resource.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Used {
    pub agent: String,
    pub action: String,
    pub resource: String,
    /// Within the period.
    pub times: u64,
    pub first_time: Time,
    pub last_time: Time,
}

impl Used {
    pub fn is_a_refusal(&self) -> bool {
        self.action == REFUSED
    }
}

#[derive(FromRow)]
struct DayRow {
    day: i64,
    times: i64,
    refused: i64,
}

/// Which rows to read. Without `operations`, all.
pub struct Among<'a> {
    pub project: ProjectId,
    pub agents: &'a [&'a str],
    pub operations: &'a [Operation],
}

/// The first day that usage and replay look at.
pub fn period_start(now: Time) -> i64 {
    now / DAY - api::PERIOD_DAYS
}

/// Reads these events, and answers what adds them to the summary.
pub async fn summarize(ids: Range<i64>, connection: &mut AnyConnection) -> sqlx::Result<Vec<Statement>> {
    // Within one lap of the slots, no two days share one.
    let time_span = sql!(
        "SELECT MIN(time) AS lowest, MAX(time) AS highest FROM events WHERE id >= $1 AND id < $2",
        ids.start,
        ids.end
    );
    let Bounds { lowest, highest } = time_span.fetch_one(connection).await?;
    let [first, last] = [lowest, highest].map(|time| time.unwrap_or_default() / (SLOTS * DAY));
    let mut upserts = Vec::new();
    for lap in first..=last {
        let mut select =
            sql!("SELECT project_id, agent, action, resource, day, COUNT(*), MIN(first_time), MAX(last_time) FROM (");
        select.push(EVENTS, []);
        select.push(
            " AND id >= ? AND id < ?) AS part WHERE day / 32 = ? GROUP BY project_id, agent, action, resource, day",
            [ids.start, ids.end, lap].map(Arg::from),
        );
        let rows = select.fetch_packed(
            &["project_id", "agent", "action", "resource", "day", "times", "first_time", "last_time"],
            connection,
        );
        let mut upsert = sql!(
            "INSERT INTO uses
             SELECT CAST(value ->> 0 AS BIGINT), value ->> 1, value ->> 2, value ->> 3,
                 CAST(value ->> 4 AS BIGINT) % 32, CAST(value ->> 4 AS BIGINT), CAST(value ->> 5 AS BIGINT),
                 CAST(value ->> 6 AS BIGINT), CAST(value ->> 7 AS BIGINT)
             FROM "
        );
        upsert.push_packed(rows.await?, connection);
        // Without a WHERE, SQLite would read ON as a join's.
        upsert.push(
            " WHERE true ON CONFLICT (project_id, agent, action, resource, slot) DO UPDATE SET
                times = CASE WHEN excluded.day = uses.day THEN uses.times + excluded.times
                    WHEN excluded.day > uses.day THEN excluded.times ELSE uses.times END,
                day = CASE WHEN excluded.day > uses.day THEN excluded.day ELSE uses.day END,
                first_time = CASE WHEN excluded.first_time < uses.first_time THEN excluded.first_time
                    ELSE uses.first_time END,
                last_time = CASE WHEN excluded.last_time > uses.last_time THEN excluded.last_time
                    ELSE uses.last_time END",
            [],
        );
        upserts.push(upsert);
    }
    upserts.push(sql!("UPDATE uses_end SET id = $1", ids.end));
    Ok(upserts)
}

impl Among<'_> {
    /// `select` over the summary and over the tail, in one statement, so that both are of one moment.
    fn in_both(&self, select: (&'static str, Vec<Arg>), group: &'static str) -> Statement {
        let mut both = sql!("");
        for is_tail in [false, true] {
            both.push_all([select.clone()]);
            let tail = [" FROM (", EVENTS, " AND id >= (SELECT id FROM uses_end)) AS tail"];
            both.push_all(if is_tail { &tail[..] } else { &[" FROM uses"] }.iter().map(|piece| (*piece, [])));
            // Without the cast, SQLite plans the statement anew each time.
            both.push(" WHERE project_id = CAST(? AS BIGINT)", [self.project.into()]);
            both.push_in(" AND agent", self.agents);
            if !self.operations.is_empty() {
                both.push_in(" AND action", &Vec::from_iter(self.operations.iter().map(|operation| operation.name())));
            }
            both.push_all([(group, []), (if is_tail { "" } else { " UNION ALL " }, [])]);
        }
        both
    }
}

impl Service {
    pub(crate) async fn uses(&self, among: Among<'_>, now: Time) -> Result<Vec<Used>> {
        Ok(self.uses_and_refusals(among, now).await?.0)
    }

    /// With the refusals. Of those, only a connector's tools and routes are kept apart.
    pub(crate) async fn uses_and_refusals(&self, among: Among<'_>, now: Time) -> Result<(Vec<Used>, Vec<Used>)> {
        const AGENTS_AT_ONCE: usize = 500;
        let select = "SELECT agent, action, resource,
            CAST(SUM(CASE WHEN day >= ? THEN times ELSE 0 END) AS BIGINT), MIN(first_time), MAX(last_time)";
        let mut rows = Vec::<Used>::new();
        for agents in among.agents.chunks(AGENTS_AT_ONCE) {
            let both = Among { agents, ..among }
                .in_both((select, vec![period_start(now).into()]), " GROUP BY agent, action, resource");
            let mut connection = self.store.readers.acquire().await.map_err(unavailable)?;
            let found = both.fetch_many(&mut connection);
            rows.append(&mut found.await.map_err(unavailable)?);
        }
        rows.sort_unstable();

        // The summary and the tail may each have a row for the same thing.
        rows.dedup_by(|row, kept| {
            let is_same = row.agent == kept.agent && row.action == kept.action && row.resource == kept.resource;
            if is_same {
                kept.times += row.times;
                kept.first_time = kept.first_time.min(row.first_time);
                kept.last_time = kept.last_time.max(row.last_time);
            }
            is_same
        });
        Ok(rows.into_iter().partition(|row| !row.is_a_refusal()))
    }

    /// Each day of the period, oldest first.
    pub(crate) async fn daily_counts(&self, project: ProjectId, agent: &str, now: Time) -> Result<Vec<api::Day>> {
        let select = "SELECT day, CAST(SUM(times) AS BIGINT) AS times,
            CAST(SUM(CASE WHEN action = 'refused' THEN times ELSE 0 END) AS BIGINT) AS refused";
        let both = Among { project, agents: &[agent], operations: &[] }.in_both((select, Vec::new()), " GROUP BY day");
        let rows = self.store.fetch::<DayRow>(both).await?;
        let counted = |day: i64| {
            let of_day = rows.iter().filter(|row| row.day == day);
            let all: i64 = of_day.clone().map(|row| row.times).sum();
            let refused: i64 = of_day.map(|row| row.refused).sum();
            let date = jiff::tz::Offset::UTC.to_datetime(timestamp(day * DAY)).date();
            api::Day { date, allowed: (all - refused) as u64, refused: refused as u64 }
        };
        Ok((period_start(now)..=now / DAY).map(counted).collect())
    }
}
