//! Sessions: an agent at work, under a token that carries no copy of any grant.

mod prompts;
mod start;

pub use prompts::{PromptRow, checked_prompt};
pub use start::plan_start;

use crate::door::{Acting, Decided, Plan, Principal};
use crate::snapshot::{Id, Part, Project, Session, Snapshot, Time, public_id, timestamp};
use crate::store::{Arg, sql};
use crate::{Caller, Result, Service, authority, paging};
use api::{Code, Identity, List, ListQuery, Problem, Visibility, excerpt};
use policy::Permission;
use serde_json::json;

pub const HUMAN: &str = "human";
pub const TRIGGER: &str = "trigger";
pub const CHANNEL: &str = "channel";
pub const INITIATORS: [&str; 3] = [HUMAN, TRIGGER, CHANNEL];

impl Service {
    pub async fn whoami(&self, caller: &Caller) -> Result<Identity> {
        self.read(caller, |acting| {
            let event = acting.event("whoami", "account".into());
            let project =
                acting.scope().and_then(|id| acting.snapshot.projects.get(id)).map(|project| project.slug.clone());
            let identity = Identity {
                actor: event.actor.clone(),
                on_behalf_of: event.on_behalf_of.clone(),
                session: event.session.clone(),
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
        let (project, opens_all, person, own) = self
            .read(caller, |acting| {
                Ok((
                    acting.project(slug, Permission::SessionRead)?.id,
                    acting.is_admin(),
                    acting.person_id(),
                    acting.session().map(|session| session.id),
                ))
            })
            .await?;
        let limit = paging::limit(query.limit)?;
        let before = query
            .cursor
            .as_deref()
            .map(str::parse::<Time>)
            .transpose()
            .map_err(|_| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
        let mut select = sql!("SELECT * FROM sessions WHERE project_id = $1", project);
        select.push_all(
            [
                agent.map(|agent| (" AND agent = ?", vec![Arg::from(excerpt(agent))])),
                query.q.as_deref().map(|text| {
                    (
                        " AND (agent || ' ' || started_by || ' ' || public_id) LIKE ?",
                        vec![format!("%{}%", excerpt(text.trim()).to_lowercase().replace(['%', '\\'], "")).into()],
                    )
                }),
                before.map(|time| (" AND created_at < ?", vec![time.into()])),
                (!opens_all).then(|| {
                    (
                        " AND (private = 0 OR creator_id = ? OR id = ? OR parent_id = ?)",
                        vec![person.into(), own.into(), own.into()],
                    )
                }),
                Some((" ORDER BY created_at DESC LIMIT ?", vec![(limit as i64 + 1).into()])),
            ]
            .into_iter()
            .flatten(),
        );
        let sessions = self.0.store.fetch::<Session>(select).await?;
        let (snapshot, now) = (self.0.snapshots.current().await?, crate::snapshot::now());
        Ok(paging::cut(sessions.iter().map(|session| view(&snapshot, session, now)), limit, |session| {
            session.created_at.as_microsecond().to_string()
        }))
    }

    pub async fn get_session(&self, caller: &Caller, slug: &str, id: &str) -> Result<api::Session> {
        let stored = self.stored_session(caller, id).await?;
        self.read(caller, |acting| {
            Ok(view(acting.snapshot, opened(acting, slug, id, stored.as_ref(), Permission::SessionRead)?.1, acting.now))
        })
        .await
    }

    /// Its children end with it. Stopping one that has ended changes nothing.
    pub async fn stop_session(&self, caller: &Caller, slug: &str, id: &str) -> Result<()> {
        let stored = self.stored_session(caller, id).await?;
        self.change(caller, |acting, plan| {
            let (project, session) = opened(acting, slug, id, stored.as_ref(), Permission::SessionStop)?;
            if session.ended.is_none() && acting.snapshot.sessions.get(session.id).is_some() {
                let reason = acting.snapshot.why_ended(session, acting.now).unwrap_or("It was stopped.");
                authority::end_session(plan, session, reason);
                plan.record(event(acting, "session.stop", project, session).creating(json!({ "ended": reason })));
            }
            Ok(())
        })
        .await
    }

    /// For whoever started it. Its own token can't, so that a stolen one is soon worth nothing.
    pub async fn renew_session(&self, caller: &Caller, slug: &str, id: &str) -> Result<api::Session> {
        let stored = self.stored_session(caller, id).await?;
        self.change(caller, |acting, plan| {
            let (project, session) = opened(acting, slug, id, stored.as_ref(), Permission::SessionStart)?;
            let attempt = event(acting, "session.renew", project, session);
            if !is_its_runtime(acting, session) {
                return Err(acting.forbid(
                    Code::AgentNotAccessible,
                    "Only whoever started a session renews it.",
                    "Renew it with the token that started it.",
                    attempt,
                ));
            }
            require_running(acting, session)?;
            let renewed = Session { expires_at: acting.now + self.0.session_lifetime, ..session.clone() };
            plan.write(
                Part::Session,
                session.id,
                sql!("UPDATE sessions SET expires_at = $2 WHERE id = $1", session.id, renewed.expires_at),
            );
            plan.record(attempt.changing(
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
        Ok(self
            .0
            .store
            .fetch(sql!("SELECT * FROM sessions WHERE id = $1", Id::from_str_radix(id, 16).unwrap_or_default()))
            .await?
            .pop())
    }
}

/// A session that the caller may open. Itself and its runtime need no permission to read or stop it.
fn opened<'a>(
    acting: &Acting<'a>,
    slug: &str,
    id: &str,
    stored: Option<&'a Session>,
    permission: Permission,
) -> Decided<(&'a Project, &'a Session)> {
    let project = acting.own_project(slug)?;
    let session = stored.map(|stored| acting.snapshot.sessions.get(stored.id).map_or(stored, AsRef::as_ref));
    let session = session
        .filter(|session| session.project == project.id && is_visible(acting, session))
        .ok_or_else(|| Code::NotFound.because(format!("There is no session `{}`.", excerpt(id))))?;
    let is_free = is_own(acting, session) && (permission != Permission::SessionStart || acting.agent().is_none());
    if !is_free {
        acting.require_for(project, permission, || format!("session:{}", public_id(session.id)))?;
    }
    Ok((project, session))
}

/// Whether they may know of it at all. Opening it may also take a permission.
pub fn is_visible(acting: &Acting, session: &Session) -> bool {
    let is_open_to_them = match acting.principal {
        Principal::ProjectToken(_) => false,
        Principal::Agent(_) => !session.private,
        Principal::Person(person) => !session.private || acting.is_admin() || session.creator == Some(person.id),
        Principal::Operator => true,
    };
    is_open_to_them || is_own(acting, session)
}

fn is_own(acting: &Acting, session: &Session) -> bool {
    acting.session().is_some_and(|own| own.id == session.id) || is_its_runtime(acting, session)
}

fn is_its_runtime(acting: &Acting, session: &Session) -> bool {
    match acting.principal {
        Principal::Operator => false,
        Principal::Person(person) => session.sponsor == Some(person.id),
        Principal::Agent(agent) => agent.session.is_some_and(|own| session.parent == Some(own.id)),
        Principal::ProjectToken(token) => session.token == Some(token.id),
    }
}

fn require_running(acting: &Acting, session: &Session) -> Result<()> {
    view(acting.snapshot, session, acting.now)
        .ended
        .map_or(Ok(()), |reason| Err(Code::SessionEnded.because(format!("This session has ended. {reason}"))))
}

fn event(acting: &Acting, action: &'static str, project: &Project, session: &Session) -> crate::audit::Event {
    let event = acting.attempt(project, action, format!("agent:{}", session.agent));
    if acting.session().is_some() { event } else { event.about(session) }
}

fn view(snapshot: &Snapshot, session: &Session, now: Time) -> api::Session {
    let is_marked = snapshot.sessions.get(session.id).is_none() && session.created_at < now;
    let ended = session
        .ended
        .clone()
        .or_else(|| snapshot.why_ended(session, now).or(is_marked.then_some("It was stopped.")).map(Into::into));
    api::Session {
        id: public_id(session.id),
        agent: session.agent.clone(),
        visibility: if session.private { Visibility::Private } else { Visibility::Shared },
        on_behalf_of: session.behind.and_then(|id| snapshot.people.get(id)).map(|person| person.email.clone()),
        initiator: session.initiator.into(),
        started_by: session.started_by.clone(),
        channel: session.channel.clone(),
        trigger: session.trigger.clone(),
        parent: session.parent.map(public_id),
        created_at: timestamp(session.created_at),
        expires_at: timestamp(session.expires_at),
        ended,
        environment_is_stale: session.holds_personal && session.behind.is_none(),
    }
}

/// Once someone else has a say in a session, it and its children act for nobody, for good.
fn plan_handover(acting: &Acting, plan: &mut Plan, session: &Session) -> bool {
    let is_its_own_line = acting.session().is_some_and(|own| own.id == session.id || session.parent == Some(own.id));
    let is_creator = (acting.person_id().is_some() || is_its_own_line)
        && acting.person_behind().map(|person| person.id) == session.behind;
    if session.behind.is_none() || is_creator {
        return session.behind.is_none();
    }
    for below in with_descendants(acting.snapshot, session) {
        plan.write(Part::Session, below.id, sql!("UPDATE sessions SET behind_id = NULL WHERE id = $1", below.id));
    }
    true
}

fn with_descendants<'s>(snapshot: &'s Snapshot, top: &Session) -> impl Iterator<Item = &'s Session> {
    let of_project = snapshot.sessions.iter().map(AsRef::as_ref).filter(|session| session.project == top.project);
    of_project.filter(|session| snapshot.lineage(session).any(|above| above.id == top.id))
}
