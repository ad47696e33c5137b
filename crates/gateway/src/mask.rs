//! Hides a credential that an upstream echoes, whole or in part, as error messages often do.

use base64::prelude::*;
use bytes::Bytes;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Anything shorter is hidden only where it stands as a word, since it is often part of an innocent one.
const SHORTEST_WITHIN_WORDS: usize = 8;
/// A shorter part of a longer credential gives nothing away.
const SHORTEST_PART: usize = 4;
/// Each part costs a search of every answer.
const MOST_PARTS: usize = 16;
const SCHEMES: [&str; 9] = ["api-key", "apikey", "basic", "bearer", "bot", "digest", "key", "oauth", "token"];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Mask {
    secrets: Vec<Vec<u8>>,
    /// The end of what came so far, as it came, if a secret could begin there.
    held: Vec<u8>,
    /// How much of `held` belongs to a secret that began before it.
    hidden: usize,
    /// Whether `held` follows a letter or digit.
    is_within_word: bool,
}

impl Mask {
    pub fn new(credential: &str) -> Self {
        let mut secrets: Vec<_> = secret_parts(credential).iter().flat_map(|part| spellings(part)).collect();
        secrets.sort_unstable();
        secrets.dedup();
        Self { secrets, held: Vec::new(), hidden: 0, is_within_word: false }
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.secrets.iter().any(|secret| places(secret, bytes, false).next().is_some())
    }

    /// The length stays the same, so `Content-Length` still holds.
    pub fn pass(&mut self, chunk: &Bytes) -> Bytes {
        if self.secrets.is_empty() {
            return chunk.clone();
        }
        self.held.extend_from_slice(chunk);
        // A whole short secret waits too, for the byte that says whether its word ends there.
        let unsure = |secret: &Vec<u8>| {
            let longest = secret.len() - usize::from(secret.len() >= SHORTEST_WITHIN_WORDS);
            (1..=longest).rfind(|length| self.held.ends_with(&secret[..*length]))
        };
        let unsure = self.secrets.iter().filter_map(unsure).max().unwrap_or(0);
        self.release(self.held.len() - unsure)
    }

    pub fn finish(mut self) -> Bytes {
        self.release(self.held.len())
    }

    /// Takes the first `length` bytes out of `held`, masked.
    fn release(&mut self, length: usize) -> Bytes {
        let mut found = Vec::from_iter((self.hidden > 0).then_some(0..self.hidden));
        for secret in &self.secrets {
            let starts = places(secret, &self.held, self.is_within_word).take_while(|start| *start < length);
            found.extend(starts.map(|start| start..start + secret.len()));
        }
        let rest = self.held.split_off(length);
        let mut released = std::mem::replace(&mut self.held, rest);
        self.is_within_word = released.last().map_or(self.is_within_word, u8::is_ascii_alphanumeric);
        self.hidden = found.iter().map(|place| place.end.saturating_sub(length)).max().unwrap_or(0);
        for place in found {
            released[place.start..place.end.min(length)].fill(b'*');
        }
        released.into()
    }
}

/// Where a secret begins in `text`.
fn places(secret: &[u8], text: &[u8], follows_word: bool) -> impl Iterator<Item = usize> {
    memmem::find_iter(text, secret).filter(move |start| {
        let is_word = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let is_joined = start.checked_sub(1).map_or(follows_word, is_word) || is_word(start + secret.len());
        secret.len() >= SHORTEST_WITHIN_WORDS || !is_joined
    })
}

/// The credential without its scheme, and each value that it is made of.
fn secret_parts(credential: &str) -> Vec<String> {
    let (scheme, whole) = credential
        .split_once(' ')
        .filter(|(scheme, _)| SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()))
        .map_or(("", credential), |(scheme, rest)| (scheme, rest.trim()));
    let mut parts: Vec<_> = whole.split([' ', ',', ';', ':']).map(value_of).map(String::from).collect();
    let decoded = scheme.eq_ignore_ascii_case("basic").then(|| BASE64_STANDARD.decode(whole).ok()).flatten();
    if let Some(pair) = decoded.and_then(|bytes| String::from_utf8(bytes).ok())
        && let Some((user, password)) = pair.split_once(':')
    {
        // Some services take the key as the user's name. An email is no secret, and stands in many answers.
        let is_key = user.len() > password.len() && !user.contains('@');
        parts.extend([pair.as_str(), password].into_iter().chain(is_key.then_some(user)).map(String::from));
    }
    parts.retain(|part| part.len() >= SHORTEST_PART);
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts.truncate(MOST_PARTS);
    parts.extend((!whole.is_empty()).then(|| whole.to_owned()));
    parts
}

/// `abc` of `token="abc"`. The `=` that ends base64 has no value after it.
fn value_of(word: &str) -> &str {
    let word = word.trim_end_matches('=');
    word.split_once('=').map_or(word, |(_, value)| value).trim_matches(['"', '\''])
}

/// As it is, and as an address or JSON has it.
fn spellings(secret: &str) -> [Vec<u8>; 4] {
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
    [secret.to_owned(), utf8_percent_encode(secret, RESERVED).to_string(), in_json.replace('/', "\\/"), in_json]
        .map(String::into_bytes)
}
