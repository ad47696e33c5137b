//! The edits of one agent.

use super::succession;
use crate::kernel::door::{Acting, Decided, Replaces};
use crate::kernel::input;
use crate::kernel::snapshot::timestamp;
use crate::manifests::Draft;
use crate::{Caller, Mode, Precondition, Result, Service};
use api::{AgentPatch, AgentRename, Code, CommitOptions, NewAgent, Problem, RunnerPut, Saved};
use manifest::Edit;
use policy::Permission;

impl Service {
    pub async fn patch_agent(&self, caller: &Caller, slug: &str, name: &str, patch: AgentPatch) -> Result<Saved> {
        let (draft, options) = drafted(name, patch);
        self.save_manifest(caller, slug, draft, options).await
    }

    pub async fn propose_agent_patch(
        &self,
        caller: &Caller,
        slug: &str,
        name: &str,
        patch: AgentPatch,
    ) -> Result<api::ChangeRequest> {
        let (draft, options) = drafted(name, patch);
        self.propose(caller, slug, draft, options).await
    }

    pub async fn add_agent(&self, caller: &Caller, slug: &str, new: NewAgent) -> Result<Saved> {
        let description = new.description.as_deref().filter(|text| !text.trim().is_empty()).map(checked_description);
        let draft = input::slug("name", &new.name)
            .and_then(|name| Ok(Draft::Edit(Edit::AddAgent { name, description: description.transpose()? })));
        let slug = slug.to_owned();
        self.detached(caller, move |service, caller| async move {
            if caller.precondition.replaces == Replaces::Nothing {
                service.peek(&caller, |acting| refuse_leftovers(acting, &slug, new.name.trim())).await?;
            }
            let mut runner = None;
            if new.let_me_run && !new.dry_run {
                runner = Some(service.peek(&caller, |acting| own_grant(acting, &slug)).await?);
            }
            let saved = service
                .save_manifest(
                    &caller,
                    &slug,
                    draft,
                    CommitOptions { base: None, message: new.message, dry_run: new.dry_run },
                )
                .await?;
            if let Some((who, grant)) = runner {
                let caller = caller.provided(Precondition::NONE);
                service.set_runners(&caller, &slug, new.name.trim(), &[who], Some(grant), Mode::Save).await?;
            }
            Ok(saved)
        })
        .await
    }

    /// Its ceiling, suspension, blocks, runners, project tokens, triggers and history go along. Its sessions end.
    pub async fn rename_agent(&self, caller: &Caller, slug: &str, name: &str, rename: AgentRename) -> Result<Saved> {
        let draft = input::slug("name", &rename.name).and_then(|to| match to.as_str() {
            "default" => {
                Err(Problem::bad_field("name", "In a trigger, `default` means the default agent. Pick another name."))
            }
            _ => Ok(Draft::Edit(Edit::RenameAgent { name: name.into(), to })),
        });
        let options = CommitOptions { base: rename.base, message: rename.message, dry_run: rename.dry_run };
        self.save_manifest(caller, slug, draft, options).await
    }

    pub async fn remove_agent(&self, caller: &Caller, slug: &str, name: &str, options: CommitOptions) -> Result<Saved> {
        self.save_manifest(caller, slug, Ok(Draft::Edit(Edit::RemoveAgent { name: name.into() })), options).await
    }

    pub async fn make_default_agent(
        &self,
        caller: &Caller,
        slug: &str,
        name: &str,
        options: CommitOptions,
    ) -> Result<Saved> {
        self.save_manifest(caller, slug, Ok(Draft::Edit(Edit::MakeDefault { name: name.into() })), options).await
    }
}

/// Refuses a name to which something is still bound from an earlier agent.
fn refuse_leftovers(acting: &Acting, slug: &str, name: &str) -> Decided<()> {
    let project = acting.project(slug, Permission::AgentWrite)?;
    match succession::leftovers(project, name).filter(|_| !project.tip.manifest.agents.contains_key(name)) {
        Some(sentence) => Err(Code::InUse.because(format!("{sentence} Nothing is saved yet.")).at("name").into()),
        None => Ok(()),
    }
}

/// The caller, and the longest grant to run an agent that they may give themselves.
fn own_grant(acting: &Acting, slug: &str) -> Decided<(String, RunnerPut)> {
    let project = acting.project(slug, Permission::MembersManage)?;
    let end = acting.end_of_right(project, Permission::MembersManage);
    Ok((acting.person()?.resource_name().to_string(), RunnerPut { expires_at: end.map(|(_, end)| timestamp(end)) }))
}

fn drafted(name: &str, patch: AgentPatch) -> (Result<Draft>, CommitOptions) {
    let grants = patch.grants();
    let draft = match grants.is_empty() && patch.enabled.is_none() && patch.description.is_none() {
        true => Err(Code::BadInput.because(
            "Give at least one of `permissions`, `connectors`, `secrets`, `apps`, `enabled` and `description`.",
        )),
        false => patch.description.as_deref().map(checked_description).transpose().map(|description| {
            Draft::Edit(Edit::ChangeAgent { agent: name.into(), grants, enabled: patch.enabled, description })
        }),
    };
    (draft, CommitOptions { base: patch.base, message: patch.message, dry_run: patch.dry_run })
}

fn checked_description(typed: &str) -> Result<String> {
    if typed.trim().is_empty() { Ok(String::new()) } else { input::line("description", typed, 500) }
}
