//! Marks what a change has ended, so that undoing the change revives nothing, and names it for previews and
//! the log. A request doesn't wait for the mark: it asks `policy` itself.

use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Plan, Resource};
use crate::kernel::snapshot::{Part, Project, Run, Snapshot, now};
use crate::kernel::store::sql;
use crate::{Result, Service};
use api::{Ending, EndingKind};
use policy::{
    Account, Action, Credential, CredentialId, CredentialKind, Id, Lapse, Operation, Permission, ResourceName, Session,
};
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;

/// The credentials that a change revokes by itself, each with the reason.
pub type Revoked = foldhash::HashMap<CredentialId, &'static str>;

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
            (None, Some(present)) => after.at(now).lapse(present),
            (None, None) => continue,
        };
        let earlier = before.at(now).lapse(old);
        if [earlier, lapse].iter().any(|lapse| matches!(lapse, Some(Lapse::Ended(_)))) {
            plan.delete_credential(old.id);
        }
        let newly = match (earlier, lapse) {
            (None, Some(lapse)) | (Some(Lapse::Stopped), Some(lapse @ Lapse::Ended(_))) => lapse,
            _ => continue,
        };
        let Some(ending) = credential_ending(before, old, newly) else { continue };
        let event =
            credential_event(cause, old.id, &ending).in_project(old.project.and_then(|id| before.projects.get(id)));
        // The token that the change is about has its own event.
        if (cause.operation, &cause.resource) != (Operation::TokenRevoke, &event.resource) {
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
        CredentialKind::PersonalToken => (EndingKind::PersonalToken, &credential.name, Some(person)),
        CredentialKind::ProjectToken => (EndingKind::ProjectToken, &credential.name, Some(person)),
        CredentialKind::Invitation => {
            (EndingKind::Invitation, &person.email, credential.sender.and_then(|id| snapshot.people.get(id)))
        }
        CredentialKind::SignIn | CredentialKind::SetupLink | CredentialKind::SignInLink | CredentialKind::DemoLink => {
            return None;
        }
    };
    Some(Ending {
        kind,
        id: Some(credential.id.public()),
        name: name.clone(),
        by: by.map(|person| person.resource_name().to_string()),
        project: credential.project.and_then(|id| snapshot.projects.get(id)).map(|project| project.slug.clone()),
        reason: lapse.reason().into(),
        for_good: lapse != Lapse::Stopped,
    })
}

fn credential_event(cause: &Event, id: CredentialId, ending: &Ending) -> Event {
    let token = ResourceName::Token(id);
    let event = match ending.kind {
        EndingKind::Invitation => cause.followed_by(Operation::InvitationEnd, ResourceName::User(ending.name.clone())),
        _ if ending.for_good => cause.followed_by(Operation::TokenEnd, token),
        _ => cause.followed_by(Operation::TokenStop, token),
    };
    event.changing(json!({ "name": ending.name, "by": ending.by }), json!({ "ended": ending.reason }))
}

pub fn end_session(plan: &mut Plan, session: &Session, reason: &str) {
    plan.write(Part::Session(session.id), sql!("UPDATE sessions SET ended = $2 WHERE id = $1", session.id, reason));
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
        let earlier = before.at(now).why_ended(old);
        let Some(reason) = earlier.or_else(|| after.at(now).why_ended(present)) else { continue };
        end_session(plan, present, reason);
        let event = cause.followed_by(Operation::SessionEnd, ResourceName::Agent(present.agent.clone())).about(present);
        plan.record(event.creating(json!({ "ended": reason })).in_project(before.projects.get(old.project)));
        if earlier.is_none() {
            ended.push((&**old, reason));
        }
    }
    ended
}

/// Drops each queued run whose trigger is gone or stopped, or now runs another agent.
pub fn plan_dropped_runs(plan: &mut Plan, [before, after]: [&Snapshot; 2], cause: &Event) {
    let is_changed =
        |project: &Arc<Project>| before.projects.get(project.id).is_none_or(|old| !Arc::ptr_eq(old, project));
    for project in after.projects.iter().filter(|project| !project.runs.is_empty() && is_changed(project)) {
        let triggers: HashMap<_, _> =
            project.tip.manifest.triggers.iter().map(|trigger| (&trigger.slug, trigger)).collect();
        let is_wanted = |run: &&Run| {
            triggers
                .get(&run.trigger)
                .is_some_and(|trigger| trigger.agent == run.agent && project.why_stopped(trigger).is_none())
        };
        for run in project.runs.iter().filter(|run| !is_wanted(run)) {
            plan.write(Part::Runs(project.id), sql!("DELETE FROM queued_runs WHERE id = $1", run.id));
            plan.write(Part::Runs(project.id), sql!("DELETE FROM prompts WHERE session_id = $1", run.id));
            plan.record(
                cause
                    .followed_by(Operation::TriggerDropRun, ResourceName::Trigger(run.trigger.clone()))
                    .within(project)
                    .deleting(json!({ "run": run.id.public() })),
            );
        }
    }
}

impl Acting<'_> {
    /// Of a session that they may not open, they learn only that one of that agent ends.
    pub fn session_ending(&self, session: &Session, reason: &str) -> Ending {
        let project = self.snapshot.projects.get(session.project);
        let may_open = project.is_some_and(|project| {
            self.holds(project, Permission::SessionRead) && self.may(Action::See, Resource::Session(project, session))
        });
        Ending {
            kind: EndingKind::Session,
            id: may_open.then(|| session.id.public()),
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
        after.projects.replace(changed.id.raw()..=changed.id.raw(), [changed.clone()]);
        let sessions = self.snapshot.sessions.iter().filter(|session| session.project == changed.id);
        let ending = |session: &std::sync::Arc<Session>| {
            let reason = after.at(self.now).why_ended(session)?;
            self.snapshot.at(self.now).why_ended(session).is_none().then(|| self.session_ending(session, reason))
        };
        sessions.filter_map(ending).collect()
    }
}

impl Service {
    /// For those that time alone has ended.
    pub(crate) async fn mark_ended_sessions(&self) -> Result<()> {
        let snapshot = self.snapshot().await?;
        let now = now();
        if !snapshot.sessions.iter().any(|session| snapshot.at(now).why_ended(session).is_some()) {
            return Ok(());
        }
        self.transact(|snapshot, plan| {
            plan_session_endings(
                plan,
                [snapshot; 2],
                &Event::by_the_clock(Operation::SessionEnd, ResourceName::Account),
            );
            Ok(())
        })
        .await
    }
}
