//! Customize → Agents: the list.

mod dialogs;

pub use dialogs::suspension;

use crate::ui::{Action, Heading, Search, Table, Tone, badge, cell, crumb, named, notice};
use crate::web::{Page, Visit};
use api::{Agent, Problem, Project, count, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.project().await?;
    let agents = visit.service.list_agents(&visit.caller, &project.slug, &visit.list_query("agents")).await?;
    let dialog = dialogs::open(&visit, &project).await;
    let body = move || {
        let unless = visit.lacks(Permission::AgentWrite);
        let new = visit.url_with(&[("dialog", "new")]);
        let rows = agents.items.into_iter().map(|agent| row(&visit, &project.slug, agent)).collect();
        let lead = "Each agent acts as itself. It holds what beeuni.yaml declares for it, cut down by its ceiling.";
        view! {
            <Heading title="Agents" trail=vec![crumb("Customize", None)] lead=lead.into_any()>
                <Action label="New agent" class="button primary" href=new unless=unless />
            </Heading>
            {manifest_issues(&project)}
            <Search label="Search agents" />
            <Table
                of="agents"
                columns=&["Agent", "Ceiling", "Effective permissions", "Can run it", ""]
                rows=rows
                next=agents.next
                empty="This project declares no agents yet. Add one with New agent, or write them into the manifest."
            />
        }
    };
    Ok(Page::new("Agents", body).with_dialog(dialog))
}

fn manifest_issues(project: &Project) -> Option<AnyView> {
    let (tone, found) = match (project.manifest_errors, project.manifest_warnings) {
        (0, 0) => return None,
        (0, warnings) => (Tone::Plain, count(warnings, "warning")),
        (errors, _) => (Tone::Warning, count(errors, "error")),
    };
    Some(notice(
        tone,
        view! {
            <p>
                <code>"beeuni.yaml"</code>
                {format!(" has {found}. ")}
                <a href=paths::manifest(&project.slug)>"See the manifest"</a>
            </p>
        },
    ))
}

pub fn state_badges(agent: &Agent) -> Vec<AnyView> {
    let default = agent.default.then(|| badge(Tone::Plain, "Default agent"));
    let stopped = [(!agent.enabled, "Off"), (agent.suspended, "Suspended")].into_iter().filter(|(applies, _)| *applies);
    default.into_iter().chain(stopped.map(|(_, label)| badge(Tone::Warning, label))).collect()
}

/// How many permissions an agent holds, and what stands out among them.
pub fn holdings(effective: policy::PermissionSet, blocked: policy::PermissionSet) -> AnyView {
    let risky = Some(effective.high_risk().len())
        .filter(|risky| *risky > 0)
        .map(|risky| badge(Tone::Danger, format!("{risky} high risk")));
    let blocked = (!blocked.is_empty()).then(|| badge(Tone::Warning, format!("{} blocked", blocked.len())));
    view! {
        <div class="named">
            <span class="number">{effective.len()}</span>
            {risky}
            {blocked}
        </div>
    }
    .into_any()
}

/// `can_start` is false while the agent is off or suspended.
pub fn runners_link(slug: &str, agent: &str, runners: usize, can_start: bool) -> AnyView {
    let text = match runners {
        0 => "Nobody".into(),
        _ if can_start => api::count_people(runners),
        _ => format!("{}, once it can start", api::count_people(runners)),
    };
    view! {
        <a class="plain-link" href=paths::agent_tab(slug, agent, "people")>
            {text}
            <span class="sr-only">{format!(" can run {agent}")}</span>
        </a>
    }
    .into_any()
}

fn row(visit: &Visit, slug: &str, agent: Agent) -> Vec<AnyView> {
    let can_start = agent.can_start();
    let mut badges = state_badges(&agent);
    badges.extend((agent.errors > 0).then(|| badge(Tone::Danger, count(agent.errors, "error"))));
    badges.extend((agent.warnings > 0).then(|| badge(Tone::Warning, count(agent.warnings, "warning"))));
    let action = |label: &'static str, dialog: &str| {
        let href = visit.url_with(&[("dialog", dialog), ("agent", &agent.name)]);
        view! {
            <Action
                label=label
                class="button quiet"
                href=href
                of=agent.name.clone()
                unless=visit.lacks(Permission::AgentWrite)
            />
        }
    };
    let suspend = visit
        .is_admin()
        .then(|| if agent.suspended { action("Resume", "resume") } else { action("Suspend", "suspend") });
    let actions = view! {
        <div class="actions">
            {(!agent.default).then(|| action("Make default", "default"))}{suspend}{action("Remove", "remove")}
        </div>
    };
    vec![
        named(agent.name.clone(), Some(paths::permissions(slug, &agent.name)), badges, agent.description),
        cell(agent.ceiling_name),
        holdings(agent.effective, agent.blocked),
        runners_link(slug, &agent.name, agent.runners, can_start),
        actions.into_any(),
    ]
}
