//! From a draft to the exact text that would land, and what landing it asks for.

use super::{Rename, describe, governance};
use crate::door::{Acting, Decided};
use crate::snapshot::{Project, Tip};
use crate::{Result, unavailable};
use api::{Code, Issue, Problem, excerpt};
use manifest::{Edit, EditError, Manifest, Parsed};
use policy::{Permission, PermissionSet};
use repo::Repository;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use yaml::Document;

pub enum Draft {
    Edit(Edit),
    Text(String),
}

pub struct Prepared {
    pub text: String,
    pub manifest: Arc<Manifest>,
    pub diff: String,
    pub required: PermissionSet,
    /// Worked out only for an agent's write, since people may steer any agent.
    pub steered: BTreeSet<String>,
    pub rename: Option<Rename>,
    /// For the audit event.
    pub resource: String,
    /// A commit message, in case none is given.
    pub subject: String,
    new_errors: Vec<Issue>,
}

impl Prepared {
    pub fn new(folder: &Path, tip: &Tip, draft: Draft, base: Option<&str>, is_by_agent: bool) -> Result<Self> {
        let present = Document::parse(&tip.text);
        let (text, edit) = match draft {
            Draft::Text(_) if text_at(folder, tip, base)? != tip.text => return Err(text_conflict(base)),
            Draft::Text(text) => (text, None),
            Draft::Edit(edit) => {
                let present = present.as_ref().map_err(|cause| Problem::from(cause.clone()))?;
                check_unused(&edit, &tip.manifest)?;
                if base.is_some() {
                    check_conflict(&edit, &text_at(folder, tip, base)?, present)?;
                }
                (edit.apply(present).map_err(cannot_edit)?, Some(edit))
            }
        };
        Self::compare(tip, present, text, edit, is_by_agent)
    }

    /// For a merge or a push. An absent file counts as an empty one.
    pub fn of_commit(repository: &Repository, tip: &Tip, commit: &str, is_by_agent: bool) -> Result<Self> {
        let content = repository.read(commit, manifest::FILE_NAME).map_err(|error| match error {
            repo::Error::NotAFile(_) => {
                Code::ManifestInvalid.because(format!("{error}, but a link, a folder or a submodule."))
            }
            repo::Error::TooLarge(_) => {
                Code::TooLarge.because(format!("A manifest is at most {} MB.", yaml::MAX_BYTES >> 20))
            }
            error => unverified(error),
        })?;
        let text = yaml::decode(&content.unwrap_or_default())?.to_owned();
        let mut prepared = Self::compare(tip, Document::parse(&tip.text), text, None, is_by_agent)?;
        // A project may begin from any manifest that parses.
        prepared.new_errors.retain(|_| tip.commit.is_some());
        Ok(prepared)
    }

    fn compare(
        tip: &Tip,
        present: std::result::Result<Document, manifest::Unreadable>,
        text: String,
        edit: Option<Edit>,
        is_by_agent: bool,
    ) -> Result<Self> {
        let after = Parsed::new(&text).map_err(|cause| {
            if edit.is_some() { cannot_edit(yaml::EditError::from(cause).into()) } else { cause.into() }
        })?;

        // A file that doesn't parse declares nothing, and its errors are hidden: none counts as new.
        let is_repair = present.is_err();
        let present = present.or_else(|_| Document::parse("")).map_err(unavailable)?;
        if let Some(edit) = &edit {
            edit.prove(&present, &after).map_err(cannot_edit)?;
        }
        let required = manifest::required_permissions(&present, &after);
        let steered =
            if is_by_agent { manifest::steered_agents(&present, &tip.manifest, &after) } else { BTreeSet::new() };
        let manifest = Arc::new(after.manifest);
        Ok(Self {
            required,
            steered,
            rename: match &edit {
                Some(Edit::RenameAgent { name, to }) => Some(Rename { from: name.clone(), to: to.clone() }),
                _ => None,
            },
            new_errors: if is_repair {
                Vec::new()
            } else {
                manifest::new_errors(&moved_issues(&tip.manifest.issues, edit.as_ref()), &manifest.issues)
            },
            diff: describe::diff(&tip.text, &text),
            resource: edit
                .as_ref()
                .map_or(format!("file:{}", manifest::FILE_NAME), |edit| format!("agent:{}", edit.agent())),
            subject: describe::subject(edit.as_ref(), &tip.manifest, &manifest),
            manifest,
            text,
        })
    }

