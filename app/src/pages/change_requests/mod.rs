//! A project's change requests.

pub mod review;

use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, Field, Heading, Search, Table, Tone, badge, cell, crumb, field, form_dialog, named, relative, submission,
    tabs,
};
use crate::web::{Page, Visit, current_visit};
use api::{ChangeRequest, ChangeRequestState, NewChangeRequest, Problem, paths};
use leptos::prelude::*;
use policy::{Actor, Permission};

pub async fn list(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let state = visit.query.get("state").and_then(ChangeRequestState::parse).unwrap_or(ChangeRequestState::Open);
    let requests =
        visit.service.list_change_requests(&visit.caller, &project, Some(state), &visit.list_query("requests")).await?;
    let dialog = (visit.param("dialog") == Some("new")).then(|| {
        form_dialog(
            "New change request",
            submission!(OpenChangeRequest { project: Hidden(project.clone()), head: Typed, title: Typed }),
            "Open it",
            || {
                view! {
                    <Field
                        label="Branch"
                        name=field!(OpenChangeRequest.head)
                        hint="One that has been pushed."
                        required=true
                        autofocus=true
                    />
                    <Field label="Title" name=field!(OpenChangeRequest.title) required=true />
                }
                .into_any()
            },
        )
    });
    let body = move || {
        let row = |request: ChangeRequest| {
            let href = paths::change_request(&project, request.number);
            vec![
                named(request.title, Some(href), Vec::new(), None),
                cell(format!("#{}", request.number)),
                cell(in_words(&request.author)),
                relative(request.created_at),
            ]
        };
        let rows = requests.items.into_iter().map(row).collect();
        let states = ChangeRequestState::ALL
            .map(|state| (state.label(), paths::with_query(visit.path(), [("state", state.key())]), None));
        let lead = view! { "Changes that wait for review, each shown as what it does to access." }.into_any();
        let new = visit.url_with(&[("dialog", "new")]);
        let unless = visit.lacks(Permission::GitopsPush);
        view! {
            <Heading title="Change requests" trail=vec![crumb("Project", None)] lead=lead>
                <Action label="New from a branch" href=new unless=unless />
            </Heading>
            {tabs("State", state.label(), states.into())}
            <Search label="Search change requests" />
            <Table
                of="requests"
                columns=&["Title", "Number", "By", "Opened"]
                rows=rows
                next=requests.next
                empty=format!("No change request is {}.", state.key())
            />
        }
    };
    Ok(Page::new("Change requests", body).with_dialog(dialog))
}

fn in_words(actor: &str) -> String {
    match Actor::parse(actor) {
        Some(Actor::Agent(name)) => format!("the agent {name}"),
        _ => Actor::short(actor),
    }
}

fn state_badge(state: ChangeRequestState) -> AnyView {
    badge(if state == ChangeRequestState::Open { Tone::Good } else { Tone::Plain }, state.label())
}

#[server(prefix = "/fn", endpoint = "change-requests/open")]
async fn open_change_request(project: String, head: String, title: String) -> Result<String, Fault> {
    let visit = current_visit();
    let request = visit.service.open_change_request(&visit.caller, &project, NewChangeRequest { title, head }).await?;
    Ok(paths::change_request(&project, request.number))
}
