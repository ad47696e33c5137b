//! Agents, and what each can do.

use crate::Result;
use crate::insight::unreached;
use crate::kernel::door::Acting;
use crate::kernel::paging::{self, Pager};
use crate::kernel::snapshot::{Project, Runners};
use crate::{Caller, Service};
use api::AgentWithReach;
use api::{AgentInProject, Issue, List, ListQuery};
use itertools::Itertools;
use policy::{Access, Account, Grant, GrantKind, Permission, PermissionSet};
use std::cmp::Reverse;
use std::sync::Arc;

/// An agent with what it takes to preview an edit of it.
pub struct AgentDetail {
    pub agent: api::Agent,
    /// What its ceiling role holds. `None` for the Default agent ceiling.
    pub ceiling: Option<PermissionSet>,
    pub bounds: policy::Bounds,
    pub commit: String,
    pub issues: Vec<Issue>,
}

impl Service {
    pub async fn list_agents(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::Agent>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let pager = Pager::new(query)?;
            let mut runners = acting.runners();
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
            let agent = project.agent_named(name)?;
            let is_its_own = |issue: &&Issue| issue.below_agent(name).is_some();
            Ok(AgentDetail {
                agent: view(acting, &mut acting.runners(), project, name, agent),
                ceiling: acting.snapshot.ceiling(project, name).permissions,
                bounds: acting.snapshot.ceiling(project, name).bounds.clone(),
                commit: project.tip.commit.clone().unwrap_or_default(),
                issues: project.tip.manifest.issues.iter().filter(is_its_own).cloned().collect(),
            })
        })
        .await
    }

    pub async fn get_agent_with_reach(&self, caller: &Caller, slug: &str, name: &str) -> Result<AgentWithReach> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let agent = project.agent_named(name)?;
            let access = agent.access(None).under(acting.snapshot.ceiling(project, name));
            Ok(AgentWithReach {
                agent: view(acting, &mut acting.runners(), project, name, agent),
                unreached: unreached(acting, project, name, access),
            })
        })
        .await
    }

    /// The agents of every project in which the caller may see them, riskiest first.
    pub async fn list_all_agents(&self, caller: &Caller, query: &ListQuery) -> Result<List<AgentInProject>> {
        self.read(caller, |acting| {
            let (search, page) = paging::ranked(query)?;
            let projects = acting.projects_with(Permission::AgentRead)?;
            let all = projects.flat_map(|project| {
                acting.snapshot.accesses(project).map(move |(name, access)| (Reverse(risk(access)), project, name))
            });
            let ranked = all
                .filter(|(_, project, name)| search.wants(name, &[&project.slug, &project.name]))
                .sorted_by_key(|(risk, ..)| *risk);
            let mut runners = acting.runners();
            let in_project = |(_, project, name): (_, &Arc<Project>, &String)| {
                let agent = view(acting, &mut runners, project, name, project.tip.manifest.agents.get(name)?);
                Some(AgentInProject { project: project.slug.clone(), agent })
            };
            Ok(page.cut(ranked, in_project))
        })
        .await
    }
}

/// Its fields are in the order of their weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Risk {
    can_start: bool,
    high_risk_permissions: usize,
    unbounded_grants: usize,
    permissions: usize,
}

fn risk(access: Access) -> Risk {
    let effective = access.permissions.effective();
    let unbounded = GrantKind::OF_NAMES.into_iter().filter(|kind| {
        *access.declared.grant(*kind) == Grant::All && (*kind == GrantKind::Apps || *access.reach(*kind) == Grant::All)
    });
    Risk {
        can_start: access.enabled,
        high_risk_permissions: effective.high_risk().len(),
        unbounded_grants: unbounded.count(),
        permissions: effective.len(),
    }
}

fn view(acting: &Acting, runners: &mut Runners, project: &Project, name: &str, agent: &manifest::Agent) -> api::Agent {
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
        runtime_keys: agent.runtime_keys.clone(),
        line: agent.line,
        errors: agent.errors,
        warnings: agent.warnings,
    }
}
