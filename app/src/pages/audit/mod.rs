//! Access hub → Audit log. Its filters are its address.

use super::hub;
use crate::ui::Suggesting;
use crate::ui::{Action, CURSOR, Table, Tone, badge, cell, parse_time, problem_notice, two_lines};
use crate::web::BYTE_ORDER_MARK;
use crate::web::{Page, Visit, current_visit};
use api::{AuditQuery, Code, Event, ExportFormat, List, ListQuery, Outcome, Problem, paths};
use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use leptos::prelude::*;
use policy::{Actor, Operation, Permission, ResourceName, Use};
use service::Wanted;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let all = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() };
    let mut projects = visit.service.list_projects(&visit.caller, &all).await?.items;
    projects.retain(|project| project.permissions.contains(Permission::AuditRead));
    // The whole log is for admins, so anyone else begins with a project of theirs.
    let project = visit
        .query
        .get("project")
        .map(String::from)
        .or_else(|| projects.first().filter(|_| !visit.is_admin()).map(|first| first.slug.clone()));
    let events = match async { visit.service.audit_log(&visit.caller, project.as_deref(), &query(&visit)?).await }.await
    {
        Err(problem) if problem.code != Code::BadInput => return Err(problem),
        events => events,
    };
    let actor = Suggesting::load(&visit, project.as_deref(), Wanted::Actor).await?;
    let action = Suggesting::load(&visit, project.as_deref(), Wanted::Action).await?;
    let resource = Suggesting::load(&visit, project.as_deref(), Wanted::Resource).await?;
    Ok(Page::new("Audit log", move || {
        let found_nothing = events.as_ref().map_or(true, |events| events.items.is_empty());
        let meant = found_nothing.then(|| [&actor, &action, &resource].map(Suggesting::did_you_mean));
        let export = |label: &'static str, format: &str| {
            let mut query = visit.page_state();
            query.0.retain(|(name, _)| name != "project");
            query.push("project", project.as_deref().unwrap_or_default());
            query.push("format", format);
            view! { <Action label=label href=query.url(&format!("{}/export", paths::AUDIT)) /> }
        };
        let exports = view! {
            <div id="exports" class="actions" data-region="">
                {export("Export CSV", "csv")}
                {export("Export JSON Lines", "jsonl")}
            </div>
        };
        let scopes = visit
            .is_admin()
            .then(|| (String::new(), "Whole account".into()))
            .into_iter()
            .chain(projects.into_iter().map(|project| (project.slug, project.name)));
        view! {
            {hub::heading(
                "Audit log",
                "Every change and every refusal, newest first. Times are in UTC.",
                exports.into_any(),
            )}
            <form class="filters" role="search" data-live>
                {select("Project", "project", project.as_deref(), scopes.collect())}
                {actor.field("Actor", "An agent or a person")}
                {action.field("Action", "Such as ceiling.set")}
                {resource.field("Resource", "Any name")}
                {select(
                    "Outcome",
                    "outcome",
                    visit.query.get("outcome"),
                    [("", "Any"), ("allowed", "Allowed"), ("denied", "Denied")]
                        .map(|(value, label)| (value.into(), label.into()))
                        .to_vec(),
                )}
                {time_filter("Since", "since")}
                {time_filter("Until", "until")}
                <button class="button until-hydrated">"Filter"</button>
            </form>
            <div id="events" class="stack" data-region="">
                {events.map_or_else(|problem| problem_notice(&problem), event_table)}
                {meant}
            </div>
        }
    }))
}

pub async fn export(visit: Visit) -> Result<Page, Problem> {
    let format = if visit.query.get("format") == Some("jsonl") { ExportFormat::Jsonl } else { ExportFormat::Csv };
    // It may take long, so each part of it asks anew who is reading.
    let caller = service::Caller::with_session(&visit.session);
    let file = visit.service.export_audit(&caller, visit.query.get("project"), &query(&visit)?, format).await?;
    let mark = (format == ExportFormat::Csv).then(|| Ok(BYTE_ORDER_MARK.into()));
    Ok(Page::Download((format.headers(), Body::from_stream(stream::iter(mark).chain(file))).into_response()))
}

