use crate::audit::{self, Event};
use crate::snapshot::{Id, Part};
use crate::store::{Statement, sql};
use crate::{Result, unavailable};
use sqlx::AnyConnection;
use std::collections::BTreeSet;

/// What a change will write, all or nothing.
#[derive(Default)]
pub struct Plan {
    /// With whether it must change a row.
    statements: Vec<(Statement, bool)>,
    touched: BTreeSet<(Part, Id)>,
    events: Vec<Event>,
}

impl Plan {
    /// Adds a statement, with the part of the snapshot that it makes stale.
    pub fn write(&mut self, part: Part, id: Id, statement: Statement) {
        self.touch(part, id);
        self.statements.push((statement, false));
    }

    /// Like `write`, for a compare-and-set: the whole change fails unless it changes a row.
    pub fn swap(&mut self, part: Part, id: Id, statement: Statement) {
        self.touch(part, id);
        self.statements.push((statement, true));
    }

    /// For what a statement changes by cascade.
    pub fn touch(&mut self, part: Part, id: Id) {
        self.touched.insert((part, id));
    }

    pub fn record(&mut self, event: Event) {
        self.events.push(event);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.statements.is_empty() && self.events.is_empty()
    }

    pub(super) async fn execute(self, revision: i64, connection: &mut AnyConnection) -> Result<()> {
        if self.events.is_empty() {
            return Err(unavailable("a change without an audit event was stopped"));
        }
        sql!("UPDATE revision SET value = $1", revision).execute(connection).await.map_err(unavailable)?;
        for (statement, must_change) in self.statements {
            if statement.execute(connection).await.map_err(unavailable)? == 0 && must_change {
                return Err(unavailable("a compare-and-set found another value than the snapshot held"));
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
        audit::append(self.events, connection).await.map_err(unavailable)
    }
}
