//! Projects and their manifest.

use crate::{Issue, ManifestEffect, RoleRef, wire};
use policy::PermissionSet;

wire! {
    pub struct Project {
        pub slug: String,
        pub name: String,
        pub features: Features,
        /// The tip of the default branch. Null while the project is empty.
        pub commit: Option<String>,
        pub agents: usize,
        pub manifest_errors: usize,
        pub manifest_warnings: usize,
        /// The role that caps agents without a ceiling of their own.
        pub default_ceiling: Option<RoleRef>,
        /// What the caller holds here.
        pub permissions: PermissionSet,
    }

    #[derive(Copy, Default)]
    #[serde(deny_unknown_fields)]
    pub struct Features {
        pub apps: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewProject {
        pub slug: String,
        pub name: String,
        /// The text of `beeuni.yaml`.
        pub manifest: Option<String>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ProjectPatch {
        pub name: Option<String>,
        pub features: Option<Features>,
    }

    pub struct ManifestFile {
        pub commit: Option<String>,
        pub text: String,
        pub issues: Vec<Issue>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ManifestPut {
        pub text: String,
        /// The commit that `text` started from. Null for an empty project.
        pub base: Option<String>,
        pub message: Option<String>,
        /// Answers what would happen, and commits nothing.
        #[serde(default)]
        pub dry_run: bool,
    }

    /// What a write to the manifest did, or with `dry_run` would do.
    pub struct Saved {
        /// The new tip; the present one if nothing was committed.
        pub commit: Option<String>,
        /// Whether the file differs from before.
        pub changed: bool,
        /// The commit message, made from the change if none was given.
        pub message: String,
        /// A unified diff of `beeuni.yaml`.
        pub diff: String,
        #[serde(flatten)]
        pub effect: ManifestEffect,
        /// Newly granted connectors, secrets and Apps that the project doesn't have.
        pub missing: Vec<policy::Item>,
        /// Newly granted secrets that sign a webhook, and so go to no session.
        #[serde(default)]
        pub withheld: Vec<String>,
        /// The issues that remain.
        pub issues: Vec<Issue>,
    }
}
