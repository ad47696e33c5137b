//! A save from the panel, the API or the command line, and its dry run.

use super::{Draft, Outlook, Prepared, Succession, describe};
use crate::door::{Acting, Decided};
use crate::landing::Landing;
use crate::snapshot::Project;
use crate::{Caller, Result, Service, blocking};
use api::{CommitOptions, Saved};
use policy::Permission;
use std::sync::Arc;

impl Service {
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
            match options.dry_run {
                true => service.try_draft(&caller, &slug, draft, options).await,
                false => service.commit_draft(&caller, &slug, draft, options).await,
            }
        })
        .await
    }

    async fn try_draft(
        &self,
        caller: &Caller,
        slug: &str,
        draft: Result<Draft>,
        options: CommitOptions,
    ) -> Result<Saved> {
        let find = self.peek(caller, |acting| {
            Ok((acting.project(slug, Permission::AgentRead)?.clone(), acting.agent().is_some()))
        });
        let (project, is_agent) = find.await?;
        let draft = draft?;
        let message = describe::checked_message(options.message)?;
        let (prepared, outlook) = self.prepare(&project, draft, options.base, is_agent).await?;
        let check = self.read(caller, |acting| {
            acting.project(slug, Permission::AgentRead)?;
            prepared.check_content(acting, &project)?;
            Ok(answer(acting, &project, &prepared, outlook.as_ref().map_err(Clone::clone)?, message))
        });
        let mut saved = check.await?;
        self.replay_manifest(caller, &mut saved.effect.access, &project, &outlook?.project).await?;
        Ok(saved)
    }

    async fn commit_draft(
        &self,
        caller: &Caller,
        slug: &str,
        draft: Result<Draft>,
        options: CommitOptions,
    ) -> Result<Saved> {
        let find = || {
            self.peek(caller, |acting| {
                Ok((acting.project(slug, Permission::AgentWrite)?.clone(), acting.author(), acting.agent().is_some()))
            })
        };
        let (project, ..) = find().await?;
        let draft = draft?;
        let message = describe::checked_message(options.message)?;
        let mut landing = Landing::begin(self, &project).await?;
        // The tip may have moved before the lock was had.
        let (project, author, is_agent) = find().await?;
        let (prepared, outlook) = self.prepare(&project, draft, options.base, is_agent).await?;

        let check = |acting: &Acting| -> Decided<Saved> {
            prepared.authorize(acting, landing.same_project(acting.project(slug, Permission::AgentWrite)?)?)?;
            Ok(answer(acting, &project, &prepared, &outlook?, message))
        };
        if prepared.text == project.tip.text {
            return self.read(caller, check).await;
        }
        let saved = self.peek(caller, check).await?;
        if is_agent {
            self.reserve_space(caller, &project, prepared.text.len() as u64).await?;
        }
        landing.rename = prepared.rename.clone();
        let tip = landing
            .write_manifest(prepared.text.clone(), prepared.manifest.clone(), author, saved.message.clone())
            .await?;
        let (before, after) = describe::sides(&project.tip, &tip);
        let landed = landing.land(caller, |acting, plan| {
            prepared.authorize(acting, acting.project(slug, Permission::AgentWrite)?)?;
            plan.record(acting.attempt(&project, "manifest.update", prepared.resource.clone()).changing(before, after));
            Ok(Saved { commit: tip.commit.clone(), ..saved })
        });
        landed.await
    }

    /// A failure of the outlook is for after the check of the caller's authority.
    async fn prepare(
        &self,
        project: &Arc<Project>,
        draft: Draft,
        base: Option<String>,
        is_by_agent: bool,
    ) -> Result<(Prepared, Result<Outlook>)> {
        let folder = self.0.repositories.folder(project);
        let project = project.clone();
        // The project was found in this snapshot, or an older one.
        let snapshot = self.0.snapshots.at_hand().unwrap_or_default();
        blocking(move || {
            let prepared = Prepared::new(&folder, &project.tip, draft, base.as_deref(), is_by_agent)?;
            let succession = Succession::of(&snapshot, &project, &prepared.manifest, prepared.rename.as_ref());
            let outlook =
                succession.map(|succession| Outlook::new(&snapshot, &project, &prepared.manifest, &succession));
            Ok((prepared, outlook))
        })
        .await
    }
}

fn answer(
    acting: &Acting,
    project: &Project,
    prepared: &Prepared,
    outlook: &Outlook,
    message: Option<String>,
) -> Saved {
    Saved {
        commit: project.tip.commit.clone(),
        changed: prepared.text != project.tip.text,
        message: message.unwrap_or(prepared.subject.clone()),
        diff: prepared.diff.clone(),
        effect: outlook.effect(acting),
        missing: describe::missing_names(acting, project, &prepared.manifest),
        issues: prepared.manifest.issues.clone(),
    }
}
