//! Starting a session, and switching its agent.

use super::{
    CHANNEL, HUMAN, PromptRow, TRIGGER, checked_prompt, event, opened, plan_handover, require_running, view,
    with_descendants,
};
use crate::credentials::{digest, new_secret};
use crate::door::{Acting, Decided, Plan, Principal};
use crate::snapshot::{Id, Part, Project, Session, Snapshot, Time, new_id, public_id};
use crate::store::sql;
use crate::{Caller, Result, Service, input};
use api::{Code, NewSession, Problem, StartedSession, Visibility};
use policy::Permission;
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
            let mut started = plan_start(acting, plan, project, new, new_id(), None, self.0.session_lifetime)?;
            if let Some(text) = new.prompt.as_deref().map(checked_prompt).transpose()? {
                let session = Id::from_str_radix(&started.session.id, 16).unwrap_or_default();
                PromptRow {
                    project: project.id,
                    session,
                    author: &acting.actor(),
                    text,
                    payload: None,
                    after_handover: false,
                }
                .plan(plan, Part::Session, session);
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
            let (project, old) = opened(acting, slug, id, stored.as_ref(), Permission::SessionStart)?;
            require_running(acting, old)?;
            acting.require_run(project, &old.agent)?;
            acting.require_run(project, agent)?;
            let behind = old.behind.filter(|_| !plan_handover(acting, plan, old));
            let parent = parent_after_switch(acting, project, old)?;
            // From now on it lives by the right of whoever switched it. A session without a person keeps its agent.
            let (sponsor, token) = match (acting.principal, acting.person_behind()) {
                (Principal::ProjectToken(token), _) => (None, Some(token.id)),
                (_, Some(person)) => (Some(person.id), None),
                (_, None) if parent != old.parent => (None, None),
                (_, None) => (old.sponsor, old.token),
            };
            // The log must not say that a person is at work once a program has the token.
            let initiator = match acting.session() {
                _ if old.initiator != HUMAN => old.initiator,
                Some(own) => own.initiator,
                None if token.is_some() => TRIGGER,
                None => HUMAN,
            };
            let secret = new_secret();
            let new = Session {
                initiator,
                agent: agent.into(),
                digest: digest(secret.expose_secret()),
                behind,
                sponsor,
                token,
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
                initiator,
            );
            plan.write(Part::Session, new.id, update);
            plan.may_end_sessions();
            plan.record(
                event(acting, "session.switch", project, &new)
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
fn parent_after_switch(acting: &Acting, project: &Project, switched: &Session) -> Decided<Option<Id>> {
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
            event(acting, "session.switch", project, switched),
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
    id: Id,
    trigger: Option<&str>,
    lifetime: Time,
) -> Decided<StartedSession> {
    let token = if let Principal::ProjectToken(token) = acting.principal { Some(token.id) } else { None };
    if token.is_none() {
        acting.require_for(project, Permission::SessionStart, || format!("agent:{}", api::excerpt(&new.agent)))?;
    }
    acting.require_run(project, &new.agent)?;
    let channel = new.channel.as_deref().map(|channel| input::line("channel", channel, 200)).transpose()?;
    if channel.is_some() && token.is_none() {
        return Err(Problem::bad_field("channel", "Only a project token starts a channel's session.").into());
    }
    check_room(acting, project)?;

    let (parent, person, secret) = (acting.session(), acting.person_behind().map(|person| person.id), new_secret());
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
                CHANNEL
            } else if token.is_some() {
                TRIGGER
            } else {
                HUMAN
            },
            |parent| parent.initiator,
        ),
        started_by: acting.actor(),
        channel: channel.clone().or(parent.and_then(|parent| parent.channel.clone())),
        trigger: trigger.map(Into::into),
        creator: parent.map_or(person, |parent| parent.creator),
        behind: person,
        sponsor: person,
        token,
        source: acting.source_token(),
        parent: parent.map(|parent| parent.id),
        holds_personal: false,
        created_at: acting.now,
        expires_at: acting.now + lifetime,
        ended: None,
    };
    plan.write(Part::Session, id, insert(&session));
    if let Some(token) = acting.credential.filter(|token| channel.is_some() && token.channel != channel) {
        plan.write(
            Part::Credential,
            token.id,
            sql!("UPDATE credentials SET channel = $2 WHERE id = $1", token.id, channel),
        );
    }
    let started = view(acting.snapshot, &session, acting.now);
    plan.record(
        crate::audit::Event { initiator: session.initiator, ..event(acting, "session.start", project, &session) }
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

fn insert(session: &Session) -> crate::store::Statement {
    sql!(
        "INSERT INTO sessions (id, public_id, project_id, agent, digest, private, initiator, started_by, channel, trigger_slug, creator_id,
             behind_id, sponsor_id, token_id, parent_id, holds_personal, created_at, expires_at, source_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, 0, $16, $17, $18)",
        session.id,
        public_id(session.id),
        session.project,
        &session.agent,
        &session.digest,
        session.private,
        session.initiator,
        &session.started_by,
        session.channel.clone(),
        session.trigger.clone(),
        session.creator,
        session.behind,
        session.sponsor,
        session.token,
        session.parent,
        session.created_at,
        session.expires_at, session.source, )
}
