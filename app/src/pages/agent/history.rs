//! Each commit that changed an agent, as gains and losses.

use super::page::{Frame, commit_form};
use crate::ui::{Action, Mark, Modal, Table, Tone, badge, chips, gained, named, relative};
use crate::web::{Dialog, Page, Visit};
use api::{AgentPatch, AgentVersion, Problem, paths, short_commit};
use leptos::prelude::*;
use policy::{Permission, Transition};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let frame = Frame::load(&visit).await?;
    let project = frame.subject.project.clone();
    let agent = frame.subject.agent.name.clone();
    let history =
        visit.service.agent_history(&visit.caller, &project, &agent, &visit.search("", "commits", 20)).await?;
    let picked = history
        .items
        .iter()
        .find(|version| visit.param("dialog") == Some("revert") && visit.query.get("id") == Some(&version.commit));
    let mut dialog = None;
    if let Some(AgentVersion { revert: Some(patch), commit, .. }) = picked {
        let title = format!("Revert {}", short_commit(commit));
        let patch = AgentPatch {
            base: Some(frame.subject.base.clone()),
            message: Some(format!("{title} for {agent}")),
            ..patch.clone()
        };
        let form = commit_form(&visit, &project, &agent, patch, visit.path().into()).await;
        dialog = Some(Dialog::new(|| {
            view! {
                <Modal title=title wide=true>
                    {form()}
                </Modal>
            }
        }));
    }
    let shown = visit.clone();
    let content = move || {
        let row = |version: AgentVersion| {
            let revert = match (&version.revert, version.change.transition) {
                (Some(_), _) => {
                    Some((shown.url_with(&[("dialog", "revert"), ("id", &version.commit)]), shown.cannot_edit_agents()))
                }
                (None, Transition::Added) => Some((
                    paths::with_query(&paths::agents(&project), [("dialog", "remove"), ("agent", &agent)]),
                    shown.lacks(Permission::AgentWrite),
                )),
                (None, _) => None,
            };
            let id = short_commit(&version.commit).to_owned();
            let of = id.clone();
            let revert = revert.map(
                |(href, unless)| view! { <Action label="Revert" class="button quiet" href=href of=of unless=unless /> },
            );
            vec![
                named(version.subject.clone(), None, Vec::new(), Some(format!("{id} by {}", version.author))),
                change(&version),
                relative(version.time),
                revert.into_any(),
            ]
        };
        let rows = history.items.into_iter().map(row).collect();
        view! {
            <Table
                of="commits"
                columns=&["Commit", "Access, under its present ceiling", "When", ""]
                rows=rows
                next=history.next
                empty="None of these commits changed it."
            />
        }
        .into_any()
    };
    frame.show(visit, "history", dialog, content).await
}

fn change(AgentVersion { change, former_name, .. }: &AgentVersion) -> AnyView {
    let transition = change.transition.label().map(|label| badge(Tone::Plain, label));
    let former = former_name.as_ref().map(|name| format!("It was {name}."));
    let unlisted = Some(change.more_gains + change.more_losses).filter(|more| *more > 0);
    let note =
        former.or(unlisted.map(|more| format!("And {more} more."))).map(|note| view! { <p class="muted">{note}</p> });
    let gains = (!change.gains.is_empty()).then(|| gained(&change.gains));
    let losses = change.losses.iter().map(|item| (Mark::Lost, item.label()));
    let blocked = change.blocked.iter().map(|permission| (Mark::Blocked, permission.name().into()));
    let others = (!change.losses.is_empty() || !change.blocked.is_empty()).then(|| chips(losses.chain(blocked)));
    view! { <div class="changes-of-commit">{transition}{gains}{others}{note}</div> }.into_any()
}
