//! What a change writes.

use super::version_of;
use crate::kernel::audit::{self, Event, Rows};
use crate::kernel::authority::Revoked;
use crate::kernel::snapshot::Part;
use crate::kernel::snapshot::Project;
use crate::kernel::store::{Statement, sql};
use crate::{Result, unavailable};
use api::Problem;
use sqlx::AnyConnection;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What a change will write, all or nothing.
#[derive(Default)]
pub struct Plan {
    /// Each with the problem, if any, that it is to change no row.
    statements: Vec<(Statement, Option<Problem>)>,
    pub consequences: Consequences,
    touched: BTreeSet<Part>,
    events: Vec<Event>,
}

/// What else a change may end, which the door then looks for.
#[derive(Default)]
pub struct Consequences {
    pub revoked: Revoked,
    credentials: bool,
    sessions: bool,
}

impl Consequences {
    pub(super) fn may_end_credentials(&self) -> bool {
        self.credentials || !self.revoked.is_empty()
    }

    pub(super) fn may_end_sessions(&self) -> bool {
        self.sessions || self.may_end_credentials()
    }
}

impl Plan {
    /// Adds a statement, with the part of the snapshot that it makes stale.
    pub fn write(&mut self, part: Part, statement: Statement) {
        self.touch(part);
        self.statements.push((statement, None));
    }

    /// Like `write`, for a compare-and-set: the whole change fails with `problem` unless it changes a row.
    pub fn write_or(&mut self, part: Part, statement: Statement, problem: Problem) {
        self.touch(part);
        self.statements.push((statement, Some(problem)));
    }

    /// For what a statement changes by cascade.
    pub fn touch(&mut self, part: Part) {
        self.touched.insert(part);
        self.consequences.credentials |= matches!(part, Part::Person(_) | Part::Role(_) | Part::Members(_));
        self.consequences.sessions |= matches!(part, Part::Project(_) | Part::Runners(_) | Part::Suspensions(_));
    }

    /// For a change of one session that can end others.
    pub fn may_end_sessions(&mut self) {
        self.consequences.sessions = true;
    }

    /// The event that says who made this change.
    pub(super) fn cause(&self) -> Option<Event> {
        self.events.last().cloned()
    }

    /// For what must not be taken for the change's own event, which is the last.
    pub fn record_first(&mut self, events: Vec<Event>) {
        self.events.splice(..0, events);
    }

    pub fn record(&mut self, event: Event) {
        self.events.push(event);
    }

    /// For a change of the account that reaches into projects. Each of their logs gets a copy of its event.
    pub fn record_also_in<'p>(&mut self, projects: impl Iterator<Item = &'p Arc<Project>>, event: Event) {
        self.events.extend(projects.map(|project| event.clone().within(project)));
        self.record(event);
    }

    /// A digest of what its events say was there before.
    pub(super) fn overwritten(&self) -> String {
        let events =
            self.events.iter().map(|event| (event.operation.name(), event.resource.to_string(), &event.before));
        version_of(&BTreeSet::from_iter(events))
    }

    /// About how many bytes it stores.
    pub(super) fn size(&self) -> usize {
        let statements = self.statements.iter().map(|(statement, _)| statement.size());
        statements.chain(self.events.iter().map(Event::size)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.statements.is_empty() && self.events.is_empty()
    }

    pub(super) async fn execute(self, revision: i64, connection: &mut AnyConnection) -> Result<()> {
        if !self.statements.is_empty() {
            if self.events.is_empty() {
                return Err(unavailable("a change without an audit event was stopped"));
            }
            sql!("UPDATE revision SET value = $1", revision).execute(connection).await.map_err(unavailable)?;
        }
        self.execute_within(revision, connection).await
    }

    /// For the consequences of a change that has raised the revision and has its event.
    pub(super) async fn execute_within(self, revision: i64, connection: &mut AnyConnection) -> Result<()> {
        for (statement, problem) in self.statements {
            if let (0, Some(problem)) = (statement.execute(connection).await.map_err(unavailable)?, problem) {
                return Err(problem);
            }
        }
        for part in self.touched {
            let note = sql!(
                "INSERT INTO touched (part, id, revision) VALUES ($1, $2, $3)
                 ON CONFLICT (part, id) DO UPDATE SET revision = $3",
                part.kind().key(),
                part.raw_id(),
                revision,
            );
            note.execute(connection).await.map_err(unavailable)?;
        }
        audit::append(&[Rows::of(&self.events, None)], connection).await.map(drop).map_err(unavailable)
    }
}
