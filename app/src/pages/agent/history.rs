//! Each commit that changed an agent, as gains and losses.

use super::draft::EditorContext;
use super::page::{Frame, commit_form};
use crate::ui::{Action, Mark, Modal, Table, Tone, badge, chips, gained, named, relative};
use crate::ui::{Heading, crumb, notice, prose, some_of};
use crate::web::current_visit;
use crate::web::{Dialog, Page, Visit};
use api::Code;
use api::List;
use api::Proposed;
use api::{AgentPatch, AgentVersion, Problem, paths, short_commit};
use leptos::prelude::*;
use policy::AccessChange;
use policy::Actor;
use policy::Item;
use policy::{Permission, Transition};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let page = visit.search("", "commits", 20);
    let history =
        visit.service.agent_history(&visit.caller, visit.in_path("project"), visit.in_path("agent"), &page).await?;
    let frame = match Frame::load(&visit).await {
        Err(problem) if problem.code == Code::NotFound && (!history.items.is_empty() || history.next.is_some()) => {
            return Ok(of_removed_agent(visit, history));
        }
        frame => frame?,
    };
    let picked = history.items.iter().find(|version| visit.query.get("id") == Some(&version.commit));
    let dialog = match picked.filter(|_| visit.param("dialog") == Some("revert")) {
        Some(version) => revert_dialog(&visit, &frame.context, version).await,
        None => None,
    };
    frame.show(visit, "history", dialog, || table(history, revert_action)).await
}

/// An agent's own address.
pub async fn open(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project");
    let name = visit.in_path("agent");
    match visit.service.get_agent(&visit.caller, project, name).await {
        Ok(_) => Ok(Page::Elsewhere(paths::permissions(project, name))),
        // Of one that was removed, only its history is left.
        Err(problem) if problem.code == Code::NotFound => page(visit).await,
        Err(problem) => Err(problem),
    }
}

fn of_removed_agent(visit: Visit, history: List<AgentVersion>) -> Page {
    let name = visit.in_path("agent").to_owned();
    Page::new(name.clone(), move || {
        let trail = vec![crumb("Customize", None), crumb("Agents", Some(paths::agents(visit.in_path("project"))))];
        let lead = prose("`beeuni.yaml` no longer declares this agent. These commits changed it.");
        view! {
            <Heading title=name trail=trail badges=vec![badge(Tone::Warning, "Not in the manifest")] lead=lead />
            {table(history, |_| None)}
        }
    })
}

fn table(history: List<AgentVersion>, action: fn(&AgentVersion) -> Option<AnyView>) -> AnyView {
    let row = |version: AgentVersion| {
        let id = short_commit(&version.commit);
        let by = match &version.proposed {
            Some(Proposed { by, change_request }) => {
                format!("{id}, proposed by {} in #{change_request}, merged by {}", Actor::short(by), version.author)
            }
            None => format!("{id} by {}", version.author),
        };
        vec![
            named(version.subject.clone(), None, Vec::new(), Some(by)),
            change(&version),
            relative(version.time),
            action(&version).into_any(),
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
}

fn change(version: &AgentVersion) -> AnyView {
    let change = &version.change;
    let transition = change.transition.label().map(|label| badge(Tone::Plain, label));
    let former = version.former_name.as_ref().map(|name| format!("It was {name}."));
    let unlisted = Some(change.more_gains + change.more_losses).filter(|more| *more > 0);
    let in_vain = [("Newly declares", &version.declared_in_vain), ("No longer declares", &version.undeclared_in_vain)];
    let in_vain = in_vain.into_iter().filter(|(_, items)| !items.is_empty()).map(|(verb, items)| {
        format!("{verb}, with no effect: {}.", some_of(&Vec::from_iter(items.iter().map(Item::label)), 8))
    });
    let qualified = [("Asks first", &change.asks_first), ("Keeps", &change.keeps)]
        .into_iter()
        .filter(|(_, entries)| !entries.is_empty());
    let qualified = qualified.map(|(verb, entries)| format!("{verb}: {}.", some_of(entries, 8)));
    let mut notes: Vec<_> = former
        .into_iter()
        .chain(qualified)
        .chain(unlisted.map(|more| format!("And {more} more.")))
        .chain(in_vain)
        .collect();
    if notes.is_empty() && *change == AccessChange::nothing(&change.agent) {
        notes.push("Its grants are written otherwise, and give the same.".into());
    }
    let notes = notes.into_iter().map(|note| view! { <p class="muted">{note}</p> }).collect_view();
    let gains = (!change.gains.is_empty()).then(|| gained(&change.gains));
    let losses = change.losses.iter().map(|item| (Mark::Lost, item.label()));
    let blocked = change.blocked.iter().map(|permission| (Mark::Blocked, permission.name().into()));
    let others = (!change.losses.is_empty() || !change.blocked.is_empty()).then(|| chips(losses.chain(blocked)));
    view! { <div class="changes-of-commit">{transition}{gains}{others}{notes}</div> }.into_any()
}

fn revert_action(version: &AgentVersion) -> Option<AnyView> {
    let visit = current_visit();
    let (href, unless) = match (&version.revert, version.change.transition) {
        (Some(_), _) => (visit.url_with(&[("dialog", "revert"), ("id", &version.commit)]), visit.cannot_edit_agents()),
        (None, Transition::Added) => {
            let removal = [("dialog", "remove"), ("agent", visit.in_path("agent"))];
            (paths::with_query(&paths::agents(visit.in_path("project")), removal), visit.lacks(Permission::AgentWrite))
        }
        (None, _) => (String::new(), Some(not_reverted(version)?)),
    };
    let of = short_commit(&version.commit).to_owned();
    Some(view! { <Action label="Revert" class="button quiet" href=href of=of unless=unless /> }.into_any())
}

fn not_reverted(version: &AgentVersion) -> Option<String> {
    let grants: Vec<_> = version.not_reverted.iter().map(|kind| format!("{}s", kind.noun())).collect();
    (!grants.is_empty()).then(|| {
        format!("A later commit replaced its {} as a whole, so those stay as they are now.", api::in_a_row(&grants))
    })
}

async fn revert_dialog(visit: &Visit, context: &EditorContext, version: &AgentVersion) -> Option<Dialog> {
    let title = format!("Revert {}", short_commit(&version.commit));
    let agent = &context.agent.name;
    let message = Some(format!("{title} for {agent}"));
    let patch = AgentPatch { base: Some(context.base.clone()), message, ..version.revert.clone()? };
    let form = commit_form(visit, &context.project, agent, patch, visit.path().into()).await;
    let skipped = not_reverted(version);
    Some(Dialog::new(|| {
        view! {
            <Modal title=title wide=true>
                {skipped.map(|skipped| notice(Tone::Warning, view! { <p>{skipped}</p> }))}
                {form()}
            </Modal>
        }
    }))
}
