//! Agents: what each can do, and the edits of one.

use crate::door::{Acting, Decided};
use crate::manifests::Draft;
use crate::paging::Pager;
use crate::snapshot::{Project, Runners, timestamp};
use crate::{Caller, Result, Service, input};
use api::{
    AgentPatch, AgentRename, Code, CommitOptions, Issue, List, ListQuery, NewAgent, Problem, RunnerPut, Saved, excerpt,
};
use manifest::Edit;
use policy::{Permission, PermissionSet};

/// An agent with what it takes to preview an edit of it.
pub struct AgentDetail {
    pub agent: api::Agent,
    /// What its ceiling role holds. `None` for the Default agent ceiling.
    pub ceiling: Option<PermissionSet>,
    pub commit: String,
    pub issues: Vec<Issue>,
}

impl Service {
    pub async fn list_agents(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::Agent>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let (pager, mut runners) = (Pager::new(query)?, acting.runners());
            let agents = project.tip.manifest.agents.iter();
            let agents =
                agents.filter(|(name, agent)| pager.wants(name, &[agent.description.as_deref().unwrap_or_default()]));
            Ok(pager.page(agents.map(|(name, agent)| view(acting, &mut runners, project, name, agent)), |agent| {
                agent.name.clone()
            }))
        })
        .await
    }

    pub async fn get_agent(&self, caller: &Caller, slug: &str, name: &str) -> Result<AgentDetail> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let agent = project.tip.manifest.agents.get(name).ok_or_else(|| unknown(project, name, true))?;
            let is_its_own = |issue: &&Issue| issue.below_agent(name).is_some();
            Ok(AgentDetail {
                agent: view(acting, &mut acting.runners(), project, name, agent),
                ceiling: acting.snapshot.ceiling(project, name).permissions,
                commit: project.tip.commit.clone().unwrap_or_default(),
                issues: project.tip.manifest.issues.iter().filter(is_its_own).cloned().collect(),
            })
        })
        .await
    }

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
                service.set_runners(&caller, &slug, new.name.trim(), &[who], Some(grant), crate::Mode::Save).await?;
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

/// The caller, and the longest grant to run an agent that they may give themselves.
fn own_grant(acting: &Acting, slug: &str) -> Decided<(String, RunnerPut)> {
    let project = acting.project(slug, Permission::MembersManage)?;
    let end = acting.end_of_right(project, Permission::MembersManage);
    Ok((acting.person()?.who(), RunnerPut { expires_at: end.map(|(_, end)| timestamp(end)) }))
}

/// It suggests another name only to someone who may see them.
pub(crate) fn unknown(project: &Project, name: &str, suggests: bool) -> Problem {
    let meant = yaml::closest(name, project.tip.manifest.agents.keys().map(String::as_str).filter(|_| suggests), 2);
    Code::NotFound
        .because(format!("`{}` has no agent `{}`.{}", project.slug, excerpt(name), yaml::did_you_mean(meant)))
        .at("agent")
}

/// A name that is declared, or that still has something bound to it. A misspelled one must not look
/// as if its agent had been capped or suspended.
pub(crate) fn known(project: &Project, name: &str) -> Result<()> {
    let is_bound =
        project.ceilings.contains_key(name) || project.runners.contains_key(name) || project.suspended.contains(name);
    (is_bound || project.tip.manifest.agents.contains_key(name))
        .then_some(())
        .ok_or_else(|| unknown(project, name, true))
}

pub(crate) fn view(
    acting: &Acting,
    runners: &mut Runners,
    project: &Project,
    name: &str,
    agent: &manifest::Agent,
) -> api::Agent {
    let ceiling = acting.snapshot.ceiling(project, name);
    let permissions = agent.access(ceiling.permissions).permissions;
    api::Agent {
        name: name.into(),
        description: agent.description.clone(),
        blueprint: agent.blueprint.clone(),
        enabled: agent.enabled,
        suspended: project.suspended.contains(name),
        runners: runners.of(project, name).len(),
        default: project.tip.manifest.default_agent.as_deref() == Some(name),
        declared: agent.declared.clone(),
        ceiling: ceiling.role.map(|role| role.key.clone()),
        ceiling_name: ceiling.source.label(ceiling.role.map_or(api::DEFAULT_CEILING_NAME, |role| &role.name)),
        ceiling_source: ceiling.source,
        effective: permissions.effective(),
        blocked: permissions.blocked(),
        ignored: agent.ignored.clone(),
        line: agent.line,
        errors: agent.errors,
        warnings: agent.warnings,
    }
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
