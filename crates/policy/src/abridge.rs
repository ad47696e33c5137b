//! Keeps a change of access short enough to send. With aliases, a small file can change millions of entries.

use crate::{AccessChange, Grant, GrantKind, Item};

/// Of those that widen, and as many of the others.
const MOST_AGENTS: usize = 1_000;
const MOST_NAMES: usize = 5_000;
/// Of each kind in each list, even once `MOST_NAMES` are used up.
const FEWEST_NAMES: usize = 5;

/// Every permission and wildcard of the agents that it lists is kept, and what is left out is counted.
pub struct Abridged {
    pub changes: Vec<AccessChange>,
    pub more_agents: usize,
}

impl Abridged {
    pub fn of(all: impl IntoIterator<Item = AccessChange>) -> Self {
        let mut abridged = Self { changes: Vec::new(), more_agents: 0 };
        let mut listed = [0; 2];
        let mut names_left = MOST_NAMES;
        for mut change in all {
            let alike = &mut listed[usize::from(change.widens())];
            if *alike == MOST_AGENTS {
                abridged.more_agents += 1;
                continue;
            }
            *alike += 1;
            change.more_gains = shorten(&mut change.gains, &mut names_left);
            change.more_losses = shorten(&mut change.losses, &mut names_left);
            abridged.changes.push(change);
        }
        abridged
    }
}

/// Answers how many it left out.
fn shorten(items: &mut Vec<Item>, names_left: &mut usize) -> usize {
    let all = items.len();
    let mut kept = [0; GrantKind::ALL.len()];
    items.retain(|item| {
        if item.kind == GrantKind::Permissions || item.name == Grant::WILDCARD {
            return true;
        }
        let has_room = *names_left > 0 || kept[item.kind as usize] < FEWEST_NAMES;
        kept[item.kind as usize] += 1;
        *names_left = names_left.saturating_sub(1);
        has_room
    });
    items.shrink_to_fit();
    all - items.len()
}
