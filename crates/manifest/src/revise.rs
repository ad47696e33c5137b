//! From a manifest and a revision of it to the exact files that would result, and what that asks for.

use crate::{Edit, EditError, FILE_NAME, Files, Manifest, Parsed, Unreadable, compare};
use api::{Code, Issue, Problem, excerpt};
use policy::PermissionSet;
use std::borrow::Cow;
use std::collections::BTreeSet;
use yaml::Document;

type Result<T> = std::result::Result<T, Problem>;

pub enum Revision {
    /// `base` is the manifest that the edit began from, if that is known.
    Edit {
        edit: Edit,
        base: Option<Files>,
    },
    Replace(Files),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WrittenBy {
    Person,
    Agent,
}

pub struct Revised {
    pub files: Files,
    pub manifest: Manifest,
    pub required: PermissionSet,
    /// The agents whose triggers or way of running it changes. It is left empty for a person, who may steer any.
    pub steered: BTreeSet<String>,
    pub new_errors: Vec<Issue>,
}

/// `manifest` is what `files` declare.
pub fn revise(files: &Files, manifest: &Manifest, revision: &Revision, by: WrittenBy) -> Result<Revised> {
    let present = Document::parse(files.root());
    let (revised, edit) = match revision {
        Revision::Replace(files) => (files.clone(), None),
        Revision::Edit { edit, base } => {
            let present = present.as_ref().map_err(|cause| Problem::from(cause.clone()))?;
            check_unused(edit, manifest)?;
            base.iter().try_for_each(|base| check_conflict(edit, base.root(), present))?;
            (files.with(FILE_NAME, &edit.apply(present).map_err(cannot_edit)?), Some(edit))
        }
    };
    let unreadable = |cause: Unreadable| match edit {
        Some(_) => cannot_edit(yaml::EditError::from(cause).into()),
        None => cause.into(),
    };
    let after = Parsed::new(revised.root()).map_err(unreadable)?;

    // A file that doesn't parse declares nothing, and its errors are hidden, so none counts as new.
    let is_repair = present.is_err();
    let present = present.or_else(|_| Document::parse(""))?;
    edit.iter().try_for_each(|edit| edit.prove(&present, &after)).map_err(cannot_edit)?;
    let required = compare::required_permissions(&present, &after);
    let steered = match by {
        WrittenBy::Agent => compare::steered_agents(&present, manifest, &after),
        WrittenBy::Person => BTreeSet::new(),
    };
    let known_issues = moved_issues(&manifest.issues, edit);
    let new_errors = if is_repair { Vec::new() } else { compare::new_errors(&known_issues, &after.manifest.issues) };
    Ok(Revised { manifest: after.manifest, files: revised.clone(), required, steered, new_errors })
}

/// Validation would refuse this too, but by a line of a file that the person never saw.
fn check_unused(edit: &Edit, manifest: &Manifest) -> Result<()> {
    let Edit::RemoveAgent { name } = edit else {
        return Ok(());
    };
    match manifest.triggers.iter().find(|trigger| trigger.agent == *name) {
        Some(trigger) => Err(Code::InUse.because(format!(
            "The trigger `{}` runs `{name}`. Change or remove it in the manifest first.",
            trigger.slug
        ))),
        None => Ok(()),
    }
}

fn check_conflict(edit: &Edit, base: &str, present: &Document) -> Result<()> {
    if base == present.text() || Document::parse(base).is_ok_and(|base| !edit.conflicts(&base, present)) {
        return Ok(());
    }
    Err(Code::EditConflict.because(format!(
        "Someone else has changed `{}` since this edit began. Nothing was saved.",
        excerpt(edit.agent())
    )))
}

/// The errors that a renamed agent had are not new under its new name.
fn moved_issues<'i>(issues: &'i [Issue], edit: Option<&Edit>) -> Cow<'i, [Issue]> {
    let Some(Edit::RenameAgent { name, to }) = edit else { return issues.into() };
    let moved = |issue: &Issue| match issue.below_agent(name) {
        Some(below) => Issue { path: format!("agents.{to}{below}"), ..issue.clone() },
        None => issue.clone(),
    };
    issues.iter().map(moved).collect()
}

fn cannot_edit(error: EditError) -> Problem {
    match error {
        EditError::UnknownAgent(_) => Code::NotFound.because(error.to_string()),
        EditError::AgentExists(_) => Code::AlreadyExists.because(error.to_string()).at("name"),
        EditError::Yaml(yaml::EditError::Unreadable(cause)) if cause.too_large => cause.into(),
        _ => Code::EditUnsupported.because(format!("Nothing was saved, because {error}. Edit {} as text.", FILE_NAME)),
    }
}
