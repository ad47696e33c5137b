//! Connectors, the project's and people's own: a URL and a credential that sessions use and never see.

mod call;

use super::Ownership;
use super::ownership::{check_value, granted_to, inactive, require_may_replace};
use crate::kernel::door::{Acting, Decided, Plan, version_of};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Connector, Ids, Loader, Part, Project, owned_by};
use crate::kernel::store::sql;
use crate::runtime::ownership::check_room;
use crate::{Caller, Replaces, Result, Service};
use api::{Code, ConnectionKind, ConnectionPut, ConnectorPut, HeaderCredential, List, ListQuery, Problem, excerpt};
use http::{HeaderName, HeaderValue};
use policy::{GrantKind, Id, Operation, OwnerId, Permission, ProjectId, ResourceName};
use secrecy::ExposeSecret;
use serde_json::json;
use sqlx::FromRow;

impl Service {
    pub async fn list_connectors(
        &self,
        caller: &Caller,
        slug: &str,
        ownership: Ownership,
        query: &ListQuery,
        picked: &[String],
    ) -> Result<List<api::Connector>> {
        self.read(caller, |acting| {
            let (project, owner) =
                ownership.authorize(acting, slug, Permission::ConnectorRead, ResourceName::Project(slug.into()))?;
            let pager = Pager::new(query)?;
            let view = |(slug, connector): (&String, &Connector)| view(acting, project, slug, connector);
            let found =
                owned_by(&project.connectors, owner).filter(|(slug, connector)| pager.wants(slug, &[&connector.url]));
            let mut list = pager.page_of_lists(
                found.map(view),
                |connector| connector.agents.len(),
                |connector| connector.slug.clone(),
            );
            list.keep_picked(owned_by(&project.connectors, owner).filter(|(slug, _)| picked.contains(slug)).map(view));
            Ok(list)
        })
        .await
    }

    pub async fn set_connector(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        put: &ConnectorPut,
    ) -> Result<api::Connector> {
        self.change(caller, |acting, plan| {
            let (project, _) = authorize_write(acting, slug, connector, Ownership::Shared)?;
            let old = project.connectors.get(&(OwnerId::PROJECT, connector.into()));
            let mut new =
                self.checked_connector(project, OwnerId::PROJECT, connector, None, &put.url, put.credential.as_ref())?;
            require_may_replace(caller, old.is_some(), "slug", connector)?;
            old.map_or(Ok(()), |old| require_url_as_shown(caller, old))?;
            match old {
                Some(old) if !is_same_place(&old.url, &new.url) => {
                    require_may_move(caller, project, connector, old, &new)?;
                    drop_accounts(plan, project, connector, &old.url);
                }
                Some(old) if put.credential.is_none() => {
                    new = self.keeping_credential(project, connector, old, new.url)?
                }
                _ => {}
            }
            plan_connector(acting, plan, project, OwnerId::PROJECT, connector, &new)
        })
        .await
    }

