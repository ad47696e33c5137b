pub mod detail;

use crate::ui::{Heading, Search, Table, Tone, badge, cell, crumb, named, prose, relative, two_lines};
use crate::web::{Page, Visit};
use api::{List, Problem, Session, Visibility, paths};
use leptos::prelude::*;
use policy::Actor;

pub async fn list(visit: Visit) -> Result<Page, Problem> {
    let sessions = visit
        .service
        .list_sessions(&visit.caller, visit.in_path("project"), None, &visit.list_query("sessions"))
        .await?;
    Ok(Page::new("Sessions", move || {
        let lead = prose(
            "Agents at work. `beeuni run AGENT -- COMMAND` starts a session. \
             Only its creator and admins see a private one.",
        );
        view! {
            <Heading title="Sessions" trail=vec![crumb("Project", None)] lead=lead />
            <Search label="Search by agent, person or id" />
            {table(visit.in_path("project"), sessions)}
        }
    }))
}

pub fn table(project: &str, sessions: List<Session>) -> AnyView {
    let row = |session: Session| {
        let link = format!("{}/{}", paths::section(project, "sessions"), session.id);
        let badges = vec![visibility_badge(&session)];
        let origin = origin(&session);
        vec![
            named(session.agent, Some(link), badges, Some(session.id)),
            two_lines(cell(origin), session.on_behalf_of.map(|email| format!("for {email}"))),
            relative(session.created_at),
            two_lines(state_badge(session.ended.is_some()), session.ended),
        ]
    };
    let rows = sessions.items.into_iter().map(row).collect();
    view! {
        <Table
            of="sessions"
            columns=&["Session", "Started by", "Started", "State"]
            rows=rows
            next=sessions.next
            empty="There are no sessions that you can see."
        />
    }
    .into_any()
}

fn origin(session: &Session) -> String {
    match (Actor::parse(&session.started_by), &session.trigger, &session.channel) {
        (Some(Actor::Agent(name)), ..) if session.parent.is_some() => format!("A session of {name}"),
        _ if session.parent.is_some() => format!("A session of {}", session.started_by),
        (_, Some(trigger), _) => format!("The trigger {trigger}"),
        (_, _, Some(channel)) => format!("The channel {channel}"),
        (Some(Actor::User(email)), ..) => email,
        _ => "A project token".into(),
    }
}

fn visibility_badge(session: &Session) -> AnyView {
    badge(Tone::Plain, if session.visibility == Visibility::Private { "Private" } else { "Shared" })
}

fn state_badge(has_ended: bool) -> AnyView {
    if has_ended { badge(Tone::Plain, "Ended") } else { badge(Tone::Good, "Running") }
}
