//! How a change of access is printed.

use api::{AgentChange, Ending, Inheritance, ManifestEffect};
use policy::{AccessChange, Item};
use std::io;
use terminal::{say, table};

pub fn manifest_effect(effect: &ManifestEffect) -> io::Result<()> {
    access_changes(&effect.access)?;
    if effect.more_agents > 0 {
        say!("And {}.", api::count(effect.more_agents, "more agent"))?;
    }
    endings(&effect.endings)
}

/// The agent's name, with what becomes of it.
pub fn heading(change: &AccessChange) -> String {
    let transition = change.transition.label().map(|label| format!(" ({})", label.to_lowercase()));
    change.agent.clone() + &transition.unwrap_or_default()
}

pub fn access_changes(changes: &[AgentChange]) -> io::Result<()> {
    if changes.is_empty() {
        return say!("No agent gains or loses any access.");
    }
    for AgentChange { change, runners, inherits, .. } in changes {
        say!("{}, which {} can run", heading(change), api::count_people(*runners))?;
        inherits.iter().filter_map(Inheritance::in_words).try_for_each(|words| say!("  {words}"))?;
        gains_and_losses(change)?;
    }
    api::replay_in_words(changes).into_iter().try_for_each(|(_, sentence)| say!("{sentence}"))?;
    let refused = changes.iter().flat_map(|agent| {
        agent.replay.iter().flat_map(|replay| &replay.groups).map(|group| (&agent.change.agent, group))
    });
    table(refused.map(|(agent, group)| {
        [format!("  {}×", group.times), agent.clone(), group.action.clone(), group.resource.clone()]
    }))
}

pub fn gains_and_losses(change: &AccessChange) -> io::Result<()> {
    let risk = |item: &Item| if item.is_high_risk() { " (high risk)" } else { "" };
    change.gains.iter().try_for_each(|item| say!("  + {}{}", item.label(), risk(item)))?;
    more(change.more_gains)?;
    change.asks_first.iter().try_for_each(|entry| say!("  ? {entry} asks first"))?;
    change.triggers.iter().try_for_each(|slug| say!("  + trigger {slug}, which starts it in a new way"))?;
    change.losses.iter().try_for_each(|item| say!("  - {}", item.label()))?;
    more(change.more_losses)?;
    change.keeps.iter().try_for_each(|entry| say!("  = {entry} stays"))?;
    change.all_blocked().iter().try_for_each(|label| say!("  ! {label} is declared, but blocked by the ceiling"))
}

pub fn endings(endings: &[Ending]) -> io::Result<()> {
    const MOST_SHOWN: usize = 100;
    if endings.is_empty() {
        return Ok(());
    }
    say!("This ends {}:", Ending::counted(endings))?;
    let row = |ending: &Ending| [format!("  {}", ending.kind.noun()), ending.name.clone(), ending.details()];
    table(endings.iter().take(MOST_SHOWN).map(row))?;
    more(endings.len().saturating_sub(MOST_SHOWN))
}

fn more(count: usize) -> io::Result<()> {
    if count == 0 { Ok(()) } else { say!("  and {count} more") }
}
