//! A change of the manifest in words: its diff, its commit message and its audit event.

use crate::Result;
use crate::insight::is_known_to_exist;
use crate::kernel::door::Acting;
use crate::kernel::snapshot::{Project, Tip};
use api::Problem;
use itertools::Itertools;
use manifest::{ChangedFile, Edit, FILE_NAME, Files, Manifest};
use policy::{Grant, GrantKind, Item};
use serde_json::{Map, Value, json};
use similar::TextDiff;
use std::time::Duration;

const LONGEST_MESSAGE: usize = 10_000;
/// An event spells out this many changed agents, and entries of their grants. Its two commits have the rest.
const MOST_AGENTS_IN_EVENT: usize = 100;
const MOST_ENTRIES_IN_EVENT: usize = 1_000;
/// Of the names that a change adds, this many are looked up.
const MOST_CHECKED: usize = 10_000;

pub fn diff(before: &Files, after: &Files) -> String {
    let of_file = |ChangedFile { path, before, after }| {
        // Past the time-out the diff is still right, only longer than it need be.
        let diff = TextDiff::configure().timeout(Duration::from_millis(300)).diff_lines(before, after);
        diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
    };
    before.changes(after).into_iter().map(of_file).collect()
}

pub fn checked_message(given: Option<String>) -> Result<Option<String>> {
    let Some(message) = given.map(|message| message.trim().replace("\r\n", "\n")).filter(|message| !message.is_empty())
    else {
        return Ok(None);
    };
    if message.chars().count() > LONGEST_MESSAGE
        || message.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'))
    {
        return Err(Problem::bad_field(
            "message",
            format!("A commit message has at most {LONGEST_MESSAGE} characters, and no control characters."),
        ));
    }
    Ok(Some(message))
}

pub fn subject(edit: Option<&Edit>, before: &Manifest, after: &Manifest) -> String {
    match edit {
        None => format!("Edit {FILE_NAME}"),
        Some(Edit::AddAgent { name, .. }) => format!("Add the agent {name}"),
        Some(Edit::RemoveAgent { name }) => format!("Remove the agent {name}"),
        Some(Edit::MakeDefault { name }) => format!("Make {name} the default agent"),
        Some(Edit::RenameAgent { name, to }) => format!("Rename the agent {name} to {to}"),
        Some(Edit::ChangeAgent { agent, grants, enabled, .. }) if grants.is_empty() => match enabled {
            Some(true) => format!("Switch {agent} on"),
            Some(false) => format!("Switch {agent} off"),
            None => format!("Describe {agent}"),
        },
        Some(Edit::ChangeAgent { agent, grants, .. }) => {
            let mut added = Vec::new();
            let mut removed = Vec::new();
            if let [Some(old), Some(new)] = [before, after].map(|side| Some(side.agents.get(agent)?.declared.calls())) {
                added.extend(new.beyond(&old));
                removed.extend(old.beyond(&new));
            }
            for (kind, _) in grants.iter().filter(|(kind, _)| !kind.is_of_calls()) {
                let [old, new] = [before, after]
                    .map(|side| side.agents.get(agent).map_or(&Grant::All, |agent| agent.declared.grant(*kind)));
                added.extend(Item::beyond(*kind, new, old));
                removed.extend(Item::beyond(*kind, old, new));
            }
            let is_partly_kept = |item: &Item| {
                item.kind.is_of_calls() && after.agents.get(agent).is_some_and(|agent| agent.access(None).reaches(item))
            };
            match (added.as_slice(), removed.as_slice()) {
                ([item], []) => format!("Grant {} to {agent}", item.label()),
                ([], [item]) if item.name != Grant::WILDCARD && !is_partly_kept(item) => {
                    format!("Take {} from {agent}", item.label())
                }
                ([_, ..], []) => format!("Widen the access of {agent}"),
                ([], [_, ..]) => format!("Narrow the access of {agent}"),
                _ => format!("Change the access of {agent}"),
            }
        }
    }
}

/// The before and after of an audit event: each commit, and the agents whose grants differ.
pub fn sides(before: &Tip, after: &Tip) -> (Value, Value) {
    fn grants<'t>(tip: &'t Tip, name: &str) -> Option<(bool, &'t policy::Declared)> {
        tip.manifest.agents.get(name).map(|agent| (agent.enabled, &agent.declared))
    }
    let names: Vec<_> = before.manifest.changed_agents(&after.manifest).take(MOST_AGENTS_IN_EVENT).collect();
    let side = |tip: &Tip| {
        let mut entries = 0;
        let mut agent = |name: &str| {
            let (enabled, declared) = grants(tip, name)?;
            entries += GrantKind::ALL.map(|kind| declared.grant(kind).listed().len()).iter().sum::<usize>();
            Some(json!({ "enabled": enabled, "declared": (entries <= MOST_ENTRIES_IN_EVENT).then_some(declared) }))
        };
        let agents: Map<_, _> = names.iter().map(|name| ((*name).clone(), agent(name).into())).collect();
        json!({ "commit": tip.commit, "default_agent": tip.manifest.default_agent, "agents": agents })
    };
    (side(before), side(after))
}

/// The newly granted names that name nothing, as a slip would. Only of kinds that the writer may list.
pub fn missing_names(acting: &Acting, project: &Project, after: &Manifest) -> Vec<Item> {
    let is_missing =
        |item: &Item| item.name != Grant::WILDCARD && is_known_to_exist(acting, project, item) == Some(false);
    newly_granted(&project.tip.manifest, after, is_missing)
}

pub fn withheld_secrets(before: &Manifest, after: &Manifest) -> Vec<String> {
    let signs_webhook = |item: &Item| item.kind == GrantKind::Secrets && after.webhook_secrets.contains(&item.name);
    newly_granted(before, after, signs_webhook).into_iter().map(|item| item.name).collect()
}

fn newly_granted(before: &Manifest, after: &Manifest, is_wanted: impl Fn(&Item) -> bool) -> Vec<Item> {
    let added = before
        .changed_agents(after)
        .filter_map(|name| Some((before.agents.get(name), after.agents.get(name)?)))
        .flat_map(|(old, new)| {
            GrantKind::ALL.into_iter().flat_map(move |kind| {
                Item::beyond(kind, new.declared.grant(kind), old.map_or(&Grant::NONE, |old| old.declared.grant(kind)))
            })
        });
    added.take(MOST_CHECKED).filter(is_wanted).unique_by(Item::label).take(MOST_AGENTS_IN_EVENT).collect()
}
