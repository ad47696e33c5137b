//! Each shared MCP connector's list of tools, and what is new in it since someone looked.

use super::rows::to_json;
use super::{Key, Ownership, authorize_write, failed, resource, shared_or_own, unknown, view};
use crate::kernel::audit::Event;
use crate::kernel::credentials::digest;
use crate::kernel::door::{Acting, Decided, version_of};
use crate::kernel::snapshot::{Connector, KnownTool, Part, Project, locked, now, owned_by};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, ConnectorDetail, ConnectorTest, ToolHint, ToolNews, ToolWithCallers};
use futures_util::StreamExt;
use itertools::Itertools;
use policy::{Account, Call, Operation, OwnerId, Permission, Protocol, Time};
use std::collections::HashMap;
use std::sync::Mutex;

const LIST_EVERY: Time = 300_000_000;
const MOST_CALLERS: usize = 20;

/// When this replica last asked each connector.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<Key, Listing>>);

/// With the URL and the sealed credential that the connector had then.
struct Listing {
    time: Time,
    url: String,
    sealed: Vec<u8>,
}

impl Service {
    pub async fn get_connector(&self, caller: &Caller, slug: &str, connector: &str) -> Result<ConnectorDetail> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::ConnectorRead)?;
            let found = shared_or_own(project, OwnerId::PROJECT, connector).ok_or_else(|| unknown(connector))?;
            let shown = view(acting, project, connector, found);
            let callers = shown
                .agents
                .iter()
                .filter_map(|name| Some((name, acting.snapshot.access(project, name)?.calls())))
                .collect_vec();
            let with_callers = |known: &KnownTool| {
                let call = Call::Tool(&known.tool.name);
                let able = callers.iter().filter(|(_, calls)| calls.granted.allows_call(connector, call));
                let [allowed, asking] = [false, true].map(|asks| {
                    let alike = able.clone().filter(|(_, calls)| {
                        calls.asked.iter().any(|asked| asked.asks_before(connector, call)) == asks
                    });
                    alike.take(MOST_CALLERS).map(|(name, _)| (*name).clone()).collect()
                });
                ToolWithCallers { tool: known.tool.clone(), allowed, asking }
            };
            let tools = found.known_tools().iter().map(with_callers).collect();
            Ok(ConnectorDetail { tools, version: version_of(&found.tools), connector: shown })
        })
        .await
    }

    /// The tools of those shared connectors that have any.
    pub async fn list_tools(&self, caller: &Caller, slug: &str) -> Result<HashMap<String, Vec<api::Tool>>> {
        self.read(caller, |acting| {
            let connectors = owned_by(&acting.project(slug, Permission::ConnectorRead)?.connectors, OwnerId::PROJECT);
            let tools = connectors
                .flat_map(|(slug, found)| found.known_tools().iter().map(|known| (slug.clone(), known.tool.clone())));
            Ok(tools.into_group_map())
        })
        .await
    }

    /// An MCP connector is asked for its tools, and an HTTP one gets a `GET` of its URL.
    pub async fn test_connector(&self, caller: &Caller, slug: &str, connector: &str) -> Result<ConnectorTest> {
        let find = self.read(caller, |acting| {
            let (project, found) = managed(acting, slug, connector)?;
            acting.note(acting.attempt(project, Operation::ConnectorTest, resource(connector)));
            Ok((Key::new(project, OwnerId::PROJECT, connector), found.clone()))
        });
        let (key, found) = find.await?;
        let tested = match found.protocol {
            Protocol::Mcp => {
                self.update_tools(&key, &found).await.map(|count| format!("It lists {}.", api::count(count, "tool")))
            }
            Protocol::Http => self.get_once(&key, &found).await,
        };
        Ok(ConnectorTest { works: tested.is_ok(), detail: tested.unwrap_or_else(|problem| problem.message) })
    }

    pub async fn review_tools(&self, caller: &Caller, slug: &str, connector: &str, version: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let (project, found) = managed(acting, slug, connector)?;
            if version_of(&found.tools) != version {
                return Err(Code::EditConflict
                    .because("Its tools have changed since you looked. Look at them again.")
                    .into());
            }
            let mut tools = found.known_tools().to_vec();
            let news = tools
                .iter_mut()
                .filter_map(|known| known.tool.news.take().map(|_| known.tool.name.clone()))
                .collect_vec();
            if !news.is_empty() {
                let update = sql!("UPDATE connectors SET tools = $1", to_json(&Some(tools)));
                plan.write(Part::Connectors(project.id), Key::new(project, OwnerId::PROJECT, connector).only(update));
            }
            plan.record(acting.attempt(project, Operation::ConnectorReview, resource(connector)).creating(news));
            Ok(())
        })
        .await
    }

    /// Those that are new or changed here, and each again after five minutes.
    pub(crate) async fn list_due_tools(&self) -> Result<()> {
        let snapshot = self.snapshot().await?;
        let mut due = Vec::new();
        for project in snapshot.projects.iter() {
            let of_mcp =
                owned_by(&project.connectors, OwnerId::PROJECT).filter(|(_, found)| found.protocol == Protocol::Mcp);
            for (slug, found) in of_mcp {
                let key = Key::new(project, OwnerId::PROJECT, slug);
                let mut listings = locked(&self.listings.0);
                if listings.get(&key).is_none_or(|last| (&last.sealed, &last.url) != (&found.sealed, &found.url)) {
                    listings.insert(
                        key.clone(),
                        Listing { time: now(), url: found.url.clone(), sealed: found.sealed.clone() },
                    );
                    due.push((key, found.clone()));
                }
            }
        }
        locked(&self.listings.0).retain(|_, last| now() - last.time < LIST_EVERY);
        // A failure shows in the connector's test, and to whoever calls it.
        let update = |(key, found): (Key, Connector)| async move { _ = self.update_tools(&key, &found).await };
        futures_util::stream::iter(due).map(update).buffer_unordered(16).count().await;
        Ok(())
    }

    async fn get_once(&self, key: &Key, connector: &Connector) -> Result<String> {
        let to = gateway::Destination::at(
            &connector.url.parse().map_err(unavailable)?,
            self.credential_of(key, connector).await?,
        );
        let answer = self.gateway.forward(to, http::Request::new(futures_util::stream::empty())).await;
        let error = match answer.map(|answer| answer.status()) {
            Ok(http::StatusCode::UNAUTHORIZED) => gateway::Error::Unauthorized,
            Ok(status) if status.is_server_error() => gateway::Error::Failed(format!("it answers {status}")),
            Ok(status) => return Ok(format!("It answers a `GET` of its URL with {status}.")),
            Err(error) => error,
        };
        Err(failed(&key.slug, &error))
    }

    /// Answers how many it has.
    async fn update_tools(&self, key: &Key, connector: &Connector) -> Result<usize> {
        let credential = self.credential_of(key, connector).await?;
        let listed = self.gateway.list_tools(&connector.url.parse().map_err(unavailable)?, credential).await;
        let listed = listed.map_err(|error| failed(&key.slug, &error))?;
        self.transact(|snapshot, plan| {
            let project = snapshot.projects.get(key.project);
            let present = project.and_then(|project| key.find(project));
            let present = present.filter(|present| (&present.url, present.protocol) == (&connector.url, Protocol::Mcp));
            let present = present.ok_or_else(|| Code::EditConflict.because("The connector was replaced meanwhile."))?;
            let tools = listed.iter().unique_by(|tool| &tool.name).map(|tool| known(&key.slug, tool, present));
            let tools = tools.sorted_by(|a, b| a.tool.name.cmp(&b.tool.name)).collect_vec();
            if present.tools.as_deref() != Some(&tools) {
                let event = Event::by_the_clock(Operation::ConnectorListTools, resource(&key.slug)).in_project(project);
                plan.write(
                    Part::Connectors(key.project),
                    key.only(sql!("UPDATE connectors SET tools = $1", to_json(&Some(&tools)))),
                );
                plan.record(event.changing(present.known_tools().len(), tools.len()));
            }
            Ok(tools.len())
        })
        .await
    }
}

/// For a person. An agent's test would be a call that no entry allows.
fn managed<'s>(acting: &Acting<'s>, slug: &str, connector: &str) -> Decided<(&'s Project, &'s Connector)> {
    let (project, owner) = authorize_write(acting, slug, connector, Ownership::Shared)?;
    acting.person()?;
    Ok((project, shared_or_own(project, owner, connector).ok_or_else(|| unknown(connector))?))
}

/// Nothing is news in a connector's first list.
fn known(slug: &str, listed: &gateway::mcp::Tool, before: &Connector) -> KnownTool {
    let digest = digest(&listed.definition);
    let name = api::excerpt(&listed.name);
    let news = match before.known_tools().iter().find(|known| known.tool.name == name) {
        Some(old) => old.tool.news.or((old.digest != digest).then_some(ToolNews::Changed)),
        None => before.tools.as_ref().map(|_| ToolNews::Added),
    };
    let hint =
        listed.is_read_only.then_some(ToolHint::ReadOnly).or(listed.is_destructive.then_some(ToolHint::Destructive));
    let tool = api::Tool { name, description: listed.description.chars().take(1_000).collect(), hint, news };
    KnownTool { tool, entry: Call::Tool(&listed.name).entry(slug), digest }
}
