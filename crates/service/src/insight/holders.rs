//! Who can: every agent that holds something, and every project token and person that does, directly or by running one.

use super::target::Among;
use super::target::Target;
use crate::kernel::door::{Acting, Agent, Principal, Resource};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::Project;
use crate::{Caller, Result, Service};
use api::{Holder, List, ListQuery};
use itertools::Itertools;
use policy::{Action, Credential, CredentialKind, Permission, SubjectId, Time};
use std::collections::{HashMap, HashSet};

impl Service {
    /// Agents come first, then project tokens. Of those outside the project, none is listed, though a public App
    /// admits them.
    pub async fn who_can(&self, caller: &Caller, slug: &str, typed: &str, query: &ListQuery) -> Result<List<Holder>> {
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::AgentRead)?;
            asker.require(project, Permission::MembersRead)?;
            let target = Target::typed_by(asker, project, typed)?;
            let pager = Pager::new(query)?;
            let can = target.test(asker, project, Among::TheProjects);
            let agents = agents_that_can(asker, project, &target, Among::TheProjects);
            let lenders = Lenders::new(asker, project, &agents);
            let own_lenders = target
                .is_askers_own(asker, project)
                .then(|| Lenders::new(asker, project, &agents_that_can(asker, project, &target, Among::AskersOwnToo)));

            let agents = agents.iter().map(|agent| (Principal::Agent(*agent), agent.name));
            let tokens =
                working_tokens(asker, project).map(|token| (Principal::ProjectToken(token), token.name.as_str()));
            let people = asker
                .snapshot
                .people
                .iter()
                .filter(|person| asker.facts().held_by(person, project).has(Permission::Read));
            let people = people.map(|person| (Principal::of_person(person), person.name.as_str()));
            let holders = agents.chain(tokens).chain(people).filter_map(|(principal, name)| {
                let who = Some(principal.actor().to_string()).filter(|who| pager.wants(who, &[name]))?;
                let directly = can(principal);
                let is_asker = |_: &&Lenders| principal.person().map(|person| person.id) == asker.person_id();
                let through = own_lenders.as_ref().filter(is_asker).unwrap_or(&lenders).run_by(principal);
                (directly || !through.is_empty()).then(|| {
                    let only = principal.agent().and_then(|agent| target.qualification(agent.access)).map(Into::into);
                    Holder { who, name: name.into(), directly, only, through }
                })
            });
            Ok(pager.page(holders, |holder| holder.who.clone()))
        })
        .await
    }
}

/// For starting an agent there is none, since an agent starts others only for the person behind it.
pub fn agents_that_can<'p>(asker: &Acting<'p>, project: &'p Project, target: &Target, among: Among) -> Vec<Agent<'p>> {
    let can = target.test(asker, project, among);
    let names = project.tip.manifest.agents.keys().filter(|_| !matches!(target, Target::Run(_)));
    let agents = names.filter_map(|name| Agent::named(asker.snapshot, project, name));
    agents.filter(|agent| can(Principal::Agent(*agent))).collect()
}

fn working_tokens<'s>(asker: &Acting<'s>, project: &Project) -> impl Iterator<Item = &'s Credential> {
    let tokens =
        asker.snapshot.credentials.iter().map(AsRef::as_ref).filter(|token| token.is(CredentialKind::ProjectToken));
    let working = tokens.filter(|token| token.project == Some(project.id) && asker.facts().lapse(token).is_none());
    working.sorted_by_key(|token| token.id)
}

/// The agents that hold something and can start, and so lend it to whoever runs them.
pub struct Lenders<'a> {
    asker: &'a Acting<'a>,
    project: &'a Project,
    names: HashSet<&'a str>,
    by_subject: HashMap<SubjectId, Vec<RunGrant<'a>>>,
}

struct RunGrant<'a> {
    agent: &'a str,
    expires_at: Option<Time>,
}

impl<'a> Lenders<'a> {
    pub fn new(asker: &'a Acting<'a>, project: &'a Project, agents: &[Agent<'a>]) -> Self {
        let names: HashSet<_> = agents.iter().filter(|agent| agent.access.enabled).map(|agent| agent.name).collect();
        let grants = names.iter().flat_map(|&agent| {
            let grants = project.runners.get(agent).into_iter().flatten();
            grants.map(move |(&subject, &expires_at)| (subject, RunGrant { agent, expires_at }))
        });
        Self { asker, project, by_subject: grants.into_group_map(), names }
    }

    /// The names of those that a person or a project token may start.
    pub fn run_by(&self, principal: Principal) -> Vec<String> {
        let Self { asker, project, .. } = *self;
        let agents = match principal {
            Principal::Person { person, .. } => {
                let held = asker.facts().held_by(person, project);
                let theirs = person.subjects().filter_map(|id| self.by_subject.get(&id)).flatten();
                theirs
                    .filter(|grant| held.may_run([grant.expires_at], asker.now).is_ok())
                    .map(|grant| grant.agent)
                    .collect()
            }
            Principal::ProjectToken(token) => {
                let named = token.agents.iter().filter_map(|agent| self.names.get(agent.as_str()).copied());
                named
                    .filter(|agent| asker.as_if(principal).may(Action::Start, Resource::Agent(project, agent)))
                    .collect()
            }
            Principal::Agent(_) | Principal::Stranger { .. } | Principal::Operator => Vec::new(),
        };
        agents.into_iter().sorted().dedup().map(String::from).collect()
    }
}
