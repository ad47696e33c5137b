//! A project's tokens.

use crate::fault::Fault;
use crate::pages::change::Change;
use crate::pages::tokens::{issued_token, revoke, token_row};
use crate::ui::Fill::{Hidden, Picked, Typed};
use crate::ui::{
    Action, Choice, Field, Table, after, cell, choices, expiry_field, field, form_dialog, parse_time, question_dialog,
    row_actions, setting, some_of, submission, two_lines,
};
use crate::web::{Dialog, Visit, current_visit};
use api::{IssuedToken, List, ListQuery, NewProjectToken, Problem, ProjectToken, paths};
use leptos::prelude::*;
use policy::Permission;

async fn list(visit: &Visit) -> Result<List<ProjectToken>, Problem> {
    visit.service.list_project_tokens(&visit.caller, visit.in_path("project"), None, &visit.list_query("tokens")).await
}

pub async fn section(visit: &Visit) -> Result<Option<impl FnOnce() -> AnyView + Send + use<>>, Problem> {
    if !visit.holds(Permission::MembersRead) {
        return Ok(None);
    }
    let tokens = list(visit).await?;
    let new = visit.url_with(&[("dialog", "token")]);
    let unless = visit.lacks(Permission::CredentialsIssue);
    Ok(Some(move || {
        let rows = tokens.items.into_iter().map(|token| row(token, unless.clone())).collect();
        let about = "For a service that asks for decisions, or a worker that runs the agents that its token names. \
            A token has no project permissions.";
        view! {
            <div class="card">
                {setting(
                    "Project tokens",
                    about,
                    view! { <Action label="New token" href=new unless=unless /> }.into_any(),
                )}
            </div>
            <Table
                of="tokens"
                columns=&["Token", "Runs", "Expires", ""]
                rows=rows
                next=tokens.next
                empty="This project has no tokens."
            />
        }
        .into_any()
    }))
}

fn row(token: ProjectToken, unless: Option<String>) -> Vec<AnyView> {
    let issuer = &token.issued_by;
    let is_stopped = !token.works && !token.token.expired;
    let standing = match token.stopped.as_slice() {
        _ if is_stopped => format!("Its issuer, {issuer}, can no longer read this project."),
        [_, ..] if token.works => format!("It can't run {} now, because {issuer} can't.", some_of(&token.stopped, 6)),
        _ => format!("Issued by {issuer}"),
    };
    let id = token.token.id.as_str();
    let take_over = ("Take over", &[("dialog", "take-over"), ("id", id)][..]);
    let revoke = ("Revoke", &[("dialog", "revoke"), ("id", id)][..]);
    let is_own = current_visit().viewer().is_some_and(|viewer| viewer.person.email == *issuer);
    let can_be_taken = !token.token.expired && (!is_own || token.token.made_with.is_some());
    let actions: Vec<_> = can_be_taken.then_some(take_over).into_iter().chain([revoke]).collect();
    let actions = row_actions(&token.token.name, unless, &actions);
    let runs = two_lines(cell(some_of(&token.agents, 6)), Some(standing));
    token_row(token.token, is_stopped.then_some("Stopped"), runs, actions)
}

fn take_over(project: String, token: ProjectToken) -> Dialog {
    let consequence = format!(
        "It will work for as long as you can read this project, and run only agents that you may run. \
         Its value stays the same, so whoever has that can go on using it. \
         If {} must not, revoke it and make a new one.",
        token.issued_by
    );

    question_dialog(
        format!("Take over {}", token.token.name),
        submission!(TakeOverProjectToken { project: Hidden(project), id: Hidden(token.token.id) }),
        "Take over",
        consequence,
    )
}

pub async fn dialog(visit: &Visit) -> Result<Option<Dialog>, Problem> {
    let project = visit.in_path("project").to_owned();
    Ok(match (issued_token(visit), visit.param("dialog")) {
        (Some(issued), _) => Some(issued),
        (_, Some("revoke")) => {
            let tokens: Vec<_> = list(visit).await?.items.into_iter().map(|token| token.token).collect();
            revoke(visit, &tokens, |id| Change::RevokeProjectToken { project, id }).await
        }
        (_, Some("take-over")) => {
            let mut tokens = list(visit).await?.items.into_iter();
            tokens
                .find(|token| Some(token.token.id.as_str()) == visit.param("id"))
                .map(|token| take_over(project, token))
        }
        (_, Some("token")) => {
            let email = visit.viewer().map(|viewer| viewer.person.email.as_str()).unwrap_or_default();
            let own = visit
                .service
                .get_person(&visit.caller, email)
                .await?
                .projects
                .into_iter()
                .find(|access| access.project == project);
            let runnable = List {
                items: own
                    .map(|access| access.runs)
                    .unwrap_or_default()
                    .into_iter()
                    .take(ListQuery::MAX_LIMIT)
                    .collect(),
                next: None,
            };
            let picked = visit.posted.all("agents[]");
            Some(form_dialog(
                "New project token",
                submission!(CreateProjectToken {
                    project: Hidden(project),
                    name: Typed,
                    agents: Picked,
                    expires_at: Typed
                })
                .only_once(),
                "Create token",
                move || {
                    let agents = choices("It may run", runnable, |agent: String| {
                        let checked = picked.contains(&agent);
                        view! { <Choice name="agents[]" checked=checked value=agent.clone() label=agent /> }.into_any()
                    });
                    view! {
                        <Field
                            label="Name"
                            name=field!(CreateProjectToken.name)
                            hint="What will use it."
                            required=true
                            autofocus=true
                        />
                        {agents}
                        <p class="hint">"Only agents that you may run, and only for as long as you may."</p>
                        {expiry_field(
                            field!(CreateProjectToken.expires_at),
                            String::new(),
                            "Optional. Without one it works until it is revoked.",
                        )}
                    }
                    .into_any()
                },
            ))
        }
        _ => None,
    })
}

#[server(prefix = "/fn", endpoint = "project-tokens/create")]
async fn create_project_token(
    project: String,
    name: String,
    #[server(default)] agents: Vec<String>,
    expires_at: Option<String>,
) -> Result<IssuedToken, Fault> {
    let visit = current_visit();
    let new = NewProjectToken { name, agents, expires_at: parse_time("expires_at", expires_at.as_deref())? };
    Ok(visit.service.create_project_token(&visit.caller, &project, &new).await?)
}

#[server(prefix = "/fn", endpoint = "project-tokens/take-over")]
async fn take_over_project_token(project: String, id: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.take_over_project_token(&visit.caller, &project, &id).await?;
    Ok(after(&paths::settings(&project), "saved"))
}
