//! Who gains and who loses what by a change of the manifest.

use super::Succession;
use super::prepare::Prepared;
use crate::Result;
use crate::insight::effect::with_runners;
use crate::kernel::door::Acting;
use crate::kernel::snapshot::{Project, Runners, Snapshot, now};
use api::{AgentChange, ManifestEffect};
use manifest::Manifest;
use policy::{Abridged, AccessChange, Account, OwnerId, ProjectFacts, Transition};
use std::sync::Arc;

/// A project as a commit would leave it.
pub struct Outlook {
    pub project: Project,
    access: Vec<AgentChange>,
    more_agents: usize,
}

impl Outlook {
    /// It takes as long as the two manifests are large.
    pub fn new(snapshot: &Snapshot, old: &Project, after: &Arc<Manifest>, succession: &Succession) -> Self {
        let new = succession.applied_to(old, after);
        let change_of = |name: &str| {
            let [before, after] = [old, &new].map(|side| {
                side.tip.manifest.agents.get(name).map(|agent| agent.access(None).under(snapshot.ceiling(side, name)))
            });
            let apps = old.apps.values().zip(new.apps.values()).filter(|_| old.apps_enabled);
            AccessChange::at_gates(
                name,
                before,
                after,
                apps.map(|(old, new)| (old.slug.as_str(), [old.gate_for(name), new.gate_for(name)])),
            )
        };
        let abridged = match &succession.rename {
            Some(rename) => {
                Abridged::of([AccessChange { transition: Transition::Renamed, ..AccessChange::nothing(&rename.to) }])
            }
            None => Abridged::of(manifest::access_changes(
                &old.tip.manifest,
                after,
                |secret| old.has_secret(OwnerId::PROJECT, secret),
                change_of,
            )),
        };
        let mut runners = Runners::new(snapshot, now());
        let describe = |change: AccessChange| AgentChange {
            inherits: succession.heirs.get(&change.agent).cloned(),
            ..with_runners(&mut runners, &new, change)
        };
        let access = abridged.changes.into_iter().map(describe).collect();
        Self { project: new, access, more_agents: abridged.more_agents }
    }

    /// For a commit that has landed or never will.
    pub fn of_access_alone(&self) -> ManifestEffect {
        ManifestEffect { access: self.access.clone(), more_agents: self.more_agents, endings: Vec::new() }
    }

    pub fn effect(&self, acting: &Acting) -> ManifestEffect {
        let stops = |agent: &AgentChange| {
            matches!(agent.change.transition, Transition::Removed | Transition::SwitchedOff | Transition::Renamed)
        };
        let may_end_any = self.more_agents > 0 || self.access.iter().any(stops);
        let endings = if may_end_any { acting.endings_under(&self.project) } else { Vec::new() };
        ManifestEffect { endings, ..self.of_access_alone() }
    }
}

/// If it fails, that is told only after the caller's authority has been checked.
pub fn outlook_from(snapshot: Arc<Snapshot>, project: Arc<Project>) -> impl FnOnce(&Prepared) -> Result<Outlook> {
    move |prepared| {
        let succession = Succession::of(&snapshot, &project, &prepared.manifest, prepared.rename.as_ref())?;
        Ok(Outlook::new(&snapshot, &project, &prepared.manifest, &succession))
    }
}
