//! The Add dialog: one role for people and groups, and as a ceiling for agents.

use crate::pages::change::{Change, Preview};
use crate::ui::{
    Choice, FieldName, Finder, Tone, choices, expiry_field, hidden_fields, notice, parse_time, people_choices, radios,
    role_options, time_value,
};
use crate::web::{Dialog, Visit};
use api::{Assignment, Ceiling, Code, List, ListQuery, Member, Problem, Project};
use jiff::Timestamp;
use leptos::prelude::*;
use policy::{BuiltInRole, Permission};
use service::Pool;

/// `picked` has the people, groups and agents that the address names.
pub async fn dialog(visit: &Visit, project: &Project, picked: Assignment) -> Result<Dialog, Problem> {
    let is_for_one_agent = picked.members.is_empty() && visit.query.all("find").is_empty();
    match picked.agents.as_slice() {
        [agent] if is_for_one_agent => ceiling_of(visit, project, agent.clone()).await,
        _ => for_several(visit, project, Assignment { runs: visit.query.all("runs"), ..picked }).await,
    }
}

/// It begins at the agent's present ceiling.
async fn ceiling_of(visit: &Visit, project: &Project, agent: String) -> Result<Dialog, Problem> {
    let only = std::slice::from_ref(&agent);
    let listed = visit.service.list_ceilings(&visit.caller, &project.slug, &visit.choices_query(), only).await?;
    let present = listed.items.into_iter().find(|ceiling| ceiling.agent == agent);
    let held = present.as_ref().map(|ceiling| ceiling.effective).unwrap_or_default();
    let role = chosen_role(visit, Holding::Permissions(held)).await?;
    let role = role.or_else(|| Some(present?.role?.key)).unwrap_or(BuiltInRole::MEMBER.key.into());

    let assignment = Assignment { agents: only.into(), role: Some(role.clone()), ..Assignment::default() };
    let preview = Preview::of(visit, Some(Ok(Change::Assignment { project: project.slug.clone(), assignment }))).await;
    let roles = role_options(visit).await?;
    let warning = uncapped_warning(visit, project, &role);
    Ok(preview.dialog(format!("The ceiling of {agent}"), "Save", move || {
        view! {
            {hidden_fields([("agent", agent)])}
            {radios("Role", FieldName::of_page("role"), &role, roles)}
            <p class="hint">
                "A ceiling caps permissions. It doesn't limit the connectors and secrets that beeuni.yaml grants."
            </p>
            {warning}
        }
        .into_any()
    }))
}

async fn for_several(visit: &Visit, project: &Project, picked: Assignment) -> Result<Dialog, Problem> {
    let memberships = visit.service.memberships_of(&visit.caller, &project.slug, &picked.members).await?;
    let first = memberships.first().and_then(Option::as_ref);
    let chosen = chosen_role(visit, Holding::Role(first.map(|member| member.role.as_str()))).await?;
    // A link that names someone begins with their present expiry.
    let expiry = visit.query.all("expires_at").pop().unwrap_or(time_value(first.and_then(|member| member.expires_at)));

    let has_picks = picked.members.len() + picked.agents.len() + picked.runs.len() > 0;
    let assignment = has_picks.then(|| completed(&picked, chosen.clone(), &expiry, &memberships));
    let change = |assignment| Change::Assignment { project: project.slug.clone(), assignment };
    let preview = Preview::of(visit, assignment.map(|assignment| assignment.map(change))).await;
    let picker = picker(visit, project, picked, chosen, expiry).await?;
    Ok(preview.dialog(format!("Add to {}", project.name), "Save", picker))
}

/// What is picked, with its role and expiry.
fn completed(
    picked: &Assignment,
    chosen: Option<String>,
    expiry: &str,
    memberships: &[Option<Member>],
) -> Result<Assignment, Problem> {
    let typed_expiry = parse_time("expires_at", Some(expiry))?;
    let (role, kept_expiry) = match chosen {
        Some(role) => (role, None),
        None if picked.agents.is_empty() => common_role(memberships)?,
        None => return Err(Code::BadInput.because("Pick the role that is to be the ceiling.")),
    };
    Ok(Assignment { role: Some(role), expires_at: typed_expiry.or(kept_expiry), ..picked.clone() })
}

