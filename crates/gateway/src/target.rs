use percent_encoding::percent_decode_str;
use url::Url;

/// The URL of `path`, still percent-encoded, below `base`. `None` if any server could read it as
/// leading out: by dots, however often they are encoded, with a backslash, or before a `;`.
pub fn below(base: &Url, path: &str, query: Option<&str>) -> Option<Url> {
    const MOST_DECODINGS: usize = 3;
    let decoded =
        (0..MOST_DECODINGS).fold(path.to_owned(), |path, _| percent_decode_str(&path).decode_utf8_lossy().into_owned());
    let leads_up = |segment: &str| {
        segment
            .split([';', '?', '#'])
            .next()
            .is_some_and(|name| name.trim().starts_with("..") && name.trim().chars().all(|c| c == '.'))
    };
    if decoded.split(['/', '\\']).any(leads_up) || decoded.contains(char::is_control) {
        return None;
    }
    let mut url = base.clone();
    if !path.is_empty() {
        url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    }
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    Some(url)
}
