//! Connectors, the project's and people's own: a URL and a credential that sessions use and never see.

mod call;
mod connect;
mod limit;
mod mcp;
mod rows;
mod settings;
mod tokens;
mod tools;
mod upload;

pub use connect::ConnectCallback;
pub use rows::load;
pub use tokens::TokenCache;
pub use tools::Listings;

use super::Ownership;
use super::ownership::{granted_to, inactive};
use crate::kernel::door::{Acting, Agent, Decided, Resource};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Connector, Project, owned_by};
use crate::{Caller, Result, Service};
use api::{Code, List, ListQuery, Problem, excerpt};
use itertools::Itertools;
use policy::{Action, Call, GrantKind, Id, OwnerId, Permission, ProjectId, Protocol, ResourceName};

/// Names one connector.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
struct Key {
    project: ProjectId,
    owner: OwnerId,
    slug: String,
}

impl Key {
    fn new(project: &Project, owner: OwnerId, slug: &str) -> Self {
        Self { project: project.id, owner, slug: slug.into() }
    }

    fn find<'p>(&self, project: &'p Project) -> Option<&'p Connector> {
        project.connectors.get(&(self.owner, self.slug.clone()))
    }

    fn seal_context(&self, url: &str) -> String {
        format!("connector {} {} {} {url}", self.project.raw(), self.owner.raw(), self.slug)
    }
}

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
}

/// The slugs of the MCP connectors of which an agent may call anything.
pub fn reached_by_mcp(acting: &Acting, agent: Agent) -> Vec<String> {
    let slugs = agent.owners().flat_map(|owner| owned_by(&agent.project.connectors, owner)).map(|(slug, _)| slug);
    let is_reached = |slug: &&String| {
        reached(agent, slug).is_some_and(|(_, connector)| connector.protocol == Protocol::Mcp)
            && acting.may(Action::Use, Resource::Connector(agent.project, slug, Call::Contact))
    };
    slugs.sorted().dedup().filter(is_reached).cloned().collect()
}

/// The connector that this name leads an agent's session to, whether or not it may call it.
fn reached<'s>(agent: Agent<'s>, slug: &str) -> Option<(OwnerId, &'s Connector)> {
    agent.owners().find_map(|owner| Some((owner, shared_or_own(agent.project, owner, slug)?)))
}

fn shared_or_own<'p>(project: &'p Project, owner: OwnerId, slug: &str) -> Option<&'p Connector> {
    project.connectors.get(&(owner, slug.into()))
}

/// Whoever sets a connector's URL decides what the agents that call it are told.
fn authorize_write<'s>(
    acting: &Acting<'s>,
    slug: &str,
    connector: &str,
    ownership: Ownership,
) -> Decided<(&'s Project, OwnerId)> {
    let (project, owner) = ownership.authorize(acting, slug, Permission::ConnectorWrite, resource(connector))?;
    let callers = project.tip.manifest.agents.iter().filter(|(_, agent)| agent.declared.connectors.mentions(connector));
    acting
        .require_may_steer(
            project,
            Permission::ConnectorWrite,
            callers.map(|(name, agent)| (name.as_str(), &agent.declared)),
        )
        .map_err(|failure| failure.adding("It may call this connector."))?;
    Ok((project, owner))
}

fn resource(slug: &str) -> ResourceName {
    ResourceName::Connector(excerpt(slug))
}

fn unknown(slug: &str) -> Problem {
    Code::NotFound.because(format!("There is no such connector `{}`.", excerpt(slug)))
}

fn failed(connector: &str, error: &gateway::Error) -> Problem {
    let code = if matches!(error, gateway::Error::TimedOut) { Code::UpstreamTimeout } else { Code::UpstreamFailed };
    code.because(format!("The connector `{connector}` {error}."))
}

fn view(acting: &Acting, project: &Project, slug: &str, connector: &Connector) -> api::Connector {
    let agents = granted_to(acting, project, GrantKind::Connectors, slug);
    api::Connector {
        slug: slug.into(),
        kind: connector.kind,
        url: connector.url.clone(),
        protocol: connector.protocol,
        header: connector.header.clone(),
        oauth2: connector.oauth.as_ref().map(oauth_view),
        failure: connector.failure.clone(),
        timeout_seconds: connector.timeout_seconds,
        limit: connector.limit,
        inactive_agents: inactive(acting, project, &agents),
        agents,
    }
}

fn oauth_view(client: &gateway::oauth::Client) -> api::OAuthClient {
    api::OAuthClient {
        token_url: client.token_url.to_string(),
        authorization_url: client.authorization_url.as_ref().map(url::Url::to_string),
        client_id: client.id.clone(),
        scopes: client.scopes.clone(),
    }
}