async fn picker(
    visit: &Visit,
    project: &Project,
    picked: Assignment,
    chosen: Option<String>,
    expiry: String,
) -> Result<impl FnOnce() -> AnyView + Send + use<>, Problem> {
    let found = visit.choices_query();
    let pool = Pool::Project(&project.slug);
    let candidates = visit.service.list_candidates(&visit.caller, pool, &found, &picked.members).await?;
    let agents = async |is_offered: bool, picked: &[String]| match is_offered {
        true => visit.service.list_ceilings(&visit.caller, &project.slug, &found, picked).await.map(Some),
        false => Ok(None),
    };
    let ceilings = agents(visit.is_admin(), &picked.agents).await?;
    let runnable = agents(visit.holds(Permission::AgentRead), &picked.runs).await?;
    let mut roles = role_options(visit).await?;
    roles.insert(0, (String::new(), "Keep their role".into(), "A newcomer gets the first one below".into()));
    let offered_default = chosen.as_deref().unwrap_or(BuiltInRole::MEMBER.key);
    let warning = uncapped_warning(visit, project, offered_default).filter(|_| !picked.agents.is_empty());

    Ok(move || {
        let ceilings = match ceilings {
            Some(ceilings) => agent_choices("Agents", "agent", ceilings, &picked.agents),
            None => view! {
                <fieldset>
                    <legend>"Agents"</legend>
                    <p class="hint">"Only an admin can set an agent's ceiling. Ask one."</p>
                </fieldset>
            }
            .into_any(),
        };
        let runs = runnable.map(|agents| {
            let has_runs = !picked.runs.is_empty();
            let choices = agent_choices("They may run", "runs", agents, &picked.runs);
            view! {
                <details open=has_runs>
                    <summary>"Also let these people run agents"</summary>
                    <div id="runs" data-region="find">
                        {choices}
                    </div>
                </details>
            }
        });
        let people = people_choices("People and groups", "checkbox", candidates, &picked.members);
        let hint = "Optional, for people and groups. A ceiling never expires.";
        view! {
            <Finder>{people}{ceilings}</Finder>
            {radios("Role", FieldName::of_page("role"), &chosen.unwrap_or_default(), roles)}
            <div id="uncapped" data-region="">
                {warning}
            </div>
            {runs}
            {expiry_field(FieldName::of_page("expires_at"), expiry, hint)}
        }
        .into_any()
    })
}

/// What an agent holds now, or the key of a person's own role.
enum Holding<'a> {
    Permissions(policy::PermissionSet),
    Role(Option<&'a str>),
}

/// The role that is picked. For the link of a refusal it is the narrowest that adds what was lacking.
async fn chosen_role(visit: &Visit, holding: Holding<'_>) -> Result<Option<String>, Problem> {
    let picked = visit.query.get("role").map(String::from);
    let Some(needs) = visit.query.get("needs").and_then(Permission::parse).filter(|_| picked.is_none()) else {
        return Ok(picked);
    };
    let all = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() };
    let roles = visit.service.list_roles(&visit.caller, &all).await?.items;
    let held = match holding {
        Holding::Permissions(held) => held,
        Holding::Role(key) => {
            let own = roles.iter().find(|role| Some(role.key.as_str()) == key);
            own.map(|role| role.permissions).unwrap_or_default()
        }
    };
    let enough = roles.into_iter().filter(|role| (held.with(needs) - role.permissions).is_empty());
    Ok(enough.min_by_key(|role| role.permissions.len()).map(|role| role.key))
}

/// What **Keep their role** stands for: the one role, with its expiry, that leaves each of them as they are.
fn common_role(memberships: &[Option<Member>]) -> Result<(String, Option<Timestamp>), Problem> {
    let for_a_newcomer = (BuiltInRole::MEMBER.key.to_owned(), None);
    let mut roles = memberships.iter().map(|member| {
        member.as_ref().map_or(for_a_newcomer.clone(), |member| (member.role.clone(), member.expires_at))
    });
    let first = roles.next().unwrap_or(for_a_newcomer.clone());
    if roles.any(|other| other != first) {
        return Err(Code::BadInput.because("Their roles here differ. Pick the one that they are all to have."));
    }
    Ok(first)
}

/// A ceiling follows a rename, but not a copy of the agent under another name.
fn uncapped_warning(visit: &Visit, project: &Project, role: &str) -> Option<AnyView> {
    if project.default_ceiling.is_some() {
        return None;
    }
    let offer = visit.url_with(&[("dialog", "default"), ("role", role)]);
    let words = "This project has no default ceiling, so a new agent would be uncapped, even a copy of a capped one. ";
    Some(notice(Tone::Warning, view! { <p>{words}<a href=offer>"Set a project default"</a></p> }))
}

fn agent_choices(legend: &'static str, name: &'static str, agents: List<Ceiling>, picked: &[String]) -> AnyView {
    choices(legend, agents, |agent| {
        let checked = picked.contains(&agent.agent);
        view! { <Choice name=name value=agent.agent.clone() checked=checked detail=agent.label() label=agent.agent /> }
            .into_any()
    })
}
