//! Sessions in the database.

use crate::kernel::snapshot::{Ids, Loader};
use crate::kernel::store::{Arg, Statement, sql};
use policy::{CredentialId, Id, Initiator, PersonId, ProjectId, Session, SessionFilter, SessionId, Time};
use sqlx::FromRow;

#[derive(FromRow)]
pub struct SessionRow {
    id: SessionId,
    project_id: ProjectId,
    agent: String,
    digest: String,
    private: i64,
    initiator: String,
    started_by: String,
    channel: Option<String>,
    trigger_slug: Option<String>,
    creator_id: Option<PersonId>,
    behind_id: Option<PersonId>,
    sponsor_id: Option<PersonId>,
    token_id: Option<CredentialId>,
    source_id: Option<CredentialId>,
    parent_id: Option<SessionId>,
    holds_personal: i64,
    created_at: Time,
    expires_at: Time,
    ended: Option<String>,
}

impl From<SessionRow> for Session {
    fn from(row: SessionRow) -> Self {
        Self {
            id: row.id,
            project: row.project_id,
            agent: row.agent,
            digest: row.digest,
            private: row.private != 0,
            initiator: Initiator::parse(&row.initiator).unwrap_or(Initiator::Human),
            started_by: row.started_by,
            channel: row.channel,
            trigger: row.trigger_slug,
            creator: row.creator_id,
            on_behalf_of: row.behind_id,
            sponsor: row.sponsor_id,
            project_token: row.token_id,
            source: row.source_id,
            parent: row.parent_id,
            holds_personal: row.holds_personal != 0,
            created_at: row.created_at,
            expires_at: row.expires_at,
            ended: row.ended,
        }
    }
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let select = "SELECT * FROM sessions WHERE ended IS NULL AND id BETWEEN $1 AND $2";
    let rows = loader.rows::<SessionRow>(select, &ids).await?;
    loader.snapshot.sessions.replace(ids, rows.into_iter().map(Into::into));
    Ok(())
}

pub fn insert(session: &Session) -> Statement {
    sql!(
        "INSERT INTO sessions (id, public_id, project_id, agent, digest, private, initiator, started_by, channel,
             trigger_slug, creator_id, behind_id, sponsor_id, token_id, parent_id, holds_personal, created_at,
             expires_at, source_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, 0, $16, $17, $18)",
        session.id,
        session.id.public(),
        session.project,
        &session.agent,
        &session.digest,
        session.private,
        session.initiator.key(),
        &session.started_by,
        session.channel.clone(),
        session.trigger.clone(),
        session.creator,
        session.on_behalf_of,
        session.sponsor,
        session.project_token,
        session.parent,
        session.created_at,
        session.expires_at,
        session.source,
    )
}

/// Adds the condition that a session matches one of `filters`.
pub fn push_any_of(select: &mut Statement, filters: &[SessionFilter]) {
    let condition = |filter: &SessionFilter| match *filter {
        SessionFilter::Any => (" OR true", None),
        SessionFilter::Shared => (" OR private = 0", None),
        SessionFilter::Is(id) => (" OR id = ?", Some(Arg::from(id))),
        SessionFilter::ChildOf(id) => (" OR parent_id = ?", Some(id.into())),
        SessionFilter::CreatedBy(id) => (" OR creator_id = ?", Some(id.into())),
        SessionFilter::SponsoredBy(id) => (" OR sponsor_id = ?", Some(id.into())),
        SessionFilter::RunByToken(id) => (" OR token_id = ?", Some(id.into())),
    };
    select.push(" AND (false", []);
    select.push_all(filters.iter().map(condition));
    select.push(")", []);
}
