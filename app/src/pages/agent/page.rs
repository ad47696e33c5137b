use super::draft::{Draft, Subject};
use super::editor::{AgentEditor, FILTER_FIELD};
use crate::fault::Fault;
use crate::pages::agents::state_badges;
use crate::ui::{CommitForm, Heading, Modal, Tone, after_commit, badge, crumb, linked_issues, notice};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{AgentPatch, CeilingSource, Code, Problem, paths, short_commit};
use leptos::prelude::*;
use policy::Permission;
use service::AgentDetail;

pub async fn open(visit: Visit) -> Result<Page, Problem> {
    let (project, detail) = load(&visit).await?;
    Ok(Page::Elsewhere(paths::permissions(&project, &detail.agent.name)))
}

pub async fn permissions(visit: Visit) -> Result<Page, Problem> {
    let (project, AgentDetail { agent, ceiling, commit, issues }) = load(&visit).await?;
    let cannot_edit = visit.lacks(Permission::AgentWrite);
    let draft = Draft::from_params(&agent, &visit.query);
    let base = visit.param("base").unwrap_or(&commit).to_owned();
    let subject = Subject {
        project,
        agent,
        ceiling,
        base,
        cannot_edit,
        cannot_change_ceiling: visit.lacks_admin("change a ceiling"),
    };
    let dialog = match visit.param("dialog") {
        Some("review") => Some(review(&visit, &subject, &draft).await),
        _ => None,
    };

    let title = subject.agent.name.clone();
    let body = move || {
        let filter = visit.query.get(FILTER_FIELD).unwrap_or_default().to_owned();
        let issues = (!issues.is_empty())
            .then(|| view! { <div class="card padded">{linked_issues(&subject.project, &issues)}</div> });
        view! { {heading(&subject, &commit)}{issues}<AgentEditor subject=subject draft=draft filter=filter /> }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

async fn load(visit: &Visit) -> Result<(String, AgentDetail), Problem> {
    let project = visit.in_path("project");
    Ok((project.into(), visit.service.get_agent(&visit.caller, project, visit.in_path("agent")).await?))
}

fn heading(Subject { project, agent, .. }: &Subject, commit: &str) -> AnyView {
    let mut badges = state_badges(agent);
    let ceiling = if agent.ceiling_source == CeilingSource::Default {
        agent.ceiling_name.clone()
    } else {
        format!("Ceiling: {}", agent.ceiling_name)
    };
    badges.push(badge(Tone::Plain, ceiling));
    let lead = view! {
        {agent.description.clone().map(|description| view! { <span>{description}</span>" " })}
        "Declared in "<a href=paths::manifest_line(project, agent.line)><code>"beeuni.yaml"</code></a>" at "<code>{short_commit(commit).to_owned()}</code>"."
    };
    let trail = vec![crumb("Customize", None), crumb("Agents", Some(paths::agents(project)))];
    view! { <Heading title=agent.name.clone() trail=trail badges=badges lead=lead.into_any() /> }.into_any()
}

async fn review(visit: &Visit, subject: &Subject, draft: &Draft) -> Dialog {
    let (project, agent) = (subject.project.clone(), subject.agent.name.clone());
    let patch = draft.patch(&subject.agent);
    let try_from = |base| {
        visit.service.patch_agent(&visit.caller, &project, &agent, AgentPatch { base, dry_run: true, ..patch.clone() })
    };
    let mut outcome = try_from(Some(subject.base.clone())).await;
    let has_moved = outcome.as_ref().is_err_and(|problem| problem.code == Code::EditConflict);
    if has_moved {
        outcome = try_from(None).await;
    }
    let base = outcome.as_ref().ok().and_then(|saved| saved.commit.clone()).unwrap_or_default();
    let hidden =
        vec![("project", project), ("agent", agent), ("base", base), ("grants", serde_json::json!(patch).to_string())];
    let (close, unless) = (visit.url_with(&[("dialog", "")]), subject.cannot_edit.clone());

    Dialog::new(move || {
        let moved = has_moved.then(|| notice(Tone::Warning, view! {
            <p><strong>"This agent has changed since you began."</strong>" Your draft is kept. Below is what it does to the agent as it is now, which may undo that change."</p>
        }));
        view! {
            <Modal title="Review and commit" close=close wide=true>
                {moved}
                <CommitForm function="agents/commit" hidden=hidden outcome=outcome unless=unless />
            </Modal>
        }
    })
}

/// `grants` is the JSON of the very patch that was reviewed.
#[server(prefix = "/fn", endpoint = "agents/commit")]
async fn commit_grants(
    project: String,
    agent: String,
    grants: String,
    base: Option<String>,
    message: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let patch: AgentPatch = serde_json::from_str(&grants).map_err(|error| Code::BadInput.because(error.to_string()))?;
    let saved = visit
        .service
        .patch_agent(&visit.caller, &project, &agent, AgentPatch { base, message, dry_run: false, ..patch })
        .await?;
    Ok(after_commit(&paths::permissions(&project, &agent), &saved))
}
