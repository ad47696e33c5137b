//! "Can this agent or person do this?" It asks what a real request would, and shows each reason as a layer.

use super::holders::{Lenders, agents_that_can};
use super::layers::a_few;
use super::layers::{Binding, Layers, Sources};
use super::spelling::{self, Wanted};
use super::target::Among;
use super::target::{Target, is_about_existence};
use crate::kernel::door::{Acting, Agent, Decided, Principal, code_of};
use crate::kernel::input;
use crate::kernel::snapshot::Project;
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, blocking};
use api::{CanQuery, Code, Explanation, excerpt};
use policy::{AccountRole, GrantKind, Item, Permission, Person, PersonId, ResourceName};

impl Service {
    pub async fn explain(&self, caller: &Caller, slug: &str, query: &CanQuery) -> Result<Explanation> {
        let find = self.peek(caller, |asker| {
            let project = asker.project(slug, Permission::Read)?;
            let agent = subject(asker, project, &query.subject)?.and_then(Principal::agent);
            let target = Target::typed_by(asker, project, &query.target)?;
            Ok((project.clone(), agent.map(|agent| agent.name.to_owned()), target))
        });
        let sources = match find.await? {
            (project, Some(agent), target) => self.sources(&project, agent, &target).await?,
            _ => Sources::default(),
        };
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::Read)?;
            let principal = subject(asker, project, &query.subject)?;
            let target = Target::typed_by(asker, project, &query.target)?;
            let outsider = outsider(&query.subject);
            let subject = asker.as_if(principal.unwrap_or(Principal::of_person(&outsider)));
            explanation(&Layers { asker, subject: &subject, project, target: &target, sources })
        })
        .await
    }

    async fn sources(&self, project: &Project, agent: String, target: &Target) -> Result<Sources> {
        let binding = match project.ceilings.contains_key(&agent) {
            true => {
                sql!("SELECT bound_by, bound_at FROM ceilings WHERE project_id = $1 AND agent = $2", project.id, &agent)
            }
            false => sql!(
                "SELECT default_ceiling_by AS bound_by, default_ceiling_at AS bound_at FROM projects WHERE id = $1",
                project.id
            ),
        };
        let binding = self.store.fetch::<Binding>(binding).await?.pop().unwrap_or_default();
        let items: Vec<Item> = match target {
            Target::Run(_) => vec![Permission::SessionStart.into()],
            Target::Item(item) if item.kind == GrantKind::Apps => vec![Permission::AppRead.into(), item.clone()],
            Target::Item(_) | Target::Call(..) => Vec::from_iter(target.exact_item()),
        };
        let tip = project.tip.clone();
        let line_of = move |item: Item| Some((item.kind, manifest::line_of(tip.files.root(), &agent, &item)?));
        let lines = blocking(move || Ok(items.into_iter().filter_map(line_of).collect())).await?;
        Ok(Sources { binding, lines })
    }
}

fn explanation(layers: &Layers) -> Decided<Explanation> {
    let Layers { asker, subject, project, target, .. } = *layers;
    let (action, resource) =
        target.question_of_a_request(project).map_err(|denial| code_of(denial).because("It isn't there."))?;
    let decision = subject.decide(action, resource);
    let through = run_by_subject(layers)?;
    let is_lent = target.is_for_sessions() && !through.is_empty();
    let is_hidden = target.is_hidden_from(asker, project);
    let mut denials = decision.reasons.iter().filter_map(|reason| reason.denial);
    let denial = denials.find(|denial| !(is_hidden && is_about_existence(*denial))).filter(|_| !is_lent);
    let refusal =
        denial.map(|denial| subject.refuse(denial, resource, subject.attempt_of(action, resource)).into_problem());
    let qualified = subject.agent().filter(|_| target.test(asker, project, Among::TheProjects)(subject.principal));
    let qualification = qualified.and_then(|agent| target.qualification(agent.access));

    let actor = subject.actor();
    let name = actor.email().or(actor.agent()).unwrap_or_default();
    let act = target.in_words();
    let summary = match &refusal {
        Some(_) if qualification.is_some() => format!("`{name}` can {act} only {}.", qualification.unwrap_or_default()),
        None if is_lent => format!("`{name}` can {act}, by running {}.", a_few(&through)),
        None => format!("`{name}` can {act}."),
        Some(_) if through.is_empty() => format!("`{name}` can't {act}."),
        Some(_) => format!("`{name}` can't {act} directly, but can by running {}.", a_few(&through)),
    };
    Ok(Explanation {
        summary,
        subject: actor.to_string(),
        target: target.resource_name().to_string(),
        allowed: refusal.is_none(),
        code: refusal.as_ref().map(|refusal| refusal.code),
        fix: refusal.as_ref().and_then(|refusal| refusal.fix.clone()).map(Into::into),
        fix_url: refusal.and_then(|refusal| refusal.fix_url).map(Into::into),
        layers: if is_lent { vec![layers.of_running(&through)] } else { layers.of(&decision.reasons) },
        through,
    })
}

