//! The rows that agents act through: sessions, queued runs, secrets, connectors and Backends.

use super::load::{Ids, Loader};
use super::{Id, Time};
use crate::sessions::INITIATORS;
use api::ConnectionKind;
use sqlx::any::AnyRow;
use sqlx::{FromRow, Row};

/// Stands for the project where a person's id would say whose a secret or connector is.
pub const SHARED: Id = 0;

/// The snapshot holds only those that haven't been marked as ended.
#[derive(Clone, PartialEq)]
pub struct Session {
    pub id: Id,
    pub project: Id,
    pub agent: String,
    pub digest: String,
    pub private: bool,
    pub initiator: &'static str,
    pub started_by: String,
    pub channel: Option<String>,
    pub trigger: Option<String>,
    /// The person whom it belongs to, for good.
    pub creator: Option<Id>,
    /// The same person, until someone else prompts or switches it.
    pub behind: Option<Id>,
    /// The person, or else the project token, whose right to run its agent keeps it alive.
    pub sponsor: Option<Id>,
    pub token: Option<Id>,
    /// The token with which it, or the first session above it, was started or last switched.
    pub source: Option<Id>,
    pub parent: Option<Id>,
    /// Its runtime was handed a personal secret when it last fetched its environment.
    pub holds_personal: bool,
    pub created_at: Time,
    pub expires_at: Time,
    pub ended: Option<String>,
}

#[derive(PartialEq)]
pub struct Run {
    pub id: Id,
    pub trigger: String,
    pub agent: String,
    pub queued_at: Time,
}

#[derive(PartialEq)]
pub struct Due {
    /// The expression and time zone that `next_at` was worked out from.
    pub schedule: String,
    pub next_at: Option<Time>,
}

#[derive(PartialEq)]
pub struct Secret {
    pub sealed: Vec<u8>,
    pub updated_at: Time,
    pub by_agent: bool,
}

#[derive(Clone, PartialEq)]
pub struct Connector {
    pub kind: Option<ConnectionKind>,
    pub url: String,
    pub header: Option<String>,
    pub sealed: Vec<u8>,
    pub by_agent: bool,
}

#[derive(PartialEq)]
pub struct Backend {
    pub id: Id,
    pub url: String,
    pub sealed: Vec<u8>,
}

impl FromRow<'_, AnyRow> for Session {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let initiator: String = row.try_get("initiator")?;
        Ok(Self {
            id: row.try_get("id")?,
            project: row.try_get("project_id")?,
            agent: row.try_get("agent")?,
            digest: row.try_get("digest")?,
            private: row.try_get::<i64, _>("private")? != 0,
            initiator: INITIATORS.into_iter().find(|known| *known == initiator).unwrap_or(INITIATORS[0]),
            started_by: row.try_get("started_by")?,
            channel: row.try_get("channel")?,
            trigger: row.try_get("trigger_slug")?,
            creator: row.try_get("creator_id")?,
            behind: row.try_get("behind_id")?,
            sponsor: row.try_get("sponsor_id")?,
            token: row.try_get("token_id")?,
            source: row.try_get("source_id")?,
            parent: row.try_get("parent_id")?,
            holds_personal: row.try_get::<i64, _>("holds_personal")? != 0,
            created_at: row.try_get("created_at")?,
            expires_at: row.try_get("expires_at")?,
            ended: row.try_get("ended")?,
        })
    }
}

impl Loader<'_> {
    pub(super) async fn load_sessions(&mut self, ids: Ids) -> sqlx::Result<()> {
        let sessions = self.rows("SELECT * FROM sessions WHERE ended IS NULL AND id BETWEEN $1 AND $2", &ids).await?;
        self.snapshot.sessions.replace(ids, sessions);
        Ok(())
    }

    pub(super) async fn load_runs(&mut self, ids: Ids) -> sqlx::Result<()> {
        let select =
            "SELECT project_id, id, slug, agent, queued_at FROM queued_runs WHERE project_id BETWEEN $1 AND $2 
                      ORDER BY queued_at, id";
        let runs = self
            .rows(select, &ids)
            .await?
            .into_iter()
            .map(|(project, id, trigger, agent, queued_at)| (project, Run { id, trigger, agent, queued_at }));
        self.set_in_projects(ids, runs, |project| &mut project.runs);
        Ok(())
    }

    pub(super) async fn load_schedules(&mut self, ids: Ids) -> sqlx::Result<()> {
        let rows = self.table::<(Id, String, _, _)>("schedules", "project_id, slug, schedule, next_at", &ids).await?;
        self.set_in_projects(
            ids,
            rows.into_iter().map(|(project, slug, schedule, next_at)| (project, (slug, Due { schedule, next_at }))),
            |project| &mut project.schedules,
        );
        Ok(())
    }

    pub(super) async fn load_secrets(&mut self, ids: Ids) -> sqlx::Result<()> {
        let select = "SELECT project_id, owner_id, name, sealed, updated_at, by_agent FROM secrets
            WHERE project_id BETWEEN $1 AND $2";
        let rows = self.rows::<(Id, Id, String, _, _, i64)>(select, &ids).await?.into_iter();
        self.set_in_projects(
            ids,
            rows.map(|(project, owner, name, sealed, updated_at, by_agent)| {
                (project, ((owner, name), Secret { sealed, updated_at, by_agent: by_agent != 0 }))
            }),
            |project| &mut project.secrets,
        );
        Ok(())
    }

    pub(super) async fn load_connectors(&mut self, ids: Ids) -> sqlx::Result<()> {
        let select = "SELECT project_id, owner_id, slug, kind, url, header, sealed, by_agent FROM connectors
            WHERE project_id BETWEEN $1 AND $2";
        let rows = self.rows::<(Id, Id, String, Option<String>, _, _, _, i64)>(select, &ids).await?.into_iter();
        let connectors = rows.map(|(project, owner, slug, kind, url, header, sealed, by_agent)| {
            let kind = kind.as_deref().and_then(ConnectionKind::parse);
            (project, ((owner, slug), Connector { kind, url, header, sealed, by_agent: by_agent != 0 }))
        });
        self.set_in_projects(ids, connectors, |project| &mut project.connectors);
        Ok(())
    }

    pub(super) async fn load_backends(&mut self, ids: Ids) -> sqlx::Result<()> {
        let rows = self
            .rows::<(Id, _, String, _, _)>(
                "SELECT project_id, id, name, url, sealed FROM backends WHERE project_id BETWEEN $1 AND $2",
                &ids,
            )
            .await?;
        self.set_in_projects(
            ids,
            rows.into_iter().map(|(project, id, name, url, sealed)| (project, (name, Backend { id, url, sealed }))),
            |project| &mut project.backends,
        );
        Ok(())
    }
}

/// One owner's rows, by name.
pub fn owned_by<T>(
    rows: &std::collections::BTreeMap<(Id, String), T>,
    owner: Id,
) -> impl Iterator<Item = (&String, &T)> {
    rows.range((owner, String::new())..)
        .take_while(move |((id, _), _)| *id == owner)
        .map(|((_, name), row)| (name, row))
}
