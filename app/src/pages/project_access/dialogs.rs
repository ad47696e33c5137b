use crate::pages::agents::suspension;
use crate::pages::change::{Change, Preview};
use crate::ui::{
    Choice, Field, FieldName, Finder, Tone, choices, handover_dialog, hidden_fields, notice, parse_time,
    people_choices, radios, role_options, time_value, who_in_words,
};
use crate::web::{Dialog, Visit};
use api::{Assignment, Ceiling, Code, DEFAULT_CEILING_NAME, List, ListQuery, Member, Problem, Project};
use jiff::Timestamp;
use leptos::prelude::*;
use policy::{BuiltInRole, Permission};
use service::Pool;

pub async fn open(visit: &Visit, project: &Project) -> Result<Option<Dialog>, Problem> {
    let slug = project.slug.clone();
    let picked =
        Assignment { members: visit.query.all("who"), agents: visit.query.all("agent"), ..Assignment::default() };
    Ok(Some(match visit.param("dialog") {
        Some("add") => match cannot(visit, &picked) {
            Some(reason) => {
                let mut whom = picked
                    .agents
                    .iter()
                    .map(|agent| format!("the ceiling of `{agent}`"))
                    .chain(picked.members.iter().map(|who| format!("the role of {}", who_in_words(who))));
                let needs = visit
                    .query
                    .get("needs")
                    .and_then(Permission::parse)
                    .map(|needs| format!(", so that it includes `{needs}`"));
                handover_dialog(
                    "Ask for this change".into(),
                    format!("Change {}{}.", whom.next().unwrap_or("who has access".into()), needs.unwrap_or_default()),
                    reason,
                )
            }
            None => add(visit, project, picked).await?,
        },
        Some("default") => default_ceiling(visit, project).await?,
        Some(kind @ ("suspend" | "resume")) => {
            suspension(visit, slug, visit.param("agent").unwrap_or_default().into(), kind == "suspend").await
        }
        Some("remove") => {
            let (title, note) = match picked.members.is_empty() {
                true => ("Remove the ceiling", "The agent goes back under the default ceiling."),
                false => ("Remove from the project", "Any role that they have through a group stays."),
            };
            Change::Assignment { project: slug, assignment: picked }.dialog(visit, title.into(), note, "Remove").await
        }
        _ => return Ok(None),
    }))
}

fn cannot(visit: &Visit, picked: &Assignment) -> Option<String> {
    if picked.agents.is_empty() {
        visit.lacks(Permission::MembersManage)
    } else {
        visit.lacks_admin("change a ceiling")
    }
}

/// The role that each of these people and groups holds now in their own right.
async fn memberships(visit: &Visit, slug: &str, picked: &[String]) -> Vec<Option<Member>> {
    let mut found = Vec::new();
    for who in picked {
        let query = ListQuery { q: Some(who.clone()), limit: Some(ListQuery::MAX_LIMIT), cursor: None };
        let members = visit.service.list_members(&visit.caller, slug, &query).await.ok();
        found.push(members.and_then(|list| list.items.into_iter().find(|member| member.who == *who && member.active)));
    }
    found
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

/// The narrowest role that has what a refusal lacked, and all that its agent or person holds now.
async fn role_for_fix(visit: &Visit, slug: &str, picked: &Assignment, own: Option<&Member>) -> Option<String> {
    let service = &visit.service;
    let caller = &visit.caller;
    let needs = visit.query.get("needs").and_then(Permission::parse)?;
    let all = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() };
    let roles = service.list_roles(caller, &all).await.ok()?.items;
    let held = match picked.agents.first() {
        Some(agent) => service.get_agent(caller, slug, agent).await.ok()?.agent.effective,
        None => {
            let own = own.and_then(|member| roles.iter().find(|role| role.key == member.role));
            own.map(|role| role.permissions).unwrap_or_default()
        }
    };
    let enough = roles.into_iter().filter(|role| (held.with(needs) - role.permissions).is_empty());
    enough.min_by_key(|role| role.permissions.len()).map(|role| role.key)
}