/// The agents that hold the target, and that a person may run. Of another person, it takes the right to see agents.
fn run_by_subject(&Layers { asker, subject, project, target, .. }: &Layers) -> Decided<Vec<String>> {
    let Some(person) = subject.person_id() else { return Ok(Vec::new()) };
    let is_asker = asker.person_id() == Some(person);
    if !is_asker && !asker.holds(project, Permission::AgentRead) {
        // Without those agents, the answer about a secret or a connector could be false.
        if target.is_for_sessions() {
            asker.require(project, Permission::AgentRead)?;
        }
        return Ok(Vec::new());
    }
    let among = if is_asker { Among::AskersOwnToo } else { Among::TheProjects };
    Ok(Lenders::new(asker, project, &agents_that_can(asker, project, target, among)).run_by(subject.principal))
}

/// `None` for someone outside the project, whether or not they have an account.
fn subject<'s>(asker: &Acting<'s>, project: &'s Project, typed: &str) -> Decided<Option<Principal<'s>>> {
    let name = match typed_subject(&spelling::resolve(asker, Some(project), Wanted::Subject, typed)?) {
        ResourceName::Agent(name) if !name.is_empty() => name,
        ResourceName::User(email) => {
            let email = input::email(&email).map_err(|problem| problem.at("subject"))?;
            return Ok(person_in(asker, project, &email)?.map(Principal::of_person));
        }
        _ => return Err(Code::BadInput.because("Name an agent, or give an email.").at("subject").into()),
    };
    asker.require(project, Permission::AgentRead)?;
    project.agent_named(&name).map_err(|problem| problem.at("subject"))?;
    let declared = project.tip.manifest.agents.get_key_value(&name);
    Ok(declared.and_then(|(name, _)| Agent::named(asker.snapshot, project, name)).map(Principal::Agent))
}

/// People may leave out `user:` and `agent:`.
fn typed_subject(typed: &str) -> ResourceName {
    let typed = typed.trim();
    match ResourceName::parse(typed) {
        person @ ResourceName::User(_) => person,
        _ if typed.contains('@') => ResourceName::User(typed.into()),
        agent @ ResourceName::Agent(_) => agent,
        _ => ResourceName::Agent(typed.into()),
    }
}

fn person_in<'s>(asker: &Acting<'s>, project: &Project, email: &str) -> Decided<Option<&'s Person>> {
    let person = asker.snapshot.person_named(email).ok();
    if person.is_none_or(|person| asker.person_id() != Some(person.id)) {
        asker.require(project, Permission::MembersRead)?;
    }
    Ok(person.filter(|person| person.role.is_admin() || person.subjects().any(|id| project.members.contains_key(&id))))
}

/// Stands for anyone outside the project, so that the answer doesn't tell whether they have an account.
fn outsider(typed: &str) -> Person {
    let email = excerpt(&input::normal_email(typed_subject(typed).email().unwrap_or_default()));
    Person {
        id: PersonId::default(),
        name: email.clone(),
        email,
        role: AccountRole::Member,
        active: true,
        invited: false,
        password_hash: None,
        groups: Vec::new(),
    }
}
