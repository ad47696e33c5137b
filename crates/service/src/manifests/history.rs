//! An agent's past, read from the default branch's commits.

use super::commits::tip_at;
use crate::kernel::paging;
use crate::kernel::snapshot::locked;
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, unavailable};
use api::{AgentPatch, AgentVersion, List, ListQuery, Problem, excerpt};
use manifest::{Agent, FILE_NAME, Manifest};
use policy::{Abridged, AccessChange, Account, Grant, GrantKind, Permission, Transition};
use repo::{Logged, Repository};
use sqlx::FromRow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// After this long a page ends early, and its cursor leads on.
const LONGEST_SEARCH: Duration = Duration::from_millis(500);

const LONGEST_SUBJECT: usize = 1_000;

/// One agent after a commit, and before it.
type Sides = [Option<Agent>; 2];
/// A commit, and its parent.
type Step = (String, Option<String>);

/// The agents that each commit changed against its parent. That never changes, and spares parsing both.
#[derive(Default)]
pub struct ChangedAgents(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    steps: HashMap<Step, Vec<(String, Sides)>>,
    bytes: usize,
}

impl ChangedAgents {
    const MOST_BYTES: usize = 16 << 20;
    const MOST_AGENTS: usize = 20;

    /// Neither side is there if the commit left the agent as it was.
    fn recall(&self, commit: &Logged, agent: &str) -> Option<Sides> {
        let known = locked(&self.0);
        let changed = known.steps.get(&(commit.id.clone(), commit.parent.clone()))?;
        Some(changed.iter().find(|(name, _)| name == agent).map(|(_, sides)| sides.clone()).unwrap_or_default())
    }

    fn remember(&self, commit: &Logged, manifests: &[Arc<Manifest>; 2]) {
        let names = manifests[1].changed_agents(&manifests[0]).take(Self::MOST_AGENTS + 1);
        let changed: Vec<_> = names.map(|name| (name.clone(), sides(manifests, name))).collect();
        if changed.len() > Self::MOST_AGENTS {
            return;
        }
        let agents = changed.iter().flat_map(|(_, sides)| sides).flatten();
        let listed = agents.flat_map(|agent| GrantKind::ALL.map(|kind| agent.declared.grant(kind).listed())).flatten();
        let bytes = (changed.len() + 1) * size_of::<Sides>()
            + listed.map(|name| size_of::<String>() + name.len()).sum::<usize>();
        let mut known = locked(&self.0);
        if known.bytes + bytes > Self::MOST_BYTES {
            *known = Remembered::default();
        }
        known.bytes += bytes;
        known.steps.insert((commit.id.clone(), commit.parent.clone()), changed);
    }
}

fn sides(manifests: &[Arc<Manifest>; 2], name: &str) -> Sides {
    let access_alone = |agent: &Agent| {
        let mut agent = agent.clone();
        (agent.description, agent.blueprint, agent.ignored) = Default::default();
        agent
    };
    manifests.each_ref().map(|manifest| manifest.agents.get(name).map(access_alone))
}

/// Keeps the manifest that it read last, since one commit's parent is the next one's own.
struct Versions<'r> {
    repository: &'r Repository,
    last: Option<(String, Arc<Manifest>)>,
}

impl Versions<'_> {
    fn at(&mut self, commit: Option<&String>) -> Result<Arc<Manifest>> {
        let Some(commit) = commit else { return Ok(Arc::default()) };
        if let Some((_, manifest)) = self.last.as_ref().filter(|(last, _)| last == commit) {
            return Ok(manifest.clone());
        }
        let manifest = tip_at(self.repository, Some(commit.clone()))?.manifest;
        Ok(self.last.insert((commit.clone(), manifest)).1.clone())
    }
}

#[derive(FromRow)]
struct RenameRow {
    commit_id: String,
    agent: String,
    former: String,
}

