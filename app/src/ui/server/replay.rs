use crate::ui::{Tone, from_now, notice};
use api::{AgentChange, Replayed, count};
use leptos::prelude::*;
use std::cmp::Reverse;

/// What a change would have refused, the most frequent first.
pub fn replay(changes: &[AgentChange]) -> Option<AnyView> {
    const SHOWN: usize = 12;
    let (refused, sentence) = api::replay_in_words(changes)?;
    let mut groups: Vec<_> = changes
        .iter()
        .flat_map(|agent| {
            agent.replay.iter().flat_map(|replay| &replay.groups).map(|group| (&agent.change.agent, group))
        })
        .collect();
    groups.sort_by_key(|(_, group)| Reverse(group.times));
    groups.truncate(SHOWN);
    let others = Some(refused - groups.iter().map(|(_, group)| group.times).sum::<u64>()).filter(|others| *others > 0);
    let line = |(agent, group): (&String, &Replayed)| {
        let by = (changes.len() > 1).then(|| format!(" by {agent}"));
        view! {
            <li>
                {format!("{} × ", group.times)}<code>{group.action.clone()}</code>" on "
                <code>{group.resource.clone()}</code>{by}{format!(", most recently {}", from_now(group.last_time))}
            </li>
        }
    };
    let others = others.map(|others| view! { <li>{format!("And {}.", count(others as usize, "other action"))}</li> });
    let list =
        (refused > 0).then(|| view! { <ul class="small">{groups.into_iter().map(line).collect_view()}{others}</ul> });
    Some(notice(
        if refused > 0 { Tone::Warning } else { Tone::Good },
        view! {
            <p>
                <strong>{sentence}</strong>
            </p>
            {list}
        },
    ))
}
