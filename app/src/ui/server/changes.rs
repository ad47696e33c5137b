//! Who gains and who loses what. A change that widens looks like one.

use crate::ui::{Mark, Tone, badge, chips, notice, permission_chips};
use api::{Effect, PersonChange, count};
use leptos::prelude::*;
use policy::{AccessChange, Item, Transition};

const MOST_SHOWN: usize = 50;

pub fn access_changes(changes: &[AccessChange]) -> AnyView {
    let widening = changes.iter().filter(|change| change.widens()).count();
    let losing = changes.iter().any(|change| !change.losses.is_empty());
    let entries = changes.iter().take(MOST_SHOWN).map(|change| agent_entry(change, None)).collect();
    listed(verdict(widening, 0, losing), entries, changes.len())
}

/// `across_projects` names the project of each entry.
pub fn effect(effect: &Effect, across_projects: bool) -> AnyView {
    let project = |slug: &str| across_projects.then(|| slug.to_owned());
    let agents = effect.agents.iter().map(|agent| agent_entry(&agent.change, project(&agent.project)));
    let people = effect.people.iter().map(|person| person_entry(person, project(&person.project)));
    let gaining_people: std::collections::BTreeSet<_> =
        effect.people.iter().filter(|person| !person.gains.is_empty()).map(|person| &person.email).collect();
    let verdict = verdict(
        effect.agents.iter().filter(|agent| agent.change.widens()).count(),
        gaining_people.len(),
        effect.agents.iter().any(|agent| !agent.change.losses.is_empty())
            || effect.people.iter().any(|person| !person.losses.is_empty()),
    );
    listed(verdict, agents.chain(people).take(MOST_SHOWN).collect(), effect.agents.len() + effect.people.len())
}

fn verdict(gaining_agents: usize, gaining_people: usize, anyone_loses: bool) -> AnyView {
    let people = if gaining_people == 1 { "1 person".into() } else { format!("{gaining_people} people") };
    let (tone, text) = match (gaining_agents, gaining_people) {
        (0, 0) if anyone_loses => (Tone::Plain, "This only narrows access.".into()),
        (0, 0) => (Tone::Plain, "Nobody gains or loses any access.".into()),
        (agents, 0) => (Tone::Warning, format!("This widens access for {}.", count(agents, "agent"))),
        (0, _) => (Tone::Warning, format!("This widens access for {people}.")),
        (agents, _) => (Tone::Warning, format!("This widens access for {} and {people}.", count(agents, "agent"))),
    };
    notice(tone, view! { <p><strong>{text}</strong></p> })
}

fn listed(verdict: AnyView, entries: Vec<AnyView>, total: usize) -> AnyView {
    let more = (total > entries.len())
        .then(|| view! { <p class="muted">{format!("And {} more.", total - entries.len())}</p> });
    let entries = (!entries.is_empty()).then(|| view! { <ul class="changes">{entries}</ul> });
    view! { <section class="stack" aria-label="Change of access">{verdict}{entries}{more}</section> }.into_any()
}

fn agent_entry(change: &AccessChange, project: Option<String>) -> AnyView {
    let transition = match change.transition {
        Transition::Added => Some("New"),
        Transition::Removed => Some("Removed"),
        Transition::SwitchedOn => Some("Switched on"),
        Transition::SwitchedOff => Some("Switched off"),
        Transition::ChangedWhileOff => Some("Once it is switched on"),
        Transition::Changed => None,
    };
    let badges = ["Agent"].into_iter().chain(transition).map(|label| badge(Tone::Plain, label)).collect();
    let blocked = (!change.blocked.is_empty())
        .then(|| line("Declared, but blocked by its ceiling", permission_chips(Mark::Blocked, change.blocked)));
    entry(change.agent.clone(), badges, project, &change.gains, &change.losses, blocked)
}

fn person_entry(change: &PersonChange, project: Option<String>) -> AnyView {
    let email = view! { <span class="muted">{change.email.clone()}</span> }.into_any();
    entry(
        change.name.clone(),
        vec![email],
        project,
        &Item::permissions(change.gains),
        &Item::permissions(change.losses),
        None,
    )
}

fn entry(
    name: String,
    beside: Vec<AnyView>,
    project: Option<String>,
    gains: &[Item],
    losses: &[Item],
    extra: Option<AnyView>,
) -> AnyView {
    let gains = (!gains.is_empty())
        .then(|| line("Gains", chips(gains.iter().map(|item| (Mark::gained(item.is_high_risk()), item.label())))));
    let losses =
        (!losses.is_empty()).then(|| line("Loses", chips(losses.iter().map(|item| (Mark::Lost, item.label())))));
    let project = project.map(|project| view! { <span class="muted">{format!("in {project}")}</span> });
    view! { <li><div class="named"><span class="name">{name}</span>{beside}{project}</div>{gains}{losses}{extra}</li> }
        .into_any()
}

fn line(label: &'static str, content: AnyView) -> AnyView {
    view! { <div class="change-line"><span class="muted">{label}</span>{content}</div> }.into_any()
}
