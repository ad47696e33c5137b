//! The manifest as text: reading it, checking what someone types, and saving that.

use super::Draft;
use super::commits::files_at_base;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, CommitOptions, Issue, ManifestFile, ManifestPut, Saved};
use manifest::Manifest;
use policy::Permission;
use repo::Repository;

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
    /// others made since `base` are merged in, unless they touch the same lines.
    pub async fn rebase_typed(
        &self,
        caller: &Caller,
        slug: &str,
        typed: String,
        base: Option<String>,
    ) -> Result<ManifestPut> {
        let project = self.read(caller, |acting| Ok(acting.project(slug, Permission::AgentRead)?.clone())).await?;
        let folder = self.repositories.folder(&project);
        self.heavy(caller, move || {
            let repository = Repository::open(&folder).map_err(unavailable)?;
            let original = files_at_base(&repository, &project.tip, base.as_deref())?;
            let mut text = yaml::restore_line_ends(original.root(), &typed);
            if original != project.tip.files {
                let overlap = || Code::EditConflict.because("Someone else has changed the same lines since you began.");
                text = repo::merge_text(original.root(), project.tip.files.root(), &text)
                    .map_err(unavailable)?
                    .ok_or_else(overlap)?;
            }
            Ok(ManifestPut { text, base: project.tip.commit.clone(), ..ManifestPut::default() })
        })
        .await
    }
}
