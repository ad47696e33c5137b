//! What git itself would let through, and would harm the repository or those who clone it.

use crate::{Result, unavailable};
use api::{Code, Problem, excerpt};
use itertools::Itertools;
use policy::DEFAULT_BRANCH;
use repo::{RefMove, Repository};
use std::collections::{BTreeMap, HashSet};

const MOST_REFS: usize = 100_000;

pub fn refused_ref(name: &str, why: &str) -> Problem {
    Code::RefRefused.because(format!("`{}` {why}.", excerpt(name)))
}

/// A ref is a file, so no two may differ only in case, and none may be another's folder.
pub fn check_names(moves: &[RefMove], refs: &BTreeMap<String, String>) -> Result<()> {
    if let Some(name) = moves.iter().map(|moved| &moved.name).duplicates().next() {
        return Err(refused_ref(name, "is pushed twice"));
    }
    if let Some(stale) = moves.iter().find(|moved| refs.get(&moved.name) != moved.old.as_ref()) {
        return Err(
            Code::EditConflict.because(format!("`{}` has moved since you looked. Fetch, and try again.", stale.name))
        );
    }
    let deleted: HashSet<_> = moves.iter().filter(|moved| moved.new.is_none()).map(|moved| &moved.name).collect();
    let added = moves.iter().filter(|moved| moved.old.is_none()).count();
    if added > deleted.len() && refs.len() + added - deleted.len() > MOST_REFS {
        return Err(Code::TooLarge.because(format!("A repository has at most {MOST_REFS} refs. Delete some first.")));
    }
    let mut taken: BTreeMap<_, _> =
        refs.keys().filter(|name| !deleted.contains(name)).map(|name| (name.to_lowercase(), name)).collect();
    for RefMove { name, .. } in moves.iter().filter(|moved| moved.old.is_none() && moved.new.is_some()) {
        let lower = name.to_lowercase();
        let folder = format!("{}/", name.to_lowercase());
        let above = folder.match_indices('/').find_map(|(end, _)| taken.get(&folder[..end]));
        let below = taken.range(folder.clone()..).next().filter(|(other, _)| other.starts_with(&folder));
        if let Some(other) = above.or(below.map(|(_, other)| other)) {
            return Err(refused_ref(name, &format!("can't stand beside `{other}`")));
        }
        taken.insert(lower, name);
    }
    Ok(())
}

pub fn unfit(error: repo::Error) -> Problem {
    match error {
        repo::Error::TreeTooLarge | repo::Error::ObjectTooLarge | repo::Error::PathTooLong => {
            Code::TooLarge.because(format!("This push is past a limit: {error}."))
        }
        error => unavailable(error),
    }
}

pub fn check_target(repository: &Repository, RefMove { name, old, new }: &RefMove) -> Result<()> {
    let Some(new) = new else { return Ok(()) };
    if !repository.has_object(new).map_err(unavailable)? {
        return Err(refused_ref(name, "points at an object that the push didn't bring"));
    }
    match name.starts_with("refs/heads/").then(|| repository.check_tree_of(new)) {
        Some(Err(repo::Error::UnknownCommit)) => {
            return Err(refused_ref(name, "is a branch, so it must point at a commit"));
        }
        checked => checked.transpose().map_err(unfit)?,
    };
    match old.as_ref().filter(|_| name == DEFAULT_BRANCH) {
        Some(old) if !repository.contains(new, old).map_err(unavailable)? => {
            Err(refused_ref(name, "is the default branch, which is never rewritten. Fetch, and build on its tip"))
        }
        _ => Ok(()),
    }
}
