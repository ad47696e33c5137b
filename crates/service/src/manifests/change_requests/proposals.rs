//! A proposal is its edit, made on the manifest as it is when it is merged. Its commit alone says what that edit is.

use super::{OWN_REFS, select};
use crate::kernel::snapshot::Tip;
use crate::kernel::store::Statement;
use crate::manifests::commits::{files_at_base, unmergeable, unverified};
use crate::manifests::landing::Landing;
use crate::{Result, Service};
use api::ChangeRequest;
use manifest::{Files, Proposal};
use policy::Actor;
use policy::ProjectId;
use repo::Repository;

/// Of an author's open proposals, this many of the newest are compared with a new one.
const MOST_COMPARED: i64 = 5;

/// The manifest of `tip` with the edit of a request. `None` if git is to merge it: it is a branch, or more than such
/// an edit, or the manifest hasn't changed since.
pub(super) fn applied(repository: &Repository, tip: &Tip, request: &ChangeRequest) -> Result<Option<Files>> {
    let Some(fork) = fork_of(repository, tip, request)? else { return Ok(None) };
    let Some([base, proposed]) = manifests(repository, tip, &fork, request).filter(|[base, _]| *base != tip.files)
    else {
        return Ok(None);
    };
    if repository.changed_files(Some(&fork), &request.head_commit, 0).map_err(unmergeable)?.1 != 1 {
        return Ok(None);
    }
    Proposal::between(&base, &proposed).map(|proposal| proposal.apply(&tip.files, &tip.manifest)).transpose()
}

/// The commit that a request began from, unless it has a branch.
fn fork_of(repository: &Repository, tip: &Tip, request: &ChangeRequest) -> Result<Option<String>> {
    match tip.commit.as_deref().filter(|_| request.head.starts_with(OWN_REFS)) {
        Some(main) => repository.merge_base(main, &request.head_commit).map_err(unverified),
        None => Ok(None),
    }
}

/// Before a request, and after it.
fn manifests(repository: &Repository, tip: &Tip, fork: &str, request: &ChangeRequest) -> Option<[Files; 2]> {
    let at = |commit| files_at_base(repository, tip, Some(commit)).ok();
    Some([at(fork)?, at(&request.head_commit)?])
}

fn would_make(repository: &Repository, tip: &Tip, request: &ChangeRequest, files: &Files) -> Option<bool> {
    let [base, proposed] = manifests(repository, tip, &fork_of(repository, tip, request).ok()??, request)?;
    if base == tip.files {
        return Some(proposed == *files);
    }
    // Parsing takes long, so it is left for a request that replaces the same bytes.
    let looks_alike = difference(&base, &proposed) == difference(&tip.files, files);
    Some(looks_alike && applied(repository, tip, request).ok()?? == *files)
}

/// Both texts, without the start and the end that they share.
fn difference<'f>(before: &'f Files, after: &'f Files) -> [&'f [u8]; 2] {
    let [old, new] = [before, after].map(|files| files.root().as_bytes());
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let [old, new] = [&old[start..], &new[start..]];
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    [&old[..old.len() - end], &new[..new.len() - end]]
}

pub(super) fn newest_proposals(project: ProjectId, author: Actor, limit: i64) -> Statement {
    let mut theirs = select(project);
    theirs.push(
        " AND state = 'open' AND author = ? AND head LIKE ? ORDER BY number DESC LIMIT ?",
        [author.into(), format!("{OWN_REFS}%").into(), limit.into()],
    );
    theirs
}

impl Service {
    /// The open proposal of `author` that would make the manifest `files` too, as when a form is sent twice.
    pub(crate) async fn same_proposal(
        &self,
        landing: &Landing,
        author: Actor,
        files: Files,
    ) -> Result<Option<ChangeRequest>> {
        let theirs = newest_proposals(landing.project.id, author, MOST_COMPARED);
        let requests = self.stored_requests(&landing.project, theirs).await?.into_iter().map(|stored| stored.request);
        let tip = landing.project.tip.clone();
        let find = landing.with_repository(move |repository| {
            let is_same = |request: &_| would_make(repository, &tip, request, &files) == Some(true);
            Ok(requests.into_iter().find(is_same))
        });
        find.await
    }
}
