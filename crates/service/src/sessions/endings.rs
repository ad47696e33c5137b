//! Marks what has ended, so that it never revives. A request doesn't wait for the mark: it asks
//! `Snapshot::why_ended` itself.

use crate::audit::Event;
use crate::door::Plan;
use crate::snapshot::{Part, Session, Snapshot, now};
use crate::store::sql;
use crate::{Result, Service, triggers};
use serde_json::json;

pub fn has_any_running(snapshot: &Snapshot) -> bool {
    snapshot.sessions.len() > 0 || snapshot.projects.iter().any(|project| !project.runs.is_empty())
}

pub(super) fn end(plan: &mut Plan, session: &Session, reason: &str) {
    plan.write(Part::Session, session.id, sql!("UPDATE sessions SET ended = $2 WHERE id = $1", session.id, reason));
    plan.may_end_sessions();
}

/// Ends each session of the last of `states` that is over in any of them, and drops the queued runs
/// that may no longer start. `cause` names who did it. Answers how many sessions that was.
pub fn plan_endings(plan: &mut Plan, states: &[&Snapshot], cause: &Event) -> usize {
    let Some(present) = states.last() else { return 0 };
    let (now, mut count) = (now(), 0);
    for session in present.sessions.iter() {
        let Some(reason) = states.iter().find_map(|state| state.why_ended(state.sessions.get(session.id)?, now)) else {
            continue;
        };
        end(plan, session, reason);
        let event = cause
            .followed_by("session.end", format!("agent:{}", session.agent))
            .about(session)
            .creating(json!({ "ended": reason }));
        plan.record(
            states
                .iter()
                .find_map(|state| state.projects.get(session.project))
                .into_iter()
                .fold(event, |event, project| event.within(project)),
        );
        count += 1;
    }
    triggers::plan_drops(plan, present, cause);
    count
}

impl Service {
    /// For those that time alone has ended.
    pub(crate) async fn mark_ended_sessions(&self) -> Result<()> {
        self.0.session_rate.retain_recent();
        let (snapshot, now) = (self.0.snapshots.current().await?, now());
        if !snapshot.sessions.iter().any(|session| snapshot.why_ended(session, now).is_some()) {
            return Ok(());
        }
        self.transact(|snapshot, plan| {
            plan_endings(plan, &[snapshot], &Event::by_the_clock("session.end", String::new()));
            Ok(())
        })
        .await
    }
}
