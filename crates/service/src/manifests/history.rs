//! An agent's past, read from the default branch's commits.

use crate::snapshot::locked;
use crate::store::sql;
use crate::{Caller, Result, Service, blocking, paging, unavailable};
use api::{AgentPatch, AgentVersion, List, ListQuery, Problem};
use manifest::{Agent, FILE_NAME, Manifest};
use policy::{AccessChange, Grant, GrantKind, Permission};
use repo::{Logged, Repository};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// After this long a page ends early, and its cursor leads on.
const LONGEST_SEARCH: Duration = Duration::from_millis(500);

/// The agents that each commit changed against its parent. That never changes, and spares parsing both.
#[derive(Default)]
pub struct ChangedAgents(Mutex<HashMap<Step, Vec<String>>>);

type Step = (String, Option<String>);

impl ChangedAgents {
    const MOST_COMMITS: usize = 20_000;
    const MOST_NAMES: usize = 20;

    fn rules_out(&self, commit: &Logged, agent: &String) -> bool {
        locked(&self.0).get(&(commit.id.clone(), commit.parent.clone())).is_some_and(|names| !names.contains(agent))
    }

    fn remember(&self, commit: &Logged, before: &Manifest, after: &Manifest) {
        let names: Vec<_> = before.changed_agents(after).take(Self::MOST_NAMES + 1).cloned().collect();
        let mut known = locked(&self.0);
        if known.len() >= Self::MOST_COMMITS {
            known.clear();
        }
        if names.len() <= Self::MOST_NAMES {
            known.insert((commit.id.clone(), commit.parent.clone()), names);
        }
    }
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
        let content = match self.repository.read(commit, FILE_NAME) {
            Err(repo::Error::NotAFile(_) | repo::Error::TooLarge(_)) => None,
            read => read.map_err(unavailable)?,
        };
        let manifest = Arc::new(Manifest::read_or_nothing(&content.unwrap_or_default()));
        Ok(self.last.insert((commit.clone(), manifest)).1.clone())
    }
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
        let (limit, cursor, name) = (paging::limit(query.limit)?, query.cursor.clone(), name.to_owned());
        let former_tips = self
            .0
            .store
            .fetch::<(String,)>(sql!("SELECT commit_id FROM former_tips WHERE project_id = $1", project.id));
        let former_tips = former_tips.await?.into_iter().map(|(commit,)| commit).collect();
        let (service, folder) = (self.clone(), self.0.repositories.folder(&project));
        blocking(move || {
            let (repository, began) = (Repository::open(&folder).map_err(unavailable)?, Instant::now());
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
            let present = project.tip.manifest.agents.get(&name);
            let mut page = List { items: Vec::new(), next: cursor.or(project.tip.commit.clone()) };
            while let Some(commit) =
                page.next.as_ref().filter(|_| page.items.len() < limit && began.elapsed() < LONGEST_SEARCH)
            {
                let logged = repository.logged(commit, FILE_NAME, &former_tips).map_err(unavailable)?;
                if logged.changes_file && !service.0.changed_agents.rules_out(&logged, &name) {
                    let sides = [versions.at(Some(&logged.id))?, versions.at(logged.parent.as_ref())?];
                    service.0.changed_agents.remember(&logged, &sides[1], &sides[0]);
                    let [after, before] = sides.each_ref().map(|side| side.agents.get(&name));
                    let [old, new] = [before, after].map(|side| side.map(|agent| agent.access(ceiling)));
                    let version = |change| AgentVersion {
                        revert: before
                            .zip(after)
                            .zip(present)
                            .and_then(|((old, new), present)| revert(old, new, present)),
                        commit: logged.id,
                        author: logged.author,
                        time: jiff::Timestamp::from_second(logged.seconds).unwrap_or_default(),
                        subject: logged.subject,
                        change,
                    };
                    page.items.extend(AccessChange::between(&name, old, new).map(version));
                }
                page.next = logged.parent;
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
            names.extend_from_slice(&present.ignored);
        }
        Some(reverted)
    });
    let enabled = (old.enabled != new.enabled && old.enabled != present.enabled).then_some(old.enabled);
    Some(AgentPatch { permissions, connectors, secrets, apps, enabled, ..AgentPatch::default() })
        .filter(|patch| *patch != AgentPatch::default())
}
