//! "Can this agent or person do this?" The verdict is the enforced one; the layers show its parts.

use super::layers::{Layers, Sources};
use super::{target, verdict};
use crate::decisions::Target;
use crate::door::{Acting, Agent, Decided, Principal};
use crate::snapshot::{Person, Project, Time};
use crate::store::sql;
use crate::{Caller, Result, Service, blocking, input};
use api::{CanQuery, Code, Explanation, excerpt};
use policy::{GrantKind, Item, Permission};

impl Service {
    pub async fn explain(&self, caller: &Caller, slug: &str, query: &CanQuery) -> Result<Explanation> {
        let find = self.peek(caller, |asker| {
            let project = asker.project(slug, Permission::Read)?;
            let agent = match subject(asker, project, &query.subject)? {
                Some(Principal::Agent(agent)) => Some(agent.name.to_owned()),
                _ => None,
            };
            Ok((project.clone(), agent, target(asker, project, &query.target)?))
        });
        let sources = match find.await? {
            (project, Some(agent), target) => self.sources(&project, agent, &target).await?,
            _ => Sources::default(),
        };
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::Read)?;
            let (principal, target) =
                (subject(asker, project, &query.subject)?, target(asker, project, &query.target)?);
            let stranger = stranger(&query.subject);
            let subject = asker.as_if(principal.unwrap_or(Principal::Person(&stranger)));
            let refusal = verdict(asker, &subject, project, &target).err();
            let (actor, can) = (subject.actor(), if refusal.is_none() { "can" } else { "can't" });
            let layers = Layers { asker, subject: &subject, project, sources }.of(&target);
            let (fix, fix_url) =
                refusal.as_ref().and_then(|refusal| refusal.fix.clone().zip(refusal.fix_url.clone())).unzip();
            Ok(Explanation {
                summary: format!("`{}` {can} {}.", actor.split_once(':').unwrap_or_default().1, target.in_words()),
                subject: actor,
                target: target.address(),
                allowed: refusal.is_none(),
                code: refusal.map(|refusal| refusal.code),
                fix: fix.map(Into::into),
                fix_url: fix_url.map(Into::into),
                layers,
            })
        })
        .await
    }

    async fn sources(&self, project: &Project, agent: String, target: &Target) -> Result<Sources> {
        let binding = match project.ceilings.contains_key(&agent) {
            true => {
                sql!("SELECT bound_by, bound_at FROM ceilings WHERE project_id = $1 AND agent = $2", project.id, &agent)
            }
            false => sql!("SELECT default_ceiling_by, default_ceiling_at FROM projects WHERE id = $1", project.id),
        };
        let binding = self.0.store.fetch::<(Option<String>, Option<Time>)>(binding).await?.pop();
        let items: Vec<Item> = match target {
            Target::Run(_) => vec![Permission::SessionStart.into()],
            Target::Item(item) if item.kind == GrantKind::Apps => vec![Permission::AppRead.into(), item.clone()],
            Target::Item(item) => vec![item.clone()],
        };
        let tip = project.tip.clone();
        let lines = blocking(move || {
            Ok(items
                .into_iter()
                .filter_map(|item| Some((item.kind, manifest::line_of(&tip.text, &agent, &item)?)))
                .collect())
        });
        Ok(Sources { binding: binding.and_then(|(by, time)| by.zip(time)), lines: lines.await? })
    }
}

/// `None` for someone outside the project, whether or not they have an account.
fn subject<'s>(asker: &Acting<'s>, project: &'s Project, typed: &str) -> Decided<Option<Principal<'s>>> {
    let typed = typed.trim();
    if typed.contains('@') || typed.starts_with("user:") {
        let person = asker
            .snapshot
            .person_named(&input::email(typed.trim_start_matches("user:")).map_err(|problem| problem.at("subject"))?)
            .ok();
        if person.is_none_or(|person| asker.person_id() != Some(person.id)) {
            asker.require(project, Permission::MembersRead)?;
        }
        let is_listed = |person: &&Person| {
            person.role.may_administer().is_ok() || person.subjects().any(|id| project.members.contains_key(id))
        };
        return Ok(person.filter(is_listed).map(Principal::Person));
    }
    let name = typed.trim_start_matches("agent:");
    if name.is_empty() {
        return Err(Code::BadInput.because("Name an agent, or give an email.").at("subject").into());
    }
    asker.require(project, Permission::AgentRead)?;
    let agent = project
        .tip
        .manifest
        .agents
        .get_key_value(name)
        .and_then(|(name, _)| Agent::named(asker.snapshot, project, name));
    Ok(Some(Principal::Agent(agent.ok_or_else(|| crate::agents::unknown(project, name, true).at("subject"))?)))
}

fn stranger(typed: &str) -> Person {
    let email = excerpt(input::normal_email(typed).trim_start_matches("user:"));
    let role = policy::AccountRole::Member;
    Person {
        id: 0,
        name: email.clone(),
        email,
        role,
        active: true,
        invited: false,
        password_hash: None,
        groups: Vec::new(),
    }
}
