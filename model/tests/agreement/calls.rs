//! Calls as Cedar reads them. `policy` matches a call against an entry. Here, a call lists every entry that has it.

use policy::{Call, Grant, Protocol};

pub const CONNECTORS: [(&str, Option<Protocol>); 3] =
    [("files", Some(Protocol::Mcp)), ("api", Some(Protocol::Http)), ("gone", None)];
/// Each with whether the project has it.
pub const SECRETS: [(&str, bool); 3] = [("A", true), ("B", true), ("GONE", false)];

pub const ENTRIES: [&str; 16] = [
    "files",
    "files *",
    "files re*",
    "files read",
    "files Write",
    "files GET /a",
    "api",
    "api * /**",
    "api GET /a/**",
    "api HEAD /*",
    "api POST /a/b",
    "api * /*/b",
    "api POST /A/*",
    "api read",
    "gone",
    "gone read",
];

/// Each as it is sent, and as lenient upstreams read it. `None` if one could leave its beginning.
const PATHS: [(&str, Option<&[&[&str]]>); 8] = [
    ("/a", Some(&[&["a"]])),
    ("/a/b", Some(&[&["a", "b"]])),
    ("/c/b", Some(&[&["c", "b"]])),
    ("/A/b/", Some(&[&["a", "b"]])),
    ("//b", Some(&[&["b"]])),
    ("/%61;v=1/b", Some(&[&["a", "b"]])),
    ("/a%2Fb", Some(&[&["a/b"], &["a", "b"]])),
    ("/a/%2e%2e/c", None),
];

pub struct Spelled {
    pub slug: &'static str,
    pub call: Call<'static>,
    pub fits_a_connector: bool,
    pub is_ambiguous: bool,
    pub entries: Vec<String>,
    /// In lower case.
    pub lenient_entries: Vec<String>,
    /// The kinds of entry, as `kind_of` has them, that can't name it, and so make it ask.
    pub other_kinds: Vec<String>,
}

pub fn every_call() -> Vec<Spelled> {
    let tools = ["read", "Read", "rest", "write"].map(Call::Tool);
    let routes =
        ["GET", "HEAD", "POST"].into_iter().flat_map(|method| PATHS.map(|(path, _)| Call::Route { method, path }));
    let calls = routes.chain(tools).chain([Call::Every, Call::BeyondTools]);
    calls.flat_map(|call| CONNECTORS.map(|(slug, protocol)| spelled(slug, protocol, call))).collect()
}

/// With `*` for `all`.
pub fn entries_of(grant: &Grant) -> Vec<String> {
    if *grant == Grant::All { vec!["*".into()] } else { grant.listed().to_vec() }
}

/// Its slug, and how many words it has.
pub fn kind_of(entry: &str) -> String {
    format!("{} {}", entry.split(' ').next().unwrap(), entry.split(' ').count())
}

fn spelled(slug: &'static str, protocol: Option<Protocol>, call: Call<'static>) -> Spelled {
    let [tool, route] = [2, 3].map(|words| format!("{slug} {words}"));
    let mut spelled = Spelled {
        slug,
        call,
        fits_a_connector: protocol == Some(Protocol::Mcp),
        is_ambiguous: false,
        entries: vec!["*".into(), slug.into()],
        lenient_entries: vec!["*".into(), slug.into()],
        other_kinds: vec![route],
    };
    match call {
        Call::Tool(name) => {
            spelled.entries.extend(entries_with_tool(slug, name));
            spelled.lenient_entries.extend(entries_with_tool(slug, &name.to_lowercase()));
        }
        Call::Route { method, path } => {
            let readings = PATHS.iter().find(|(sent, _)| *sent == path).unwrap().1;
            let takes_a_star = |segment: &str| !segment.is_empty() && !segment.contains("%2F");
            let sent = Vec::from_iter(path.split('/').skip(1));
            spelled.entries.extend(entries_with_route(slug, method, patterns(&sent, takes_a_star)));
            for reading in readings.unwrap_or_default() {
                let entries = entries_with_route(slug, method, patterns(reading, |_| true));
                spelled.lenient_entries.extend(entries.iter().map(|entry| entry.to_lowercase()));
            }
            spelled.is_ambiguous = readings.is_none();
            spelled.fits_a_connector = protocol == Some(Protocol::Http);
            spelled.other_kinds = vec![tool];
        }
        Call::Every => {
            spelled.fits_a_connector = protocol.is_some();
            spelled.other_kinds.push(tool);
        }
        Call::BeyondTools | Call::Contact => {}
    }
    spelled
}

fn entries_with_tool(slug: &str, name: &str) -> Vec<String> {
    (0..=name.len()).map(|end| format!("{slug} {}*", &name[..end])).chain([format!("{slug} {name}")]).collect()
}

fn entries_with_route(slug: &str, method: &str, patterns: Vec<String>) -> Vec<String> {
    let methods = ["*", method, if method == "HEAD" { "GET" } else { method }];
    patterns.iter().flat_map(|path| methods.map(|method| format!("{slug} {method} {path}"))).collect()
}

fn patterns(segments: &[&str], takes_a_star: fn(&str) -> bool) -> Vec<String> {
    let Some((first, rest)) = segments.split_first() else { return vec![String::new(), "/**".into()] };
    let starts = [Some(*first), takes_a_star(first).then_some("*")].into_iter().flatten();
    let longer =
        starts.flat_map(|start| patterns(rest, takes_a_star).into_iter().map(move |end| format!("/{start}{end}")));
    longer.chain(["/**".into()]).collect()
}
