//! One session: its prompts, and what it did and was refused.

use super::{origin, state_badge, visibility_badge};
use crate::fault::Fault;
use crate::pages::audit::event_table;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, Field, Heading, Table, after, cell, crumb, field, form_dialog, question_dialog, relative, submission,
    two_lines,
};
use crate::web::{Page, Visit, current_visit};
use api::{AuditQuery, Problem, Prompt, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let id = visit.in_path("session");
    let session = visit.service.get_session(&visit.caller, &project, id).await?;
    let prompts = visit.service.list_prompts(&visit.caller, &project, id, &visit.list_query("prompts")).await?;
    let page = visit.list_query("events");
    let events = visit
        .service
        .audit_log(
            &visit.caller,
            Some(&project),
            &AuditQuery {
                session: Some(session.id.clone()),
                limit: page.limit,
                cursor: page.cursor,
                ..AuditQuery::default()
            },
        )
        .await?;

    let viewer = visit.viewer().map(|viewer| viewer.person.email.clone());
    let creator = session.on_behalf_of.clone().filter(|email| Some(email) != viewer.as_ref());
    let dialog = match visit.param("dialog") {
        Some("stop") => Some(question_dialog(
            "Stop this session".into(),
            submission!(StopSession { project: Hidden(project.clone()), session: Hidden(session.id.clone()) }),
            "Stop",
            "Its token and those of its children end at once, for good.".into(),
        )),
        Some("prompt") => {
            let sends = submission!(PromptSession {
                project: Hidden(project.clone()),
                session: Hidden(session.id.clone()),
                text: Typed
            });
            Some(form_dialog("Prompt this session", sends, "Send", move || {
                let warning =
                    creator.map(|email| format!("Once you prompt it, it stops acting on behalf of {email}, for good."));
                let warning = warning.map(|text| view! { <p class="warning-text">{text}</p> });
                view! {
                    <Field
                        label="Prompt"
                        name=field!(PromptSession.text)
                        kind="textarea"
                        required=true
                        autofocus=true
                    />
                    {warning}
                }
                .into_any()
            }))
        }
        _ => None,
    };
    let title = format!("A session of {}", session.agent);
    let heading = title.clone();
    let body = move || {
        let acts_for = session
            .on_behalf_of
            .as_ref()
            .map_or("It acts for nobody.".into(), |email| format!("It acts on behalf of {email}."));
        let lead = view! {
            {format!("{} started it ", origin(&session))}
            {relative(session.created_at)}
            {format!(". {acts_for} {}", session.ended.as_deref().unwrap_or_default())}
        };
        let action = |label: &'static str, dialog: &str, needs| {
            let unless = session.ended.as_ref().map(|_| "This session has ended.".to_owned()).or(visit.lacks(needs));
            view! { <Action label=label href=visit.url_with(&[("dialog", dialog)]) unless=unless /> }
        };
        let actions =
            [action("Prompt", "prompt", Permission::SessionStart), action("Stop", "stop", Permission::SessionStop)];
        let row = |prompt: Prompt| {
            vec![
                two_lines(
                    view! { <p class="prompt">{prompt.text}</p> }.into_any(),
                    prompt.payload.map(|payload| api::excerpt(&payload)),
                ),
                cell(prompt.by),
                relative(prompt.time),
            ]
        };
        let rows = prompts.items.into_iter().map(row).collect();
        let trail = vec![crumb("Sessions", Some(paths::section(&project, "sessions")))];
        let badges = vec![state_badge(session.ended.is_some()), visibility_badge(&session)];
        view! {
            <Heading title=heading trail=trail badges=badges lead=lead.into_any()>
                {actions}
            </Heading>
            <h2>"Prompts"</h2>
            <Table
                of="prompts"
                columns=&["Prompt", "By", "When"]
                rows=rows
                next=prompts.next
                empty="It has had no prompt."
            />
            <h2>
                {if visit.holds(Permission::AuditRead) {
                    "What it did, and was refused"
                } else {
                    "What it was refused, if it is yours"
                }}
            </h2>
            {event_table(events)}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

fn back_to(project: &str, session: &str) -> String {
    after(&paths::below(&paths::section(project, "sessions"), session), "saved")
}

#[server(prefix = "/fn", endpoint = "sessions/stop")]
async fn stop_session(project: String, session: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.stop_session(&visit.caller, &project, &session, api::CommandEnd::default()).await?;
    Ok(back_to(&project, &session))
}

#[server(prefix = "/fn", endpoint = "sessions/prompt")]
async fn prompt_session(project: String, session: String, text: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.prompt_session(&visit.caller, &project, &session, &text.replace("\r\n", "\n")).await?;
    Ok(back_to(&project, &session))
}
