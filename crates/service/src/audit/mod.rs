//! The audit log: what is recorded, and how. Nothing edits an event, and only its age removes one.

mod export;
mod index;
mod query;
mod recorder;
mod retention;
pub mod uses;

pub(crate) use export::csv;
pub use recorder::Recorder;

use crate::sessions::{HUMAN, TRIGGER};
use crate::snapshot::{Id, Person, Project, Session, Time, now, public_id};
use crate::store::{is_postgres, sql};
use api::{Code, excerpt};
use serde::Serialize;
use sqlx::AnyConnection;
use std::sync::Arc;

const ANONYMOUS: &str = "anonymous";

#[derive(Clone)]
pub struct Event {
    pub time: Time,
    pub project: Option<(Id, String)>,
    pub actor: String,
    pub action: &'static str,
    pub resource: String,
    pub on_behalf_of: Option<String>,
    pub initiator: &'static str,
    pub session: Option<String>,
    pub token: Option<String>,
    pub denied: Option<Code>,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The agent of this project whose access was tried, for the summary of its usage.
    pub agent: Option<String>,
}

impl Event {
    pub fn new(actor: String, action: &'static str, resource: String) -> Self {
        Self {
            time: now(),
            project: None,
            actor,
            action,
            resource,
            on_behalf_of: None,
            initiator: HUMAN,
            session: None,
            token: None,
            denied: None,
            before: None,
            after: None,
            agent: None,
        }
    }

    pub fn anonymous(action: &'static str, resource: String) -> Self {
        Self::new(ANONYMOUS.into(), action, resource)
    }

    /// What a person does to their own account before they are signed in.
    pub fn own(person: &Person, action: &'static str) -> Self {
        Self::new(person.who(), action, person.who())
    }

    /// What the server does by itself when its time has come.
    pub fn by_the_clock(action: &'static str, resource: String) -> Self {
        Self { initiator: TRIGGER, ..Self::new("operator".into(), action, resource) }
    }

    /// A consequence of this event, with the same actor.
    pub fn followed_by(&self, action: &'static str, resource: String) -> Self {
        Self { action, resource, denied: None, before: None, after: None, ..self.clone() }
    }

    pub fn about(self, session: &Session) -> Self {
        Self { session: Some(public_id(session.id)), ..self }
    }

    /// An agent from another project is named with that project, so that it can't pass for one of this project's.
    pub fn within(mut self, project: &Project) -> Self {
        let former = self.project.replace((project.id, project.slug.clone()));
        if let Some((_, home)) = former.filter(|(id, _)| *id != project.id)
            && let Some(agent) = self.agent.take()
        {
            self.actor = format!("agent:{home}/{agent}");
        }
        self
    }

    pub fn in_project(self, project: Option<&Arc<Project>>) -> Self {
        project.into_iter().fold(self, |event, project| event.within(project))
    }

    pub fn slug(&self) -> Option<&str> {
        self.project.as_ref().map(|(_, slug)| slug.as_str())
    }

    pub fn changing(self, before: impl Serialize, after: impl Serialize) -> Self {
        Self { before: serde_json::to_string(&before).ok(), after: serde_json::to_string(&after).ok(), ..self }
    }

    pub fn creating(self, after: impl Serialize) -> Self {
        self.changing((), after)
    }

    pub fn deleting(self, before: impl Serialize) -> Self {
        self.changing(before, ())
    }

    /// A refusal may name whatever the caller typed, so that is made short and printable.
    pub fn denied(self, code: Code) -> Self {
        Self { denied: Some(code), resource: excerpt(&self.resource), before: None, after: None, ..self }
    }

    /// About how many bytes its row takes.
    pub fn size(&self) -> usize {
        const USUAL: usize = 200;
        USUAL + self.resource.len() + [&self.before, &self.after].into_iter().flatten().map(String::len).sum::<usize>()
    }

    /// In the order of `append`'s columns, after the revision that must still hold.
    fn write_row(&self, decided_at: Option<i64>, json: &mut Vec<u8>) {
        let is_a_check = || self.denied.is_some() || policy::Use::parse(self.action, &self.resource).is_some();
        let row = (
            decided_at,
            self.time,
            self.project.as_ref().map(|(id, _)| id),
            self.slug(),
            &self.actor,
            &self.on_behalf_of,
            self.initiator,
            self.action,
            &self.resource,
            &self.session,
            &self.token,
            self.denied,
            &self.before,
            &self.after,
            self.agent.as_ref().filter(|_| is_a_check()),
        );
        json.push(b',');
        // Numbers and text always serialize.
        _ = serde_json::to_writer(json, &row);
    }
}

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
        "INSERT INTO events (time, project_id, project, actor, on_behalf_of, initiator, action, resource, session, token, code, before_change, after_change, agent)
         SELECT CAST(value ->> 1 AS BIGINT), CAST(value ->> 2 AS BIGINT), value ->> 3, value ->> 4, value ->> 5, value ->> 6, value ->> 7,
                value ->> 8, value ->> 9, value ->> 10, value ->> 11, value ->> 12, value ->> 13, value ->> 14
         FROM locked CROSS JOIN ",
        [],
    );
    insert.push_packed(format!("[{}]", str::from_utf8(list).map_err(std::io::Error::other)?), connection);
    insert.push(" WHERE COALESCE(CAST(value ->> 0 AS BIGINT), revision) = revision", []);
    insert.execute(connection).await
}
