//! The first two steps of the pipeline: what exactly would land, and whether its content may.

use super::commits::{files_at_base, files_to_land};
use super::{Rename, describe, governance};
use crate::Result;
use crate::kernel::door::{Acting, Decided};
use crate::kernel::snapshot::{Project, Tip};
use api::{Code, Issue, Problem};
use manifest::{Edit, FILE_NAME, Files, Manifest, Revision, WrittenBy};
use policy::{PermissionSet, ResourceName};
use repo::Repository;
use std::collections::BTreeSet;
use std::sync::Arc;

/// What someone wants the manifest to become.
pub enum Candidate {
    /// From a save. `base` is the commit that it began from.
    Draft { draft: Draft, base: Option<String> },
    /// From a merge or a push.
    Commit(String),
}

pub enum Draft {
    Edit(Edit),
    /// The whole of `beeuni.yaml`.
    Text(String),
}

pub struct Prepared {
    pub files: Files,
    pub manifest: Arc<Manifest>,
    /// `None` for a draft, whose commit is written when it lands.
    pub commit: Option<String>,
    pub diff: String,
    pub required: PermissionSet,
    pub rename: Option<Rename>,
    /// For the audit event.
    pub resource: ResourceName,
    /// A commit message, in case none is given.
    pub subject: String,
    steered: BTreeSet<String>,
    new_errors: Vec<Issue>,
}

impl Prepared {
    /// It parses both manifests, so it belongs on a thread that may block.
    pub fn new(repository: &Repository, tip: &Tip, candidate: Candidate, by: WrittenBy) -> Result<Self> {
        let (revision, commit) = match candidate {
            Candidate::Draft { draft, base } => (draft.into_revision(repository, tip, base.as_deref())?, None),
            Candidate::Commit(commit) => (Revision::Replace(files_to_land(repository, &commit)?), Some(commit)),
        };
        let revised = manifest::revise(&tip.files, &tip.manifest, &revision, by)?;
        let edit = if let Revision::Edit { edit, .. } = &revision { Some(edit) } else { None };
        // A project may begin from any commit whose manifest parses.
        let is_first_commit = commit.is_some() && tip.commit.is_none();
        Ok(Self {
            diff: describe::diff(&tip.files, &revised.files),
            subject: describe::subject(edit, &tip.manifest, &revised.manifest),
            resource: edit
                .map_or(ResourceName::File(FILE_NAME.into()), |edit| ResourceName::Agent(edit.agent().into())),
            rename: match edit {
                Some(Edit::RenameAgent { name, to }) => Some(Rename { from: name.clone(), to: to.clone() }),
                _ => None,
            },
            new_errors: if is_first_commit { Vec::new() } else { revised.new_errors },
            files: revised.files,
            manifest: Arc::new(revised.manifest),
            required: revised.required,
            steered: revised.steered,
            commit,
        })
    }

    /// The one check of a change of the default branch, in the order of its refusals.
    pub fn authorize(&self, acting: &Acting, project: &Project) -> Decided<()> {
        for permission in self.required.iter() {
            acting.require_for(project, permission, self.resource.clone())?;
        }
        self.check_content(acting, project)?;
        acting.require_no_lasting_manager(project, &self.manifest)
    }

    /// The part of `authorize` that a dry run is held to.
    pub fn check_content(&self, acting: &Acting, project: &Project) -> Decided<()> {
        self.refuse_new_errors()?;
        governance::check_writer(acting, project, &self.manifest, &self.steered)
    }

    pub fn refuse_new_errors(&self) -> Result<()> {
        let Some(first) = self.new_errors.first() else { return Ok(()) };
        let added = api::count(self.new_errors.len(), "error");
        let message = format!("This would add {added} to {FILE_NAME}. Line {}: {}", first.line, first.message);
        Err(Code::ManifestInvalid.because(message).with_issues(self.new_errors.clone()))
    }

    /// The size of the files that it changes.
    pub fn new_bytes(&self, before: &Tip) -> u64 {
        before.files.changes(&self.files).iter().map(|file| file.after.len() as u64).sum()
    }
}

impl Draft {
    fn into_revision(self, repository: &Repository, tip: &Tip, base: Option<&str>) -> Result<Revision> {
        let at_base = files_at_base(repository, tip, base)?;
        match self {
            Self::Edit(edit) => Ok(Revision::Edit { edit, base: base.map(|_| at_base) }),
            Self::Text(_) if at_base != tip.files => Err(text_conflict(base)),
            Self::Text(text) => Ok(Revision::Replace(tip.files.with(FILE_NAME, &text))),
        }
    }
}

fn text_conflict(base: Option<&str>) -> Problem {
    Code::EditConflict.because(match base {
        Some(_) => "Someone else has changed the file since this edit began. Nothing was saved.",
        None => "The project already has a manifest. Give the commit that your text started from as `base`.",
    })
}
