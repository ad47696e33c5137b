//! The audit log: what is recorded, and how. Nothing edits an event, and only its age removes one.

pub mod calls;
mod event;
pub mod index;
mod recorder;
mod retention;
pub mod uses;

pub use event::Event;
pub use recorder::Recorder;

use crate::kernel::store::{is_postgres, sql};
use sqlx::AnyConnection;

/// Events as they are sent to the database: each a JSON list, after a comma.
pub struct Rows {
    json: Vec<u8>,
    count: u64,
    refused: u64,
    decided_at: Option<i64>,
}

impl Rows {
    /// With `decided_at`, they are written only while the database is at that revision.
    pub fn of(events: &[Event], decided_at: Option<i64>) -> Self {
        let mut json = Vec::with_capacity(events.len() * 320);
        events.iter().for_each(|event| event.write_row(decided_at, &mut json));
        let refused = events.iter().filter(|event| event.denied.is_some()).count() as u64;
        Self { json, count: events.len() as u64, refused, decided_at }
    }
}

/// One statement however many there are, which takes the writers' lock itself. Answers how many it wrote.
pub async fn append(rows: &[Rows], connection: &mut AnyConnection) -> sqlx::Result<u64> {
    let json = rows.iter().map(|rows| rows.json.as_slice()).collect::<Vec<_>>().concat();
    let Some((_, list)) = json.split_first() else { return Ok(0) };
    let mut insert = sql!("WITH locked AS MATERIALIZED (SELECT value AS revision FROM revision");
    insert.push(if is_postgres(connection) { " FOR UPDATE) " } else { ") " }, []);
    insert.push(
        "INSERT INTO events (time, project_id, project, actor, on_behalf_of, initiator, action, resource, session,
             token, code, before_change, after_change, agent, call, call_entry)
         SELECT CAST(value ->> 1 AS BIGINT), CAST(value ->> 2 AS BIGINT), value ->> 3, value ->> 4, value ->> 5,
             value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10, value ->> 11, value ->> 12,
             value ->> 13, value ->> 14,
             value -> 15 ->> 0, value -> 15 ->> 1
         FROM locked CROSS JOIN ",
        [],
    );
    insert.push_packed(format!("[{}]", str::from_utf8(list).map_err(std::io::Error::other)?), connection);
    insert.push(" WHERE COALESCE(CAST(value ->> 0 AS BIGINT), revision) = revision", []);
    insert.execute(connection).await
}
