//! Starting a session, and switching its agent.

use super::{CHANNEL, HUMAN, PromptRow, TRIGGER, checked_prompt, event, opened, plan_handover, require_running, view};
use crate::credentials::{digest, new_secret};
use crate::door::{Acting, Decided, Plan, Principal};
use crate::snapshot::{Id, Part, Project, Session, Time, new_id, public_id};
use crate::store::sql;
use crate::{Caller, Result, Service, input};
use api::{Code, NewSession, Problem, StartedSession, Visibility};
use policy::Permission;
use secrecy::ExposeSecret;
use serde_json::json;

/// So that a loop of children can't fill the server's memory.
const MOST_DEEP: usize = 16;
const MOST_RUNNING_IN_A_PROJECT: usize = 10_000;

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
            // From now on it lives by the right of whoever switched it. A session without a person keeps its agent.
            let (sponsor, token) = match (acting.principal, acting.person_behind()) {
                (Principal::ProjectToken(token), _) => (None, Some(token.id)),
                (_, Some(person)) => (Some(person.id), None),
                (_, None) => (old.sponsor, old.token),
            };
            let secret = new_secret();
            let new = Session {
                agent: agent.into(),
                digest: digest(secret.expose_secret()),
                behind,
                sponsor,
                token,
                ..old.clone()
            };
            let update = sql!(
                "UPDATE sessions SET agent = $2, digest = $3, sponsor_id = $4, token_id = $5 WHERE id = $1",
                new.id,
                agent,
                &new.digest,
                sponsor,
                token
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
    let sessions = &acting.snapshot.sessions;
    if std::iter::successors(acting.session(), |session| sessions.get(session.parent?).map(AsRef::as_ref)).count()
        >= MOST_DEEP
    {
        return Err(Code::TooLarge.because(format!("Sessions nest at most {MOST_DEEP} deep.")));
    }
    if sessions.len() >= MOST_RUNNING_IN_A_PROJECT
        && sessions.iter().filter(|session| session.project == project.id).count() >= MOST_RUNNING_IN_A_PROJECT
    {
        return Err(Code::TooManyTries
            .because(format!("This project has {MOST_RUNNING_IN_A_PROJECT} sessions running. Stop some first.")));
    }
    Ok(())
}

fn insert(session: &Session) -> crate::store::Statement {
    sql!(
        "INSERT INTO sessions (id, public_id, project_id, agent, digest, private, initiator, started_by, channel, trigger_slug, creator_id,
             behind_id, sponsor_id, token_id, parent_id, holds_personal, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, 0, $16, $17)",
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
        session.expires_at,
    )
}
