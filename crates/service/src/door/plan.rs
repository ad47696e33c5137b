use crate::audit::{self, Event, Rows};
use crate::snapshot::{Id, Part};
use crate::store::{Statement, sql};
use crate::{Result, unavailable};
use api::Problem;
use sqlx::AnyConnection;
use std::collections::BTreeSet;

/// What a change will write, all or nothing.
#[derive(Default)]
pub struct Plan {
    /// Each with the problem, if any, that it is to change no row.
    statements: Vec<(Statement, Option<Problem>)>,
    may_end_sessions: bool,
    touched: BTreeSet<(Part, Id)>,
    events: Vec<Event>,
}

impl Plan {
    /// Adds a statement, with the part of the snapshot that it makes stale.
    pub fn write(&mut self, part: Part, id: Id, statement: Statement) {
        self.touch(part, id);
        self.statements.push((statement, None));
    }

    /// Like `write`, for a compare-and-set: the whole change fails with `problem` unless it changes a row.
    pub fn write_or(&mut self, part: Part, id: Id, statement: Statement, problem: Problem) {
        self.touch(part, id);
        self.statements.push((statement, Some(problem)));
    }

    /// For what a statement changes by cascade.
    pub fn touch(&mut self, part: Part, id: Id) {
        self.touched.insert((part, id));
        self.may_end_sessions |= matches!(
            part,
            Part::Person
                | Part::Role
                | Part::Credential
                | Part::Project
                | Part::Members
                | Part::Runners
                | Part::Suspensions
        );
    }

    /// For a change of one session that can end others.
    pub fn may_end_sessions(&mut self) {
        self.may_end_sessions = true;
    }

    /// If this change can end a session, the event that says who made it.
    pub(super) fn cause(&self) -> Option<Event> {
        self.events.last().filter(|_| self.may_end_sessions).cloned()
    }

    /// The permissions that an agent used come before what it did with them.
    pub(super) fn record_first(&mut self, events: Vec<Event>) {
        self.events.splice(..0, events);
    }

    pub fn record(&mut self, event: Event) {
        self.events.push(event);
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
        for (statement, problem) in self.statements {
            if let (0, Some(problem)) = (statement.execute(connection).await.map_err(unavailable)?, problem) {
                return Err(problem);
            }
        }
        for (part, id) in self.touched {
            let note = sql!(
                "INSERT INTO touched (part, id, revision) VALUES ($1, $2, $3) ON CONFLICT (part, id) DO UPDATE SET revision = $3",
                part.key(),
                id,
                revision,
            );
            note.execute(connection).await.map_err(unavailable)?;
        }
        audit::append(&[Rows::of(&self.events, None)], connection).await.map(drop).map_err(unavailable)
    }
}
