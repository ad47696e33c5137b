//! Reading and saving `beeuni.yaml`. A save, a merge and a push all pass `Prepared::authorize`.

mod describe;
mod governance;
mod history;
mod prepare;
mod propose;

pub use describe::{checked_message, record_change};
pub use history::ChangedAgents;
pub use prepare::{Draft, Prepared, text_at, unmergeable, unverified};

use crate::door::{Acting, Decided};
use crate::landing::Landing;
use crate::{Caller, Result, Service, blocking, effect, unavailable};
use api::{Code, CommitOptions, Issue, ManifestFile, ManifestPut, Saved};
use manifest::Manifest;
use policy::Permission;

impl Service {
    pub async fn get_manifest(&self, caller: &Caller, slug: &str) -> Result<ManifestFile> {
        self.read(caller, |acting| {
            let tip = &acting.project(slug, Permission::AgentRead)?.tip;
            Ok(ManifestFile { commit: tip.commit.clone(), text: tip.text.clone(), issues: tip.manifest.issues.clone() })
        })
        .await
    }

    /// The issues of a text that someone is typing.
    pub async fn check_manifest(&self, caller: &Caller, slug: &str, text: String) -> Result<Vec<Issue>> {
        self.read(caller, |acting| acting.project(slug, Permission::AgentRead).map(drop)).await?;
        blocking(move || Ok(Manifest::read_or_nothing(text.as_bytes()).issues)).await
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
        let folder = self.0.repositories.folder(&project);
        blocking(move || {
            let original = text_at(&folder, &project.tip, base.as_deref())?;
            let mut text = yaml::restore_line_ends(&original, &typed);
            if original != project.tip.text {
                let overlap = || Code::EditConflict.because("Someone else has changed the same lines since you began.");
                text =
                    repo::merge_text(&original, &project.tip.text, &text).map_err(unavailable)?.ok_or_else(overlap)?;
            }
            Ok(ManifestPut { text, base: project.tip.commit.clone(), ..ManifestPut::default() })
        })
        .await
    }

    /// A `draft` that is already known to be bad is reported only to someone who may write.
    pub(crate) async fn save_manifest(
        &self,
        caller: &Caller,
        slug: &str,
        draft: Result<Draft>,
        options: CommitOptions,
    ) -> Result<Saved> {
        let slug = slug.to_owned();
        self.detached_heavy(caller, move |service, caller| async move {
            let needed = if options.dry_run { Permission::AgentRead } else { Permission::AgentWrite };
            let find = || {
                service.peek(&caller, |acting| {
                    Ok((acting.project(&slug, needed)?.clone(), acting.author(), acting.agent().is_some()))
                })
            };
            let (project, author, is_agent) = find().await?;
            let (draft, message) = (draft?, describe::checked_message(options.message)?);
            let (landing, project) = match options.dry_run {
                true => (None, project),
                false => (Some(Landing::begin(&service, &project).await?), find().await?.0),
            };

            let (folder, tip) = (service.0.repositories.folder(&project), project.tip.clone());
            let base = options.base;
            let prepared = blocking(move || Prepared::new(&folder, &tip, draft, base.as_deref(), is_agent)).await?;
            let authorize = |acting: &Acting| -> Decided<()> {
                let present = acting.project(&slug, needed)?;
                match &landing {
                    Some(landing) => prepared.authorize(acting, landing.same_project(present)?),
                    None => prepared.check_content(acting, &project),
                }
            };
            let will_land = landing.is_some() && prepared.text != project.tip.text;
            let check = |acting: &Acting| {
                authorize(acting)?;
                Ok((
                    effect::of_manifest(acting.snapshot, &project, &prepared.manifest, acting.now),
                    describe::missing_names(acting, &project, &prepared.manifest),
                ))
            };
            let (mut access, missing) =
                if will_land { service.peek(&caller, check).await? } else { service.read(&caller, check).await? };

            if options.dry_run {
                service.replay_manifest(&caller, &mut access, &project, &prepared.manifest).await?;
            }
            let mut saved = Saved {
                commit: project.tip.commit.clone(),
                changed: prepared.text != project.tip.text,
                message: message.unwrap_or(prepared.subject.clone()),
                diff: prepared.diff.clone(),
                access,
                missing,
                issues: prepared.manifest.issues.clone(),
            };
            let Some(mut landing) = landing.filter(|_| saved.changed) else {
                return Ok(saved);
            };
            let tip = landing
                .write_manifest(prepared.text.clone(), prepared.manifest.clone(), author, saved.message.clone())
                .await?;
            saved.commit.clone_from(&tip.commit);
            let (before, after) = describe::sides(&project.tip, &tip);
            landing
                .land(&caller, |acting, plan| {
                    prepared.authorize(acting, acting.project(&slug, needed)?)?;
                    plan.record(
                        acting
                            .event("manifest.update", prepared.resource.clone())
                            .within(&project)
                            .changing(before, after),
                    );
                    Ok(saved)
                })
                .await
        })
        .await
    }
}
