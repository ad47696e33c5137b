//! An edit that waits for review, in place of a commit to the default branch.

use super::pipeline::Committer;
use super::prepare::Candidate;
use super::{Draft, Prepared, describe};
use crate::manifests::change_requests::Opening;
use crate::manifests::landing::Landing;
use crate::{Caller, Result, Service};
use api::{ChangeRequest, Code, CommitOptions};
use manifest::WrittenBy;
use policy::Permission;

impl Service {
    /// Whoever merges it is bound by the rules of a write. Whoever proposes it is not.
    pub(super) async fn propose(
        &self,
        caller: &Caller,
        slug: &str,
        draft: Result<Draft>,
        options: CommitOptions,
    ) -> Result<ChangeRequest> {
        let slug = slug.to_owned();
        let needs = Permission::ReviewSubmit;
        self.detached_heavy(caller, move |service, caller| async move {
            let enter = service.peek(&caller, |acting| {
                acting.project(&slug, needs)?;
                // Its review spells out what the agent holds.
                Ok((
                    acting.project(&slug, Permission::AgentRead)?.clone(),
                    Committer::of(acting).author,
                    acting.actor(),
                ))
            });
            let (project, author, actor) = enter.await?;
            let candidate = Candidate::Draft { draft: draft?, base: options.base };
            let message = describe::checked_message(options.message)?;
            let landing = Landing::begin(&service, &project).await?;
            let project = landing.project.clone();
            let tip = project.tip.clone();
            let prepare = landing
                .with_repository(move |repository| Prepared::new(repository, &tip, candidate, WrittenBy::Person));
            let prepared = prepare.await?;
            prepared.refuse_new_errors()?;
            if prepared.files == project.tip.files {
                return Err(Code::BadInput.because("This changes nothing, so there is nothing to propose."));
            }
            if let Some(open) = service.same_proposal(&landing, actor, prepared.files.clone()).await? {
                return service.read(&caller, |acting| acting.project(&slug, needs).map(|_| open)).await;
            }
            service.reserve_space(&caller, &project, prepared.new_bytes(&project.tip)).await?;
            let message = message.unwrap_or(prepared.subject);
            let title = message.lines().next().unwrap_or_default().chars().take(Opening::LONGEST_TITLE).collect();
            let commit = landing.write_commit(prepared.files, author, message).await?;
            service.open_request(&caller, landing, Opening { slug: &slug, needs, title, branch: None, commit }).await
        })
        .await
    }
}
