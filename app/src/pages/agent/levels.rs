//! Off, Ask and Allow, as edits of a draft's `connectors` and `ask_first`.

use super::draft::Draft;
use policy::{Declared, Entry, Grant, GrantKind};

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Off,
    Ask,
    Allow,
}

impl Level {
    pub const ALL: [(Self, &str); 3] = [(Self::Off, "Off"), (Self::Ask, "Ask"), (Self::Allow, "Allow")];

    pub fn of(declared: &Declared, entry: &str) -> Self {
        match declared.connectors.contains_entry(entry) {
            true if declared.calls().asks_all_of(Entry::of(entry)) => Self::Ask,
            true => Self::Allow,
            false
                if declared.ask_first.listed().iter().any(|asked| asked == entry)
                    && asks_any(&declared.connectors, entry) =>
            {
                Self::Ask
            }
            false => Self::Off,
        }
    }
}

/// Another entry of `ask_first` that keeps this one from being allowed.
pub fn wider_ask(asked: &Grant, text: &str) -> Option<String> {
    let Entry { slug, part } = Entry::of(text);
    let wider =
        asked.parts_of(slug).find(|asking| (*asking != part || *asked == Grant::All) && asking.asks_all_of(part))?;
    Some(if *asked == Grant::All { "all".into() } else { Entry { slug, part: wider }.to_string() })
}

fn asks_any(granted: &Grant, asked: &str) -> bool {
    let Entry { slug, part } = Entry::of(asked);
    granted.parts_of(slug).any(|granted| part.asks_some_of(granted))
}

/// What the page offers: every connector, and the tools or routes of one.
pub struct Offered<'a> {
    pub connectors: &'a [String],
    pub parts: &'a [String],
}

impl Draft {
    pub fn set_level(&mut self, entry: &str, level: Level, offered: &Offered) {
        let Declared { connectors, ask_first, .. } = self.declared();
        let granted = match level {
            Level::Off => Grant::only(without(&connectors, entry, offered)),
            // An entry that already asks over a part of what is granted stays as it is.
            Level::Ask if Level::of(&self.declared(), entry) == Level::Ask => return,
            _ if connectors.contains_entry(entry) => connectors,
            _ => Grant::only([connectors.listed(), &[entry.into()]].concat()),
        };
        let asks = level == Level::Ask || level == Level::Off && ask_first.covers(entry) && asks_any(&granted, entry);
        self.set(GrantKind::Connectors, &granted);
        if ask_first != Grant::All && ask_first.covers(entry) != asks {
            self.choice_mut(GrantKind::AskFirst).tick(entry, asks, Vec::new);
        }
    }

    /// Makes `entries` all that it has of a connector.
    pub fn set_entries(&mut self, slug: &str, entries: &[String], connectors: &[String]) {
        let others = without(&self.declared().connectors, slug, &Offered { connectors, parts: &[] });
        self.set(GrantKind::Connectors, &Grant::only([&others, entries].concat()));
    }
}

/// A wider entry gives way to the offered ones that it has, since all but one can't be written.
fn without(granted: &Grant, removed: &str, offered: &Offered) -> Vec<String> {
    let removed = Entry::of(removed);
    let listed = if *granted == Grant::All { offered.connectors } else { granted.listed() };
    let mut kept = Vec::new();
    for text in listed.iter().filter(|text| !removed.contains(Entry::of(text))) {
        if !Entry::of(text).contains(removed) {
            kept.push(text.clone());
            continue;
        }
        let is_left = |part: &&String| {
            Entry::of(text).contains(Entry::of(part)) && removed.common_with(Entry::of(part)).is_none()
        };
        kept.extend(offered.parts.iter().filter(is_left).filter(|part| !listed.contains(part)).cloned());
    }
    kept
}
