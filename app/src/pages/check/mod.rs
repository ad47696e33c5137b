//! "Can this agent or person do this?", and "Who can?". The question is the page's address.

use crate::ui::{Heading, Table, Tone, badge, cell, crumb, named, notice, prose, some_of};
use crate::web::{Page, Visit, current_visit};
use api::{CanQuery, Explanation, Holder, Layer, List, ListQuery, Problem, paths};
use leptos::prelude::*;
use policy::{Permission, PermissionSet, ResourceName};
use service::Ownership;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let service = &visit.service;
    let caller = &visit.caller;
    let agents = service.list_ceilings(caller, &project, &ListQuery::default(), &[]).await?.items;
    let agents: Vec<_> = agents.into_iter().filter(|agent| agent.in_manifest).map(|agent| agent.agent).collect();
    let targets = targets(&visit, &project, &agents).await?;
    let [subject, target] = ["subject", "target"].map(|field| visit.query.get(field).unwrap_or_default().to_owned());
    let query = CanQuery { subject: subject.clone(), target: target.clone() };
    let answers = async {
        if target.is_empty() {
            return Err(Problem::bad_field("target", "Type or pick what to check."));
        }
        let explanation =
            if subject.is_empty() { None } else { Some(service.explain(caller, &project, &query).await?) };
        let holders = match visit.holds(Permission::MembersRead) {
            true => Some(service.who_can(caller, &project, &target, &visit.list_query("holders")).await?),
            false => None,
        };
        Ok::<_, Problem>((explanation, holders))
    };
    // Half a name is a step on the way to a whole one, not a failed page.
    let answers = match answers.await {
        Err(problem) if problem.field.is_none() => return Err(problem),
        answers => answers.map_err(|problem| problem.message),
    };
    Ok(Page::new("Check access", move || {
        let lead = "Ask whether an agent or a person can do something, and see why. \
            Leave the first field empty to see everyone who can.";
        let own = visit.viewer().map(|viewer| viewer.person.email.clone());
        let answers = match answers {
            Ok((explanation, holders)) => view! {
                {explanation.map(explain)}
                {holders.map(|holders| who_can(&project, &target, holders))}
            }
            .into_any(),
            Err(hint) => view! {
                <div class="card">
                    <p class="empty">{prose(&hint)}</p>
                </div>
            }
            .into_any(),
        };
        view! {
            <Heading title="Check access" trail=vec![crumb("Project", None)] lead=lead.into_any() />
            <form class="filters question" role="search" data-live>
                {field(
                    "Agent or person",
                    "subject",
                    "An agent's name, or an email",
                    subject,
                    agents.into_iter().chain(own).collect(),
                )}
                {field(
                    "Permission, App, connector or secret",
                    "target",
                    "project.file.read, app:SLUG, secret:NAME",
                    target,
                    targets,
                )}
                <button class="button until-hydrated">"Check"</button>
            </form>
            <div id="answer" class="stack" data-region="">
                {answers}
            </div>
        }
    }))
}

async fn targets(visit: &Visit, project: &str, agents: &[String]) -> Result<Vec<String>, Problem> {
    let service = &visit.service;
    let caller = &visit.caller;
    let first = ListQuery::default();
    let mut targets = PermissionSet::ALL.names();
    if visit.project().await?.features.apps && visit.holds(Permission::AppRead) {
        targets.extend(
            service
                .list_app_offers(caller, project, "", &first, &[])
                .await?
                .items
                .iter()
                .map(|app| ResourceName::App(app.slug.clone()).to_string()),
        );
    }
    if visit.holds(Permission::ConnectorRead) {
        targets.extend(
            service
                .list_connectors(caller, project, Ownership::Shared, &first, &[])
                .await?
                .items
                .iter()
                .map(|found| ResourceName::Connector(found.slug.clone()).to_string()),
        );
    }
    if visit.holds(Permission::SecretRead) {
        targets.extend(
            service
                .list_secrets(caller, project, Ownership::Shared, &first, &[])
                .await?
                .items
                .iter()
                .map(|found| ResourceName::Secret(found.name.clone()).to_string()),
        );
    }
    Ok(targets.into_iter().chain(agents.iter().map(|agent| ResourceName::Agent(agent.clone()).to_string())).collect())
}

fn field(
    label: &'static str,
    name: &'static str,
    example: &'static str,
    value: String,
    offered: Vec<String>,
) -> AnyView {
    let list = format!("{name}s");
    let options = offered.into_iter().map(|value| view! { <option value=value></option> }).collect_view();
    view! {
        <div class="field">
            <label for=name>{label}</label>
            <input
                id=name
                type="search"
                name=name
                value=value
                list=list.clone()
                placeholder=example
                autocomplete="off"
                spellcheck="false"
                autocapitalize="off"
            />
            <datalist id=list>{options}</datalist>
        </div>
    }
    .into_any()
}

fn explain(explanation: Explanation) -> AnyView {
    let visit = current_visit();
    let link = |url: Option<String>| url.and_then(|url| visit.local(&url));
    let fix = explanation
        .fix
        .map(|fix| view! { <p>{prose(&fix)}" "<a href=link(explanation.fix_url)>"Open the fix"</a></p> });
    let row = |layer: Layer| {
        let verdict = if layer.passes { badge(Tone::Good, "Allows") } else { badge(Tone::Danger, "Refuses") };
        vec![
            named(layer.name, link(layer.url), Vec::new(), None),
            verdict,
            view! { <p>{prose(&layer.detail)}</p> }.into_any(),
        ]
    };
    let rows = explanation.layers.into_iter().map(row).collect();
    view! {
        {notice(
            if explanation.allowed { Tone::Good } else { Tone::Warning },
            view! {
                <p>
                    <strong>{prose(&explanation.summary)}</strong>
                </p>
                {fix}
            },
        )}
        <Table of="layers" columns=&["Layer", "Verdict", "Why"] rows=rows next=None empty="" searched_by="none" />
    }
    .into_any()
}

fn who_can(project: &str, target: &str, holders: List<Holder>) -> AnyView {
    let row = |holder: Holder| {
        let email = ResourceName::parse(&holder.who).email().map(String::from);
        let badges = email.is_none().then(|| badge(Tone::Plain, "Agent")).into_iter().collect();
        let why = holder.directly.then(|| paths::check(project, email.as_ref().unwrap_or(&holder.name), target));
        let through = if holder.through.is_empty() { "–".into() } else { some_of(&holder.through, 5) };
        vec![named(holder.name, why, badges, email), cell(if holder.directly { "Yes" } else { "No" }), cell(through)]
    };
    let rows = holders.items.into_iter().map(row).collect();
    view! {
        <h2>"Who can"</h2>
        <Table
            of="holders"
            columns=&["Agent or person", "Directly", "By running"]
            rows=rows
            next=holders.next
            empty="Nobody can."
            searched_by="none"
        />
    }
    .into_any()
}

/// For the name of one of the project's own secrets or connectors.
pub fn who_can_link(target: &str, is_personal: bool) -> Option<String> {
    let visit = current_visit();
    (!is_personal && visit.holds(Permission::AgentRead)).then(|| paths::check(visit.in_path("project"), "", target))
}
