//! An edit that waits for review, in place of a commit to the default branch.

use super::{Draft, Prepared, describe};
use crate::change_requests::Opening;
use crate::landing::Landing;
use crate::{Caller, Result, Service, blocking};
use api::{ChangeRequest, Code, CommitOptions};
use policy::Permission;

impl Service {
    /// Whoever merges it is bound by the rules of a write. Whoever proposes it is not.
    pub(crate) async fn propose(
        &self,
        caller: &Caller,
        slug: &str,
        draft: Result<Draft>,
        options: CommitOptions,
    ) -> Result<ChangeRequest> {
        let (slug, needs) = (slug.to_owned(), Permission::ReviewSubmit);
        self.detached_heavy(caller, move |service, caller| async move {
            let find = || service.peek(&caller, |acting| Ok((acting.project(&slug, needs)?.clone(), acting.author())));
            let (project, _) = find().await?;
            // Its review spells out what the agent holds.
            service.peek(&caller, |acting| acting.project(&slug, Permission::AgentRead).map(drop)).await?;
            let (draft, message) = (draft?, describe::checked_message(options.message)?);
            let landing = Landing::begin(&service, &project).await?;
            let (project, author) = find().await?;
            let (folder, tip) = (service.0.repositories.folder(&project), project.tip.clone());
            let prepared =
                blocking(move || Prepared::new(&folder, &tip, draft, options.base.as_deref(), false)).await?;
            prepared.refuse_new_errors()?;
            if prepared.text == project.tip.text {
                return Err(Code::BadInput.because("This changes nothing, so there is nothing to propose."));
            }
            service.reserve_space(&caller, &project, prepared.text.len() as u64).await?;
            let message = message.unwrap_or(prepared.subject);
            let title = message.lines().next().unwrap_or_default().chars().take(Opening::LONGEST_TITLE).collect();
            let commit = landing.write_text(prepared.text, author, message).await?;
            service.open_request(&caller, landing, Opening { slug: &slug, needs, title, branch: None, commit }).await
        })
        .await
    }
}
