//! From a draft to the exact text that would land, and what landing it asks for.

use super::describe;
use crate::snapshot::Tip;
use crate::{Result, unavailable};
use api::{Code, Issue, Problem, excerpt};
use manifest::{Edit, EditError, Manifest, Parsed};
use policy::PermissionSet;
use repo::Repository;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use yaml::Document;

pub enum Draft {
    Edit(Edit),
    Text(String),
}

pub struct Prepared {
    pub text: String,
    pub manifest: Manifest,
    pub diff: String,
    pub required: PermissionSet,
    /// Worked out only for an agent's write, since people may steer any agent.
    pub steered: BTreeSet<String>,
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
        let manifest = after.manifest;
        Ok(Self {
            required,
            steered,
            new_errors: if is_repair {
                Vec::new()
            } else {
                manifest::new_errors(&tip.manifest.issues, &manifest.issues)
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
