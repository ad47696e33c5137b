//! An agent's bundle, as the repository has it.

use super::commits::unverified;
use crate::Result;
use crate::kernel::snapshot::Tip;
use api::{BlueprintChange, Issue, Severity};
use blueprint::{FILE_NAME, Presence, Reading};
use manifest::Manifest;
use repo::Repository;
use std::collections::HashMap;

/// `commit` is `None` before a project's first.
pub fn read(repository: &Repository, commit: Option<&str>, folder: &str) -> Result<Reading> {
    let commit = commit.unwrap_or_default();
    let find = |path: &str| match repository.has_path(commit, &below(folder, path.trim_end_matches('/'))) {
        Ok(false) => Presence::Missing,
        _ => Presence::There,
    };
    Ok(reading(content(repository, Some(commit), folder)?.as_deref(), folder, &find))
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
pub(super) fn changes(
    repository: &Repository,
    before: &Tip,
    commit: &str,
    after: &Manifest,
) -> Result<Vec<BlueprintChange>> {
    const MOST_CHANGES: usize = 100;
    let mut known = HashMap::new();
    let mut changes = Vec::new();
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
