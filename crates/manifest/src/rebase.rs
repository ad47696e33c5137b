//! Makes an edit that began from an older manifest on the present one, so that what others did meanwhile stays.

use crate::grant::Written;
use crate::{Agent, Edit, Files, Manifest, Parsed, Revision, WrittenBy, revise};
use api::{Code, Problem};
use policy::{Grant, GrantKind};
use std::borrow::Cow;

/// One grant of `present`, with the ticks that turned that of `base` into `edited`.
pub fn rebase_grant(kind: GrantKind, base: &Agent, edited: &Grant, present: &Agent) -> Grant {
    let edited = match edited {
        Grant::All => Written { grant: Grant::All, ..Written::default() },
        Grant::Only(entries) => Written::from_entries(kind, entries.iter().map(Cow::from)),
    };
    let granted = rebase_list(kind, base.declared.grant(kind), &edited.grant, present.declared.grant(kind));
    let [was_ignored, is_ignored] = [base, present].map(|agent| Grant::only(ignored_in(agent, kind).into()));
    listing(granted, is_ignored.with_edit(&was_ignored, &Grant::only(edited.ignored)).listed())
}

/// A change of the manifest that is one edit of one agent, and nothing else.
pub struct Proposal {
    name: String,
    base: Agent,
    proposed: Agent,
}

impl Proposal {
    /// `None` unless such an edit of `base` gives `proposed`, byte for byte.
    pub fn between(base: &Files, proposed: &Files) -> Option<Self> {
        let before = Parsed::new(base.root()).ok()?;
        let after = Manifest::read(proposed.root()).ok()?;
        let proposal = after.agents.iter().find_map(|(name, new)| {
            let old = before.manifest.agents.get(name)?;
            let [was, is] =
                [old, new].map(|agent| (agent.enabled, &agent.description, &agent.declared, &agent.ignored));
            (was != is).then(|| Self { name: name.clone(), base: old.clone(), proposed: new.clone() })
        })?;
        let text = proposal.edit_of(&proposal.base).apply(&before.document).ok()?;
        (text == proposed.root()).then_some(proposal)
    }

    /// `manifest` is what `files` declare.
    pub fn apply(&self, files: &Files, manifest: &Manifest) -> Result<Files, Problem> {
        let conflict = |cause: &str| {
            Code::MergeConflict
                .because(format!("`{}` {cause} since this was proposed. Close it, or propose it anew.", self.name))
        };
        let present = manifest.agents.get(&self.name).ok_or_else(|| conflict("has been removed or renamed"))?;
        let descriptions = [&self.base.description, &self.proposed.description];
        if descriptions[0] != descriptions[1] && !descriptions.contains(&&present.description) {
            return Err(conflict("has got another description"));
        }
        let revision = Revision::Edit { edit: self.edit_of(present), base: None };
        Ok(revise(files, manifest, &revision, WrittenBy::Person)?.files)
    }

    fn edit_of(&self, present: &Agent) -> Edit {
        let Self { name, base, proposed } = self;
        let grant = |kind| {
            let edited = Some(as_listed(proposed, kind)).filter(|edited| *edited != as_listed(base, kind))?;
            Some((kind, rebase_grant(kind, base, &edited, present)))
        };
        Edit::ChangeAgent {
            agent: name.clone(),
            grants: GrantKind::ALL.into_iter().filter_map(grant).collect(),
            enabled: (proposed.enabled != base.enabled).then_some(proposed.enabled),
            description: (proposed.description != base.description)
                .then(|| proposed.description.clone().unwrap_or_default()),
        }
    }
}

fn as_listed(agent: &Agent, kind: GrantKind) -> Grant {
    listing(agent.declared.grant(kind).clone(), ignored_in(agent, kind))
}

fn ignored_in(agent: &Agent, kind: GrantKind) -> &[String] {
    if kind == GrantKind::Permissions { &agent.ignored } else { &[] }
}

/// As an edit names a grant: with the entries that are listed in vain.
fn listing(granted: Grant, ignored: &[String]) -> Grant {
    match granted {
        _ if ignored.is_empty() => granted,
        Grant::All => Grant::only([&[Grant::WILDCARD.into()], ignored].concat()),
        Grant::Only(names) => Grant::only([&names, ignored].concat()),
    }
}

/// The list that `is` now, with the ticks that turned what it `was` into `edited`.
pub fn rebase_list(kind: GrantKind, was: &Grant, edited: &Grant, is: &Grant) -> Grant {
    if was == is {
        return edited.clone();
    }
    match (kind, is.with_edit(was, edited)) {
        (GrantKind::AskFirst, _) if *is == Grant::All && *was != Grant::All => Grant::All,
        // Each side has said what must still ask.
        (GrantKind::AskFirst, _) if *was == Grant::All && *edited != Grant::All => Grant::only(
            is.listed().iter().chain(edited.listed().iter().filter(|entry| !is.covers(entry))).cloned().collect(),
        ),
        // Narrowing a connector must not bring back a part of it that someone has taken away since.
        (GrantKind::Connectors, Grant::Only(entries)) => {
            let left_of = |entry: &String| {
                if was.contains_entry(entry) { is.share_of(entry).collect() } else { vec![entry.clone()] }
            };
            Grant::Only(indexmap::IndexSet::<_>::from_iter(entries.iter().flat_map(left_of)).into_iter().collect())
        }
        (_, merged) => merged,
    }
}
