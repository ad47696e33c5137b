//! The tools and routes that the Connectors tab offers: those that a connector lists, were tried, or are named.

use super::calls::{OfferedCall, OfferedCalls};
use crate::ui::from_now;
use api::{CallUse, Tool};
use policy::{Call, Entry, Part, Protocol};
use std::collections::{BTreeMap, HashMap};

/// Of the upstreams' own tools, on one page.
const MOST_TOOLS: usize = 1_500;
const LONGEST_DESCRIPTION: usize = 240;

/// `named` are the entries of the file and of the draft. A connector that the viewer can't see has no protocol.
pub fn offered_calls(
    connectors: Vec<(String, Option<Protocol>)>,
    mut tools: HashMap<String, Vec<Tool>>,
    uses: &[CallUse],
    named: &[&String],
) -> Vec<OfferedCalls> {
    let mut room = MOST_TOOLS;
    let offer = |(slug, protocol): (String, Option<Protocol>)| {
        let mut rows = BTreeMap::<String, OfferedCall>::new();
        let own_tools = tools.remove(&slug).filter(|own| own.len() <= room).unwrap_or_default();
        room -= own_tools.len();
        for Tool { name, description, hint, .. } in own_tools {
            let description = description.chars().take(LONGEST_DESCRIPTION).collect();
            // A name that can't be written has only a pattern, which says nothing of what else it allows.
            let entry = Call::Tool(&name).entry(&slug);
            if !entry.ends_with('*') {
                rows.insert(entry, OfferedCall { description, hint, ..OfferedCall::default() });
            }
        }
        for call in uses.iter().filter(|call| Entry::of(&call.entry).slug == slug) {
            let (verb, time) = if call.last_refused > call.last_used {
                ("Refused", call.last_refused)
            } else {
                ("Used", call.last_used)
            };
            rows.entry(call.entry.clone()).or_default().used = time.map(|time| format!("{verb} {}", from_now(time)));
        }
        for entry in named.iter().filter(|entry| Entry::of(entry).slug == slug) {
            rows.entry((*entry).clone()).or_default();
        }
        let by_its_entries = || rows.keys().map(|entry| Entry::of(entry).part).find_map(Part::protocol);
        let protocol = protocol.or_else(by_its_entries).unwrap_or_default();
        OfferedCalls {
            slug,
            protocol,
            rows: rows.into_iter().map(|(entry, row)| OfferedCall { entry, ..row }).collect(),
        }
    };
    connectors.into_iter().map(offer).collect()
}
