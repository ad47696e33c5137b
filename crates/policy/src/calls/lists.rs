//! Lists of entries, and the one comparison of two of them.

use super::asking::Lenient;
use super::{Call, Entry, Part};
use crate::{Grant, GrantKind, Item, Names};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// A grant, read as `connectors` or `ask_first`.
impl Grant {
    pub fn parts_of<'g>(&'g self, slug: &'g str) -> impl Iterator<Item = Part<'g>> {
        let names = if let Self::Only(names) = self { Some(names) } else { None };
        let listed = names.into_iter().flat_map(move |names| names.with_first_word(slug));
        names.is_none().then_some(Part::Whole).into_iter().chain(listed.map(|text| Entry::of(text).part))
    }

    pub fn allows_call(&self, slug: &str, call: Call) -> bool {
        self.parts_of(slug).any(|part| part.allows(call))
    }

    pub fn asks_before(&self, slug: &str, call: Call) -> bool {
        let call = Lenient::new(call);
        self.parts_of(slug).any(|part| call.is_asked_by(part))
    }

    /// Whether one of its entries has all of this one. Several that have it only together don't count.
    pub fn contains_entry(&self, text: &str) -> bool {
        let Entry { slug, part } = Entry::of(text);
        self.covers(text) || self.parts_of(slug).any(|own| own.contains(part))
    }

    /// The entries for those calls of `text` that it has too.
    pub fn share_of<'g>(&'g self, text: &'g str) -> impl Iterator<Item = String> {
        let entry = Entry::of(text);
        let is_contained = self.contains_entry(text);
        let parts = self.parts_of(entry.slug).filter(move |_| !is_contained);
        let shares = parts.filter_map(move |part| entry.common_with(Entry { part, ..entry }));
        is_contained.then(|| text.to_owned()).into_iter().chain(shares)
    }

    pub fn common_calls<'g>(&'g self, other: &'g Self) -> Cow<'g, Self> {
        match (self, other) {
            (grant, Self::All) | (Self::All, grant) => Cow::Borrowed(grant),
            (Self::Only(names), _) => {
                let mut seen = BTreeSet::new();
                let shares = names.iter().flat_map(|text| other.share_of(text));
                Cow::Owned(Self::Only(shares.filter(|text| seen.insert(text.clone())).collect()))
            }
        }
    }
}

/// Each call is off unless it is granted. Then it asks if either list says so.
pub struct Calls<'a> {
    pub granted: Cow<'a, Grant>,
    pub asked: [&'a Grant; 2],
}

impl<'a> Calls<'a> {
    pub fn new(granted: &'a Grant, asked: &'a Grant) -> Self {
        Self { granted: Cow::Borrowed(granted), asked: [asked, Grant::nothing()] }
    }

    fn asking<'s>(&'s self, slug: &'s str) -> impl Iterator<Item = Part<'s>> {
        self.asked.iter().flat_map(move |asked| asked.parts_of(slug))
    }

    pub fn asks_all_of(&self, Entry { slug, part }: Entry) -> bool {
        self.asking(slug).any(|asking| asking.asks_all_of(part))
    }

    /// Whether every call of an entry, or of `*`, is allowed without asking.
    pub fn allows_outright(&self, text: &str) -> bool {
        let Entry { slug, part } = Entry::of(text);
        let asks = match text {
            Grant::WILDCARD => self.asked.iter().any(|asked| **asked != Grant::NONE),
            _ => self.asking(slug).any(|asking| asking.asks_some_of(part)),
        };
        self.granted.contains_entry(text) && !asks
    }

    /// What this has at a higher level than `other`. Where that can't be ruled out, it counts.
    pub fn beyond(&self, other: &Self) -> Vec<Item> {
        let freed = self.freed_from(other).asked.into_iter().map(|text| Item::new(GrantKind::AskFirst, &text));
        self.granted_beyond(other).into_iter().chain(freed).collect()
    }

    /// Entries that between them have every call of `beyond`.
    pub fn raised_above(&self, other: &Self) -> Vec<Item> {
        let freed = self.freed_from(other).granted.into_iter().map(|text| Item::new(GrantKind::Connectors, &text));
        self.granted_beyond(other).into_iter().chain(freed).collect()
    }

    /// Like `beyond`, among only those calls that this has raised above `before`.
    pub fn raised_beyond(&self, before: &Self, other: &Self) -> Vec<Item> {
        let raised = Grant::only(self.raised_above(before).into_iter().map(|item| item.name).collect());
        let granted = if raised.covers(Grant::WILDCARD) { Grant::All } else { raised };
        Self { granted: Cow::Owned(granted), asked: self.asked }.beyond(other)
    }

    fn granted_beyond(&self, other: &Self) -> Vec<Item> {
        let mut items = Item::beyond(GrantKind::Connectors, &self.granted, &other.granted);
        items.retain(|item| !other.granted.contains_entry(&item.name));
        items
    }

    fn freed_from(&self, other: &Self) -> Freed {
        let mut freed = Freed::default();
        let asked_before = match other.asked.contains(&&Grant::All) {
            _ if self.asked.contains(&&Grant::All) => Names::NONE,
            true if *self.granted == Grant::All && *other.granted == Grant::All => {
                freed.asked.insert(Grant::WILDCARD.into());
                freed.granted.insert(Grant::WILDCARD.into());
                Names::NONE
            }
            true => {
                let granted = self.granted.listed().iter().chain(other.granted.listed());
                BTreeSet::from_iter(granted.map(|text| Entry::of(text).slug)).into_iter().map(String::from).collect()
            }
            false => other.asked.iter().flat_map(|asked| asked.listed()).cloned().collect(),
        };
        // By slug, the granted entries in which not every call asks, each with whether it is in `freed` yet.
        let mut unasked = BTreeMap::<&str, Vec<(Part, bool)>>::new();
        for text in asked_before.iter().filter(|text| !self.asked.iter().any(|asked| asked.covers(text))) {
            let Entry { slug, part: asked } = Entry::of(text);
            let did_ask = other.granted.parts_of(slug).any(|part| asked.asks_some_of(part));
            if !did_ask || self.asking(slug).any(|asking| asking.asks_wherever(asked)) {
                continue;
            }
            let unasked = unasked.entry(slug).or_insert_with(|| {
                let parts = self.granted.parts_of(slug).filter(|part| !self.asks_all_of(Entry { slug, part: *part }));
                parts.map(|part| (part, false)).collect()
            });
            if unasked.iter().any(|(part, _)| asked.asks_some_of(*part)) {
                freed.asked.insert(text.clone());
            }
            for (part, is_in) in unasked.iter_mut().filter(|(part, is_in)| !is_in && asked.asks_some_of(*part)) {
                *is_in = freed.granted.insert(Entry { slug, part: *part }.to_string());
            }
        }
        freed
    }
}

/// Where calls that used to ask may no longer do so.
#[derive(Default)]
struct Freed {
    /// The entries that asked.
    asked: BTreeSet<String>,
    /// The granted entries that have those calls.
    granted: BTreeSet<String>,
}
