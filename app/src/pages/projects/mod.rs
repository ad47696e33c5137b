//! The list of projects, as the way into each and as the Access hub's first page.

use crate::fault::Fault;
use crate::ui::Fill::Typed;
use crate::ui::{
    Action, Buttons, Field, Form, Heading, Modal, Search, Table, Tone, after, badge, cell, field, named, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{NewProject, Problem, Project, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn home(visit: Visit) -> Result<Page, Problem> {
    Ok(Page::Elsewhere(match visit.viewer().map(|viewer| viewer.projects.as_slice()) {
        Some([(only, _)]) => paths::project(only),
        _ => paths::PROJECTS.into(),
    }))
}

pub async fn open(visit: Visit) -> Result<Page, Problem> {
    Ok(Page::Elsewhere(paths::agents(&visit.project().await?.slug)))
}

pub async fn list(visit: Visit) -> Result<Page, Problem> {
    let lead = "Each project has a git repository whose beeuni.yaml declares its agents.";
    page(visit, paths::project, move |new| {
        view! {
            <Heading title="Projects" lead=lead.into_any()>
                {new}
            </Heading>
        }
        .into_any()
    })
    .await
}

pub async fn hub(visit: Visit) -> Result<Page, Problem> {
    let lead = "Pick a project to see who has access to it, and what caps each of its agents.";
    page(visit, paths::project_access, move |new| super::hub::heading("Projects", lead, new)).await
}

async fn page(
    visit: Visit,
    link: fn(&str) -> String,
    heading: impl FnOnce(AnyView) -> AnyView + Send + 'static,
) -> Result<Page, Problem> {
    let projects = visit.service.list_projects(&visit.caller, &visit.list_query("projects")).await?;
    let dialog = (visit.param("dialog") == Some("new") && visit.is_admin()).then(|| Dialog::new(new_project));
    let empty = match visit.is_admin() {
        true => "There are no projects yet. Make one with New project.",
        false => "You have no role in any project yet. Ask an admin, or a project's manager, to add you.",
    };
    let body = move || {
        let new = visit.url_with(&[("dialog", "new")]);
        let unless = visit.lacks_admin("create a project");
        let rows = projects.items.into_iter().map(|project| row(project, link)).collect();
        view! {
            {heading(view! { <Action label="New project" class="button primary" href=new unless=unless /> }.into_any())}
            <Search label="Search projects" />
            <Table
                of="projects"
                columns=&["Project", "Agents", "Default ceiling", "You"]
                rows=rows
                next=projects.next
                empty=empty
            />
        }
    };
    Ok(Page::new("Projects", body).with_dialog(dialog))
}

fn row(project: Project, link: fn(&str) -> String) -> Vec<AnyView> {
    let errors = (project.manifest_errors > 0)
        .then(|| badge(Tone::Danger, api::count(project.manifest_errors, "manifest error")));
    let standing = match project.permissions {
        held if held == policy::BuiltInRole::MANAGER.permissions => "Manager".into(),
        held if held == policy::BuiltInRole::MEMBER.permissions => "Member".into(),
        held => format!("{} of {} permissions", held.len(), Permission::ALL.len()),
    };
    vec![
        named(project.name, Some(link(&project.slug)), errors.into_iter().collect(), Some(project.slug)),
        cell(project.agents.to_string()),
        cell(project.default_ceiling.map_or(api::DEFAULT_CEILING_NAME.into(), |role| role.name)),
        cell(standing),
    ]
}

fn new_project() -> impl IntoView {
    let sends = submission!(CreateProject { name: Typed, slug: Typed, manifest: Typed, file: Typed });
    view! {
        <Modal title="New project">
            <Form sends=sends uploads=true>
                <Field label="Name" name=field!(CreateProject.name) required=true autofocus=true />
                <Field
                    label="Slug"
                    name=field!(CreateProject.slug)
                    hint="Its name in addresses and commands. Leave it empty to make one from the name."
                />
                <Field
                    label="Paste a beeuni.yaml"
                    name=field!(CreateProject.manifest)
                    kind="textarea"
                    hint="Optional. Without one, the project begins with no agents."
                />
                <Field label="Or upload one" name=field!(CreateProject.file) kind="file" />
                <Buttons confirm="Create project" />
            </Form>
        </Modal>
    }
}

#[server(prefix = "/fn", endpoint = "projects/create")]
async fn create_project(
    name: String,
    #[server(default)] slug: String,
    #[server(default)] manifest: String,
    #[server(default)] file: String,
) -> Result<String, Fault> {
    let visit = current_visit();
    let (text, field) = match (manifest.trim().is_empty(), file.is_empty()) {
        (false, false) => return Err(Problem::bad_field("file", "Paste a manifest or upload one, not both.").into()),
        (false, true) => (yaml::restore_line_ends("", &manifest), "manifest"),
        (true, _) => (file, "file"),
    };
    let slug = if slug.trim().is_empty() { slug_from(&name) } else { slug };
    let created = visit.service.create_project(&visit.caller, NewProject { slug, name, manifest: Some(text) }).await;
    let project = created.map_err(|problem| if problem.issues.is_empty() { problem } else { problem.at(field) })?;
    Ok(after(&paths::agents(&project.slug), "created"))
}

pub fn slug_from(name: &str) -> String {
    deunicode::deunicode(name)
        .to_lowercase()
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}
