//! Agents as an App sees them, and Apps as an agent does. Both ask the gate's own function.

use crate::insight::effect::crowd;
use crate::kernel::audit::uses::{Among, Used};
use crate::kernel::door::{Acting, Decided, Resource};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Project, now, timestamp};
use crate::{Caller, Result, Service};
use api::{AppAgent, Crowd, List, ListQuery};
use jiff::Timestamp;
use policy::{Action, App, AppGate, Item, Listing, Operation, Permission, ProjectId, explain_app_verdict};
use std::collections::HashMap;

/// An App that an agent could list.
#[derive(PartialEq)]
pub struct AppOffer {
    pub slug: String,
    pub name: String,
    pub gate: AppGate,
}

impl Service {
    /// Each agent that is admitted, blocked, or lists the App. `admitted` keeps only one side.
    pub async fn list_app_agents(
        &self,
        caller: &Caller,
        slug: &str,
        app: &str,
        admitted: Option<bool>,
        query: &ListQuery,
    ) -> Result<List<AppAgent>> {
        let listed = self.read(caller, |acting| {
            let Inspected { project, app, may_see_people } = inspected(acting, slug, app)?;
            let pager = Pager::new(query)?;
            let mut runners = acting.runners();
            let agents = acting.snapshot.accesses(project).filter(|(name, _)| pager.wants(name, &[])).filter_map(
                |(name, access)| {
                    let gate = app.gate_for(name);
                    let listing = Listing::of(&access.declared.apps, &app.slug);
                    let verdict = gate.admit(access, &app.slug);
                    if admitted.is_some_and(|wanted| wanted != verdict.is_ok())
                        || !(verdict.is_ok() || gate.is_blocked || listing != Listing::No)
                    {
                        return None;
                    }
                    let is_a_way_in = verdict.is_ok() && access.enabled;
                    let mut people = if is_a_way_in { crowd(runners.of(project, name)) } else { Crowd::default() };
                    people.emails.retain(|_| may_see_people);
                    Some(AppAgent {
                        name: name.clone(),
                        admitted: verdict.is_ok(),
                        reason: explain_app_verdict(verdict).into(),
                        listing,
                        blocked: gate.is_blocked,
                        people,
                        last_use: None,
                    })
                },
            );
            Ok((project.id, pager.page(agents, |agent| agent.name.clone())))
        });
        let (project, mut list) = listed.await?;
        let names: Vec<_> = list.items.iter().map(|agent| agent.name.as_str()).collect();
        let mut entries = self.last_entries(project, &names).await?;
        list.items.iter_mut().for_each(|agent| agent.last_use = entries.remove(&(agent.name.clone(), app.to_owned())));
        Ok(list)
    }

    /// When each of these agents last passed each gate, by agent and App.
    pub(super) async fn last_entries(
        &self,
        project: ProjectId,
        agents: &[&str],
    ) -> Result<HashMap<(String, String), Timestamp>> {
        let uses = self.uses(Among { project, agents, operations: &[Operation::AppOpen] }, now()).await?;
        let entry = |used: Used| Some(((used.agent, Item::parse(&used.resource)?.name), timestamp(used.last_time)));
        Ok(uses.into_iter().filter_map(entry).collect())
    }

    /// The agents whose `apps` would name an App of this slug, as a new App's form shows them.
    pub async fn agents_listing(&self, caller: &Caller, slug: &str, app: &str) -> Result<Vec<(String, Listing)>> {
        self.read(caller, |acting| {
            let project = acting.project_with_apps(slug, Permission::AppWrite)?;
            let listings =
                project.tip.manifest.agents.iter().map(|(name, agent)| (name, Listing::of(&agent.declared.apps, app)));
            Ok(listings
                .filter(|(_, listing)| *listing != Listing::No)
                .map(|(name, listing)| (name.clone(), listing))
                .collect())
        })
        .await
    }

    pub async fn list_app_offers(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        query: &ListQuery,
        picked: &[String],
    ) -> Result<List<AppOffer>> {
        self.read(caller, |acting| {
            let project = acting.project_with_apps(slug, Permission::AppRead)?;
            acting.require(project, Permission::AgentRead)?;
            let pager = Pager::new(query)?;
            let offer =
                |app: &App| AppOffer { slug: app.slug.clone(), name: app.name.clone(), gate: app.gate_for(agent) };
            let mut list = pager
                .page(project.apps.values().filter(|app| pager.wants(&app.slug, &[&app.name])).map(offer), |offer| {
                    offer.slug.clone()
                });
            list.keep_picked(picked.iter().filter_map(|slug| project.apps.get(slug)).map(offer));
            Ok(list)
        })
        .await
    }
}

/// An App whose agents the caller may see.
#[derive(Clone, Copy)]
pub(super) struct Inspected<'s> {
    pub project: &'s Project,
    pub app: &'s App,
    /// They may also see who can run those agents.
    pub may_see_people: bool,
}

pub(super) fn inspected<'s>(acting: &Acting<'s>, slug: &str, app: &str) -> Decided<Inspected<'s>> {
    let project = acting.project_with_apps(slug, Permission::Read)?;
    let is_manager = !acting.principal.is_autonomous()
        && project.apps.get(app).is_some_and(|app| acting.may(Action::Manage, Resource::App(project, app)));
    if !is_manager {
        acting.require(project, Permission::AppRead)?;
        acting.require(project, Permission::AgentRead)?;
    }
    let may_see_people = is_manager || acting.holds(project, Permission::MembersRead);
    Ok(Inspected { project, app: project.app_named(app)?, may_see_people })
}
