//! What a request takes for granted. If that is no longer so, its change is refused, and undoes nobody's work.

use crate::Result;
use crate::kernel::credentials::digest;
use crate::kernel::snapshot::Snapshot;
use api::Code;
use policy::{Credential, Time};
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Precondition {
    /// The versions that the thing to be changed may have, as `If-Match` lists them.
    pub versions: Option<Vec<String>>,
    /// The digest of what a form showed: the effect of its change, or what that replaces.
    pub previewed: Option<String>,
    /// When the form was shown.
    pub opened_at: Option<Time>,
    pub replaces: Replaces,
}

/// What a new secret, connector or agent may take the place of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replaces {
    Nothing,
    /// The one of that name, but nothing that depends on it.
    ItsNamesake,
    Anything,
}

/// It differs whenever the JSON of `value` does.
pub fn version_of(value: &impl Serialize) -> String {
    digest(&serde_json::json!(value).to_string())
}

impl Precondition {
    pub const NONE: Self = Self { versions: None, previewed: None, opened_at: None, replaces: Replaces::Anything };

    pub(crate) fn require_version(&self, present: impl FnOnce() -> String) -> Result<()> {
        match &self.versions {
            Some(versions) if !versions.contains(&present()) => Err(Code::PreconditionFailed
                .because("It has changed since you read it. Nothing was saved. Read it again, for its new `ETag`.")),
            _ => Ok(()),
        }
    }

    pub(crate) fn require_as_previewed(&self, present: impl FnOnce() -> String) -> Result<()> {
        match &self.previewed {
            Some(previewed) if *previewed != present() => Err(Code::EditConflict.because(
                "Someone has changed this since you looked, so nothing was saved. Here is what your change does now.",
            )),
            _ => Ok(()),
        }
    }

    /// Whether a credential like the one that is asked for has been made since the form was shown, as when the page
    /// that shows it is reloaded.
    pub(crate) fn repeats(&self, snapshot: &Snapshot, is_alike: impl Fn(&Credential) -> bool) -> bool {
        self.opened_at.is_some_and(|opened_at| {
            snapshot.credentials.iter().any(|credential| credential.created_at >= opened_at && is_alike(credential))
        })
    }
}
