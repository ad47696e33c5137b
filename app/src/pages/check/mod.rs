//! "Can this agent or person do this?", and "Who can?". The question is the page's address.

use crate::ui::{Heading, Suggesting, Table, Tone, badge, cell, crumb, named, notice, prose, some_of};
use crate::web::{Page, Visit, current_visit};
use api::{CanQuery, Explanation, Holder, Layer, List, ListQuery, Problem, paths};
use leptos::prelude::*;
use policy::{Actor, Permission};
use service::Wanted;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let service = &visit.service;
    let caller = &visit.caller;
    // For whoever may not see the agents, this is the refusal.
    service.list_agents(caller, &project, &ListQuery { limit: Some(1), ..ListQuery::default() }).await?;
    let subjects = Suggesting::load(&visit, Some(&project), Wanted::Subject).await?;
    let targets = Suggesting::load(&visit, Some(&project), Wanted::Target).await?;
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
        answers => answers,
    };
    Ok(Page::new("Check access", move || {
        let lead = "Ask whether an agent or a person can do something, and see why. \
            Leave the first field empty to see everyone who can.";

        let answers = match answers {
            Ok((explanation, holders)) => view! {
                {explanation.map(explain)}
                {holders.map(|holders| who_can(&project, &target, holders))}
            }
            .into_any(),
            Err(problem) => {
                let faulty =
                    if problem.field.as_deref() == Some(Wanted::Subject.field()) { &subjects } else { &targets };
                let links = faulty.did_you_mean();
                let message =
                    if links.is_some() { api::without_suggestion(&problem.message) } else { &problem.message };
                view! {
                    <div class="card">
                        <p class="empty">{prose(message)}</p>
                    </div>
                    {links}
                }
                .into_any()
            }
        };
        view! {
            <Heading title="Check access" trail=vec![crumb("Project", None)] lead=lead.into_any() />
            <form class="filters question" role="search" data-live>
                {subjects.field("Agent or person", "A name, or an email")}
                {targets.field("Permission, App, connector or secret", "A name, or such as project.file.read")}
                <button class="button until-hydrated">"Check"</button>
            </form>
            <div id="answer" class="stack" data-region="">
                {answers}
            </div>
        }
    }))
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
        let actor = Actor::parse(&holder.who).unwrap_or(Actor::Anonymous);
        let email = actor.email().map(String::from);
        let kind = if actor.agent().is_some() { "Agent" } else { "Project token" };
        let badges = email.is_none().then(|| badge(Tone::Plain, kind)).into_iter().collect();
        let why = actor.email().or(actor.agent()).map(|subject| paths::check(project, subject, target));
        let through = if holder.through.is_empty() { "–".into() } else { some_of(&holder.through, 5) };
        vec![
            named(holder.name, why, badges, email),
            cell(holder.only.map_or(if holder.directly { "Yes" } else { "No" }.into(), |only| format!("Only {only}"))),
            cell(through),
        ]
    };
    let rows = holders.items.into_iter().map(row).collect();
    view! {
        <h2>"Who can"</h2>
        <Table
            of="holders"
            columns=&["Who", "Directly", "By running"]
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