impl Service {
    pub async fn agent_history(
        &self,
        caller: &Caller,
        slug: &str,
        name: &str,
        query: &ListQuery,
    ) -> Result<List<AgentVersion>> {
        let find = self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            Ok((project.clone(), acting.snapshot.ceiling(project, name).permissions))
        });
        let (project, ceiling) = find.await?;
        let limit = paging::limit(query.limit)?;
        let present_name = name.to_owned();
        // A cursor is a commit and, behind a rename, the name that the agent had there.
        let (cursor, mut name) =
            match query.cursor.as_deref().map(|cursor| cursor.split_once('-').unwrap_or((cursor, name))) {
                Some((commit, name)) => (Some(commit.to_owned()), name.to_owned()),
                None => (None, name.to_owned()),
            };
        let renames = sql!("SELECT commit_id, agent, former FROM renames WHERE project_id = $1", project.id);
        let renames = self.store.fetch::<RenameRow>(renames).await?.into_iter();
        let former_names: HashMap<_, _> = renames.map(|row| ((row.commit_id, row.agent), row.former)).collect();
        let former_tips = self
            .store
            .fetch_column::<String>(sql!("SELECT commit_id FROM former_tips WHERE project_id = $1", project.id));
        let former_tips = former_tips.await?.into_iter().collect();
        let service = self.clone();
        let folder = self.repositories.folder(&project);
        self.heavy(caller, move || {
            let repository = Repository::open(&folder).map_err(unavailable)?;
            let began = Instant::now();
            let is_on_main = |cursor: &String| {
                project
                    .tip
                    .commit
                    .iter()
                    .any(|tip| cursor.len() == 40 && repository.contains(tip, cursor).unwrap_or(false))
            };
            if !cursor.iter().all(is_on_main) {
                return Err(Problem::bad_field("cursor", paging::BAD_CURSOR));
            }
            let mut versions = Versions {
                repository: &repository,
                last: project.tip.commit.clone().map(|tip| (tip, project.tip.manifest.clone())),
            };
            let present = project.tip.manifest.agents.get(&present_name);
            let mut page = List { items: Vec::new(), next: cursor.or(project.tip.commit.clone()) };
            while let Some(commit) =
                page.next.as_ref().filter(|_| page.items.len() < limit && began.elapsed() < LONGEST_SEARCH)
            {
                let logged = repository.logged(commit, FILE_NAME, &former_tips).map_err(unavailable)?;
                let version = |change, former_name, revert| AgentVersion {
                    commit: logged.id.clone(),
                    author: excerpt(&logged.author),
                    time: jiff::Timestamp::from_second(logged.seconds).unwrap_or_default(),
                    subject: logged.subject.chars().take(LONGEST_SUBJECT).collect(),
                    change,
                    former_name,
                    revert,
                };
                if let Some(former) = former_names.get(&(logged.id.clone(), name.clone())) {
                    let renamed = AccessChange { transition: Transition::Renamed, ..AccessChange::nothing(&name) };
                    page.items.push(version(renamed, Some(former.clone()), None));
                    name.clone_from(former);
                } else if logged.changes_file {
                    let sides = match service.changed_agents.recall(&logged, &name) {
                        Some(sides) => sides,
                        None => {
                            let manifests = [versions.at(Some(&logged.id))?, versions.at(logged.parent.as_ref())?];
                            service.changed_agents.remember(&logged, &manifests);
                            sides(&manifests, &name)
                        }
                    };
                    let [after, before] = sides.each_ref().map(Option::as_ref);
                    let [old, new] = [before, after].map(|side| side.map(|agent| agent.access(ceiling)));
                    let undo = || revert(before?, after?, present?);
                    let change = Abridged::of(AccessChange::between(&name, old, new)).changes.pop();
                    page.items.extend(change.map(|change| version(change, None, undo())));
                }
                page.next = logged.parent;
            }
            if name != present_name {
                page.next = page.next.map(|commit| format!("{commit}-{name}"));
            }
            Ok(page)
        })
        .await
    }
}

fn revert(old: &Agent, new: &Agent, present: &Agent) -> Option<AgentPatch> {
    let [permissions, connectors, secrets, apps] = GrantKind::ALL.map(|kind| {
        let [old, new, now] = [old, new, present].map(|agent| agent.declared.grant(kind));
        let mut reverted = match (old, new, now) {
            (Grant::Only(had), Grant::Only(_), Grant::Only(has)) => {
                let kept = has.iter().filter(|name| old.covers(name) || !new.covers(name));
                Grant::Only(
                    kept.chain(had.iter().filter(|name| !new.covers(name) && !now.covers(name))).cloned().collect(),
                )
            }
            _ if new == now => old.clone(),
            // A later commit replaced the whole grant, so nothing of this one is left to take back.
            _ => return None,
        };
        if reverted == *now {
            return None;
        }
        if let (GrantKind::Permissions, Grant::Only(names)) = (kind, &mut reverted) {
            *names = names.iter().chain(&present.ignored).cloned().collect();
        }
        Some(reverted)
    });
    let enabled = (old.enabled != new.enabled && old.enabled != present.enabled).then_some(old.enabled);
    Some(AgentPatch { permissions, connectors, secrets, apps, enabled, ..AgentPatch::default() })
        .filter(|patch| *patch != AgentPatch::default())
}
