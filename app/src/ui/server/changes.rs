//! Who gains and who loses what. A change that widens looks like one.

use crate::ui::{Mark, Tone, badge, chips, notice, prose};
use api::AccountChange;
use api::{
    AgentChange, AppChange, Crowd, Effect, Inheritance, ManifestEffect, PersonChange, RunChange, count, count_people,
};
use leptos::prelude::*;
use policy::Item;
use std::collections::BTreeSet;

const MOST_SHOWN: usize = 50;
/// How many of a crowd are named.
const NAMED: usize = 6;

pub fn manifest_effect(ManifestEffect { access, more_agents, endings }: &ManifestEffect) -> AnyView {
    shown(&Effect { agents: access.clone(), endings: endings.clone(), ..Effect::default() }, *more_agents, false)
}

/// `across_projects` names the project of each entry.
pub fn effect(effect: &Effect, across_projects: bool) -> AnyView {
    shown(effect, 0, across_projects)
}

fn shown(effect: &Effect, more_agents: usize, across_projects: bool) -> AnyView {
    let project = |slug: &str| across_projects.then(|| slug.to_owned());
    let apps = effect.apps.iter().map(|app| app_entry(app, project(&app.project)));
    // Those that gain come first, so that a long list hides none of them behind harmless ones.
    let (gaining, others): (Vec<_>, Vec<_>) = effect.agents.iter().partition(|agent| agent.change.widens());
    let agents = gaining.into_iter().chain(others).map(|agent| agent_entry(agent, project(&agent.project)));
    let runs = effect.runs.iter().map(|run| run_entry(run, project(&run.project)));
    // A group's members mostly change alike, so they share one entry.
    let mut alike = Vec::<(&PersonChange, Vec<&String>)>::new();
    for person in &effect.people {
        match alike.iter_mut().rev().take(MOST_SHOWN).find(|(first, _)| {
            (&first.project, first.gains, first.losses) == (&person.project, person.gains, person.losses)
        }) {
            Some((_, emails)) => emails.push(&person.email),
            None => alike.push((person, vec![&person.email])),
        }
    }
    let ceilings = effect.ceilings.iter().map(|rise| {
        let allows = line(
            "Its ceiling now also allows, if it is declared",
            chips(Item::permissions(rise.allows).iter().chain(&rise.reaches).map(|item| (Mark::None, item.label()))),
        );
        entry(rise.agent.clone(), vec![badge(Tone::Plain, "Agent")], project(&rise.project), &[], &[], Some(allows))
    });
    let expiries = effect.expiries.iter().map(|change| {
        let what = change.agent.as_ref().map_or("Their role".into(), |agent| format!("Their grant to run {agent}"));
        let when =
            change.expires_at.map_or("never expires now".into(), |time| format!("now expires {}", super::utc(time)));
        entry(
            super::who_in_words(&change.who),
            Vec::new(),
            project(&change.project),
            &[],
            &[],
            Some(view! { <p>{format!("{what} {when}.")}</p> }.into_any()),
        )
    });
    let total = effect.account.len()
        + effect.ceilings.len()
        + effect.expiries.len()
        + effect.apps.len()
        + effect.agents.len()
        + more_agents
        + effect.runs.len()
        + alike.len();
    let people =
        alike.into_iter().map(|(first, emails)| people_entry(first, &Crowd::of(emails), project(&first.project)));
    listed(
        view! {
            {verdict(effect)}
            {super::endings::endings(&effect.endings)}
            {super::replay::replay(&effect.agents)}
        }
        .into_any(),
        effect
            .account
            .iter()
            .map(account_entry)
            .chain(apps)
            .chain(runs)
            .chain(agents)
            .chain(people)
            .chain(ceilings)
            .chain(expiries)
            .take(MOST_SHOWN)
            .collect(),
        total,
    )
}

fn verdict(effect: &Effect) -> AnyView {
    let agents = effect.agents.iter().filter(|agent| agent.change.widens()).count();
    let promoted = effect.account.iter().filter(|change| change.widens()).map(|change| &change.email);
    let gaining = effect.people.iter().filter(|person| !person.gains.is_empty()).map(|person| &person.email);
    let gaining: BTreeSet<_> = gaining.chain(promoted).collect();
    let crowds = effect.runs.iter().map(|run| run.gained.count).chain(effect.apps.iter().map(|app| app.gained.count));
    let people = crowds.fold(gaining.len(), usize::max);
    let gainers = [
        (agents > 0).then(|| count(agents, "agent")),
        (people > 0).then(|| count_people(people)),
        effect.apps.iter().any(|app| app.opens_to_outsiders).then(|| "people outside this account".into()),
    ];
    let anyone_loses = effect.agents.iter().any(|agent| !agent.change.losses.is_empty())
        || effect.account.len() + effect.people.len() + effect.runs.len() + effect.apps.len() > 0;
    let (tone, text) = match gainers.into_iter().flatten().collect::<Vec<_>>().join(", and for ") {
        gainers if !gainers.is_empty() => (Tone::Warning, format!("This widens access for {gainers}.")),
        _ if !effect.ceilings.is_empty() => {
            (Tone::Warning, format!("This widens the ceiling of {}.", count(effect.ceilings.len(), "agent")))
        }
        _ if effect.expiries.iter().any(|change| change.lasts_longer) => {
            (Tone::Warning, "This widens access: it lasts longer.".into())
        }
        _ if anyone_loses || !effect.expiries.is_empty() || !effect.endings.is_empty() => {
            (Tone::Plain, "This only narrows access.".into())
        }
        _ => (Tone::Plain, "Nobody gains or loses any access.".into()),
    };
    notice(
        tone,
        view! {
            <p>
                <strong>{text}</strong>
            </p>
        },
    )
}

