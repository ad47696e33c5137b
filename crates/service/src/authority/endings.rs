//! Marks what a change has ended, so that undoing the change revives nothing, and names it for previews and
//! the log. A request doesn't wait for the mark: it asks `standing` itself.

use super::Lapse;
use crate::audit::Event;
use crate::credentials::Kind;
use crate::door::{Acting, Plan};
use crate::snapshot::{Credential, Id, Part, Project, Session, Snapshot, now, public_id};
use crate::store::sql;
use crate::{Result, Service};
use api::{Ending, EndingKind};
use policy::Permission;
use serde_json::json;

/// The credentials that a change revokes by itself, each with the reason.
pub type Revoked = foldhash::HashMap<Id, &'static str>;

pub fn has_any_running(snapshot: &Snapshot) -> bool {
    snapshot.sessions.len() > 0 || snapshot.projects.iter().any(|project| !project.runs.is_empty())
}

/// `cause` is the event of the change, which names who made it.
pub fn plan_credential_endings(
    plan: &mut Plan,
    [before, after]: [&Snapshot; 2],
    revoked: &Revoked,
    cause: &Event,
) -> Vec<Ending> {
    let now = now();
    let mut endings = Vec::new();
    for old in before.credentials.iter() {
        let lapse = match (revoked.get(&old.id), after.credentials.get(old.id)) {
            (Some(reason), _) => Some(Lapse::Ended(reason)),
            (None, Some(present)) => after.lapse(present, now),
            (None, None) => continue,
        };
        let earlier = before.lapse(old, now);
        if [earlier, lapse].iter().any(|lapse| matches!(lapse, Some(Lapse::Ended(_)))) {
            plan.delete_credential(old.id);
        }
        let newly = match (earlier, lapse) {
            (None, Some(lapse)) | (Some(Lapse::Stopped), Some(lapse @ Lapse::Ended(_))) => lapse,
            _ => continue,
        };
        let Some(ending) = credential_ending(before, old, newly) else { continue };
        let event = credential_event(cause, &ending).in_project(old.project.and_then(|id| before.projects.get(id)));
        // The token that the change is about has its own event.
        if (cause.action, &cause.resource) != ("token.revoke", &event.resource) {
            plan.record(event);
        }
        endings.push(ending);
    }
    endings.sort_by(|a, b| (a.kind.noun(), &a.name).cmp(&(b.kind.noun(), &b.name)));
    endings
}

/// `None` for a sign-in, and for a link that gives one.
fn credential_ending(snapshot: &Snapshot, credential: &Credential, lapse: Lapse) -> Option<Ending> {
    let person = snapshot.people.get(credential.person?)?;
    let (kind, name, by) = match credential.kind? {
        Kind::PersonalToken => (EndingKind::PersonalToken, &credential.name, Some(person)),
        Kind::ProjectToken => (EndingKind::ProjectToken, &credential.name, Some(person)),
        Kind::Invitation => {
            (EndingKind::Invitation, &person.email, credential.sender.and_then(|id| snapshot.people.get(id)))
        }
        Kind::SignIn | Kind::SetupLink | Kind::SignInLink | Kind::DemoLink => return None,
    };
    Some(Ending {
        kind,
        id: Some(public_id(credential.id)),
        name: name.clone(),
        by: by.map(|person| person.who()),
        project: credential.project.and_then(|id| snapshot.projects.get(id)).map(|project| project.slug.clone()),
        reason: lapse.reason().into(),
        for_good: lapse != Lapse::Stopped,
    })
}

fn credential_event(cause: &Event, ending: &Ending) -> Event {
    let token = format!("token:{}", ending.id.as_deref().unwrap_or_default());
    let event = match ending.kind {
        EndingKind::Invitation => cause.followed_by("invitation.end", format!("user:{}", ending.name)),
        _ if ending.for_good => cause.followed_by("token.end", token),
        _ => cause.followed_by("token.stop", token),
    };
    event.changing(json!({ "name": ending.name, "by": ending.by }), json!({ "ended": ending.reason }))
}

pub fn end_session(plan: &mut Plan, session: &Session, reason: &str) {
    plan.write(Part::Session, session.id, sql!("UPDATE sessions SET ended = $2 WHERE id = $1", session.id, reason));
    plan.may_end_sessions();
}

/// Ends each session that is over before or after a change. Answers those that the change itself ends.
pub fn plan_session_endings<'s>(
    plan: &mut Plan,
    [before, after]: [&'s Snapshot; 2],
    cause: &Event,
) -> Vec<(&'s Session, &'static str)> {
    let now = now();
    let mut ended = Vec::new();
    for old in before.sessions.iter() {
        // One that the change stops by itself has its own event.
        let Some(present) = after.sessions.get(old.id) else { continue };
        let earlier = before.why_ended(old, now);
        let Some(reason) = earlier.or_else(|| after.why_ended(present, now)) else { continue };
        end_session(plan, present, reason);
        let event = cause.followed_by("session.end", format!("agent:{}", present.agent)).about(present);
        plan.record(event.creating(json!({ "ended": reason })).in_project(before.projects.get(old.project)));
        if earlier.is_none() {
            ended.push((&**old, reason));
        }
    }
    ended
}

impl Acting<'_> {
    /// Of a session that they may not open, they learn only that one of that agent ends.
    pub fn session_ending(&self, session: &Session, reason: &str) -> Ending {
        let project = self.snapshot.projects.get(session.project);
        let reads_sessions = project.is_some_and(|project| self.holds(project, Permission::SessionRead));
        let may_open = reads_sessions && crate::sessions::is_visible(self, session);
        Ending {
            kind: EndingKind::Session,
            id: may_open.then(|| public_id(session.id)),
            name: session.agent.clone(),
            by: may_open.then(|| session.started_by.clone()),
            project: project.map(|project| project.slug.clone()),
            reason: reason.into(),
            for_good: true,
        }
    }

    /// The sessions that would end if the project became `changed`.
    pub fn endings_under(&self, changed: &Project) -> Vec<Ending> {
        let mut after = self.snapshot.clone();
        after.projects.replace(changed.id..=changed.id, [changed.clone()]);
        let sessions = self.snapshot.sessions.iter().filter(|session| session.project == changed.id);
        let ending = |session: &std::sync::Arc<Session>| {
            let reason = after.why_ended(session, self.now)?;
            self.snapshot.why_ended(session, self.now).is_none().then(|| self.session_ending(session, reason))
        };
        sessions.filter_map(ending).collect()
    }
}

impl Service {
    /// For those that time alone has ended.
    pub(crate) async fn mark_ended_sessions(&self) -> Result<()> {
        let snapshot = self.0.snapshots.current().await?;
        let now = now();
        if !snapshot.sessions.iter().any(|session| snapshot.why_ended(session, now).is_some()) {
            return Ok(());
        }
        self.transact(|snapshot, plan| {
            plan_session_endings(plan, [snapshot; 2], &Event::by_the_clock("session.end", String::new()));
            Ok(())
        })
        .await
    }
}