    pub async fn set_connection(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        put: &ConnectionPut,
    ) -> Result<api::Connector> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::Read)?;
            let owner = acting.person()?.id.into();
            require_may_replace(
                caller,
                project.connectors.contains_key(&(owner, connector.into())),
                "slug",
                connector,
            )?;
            let shared = project
                .connectors
                .get(&(OwnerId::PROJECT, connector.into()))
                .filter(|_| put.kind == ConnectionKind::Account && acting.holds(project, Permission::ConnectorRead));
            let url = put.url.as_ref().filter(|url| !url.trim().is_empty()).or(shared.map(|shared| &shared.url));
            let url = url.ok_or_else(|| {
                Problem::bad_field(
                    "url",
                    "Give its URL. Only an account at one of the project's connectors can leave it out.",
                )
            })?;
            plan_connector(
                acting,
                plan,
                project,
                owner,
                connector,
                &self.checked_connector(project, owner, connector, Some(put.kind), url, Some(&put.credential))?,
            )
        })
        .await
    }

    pub async fn remove_connector(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        ownership: Ownership,
    ) -> Result<()> {
        self.change(caller, |acting, plan| {
            let (project, owner) = authorize_write(acting, slug, connector, ownership)?;
            let old = project.connectors.get(&(owner, connector.into())).ok_or_else(|| unknown(connector))?;
            plan.write(
                Part::Connectors(project.id),
                sql!(
                    "DELETE FROM connectors WHERE project_id = $1 AND owner_id = $2 AND slug = $3",
                    project.id,
                    owner,
                    connector
                ),
            );
            if ownership == Ownership::Shared {
                drop_accounts(plan, project, connector, &old.url);
            }
            plan.record(
                acting.attempt(project, Operation::ConnectorRemove, resource(connector)).deleting(recorded(old)),
            );
            Ok(())
        })
        .await
    }

    /// A credential is sealed to the URL that it was saved for, as that was spelled.
    fn keeping_credential(&self, project: &Project, slug: &str, old: &Connector, url: String) -> Result<Connector> {
        if old.header.is_none() || old.url == url {
            return Ok(Connector { url, ..old.clone() });
        }
        let context = |url| seal_context(project.id, OwnerId::PROJECT, slug, url);
        let value = self.vault.unseal(&context(&old.url), &old.sealed)?;
        let sealed = self.vault.seal(&context(&url), value.expose_secret())?;
        Ok(Connector { url, sealed, ..old.clone() })
    }

    fn checked_connector(
        &self,
        project: &Project,
        owner: OwnerId,
        slug: &str,
        kind: Option<ConnectionKind>,
        url: &str,
        credential: Option<&HeaderCredential>,
    ) -> Result<Connector> {
        if input::slug("slug", slug)? != slug {
            return Err(Problem::bad_field("slug", manifest::NAME_RULE));
        }
        let url = input::web_url(url)?;
        self.gateway.check(&url).map_err(|error| Problem::bad_field("url", format!("That URL {error}.")))?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err(Problem::bad_field(
                "url",
                "The URL is shown to people, so it can't have a query. Put a key into the credential.",
            ));
        }
        let Some(HeaderCredential { header, value }) = credential else {
            return Ok(Connector { kind, url: url.into(), header: None, sealed: Vec::new(), by_agent: false });
        };
        let frames_the_request = |name: &HeaderName| {
            ["host", "connection", "content-length", "transfer-encoding", "upgrade", "te"].contains(&name.as_str())
        };
        if !header.trim().parse().is_ok_and(|name| !frames_the_request(&name)) {
            return Err(Problem::bad_field(
                "header",
                "That is not a header that can carry a credential. Try `Authorization`.",
            ));
        }
        check_value("value", value.trim())?;
        HeaderValue::from_str(value.trim()).map_err(|_| Problem::bad_field("value", "A credential is one line."))?;
        let sealed = self.vault.seal(&seal_context(project.id, owner, slug, url.as_str()), value.trim())?;
        Ok(Connector { kind, url: url.into(), header: Some(header.trim().into()), sealed, by_agent: false })
    }
}

/// Whoever sets a connector's URL decides what the agents that call it are told.
fn authorize_write<'s>(
    acting: &Acting<'s>,
    slug: &str,
    connector: &str,
    ownership: Ownership,
) -> Decided<(&'s Project, OwnerId)> {
    let (project, owner) = ownership.authorize(acting, slug, Permission::ConnectorWrite, resource(connector))?;
    let callers = project.tip.manifest.agents.iter().filter(|(_, agent)| agent.declared.connectors.covers(connector));
    acting
        .require_may_steer(
            project,
            Permission::ConnectorWrite,
            callers.map(|(name, agent)| (name.as_str(), &agent.declared)),
        )
        .map_err(|failure| failure.adding("It may call this connector."))?;
    Ok((project, owner))
}

fn plan_connector(
    acting: &Acting,
    plan: &mut Plan,
    project: &Project,
    owner: OwnerId,
    slug: &str,
    new: &Connector,
) -> Decided<api::Connector> {
    let old = project.connectors.get(&(owner, slug.into()));
    let held = owned_by(&project.connectors, owner).map(|(slug, connector)| (slug, connector.sealed.len()));
    check_room("connectors", held, slug, new.sealed.len())?;
    let upsert = sql!(
        "INSERT INTO connectors (project_id, owner_id, slug, kind, url, header, sealed, by_agent)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (project_id, owner_id, slug)
         DO UPDATE SET kind = excluded.kind, url = excluded.url, header = excluded.header, sealed = excluded.sealed,
             by_agent = excluded.by_agent",
        project.id,
        owner,
        slug,
        new.kind.map(ConnectionKind::key),
        &new.url,
        new.header.clone(),
        new.sealed.clone(),
        acting.principal.is_autonomous(),
    );
    plan.write(Part::Connectors(project.id), upsert);
    plan.record(
        acting.attempt(project, Operation::ConnectorSet, resource(slug)).changing(old.map(recorded), recorded(new)),
    );
    Ok(view(acting, project, slug, new))
}

