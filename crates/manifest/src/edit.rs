//! The edits that the panel, the API and the command line make, and the proof that each did only
//! what was meant.

use crate::grant::{self, Written, entry_text};
use crate::{Parsed, keys, rename};
use indexmap::IndexSet;
use policy::{Grant, GrantKind};
use std::borrow::Cow;
use std::collections::HashSet;
use yaml::{Change, Document, Issues, Node, Value};

#[derive(Clone, Debug)]
pub enum Edit {
    /// Each replaces that grant. A list may name entries that can't be granted, to keep them.
    ChangeAgent {
        agent: String,
        grants: Vec<(GrantKind, Grant)>,
        enabled: Option<bool>,
        /// An empty one removes it.
        description: Option<String>,
    },
    RenameAgent {
        name: String,
        to: String,
    },
    AddAgent {
        name: String,
        description: Option<String>,
    },
    /// If it is the default agent, the project is left without one.
    RemoveAgent {
        name: String,
    },
    MakeDefault {
        name: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("No agent is declared as `{}`.", api::excerpt(.0))]
    UnknownAgent(String),
    #[error("An agent named `{}` is already declared.", api::excerpt(.0))]
    AgentExists(String),
    #[error(transparent)]
    Yaml(#[from] yaml::EditError),
    #[error("the result was not exactly what was meant")]
    Unproven,
}

impl Edit {
    pub fn agent(&self) -> &str {
        match self {
            Self::ChangeAgent { agent: name, .. }
            | Self::AddAgent { name, .. }
            | Self::RenameAgent { name, .. }
            | Self::RemoveAgent { name }
            | Self::MakeDefault { name } => name,
        }
    }

    /// The edited text. Pass it to `prove` before it is committed.
    pub fn apply(&self, document: &Document) -> Result<String, EditError> {
        let name = self.agent();
        let agent = document.get(&[keys::AGENTS, name]).filter(|_| crate::is_valid_name(name));
        let mut changes = Vec::new();
        match (self, agent) {
            (Self::AddAgent { .. }, Some(_)) => return Err(EditError::AgentExists(name.into())),
            (Self::AddAgent { description, .. }, None) => {
                let description = description.iter().map(|text| (keys::DESCRIPTION.into(), Value::Text(text.clone())));
                let entries = description.chain([(keys::PERMISSIONS.into(), Value::List(Vec::new()))]);
                changes.push((vec![keys::AGENTS, name], Change::Set(Value::Map(entries.collect()))));
            }
            (_, None) => return Err(EditError::UnknownAgent(name.into())),
            (Self::RenameAgent { to, .. }, Some(_)) if document.get(&[keys::AGENTS, to]).is_some() => {
                return Err(EditError::AgentExists(to.clone()));
            }
            (Self::RenameAgent { to, .. }, Some(_)) => return rename::apply(document, name, to),
            (Self::RemoveAgent { .. }, Some(_)) => {
                changes.push((vec![keys::AGENTS, name], Change::Remove));
                if is_default(document, name) {
                    changes.push((vec![keys::DEFAULT_AGENT], Change::Remove));
                }
            }
            (Self::MakeDefault { .. }, Some(_)) if is_default(document, name) => {}
            (Self::MakeDefault { .. }, Some(_)) => {
                changes.push((vec![keys::DEFAULT_AGENT], Change::Set(Value::Text(name.into()))))
            }
            (Self::ChangeAgent { grants, enabled, description, .. }, Some(agent)) => {
                if let Some(text) = description.as_ref().filter(|text| **text != description_of(agent)) {
                    let change = if text.is_empty() { Change::Remove } else { Change::Set(Value::Text(text.clone())) };
                    changes.push((vec![keys::AGENTS, name, keys::DESCRIPTION], change));
                }
                if let Some(enabled) = enabled
                    .filter(|enabled| Some(*enabled) != agent.get(keys::ENABLED).map_or(Some(true), Node::as_bool))
                {
                    changes.push((vec![keys::AGENTS, name, keys::ENABLED], Change::Set(Value::Flag(enabled))));
                }
                for (kind, wanted) in grants {
                    let planned = plan_grant(agent, *kind, wanted).into_iter();
                    changes.extend(planned.map(|(key, change)| (vec![keys::AGENTS, name, key], change)));
                }
            }
        }
        let Some(((path, first), rest)) = changes.split_first() else {
            return Ok(document.text().to_owned());
        };
        let edited = rest
            .iter()
            .try_fold(document.edit(path, first)?, |text, (path, change)| Document::parse(&text)?.edit(path, change));
        Ok(edited?)
    }

    /// Checks, on the result read anew, that the edit took and that every other value is as it was.
    pub fn prove(&self, before: &Document, after: &Parsed) -> Result<(), EditError> {
        let name = self.agent();
        let document = &after.document;
        let agent = after.manifest.agents.get(name);
        let took = match self {
            Self::ChangeAgent { enabled: Some(enabled), .. } if agent.is_none_or(|agent| agent.enabled != *enabled) => {
                false
            }
            Self::RenameAgent { to, .. } => {
                return rename::is_proven(before, after, name, to).then_some(()).ok_or(EditError::Unproven);
            }
            Self::ChangeAgent { grants, description, .. } => document.get(&[keys::AGENTS, name]).is_some_and(|agent| {
                description.iter().all(|text| *text == description_of(agent))
                    && grants.iter().all(|(kind, wanted)| reads_as(&read_grant(agent, *kind), *kind, wanted))
            }),
            Self::AddAgent { description, .. } => {
                agent.is_some_and(|agent| agent.description == *description && agent.declared == Default::default())
            }
            Self::RemoveAgent { .. } => agent.is_none() && !is_default(document, name),
            Self::MakeDefault { .. } => is_default(document, name),
        };
        let paths = self.paths(before);
        // An entry that the two parsers already read differently is no fault of this edit.
        let is_confirmed = paths.iter().all(|path| document.is_confirmed(path) || !before.is_confirmed(path));
        (took && is_confirmed && before.same_outside(document, &paths)).then_some(()).ok_or(EditError::Unproven)
    }