fn query(visit: &Visit) -> Result<AuditQuery, Problem> {
    let text = |field| visit.query.get(field).map(String::from);
    Ok(AuditQuery {
        actor: text("actor"),
        action: text("action"),
        resource: text("resource"),
        session: text("session"),
        outcome: visit
            .query
            .get("outcome")
            .map(|outcome| if outcome == "denied" { Outcome::Denied } else { Outcome::Allowed }),
        since: parse_time("since", visit.query.get("since"))?,
        until: parse_time("until", visit.query.get("until"))?,
        limit: Some(50),
        cursor: text(&format!("{CURSOR}events")),
    })
}

fn time_filter(label: &'static str, name: &'static str) -> AnyView {
    let value = current_visit().query.get(name).map(String::from);
    view! {
        <label class="field">
            <span>{label}</span>
            <input type="datetime-local" name=name value=value autocomplete="off" />
        </label>
    }
    .into_any()
}

fn select(label: &'static str, name: &'static str, picked: Option<&str>, options: Vec<(String, String)>) -> AnyView {
    let option = |(value, label): (String, String)| {
        let is_picked = picked == Some(&value);
        view! {
            <option value=value selected=is_picked>
                {label}
            </option>
        }
    };
    view! {
        <div class="field">
            <label for=name>{label}</label>
            <select id=name name=name>
                {options.into_iter().map(option).collect_view()}
            </select>
        </div>
    }
    .into_any()
}

pub fn event_table(events: List<Event>) -> AnyView {
    let rows = events.items.into_iter().map(row).collect();
    view! {
        <Table
            of="events"
            columns=&["Time", "Actor", "Action", "Resource", "Outcome"]
            rows=rows
            next=events.next
            empty="No event matches."
            searched_by="none"
        />
    }
    .into_any()
}

/// The page that explains a check as it stands today.
fn why(project: &Option<String>, actor: &str, action: &str, resource: &str) -> Option<String> {
    let actor = Actor::parse(actor)?;
    let operation = Operation::parse(action)?;
    let resource = ResourceName::parse(resource);
    let is_at_a_gate = matches!(resource, ResourceName::App(_)) && operation == Permission::AppRead.into();
    let target = match Use::of_event(operation, &resource)? {
        Use::Of(item) if !is_at_a_gate && operation != Operation::AgentRun => item.into(),
        _ => resource,
    };
    Some(paths::check(project.as_deref()?, actor.agent().or(actor.email())?, &target.to_string()))
}

fn row(event: Event) -> Vec<AnyView> {
    let on_behalf = event.on_behalf_of.map(|email| format!("for {email}"));
    let origin: Vec<_> = on_behalf.into_iter().chain([format!("initiator {}", event.initiator)]).collect();
    let exact = event.call.clone().unwrap_or_default().within(ResourceName::parse(&event.resource)).to_string();
    let call = event.call.map(|call| {
        view! {
            <p>
                <code>{call.in_words()}</code>
            </p>
        }
    });
    let why = why(&event.project, &event.actor, &event.action, &exact).map(|href| view! { <a href=href>"Why"</a> });
    let action = view! { <code>{event.action}</code> };
    let action = match event.before.is_null() && event.after.is_null() {
        true => action.into_any(),
        false => {
            let change = format!("before: {:#}\nafter: {:#}", event.before, event.after);
            view! {
                <details>
                    <summary>{action}</summary>
                    <pre class="recorded">{change}</pre>
                </details>
            }
            .into_any()
        }
    };
    let fix = event.fix_url.and_then(|url| current_visit().local(&url)).map(|href| view! { <a href=href>"Fix"</a> });
    let outcome = match event.outcome {
        Outcome::Allowed => badge(Tone::Plain, "Allowed"),
        Outcome::Denied => view! { <div class="named">{badge(Tone::Danger, "Denied")}{why}{fix}</div> }.into_any(),
    };
    vec![
        view! { <span class="time">{event.time.strftime("%Y-%m-%d %H:%M:%S").to_string()}</span> }.into_any(),
        two_lines(cell(event.actor), Some(origin.join(", "))),
        action,
        two_lines(
            view! { <span>{event.resource}</span>{call} }.into_any(),
            event.project.map(|project| format!("in {project}")),
        ),
        two_lines(outcome, event.code),
    ]
}
