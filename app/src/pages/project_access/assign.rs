//! The Add dialog, and the one that takes a role or ceiling away. Both show the effect first, and
//! what is saved is exactly what that effect was worked out for.

use super::split_who;
use crate::fault::Fault;
use crate::ui::{Buttons, Choice, Form, Modal, Tone, after, badge, effect, hidden_fields, problem_notice, prose};
use crate::web::{Dialog, Visit, current_visit};
use api::{Assignment, Candidate, Ceiling, Code, Effect, List, ListQuery, Problem, Project, Role, paths};
use jiff::{Timestamp, civil, tz::TimeZone};
use leptos::prelude::*;

const CHOICES_SHOWN: usize = 20;

pub async fn open(visit: &Visit, project: &Project) -> Result<Option<Dialog>, Problem> {
    let Some(kind @ ("add" | "remove")) = visit.param("dialog") else {
        return Ok(None);
    };
    let (service, caller, slug) = (&visit.service, &visit.caller, project.slug.clone());
    let close = visit.url_with(&["dialog", "who", "agent", "role", "expires", "find"].map(|field| (field, "")));
    let (members, agents) = (visit.query.all("who"), visit.query.all("agent"));
    let role = (kind == "add").then(|| visit.query.get("role").unwrap_or(policy::BuiltInRole::MEMBER.key).to_owned());
    let outcome = match parse_expiry(visit.query.get("expires")) {
        _ if members.is_empty() && agents.is_empty() => None,
        Err(problem) => Some(Err(problem)),
        Ok(expires_at) => {
            let assignment = Assignment {
                members: members.clone(),
                agents: agents.clone(),
                role: role.clone(),
                expires_at,
                dry_run: true,
            };
            Some(service.assign(caller, &slug, &assignment).await.map(|effect| (assignment, effect)))
        }
    };
    let Some(role) = role else {
        let title = if members.is_empty() { "Remove the ceiling" } else { "Remove from the project" };
        return Ok(Some(Dialog::new(
            move || view! { <Modal title=title close=close>{confirmation(slug, outcome, "Remove")}</Modal> },
        )));
    };

    let found = ListQuery { q: visit.query.get("find").map(Into::into), limit: Some(CHOICES_SHOWN), cursor: None };
    let picker = Picker {
        candidates: service.list_candidates(caller, &slug, &found, &members).await?,
        ceilings: if visit.is_admin() {
            Some(service.list_ceilings(caller, &slug, &found, &agents).await?)
        } else {
            None
        },
        roles: service
            .list_roles(caller, &ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() })
            .await?
            .items,
        expiry_problem: outcome
            .as_ref()
            .and_then(|outcome| outcome.as_ref().err())
            .filter(|problem| is_about_expiry(problem))
            .cloned(),
        members,
        agents,
        role,
    };
    let title = format!("Add to {}", project.name);
    Ok(Some(Dialog::new(move || {
        view! {
            <Modal title=title close=close wide=true>
                <div class="halves">
                    {picker.view()}
                    <div id="effect" class="stack" data-region=""><h3>"Effect"</h3>{confirmation(slug, outcome, "Save")}</div>
                </div>
            </Modal>
        }
    })))
}

struct Picker {
    candidates: List<Candidate>,
    /// Only admins are offered agents.
    ceilings: Option<List<Ceiling>>,
    roles: Vec<Role>,
    members: Vec<String>,
    agents: Vec<String>,
    role: String,
    expiry_problem: Option<Problem>,
}

