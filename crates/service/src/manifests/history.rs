//! An agent's past, read from the default branch's commits.

use super::commits::tip_at;
use super::revert::{Revert, revert};
use crate::kernel::paging;
use crate::kernel::snapshot::locked;
use crate::kernel::store::{Arg, sql};
use crate::{Caller, Result, Service, unavailable};
use api::{AgentVersion, List, ListQuery, Problem, Proposed, excerpt};
use manifest::{Agent, FILE_NAME, Manifest};
use policy::{Abridged, AccessChange, Account, GrantKind, Item, Permission, PermissionSet, ProjectId, Transition};
use repo::{Logged, Repository};
use sqlx::FromRow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// After this long a page ends early, and its cursor leads on.
const LONGEST_SEARCH: Duration = Duration::from_millis(500);

const LONGEST_SUBJECT: usize = 1_000;
const MOST_IN_VAIN: usize = 50;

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
        (agent.description, agent.blueprint, agent.ignored, agent.runtime_keys) = Default::default();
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

#[derive(FromRow)]
struct MergeRow {
    merge_commit: String,
    number: i64,
    author: String,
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
            let ceiling = acting.snapshot.ceiling(project, name);
            Ok((project.clone(), (ceiling.permissions, ceiling.bounds.clone())))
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
        let project_id = project.id;
        let search = self.heavy(caller, move || {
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
                if let Some(former) = former_names.get(&(logged.id.clone(), name.clone())) {
                    let renamed = AccessChange { transition: Transition::Renamed, ..AccessChange::nothing(&name) };
                    page.items.push(AgentVersion { former_name: Some(former.clone()), ..version(&logged, renamed) });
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
                    page.items.extend(version_between(&logged, &name, &sides, present, &ceiling));
                }
                page.next = logged.parent;
            }
            if name != present_name {
                page.next = page.next.map(|commit| format!("{commit}-{name}"));
            }
            Ok(page)
        });
        let mut page = search.await?;
        self.name_proposers(project_id, &mut page.items).await?;
        Ok(page)
    }

    async fn name_proposers(&self, project: ProjectId, versions: &mut [AgentVersion]) -> Result<()> {
        let mut select =
            sql!("SELECT merge_commit, number, author FROM change_requests WHERE project_id = $1", project);
        select.push(" AND merge_commit IN (''", []);
        select.push_all(versions.iter().map(|version| (", ?", [Arg::from(&version.commit)])));
        select.push(")", []);
        for MergeRow { merge_commit, number, author } in self.store.fetch(select).await? {
            if let Some(version) = versions.iter_mut().find(|version| version.commit == merge_commit) {
                version.proposed = Some(Proposed { by: author, change_request: number });
            }
        }
        Ok(())
    }
}

fn version(logged: &Logged, change: AccessChange) -> AgentVersion {
    AgentVersion {
        commit: logged.id.clone(),
        author: excerpt(&logged.author),
        time: jiff::Timestamp::from_second(logged.seconds).unwrap_or_default(),
        subject: logged.subject.chars().take(LONGEST_SUBJECT).collect(),
        proposed: None,
        change,
        declared_in_vain: Vec::new(),
        undeclared_in_vain: Vec::new(),
        former_name: None,
        revert: None,
        not_reverted: Vec::new(),
    }
}

/// `None` if the commit left the agent's grants and its switch as they were.
fn version_between(
    logged: &Logged,
    name: &str,
    sides: &Sides,
    present: Option<&Agent>,
    (ceiling, bounds): &(Option<PermissionSet>, policy::Bounds),
) -> Option<AgentVersion> {
    let [after, before] = sides.each_ref().map(Option::as_ref);
    let [old, new] = [before, after].map(|side| side.map(|agent| policy::Access { bounds, ..agent.access(*ceiling) }));
    let change = Abridged::of(AccessChange::between(name, old, new)).changes.pop();
    let (Some(before), Some(after)) = (before, after) else { return Some(version(logged, change?)) };

    let is_written_otherwise = |kind| {
        let [old, new] = [before, after].map(|agent| agent.declared.grant(kind));
        !Item::beyond(kind, old, new).is_empty() || !Item::beyond(kind, new, old).is_empty()
    };
    let change =
        change.or_else(|| GrantKind::ALL.into_iter().any(is_written_otherwise).then(|| AccessChange::nothing(name)))?;
    let in_vain = |agent: &Agent, other: &Agent| {
        let access = policy::Access { bounds, ..agent.access(*ceiling) };
        let items = agent.declared.beyond(&other.declared).into_iter().filter(move |item| !access.reaches(item));
        let is_shown_as_blocked =
            |item: &Item| item.permission().is_some_and(|permission| change.blocked.contains(permission));
        items.filter(|item| !is_shown_as_blocked(item)).take(MOST_IN_VAIN).collect()
    };
    let Revert { patch, skipped } = present.map(|present| revert(before, after, present)).unwrap_or_default();
    Some(AgentVersion {
        declared_in_vain: in_vain(after, before),
        undeclared_in_vain: in_vain(before, after),
        revert: patch,
        not_reverted: skipped,
        ..version(logged, change)
    })
}
