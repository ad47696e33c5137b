//! Sessions: an agent at work, under a token that carries no copy of any grant.

mod prompts;
mod rows;
mod start;

pub use prompts::{NewPrompt, Prompts, checked_prompt};
pub use rows::load;
pub use start::plan_start;

use crate::kernel::door::{Acting, Decided, Plan, Resource};
use crate::kernel::snapshot::{Part, Project, Snapshot, now, timestamp};
use crate::kernel::store::sql;
use crate::kernel::{authority, paging};
use crate::{Caller, Result, Service};
use api::CommandEnd;
use api::{Code, Identity, List, ListQuery, Problem, Visibility, excerpt};
use policy::{Account, Action, Id, Operation, Permission, ResourceName, Session, SessionId, Time};
use rows::SessionRow;
use serde_json::json;

impl Service {
    pub async fn whoami(&self, caller: &Caller) -> Result<Identity> {
        self.read(caller, |acting| {
            let event = acting.event(Operation::Whoami, ResourceName::Account);
            let project = acting
                .principal
                .scope()
                .and_then(|id| acting.snapshot.projects.get(id))
                .map(|project| project.slug.clone());
            let identity = Identity {
                actor: event.actor.to_string(),
                on_behalf_of: event.on_behalf_of.clone(),
                session: event.session.map(Id::public),
                project,
            };
            acting.agent().inspect(|_| acting.note(event));
            Ok(identity)
        })
        .await
    }

    /// Newest first, without the private sessions that the caller can't open.
    pub async fn list_sessions(
        &self,
        caller: &Caller,
        slug: &str,
        agent: Option<&str>,
        query: &ListQuery,
    ) -> Result<List<api::Session>> {
        let find = self.read(caller, |acting| {
            let project = acting.project(slug, Permission::SessionRead)?;
            Ok((project.id, policy::visible_sessions(acting.facts(), acting.principal)))
        });
        let (project, visible) = find.await?;
        let limit = paging::limit(query.limit)?;
        let before = query
            .cursor
            .as_deref()
            .map(str::parse::<Time>)
            .transpose()
            .map_err(|_| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
        let mut select = sql!("SELECT * FROM sessions WHERE project_id = $1", project);
        select.push_all(agent.map(|agent| (" AND agent = ?", [excerpt(agent).into()])));
        if let Some(text) = &query.q {
            let pattern = format!("%{}%", excerpt(text.trim()).to_lowercase().replace(['%', '\\'], ""));
            select.push(" AND (agent || ' ' || started_by || ' ' || public_id) LIKE ?", [pattern.into()]);
        }
        select.push_all(before.map(|time| (" AND created_at < ?", [time.into()])));
        rows::push_any_of(&mut select, &visible);
        select.push(" ORDER BY created_at DESC LIMIT ?", [(limit as i64 + 1).into()]);
        let sessions: Vec<Session> =
            self.store.fetch::<SessionRow>(select).await?.into_iter().map(Into::into).collect();
        let snapshot = self.snapshot().await?;
        let now = now();
        Ok(paging::cut(sessions.iter().map(|session| view(&snapshot, session, now)), limit, |session| {
            session.created_at.as_microsecond().to_string()
        }))
    }

    pub async fn get_session(&self, caller: &Caller, slug: &str, id: &str) -> Result<api::Session> {
        let stored = self.stored_session(caller, id).await?;
        self.read(caller, |acting| {
            Ok(view(
                acting.snapshot,
                authorized_session(acting, slug, id, stored.as_ref(), Action::Under(Permission::SessionRead))?.1,
                acting.now,
            ))
        })
        .await
    }

    /// Its children end with it. Stopping one that has ended changes nothing.
    pub async fn stop_session(&self, caller: &Caller, slug: &str, id: &str, end: CommandEnd) -> Result<()> {
        let stored = self.stored_session(caller, id).await?;
        self.change(caller, |acting, plan| {
            let (project, session) =
                authorized_session(acting, slug, id, stored.as_ref(), Action::Under(Permission::SessionStop))?;
            if session.ended.is_none() && acting.snapshot.sessions.get(session.id).is_some() {
                let reported =
                    end.in_words().filter(|_| acting.may(Action::Renew, Resource::Session(project, session)));
                let reason = acting.facts().why_ended(session).or(reported.as_deref()).unwrap_or("It was stopped.");
                authority::end_session(plan, session, reason);
                plan.record(
                    acting.session_event(project, Operation::SessionStop, session).creating(json!({ "ended": reason })),
                );
            }
            Ok(())
        })
        .await
    }

    /// For whoever started it. Its own token can't, so that a stolen one is soon worth nothing.
    pub async fn renew_session(&self, caller: &Caller, slug: &str, id: &str) -> Result<api::Session> {
        let stored = self.stored_session(caller, id).await?;
        self.change(caller, |acting, plan| {
            let (project, session) = authorized_session(acting, slug, id, stored.as_ref(), Action::Renew)?;
            require_running(acting, session)?;
            let renewed = Session { expires_at: acting.now + self.session_lifetime, ..session.clone() };
            plan.write(
                Part::Session(session.id),
                sql!("UPDATE sessions SET expires_at = $2 WHERE id = $1", session.id, renewed.expires_at),
            );
            plan.record(acting.session_event(project, Operation::SessionRenew, session).changing(
                json!({ "expires_at": timestamp(session.expires_at) }),
                json!({ "expires_at": timestamp(renewed.expires_at) }),
            ));
            Ok(view(acting.snapshot, &renewed, acting.now))
        })
        .await
    }

    /// From the database, because the snapshot doesn't keep those that have ended.
    async fn stored_session(&self, caller: &Caller, id: &str) -> Result<Option<Session>> {
        self.authenticate(caller).await?;
        let select = sql!("SELECT * FROM sessions WHERE id = $1", SessionId::from_public(id));
        Ok(self.store.fetch::<SessionRow>(select).await?.pop().map(Into::into))
    }
}

/// A session that the caller may not see answers like one that isn't there.
fn authorized_session<'a>(
    acting: &Acting<'a>,
    slug: &str,
    id: &str,
    stored: Option<&'a Session>,
    action: Action,
) -> Decided<(&'a Project, &'a Session)> {
    let project = acting.own_project(slug)?;
    let session = stored.map(|stored| acting.snapshot.session(stored.id).unwrap_or(stored));
    let session = session
        .filter(|session| acting.may(Action::See, Resource::Session(project, session)))
        .ok_or_else(|| Code::NotFound.because(format!("There is no session `{}`.", excerpt(id))))?;
    acting.authorize(action, Resource::Session(project, session))?;
    Ok((project, session))
}