    /// Whether what this edit would overwrite differs between where it began and the present.
    pub fn conflicts(&self, base: &Document, present: &Document) -> bool {
        let path = [keys::AGENTS, self.agent()];
        match (self, base.get(&path), present.get(&path)) {
            (Self::ChangeAgent { grants, enabled, description, .. }, Some(old), Some(new)) => {
                // What either list of calls gives depends on the other.
                let rests_on = |kind: GrantKind| {
                    grants.iter().any(|(edited, _)| *edited == kind || edited.is_of_calls() && kind.is_of_calls())
                };
                description.is_some() && description_of(old) != description_of(new)
                    || enabled.is_some() && old.get(keys::ENABLED) != new.get(keys::ENABLED)
                    || GrantKind::ALL
                        .into_iter()
                        .any(|kind| rests_on(kind) && read_grant(old, kind) != read_grant(new, kind))
            }
            (Self::MakeDefault { .. }, Some(_), Some(_)) => {
                base.get(&[keys::DEFAULT_AGENT]) != present.get(&[keys::DEFAULT_AGENT])
            }
            (_, old, new) => old != new,
        }
    }

    /// Every value that the edit may change.
    fn paths(&self, before: &Document) -> Vec<Vec<&str>> {
        let name = self.agent();
        match self {
            Self::ChangeAgent { grants, enabled, description, .. } => grants
                .iter()
                .flat_map(|(kind, _)| spellings(*kind))
                .chain(enabled.map(|_| keys::ENABLED))
                .chain(description.as_ref().map(|_| keys::DESCRIPTION))
                .map(|key| vec![keys::AGENTS, name, key])
                .collect(),
            Self::RemoveAgent { .. } if is_default(before, name) => {
                vec![vec![keys::AGENTS, name], vec![keys::DEFAULT_AGENT]]
            }
            Self::AddAgent { .. } | Self::RemoveAgent { .. } | Self::RenameAgent { .. } => {
                vec![vec![keys::AGENTS, name]]
            }
            Self::MakeDefault { .. } => vec![vec![keys::DEFAULT_AGENT]],
        }
    }
}

fn is_default(document: &Document, name: &str) -> bool {
    document.get(&[keys::DEFAULT_AGENT]).is_some_and(|default| default.label() == name)
}

fn description_of(agent: Node<'_>) -> &str {
    agent.get(keys::DESCRIPTION).and_then(Node::as_str).unwrap_or_default().trim()
}

fn spellings(kind: GrantKind) -> Vec<&'static str> {
    match kind {
        GrantKind::Permissions => vec![keys::PERMISSIONS, keys::OLD_PERMISSIONS],
        _ => vec![keys::of_grant(kind)],
    }
}

fn read_grant(agent: Node, kind: GrantKind) -> Written {
    grant::read(kind, &agent.entries().unwrap_or_default(), "", &mut Issues::default())
}

fn reads_as(written: &Written, kind: GrantKind, wanted: &Grant) -> bool {
    match wanted {
        Grant::All => *written == Written { grant: Grant::All, ..Written::default() },
        Grant::Only(entries) => *written == Written::from_entries(kind, entries.iter().map(Cow::from)),
    }
}

/// The fewest changes to an agent's keys that make one grant read as `wanted`.
fn plan_grant(agent: Node, kind: GrantKind, wanted: &Grant) -> Vec<(&'static str, Change)> {
    let key = keys::of_grant(kind);
    let is_right = |node: Node| reads_as(&Written::from_node(kind, node), kind, wanted);
    let present: Vec<_> = spellings(kind).into_iter().filter_map(|key| Some((key, agent.get(key)?))).collect();
    if present.iter().all(|(_, node)| is_right(*node)) && (!present.is_empty() || *wanted == Grant::NONE) {
        return Vec::new();
    }
    let mut changes = match present.as_slice() {
        [_, (old_key, _)] => vec![(*old_key, Change::Remove)],
        [(old_key, _)] if *old_key != key => vec![(*old_key, Change::RenameKey(key.into()))],
        _ => Vec::new(),
    };
    let current = present.first().map(|(_, node)| *node);
    if current.is_some_and(is_right) {
        return changes;
    }

    let entries: IndexSet<_> = wanted.listed().iter().map(|entry| grant::tidied(kind, entry.into())).collect();
    match (wanted, current.and_then(Node::items)) {
        (Grant::All, _) => changes.push((key, Change::Set(Value::Text("all".into())))),
        (Grant::Only(_), None) => {
            changes.push((key, Change::Set(Value::List(entries.into_iter().map(String::from).collect()))))
        }
        (Grant::Only(_), Some(items)) => {
            let items: Vec<_> = items.map(|item| grant::tidied(kind, entry_text(item))).collect();
            let listed: HashSet<&str> = items.iter().map(AsRef::as_ref).collect();
            let added: Vec<_> = entries
                .iter()
                .filter(|entry| !listed.contains(entry.as_ref()))
                .map(|entry| entry.to_string())
                .collect();
            let dropped: Vec<_> = (0..items.len()).filter(|position| !entries.contains(&*items[*position])).collect();
            // Adding comes first, so that the list keeps its style even if every old entry goes.
            changes.extend((!added.is_empty()).then_some((key, Change::Append(added))));
            changes.extend((!dropped.is_empty()).then_some((key, Change::RemoveItems(dropped))));
        }
    }
    changes
}
