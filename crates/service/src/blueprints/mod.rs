//! An agent's bundle, as the repository has it.

mod runtime;

use crate::manifests::unverified;
use crate::snapshot::Tip;
use crate::{Caller, Result, Service, agents, unavailable};
use api::{BlueprintChange, Code, Issue, Severity};
use blueprint::{Blueprint, FILE_NAME, Presence, Reading, Report};
use manifest::Manifest;
use policy::Permission;
use repo::Repository;
use std::collections::HashMap;

#[derive(serde::Serialize)]
pub struct AgentBlueprint {
    pub folder: String,
    pub blueprint: Blueprint,
    pub issues: Vec<Issue>,
    /// Null while no runtime is connected.
    pub runtime: Option<Report>,
    /// Why the caller may not change its settings, and why not use its controls.
    pub cannot_set: Option<String>,
    pub cannot_control: Option<String>,
}

impl Service {
    pub async fn get_blueprint(&self, caller: &Caller, slug: &str, agent: &str) -> Result<AgentBlueprint> {
        let find = self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let declared =
                project.tip.manifest.agents.get(agent).ok_or_else(|| agents::unknown(project, agent, true))?;
            let none = || {
                Code::NotFound
                    .because(format!("`{agent}` has no blueprint. Name its folder as `agents.{agent}.blueprint`."))
            };
            let cannot = [true, false].map(|sets| {
                let refusal =
                    runtime::authorize(&acting.as_if(acting.principal), project, agent, sets).err()?.into_problem();
                Some(format!("{} {}", refusal.message, refusal.fix.unwrap_or_default()))
            });
            Ok((project.clone(), declared.blueprint.clone().ok_or_else(none)?, cannot))
        });
        let (project, folder, [cannot_set, cannot_control]) = find.await?;
        let (path, commit, bundle) = (self.0.repositories.folder(&project), project.tip.commit.clone(), folder.clone());
        let read = self.heavy(caller, move || {
            let repository = Repository::open(&path).map_err(unavailable)?;
            let commit = commit.unwrap_or_default();
            let find = |path: &str| match repository.has_path(&commit, &below(&bundle, path.trim_end_matches('/'))) {
                Ok(false) => Presence::Missing,
                _ => Presence::There,
            };
            Ok(reading(content(&repository, Some(&commit), &bundle)?.as_deref(), &bundle, &find))
        });
        let Reading { blueprint, issues } = read.await?;
        Ok(AgentBlueprint {
            folder,
            blueprint,
            issues,
            runtime: self.connected(&project, agent).await?,
            cannot_set,
            cannot_control,
        })
    }
}

fn below(folder: &str, path: &str) -> String {
    if folder == "." { path.into() } else { format!("{folder}/{path}") }
}

fn content(repository: &Repository, commit: Option<&str>, folder: &str) -> Result<Option<Vec<u8>>> {
    match commit.map_or(Ok(None), |commit| repository.read(commit, &below(folder, FILE_NAME))) {
        Err(repo::Error::NotAFile(_) | repo::Error::TooLarge(_)) => Ok(None),
        read => read.map_err(unverified),
    }
}

fn reading(content: Option<&[u8]>, folder: &str, find: &dyn Fn(&str) -> Presence) -> Reading {
    content.map_or_else(
        || {
            let message = format!("`main` has no regular file `{}`.", below(folder, FILE_NAME));
            let issue =
                Issue { path: String::new(), message, severity: Severity::Error, line: 1, column: 1, length: 0 };
            Reading { issues: vec![issue], ..Reading::default() }
        },
        |content| Reading::new(content, find),
    )
}

/// Each agent whose bundle's manifest differs at `commit`, which has the agents of `after`.
pub(crate) fn changes(
    repository: &Repository,
    before: &Tip,
    commit: &str,
    after: &Manifest,
) -> Result<Vec<BlueprintChange>> {
    const MOST_CHANGES: usize = 100;
    let (mut known, mut changes) = (HashMap::new(), Vec::new());
    for (agent, folder) in after.agents.iter().filter_map(|(name, agent)| Some((name, agent.blueprint.as_deref()?))) {
        let former = before.manifest.agents.get(agent).and_then(|agent| agent.blueprint.as_deref());
        if changes.len() == MOST_CHANGES {
            break;
        }
        if let std::collections::hash_map::Entry::Vacant(entry) = known.entry((former, folder)) {
            let old = former.map_or(Ok(None), |former| content(repository, before.commit.as_deref(), former))?;
            let new = content(repository, Some(commit), folder)?;
            entry.insert((old != new).then(|| {
                let [old, new] = [old, new].map(|side| reading(side.as_deref(), folder, &|_| Presence::There));
                let (secrets, bindings) = new.blueprint.asks_beyond(&old.blueprint);
                BlueprintChange {
                    agent: String::new(),
                    version: new.blueprint.version.clone(),
                    secrets: secrets.iter().map(|secret| secret.in_words()).collect(),
                    bindings: bindings.iter().map(|binding| binding.in_words()).collect(),
                    errors: new.issues.iter().filter(|issue| issue.is_error()).count(),
                }
            }));
        }
        changes
            .extend(known[&(former, folder)].clone().map(|change| BlueprintChange { agent: agent.clone(), ..change }));
    }
    Ok(changes)
}