fn listed(verdict: AnyView, entries: Vec<AnyView>, total: usize) -> AnyView {
    let more = (total > entries.len())
        .then(|| view! { <p class="muted">{format!("And {} more.", total - entries.len())}</p> });
    let entries = (!entries.is_empty()).then(|| view! { <ul class="changes">{entries}</ul> });
    view! {
        <section class="stack" aria-label="Change of access">
            {verdict}
            {entries}
            {more}
        </section>
    }
    .into_any()
}

fn agent_entry(AgentChange { change, runners, inherits, .. }: &AgentChange, project: Option<String>) -> AnyView {
    let transition = change.transition.label();
    let badges = ["Agent"].into_iter().chain(transition).map(|label| badge(Tone::Plain, label));
    let runners = (*runners > 0)
        .then(|| view! { <span class="muted">{format!("{} can run it", count_people(*runners))}</span> }.into_any());
    let badges = badges.chain(runners).collect();
    let blocked = change.all_blocked().into_iter().map(|label| (Mark::Blocked, label));
    let blocked = (blocked.len() > 0).then(|| line("Declared, but blocked by its ceiling", chips(blocked)));
    let triggers = (!change.triggers.is_empty()).then(|| {
        line("Newly started by", chips(change.triggers.iter().map(|slug| (Mark::gained(false), slug.clone()))))
    });
    let unlisted = [("gains", change.more_gains), ("loses", change.more_losses)].map(|(verb, more)| {
        (more > 0)
            .then(|| view! { <p class="muted">{format!("It {verb} {more} more, which the file's diff shows.")}</p> })
    });
    let inherits = inherits.as_ref().and_then(Inheritance::in_words).map(|words| view! { <p>{prose(&words)}</p> });
    let qualified = [("Asks first", &change.asks_first), ("Keeps", &change.keeps)].map(|(label, entries)| {
        (!entries.is_empty()).then(|| line(label, chips(entries.iter().map(|entry| (Mark::None, entry.clone())))))
    });
    let extra = view! {
        {qualified}
        {unlisted}
        {triggers}
        {blocked}
        {inherits}
    }
    .into_any();
    entry(change.agent.clone(), badges, project, &change.gains, &change.losses, Some(extra))
}

fn account_entry(AccountChange { email, name, from, to }: &AccountChange) -> AnyView {
    let words = match (from, to) {
        (_, None) => "They can no longer sign in.".into(),
        (None, Some(to)) => format!("They can sign in again, as {}.", to.label()),
        (Some(from), Some(to)) => format!("From {} to {}: {}.", from.label(), to.label(), to.meaning().to_lowercase()),
    };
    let email = view! { <span class="muted">{email.clone()}</span> }.into_any();
    entry(name.clone(), vec![email], None, &[], &[], Some(line("In the account", view! { <p>{words}</p> }.into_any())))
}

fn people_entry(first: &PersonChange, all: &Crowd, project: Option<String>) -> AnyView {
    let name = if all.count == 1 { first.name.clone() } else { count_people(all.count) };
    let emails = view! { <span class="muted">{all.in_words(NAMED)}</span> }.into_any();
    entry(name, vec![emails], project, &Item::permissions(first.gains), &Item::permissions(first.losses), None)
}

fn run_entry(change: &RunChange, project: Option<String>) -> AnyView {
    let lends = (!change.lends.is_empty()).then(|| line("It lends them", gained(&change.lends)));
    let lines = view! {
        {crowd_line("May now run it", &change.gained)}
        {lends}
        {crowd_line("May no longer run it", &change.lost)}
    };
    entry(change.agent.clone(), vec![badge(Tone::Plain, "Agent")], project, &[], &[], Some(lines.into_any()))
}

fn app_entry(change: &AppChange, project: Option<String>) -> AnyView {
    let lines = view! {
        {crowd_line("Now get in", &change.gained)}
        {crowd_line("No longer get in", &change.lost)}
    };
    entry(change.app.clone(), vec![badge(Tone::Plain, "App")], project, &[], &[], Some(lines.into_any()))
}

fn crowd_line(label: &'static str, crowd: &Crowd) -> Option<AnyView> {
    (crowd.count > 0).then(|| line(label, view! { <p>{crowd.in_words(NAMED)}</p> }.into_any()))
}

pub fn gained(items: &[Item]) -> AnyView {
    chips(items.iter().map(|item| (Mark::gained(item.is_high_risk()), item.label())))
}

fn entry(
    name: String,
    beside: Vec<AnyView>,
    project: Option<String>,
    gains: &[Item],
    losses: &[Item],
    extra: Option<AnyView>,
) -> AnyView {
    let gains = (!gains.is_empty()).then(|| line("Gains", gained(gains)));
    let losses =
        (!losses.is_empty()).then(|| line("Loses", chips(losses.iter().map(|item| (Mark::Lost, item.label())))));
    let project = project.map(|project| view! { <span class="muted">{format!("in {project}")}</span> });
    view! {
        <li>
            <div class="named">
                <span class="name">{name}</span>
                {beside}
                {project}
            </div>
            {gains}
            {losses}
            {extra}
        </li>
    }
    .into_any()
}

fn line(label: &'static str, content: AnyView) -> AnyView {
    view! {
        <div class="change-line">
            <span class="muted">{label}</span>
            {content}
        </div>
    }
    .into_any()
}
