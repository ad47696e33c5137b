//! One entry of `ask_first`, read generously. One of the other protocol makes every call ask.

use super::entry::{common_method, has_method, has_tool};
use super::path::{self, MOST_DECODINGS, ONE, REST, folded, reading};
use super::{Call, Part};

impl Part<'_> {
    pub fn asks_before(self, call: Call) -> bool {
        match (self, call) {
            (_, Call::Contact) | (Self::Tool(_), Call::BeyondTools) => false,
            (Self::Tool(pattern), Call::Tool(name)) => has_tool(&folded(pattern), &folded(name)),
            (Self::Route { method, path }, Call::Route { method: sent, path: called }) => {
                has_method(method, &sent.to_ascii_uppercase())
                    && readings(path, called).any(|[own, called]| path::contains(own, called, |_| true))
            }
            _ => true,
        }
    }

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
                    && readings(path, other).all(|[own, other]| path::contains(own, other, |segment| segment != REST))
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
fn readings<'p>(one: &'p str, other: &'p str) -> impl Iterator<Item = [Vec<String>; 2]> + 'p {
    let most = if one.contains('%') || other.contains('%') { MOST_DECODINGS } else { 0 };
    (0..=most).map(move |decodings| [one, other].map(|path| reading(path, decodings)))
}

fn may_meet(one: &[String], other: &[String]) -> bool {
    match (one.split_first(), other.split_first()) {
        (Some((first, _)), _) | (_, Some((first, _))) if first == REST => true,
        (Some((a, ones)), Some((b, others))) => (a == b || a == ONE || b == ONE) && may_meet(ones, others),
        (one, other) => one == other,
    }
}