async fn add(visit: &Visit, project: &Project, picked: Assignment) -> Result<Dialog, Problem> {
    let service = &visit.service;
    let caller = &visit.caller;
    let slug = &project.slug;
    let found = visit.choices_query();
    // Opened for one agent, it begins at that agent's present ceiling.
    let only_agent =
        picked.agents.first().filter(|_| picked.members.is_empty() && visit.query.all("find").is_empty()).cloned();
    let present = match &only_agent {
        Some(agent) => service.get_agent(caller, slug, agent).await.ok().and_then(|detail| detail.agent.ceiling),
        None => None,
    };
    let looked_up = if visit.query.get("role").is_some() { picked.members.len().min(1) } else { picked.members.len() };
    let memberships = memberships(visit, slug, &picked.members[..looked_up]).await;
    let own = memberships.first().and_then(Option::as_ref);
    let chosen =
        visit.query.get("role").map(String::from).or(role_for_fix(visit, slug, &picked, own).await).or(present);
    // A link that names someone begins with their present expiry.
    let expiry = visit.query.all("expires_at").pop().unwrap_or(time_value(own.and_then(|member| member.expires_at)));
    let picked = Assignment { runs: visit.query.all("runs"), ..picked };
    let change = parse_time("expires_at", Some(&expiry)).and_then(|expires_at| {
        let (role, kept_expiry) = match chosen.clone() {
            Some(role) => (role, None),
            None if picked.agents.is_empty() => common_role(&memberships)?,
            None if picked.members.is_empty() && only_agent.is_some() => (BuiltInRole::MEMBER.key.into(), None),
            None => return Err(Code::BadInput.because("Pick the role that is to be the ceiling.")),
        };
        let assignment = Assignment { role: Some(role), expires_at: expires_at.or(kept_expiry), ..picked.clone() };
        Ok(Change::Assignment { project: slug.clone(), assignment })
    });
    let role = chosen.clone().unwrap_or(BuiltInRole::MEMBER.key.into());
    let preview =
        Preview::of(visit, (picked.members.len() + picked.agents.len() + picked.runs.len() > 0).then_some(change))
            .await;

    let mut roles = role_options(visit).await?;
    if let Some(agent) = only_agent.filter(|_| picked.agents.len() == 1) {
        let title = format!("The ceiling of {agent}");
        let warning = uncapped_warning(visit, project, &role);
        return Ok(preview.dialog(title, "Save", move || {
            view! {
                {hidden_fields([("agent", agent)])}
                {radios("Role", FieldName::of_page("role"), &role, roles)}
                <p class="hint">
                    "A ceiling caps permissions. It doesn't limit the connectors and secrets that beeuni.yaml grants."
                </p>
                {warning}
            }
            .into_any()
        }));
    }
    roles.insert(0, (String::new(), "Keep their role".into(), "A newcomer gets the first one below".into()));
    let candidates = service.list_candidates(caller, Pool::Project(slug), &found, &picked.members).await?;
    let agents = async |wanted: bool, picked: &[String]| match wanted {
        true => service.list_ceilings(caller, slug, &found, picked).await.map(Some),
        false => Ok(None),
    };
    let ceilings = agents(visit.is_admin(), &picked.agents).await?;
    let runnable = agents(visit.holds(Permission::AgentRead), &picked.runs).await?;
    let warning = uncapped_warning(visit, project, &role).filter(|_| !picked.agents.is_empty());
    Ok(preview.dialog(format!("Add to {}", project.name), "Save", move || {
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
        let has_runs = !picked.runs.is_empty();
        let runs = runnable.map(|agents| agent_choices("They may run", "runs", agents, &picked.runs));
        let people = people_choices("People and groups", "checkbox", candidates, &picked.members);
        view! {
            <Finder>{people}{ceilings}</Finder>
            {radios("Role", FieldName::of_page("role"), &chosen.unwrap_or_default(), roles)}
            <div id="uncapped" data-region="">
                {warning}
            </div>
            {runs
                .map(|runs| {
                    view! {
                        <details open=has_runs>
                            <summary>"Also let these people run agents"</summary>
                            <div id="runs" data-region="find">
                                {runs}
                            </div>
                        </details>
                    }
                })}
            <Field
                label="Expires (UTC)"
                name=FieldName::of_page("expires_at")
                kind="datetime-local"
                value=expiry
                hint="Optional, for people and groups. A ceiling never expires."
            />
        }
        .into_any()
    }))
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

async fn default_ceiling(visit: &Visit, project: &Project) -> Result<Dialog, Problem> {
    let present = project.default_ceiling.as_ref().map(|role| role.key.clone()).unwrap_or_default();
    let picked = visit.query.all("role").pop();
    let change = picked.clone().map(|role| {
        Ok(Change::DefaultCeiling { project: project.slug.clone(), role: Some(role).filter(|role| !role.is_empty()) })
    });
    let mut roles = role_options(visit).await?;
    roles.push((String::new(), DEFAULT_CEILING_NAME.into(), "Caps nothing".into()));
    let picker = move || {
        radios(
            "For agents without a ceiling of their own",
            FieldName::of_page("role"),
            &picked.unwrap_or(present),
            roles,
        )
    };
    Ok(Preview::of(visit, change).await.dialog("Project default ceiling".into(), "Save", picker))
}
