//! An agent's name, description and switch. Each change is one commit, after a preview.

use super::page::{Frame, commit_form};
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, Buttons, CommitForm, Field, FieldName, LiveForm, Modal, after_commit, field, prose, setting, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{Agent, AgentPatch, AgentRename, Problem, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let frame = Frame::load(&visit).await?;
    let project = frame.context.project.clone();
    let agent = frame.context.agent.clone();
    let dialog = match visit.param("dialog") {
        Some("rename") => Some(rename(&visit, &project, &agent).await),
        Some("describe") => Some(describe(&visit, &project, &agent).await),
        Some(switch @ ("on" | "off")) => {
            let patch = AgentPatch { enabled: Some(switch == "on"), ..AgentPatch::default() };
            let form = commit_form(&visit, &project, &agent.name, patch, visit.path().into()).await;
            let title = format!("Switch {} {switch}", agent.name);
            Some(Dialog::new(|| {
                view! {
                    <Modal title=title wide=true>
                        {form()}
                    </Modal>
                }
            }))
        }
        _ => None,
    };
    frame.show(visit, "settings", dialog, move || rows(&agent)).await
}

fn rows(agent: &Agent) -> AnyView {
    let visit = current_visit();
    let action = |label: &'static str, dialog: &str, unless: Option<String>| {
        let href = visit.url_with(&[("dialog", dialog)]);
        view! { <Action label=label href=href unless=unless /> }.into_any()
    };
    let rename = action("Rename", "rename", visit.lacks(Permission::AgentWrite));
    let describe = action("Edit description", "describe", visit.cannot_edit_agents());
    let (state, switch) = match agent.enabled {
        true => (
            "It is on. Switching it off ends its sessions, and keeps its grants.",
            action("Switch off", "off", visit.cannot_edit_agents()),
        ),
        false => ("It is off, so it can't start.", action("Switch on", "on", visit.cannot_edit_agents())),
    };
    view! {
        <div class="card">
            {setting("Name", &agent.name, rename)}
            {setting("Description", agent.description.as_deref().unwrap_or("It has none."), describe)}
            {setting("On or off", state, switch)}
        </div>
    }
    .into_any()
}

async fn rename(visit: &Visit, project: &str, agent: &Agent) -> Dialog {
    let typed = visit.query.get("name").map(str::trim).filter(|name| *name != agent.name);
    let mut outcome = None;
    if let Some(name) = typed {
        let tried = AgentRename { name: name.into(), dry_run: true, ..AgentRename::default() };
        outcome = Some(visit.service.rename_agent(&visit.caller, project, &agent.name, tried).await);
    }
    let at_field =
        outcome.take_if(|outcome| outcome.as_ref().is_err_and(|problem| problem.field.as_deref() == Some("name")));
    let base = outcome.as_ref().and_then(|outcome| outcome.as_ref().ok()?.commit.clone());
    let sends = submission!(RenameAgent {
        project: Hidden(project.into()),
        agent: Hidden(agent.name.clone()),
        to: Hidden(typed.unwrap_or_default().into()),
        base: Hidden(base),
        message: Typed
    });
    let unless = visit.lacks(Permission::AgentWrite);
    let name = agent.name.clone();
    let field = move || {
        let hint = "Its ceiling, suspension, blocks, runners, project tokens, triggers and history go along.";
        let field = FieldName::of_page("name");
        view! { <Field label="New name" name=field value=name hint=hint required=true autofocus=true /> }.into_any()
    };
    let form = outcome.map(|outcome| {
        move || {
            let message = field!(RenameAgent.message);
            view! { <CommitForm sends=sends message=message outcome=outcome confirm="Rename" unless=unless /> }
                .into_any()
        }
    });
    typing_dialog(format!("Rename {}", agent.name), "rename", at_field.and_then(Result::err), field, form)
}

async fn describe(visit: &Visit, project: &str, agent: &Agent) -> Dialog {
    let mut form = None;
    if let Some(typed) = visit.query.all("description").pop() {
        let patch = AgentPatch { description: Some(typed), ..AgentPatch::default() };
        form = Some(commit_form(visit, project, &agent.name, patch, visit.path().into()).await);
    }
    let present = agent.description.as_deref().unwrap_or_default().replace('\n', " ");
    let field = move || {
        let hint = "What it is for, in a sentence. Leave it empty to remove it.";
        let field = FieldName::of_page("description");
        view! { <Field label="Description" name=field value=present hint=hint autofocus=true /> }.into_any()
    };
    typing_dialog(format!("Describe {}", agent.name), "describe", None, field, form)
}

/// A field, and below it the commit that follows from what is typed there.
fn typing_dialog(
    title: String,
    dialog: &'static str,
    problem: Option<Problem>,
    field: impl FnOnce() -> AnyView + Send + 'static,
    form: Option<impl FnOnce() -> AnyView + Send + 'static>,
) -> Dialog {
    let has_effect = form.is_some();
    Dialog::new(move || {
        let waiting = || {
            view! {
                <p class="muted">
                    {prose("The change of `beeuni.yaml` shows here as you type, before anything is committed.")}
                </p>
                <Buttons />
            }
        };
        view! {
            <Modal title=title wide=true>
                <LiveForm problem=problem has_effect=has_effect hidden=vec![("dialog", dialog.into())]>
                    {field()}
                </LiveForm>
                <section id="effect" class="stack" aria-label="Effect" data-region="">
                    {form.map_or_else(|| waiting().into_any(), |form| form())}
                </section>
            </Modal>
        }
    })
}

#[server(prefix = "/fn", endpoint = "agents/rename")]
async fn rename_agent(
    project: String,
    agent: String,
    to: String,
    base: Option<String>,
    message: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let page = paths::agent_tab(&project, to.trim(), "settings");
    let rename = AgentRename { name: to, base, message, dry_run: false };
    Ok(after_commit(&page, &visit.service.rename_agent(&visit.caller, &project, &agent, rename).await?))
}
