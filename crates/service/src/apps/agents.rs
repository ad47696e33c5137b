//! Agents as an App sees them, and Apps as an agent does. Both ask the gate's own function.

use super::{find, manages, with_apps};
use crate::audit::uses::Among;
use crate::door::{Acting, Decided};
use crate::effect::crowd;
use crate::paging::Pager;
use crate::snapshot::{App, Id, Project, now, timestamp};
use crate::{Caller, Result, Service};
use api::{AppAgent, Crowd, List, ListQuery};
use jiff::Timestamp;
use policy::{AppDoor, Listing, Permission, explain_app_verdict};
use std::collections::HashMap;

/// An App that an agent could list.
#[derive(PartialEq)]
pub struct AppOffer {
    pub slug: String,
    pub name: String,
    pub door: AppDoor,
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
            let (project, app, may_see_people) = inspected(acting, slug, app)?;
            let (pager, mut runners) = (Pager::new(query)?, acting.runners());
            let agents = acting.snapshot.accesses(project).filter(|(name, _)| pager.wants(name, &[])).filter_map(
                |(name, access)| {
                    let (door, listing) = (app.door(name), Listing::of(&access.declared.apps, &app.slug));
                    let verdict = door.admit(access, &app.slug);
                    if admitted.is_some_and(|wanted| wanted != verdict.is_ok())
                        || !(verdict.is_ok() || door.is_blocked || listing != Listing::No)
                    {
                        return None;
                    }
                    let mut people = if verdict.is_ok() { crowd(runners.of(project, name)) } else { Crowd::default() };
                    people.emails.retain(|_| may_see_people);
                    Some(AppAgent {
                        name: name.clone(),
                        admitted: verdict.is_ok(),
                        reason: explain_app_verdict(verdict).into(),
                        listing,
                        blocked: door.is_blocked,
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
        list.items
            .iter_mut()
            .for_each(|agent| agent.last_use = entries.remove(&(agent.name.clone(), format!("app:{app}"))));
        Ok(list)
    }

    /// When each of these agents last passed each gate, by agent and resource.
    pub(super) async fn last_entries(
        &self,
        project: Id,
        agents: &[&str],
    ) -> Result<HashMap<(String, String), Timestamp>> {
        let uses = self.uses(Among { project, agents, actions: &[super::gate::OPEN] }, now()).await?;
        Ok(uses.into_iter().map(|used| ((used.agent, used.resource), timestamp(used.last_time))).collect())
    }

    /// The agents whose `apps` would name an App of this slug, as a new App's form shows them.
    pub async fn agents_listing(&self, caller: &Caller, slug: &str, app: &str) -> Result<Vec<(String, Listing)>> {
        self.read(caller, |acting| {
            let project = with_apps(acting, slug, Permission::AppWrite)?;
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
            let project = with_apps(acting, slug, Permission::AppRead)?;
            acting.require(project, Permission::AgentRead)?;
            let pager = Pager::new(query)?;
            let offer = |app: &App| AppOffer { slug: app.slug.clone(), name: app.name.clone(), door: app.door(agent) };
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

/// An App whose agents the caller may see, and whether they may see the people behind those too.
pub(super) fn inspected<'s>(acting: &Acting<'s>, slug: &str, app: &str) -> Decided<(&'s Project, &'s App, bool)> {
    let project = with_apps(acting, slug, Permission::Read)?;
    let is_manager = acting.agent().is_none() && project.apps.get(app).is_some_and(|app| manages(acting, project, app));
    if !is_manager {
        acting.require(project, Permission::AppRead)?;
        acting.require(project, Permission::AgentRead)?;
    }
    Ok((project, find(project, app)?, is_manager || acting.holds(project, Permission::MembersRead)))
}
