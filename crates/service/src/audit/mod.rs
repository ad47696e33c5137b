//! The audit log: what is recorded, and how. Nothing edits an event, and only its age removes one.

mod export;
mod index;
mod query;
mod retention;
pub mod uses;

pub(crate) use export::csv;

use crate::batch::Batcher;
use crate::sessions::{HUMAN, TRIGGER};
use crate::snapshot::{Id, Person, Project, Session, Time, now, public_id};
use crate::store::{Arg, Store, sql};
use crate::{Result, unavailable};
use api::{Code, excerpt};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde::Serialize;
use sqlx::AnyConnection;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const ANONYMOUS: &str = "anonymous";
/// Refusals of callers whom nobody knows: this many at once, then one a second, for all together.
const ANONYMOUS_BURST: NonZeroU32 = NonZeroU32::MIN.saturating_add(199);

#[derive(Clone)]
pub struct Event {
    pub time: Time,
    pub project: Option<(Id, String)>,
    pub actor: String,
    pub action: &'static str,
    pub resource: String,
    pub on_behalf_of: Option<String>,
    pub initiator: &'static str,
    pub session: Option<String>,
    pub token: Option<String>,
    pub denied: Option<Code>,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The agent of this project whose access was tried, for the summary of its usage.
    pub agent: Option<String>,
}

impl Event {
    pub fn new(actor: String, action: &'static str, resource: String) -> Self {
        Self {
            time: now(),
            project: None,
            actor,
            action,
            resource,
            on_behalf_of: None,
            initiator: HUMAN,
            session: None,
            token: None,
            denied: None,
            before: None,
            after: None,
            agent: None,
        }
    }

    pub fn anonymous(action: &'static str, resource: String) -> Self {
        Self::new(ANONYMOUS.into(), action, resource)
    }

    /// What a person does to their own account before they are signed in.
    pub fn own(person: &Person, action: &'static str) -> Self {
        Self::new(person.who(), action, person.who())
    }

    /// What the server does by itself when its time has come.
    pub fn by_the_clock(action: &'static str, resource: String) -> Self {
        Self { initiator: TRIGGER, ..Self::new("operator".into(), action, resource) }
    }

    /// A consequence of this event, with the same actor.
    pub fn followed_by(&self, action: &'static str, resource: String) -> Self {
        Self { action, resource, denied: None, before: None, after: None, ..self.clone() }
    }

    pub fn about(self, session: &Session) -> Self {
        Self { session: Some(public_id(session.id)), ..self }
    }

    pub fn within(self, project: &Project) -> Self {
        let is_elsewhere = self.project.as_ref().is_some_and(|(id, _)| *id != project.id);
        Self { project: Some((project.id, project.slug.clone())), agent: self.agent.filter(|_| !is_elsewhere), ..self }
    }

    pub fn slug(&self) -> Option<&str> {
        self.project.as_ref().map(|(_, slug)| slug.as_str())
    }

    pub fn changing(self, before: impl Serialize, after: impl Serialize) -> Self {
        Self { before: serde_json::to_string(&before).ok(), after: serde_json::to_string(&after).ok(), ..self }
    }

    pub fn creating(self, after: impl Serialize) -> Self {
        self.changing((), after)
    }

    pub fn deleting(self, before: impl Serialize) -> Self {
        self.changing(before, ())
    }

    /// A refusal may name whatever the caller typed, so that is made short and printable.
    pub fn denied(self, code: Code) -> Self {
        Self { denied: Some(code), resource: excerpt(&self.resource), before: None, after: None, ..self }
    }

    fn into_args(self) -> [Arg; 14] {
        let is_a_check = || self.denied.is_some() || policy::Use::parse(self.action, &self.resource).is_some();
        let agent = self.agent.filter(|_| is_a_check());
        let (project_id, project) = self.project.unzip();
        [
            self.time.into(),
            project_id.into(),
            project.into(),
            self.actor.into(),
            self.on_behalf_of.into(),
            self.initiator.into(),
            self.action.into(),
            self.resource.into(),
            self.session.into(),
            self.token.into(),
            self.denied.map(|code| code.to_string()).into(),
            self.before.into(),
            self.after.into(),
            agent.into(),
        ]
    }
}

pub async fn append(events: Vec<Event>, connection: &mut AnyConnection) -> sqlx::Result<()> {
    let mut events = events.into_iter();
    while events.len() > 0 {
        // Only a few sizes of statement, so that each stays prepared.
        let rows = [64, 16, 4].into_iter().find(|rows| *rows <= events.len()).unwrap_or(1);
        let mut insert = sql!(
            "INSERT INTO events (time, project_id, project, actor, on_behalf_of, initiator, action, resource, session, token, code, before_change, after_change, agent)"
        );
        let separators = std::iter::once(" VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)")
            .chain(std::iter::repeat(",(?,?,?,?,?,?,?,?,?,?,?,?,?,?)"));
        insert.push_all(separators.zip(events.by_ref().take(rows).map(Event::into_args)));
        insert.execute(connection).await?;
    }
    Ok(())
}

/// Records what changes nothing else. Waiting requests share one transaction.
pub struct Recorder {
    /// Each input is its events, and the revision that they were decided at if that must still hold.
    batches: Batcher<(Vec<Event>, Option<i64>), i64>,
    anonymous: DefaultDirectRateLimiter,
    counts: Arc<[AtomicU64; 2]>,
}

impl Recorder {
    pub fn new(store: Store) -> Self {
        let counts = Arc::<[AtomicU64; 2]>::default();
        let shared = counts.clone();
        let batches = Batcher::spawn(move |inputs: Vec<(Vec<Event>, Option<i64>)>| {
            let (store, counts) = (store.clone(), shared.clone());
            async move {
                let (mut transaction, revision) = store.begin_write().await.map_err(unavailable)?;
                let current = inputs
                    .into_iter()
                    .filter(|(_, decided_at)| decided_at.is_none_or(|decided_at| decided_at == revision));
                let events: Vec<_> = current.flat_map(|(events, _)| events).collect();
                let (all, refused) = (events.len(), events.iter().filter(|event| event.denied.is_some()).count());
                append(events, &mut transaction).await.map_err(unavailable)?;
                transaction.commit().await.map_err(unavailable)?;
                counts[0].fetch_add((all - refused) as u64, Relaxed);
                counts[1].fetch_add(refused as u64, Relaxed);
                Ok(revision)
            }
        });
        Self {
            batches,
            counts,
            anonymous: RateLimiter::direct(Quota::per_second(NonZeroU32::MIN).allow_burst(ANONYMOUS_BURST)),
        }
    }

    pub fn counts(&self) -> [u64; 2] {
        self.counts.each_ref().map(|count| count.load(Relaxed))
    }

    pub async fn record(&self, events: Vec<Event>) -> Result<()> {
        if events.is_empty() { Ok(()) } else { self.batches.submit((events, None)).await.map(drop) }
    }

    /// False, and nothing recorded, if the database is no longer at `revision`.
    pub async fn record_if_at(&self, revision: i64, events: Vec<Event>) -> Result<bool> {
        Ok(self.batches.submit((events, Some(revision))).await? == revision)
    }

    pub async fn record_refusal(&self, event: Event) -> Result<()> {
        if event.actor == ANONYMOUS && self.anonymous.check().is_err() {
            return Err(Code::TooManyTries
                .because(
                    "Too many requests have come without a valid credential. Check yours, and try again in a moment.",
                )
                .at("credential"));
        }
        self.record(vec![event]).await
    }
}
