//! Which headers cross the gateway.

use crate::mask::Mask;
use http::{HeaderMap, HeaderName, HeaderValue, header};

const OF_ONE_HOP: [&str; 6] = ["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];

pub fn outbound(from: &HeaderMap) -> HeaderMap {
    const OURS: [&str; 5] = ["host", "authorization", "cookie", "expect", "forwarded"];
    const STARTS: [&str; 6] = ["proxy-", "x-beeuni-", "x-forwarded-", "x-real-ip", "x-original-url", "x-rewrite-url"];
    let mut sent = kept(from, |name, value| {
        !OURS.contains(&name) && !STARTS.iter().any(|start| name.starts_with(start)) && !holds_a_token(value.as_bytes())
    });
    // A plain answer can be searched for the credential.
    sent.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    sent
}

/// Whether there is one of Beeuni's tokens in it, or most of one.
pub fn holds_a_token(value: &[u8]) -> bool {
    const PREFIX: &[u8] = b"beeuni_";
    const FEWEST_DIGITS: usize = 24;
    let mut after_prefixes = memchr::memmem::find_iter(value, PREFIX).map(|start| &value[start + PREFIX.len()..]);
    after_prefixes.any(|rest| rest.get(..FEWEST_DIGITS).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)))
}

/// Whether its head says that an answer comes as things happen, so that its first byte may take any time.
pub fn is_live(answer: &HeaderMap) -> bool {
    matches!(media_type(answer).as_str(), "text/event-stream" | "application/x-ndjson" | "application/jsonl")
}

/// In lower case, and without its parameters.
pub fn media_type(headers: &HeaderMap) -> String {
    let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    kind.unwrap_or_default().trim().to_ascii_lowercase()
}

/// In lower case, and without those that leave the body as it is.
pub fn codings(answer: &HeaderMap) -> Vec<String> {
    let values = answer.get_all(header::CONTENT_ENCODING).iter().chain(answer.get_all(header::TRANSFER_ENCODING));
    let codings = values.flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    let codings = codings.map(|coding| String::from_utf8_lossy(coding.trim_ascii()).to_ascii_lowercase());
    codings.filter(|coding| !["", "identity", "chunked"].contains(&coding.as_str())).collect()
}

/// An upstream's answer is served from Beeuni's origin, so it may set nothing for that origin.
pub fn inbound(from: &HeaderMap, mask: &Mask) -> HeaderMap {
    const OF_THE_ORIGIN: [&str; 7] = [
        "refresh",
        "set-cookie",
        "strict-transport-security",
        "content-security-policy",
        "clear-site-data",
        "alt-svc",
        "cache-control",
    ];
    const STARTS: [&str; 4] = ["proxy-", "x-beeuni-", "access-control-", "x-accel-"];
    kept(from, |name, value| {
        !OF_THE_ORIGIN.contains(&name)
            && !STARTS.iter().any(|start| name.starts_with(start))
            && (crate::links::HEADERS.contains(&name) || !mask.is_in(value.as_bytes()))
    })
}

fn kept(from: &HeaderMap, keeps: impl Fn(&str, &HeaderValue) -> bool) -> HeaderMap {
    let named: Vec<HeaderName> = from
        .get_all("connection")
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|names| names.split(','))
        .filter_map(|name| name.trim().parse().ok())
        .collect();
    let crosses = |(name, value): &(&HeaderName, &HeaderValue)| {
        !OF_ONE_HOP.contains(&name.as_str()) && !named.contains(name) && keeps(name.as_str(), value)
    };
    from.iter().filter(crosses).map(|(name, value)| (name.clone(), value.clone())).collect()
}
