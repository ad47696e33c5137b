//! The manifest as text: reading it, checking what someone types, and saving that.

use super::Draft;
use super::commits::files_at_base;
use crate::{Caller, Result, Service, unavailable};
use api::{CommitOptions, Issue, ManifestFile, ManifestPut, Saved};
use manifest::Manifest;
use policy::Permission;
use repo::Repository;

pub struct Rebased {
    pub put: ManifestPut,
    /// How many places in its text are marked, because someone else has changed them too.
    pub conflicts: usize,
}

impl Service {
    pub async fn get_manifest(&self, caller: &Caller, slug: &str) -> Result<ManifestFile> {
        self.read(caller, |acting| {
            let tip = &acting.project(slug, Permission::AgentRead)?.tip;
            Ok(ManifestFile {
                commit: tip.commit.clone(),
                text: tip.files.root().into(),
                issues: tip.manifest.issues.clone(),
            })
        })
        .await
    }

    /// The issues of a text that someone is typing.
    pub async fn check_manifest(&self, caller: &Caller, slug: &str, text: String) -> Result<Vec<Issue>> {
        self.read(caller, |acting| acting.project(slug, Permission::AgentRead).map(drop)).await?;
        self.heavy(caller, move || {
            Ok(Manifest::read(&text).map_or_else(|cause| vec![cause.issue], |manifest| manifest.issues))
        })
        .await
    }

    pub async fn put_manifest(&self, caller: &Caller, slug: &str, put: ManifestPut) -> Result<Saved> {
        self.save_manifest(
            caller,
            slug,
            Ok(Draft::Text(put.text)),
            CommitOptions { base: put.base, message: put.message, dry_run: put.dry_run },
        )
        .await
    }

    /// Turns what a browser sent for the whole file into a write on the present tip. Changes that
    /// others made since `base` are merged in, and those of the same lines are marked as conflicts.
    pub async fn rebase_typed(
        &self,
        caller: &Caller,
        slug: &str,
        typed: String,
        base: Option<String>,
    ) -> Result<Rebased> {
        let project = self.read(caller, |acting| Ok(acting.project(slug, Permission::AgentRead)?.clone())).await?;
        let folder = self.repositories.folder(&project);
        self.heavy(caller, move || {
            let repository = Repository::open(&folder).map_err(unavailable)?;
            let original = files_at_base(&repository, &project.tip, base.as_deref())?;
            let draft = yaml::restore_line_ends(original.root(), &typed);
            let yaml::Merged { text, conflicts } = match original == project.tip.files {
                true => yaml::Merged { text: draft, conflicts: 0 },
                false => yaml::merge(original.root(), &draft, project.tip.files.root()),
            };
            Ok(Rebased {
                put: ManifestPut { text, base: project.tip.commit.clone(), ..ManifestPut::default() },
                conflicts,
            })
        })
        .await
    }
}