/// Calls go below a URL in the same way, with or without a `/` at its end.
fn is_same_place(url: &str, other: &str) -> bool {
    url.trim_end_matches('/') == other.trim_end_matches('/')
}

/// Otherwise a form that was left open would put the former URL back, and send a new credential there.
fn require_url_as_shown(caller: &Caller, present: &Connector) -> Result<()> {
    caller.precondition.require_as_previewed(|| version_of(&present.url)).map_err(|_| {
        let change = format!("Someone has changed its URL to `{}` since you looked.", excerpt(&present.url));
        Code::EditConflict.because(format!("{change} Nothing was saved. Check the URL, and save again.")).at("url")
    })
}

/// Refuses another URL for a caller who hasn't agreed to what that deletes.
fn require_may_move(caller: &Caller, project: &Project, slug: &str, old: &Connector, new: &Connector) -> Result<()> {
    let accounts = project.connectors.iter().filter(|((_, name), connector)| {
        name == slug && connector.kind == Some(ConnectionKind::Account) && is_same_place(&connector.url, &old.url)
    });
    let accounts = Some(accounts.count()).filter(|count| *count > 0);
    let accounts = accounts.map(|count| format!("{} there", api::count(count, "personal account")));
    let credential = (old.header.is_some() && new.header.is_none()).then(|| "its credential".to_owned());
    let deleted: Vec<_> = credential.into_iter().chain(accounts).collect();
    if deleted.is_empty() || caller.precondition.replaces == Replaces::Anything {
        return Ok(());
    }
    Err(Code::InUse.because(format!("Another URL deletes {}. Nothing is saved yet.", deleted.join(" and "))).at("url"))
}

/// People's accounts at a connector go when its URL does.
fn drop_accounts(plan: &mut Plan, project: &Project, slug: &str, url: &str) {
    plan.write(
        Part::Connectors(project.id),
        sql!(
            "DELETE FROM connectors WHERE project_id = $1 AND slug = $2 AND rtrim(url, '/') = $3 AND kind = 'account'",
            project.id,
            slug,
            url.trim_end_matches('/')
        ),
    );
}

fn seal_context(project: ProjectId, owner: OwnerId, slug: &str, url: &str) -> String {
    format!("connector {} {} {slug} {url}", project.raw(), owner.raw())
}

fn resource(slug: &str) -> ResourceName {
    ResourceName::Connector(excerpt(slug))
}

fn unknown(slug: &str) -> Problem {
    Code::NotFound.because(format!("There is no such connector `{}`.", excerpt(slug)))
}

/// Others can read the log, so it doesn't say where a person's own connection leads.
fn recorded(connector: &Connector) -> serde_json::Value {
    json!({
        "kind": connector.kind,
        "url": connector.kind.is_none().then_some(&connector.url),
        "has_credential": connector.header.is_some(),
    })
}

fn view(acting: &Acting, project: &Project, slug: &str, connector: &Connector) -> api::Connector {
    let agents = granted_to(acting, project, GrantKind::Connectors, slug);
    api::Connector {
        slug: slug.into(),
        kind: connector.kind,
        url: connector.url.clone(),
        header: connector.header.clone(),
        inactive_agents: inactive(acting, project, &agents),
        agents,
    }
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
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.rows::<ConnectorRow>("SELECT * FROM connectors WHERE project_id BETWEEN $1 AND $2", &ids).await?;
    let connectors = rows.into_iter().map(|row| {
        let connector = Connector {
            kind: row.kind.as_deref().and_then(ConnectionKind::parse),
            url: row.url,
            header: row.header,
            sealed: row.sealed,
            by_agent: row.by_agent != 0,
        };
        (row.project_id, ((row.owner_id, row.slug), connector))
    });
    loader.set_in_projects(ids, connectors, |project| &mut project.connectors);
    Ok(())
}
