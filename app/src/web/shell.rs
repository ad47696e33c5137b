//! The frame around every page: the project switcher, the navigation, and who is signed in.

use super::{Visit, current_visit};
use crate::fault::Fault;
use crate::ui::unshown_problem;
use crate::ui::{Done, Form, submission};
use api::paths;
use leptos::prelude::*;
use policy::Permission;
use service::Viewer;

#[component]
pub fn Shell(inert: bool, children: Children) -> impl IntoView {
    let visit = current_visit();
    let page = children();
    // Under a dialog it would be out of reach, so the dialog shows it.
    let problem = if inert { None } else { unshown_problem() };
    match visit.viewer() {
        Some(viewer) => view! {
            <div class="shell" inert=inert>
                <a class="skip" href="#main">
                    "Skip to the page"
                </a>
                {sidebar(&visit, viewer)}
                <main id="main" tabindex="-1">
                    <Done />
                    {problem}
                    {page}
                </main>
            </div>
        }
        .into_any(),
        None => view! {
            <main class="alone">
                <p class="brand">"Beeuni"</p>
                {problem}
                {page}
            </main>
        }
        .into_any(),
    }
}

fn sidebar(visit: &Visit, viewer: &Viewer) -> AnyView {
    let link = |label: &'static str, href: String| {
        let is_current =
            visit.path().strip_prefix(&href).is_some_and(|below| below.is_empty() || below.starts_with('/'));
        view! {
            <a href=href aria-current=is_current.then_some("page")>
                {label}
            </a>
        }
    };
    let section = |title: &'static str, links: Vec<(&'static str, String)>| {
        view! {
            <div class="nav-section">
                <p>{title}</p>
                {links.into_iter().map(|(label, href)| link(label, href)).collect_view()}
            </div>
        }
    };
    let mut sections = Vec::new();
    if let Some(project) = &viewer.project {
        let slug = &project.slug;
        let list =
            |label, name, needs| project.permissions.contains(needs).then(|| (label, paths::section(slug, name)));
        let customize = vec![
            Some(("Agents", paths::agents(slug))),
            list("Triggers", "triggers", Permission::TriggerRead),
            list("Connectors", "connectors", Permission::ConnectorRead),
            list("Secrets", "secrets", Permission::SecretRead),
            list("Manifest", "manifest", Permission::AgentRead),
        ];
        let own = vec![
            list("Apps", "apps", Permission::AppRead).filter(|_| project.features.apps),
            list("Change requests", "change-requests", Permission::ReviewRead),
            list("Check access", "check", Permission::AgentRead),
            list("Backends", "backends", Permission::BackendRead),
            list("Sessions", "sessions", Permission::SessionRead),
            list("My resources", "my-resources", Permission::Read),
            list("Settings", "settings", Permission::Read),
        ];
        sections.extend(
            [("Customize", customize), ("Project", own)]
                .map(|(title, links)| section(title, links.into_iter().flatten().collect())),
        );
    }
    sections.push(section("Account", vec![("My Apps", paths::MY_APPS.into()), ("Access hub", paths::ACCESS.into())]));

    let projects = viewer
        .projects
        .iter()
        .map(|(slug, name)| view! { <a href=paths::project(slug)>{name.clone()}</a> })
        .collect_view();
    let current = viewer.project.as_ref().map_or("Projects".into(), |project| project.name.clone());
    let name = viewer.person.name.clone();
    let email = viewer.person.email.clone();
    let sends = submission!(SignOut {});
    view! {
        <header class="sidebar">
            <a class="brand" href="/">
                "Beeuni"
            </a>
            <details class="switcher">
                <summary>
                    <span class="sr-only">"Switch project: "</span>
                    <span>{current}</span>
                </summary>
                <div class="menu">
                    {projects}<a class="menu-last" href=paths::PROJECTS>
                        "All projects"
                    </a>
                </div>
            </details>
            <details class="opener">
                <summary>"Menu"</summary>
            </details>
            <nav aria-label="Main">{sections}</nav>
            <div class="viewer">
                <a href=paths::OWN_SETTINGS title=name>
                    <span class="sr-only">"Your settings: "</span>
                    <span class="email">{email}</span>
                </a>
                <Form sends=sends action=paths::LOGIN>
                    <button class="link">"Sign out"</button>
                </Form>
            </div>
        </header>
    }
    .into_any()
}

#[server(prefix = "/fn", endpoint = "sign-out")]
async fn sign_out() -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.sign_out(&visit.session).await?;
    Ok(paths::LOGIN.into())
}
