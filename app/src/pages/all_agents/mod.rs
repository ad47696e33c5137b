//! Access hub → Agents: every agent of every project against the permission areas.

use super::agents::{runners_link, state_badges};
use super::hub;
use crate::ui::{Action, Search, Table, Tone, badge, named, prose};
use crate::web::{Page, Visit};
use api::{AgentInProject, Finding, FindingKind, Problem, paths};
use leptos::prelude::*;
use policy::{Area, CeilingSource, Grant, PermissionSet};
use std::sync::LazyLock;

static COLUMNS: LazyLock<Vec<&str>> =
    LazyLock::new(|| ["Agent", "Ceiling", "Can run it"].into_iter().chain(Area::all().map(Area::name)).collect());

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let agents = visit.service.list_all_agents(&visit.caller, &visit.list_query("agents")).await?;
    let findings = visit.service.list_findings(&visit.caller, &visit.search("q", "findings", 5)).await?;
    Ok(Page::new("Agents", move || {
        let found = findings.items.into_iter().map(|finding| finding_row(&visit, finding)).collect();
        let rows = agents.items.into_iter().map(|agent| row(&visit, agent)).collect();
        let lead = "Every agent that you can see, riskiest first. \
            A number counts its effective permissions in that area; ! marks a high-risk one.";
        view! {
            {hub::heading("Agents", lead, ().into_any())}
            <Search label="Search agents and projects" />
            <h2>"Findings"</h2>
            <Table
                of="findings"
                columns=&["Agent", "Finding", ""]
                rows=found
                next=findings.next
                empty="Nothing stands out."
            />
            <h2>"Every agent"</h2>
            <div class="matrix">
                <Table
                    of="agents"
                    columns=&COLUMNS
                    rows=rows
                    next=agents.next
                    empty="No project declares an agent yet."
                />
            </div>
        }
    }))
}

fn finding_row(visit: &Visit, finding: Finding) -> Vec<AnyView> {
    let is_grave = matches!(
        finding.kind,
        FindingKind::EverythingUncapped | FindingKind::HighRiskForMany | FindingKind::EverySecret
    );
    let label = badge(if is_grave { Tone::Danger } else { Tone::Warning }, finding.kind.label());
    let href = visit.local(&finding.fix_url).unwrap_or_default();
    // The draft of a grant stays on its agent's page.
    let href = if href.starts_with(paths::ACCESS) { visit.and_back(&href) } else { href };
    let of = format!("({})", finding.agent);
    let action = view! { <Action label=finding.fix class="button small" href=href of=of /> };
    vec![
        named(finding.agent.clone(), None, Vec::new(), Some(finding.project)),
        view! { <div>{label}<p class="below">{prose(&finding.message)}</p></div> }.into_any(),
        view! { <div class="actions">{action}</div> }.into_any(),
    ]
}

fn row(visit: &Visit, AgentInProject { project, agent }: AgentInProject) -> Vec<AnyView> {
    let can_start = agent.can_start();
    let mut badges = state_badges(&agent);
    let unbounded = [
        ("All secrets", &agent.declared.secrets),
        ("All connectors", &agent.declared.connectors),
        ("All Apps", &agent.declared.apps),
    ];
    badges.extend(
        unbounded.into_iter().filter(|(_, grant)| **grant == Grant::All).map(|(label, _)| badge(Tone::Danger, label)),
    );
    let cap = visit.is_admin().then(|| {
        let verb = if agent.ceiling_source == CeilingSource::Default { "Cap" } else { "Change" };
        view! {
            " "
            <a class="muted" href=visit.and_back(&paths::change_ceiling(&project, &agent.name))>
                {verb}
                <span class="sr-only">{format!(" {}", agent.name)}</span>
            </a>
        }
    });
    let first = [
        named(agent.name.clone(), Some(paths::permissions(&project, &agent.name)), badges, Some(project.clone())),
        view! {
            <span>{agent.ceiling_name}</span>
            {cap}
        }
        .into_any(),
        runners_link(&project, &agent.name, agent.runners, can_start),
    ];
    first.into_iter().chain(Area::all().map(|area| area_cell(agent.effective & area.permissions().collect()))).collect()
}

fn area_cell(held: PermissionSet) -> AnyView {
    let (tone, text) = match (held.len(), held.high_risk().len()) {
        (0, _) => {
            return view! {
                <span class="none" role="img" aria-label="None">
                    "·"
                </span>
            }
            .into_any();
        }
        (count, 0) => (Tone::Plain, count.to_string()),
        (count, _) => (Tone::Danger, format!("{count}!")),
    };
    view! {
        <span class="badge" data-tone=tone.name() title=held.names().join(", ")>
            {text}
        </span>
    }
    .into_any()
}
