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
/// In `org="acme"` the value stands in most answers and addresses, and gives nothing away.
const NAMING_KEYS: [&str; 9] = ["account", "email", "org", "realm", "region", "tenant", "user", "username", "version"];
/// As long as `\u002B`, the longest escape that may stand before a word.
const LONGEST_ESCAPE: usize = 6;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Mask {
    secrets: Vec<Vec<u8>>,
    /// The end of what came so far, as it came, if a secret could begin there.
    held: Vec<u8>,
    /// How much of `held` belongs to a secret that began before it.
    hidden: usize,
    /// The last bytes before `held`.
    before: Vec<u8>,
}

impl Mask {
    pub fn new(credential: &str) -> Self {
        let mut secrets: Vec<_> = secret_parts(credential).iter().flat_map(|part| spellings(part)).collect();
        secrets.sort_unstable();
        secrets.dedup();
        Self { secrets, held: Vec::new(), hidden: 0, before: Vec::new() }
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.secrets.iter().any(|secret| places(secret, &[], bytes).next().is_some())
    }

    /// For a text that is all there.
    pub fn hide(&self, text: &str) -> String {
        let mut hidden = text.as_bytes().to_vec();
        for secret in &self.secrets {
            places(secret, &[], text.as_bytes()).for_each(|start| hidden[start..start + secret.len()].fill(b'*'));
        }
        String::from_utf8_lossy(&hidden).into()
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
            let starts = places(secret, &self.before, &self.held).take_while(|start| *start < length);
            found.extend(starts.map(|start| start..start + secret.len()));
        }
        let rest = self.held.split_off(length);
        let mut released = std::mem::replace(&mut self.held, rest);
        self.before = last_bytes(&self.before, &released);
        self.hidden = found.iter().map(|span| span.end.saturating_sub(length)).max().unwrap_or(0);
        for span in found {
            released[span.start..span.end.min(length)].fill(b'*');
        }
        released.into()
    }
}

/// Where a secret begins in `text`, which follows `before`.
fn places(secret: &[u8], before: &[u8], text: &[u8]) -> impl Iterator<Item = usize> {
    memmem::find_iter(text, secret).filter(move |start| {
        let goes_on = || text.get(start + secret.len()).is_some_and(u8::is_ascii_alphanumeric);
        secret.len() >= SHORTEST_WITHIN_WORDS || !(goes_on() || ends_in_word(&last_bytes(before, &text[..*start])))
    })
}

fn last_bytes(first: &[u8], second: &[u8]) -> Vec<u8> {
    let skipped = (first.len() + second.len()).saturating_sub(LONGEST_ESCAPE);
    first.iter().chain(second).skip(skipped).copied().collect()
}

/// `%20`, `\n` and `\u002B` end in a letter or a digit, but stand for none.
fn ends_in_word(text: &[u8]) -> bool {
    let is_escape = matches!(text, [.., b'%', _, _] | [.., b'\\', _] | [.., b'\\', b'u', _, _, _, _]);
    !is_escape && text.last().is_some_and(u8::is_ascii_alphanumeric)
}

/// The credential without its scheme, and each value that it is made of.
fn secret_parts(credential: &str) -> Vec<String> {
    let (scheme, whole) = credential
        .split_once(' ')
        .filter(|(scheme, _)| SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()))
        .map_or(("", credential), |(scheme, rest)| (scheme, rest.trim()));
    let mut parts: Vec<_> = whole.split([' ', ',', ';', ':', '&']).filter_map(value_of).map(String::from).collect();
    let decoded = scheme.eq_ignore_ascii_case("basic").then(|| BASE64_STANDARD.decode(whole).ok()).flatten();
    if let Some(pair) = decoded.and_then(|bytes| String::from_utf8(bytes).ok())
        && let Some((user, password)) = pair.split_once(':')
    {
        // Some services take the key as the user's name. An email is no secret, and stands in many answers.
        let is_key = user.len() > password.len() && !user.contains('@');
        parts.extend([pair.as_str(), password].into_iter().chain(is_key.then_some(user)).map(String::from));
    }
    let runs = Vec::from_iter(parts.iter().flat_map(|part| random_runs(part)).map(String::from));
    parts.extend(runs);
    parts.retain(|part| part.len() >= SHORTEST_PART);
    parts.sort_by(|one, other| (other.len(), one).cmp(&(one.len(), other)));
    parts.dedup();
    parts.truncate(MOST_PARTS);
    parts.extend((!whole.is_empty()).then(|| whole.to_owned()));
    parts
}

/// `abc` of `token="abc"`, unless it only names someone. The `=` that ends base64 has no value after it.
fn value_of(word: &str) -> Option<&str> {
    let word = word.trim_end_matches('=');
    let (key, value) = word.rsplit_once('=').unwrap_or(("", word));
    (!NAMING_KEYS.contains(&key.to_ascii_lowercase().as_str())).then(|| value.trim_matches(['"', '\'']))
}

/// Whichever way an echo escapes the signs between them, these stay as they are. A plain word, as in an
/// email's domain, is none.
fn random_runs(part: &str) -> impl Iterator<Item = &str> {
    let runs = part.split(|sign: char| !sign.is_ascii_alphanumeric());
    runs.filter(|run| run.len() >= SHORTEST_WITHIN_WORDS && !run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()))
}

/// As it is, and as an address or JSON has it.
fn spellings(secret: &str) -> [Vec<u8>; 4] {
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
    [secret.to_owned(), utf8_percent_encode(secret, RESERVED).to_string(), in_json.replace('/', "\\/"), in_json]
        .map(String::into_bytes)
}
