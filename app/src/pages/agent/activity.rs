//! An agent's sessions and audit events.

use super::page::Frame;
use crate::pages::{audit, sessions};
use crate::web::{Page, Visit};
use api::{AuditQuery, Outcome, Problem};
use leptos::prelude::*;
use policy::{Actor, Permission};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let frame = Frame::load(&visit).await?;
    let project = frame.context.project.clone();
    let agent = &frame.context.agent.name;
    let sessions =
        visit.service.list_sessions(&visit.caller, &project, Some(agent), &visit.search("", "sessions", 5)).await?;
    let sees_all = visit.holds(Permission::AuditRead);
    let page = visit.search("", "events", 20);
    let query = AuditQuery {
        actor: Some(Actor::Agent(agent.into()).to_string()),
        outcome: (!sees_all).then_some(Outcome::Denied),
        limit: page.limit,
        cursor: page.cursor,
        ..AuditQuery::default()
    };
    let events = visit.service.audit_log(&visit.caller, Some(&project), &query).await?;
    let usage = frame.usage.clone();
    let content = move || {
        view! {
            {super::chart::chart(&usage)}
            <h2>"Sessions"</h2>
            {sessions::table(&project, sessions)}
            <h2>
                {if sees_all { "What it did, and was refused" } else { "What your own sessions of it were refused" }}
            </h2>
            {(!sees_all)
                .then(|| {
                    view! {
                        <p class="muted">
                            "The chart counts every session. Seeing the others takes "<code>"project.audit.read"</code>
                            "."
                        </p>
                    }
                })}
            {audit::event_table(events)}
        }
        .into_any()
    };
    frame.show(visit, "activity", None, content).await
}
