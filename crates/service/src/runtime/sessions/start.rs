//! Starting a session, and switching its agent.

use super::{
    NewPrompt, authorized_session, checked_prompt, plan_handover, require_running, rows, view, with_descendants,
};
use crate::kernel::audit::Event;
use crate::kernel::credentials::{digest, new_secret};
use crate::kernel::door::{Acting, Decided, Plan, Resource};
use crate::kernel::input;
use crate::kernel::snapshot::{Part, Project, Snapshot, new_id};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{Code, NewSession, Problem, StartedSession, Visibility};
use policy::{Account, Action, Initiator, Operation, Permission, Session, SessionId, Time};
use secrecy::ExposeSecret;
use serde_json::json;

/// So that a loop of children can't fill the server's memory.
const MOST_DEEP: usize = 16;
const MOST_IN_A_FAMILY: usize = 500;
const MOST_IN_A_PROJECT: usize = 10_000;
/// The last places go only to a person who has started few, so that no program can keep people out.
const KEPT_FOR_PEOPLE: usize = 1_000;
const FEW: usize = 10;

impl Service {
    pub async fn start_session(&self, caller: &Caller, slug: &str, new: &NewSession) -> Result<StartedSession> {
        self.change(caller, |acting, plan| {
            let project = acting.own_project(slug)?;
            let session = new_id();
            let mut started = plan_start(acting, plan, project, new, session, None, self.session_lifetime)?;
            if let Some(text) = new.prompt.as_deref().map(checked_prompt).transpose()? {
                NewPrompt {
                    project: project.id,
                    session,
                    author: &acting.actor().to_string(),
                    text,
                    payload: None,
                    after_handover: false,
                }
                .plan(plan, Part::Session(session));
                started.prompt = Some(text.into());
            }
            Ok(started)
        })
        .await
    }

    /// The old token ends, and the caller gets the new one.
    pub async fn switch_session(&self, caller: &Caller, slug: &str, id: &str, agent: &str) -> Result<StartedSession> {
        let stored = self.stored_session(caller, id).await?;
        self.change(caller, |acting, plan| {
            let (project, old) =
                authorized_session(acting, slug, id, stored.as_ref(), Action::Under(Permission::SessionStart))?;
            require_running(acting, old)?;
            acting.authorize(Action::Run, Resource::Agent(project, &old.agent))?;
            acting.authorize(Action::Run, Resource::Agent(project, agent))?;
            let on_behalf_of = old.on_behalf_of.filter(|_| !plan_handover(acting, plan, old));
            let parent = parent_after_switch(acting, project, old)?;
            // From now on it lives by the right of whoever switched it. A session without a person keeps its agent.
            let (sponsor, token) = match (acting.principal.project_token(), acting.person_behind()) {
                (Some(token), _) => (None, Some(token.id)),
                (None, Some(person)) => (Some(person.id), None),
                (None, None) if parent != old.parent => (None, None),
                (None, None) => (old.sponsor, old.project_token),
            };
            // The log must not say that a person is at work once a program has the token.
            let initiator = match acting.session() {
                _ if old.initiator != Initiator::Human => old.initiator,
                Some(own) => own.initiator,
                None if token.is_some() => Initiator::Trigger,
                None => Initiator::Human,
            };
            let secret = new_secret();
            let new = Session {
                initiator,
                agent: agent.into(),
                digest: digest(secret.expose_secret()),
                on_behalf_of,
                sponsor,
                project_token: token,
                source: acting.source_token(),
                parent,
                ..old.clone()
            };
            let update = sql!(
                "UPDATE sessions SET agent = $2, digest = $3, sponsor_id = $4, token_id = $5, source_id = $6,
                     parent_id = $7, initiator = $8 WHERE id = $1",
                new.id,
                agent,
                &new.digest,
                sponsor,
                token,
                new.source,
                parent,
                initiator.key(),
            );
            plan.write(Part::Session(new.id), update);
            plan.may_end_sessions();
            plan.record(
                acting
                    .session_event(project, Operation::SessionSwitch, &new)
                    .changing(json!({ "agent": old.agent }), json!({ "agent": agent })),
            );
            Ok(StartedSession {
                session: view(acting.snapshot, &new, acting.now),
                token: secret.expose_secret().into(),
                prompt: None,
                payload: None,
            })
        })
        .await
    }
}

