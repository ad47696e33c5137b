use crate::wire;

use policy::{CeilingSource, Declared, Grant, GrantKind, PermissionSet};

wire! {
    pub struct Agent {
        pub name: String,
        pub description: Option<String>,
        /// The folder of its bundle in the repository.
        pub blueprint: Option<String>,
        pub enabled: bool,
        pub suspended: bool,
        /// How many people may run it.
        pub runners: usize,
        /// Whether it is the project's `default_agent`.
        pub default: bool,
        pub declared: Declared,
        /// The key of the role that caps it. Null for the Default agent ceiling.
        pub ceiling: Option<String>,
        pub ceiling_name: String,
        pub ceiling_source: CeilingSource,
        pub effective: PermissionSet,
        /// Declared, but outside the ceiling.
        pub blocked: PermissionSet,
        /// Listed as permissions, but impossible to grant.
        pub ignored: Vec<String>,
        /// The first 30 of its other keys. They belong to its runtime, and Beeuni enforces none.
        #[serde(default)]
        pub runtime_keys: Vec<String>,
        /// Where `beeuni.yaml` declares it.
        pub line: usize,
        pub errors: usize,
        pub warnings: usize,
    }

    pub struct AgentInProject {
        pub project: String,
        #[serde(flatten)]
        pub agent: Agent,
    }


    /// Each grant that is given replaces the agent's present one.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AgentPatch {
        #[serde(alias = "beeuni_permissions")]
        pub permissions: Option<Grant>,
        pub connectors: Option<Grant>,
        pub secrets: Option<Grant>,
        pub apps: Option<Grant>,
        pub ask_first: Option<Grant>,
        pub enabled: Option<bool>,
        /// An empty one removes it.
        pub description: Option<String>,
        /// The commit that the edit started from.
        pub base: Option<String>,
        pub message: Option<String>,
        /// Answers what would happen, and commits nothing.
        #[serde(default)]
        pub dry_run: bool,
        /// Opens a change request in place of committing.
        #[serde(default)]
        pub propose: bool,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewAgent {
        pub name: String,
        pub description: Option<String>,
        /// Also lets the caller run it, which needs `project.members.manage`.
        #[serde(default)]
        pub let_me_run: bool,
        pub message: Option<String>,
        #[serde(default)]
        pub dry_run: bool,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AgentRename {
        /// The new name.
        pub name: String,
        /// The commit that the edit started from.
        pub base: Option<String>,
        pub message: Option<String>,
        /// Answers what would happen, and commits nothing.
        #[serde(default)]
        pub dry_run: bool,
    }

    /// How to commit an edit that has no body of its own.
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    #[serde(deny_unknown_fields)]
    pub struct CommitOptions {
        /// The commit that the edit started from.
        pub base: Option<String>,
        pub message: Option<String>,
        /// Answers what would happen, and commits nothing.
        #[serde(default)]
        pub dry_run: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct CeilingPut {
        pub role: String,
    }
}

impl Agent {
    pub fn can_start(&self) -> bool {
        self.enabled && !self.suspended
    }
}

impl AgentPatch {
    pub fn grants(&self) -> Vec<(GrantKind, Grant)> {
        let given = [&self.permissions, &self.connectors, &self.secrets, &self.apps, &self.ask_first];
        GrantKind::ALL.into_iter().zip(given).filter_map(|(kind, grant)| Some((kind, grant.clone()?))).collect()
    }
}

/// The name and email of an agent's commits.
pub fn agent_signature(agent: &str) -> (String, String) {
    (format!("{agent} (agent)"), format!("{agent}@agents.beeuni.invalid"))
}
