//! The sign-ins that a browser has under way. Each has cookies of its own, so that two tabs don't spoil each other's.

use super::cookie::cookie;
use service::FLOW_LIFETIME;
use tower_cookies::Cookie;

/// A browser keeps no cookie over 4 kB, so a longer value takes several.
const LONGEST_PIECE: usize = 3_900;
/// Past either, a new flow ends the others. A proxy may refuse 8 kB of cookies.
const MOST_BYTES: usize = 4_000;
const MOST_COOKIES: usize = 16;

pub struct Flows {
    prefix: String,
    is_https: bool,
    /// The names and values of its cookies.
    present: Vec<(String, String)>,
}

impl Flows {
    /// `cookies` are all that the request has.
    pub fn new<'c>(kind: &str, is_https: bool, cookies: impl IntoIterator<Item = Cookie<'c>>) -> Self {
        let prefix = format!("{}beeuni_{kind}_", if is_https { "__Host-" } else { "" });
        let own = cookies.into_iter().filter(|cookie| cookie.name().starts_with(&prefix));
        let present = own.map(|cookie| (cookie.name().into(), cookie.value().into())).collect();
        Self { prefix, is_https, present }
    }

    /// The cookies to set, so that the browser keeps `value`, which is in URL-safe base64.
    pub fn begin(&self, state: &str, value: &str) -> Vec<Cookie<'static>> {
        let bytes = value.len() + self.present.iter().map(|(_, value)| value.len()).sum::<usize>();
        let is_crowded = bytes > MOST_BYTES || self.present.len() >= MOST_COOKIES;
        let ended = self.present.iter().filter(|_| is_crowded).take(MOST_COOKIES).map(|(name, _)| self.removal(name));
        let piece = |(number, piece)| {
            let seconds = FLOW_LIFETIME.as_secs() as i64;
            cookie(&self.name(state, number), &String::from_utf8_lossy(piece), seconds, self.is_https)
        };
        ended.chain(value.as_bytes().chunks(LONGEST_PIECE).enumerate().map(piece)).collect()
    }

    /// What the browser kept, and the cookies to set so that it forgets it. `None` if it didn't begin this flow.
    pub fn finish(&self, state: &str) -> Option<(String, Vec<Cookie<'static>>)> {
        let piece = |number| self.present.iter().find(|(name, _)| *name == self.name(state, number));
        let pieces = (0..).map_while(piece).map(|(name, value)| (value.as_str(), self.removal(name)));
        let (value, removals): (String, Vec<_>) = pieces.unzip();
        (!removals.is_empty()).then_some((value, removals))
    }

    fn name(&self, state: &str, piece: usize) -> String {
        format!("{}{state}_{piece}", self.prefix)
    }

    fn removal(&self, name: &str) -> Cookie<'static> {
        cookie(name, "", 0, self.is_https)
    }
}
