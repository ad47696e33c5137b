//! A person's own name, password and tokens.

use super::change::Change;
use super::tokens::{issued_token, revoke, token_row};
use crate::fault::Fault;
use crate::ui::Fill::{Picked, Typed};
use crate::ui::{
    Action, Buttons, Field, Form, Heading, Modal, Table, after, cell, expiry_field, field, parse_time, radios,
    row_actions, setting, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{IssuedToken, ListQuery, NewToken, Problem, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let tokens = visit.service.list_tokens(&visit.caller, &visit.list_query("tokens")).await?;
    let (name, email) =
        visit.viewer().map(|viewer| (viewer.person.name.clone(), viewer.person.email.clone())).unwrap_or_default();
    let dialog = match (issued_token(&visit), visit.param("dialog")) {
        (Some(issued), _) => Some(issued),
        (_, Some("name")) => Some(Dialog::new(rename)),
        (_, Some("password")) => Some(Dialog::new(password)),
        (_, Some("token")) => Some(new_token(&visit).await?),
        (_, Some("revoke")) => revoke(&visit, &tokens.items, |id| Change::RevokeToken { id }).await,
        _ => None,
    };
    let body = move || {
        let action = |label: &'static str, dialog: &str| {
            view! { <Action label=label href=visit.url_with(&[("dialog", dialog)]) /> }.into_any()
        };
        let may_set_password = visit.viewer().is_some_and(|viewer| viewer.may_set_password);
        let access = view! { <Action label="See your access" href=paths::below(paths::MEMBERS, &email) /> };
        let rows = tokens
            .items
            .into_iter()
            .map(|token| {
                let good_for = cell(token.project.clone().unwrap_or("Everything that you can do".into()));
                let actions = row_actions(&token.name, None, &[("Revoke", &[("dialog", "revoke"), ("id", &token.id)])]);
                token_row(token, None, good_for, actions)
            })
            .collect();
        view! {
            <Heading title="Your settings" lead=email.into_any()>
                {access}
            </Heading>
            <div class="card">
                {setting("Name", &name, action("Change name", "name"))}
                {may_set_password
                    .then(|| setting(
                        "Password",
                        "Changing it ends your other sign-ins.",
                        action("Change password", "password"),
                    ))}
                {setting(
                    "Personal tokens",
                    "A token acts as you, in the API and on the command line.",
                    action("New token", "token"),
                )}
            </div>
            <Table
                of="tokens"
                columns=&["Token", "Good for", "Expires", ""]
                rows=rows
                next=tokens.next
                empty="You have no tokens."
            />
        }
    };
    Ok(Page::new("Your settings", body).with_dialog(dialog))
}

fn rename() -> impl IntoView {
    let name = current_visit().viewer().map(|viewer| viewer.person.name.clone()).unwrap_or_default();
    let sends = submission!(ChangeName { name: Typed });
    view! {
        <Modal title="Your name">
            <Form sends=sends>
                <Field label="Name" name=field!(ChangeName.name) value=name required=true autofocus=true />
                <Buttons confirm="Save" />
            </Form>
        </Modal>
    }
}

fn password() -> impl IntoView {
    let sends = submission!(ChangePassword { current_password: Typed, password: Typed });
    view! {
        <Modal title="Change your password">
            <Form sends=sends>
                <Field
                    label="Current password"
                    name=field!(ChangePassword.current_password)
                    kind="password"
                    autocomplete="current-password"
                    autofocus=true
                />
                <Field
                    label="New password"
                    name=field!(ChangePassword.password)
                    kind="password"
                    autocomplete="new-password"
                    hint="At least 8 characters."
                    required=true
                />
                <Buttons confirm="Save" />
            </Form>
        </Modal>
    }
}

async fn new_token(visit: &Visit) -> Result<Dialog, Problem> {
    let projects = visit
        .service
        .list_projects(&visit.caller, &ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() })
        .await?;
    let projects =
        projects.items.into_iter().filter(|project| project.permissions.contains(Permission::CredentialsIssue));
    let everything = (String::new(), "Everything that you can do".into(), String::new());
    let scopes = std::iter::once(everything)
        .chain(projects.map(|project| (project.slug, project.name, "Only this project".into())))
        .collect();
    let picked = visit.param("project").unwrap_or_default().to_owned();
    Ok(Dialog::new(move || {
        let sends = submission!(CreateToken { name: Typed, project: Picked, expires_at: Typed }).only_once();
        view! {
            <Modal title="New token">
                <Form sends=sends>
                    <Field
                        label="Name"
                        name=field!(CreateToken.name)
                        hint="What will use it."
                        required=true
                        autofocus=true
                    />
                    {radios("Good for", field!(CreateToken.project), &picked, scopes)}
                    {expiry_field(
                        field!(CreateToken.expires_at),
                        String::new(),
                        "Optional. Without one it works until you revoke it.",
                    )}
                    <Buttons confirm="Create token" />
                </Form>
            </Modal>
        }
    }))
}

#[server(prefix = "/fn", endpoint = "me/name")]
async fn change_name(name: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.rename_self(&visit.caller, &name).await?;
    Ok(after(paths::OWN_SETTINGS, "saved"))
}

#[server(prefix = "/fn", endpoint = "me/password")]
async fn change_password(#[server(default)] current_password: String, password: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.change_password(visit.browser(), current_password.into(), password.into()).await?;
    Ok(after(paths::OWN_SETTINGS, "saved"))
}

#[server(prefix = "/fn", endpoint = "tokens/create")]
async fn create_token(name: String, project: Option<String>, expires_at: Option<String>) -> Result<IssuedToken, Fault> {
    let visit = current_visit();
    let new = NewToken {
        name,
        project: project.filter(|slug| !slug.is_empty()),
        expires_at: parse_time("expires_at", expires_at.as_deref())?,
    };
    Ok(visit.service.create_token(&visit.caller, &new).await?)
}
