//! New agent, Remove and Make default. Each is one commit.

use crate::fault::Fault;
use crate::pages::change::Change;
use crate::ui::Fill::{Hidden, Picked, Typed};
use crate::ui::agreement;
use crate::ui::{
    Buttons, Choice, CommitForm, Field, FieldName, Form, Modal, Submission, after_commit, field, prose, submission,
};
use crate::web::{Dialog, Visit, current_visit};
use api::{CommitOptions, NewAgent, Problem, Project, Saved, paths};
use leptos::prelude::*;
use policy::Permission;
use service::Replaces;

pub async fn open(visit: &Visit, project: &Project) -> Option<Dialog> {
    let slug = project.slug.clone();
    let agent = visit.param("agent").unwrap_or_default().to_owned();
    let dry_run = CommitOptions { dry_run: true, ..CommitOptions::default() };
    let base_of = |outcome: &Result<Saved, Problem>| outcome.as_ref().ok().and_then(|saved| saved.commit.clone());
    let commit = match visit.param("dialog")? {
        "new" => return Some(Dialog::new(|| new_agent(slug))),
        kind @ ("suspend" | "resume") => return Some(suspension(visit, slug, agent, kind == "suspend").await),
        "remove" => {
            let outcome = visit.service.remove_agent(&visit.caller, &slug, &agent, dry_run).await;
            Commit {
                title: format!("Remove {agent}"),
                note: "Its ceiling, its runners and any suspension stay with the name, in case it is declared again.",
                confirm: "Remove agent",
                sends: submission!(RemoveAgent {
                    project: Hidden(slug),
                    agent: Hidden(agent),
                    base: Hidden(base_of(&outcome)),
                    message: Typed
                }),
                message: field!(RemoveAgent.message),
                outcome,
            }
        }
        "default" => {
            let outcome = visit.service.make_default_agent(&visit.caller, &slug, &agent, dry_run).await;
            Commit {
                title: format!("Make {agent} the default"),
                note: "A trigger that names no agent runs the default one.",
                confirm: "Commit",
                sends: submission!(MakeDefaultAgent {
                    project: Hidden(slug),
                    agent: Hidden(agent),
                    base: Hidden(base_of(&outcome)),
                    message: Typed
                }),
                message: field!(MakeDefaultAgent.message),
                outcome,
            }
        }
        _ => return None,
    };
    let Commit { title, note, confirm, sends, message, outcome } = commit;
    let unless = visit.lacks(Permission::AgentWrite);
    Some(Dialog::new(move || {
        view! {
            <Modal title=title wide=true>
                <p class="muted">{note}</p>
                <CommitForm sends=sends message=message outcome=outcome confirm=confirm unless=unless />
            </Modal>
        }
    }))
}

/// A dialog that shows one commit before it is made.
struct Commit {
    title: String,
    note: &'static str,
    confirm: &'static str,
    sends: Submission,
    message: FieldName,
    outcome: Result<Saved, Problem>,
}

pub async fn suspension(visit: &Visit, project: String, agent: String, suspended: bool) -> Dialog {
    let change = Change::Suspension { project: project.clone(), agent: agent.clone(), suspended };
    if !suspended {
        return change
            .dialog(visit, format!("Resume {agent}"), "It can start again, with all that it holds.", "Resume")
            .await;
    }
    let mut note =
        "It can't start until an admin resumes it, and its queued runs are dropped. The manifest stays as it is."
            .to_owned();
    if visit.is_admin()
        && let Ok(tried) =
            visit.service.set_suspended(&visit.caller, &project, &agent, true, service::Mode::Preview).await
    {
        let handed = if tried.secrets.is_empty() {
            "no secret".into()
        } else {
            format!("`{}`: consider replacing them", tried.secrets.join("`, `"))
        };
        note += &format!(" Its sessions were handed {handed}.");
    }
    change.dialog(visit, format!("Suspend {agent}"), &note, "Suspend").await
}

fn new_agent(slug: String) -> impl IntoView {
    let visit = current_visit();
    let tick = field!(CreateAgent.let_me_run).as_str();
    let is_ticked = visit.posted.0.is_empty() || visit.posted.get(tick).is_some();
    let let_me_run = visit
        .holds(Permission::MembersManage)
        .then(|| view! { <Choice name=tick value="true".into() checked=is_ticked label="Let me run it".into() /> });
    let sends = submission!(CreateAgent {
        project: Hidden(slug),
        name: Typed,
        description: Typed,
        let_me_run: Picked,
        takes_over: Picked
    });
    view! {
        <Modal title="New agent">
            <Form sends=sends>
                <Field
                    label="Name"
                    name=field!(CreateAgent.name)
                    hint="Lower-case letters, digits, `-` and `_`."
                    required=true
                    autofocus=true
                />
                {agreement(
                    field!(CreateAgent.takes_over),
                    field!(CreateAgent.name),
                    "Yes, the new agent takes that over",
                )}
                <Field
                    label="Description"
                    name=field!(CreateAgent.description)
                    hint="Optional. What it is for, in a sentence."
                />
                {let_me_run}
                <p class="muted">
                    {prose(
                        "This commits the agent to `beeuni.yaml`. It holds only `project.read` until you give it more.",
                    )}
                </p>
                <Buttons confirm="Create agent" />
            </Form>
        </Modal>
    }
}

/// `takes_over` is the name whose leftovers, as they have been told, go to the new agent.
#[server(prefix = "/fn", endpoint = "agents/create")]
async fn create_agent(
    project: String,
    name: String,
    description: Option<String>,
    #[server(default)] let_me_run: bool,
    takes_over: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let page = paths::permissions(&project, name.trim());
    let replaces = if takes_over.as_ref() == Some(&name) { Replaces::Anything } else { Replaces::Nothing };
    let new = NewAgent { name, description, let_me_run, ..NewAgent::default() };
    let saved = visit.service.add_agent(&visit.caller.replacing(replaces), &project, new).await?;
    Ok(after_commit(&page, &saved))
}

#[server(prefix = "/fn", endpoint = "agents/remove")]
async fn remove_agent(
    project: String,
    agent: String,
    base: Option<String>,
    message: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let saved = visit
        .service
        .remove_agent(&visit.caller, &project, &agent, CommitOptions { base, message, dry_run: false })
        .await?;
    Ok(after_commit(&paths::agents(&project), &saved))
}

#[server(prefix = "/fn", endpoint = "agents/make-default")]
async fn make_default_agent(
    project: String,
    agent: String,
    base: Option<String>,
    message: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let saved = visit
        .service
        .make_default_agent(&visit.caller, &project, &agent, CommitOptions { base, message, dry_run: false })
        .await?;
    Ok(after_commit(&paths::agents(&project), &saved))
}
