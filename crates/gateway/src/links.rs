//! Points an answer's addresses back at Beeuni. A client that follows one sends its session's token along,
//! which must reach neither the upstream nor another route of Beeuni's.

use crate::{Destination, Mask};
use http::header::{CONTENT_LOCATION, LINK, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Position;

/// Has a `Location` that leads away from the connector, for a program that means to go there without its token.
const ELSEWHERE: HeaderName = HeaderName::from_static("x-beeuni-location");

/// A credential in one of these is masked. Without the header, a client would take its first page for the last.
pub const HEADERS: [&str; 3] = ["link", "location", "content-location"];

pub fn rewrite(headers: &mut HeaderMap, to: &Destination, mask: &Mask) {
    for name in [LOCATION, CONTENT_LOCATION] {
        let Some(value) = headers.remove(&name) else { continue };
        let reference = String::from_utf8_lossy(value.as_bytes());
        match (through_beeuni(&reference, to, mask), to.url.join(&mask.hide(&reference))) {
            (Some(address), _) => insert(headers, name, &address),
            (None, Ok(url)) if name == LOCATION => insert(headers, ELSEWHERE, url.as_str()),
            (None, _) => {}
        }
    }
    let values = headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let links = values.flat_map(split_links);
    let rewritten = |(reference, rest)| Some(format!("<{}>{}", through_beeuni(reference, to, mask)?, mask.hide(rest)));
    let kept: Vec<_> = links.filter_map(rewritten).collect();
    headers.remove(LINK);
    if !kept.is_empty() {
        insert(headers, LINK, &kept.join(", "));
    }
}

fn insert(headers: &mut HeaderMap, name: HeaderName, text: &str) {
    if let Ok(value) = HeaderValue::from_str(text) {
        headers.insert(name, value);
    }
}

/// `None` unless it leads to the connector's URL or below.
fn through_beeuni(reference: &str, to: &Destination, mask: &Mask) -> Option<String> {
    let url = to.url.join(reference).ok().filter(|url| url.origin() == to.base.origin())?;
    let path = url.path().strip_prefix(to.base.path().trim_end_matches('/'))?;
    let is_below = path.is_empty() || path.starts_with('/');
    is_below.then(|| to.address.clone() + &mask.hide(&format!("{path}{}", &url[Position::AfterPath..])))
}

/// Each link of `<a>; rel="next", <b>; rel="last"`, as its address and its parameters. Some clients take any
/// `<` for the start of a link, even within quotes, so this does too.
fn split_links(value: &str) -> impl Iterator<Item = (&str, &str)> {
    let links = value.split('<').skip(1).filter_map(|link| link.split_once('>'));
    links.map(|(reference, parameters)| (reference.trim(), parameters.trim_end_matches([',', ' ', '\t'])))
}
