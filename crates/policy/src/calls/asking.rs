//! One entry of `ask_first`, read generously. One of the other protocol makes every call ask.

use super::entry::{common_method, has_method, has_tool};
use super::path::{self, MOST_DECODINGS, ONE, REST, folded, reading, segments};
use super::{Call, Part};
use std::borrow::Cow;
use std::cell::OnceCell;

/// A call as lenient upstreams read it. That is worked out once, however many entries look at it.
pub struct Lenient<'c> {
    call: Call<'c>,
    /// Of its tool, or of its path after each number of decodings.
    readings: [OnceCell<Cow<'c, str>>; MOST_DECODINGS + 1],
}

impl<'c> Lenient<'c> {
    pub fn new(call: Call<'c>) -> Self {
        Self { call, readings: Default::default() }
    }

    pub fn is_asked_by(&self, asking: Part) -> bool {
        match (asking, self.call) {
            (_, Call::Contact) | (Part::Tool(_), Call::BeyondTools) => false,
            (Part::Tool(pattern), Call::Tool(name)) => {
                has_tool(&folded(pattern), self.readings[0].get_or_init(|| folded(name)))
            }
            (Part::Route { method, path }, Call::Route { method: sent, path: called }) => {
                let covers = |(decodings, known): (usize, &OnceCell<_>)| {
                    let called: &Cow<str> = known.get_or_init(|| reading(called, decodings));
                    path::contains(&reading(path, decodings), called, |_| true)
                };
                has_method(method, &sent.to_ascii_uppercase()) && self.readings.iter().enumerate().any(covers)
            }
            _ => true,
        }
    }
}

impl Part<'_> {
    /// Whether it asks before every call that `granted` allows.
    pub fn asks_all_of(self, granted: Self) -> bool {
        let are_of_two_protocols = self.protocol().zip(granted.protocol()).is_some_and(|(own, other)| own != other);
        are_of_two_protocols || self.asks_wherever(granted)
    }

    /// Whether it asks before every call that `other` asks before.
    pub fn asks_wherever(self, other: Self) -> bool {
        match (self, other) {
            (Self::Whole, _) => true,
            (Self::Tool(pattern), Self::Tool(other)) => has_tool(&folded(pattern), &folded(other)),
            (Self::Route { method, path }, Self::Route { method: other_method, path: other }) => {
                has_method(method, other_method)
                    && readings(path, other).all(|[own, other]| path::contains(&own, &other, |segment| segment != REST))
            }
            _ => false,
        }
    }

    /// Whether it may ask before some call that `granted` allows.
    pub fn asks_some_of(self, granted: Self) -> bool {
        match (self, granted) {
            (Self::Tool(_), Self::Tool(_)) => self.asks_wherever(granted) || granted.asks_wherever(self),
            (Self::Route { method, path }, Self::Route { method: other_method, path: other }) => {
                common_method(method, other_method).is_some()
                    && readings(path, other).any(|[own, other]| may_meet(&own, &other))
            }
            _ => true,
        }
    }
}

/// Both paths, in each way that an upstream might read them.
fn readings<'p>(one: &'p str, other: &'p str) -> impl Iterator<Item = [Cow<'p, str>; 2]> {
    let most = if one.contains('%') || other.contains('%') { MOST_DECODINGS } else { 0 };
    (0..=most).map(move |decodings| [one, other].map(|path| reading(path, decodings)))
}

fn may_meet(one: &str, other: &str) -> bool {
    let mut ones = segments(one);
    let mut others = segments(other);
    loop {
        match (ones.next(), others.next()) {
            (Some(REST), _) | (_, Some(REST)) | (None, None) => return true,
            (Some(one), Some(other)) if one == other || one == ONE || other == ONE => {}
            _ => return false,
        }
    }
}
