//! Reads a whole manifest, reporting every issue in one run.

use crate::asking;
use crate::names::{NAME_RULE, is_valid_name};
use crate::{Agent, ByName, Manifest, grant, keys, trigger};
use api::excerpt;
use policy::{Declared, GrantKind};
use yaml::{Document, Entry, Issues, Locator, Node, Unreadable, closest, did_you_mean};

/// A manifest with the document that it was read from, which comparing and editing need.
pub struct Parsed<'text> {
    pub manifest: Manifest,
    pub(crate) document: Document<'text>,
}

impl<'text> Parsed<'text> {
    pub fn new(text: &'text str) -> Result<Self, Unreadable> {
        let document = Document::parse(text)?;
        check_counts(&document)?;
        Ok(Self { manifest: read(&document)?, document })
    }
}

/// With aliases, a small file can declare more than a server can compare or keep.
fn check_counts(document: &Document) -> Result<(), Unreadable> {
    const MOST_AGENTS: usize = 50_000;
    const MOST_TRIGGERS: usize = 10_000;
    const MOST_ENTRIES: usize = 500_000;
    // Each of an agent's is compared with each other.
    const MOST_PARTS_OF_ONE: usize = 1_000;
    const MOST_PARTS: usize = 100_000;
    let refuse = |node: Node, most: usize, nouns: &str| {
        let message = format!("A manifest has at most {most} {nouns}, with its aliases written out.");
        Err(Unreadable { too_large: true, ..Unreadable::at(document.text(), node.span(), message) })
    };
    if let Some(past) = document.get(&[keys::TRIGGERS]).and_then(|triggers| triggers.items()?.nth(MOST_TRIGGERS)) {
        return refuse(past, MOST_TRIGGERS, "triggers");
    }
    let agents = document.get(&[keys::AGENTS]).and_then(Node::entries).unwrap_or_default();
    if let Some(past) = agents.get(MOST_AGENTS) {
        return refuse(past.key, MOST_AGENTS, "agents");
    }
    let mut entries = 0;
    let mut parts = 0;
    for agent in agents {
        let keys = agent.value.entries().unwrap_or_default().into_iter();
        let grants = keys.filter(|entry| keys::GRANTS.contains(&&*entry.name()));
        let mut own_parts = 0;
        for item in grants.filter_map(|grant| grant.value.items()).flatten() {
            entries += 1;
            own_parts += usize::from(item.as_str().is_some_and(|text| text.contains(char::is_whitespace)));
        }
        parts += own_parts;
        if own_parts > MOST_PARTS_OF_ONE {
            return refuse(agent.key, MOST_PARTS_OF_ONE, "tools and routes for one agent");
        }
        if parts > MOST_PARTS {
            return refuse(agent.key, MOST_PARTS, "tools and routes");
        }
        if entries > MOST_ENTRIES {
            return refuse(agent.key, MOST_ENTRIES, "entries in its agents' grants");
        }
    }
    Ok(())
}

pub(crate) fn read(document: &Document) -> Result<Manifest, Unreadable> {
    let text = document.text();
    let Some(root) = document.root() else {
        return Ok(Manifest::default());
    };
    let Some(top) = root.entries() else {
        let message =
            format!("A manifest is a YAML mapping with keys such as `agents:`, but this file is {}.", root.kind_name());
        return Err(Unreadable::at(text, root.span(), message));
    };
    let mut issues = Issues::default();
    keys::AT_TOP.warn_of_slips(&top, "", &mut issues);
    let value = |key| keys::find(&top, key).map(|entry| entry.value).filter(|node| !node.is_null());

    let agents = value(keys::AGENTS).map(|node| read_agents(node, text, &mut issues)).unwrap_or_default();
    let default_agent =
        value(keys::DEFAULT_AGENT).and_then(|node| declared_agent(node, keys::DEFAULT_AGENT, &agents, &mut issues));
    let mut manifest = Manifest { default_agent, agents, ..Manifest::default() };
    if let Some(node) = value(keys::TRIGGERS) {
        manifest.triggers = trigger::read_all(node, &manifest, &mut issues);
        manifest.webhook_secrets = node
            .items()
            .into_iter()
            .flatten()
            .filter_map(|trigger| Some(trigger.get("secret_env")?.as_str()?.to_owned()))
            .collect();
    }
    manifest.issues = issues.locate(text)?;
    Ok(manifest)
}

fn read_agents(node: Node, text: &str, issues: &mut Issues) -> ByName<Agent> {
    let Some(mut entries) = node.entries() else {
        issues.error(node, keys::AGENTS, || {
            format!("`agents` maps each name to its agent, but it is {}.", node.kind_name())
        });
        return ByName::default();
    };
    entries.sort_by_key(|entry| entry.key.span().start);
    let mut locator = Locator::new(text);
    let mut agents = ByName::with_capacity_and_hasher(entries.len(), Default::default());
    for entry in entries {
        let name = entry.name();
        let path = format!("agents.{}", excerpt(&name));
        let (errors_before, warnings_before) = issues.counts();
        let agent = read_agent(entry.value, &path, issues);
        let (errors, warnings) = issues.counts();
        if is_valid_name(&name) {
            let line = locator.line(entry.key.span().start);
            agents.insert(
                name.into_owned(),
                Agent { line, errors: errors - errors_before, warnings: warnings - warnings_before, ..agent },
            );
        } else {
            issues.error(entry.key, path, || format!("`{}` can't be an agent's name. {NAME_RULE}", excerpt(&name)));
        }
    }
    agents.sort_unstable_keys();
    agents
}

