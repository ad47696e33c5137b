//! Who may move which ref.

use crate::{Permission, PermissionSet};

pub const DEFAULT_BRANCH: &str = "refs/heads/main";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefDenial {
    NotABranchOrTag,
    /// git, or a file system that ignores case, could take it for the default branch or for a commit.
    Ambiguous,
    DeletesDefault,
}

/// What moving a ref needs beyond the right to push. `session` is the pusher's id, if it is one.
pub fn ref_needs(name: &str, session: Option<&str>, deletes: bool) -> Result<PermissionSet, RefDenial> {
    let branch = name.strip_prefix("refs/heads/");
    let short = branch.or(name.strip_prefix("refs/tags/")).ok_or(RefDenial::NotABranchOrTag)?.to_lowercase();
    let first = short.split('/').next().unwrap_or_default();
    let is_ambiguous = ["main", "head", "refs", "heads", "tags", "remotes", "origin"].contains(&first)
        || short == "session"
        || short.len() == 40 && short.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_own = match (branch, session) {
        _ if name == DEFAULT_BRANCH && deletes => return Err(RefDenial::DeletesDefault),
        _ if name == DEFAULT_BRANCH => false,
        _ if is_ambiguous => return Err(RefDenial::Ambiguous),
        (Some(branch), Some(id)) => branch.strip_prefix("session/") == Some(id),
        (Some(_), None) => first != "session",
        (None, _) => false,
    };
    let needs = [(!is_own, Permission::GitopsRefAny), (deletes, Permission::GitopsRefDelete)];
    Ok(needs.into_iter().filter_map(|(is_needed, permission)| is_needed.then_some(permission)).collect())
}