/// A session that switches another gets its token, so that one becomes its child, and ends with it.
fn parent_after_switch(acting: &Acting, project: &Project, switched: &Session) -> Decided<Option<SessionId>> {
    let snapshot = acting.snapshot;
    let is_above = |upper: &Session, lower| snapshot.lineage(lower).any(|session| session.id == upper.id);
    let Some(own) = acting.session().filter(|own| !is_above(own, switched)) else {
        return Ok(switched.parent);
    };
    if is_above(switched, own) {
        return Err(acting.forbid(
            Code::AgentNotAccessible,
            "A session can't switch one that it descends from.",
            "Switch it with its own token, or with the one that started it.",
            acting.session_event(project, Operation::SessionSwitch, switched),
        ));
    }
    let height = |below| snapshot.lineage(below).take_while(|session| session.id != switched.id).count() + 1;
    let heights = with_descendants(snapshot, switched).map(height).collect::<Vec<_>>();
    check_family(snapshot, own, heights.len(), heights.iter().copied().max().unwrap_or(1))?;
    Ok(Some(own.id))
}

pub fn plan_start(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    new: &NewSession,
    id: SessionId,
    trigger: Option<&str>,
    lifetime: Time,
) -> Decided<StartedSession> {
    acting.authorize(Action::Start, Resource::Agent(project, &new.agent))?;
    let token = acting.principal.project_token().map(|token| token.id);
    let channel = new.channel.as_deref().map(|channel| input::line("channel", channel, 200)).transpose()?;
    if channel.is_some() && token.is_none() {
        return Err(Problem::bad_field("channel", "Only a project token starts a channel's session.").into());
    }
    check_room(acting, project)?;

    let parent = acting.session();
    let person = acting.person_behind().map(|person| person.id);
    let secret = new_secret();
    let session = Session {
        id,
        project: project.id,
        agent: new.agent.clone(),
        digest: digest(secret.expose_secret()),
        private: new.visibility != Some(Visibility::Shared)
            && token.is_none()
            && parent.is_none_or(|parent| parent.private),
        initiator: parent.map_or(
            if channel.is_some() {
                Initiator::Channel
            } else if token.is_some() {
                Initiator::Trigger
            } else {
                Initiator::Human
            },
            |parent| parent.initiator,
        ),
        started_by: acting.actor().to_string(),
        channel: channel.clone().or(parent.and_then(|parent| parent.channel.clone())),
        trigger: trigger.map(Into::into),
        creator: parent.map_or(person, |parent| parent.creator),
        on_behalf_of: person,
        sponsor: person,
        project_token: token,
        source: acting.source_token(),
        parent: parent.map(|parent| parent.id),
        holds_personal: false,
        created_at: acting.now,
        expires_at: acting.now + lifetime,
        ended: None,
    };
    plan.write(Part::Session(id), rows::insert(&session));
    if let Some(token) = acting.principal.credential().filter(|token| channel.is_some() && token.channel != channel) {
        plan.write(
            Part::Credential(token.id),
            sql!("UPDATE credentials SET channel = $2 WHERE id = $1", token.id, channel),
        );
    }
    let started = view(acting.snapshot, &session, acting.now);
    plan.record(
        Event { initiator: session.initiator, ..acting.session_event(project, Operation::SessionStart, &session) }
            .creating(&started),
    );
    Ok(StartedSession { session: started, token: secret.expose_secret().into(), prompt: None, payload: None })
}

fn check_room(acting: &Acting, project: &Project) -> Result<()> {
    let snapshot = acting.snapshot;
    if let Some(parent) = acting.session() {
        check_family(snapshot, parent, 1, 1)?;
    }
    if snapshot.sessions.len() < MOST_IN_A_PROJECT - KEPT_FOR_PEOPLE {
        return Ok(());
    }
    let running = snapshot.sessions.iter().filter(|session| session.project == project.id).collect::<Vec<_>>();
    let has_few = |person| {
        let own = running.iter().filter(|session| session.sponsor == Some(person) && session.parent.is_none());
        own.count() < FEW
    };
    let kept = if acting.person_id().is_some_and(has_few) { 0 } else { KEPT_FOR_PEOPLE };
    if running.len() + kept >= MOST_IN_A_PROJECT {
        let message = format!("This project has {} sessions running. Stop some first.", running.len());
        return Err(Code::TooManyTries.because(message));
    }
    Ok(())
}

/// Whether `added` more sessions, `height` levels of them, fit below `parent`.
fn check_family(snapshot: &Snapshot, parent: &Session, added: usize, height: usize) -> Result<()> {
    if snapshot.lineage(parent).count() + height > MOST_DEEP {
        return Err(Code::TooLarge.because(format!("Sessions nest at most {MOST_DEEP} deep.")));
    }
    let first = snapshot.lineage(parent).last().unwrap_or(parent);
    let may_be_full = snapshot.sessions.len() + added > MOST_IN_A_FAMILY;
    if may_be_full && with_descendants(snapshot, first).count() + added > MOST_IN_A_FAMILY {
        let message = format!("A session and all below it are at most {MOST_IN_A_FAMILY} at once. Stop some first.");
        return Err(Code::TooManyTries.because(message));
    }
    Ok(())
}
