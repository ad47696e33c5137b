//! The one way into the manifest. A save, a merge and a push each bring a `Candidate`, which is prepared,
//! authorized and landed. The project is locked throughout.

use super::landing::{Landing, same_project};
use super::{Candidate, Prepared, Succession, describe};
use crate::insight::Widenings;
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Failure, Plan, Principal};
use crate::kernel::snapshot::{Project, Tip};
use crate::{Caller, Result};
use manifest::WrittenBy;
use policy::Operation;
use repo::Author;
use std::sync::Arc;

/// What differs between a save, a merge and a push.
pub trait Entrance {
    /// Checks the right to come this way at all, and answers the project as it is now.
    fn authorize<'s>(&self, acting: &Acting<'s>) -> Decided<&'s Arc<Project>>;

    /// The event under which the log shows a candidate that can't land. Without one, only a lack of rights is logged.
    fn attempt(&self, acting: &Acting, project: &Project) -> Option<Event>;
}

/// Who brings a candidate.
#[derive(Clone)]
pub struct Committer {
    pub author: Author,
    pub kind: WrittenBy,
}

impl Committer {
    pub fn of(acting: &Acting) -> Self {
        let (name, email) = match acting.principal {
            Principal::Person { person, .. } => (person.name.clone(), person.email.clone()),
            Principal::Agent(agent) => api::agent_signature(agent.name),
            Principal::Stranger { .. } | Principal::Operator | Principal::ProjectToken(_) => {
                ("Beeuni operator".into(), "operator@beeuni.invalid".into())
            }
        };
        let kind = if acting.principal.is_autonomous() { WrittenBy::Agent } else { WrittenBy::Person };
        Self { author: Author { name, email }, kind }
    }
}

pub struct Pipeline<'a, E> {
    pub caller: &'a Caller,
    pub committer: Committer,
    pub entrance: E,
    pub landing: Landing,
}

impl<E: Entrance> Pipeline<'_, E> {
    pub async fn prepare(&self, candidate: Candidate) -> Result<Arc<Prepared>> {
        Ok(self.prepare_and(candidate, |_| ()).await?.0)
    }

    /// Like `prepare`. `study` runs on the same thread, while the new manifest is still in that core's cache.
    pub async fn prepare_and<T: Send + 'static>(
        &self,
        candidate: Candidate,
        study: impl FnOnce(&Prepared) -> T + Send + 'static,
    ) -> Result<(Arc<Prepared>, T)> {
        let tip = self.landing.project.tip.clone();
        let kind = self.committer.kind;
        let work = self.landing.with_repository(move |repository| {
            let prepared = Prepared::new(repository, &tip, candidate, kind)?;
            let studied = study(&prepared);
            Ok((Arc::new(prepared), studied))
        });
        work.await
    }

    /// Refuses early, before anything is written. `then` may look further, and what it refuses is logged alike.
    pub async fn authorize<T>(
        &self,
        prepared: Result<Arc<Prepared>>,
        then: impl FnOnce(&Acting, Arc<Prepared>) -> Decided<T>,
    ) -> Result<T> {
        let check = |acting: &Acting| {
            let prepared = prepared?;
            self.check(acting, &prepared)?;
            then(acting, prepared)
        };
        let logged = |acting: &Acting, failure: Failure| {
            self.entrance.attempt(acting, &self.landing.project).into_iter().fold(failure, Failure::recorded_as)
        };
        self.landing.service.peek(self.caller, |acting| check(acting).map_err(|failure| logged(acting, failure))).await
    }

    pub fn check(&self, acting: &Acting, prepared: &Prepared) -> Decided<()> {
        prepared.authorize(acting, same_project(self.landing.project.id, self.entrance.authorize(acting)?)?)
    }

    /// Makes `prepared` the tip of the default branch, and answers that. It is authorized once more, under the
    /// writers' lock. `message` is for a draft's commit, and `record` adds the entrance's own rows and event.
    pub async fn land(
        mut self,
        prepared: &Prepared,
        message: Option<String>,
        record: impl FnOnce(&Acting, &mut Plan, &Project),
    ) -> Result<Arc<Tip>> {
        let commit = match &prepared.commit {
            Some(commit) => commit.clone(),
            None => {
                let message = message.unwrap_or(prepared.subject.clone());
                self.landing.write_commit(prepared.files.clone(), self.committer.author, message).await?
            }
        };
        let tip = Tip { commit: Some(commit), files: prepared.files.clone(), manifest: prepared.manifest.clone() };
        let tip = self.landing.stage_tip(tip);
        let locked = self.landing.project.clone();
        let renamed = prepared.rename.as_ref().map(|rename| rename.to.as_str());
        // Nothing is older than a project's first commit, so that widens nothing.
        let widenings =
            locked.tip.commit.as_ref().map(|_| Widenings::between(&locked.tip.manifest, &tip.manifest, renamed));
        let sides = (locked.tip.files != tip.files).then(|| describe::sides(&locked.tip, &tip));

        let landed = self.landing.land(self.caller, |acting, plan| {
            let project = same_project(locked.id, self.entrance.authorize(acting)?)?;
            prepared.authorize(acting, project)?;
            let succession = Succession::of(acting.snapshot, project, &tip.manifest, prepared.rename.as_ref())?;
            succession.plan(acting, plan, project, tip.commit.as_deref().unwrap_or_default());
            if let Some(widenings) = &widenings {
                widenings.plan(plan, project.id, acting.now);
            }
            if let Some((before, after)) = sides {
                let event = acting.attempt(project, Operation::ManifestUpdate, prepared.resource.clone());
                plan.record(event.changing(before, after));
            }
            record(acting, plan, project);
            Ok(())
        });
        landed.await.map(|()| tip)
    }
}