    pub fn tip(&self, commit: &str) -> Tip {
        Tip { commit: Some(commit.into()), text: self.text.clone(), manifest: self.manifest.clone() }
    }

    /// The one check of a change of the default branch, in the order of its refusals.
    pub fn authorize(&self, acting: &Acting, project: &Project) -> Decided<()> {
        let require = |permission: Permission| acting.require_for(project, permission, || self.resource.clone());
        self.required.iter().try_for_each(require)?;
        self.check_content(acting, project)?;
        acting.require_no_lasting_manager(project, &self.manifest)
    }

    pub fn check_content(&self, acting: &Acting, project: &Project) -> Decided<()> {
        self.refuse_new_errors()?;
        governance::check_writer(acting, project, &self.manifest, &self.steered)
    }

    pub fn refuse_new_errors(&self) -> Result<()> {
        let Some(first) = self.new_errors.first() else {
            return Ok(());
        };
        let added = api::count(self.new_errors.len(), "error");
        let message =
            format!("This would add {added} to {}. Line {}: {}", manifest::FILE_NAME, first.line, first.message);
        Err(Code::ManifestInvalid.because(message).with_issues(self.new_errors.clone()))
    }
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

/// For a failure to merge or compare two commits.
pub fn unmergeable(error: repo::Error) -> Problem {
    match error {
        repo::Error::TooLargeToMerge => Code::TooLarge
            .because("It and `main` are too large to merge here. Merge `main` into its branch, or propose it anew."),
        repo::Error::TreeTooLarge => Code::TooLarge.because(format!("It is past a limit: {error}.")),
        error => unverified(error),
    }
}

/// Logs why git couldn't be read. What can't be checked doesn't land.
pub fn unverified(cause: impl std::fmt::Display) -> Problem {
    tracing::error!("{cause}");
    Code::GovernanceUnverified.because(
        "Beeuni can't read what this would land, so it can't check it. Try again; the server's log has the cause.",
    )
}

/// The manifest as it was at `base`. Before the first commit it was empty.
pub fn text_at<'t>(folder: &Path, tip: &'t Tip, base: Option<&str>) -> Result<Cow<'t, str>> {
    let Some(base) = base else {
        return Ok("".into());
    };
    if tip.commit.as_deref() == Some(base) {
        return Ok(tip.text.as_str().into());
    }
    match Repository::open(folder).and_then(|repository| repository.read(base, manifest::FILE_NAME)) {
        Ok(content) => Ok(String::from_utf8_lossy(&content.unwrap_or_default()).into_owned().into()),
        Err(repo::Error::UnknownCommit | repo::Error::NotAFile(_)) => Err(Code::EditConflict
            .because(format!("`{}` is not a commit of this project's manifest.", excerpt(base)))
            .at("base")),
        Err(error) => Err(unavailable(error)),
    }
}

/// The manifest of any commit. One that can't be a manifest declares nothing.
pub fn tip_at(repository: &Repository, commit: Option<String>) -> Result<Tip> {
    let content = match commit.as_ref().map_or(Ok(None), |commit| repository.read(commit, manifest::FILE_NAME)) {
        Err(repo::Error::NotAFile(_) | repo::Error::TooLarge(_)) => None,
        read => read.map_err(unverified)?,
    };
    Ok(Tip::read(commit, &content.unwrap_or_default()))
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

fn text_conflict(base: Option<&str>) -> Problem {
    Code::EditConflict.because(match base {
        Some(_) => "Someone else has changed the file since this edit began. Nothing was saved.",
        None => "The project already has a manifest. Give the commit that your text started from as `base`.",
    })
}

fn cannot_edit(error: EditError) -> Problem {
    match error {
        EditError::UnknownAgent(_) => Code::NotFound.because(error.to_string()),
        EditError::AgentExists(_) => Code::AlreadyExists.because(error.to_string()).at("name"),
        EditError::Yaml(yaml::EditError::Unreadable(cause)) if cause.too_large => cause.into(),
        _ => Code::EditUnsupported
            .because(format!("Nothing was saved, because {error}. Edit {} as text.", manifest::FILE_NAME)),
    }
}
