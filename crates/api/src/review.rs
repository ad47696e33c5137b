//! Change requests, and an agent's history.

use crate::{AgentPatch, Crowd, Issue, ManifestEffect, Problem, wire};
use jiff::Timestamp;
use policy::GrantKind;
use policy::Item;
use policy::{AccessChange, PermissionSet};

wire! {
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum ChangeRequestState {
        Open,
        Merged,
        Closed,
    }

    pub struct ChangeRequest {
        pub number: i64,
        pub title: String,
        pub state: ChangeRequestState,
        /// Its branch. For a proposal or a diverted push, a ref that only Beeuni writes.
        pub head: String,
        pub head_commit: String,
        /// An actor, as the audit log names one.
        pub author: String,
        /// Who last moved its head, unless that was its author.
        pub pushed_by: Option<String>,
        pub created_at: Timestamp,
        /// Who merged or closed it.
        pub ended_by: Option<String>,
        pub merge_commit: Option<String>,
        /// Its page in the panel.
        pub url: String,
    }

    /// A change request with what its merge would do now, or did.
    pub struct Review {
        #[serde(flatten)]
        pub request: ChangeRequest,
        /// The commit of the default branch that it is compared with.
        pub base: Option<String>,
        #[serde(flatten)]
        pub effect: ManifestEffect,
        /// Who may run an agent that gains. Empty without `project.members.read`.
        pub gainers: Crowd,
        /// New agents that have no ceiling of their own.
        pub uncapped: Vec<String>,
        pub triggers: Vec<TriggerChange>,
        pub blueprints: Vec<BlueprintChange>,
        /// Those of the merged manifest.
        pub issues: Vec<Issue>,
        pub conflicts: Vec<String>,
        /// What its merge needs.
        pub needs: PermissionSet,
        /// Those of `needs` that the caller lacks.
        pub lacks: PermissionSet,
        /// What a merge by the caller would be answered. Null if it would go through.
        pub obstacle: Option<Problem>,
        /// The first 300.
        pub files: Vec<FileChange>,
        pub file_count: usize,
        pub comments: Vec<Comment>,
    }

    pub struct TriggerChange {
        pub slug: String,
        /// `added`, `removed` or `changed`.
        pub change: String,
        pub agent: String,
        pub prompt: String,
    }

    /// What an agent's bundle newly asks for, each in words.
    pub struct BlueprintChange {
        pub agent: String,
        pub version: String,
        pub secrets: Vec<String>,
        pub bindings: Vec<String>,
        /// What has an error is missing from the lists.
        pub errors: usize,
    }

    pub struct FileChange {
        pub path: String,
        /// `added`, `removed` or `changed`.
        pub change: String,
        /// Unified hunks. Null if it is binary or large, or the caller may not read it.
        pub patch: Option<String>,
    }

    pub struct Comment {
        pub author: String,
        pub time: Timestamp,
        pub text: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewComment {
        pub text: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewChangeRequest {
        pub title: String,
        /// A branch.
        pub head: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct Merge {
        /// The head that was reviewed.
        pub head_commit: String,
        /// The `base` that was reviewed. If given, the merge fails if the manifest has changed since. Without it,
        /// the merge fails if it would give more than the branch itself does.
        pub base: Option<String>,
    }

    pub struct Landed {
        pub commit: String,
        pub branch: String,
        /// Those that remain in the manifest, if the branch is the default one.
        pub issues: Vec<Issue>,
    }

    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct StateFilter {
        pub state: Option<ChangeRequestState>,
    }

    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct OnBranch {
        /// By default `main`.
        pub branch: Option<String>,
    }

    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct FilePut {
        /// For a session, by default its own. A new branch begins at the tip of `main`.
        pub branch: Option<String>,
        /// If given, the write fails unless the branch is still at this commit.
        pub base: Option<String>,
        pub message: Option<String>,
    }

    /// A commit of the default branch that changed an agent.
    pub struct AgentVersion {
        pub commit: String,
        /// As the commit itself says. The audit log has who landed it.
        pub author: String,
        pub time: Timestamp,
        pub subject: String,
        /// If it merged a change request.
        pub proposed: Option<Proposed>,
        /// Under the agent's present ceiling.
        pub change: AccessChange,
        /// What it newly declared, and no longer did, without gaining or losing it. The first 50 of each.
        #[serde(default)]
        pub declared_in_vain: Vec<Item>,
        #[serde(default)]
        pub undeclared_in_vain: Vec<Item>,
        /// If the commit renamed it.
        pub former_name: Option<String>,
        /// The patch that takes this change back and keeps later ones. Null if none does.
        pub revert: Option<AgentPatch>,
        /// The grants that `revert` leaves as they are, because a later commit replaced them whole.
        #[serde(default)]
        pub not_reverted: Vec<GrantKind>,
    }

    pub struct Proposed {
        /// An actor, as the audit log names one.
        pub by: String,
        pub change_request: i64,
    }
}

impl BlueprintChange {
    pub fn asks_for_more(&self) -> bool {
        !self.secrets.is_empty() || !self.bindings.is_empty()
    }

    /// A sentence, and then a line for each thing that it newly asks for.
    pub fn in_words(&self) -> (String, Vec<String>) {
        let asks = if self.asks_for_more() { "newly asks for:" } else { "asks for no further secret or binding." };
        let state = match self.errors {
            0 => format!("version {}", crate::excerpt(&self.version)),
            errors => format!("which has {}", crate::count(errors, "error")),
        };
        let lines = [("Secret", &self.secrets), ("Binding", &self.bindings)]
            .into_iter()
            .flat_map(|(kind, asked)| asked.iter().map(move |words| format!("{kind} {}", crate::excerpt(words))));
        (format!("The changed blueprint of {}, {state}, {asks}", self.agent), lines.collect())
    }
}

impl ChangeRequestState {
    pub const ALL: [Self; 3] = [Self::Open, Self::Merged, Self::Closed];

    pub fn key(self) -> &'static str {
        ["open", "merged", "closed"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["Open", "Merged", "Closed"][self as usize]
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.key() == key)
    }
}
