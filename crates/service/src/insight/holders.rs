//! Who can: every agent that holds something, and every person who does, directly or by running one.

use super::{target, verdict};
use crate::decisions::Target;
use crate::door::{Agent, Principal};
use crate::paging::Pager;
use crate::snapshot::Person;
use crate::{Caller, Result, Service};
use api::{Holder, List, ListQuery};
use itertools::Itertools;
use policy::Permission;

impl Service {
    /// Agents come first. Of those outside the project, none is listed, though a public App admits them.
    pub async fn who_can(&self, caller: &Caller, slug: &str, typed: &str, query: &ListQuery) -> Result<List<Holder>> {
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::AgentRead)?;
            asker.require(project, Permission::MembersRead)?;
            let (target, pager, snapshot) = (target(asker, project, typed)?, Pager::new(query)?, asker.snapshot);
            let holds = |principal| verdict(asker, &asker.tersely_as(principal), project, &target).is_ok();
            let agents = project.tip.manifest.agents.keys().filter(|name| {
                !matches!(target, Target::Run(_))
                    && Agent::named(snapshot, project, name).is_some_and(|agent| holds(Principal::Agent(agent)))
            });
            let agents = agents.collect_vec();
            let grants = agents.iter().flat_map(|agent| {
                project
                    .runners
                    .get(*agent)
                    .into_iter()
                    .flatten()
                    .map(move |(subject, expiry)| (subject, (*agent, *expiry)))
            });
            let grants = grants.into_group_map();
            let person = |person: &Person| {
                let held = snapshot.held_by(person, project, asker.now);
                held.decide(Permission::Read).ok().filter(|()| pager.wants(&person.who(), &[&person.name]))?;
                let named = person.subjects().filter_map(|id| grants.get(id)).flatten();
                let through = named
                    .filter(|(_, expiry)| held.may_run([*expiry], asker.now).is_ok())
                    .map(|(agent, _)| *agent)
                    .sorted()
                    .dedup()
                    .cloned()
                    .collect_vec();
                let directly = verdict(asker, &asker.tersely_as(Principal::Person(person)), project, &target).is_ok();
                (directly || !through.is_empty()).then(|| Holder {
                    who: person.who(),
                    name: person.name.clone(),
                    directly,
                    through,
                })
            };
            let agents = agents.iter().map(|name| Holder {
                who: format!("agent:{name}"),
                name: (*name).clone(),
                directly: true,
                through: Vec::new(),
            });
            let agents = agents.filter(|agent| pager.wants(&agent.who, &[]));
            Ok(pager.page(agents.chain(snapshot.people.iter().filter_map(|found| person(found))), |holder| {
                holder.who.clone()
            }))
        })
        .await
    }
}
