//! Who can: every agent that holds something, and every person who does, directly or by running one.

use super::target::{Target, assuming_it_exists};
use crate::kernel::door::{Agent, Principal};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::Project;
use crate::{Caller, Result, Service};
use api::{Holder, List, ListQuery};
use itertools::Itertools;
use policy::{Actor, Permission, SubjectId, Time};
use std::collections::HashMap;

impl Service {
    /// Agents come first. Of those outside the project, none is listed, though a public App admits them.
    pub async fn who_can(&self, caller: &Caller, slug: &str, typed: &str, query: &ListQuery) -> Result<List<Holder>> {
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::AgentRead)?;
            asker.require(project, Permission::MembersRead)?;
            let target = Target::typed_by(asker, project, typed)?;
            let pager = Pager::new(query)?;
            let question = target.question(project);
            let is_hidden = target.is_hidden_from(asker, project);
            let can = |principal| {
                let Ok((action, resource)) = question else { return false };
                let verdict = policy::verdict(asker.facts(), principal, action, resource);
                if is_hidden { assuming_it_exists(verdict) } else { verdict }.is_allowed()
            };

            let names = project.tip.manifest.agents.keys().filter(|_| !matches!(target, Target::Run(_)));
            let agents = names.filter_map(|name| Agent::named(asker.snapshot, project, name));
            let agents = agents.filter(|agent| can(Principal::Agent(*agent))).map(|agent| agent.name).collect_vec();
            let grants = grants_by_subject(project, &agents);

            let people = asker.snapshot.people.iter().filter_map(|person| {
                let held = asker.facts().held_by(person, project);
                let who = person.resource_name().to_string();
                if !held.has(Permission::Read) || !pager.wants(&who, &[&person.name]) {
                    return None;
                }
                let theirs = person.subjects().filter_map(|id| grants.get(&id)).flatten();
                let usable = theirs.filter(|grant| held.may_run([grant.expires_at], asker.now).is_ok());
                let through = usable.map(|grant| grant.agent).sorted().dedup().map(String::from).collect_vec();
                let directly = can(Principal::of_person(person));
                (directly || !through.is_empty()).then(|| Holder { who, name: person.name.clone(), directly, through })
            });
            let agents = agents.iter().map(|name| Holder {
                who: Actor::Agent((*name).into()).to_string(),
                name: (*name).into(),
                directly: true,
                through: Vec::new(),
            });
            let agents = agents.filter(|agent| pager.wants(&agent.who, &[]));
            Ok(pager.page(agents.chain(people), |holder| holder.who.clone()))
        })
        .await
    }
}

struct RunGrant<'p> {
    agent: &'p str,
    expires_at: Option<Time>,
}

fn grants_by_subject<'p>(project: &Project, agents: &[&'p str]) -> HashMap<SubjectId, Vec<RunGrant<'p>>> {
    let of_agent = |&agent: &&'p str| {
        let grants = project.runners.get(agent).into_iter().flatten();
        grants.map(move |(&subject, &expires_at)| (subject, RunGrant { agent, expires_at }))
    };
    agents.iter().flat_map(of_agent).into_group_map()
}
