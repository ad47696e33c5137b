//! Agents as an App sees them, and Apps as an agent does. Both ask the gate's own function.

use super::{find, manages, with_apps};
use crate::effect::crowd;
use crate::paging::Pager;
use crate::{Caller, Result, Service};
use api::{AppAgent, Crowd, List, ListQuery};
use policy::{AppDoor, Listing, Permission, explain_app_verdict};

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
            let project = with_apps(acting, slug, Permission::Read)?;
            let is_manager =
                acting.agent().is_none() && project.apps.get(app).is_some_and(|app| manages(acting, project, app));
            if !is_manager {
                acting.require(project, Permission::AppRead)?;
                acting.require(project, Permission::AgentRead)?;
            }
            let (app, pager) = (find(project, app)?, Pager::new(query)?);
            let may_see_people = is_manager || acting.holds(project, Permission::MembersRead);

            let agents = acting.snapshot.accesses(project).filter(|(name, _)| pager.wants(name, &[])).filter_map(
                |(name, access)| {
                    let (door, listing) = (app.door(name), Listing::of(&access.declared.apps, &app.slug));
                    let verdict = door.admit(access, &app.slug);
                    if admitted.is_some_and(|wanted| wanted != verdict.is_ok())
                        || !(verdict.is_ok() || door.is_blocked || listing != Listing::No)
                    {
                        return None;
                    }
                    let mut people = if verdict.is_ok() {
                        crowd(acting.snapshot.runners(project, name, acting.now))
                    } else {
                        Crowd::default()
                    };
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
        let uses = self.last_uses(project, app).await?;
        list.items.iter_mut().for_each(|agent| {
            agent.last_use = uses.get(&format!("agent:{}", agent.name)).copied().map(crate::snapshot::timestamp)
        });
        Ok(list)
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
            let offer = |app: &crate::snapshot::App| AppOffer {
                slug: app.slug.clone(),
                name: app.name.clone(),
                door: app.door(agent),
            };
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
