//! A project's secrets. A person's own share these parts, under My resources.

use super::check::who_can_link;
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::two_lines;
use crate::ui::{
    Action, Field, Heading, Search, Table, Tone, after, badge, cell, crumb, field, form_dialog, named, question_dialog,
    relative, row_actions, some_of, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{List, Problem, Secret, SecretPut, paths};
use leptos::prelude::*;
use policy::{Permission, ResourceName};
use service::{Ownership, Replaces};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let secrets = visit
        .service
        .list_secrets(&visit.caller, visit.in_path("project"), Ownership::Shared, &visit.list_query("secrets"), &[])
        .await?;
    let dialog = dialog(&visit, Ownership::Shared);
    let body = move || {
        let new = visit.url_with(&[("dialog", "secret")]);
        let unless = visit.lacks(Permission::SecretWrite);
        let table = table(secrets, unless.clone());
        let lead = "Each session of an agent that lists a secret receives it as an environment variable. \
            No page shows a value.";
        view! {
            <Heading title="Secrets" trail=vec![crumb("Customize", None)] lead=lead.into_any()>
                <Action label="New secret" class="button primary" href=new unless=unless />
            </Heading>
            <Search label="Search secrets" />
            {table}
        }
    };
    Ok(Page::new("Secrets", body).with_dialog(dialog))
}

pub fn table(secrets: List<Secret>, unless: Option<String>) -> AnyView {
    let row = |secret: Secret| {
        let id = ("id", secret.name.as_str());
        let actions = row_actions(
            &secret.name,
            unless.clone(),
            &[("Replace", &[("dialog", "secret"), id]), ("Remove", &[("dialog", "remove-secret"), id])],
        );
        let badges = secret.signs_webhook.then(|| badge(Tone::Plain, "Signs a webhook")).into_iter().collect();
        vec![
            named(
                secret.name.clone(),
                who_can_link(&ResourceName::Secret(secret.name.clone()).to_string(), secret.personal),
                badges,
                None,
            ),
            agents_cell(secret.agents, &secret.inactive_agents),
            relative(secret.updated_at),
            actions,
        ]
    };
    let rows = secrets.items.into_iter().map(row).collect();
    view! {
        <Table
            of="secrets"
            columns=&["Secret", "Agents that receive it", "Set", ""]
            rows=rows
            next=secrets.next
            empty="There are no secrets yet."
        />
    }
    .into_any()
}

/// Both lists are sorted.
pub fn agents_cell(mut agents: Vec<String>, inactive: &[String]) -> AnyView {
    agents.retain(|agent| inactive.binary_search(agent).is_err());
    let waiting = (!inactive.is_empty()).then(|| format!("Off or suspended: {}", some_of(inactive, 4)));
    two_lines(cell(some_of(&agents, 4)), waiting)
}

pub fn dialog(visit: &Visit, ownership: Ownership) -> Option<Dialog> {
    let existing = visit.query.get("id").map(String::from);
    let project = visit.in_path("project").to_owned();
    let personal = ownership == Ownership::Personal;
    Some(match (visit.param("dialog")?, existing) {
        ("remove-secret", Some(name)) => question_dialog(
            format!("Remove {name}"),
            submission!(RemoveSecret { project: Hidden(project), name: Hidden(name), personal: Hidden(personal) }),
            "Remove",
            "New sessions won't receive it. Those that already have it keep it.".into(),
        ),
        ("secret", existing) => {
            let title = existing.as_ref().map_or("New secret".into(), |name| format!("Replace {name}"));
            let sends = submission!(SetSecret {
                project: Hidden(project),
                name: existing.clone().map_or(Typed, Hidden),
                value: Typed,
                personal: Hidden(personal),
                is_new: Hidden(Some(existing.is_none()))
            });
            form_dialog(title, sends, "Save", move || {
                let name = existing.is_none().then(|| {
                    view! {
                        <Field
                            label="Name"
                            name=field!(SetSecret.name)
                            hint="The variable's name, such as `REPORTS_API_KEY`."
                            required=true
                            autofocus=true
                        />
                    }
                });
                view! {
                    {name}
                    <Field
                        label="Value"
                        name=field!(SetSecret.value)
                        kind="secret"
                        hint="It is stored encrypted, and never shown again."
                        required=true
                        autofocus=existing.is_some()
                    />
                }
                .into_any()
            })
        }
        _ => return None,
    })
}

pub fn back_to(project: &str, personal: bool, shared_page: &str, done: &str) -> String {
    after(&paths::section(project, if personal { "my-resources" } else { shared_page }), done)
}

#[server(prefix = "/fn", endpoint = "secrets/set")]
async fn set_secret(
    project: String,
    name: String,
    value: String,
    personal: bool,
    is_new: Option<bool>,
) -> Result<String, Fault> {
    let visit = current_visit();
    // A pasted line often brings its line break along. Several lines, as of a PEM key, stay as they are.
    let value = value.replace("\r\n", "\n");
    let value = if value.trim_end_matches('\n').contains('\n') { value } else { value.trim_end_matches('\n').into() };
    let replaces = if is_new == Some(true) { Replaces::Nothing } else { Replaces::ItsNamesake };
    let caller = visit.caller.replacing(replaces);
    visit.service.set_secret(&caller, &project, name.trim(), &SecretPut { value, personal }).await?;
    Ok(back_to(&project, personal, "secrets", "saved"))
}

#[server(prefix = "/fn", endpoint = "secrets/remove")]
async fn remove_secret(project: String, name: String, personal: bool) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.remove_secret(&visit.caller, &project, &name, Ownership::from_personal(personal)).await?;
    Ok(back_to(&project, personal, "secrets", "deleted"))
}