fn read_agent(node: Node, path: &str, issues: &mut Issues) -> Agent {
    let entries = node.entries_or_none().unwrap_or_else(|| {
        issues.error(node, path, || {
            format!(
                "An agent is a mapping with keys such as `beeuni_permissions:`, but this one is {}.",
                node.kind_name()
            )
        });
        Vec::new()
    });
    keys::IN_AGENT.warn_of_slips(&entries, path, issues);
    let [permissions, connectors, secrets, apps, ask_first] =
        GrantKind::ALL.map(|kind| grant::read(kind, &entries, path, issues));
    let asking = keys::find(&entries, keys::ASK_FIRST).map(|entry| entry.value);
    let is_misspelt = entries.iter().any(|entry| keys::is_misspelt_ask_first(&entry.name()));
    asking.inspect(|node| asking::warn(*node, &connectors.grant, path, issues));
    Agent {
        description: read_text(&entries, keys::DESCRIPTION, path, issues).map(|(_, text)| text.trim().to_owned()),
        blueprint: read_blueprint(&entries, path, issues),
        enabled: read_enabled(&entries, path, issues),
        permissions: permissions.grant.as_permissions(),
        declared: Declared {
            permissions: permissions.grant,
            connectors: connectors.grant,
            secrets: secrets.grant,
            apps: apps.grant,
            ask_first: if is_misspelt { policy::Grant::All } else { asking::in_force(ask_first, asking) },
        },
        ignored: permissions.ignored,
        runtime_keys: keys::of_the_runtime(&entries, path, issues),
        ..Agent::default()
    }
}

pub(crate) fn read_text<'d>(
    entries: &[Entry<'d>],
    key: &str,
    parent: &str,
    issues: &mut Issues,
) -> Option<(Node<'d>, &'d str)> {
    let node = keys::find(entries, key)?.value;
    if node.as_str().is_none() && !node.is_null() {
        issues.error(node, format_args!("{parent}.{key}"), || {
            format!("`{key}` is text, but here it is {}. Put it in quotes.", node.kind_name())
        });
    }
    Some((node, node.as_str()?))
}

/// A fault is only a warning, since no access depends on it.
fn read_blueprint(entries: &[Entry], parent: &str, issues: &mut Issues) -> Option<String> {
    let node = keys::find(entries, keys::BLUEPRINT).map(|entry| entry.value).filter(|node| !node.is_null())?;
    let folder = node.as_str().map(|path| path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path));
    let fault =
        folder.map_or(Some("is not text"), |path| blueprint::path_fault(path).filter(|_| !matches!(path, "." | "./")));
    if let Some(fault) = fault {
        issues.warning(node, format_args!("{parent}.blueprint"), || {
            format!("`blueprint` is the path of a folder in the repository. This one {fault}.")
        });
    }
    folder.filter(|_| fault.is_none()).map(|path| path.trim_end_matches('/').into())
}

/// A value that is neither true nor false counts as off: `enabled: no` must not leave it running.
pub(crate) fn read_enabled(entries: &[Entry], parent: &str, issues: &mut Issues) -> bool {
    let Some(node) = keys::find(entries, keys::ENABLED).map(|entry| entry.value).filter(|node| !node.is_null()) else {
        return true;
    };
    node.as_bool().unwrap_or_else(|| {
        issues.error(node, format_args!("{parent}.enabled"), || {
            format!("`enabled` is `true` or `false`, without quotes. `{}` counts as off.", excerpt(&node.label()))
        });
        false
    })
}

pub(crate) fn declared_agent(node: Node, path: &str, agents: &ByName<Agent>, issues: &mut Issues) -> Option<String> {
    /// Bounds the search for a suggestion, which every trigger may ask for.
    const MOST_CANDIDATES: usize = 100;
    let name = node.label();
    if agents.contains_key(&*name) {
        return Some(name.into_owned());
    }
    issues.error(node, path, || {
        let meant = (agents.len() <= MOST_CANDIDATES).then(|| closest(&name, agents.keys().map(String::as_str), 2));
        format!("No agent is declared as `{}`.{}", excerpt(&name), did_you_mean(meant.flatten()))
    });
    None
}

/// The line that grants an item to an agent, else that of the grant, else that of the agent.
pub fn line_of(text: &str, agent: &str, item: &policy::Item) -> Option<usize> {
    let document = Document::parse(text).ok()?;
    let agent = keys::find(&document.get(&[keys::AGENTS])?.entries()?, agent)?;
    let entries = agent.value.entries().unwrap_or_default();
    let old_spelling = || keys::find(&entries, keys::OLD_PERMISSIONS).filter(|_| item.kind == GrantKind::Permissions);
    let grant = keys::find(&entries, keys::of_grant(item.kind)).or_else(old_spelling);
    let gives_it =
        |text: &str| policy::Entry::of(&grant::tidied(item.kind, text.into())).contains(policy::Entry::of(&item.name));
    let listed = grant.and_then(|grant| grant.value.items()?.find(|entry| entry.as_str().is_some_and(gives_it)));
    Some(Locator::new(text).line(listed.unwrap_or(grant.unwrap_or(agent).key).span().start))
}
