//! A project's settings.

mod tokens;

use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Omitted, Typed};
use crate::ui::{Action, Buttons, Field, Form, Heading, Modal, after, crumb, field, prose, setting, submission};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{Features, Problem, Project, ProjectPatch, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.project().await?;
    let shown = project.clone();
    let dialog = match visit.param("dialog") {
        Some("rename") => Some(Dialog::new(|| rename(shown))),
        Some("apps") => Some(Dialog::new(|| switch_apps(shown))),
        Some("delete") => Some(Dialog::new(|| delete(shown))),
        _ => tokens::dialog(&visit).await?,
    };
    let tokens = tokens::section(&visit).await?;
    let body = move || {
        let action = |label: &'static str, dialog: &str, needs| {
            view! { <Action label=label href=visit.url_with(&[("dialog", dialog)]) unless=visit.lacks(needs) /> }
                .into_any()
        };
        let apps = match project.features.apps {
            true => ("On. Each App's mode decides who gets in.", "Switch Apps off"),
            false => ("Off. Their pages are hidden, and their gate admits nobody.", "Switch Apps on"),
        };
        view! {
            <Heading title="Settings" trail=vec![crumb("Project", None)] />
            <div class="card">
                {setting(
                    "Name",
                    &format!("{}, with the slug `{}`", project.name, project.slug),
                    action("Rename", "rename", Permission::Write),
                )}
                {setting(
                    "Clone address",
                    &format!(
                        "`{}{}`, with a token as the password.",
                        visit.service.public_url(),
                        api::paths::git(&project.slug),
                    ),
                    ().into_any(),
                )} {setting("Apps", apps.0, action(apps.1, "apps", Permission::Write))}
                {setting(
                    "Delete this project",
                    "Its repository and everyone's access go with it. Its audit log stays.",
                    action("Delete", "delete", Permission::Delete),
                )}
            </div>
            {tokens.map(|tokens| tokens())}
        }
    };
    Ok(Page::new("Settings", body).with_dialog(dialog))
}

fn rename(project: Project) -> impl IntoView {
    let sends = submission!(UpdateProject { project: Hidden(project.slug), name: Typed, apps: Omitted });
    view! {
        <Modal title="Rename the project">
            <Form sends=sends>
                <Field label="Name" name=field!(UpdateProject.name) value=project.name required=true autofocus=true />
                <Buttons confirm="Save" />
            </Form>
        </Modal>
    }
}

fn switch_apps(project: Project) -> impl IntoView {
    let (title, text) = match project.features.apps {
        true => (
            "Switch Apps off",
            "Nobody will get into any of this project's Apps, public ones included. Their settings are kept.",
        ),
        false => {
            ("Switch Apps on", "Any Apps that this project had before open again, each to those whom its mode admits.")
        }
    };
    let sends = submission!(UpdateProject {
        project: Hidden(project.slug),
        name: Omitted,
        apps: Hidden(Some(!project.features.apps))
    });
    view! {
        <Modal title=title>
            <Form sends=sends>
                <p>{text}</p>
                <Buttons confirm=title />
            </Form>
        </Modal>
    }
}

fn delete(project: Project) -> impl IntoView {
    let warning =
        format!("This deletes the git repository of `{}`, with all its history. It can't be undone.", project.slug);
    let sends = submission!(DeleteProject { project: Hidden(project.slug), slug: Typed });
    view! {
        <Modal title=format!("Delete {}", project.name)>
            <Form sends=sends>
                <p>{prose(&warning)}</p>
                <Field label="Type its slug to confirm" name=field!(DeleteProject.slug) required=true autofocus=true />
                <Buttons confirm="Delete the project" />
            </Form>
        </Modal>
    }
}

#[server(prefix = "/fn", endpoint = "projects/update")]
async fn update_project(project: String, name: Option<String>, apps: Option<bool>) -> Result<String, Fault> {
    let visit = current_visit();
    visit
        .service
        .update_project(&visit.caller, &project, &ProjectPatch { name, features: apps.map(|apps| Features { apps }) })
        .await?;
    Ok(after(&paths::settings(&project), "saved"))
}

#[server(prefix = "/fn", endpoint = "projects/delete")]
async fn delete_project(project: String, slug: String) -> Result<String, Fault> {
    let visit = current_visit();
    if slug.trim() != project {
        return Err(Problem::bad_field("slug", "That is not this project's slug.").into());
    }
    visit.service.delete_project(&visit.caller, &project).await?;
    Ok(after(paths::PROJECTS, "deleted"))
}
