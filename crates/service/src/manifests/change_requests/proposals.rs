//! A proposal is its edit, made on the manifest as it is when it is merged. Its commit alone says what that edit is.

use super::{OWN_REFS, select};
use crate::kernel::snapshot::Tip;
use crate::manifests::commits::{files_at_base, unmergeable, unverified};
use crate::manifests::landing::Landing;
use crate::{Result, Service};
use api::ChangeRequest;
use manifest::{FILE_NAME, Files, Proposal};
use policy::Actor;
use repo::Repository;

/// Of an author's open proposals, this many of the newest are compared with a new one.
const MOST_COMPARED: i64 = 10;

/// The manifest of `tip` with the edit of a request. `None` if the request is a branch, or more than such an edit.
pub(super) fn applied(repository: &Repository, tip: &Tip, request: &ChangeRequest) -> Result<Option<Files>> {
    let Some(main) = tip.commit.as_deref().filter(|_| request.head.starts_with(OWN_REFS)) else { return Ok(None) };
    let head = &request.head_commit;
    let Some(fork) = repository.merge_base(main, head).map_err(unverified)? else { return Ok(None) };
    let (changed, count) = repository.changed_files(Some(&fork), head, 1).map_err(unmergeable)?;
    if count != 1 || changed[0].path != FILE_NAME {
        return Ok(None);
    }
    let [Ok(base), Ok(proposed)] = [&fork, head].map(|commit| files_at_base(repository, tip, Some(commit))) else {
        return Ok(None);
    };
    Proposal::between(&base, &proposed).map(|proposal| proposal.apply(&tip.files, &tip.manifest)).transpose()
}

impl Service {
    /// The open proposal of `author` that would make the manifest `files` too, as when a form is sent twice.
    pub(crate) async fn same_proposal(
        &self,
        landing: &Landing,
        author: Actor,
        files: Files,
    ) -> Result<Option<ChangeRequest>> {
        let mut theirs = select(landing.project.id);
        theirs.push(
            " AND state = 'open' AND author = ? AND head LIKE ? ORDER BY number DESC LIMIT ?",
            [author.into(), format!("{OWN_REFS}%").into(), MOST_COMPARED.into()],
        );
        let requests = self.stored_requests(&landing.project, theirs).await?.into_iter().map(|stored| stored.request);
        let tip = landing.project.tip.clone();
        let find = landing.with_repository(move |repository| {
            let is_same =
                |request: &_| applied(repository, &tip, request).is_ok_and(|made| made.as_ref() == Some(&files));
            Ok(requests.into_iter().find(is_same))
        });
        find.await
    }
}