impl Picker {
    fn view(mut self) -> AnyView {
        let query = &current_visit().query;
        let person = |candidate: Candidate| {
            let (email, group) = split_who(&candidate.who);
            let standing = if candidate.admin { Some("Admin".into()) } else { candidate.role_name };
            let badges = group.into_iter().chain(standing.map(|standing| badge(Tone::Plain, standing))).collect();
            let checked = self.members.contains(&candidate.who);
            view! { <Choice name="who" value=candidate.who checked=checked label=candidate.name detail=email.unwrap_or_default() badges=badges /> }.into_any()
        };
        let agent = |ceiling: Ceiling| {
            let checked = self.agents.contains(&ceiling.agent);
            view! { <Choice name="agent" value=ceiling.agent.clone() checked=checked detail=ceiling.label() label=ceiling.agent /> }.into_any()
        };
        let agents = match self.ceilings {
            Some(ceilings) => choices("Agents", ceilings, agent),
            None => view! { <fieldset><legend>"Agents"</legend><p class="hint">"Only an admin can set an agent's ceiling. Ask one."</p></fieldset> }.into_any(),
        };
        self.roles.sort_by_key(|role| (!role.built_in, role.permissions.len()));
        let role = |role: Role| {
            let (checked, detail) = (role.key == self.role, api::count(role.permissions.len(), "permission"));
            view! { <Choice kind="radio" name="role" value=role.key checked=checked label=role.name detail=detail /> }
        };
        view! {
            <form class="stack" data-live>
                {hidden_fields([("dialog", "add".to_owned())])}
                <input type="search" name="find" value=query.get("find").map(str::to_owned) aria-label="Find by name" placeholder="Find by name" autocomplete="off" autofocus />
                <div id="choices" class="stack" data-region="find">{choices("People and groups", self.candidates, person)}{agents}</div>
                <fieldset><legend>"Role"</legend><div class="choices">{self.roles.into_iter().map(role).collect_view()}</div></fieldset>
                <div class="field">
                    <label for="expires">"Expires (UTC)"</label>
                    <input id="expires" type="datetime-local" name="expires" value=query.get("expires").map(str::to_owned) aria-describedby="expires-note" />
                    <div id="expires-note" data-region="">{match self.expiry_problem {
                        Some(problem) => view! { <p class="field-error" role="alert">{prose(&problem.message)}</p> }.into_any(),
                        None => view! { <p class="hint">"Optional, for people and groups. A ceiling never expires."</p> }.into_any(),
                    }}</div>
                </div>
                <button class="button until-hydrated">"Show the effect"</button>
            </form>
        }
        .into_any()
    }
}

fn choices<T>(legend: &'static str, list: List<T>, choice: impl Fn(T) -> AnyView) -> AnyView {
    let note = match (list.items.is_empty(), list.next) {
        (true, _) => Some("None found."),
        (_, next) => next.map(|_| "There are more. Find them by name."),
    };
    view! {
        <fieldset>
            <legend>{legend}</legend>
            <div class="choices">{list.items.into_iter().map(choice).collect_view()}{note.map(|note| view! { <p class="hint">{note}</p> })}</div>
        </fieldset>
    }
    .into_any()
}

fn confirmation(
    project: String,
    outcome: Option<Result<(Assignment, Effect), Problem>>,
    confirm: &'static str,
) -> AnyView {
    let waiting = |text: &'static str| view! { <p class="muted">{text}</p><Buttons /> }.into_any();
    match outcome {
        None => waiting("Pick who gets the role. What each gains and loses shows here, before anything is saved."),
        Some(Err(problem)) if is_about_expiry(&problem) => waiting("Correct the expiry to see the effect."),
        Some(Err(problem)) => view! { {problem_notice(&problem)}<Buttons /> }.into_any(),
        Some(Ok((assignment, found))) => {
            let hidden = vec![("project", project), ("assignment", serde_json::json!(assignment).to_string())];
            let danger = assignment.role.is_none();
            view! { <Form function="access/assign" hidden=hidden>{effect(&found, false)}<Buttons confirm=confirm danger=danger /></Form> }.into_any()
        }
    }
}

fn is_about_expiry(problem: &Problem) -> bool {
    problem.field.as_deref() == Some("expires_at")
}

/// As a `datetime-local` field holds it.
pub fn expiry_field(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M").to_string()
}

fn parse_expiry(typed: Option<&str>) -> Result<Option<Timestamp>, Problem> {
    let parsed = typed
        .map(|typed| typed.parse::<civil::DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time)))
        .transpose();
    parsed.map_err(|_| Problem::bad_field("expires_at", "The expiry is not a date and time."))
}

/// `assignment` is the JSON of the very assignment whose effect was shown.
#[server(prefix = "/fn", endpoint = "access/assign")]
async fn assign(project: String, assignment: String) -> Result<String, Fault> {
    let visit = current_visit();
    let assignment: Assignment =
        serde_json::from_str(&assignment).map_err(|error| Code::BadInput.because(error.to_string()))?;
    visit.service.assign(&visit.caller, &project, &Assignment { dry_run: false, ..assignment }).await?;
    Ok(after(&paths::project_access(&project), "saved"))
}
