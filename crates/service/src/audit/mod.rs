//! The audit log: what is recorded, and how. Nothing edits or removes an event.

mod export;
mod index;
mod query;

use crate::batch::Batcher;
use crate::snapshot::{Id, Person, Project, Time, now};
use crate::store::{Arg, Store, sql};
use crate::{Result, unavailable};
use api::{Code, excerpt};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde::Serialize;
use sqlx::AnyConnection;
use std::num::NonZeroU32;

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
    pub token: Option<String>,
    pub denied: Option<Code>,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Event {
    pub fn new(actor: String, action: &'static str, resource: String) -> Self {
        Self {
            time: now(),
            project: None,
            actor,
            action,
            resource,
            token: None,
            denied: None,
            before: None,
            after: None,
        }
    }

    pub fn anonymous(action: &'static str, resource: String) -> Self {
        Self::new(ANONYMOUS.into(), action, resource)
    }

    /// What a person does to their own account before they are signed in.
    pub fn own(person: &Person, action: &'static str) -> Self {
        Self::new(person.who(), action, person.who())
    }

    pub fn within(self, project: &Project) -> Self {
        Self { project: Some((project.id, project.slug.clone())), ..self }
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

    fn into_args(self) -> [Arg; 11] {
        let (project_id, project) = self.project.unzip();
        [
            self.time.into(),
            project_id.into(),
            project.into(),
            self.actor.into(),
            "human".into(),
            self.action.into(),
            self.resource.into(),
            self.token.into(),
            self.denied.map(|code| code.to_string()).into(),
            self.before.into(),
            self.after.into(),
        ]
    }
}

pub async fn append(events: Vec<Event>, connection: &mut AnyConnection) -> sqlx::Result<()> {
    let mut events = events.into_iter();
    while events.len() > 0 {
        // Only a few sizes of statement, so that each stays prepared.
        let rows = [64, 16, 4].into_iter().find(|rows| *rows <= events.len()).unwrap_or(1);
        let mut insert = sql!(
            "INSERT INTO events (time, project_id, project, actor, initiator, action, resource, token, code, before_change, after_change)"
        );
        let separators =
            std::iter::once(" VALUES (?,?,?,?,?,?,?,?,?,?,?)").chain(std::iter::repeat(",(?,?,?,?,?,?,?,?,?,?,?)"));
        insert.push_all(separators.zip(events.by_ref().take(rows).map(Event::into_args)));
        insert.execute(connection).await?;
    }
    Ok(())
}

/// Records what changes nothing else. Waiting requests share one transaction.
pub struct Recorder {
    batches: Batcher<Event, ()>,
    anonymous: DefaultDirectRateLimiter,
}

impl Recorder {
    pub fn new(store: Store) -> Self {
        let batches = Batcher::spawn(move |events| {
            let store = store.clone();
            async move {
                let (mut transaction, _) = store.begin_write().await.map_err(unavailable)?;
                append(events, &mut transaction).await.map_err(unavailable)?;
                transaction.commit().await.map_err(unavailable)
            }
        });
        Self {
            batches,
            anonymous: RateLimiter::direct(Quota::per_second(NonZeroU32::MIN).allow_burst(ANONYMOUS_BURST)),
        }
    }

    pub async fn record(&self, event: Event) -> Result<()> {
        self.batches.submit(event).await
    }

    pub async fn record_refusal(&self, event: Event) -> Result<()> {
        if event.actor == ANONYMOUS && self.anonymous.check().is_err() {
            return Err(Code::TooManyTries.because(
                "Too many requests have come without a valid credential. Check yours, and try again in a moment.",
            ));
        }
        self.record(event).await
    }
}
