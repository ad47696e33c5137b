//! A save from the panel, the API or the command line, and its dry run.

use super::landing::Landing;
use super::outlook::outlook_from;
use super::{Candidate, Committer, Draft, Entrance, Outlook, Pipeline, Prepared, describe};
use crate::insight::digest_of_commit;
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided};
use crate::kernel::snapshot::Project;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::{CommitOptions, Saved};
use manifest::WrittenBy;
use policy::Permission;
use repo::Repository;
use std::sync::Arc;

struct Save<'a> {
    slug: &'a str,
}

impl Entrance for Save<'_> {
    fn authorize<'s>(&self, acting: &Acting<'s>) -> Decided<&'s Arc<Project>> {
        acting.project(self.slug, Permission::AgentWrite)
    }

    /// A typing mistake is no refusal.
    fn attempt(&self, _: &Acting, _: &Project) -> Option<Event> {
        None
    }
}

impl Service {
    /// A `draft` that is already known to be bad is reported only to someone who may write.
    pub(super) async fn save_manifest(
        &self,
        caller: &Caller,
        slug: &str,
        draft: Result<Draft>,
        options: CommitOptions,
    ) -> Result<Saved> {
        let slug = slug.to_owned();
        let candidate = draft.map(|draft| Candidate::Draft { draft, base: options.base });
        let wanted = candidate.and_then(|candidate| Ok((candidate, describe::checked_message(options.message)?)));
        self.detached_heavy(caller, move |service, caller| async move {
            match options.dry_run {
                true => service.try_draft(&caller, &slug, wanted).await,
                false => service.commit_draft(&caller, &slug, wanted).await,
            }
        })
        .await
    }

    async fn commit_draft(&self, caller: &Caller, slug: &str, wanted: DraftOrProblem) -> Result<Saved> {
        let entrance = Save { slug };
        let enter = self.peek(caller, |acting| Ok((entrance.authorize(acting)?.clone(), Committer::of(acting))));
        let (project, committer) = enter.await?;
        let (candidate, message) = wanted?;
        let pipeline = Pipeline { caller, committer, entrance, landing: Landing::begin(self, &project).await? };
        let project = pipeline.landing.project.clone();

        let look_ahead = outlook_from(pipeline.landing.snapshot.clone(), project.clone());
        let (prepared, outlook) = pipeline.prepare_and(candidate, look_ahead).await?;
        let describe = |acting: &Acting| Ok(answer(acting, &project, &prepared, &outlook?, message));
        if prepared.files == project.tip.files {
            return self.read(caller, |acting| pipeline.check(acting, &prepared).and_then(|()| describe(acting))).await;
        }
        let saved = pipeline.authorize(Ok(prepared.clone()), |acting, _| describe(acting)).await?;
        caller.precondition.require_as_previewed(|| digest_of_commit(&saved.effect))?;
        if pipeline.committer.kind == WrittenBy::Agent {
            self.reserve_space(caller, &project, prepared.new_bytes(&project.tip)).await?;
        }
        let tip = pipeline.land(&prepared, Some(saved.message.clone()), |_, _, _| {}).await?;
        Ok(Saved { commit: tip.commit.clone(), ..saved })
    }

    /// It takes no lock, and no more than the right to see the agents.
    async fn try_draft(&self, caller: &Caller, slug: &str, wanted: DraftOrProblem) -> Result<Saved> {
        let enter = self.peek(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            Ok((Arc::new(acting.snapshot.clone()), project.clone(), Committer::of(acting).kind))
        });
        let (snapshot, project, kind) = enter.await?;
        let (candidate, message) = wanted?;
        let folder = self.repositories.folder(&project);
        let tip = project.tip.clone();
        let look_ahead = outlook_from(snapshot, project.clone());
        let work = blocking(move || {
            let prepared = Prepared::new(&Repository::open(&folder).map_err(unavailable)?, &tip, candidate, kind)?;
            Ok((look_ahead(&prepared), prepared))
        });
        let (outlook, prepared) = work.await?;
        let check = self.read(caller, |acting| {
            acting.project(slug, Permission::AgentRead)?;
            prepared.check_content(acting, &project)?;
            Ok(answer(acting, &project, &prepared, outlook.as_ref().map_err(Clone::clone)?, message))
        });
        let mut saved = check.await?;
        self.replay_manifest(caller, &mut saved.effect.access, &project, &outlook?.project).await?;
        Ok(saved)
    }
}

/// A draft and its commit message, or what is wrong with them.
type DraftOrProblem = Result<(Candidate, Option<String>)>;

fn answer(
    acting: &Acting,
    project: &Project,
    prepared: &Prepared,
    outlook: &Outlook,
    message: Option<String>,
) -> Saved {
    Saved {
        commit: project.tip.commit.clone(),
        changed: prepared.files != project.tip.files,
        message: message.unwrap_or(prepared.subject.clone()),
        diff: prepared.diff.clone(),
        effect: outlook.effect(acting),
        missing: describe::missing_names(acting, project, &prepared.manifest),
        withheld: describe::withheld_secrets(&project.tip.manifest, &prepared.manifest),
        issues: prepared.manifest.issues.clone(),
    }
}
