//! A connector as the database and the log have it.

use super::{Key, oauth_view, resource, view};
use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::snapshot::{Connector, Ids, Loader, Part, Project, owned_by};
use crate::kernel::store::{Statement, sql};
use crate::runtime::ownership::check_room;
use api::ConnectionKind;
use policy::{Operation, OwnerId, ProjectId, Protocol};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sqlx::FromRow;

pub(super) fn to_json(value: &Option<impl Serialize>) -> Option<String> {
    value.as_ref().map(|value| json!(value).to_string())
}

fn from_json<T: DeserializeOwned>(json: Option<String>) -> sqlx::Result<Option<T>> {
    json.map(|json| serde_json::from_str(&json)).transpose().map_err(sqlx::Error::decode)
}

impl Key {
    /// Ends a statement that is about its row.
    pub(super) fn only(&self, mut statement: Statement) -> Statement {
        let key = [self.project.into(), self.owner.into(), (&self.slug).into()];
        statement.push(" WHERE project_id = ? AND owner_id = ? AND slug = ?", key);
        statement
    }
}

pub(super) fn plan_connector(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    key: &Key,
    new: &Connector,
) -> Decided<api::Connector> {
    let held = owned_by(&project.connectors, key.owner).map(|(slug, connector)| (slug, connector.sealed.len()));
    check_room("connectors", held, &key.slug, new.sealed.len())?;
    let upsert = sql!(
        "INSERT INTO connectors (project_id, owner_id, slug, kind, url, header, sealed, by_agent,
             protocol, timeout_seconds, call_limit, tools, oauth, grant_id, failure)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
         ON CONFLICT (project_id, owner_id, slug) DO UPDATE
         SET kind = $4, url = $5, header = $6, sealed = $7, by_agent = $8, protocol = $9, timeout_seconds = $10,
             call_limit = $11, tools = $12, oauth = $13, grant_id = $14, failure = $15,
             tokens = CASE WHEN connectors.grant_id = $14 THEN connectors.tokens ELSE '' END,
             refreshing_until = CASE WHEN connectors.grant_id = $14 THEN connectors.refreshing_until ELSE 0 END",
        key.project,
        key.owner,
        &key.slug,
        new.kind.map(ConnectionKind::key),
        &new.url,
        new.header.clone(),
        new.sealed.clone(),
        acting.principal.is_autonomous(),
        new.protocol.key(),
        new.timeout_seconds.map(i64::from),
        to_json(&new.limit),
        to_json(&new.tools),
        to_json(&new.oauth),
        new.grant_id,
        new.failure.clone(),
    );
    plan.write(Part::Connectors(project.id), upsert);
    let event = acting.attempt(project, Operation::ConnectorSet, resource(&key.slug));
    plan.record(event.changing(key.find(project).map(recorded), recorded(new)));
    Ok(view(acting, project, &key.slug, new))
}

/// Others can read the log, so it doesn't say where a person's own connection leads.
pub(super) fn recorded(connector: &Connector) -> serde_json::Value {
    let is_shared = connector.kind.is_none();
    json!({
        "kind": connector.kind,
        "url": is_shared.then_some(&connector.url),
        "has_credential": connector.header.is_some(),
        "protocol": connector.protocol,
        "timeout_seconds": connector.timeout_seconds,
        "limit": connector.limit,
        "oauth2": connector.oauth.as_ref().filter(|_| is_shared).map(oauth_view),
    })
}

#[derive(FromRow)]
struct ConnectorRow {
    project_id: ProjectId,
    owner_id: OwnerId,
    slug: String,
    kind: Option<String>,
    url: String,
    header: Option<String>,
    sealed: Vec<u8>,
    by_agent: i64,
    protocol: String,
    timeout_seconds: Option<i64>,
    call_limit: Option<String>,
    tools: Option<String>,
    oauth: Option<String>,
    grant_id: i64,
    failure: Option<String>,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let select = "SELECT project_id, owner_id, slug, kind, url, header, sealed, by_agent, protocol, timeout_seconds,
        call_limit, tools, oauth, grant_id, failure FROM connectors WHERE project_id BETWEEN $1 AND $2";
    let rows = loader.rows::<ConnectorRow>(select, &ids).await?;
    let connectors = rows.into_iter().map(|row| {
        let connector = Connector {
            kind: row.kind.as_deref().and_then(ConnectionKind::parse),
            url: row.url,
            protocol: if row.protocol == Protocol::Mcp.key() { Protocol::Mcp } else { Protocol::Http },
            timeout_seconds: row.timeout_seconds.and_then(|seconds| seconds.try_into().ok()),
            limit: from_json(row.call_limit)?,
            header: row.header,
            sealed: row.sealed,
            oauth: from_json(row.oauth)?,
            grant_id: row.grant_id,
            failure: row.failure,
            tools: from_json(row.tools)?,
            by_agent: row.by_agent != 0,
        };
        Ok((row.project_id, ((row.owner_id, row.slug), connector)))
    });
    loader.set_in_projects(ids, connectors.collect::<sqlx::Result<Vec<_>>>()?, |project| &mut project.connectors);
    Ok(())
}