fn require_running(acting: &Acting, session: &Session) -> Result<()> {
    view(acting.snapshot, session, acting.now)
        .ended
        .map_or(Ok(()), |reason| Err(Code::SessionEnded.because(format!("This session has ended. {reason}"))))
}

fn view(snapshot: &Snapshot, session: &Session, now: Time) -> api::Session {
    let is_marked = snapshot.sessions.get(session.id).is_none() && session.created_at < now;
    let ended = session
        .ended
        .clone()
        .or_else(|| snapshot.at(now).why_ended(session).or(is_marked.then_some("It was stopped.")).map(Into::into));
    api::Session {
        id: session.id.public(),
        agent: session.agent.clone(),
        visibility: if session.private { Visibility::Private } else { Visibility::Shared },
        on_behalf_of: session.on_behalf_of.and_then(|id| snapshot.people.get(id)).map(|person| person.email.clone()),
        initiator: session.initiator.key().into(),
        started_by: session.started_by.clone(),
        channel: session.channel.clone(),
        trigger: session.trigger.clone(),
        parent: session.parent.map(Id::public),
        created_at: timestamp(session.created_at),
        expires_at: timestamp(session.expires_at),
        ended,
        environment_is_stale: session.holds_personal && session.on_behalf_of.is_none(),
    }
}

/// Once someone else has a say in a session, it and its children act for nobody, for good.
fn plan_handover(acting: &Acting, plan: &mut Plan, session: &Session) -> bool {
    let is_its_own_line = acting.session().is_some_and(|own| own.id == session.id || session.parent == Some(own.id));
    let is_creator = (acting.person_id().is_some() || is_its_own_line)
        && acting.person_behind().map(|person| person.id) == session.on_behalf_of;
    if session.on_behalf_of.is_none() || is_creator {
        return session.on_behalf_of.is_none();
    }
    for below in with_descendants(acting.snapshot, session) {
        plan.write(Part::Session(below.id), sql!("UPDATE sessions SET behind_id = NULL WHERE id = $1", below.id));
    }
    true
}

fn with_descendants<'s>(snapshot: &'s Snapshot, top: &Session) -> impl Iterator<Item = &'s Session> {
    let of_project = snapshot.sessions.iter().map(AsRef::as_ref).filter(|session| session.project == top.project);
    of_project.filter(|session| snapshot.lineage(session).any(|above| above.id == top.id))
}
