//! Why an agent or a person can do something, who else can, and what is worth fixing.

use crate::{Code, wire};

wire! {
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct CanQuery {
        /// An agent's name or an email, with or without `agent:` or `user:`.
        pub subject: String,
        /// A permission, `app:SLUG`, `connector:SLUG`, `secret:NAME`, or `agent:NAME` for running it.
        /// A connector's slug may be followed by a tool, or by a method and a path.
        pub target: String,
    }

    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct TargetQuery {
        /// A permission, `app:SLUG`, `connector:SLUG`, `secret:NAME`, or `agent:NAME` for running it.
        /// A connector's slug may be followed by a tool, or by a method and a path.
        pub target: String,
    }

    pub struct Explanation {
        pub subject: String,
        pub target: String,
        /// For a person and a secret or a connector: whether they get it by running an agent.
        pub allowed: bool,
        /// For a person: the agents that hold it and that they may run.
        #[serde(default)]
        pub through: Vec<String>,
        /// The answer as a sentence.
        pub summary: String,
        /// What the request would be refused with.
        pub code: Option<Code>,
        pub fix: Option<String>,
        pub fix_url: Option<String>,
        /// All of them, also those after the first that refuses.
        pub layers: Vec<Layer>,
    }

    pub struct Layer {
        pub name: String,
        pub passes: bool,
        pub detail: String,
        /// Where it is set.
        pub url: Option<String>,
    }

    /// An agent, a project token or a person that holds something.
    pub struct Holder {
        /// `agent:NAME`, `token:ID` or `user:EMAIL`.
        pub who: String,
        pub name: String,
        pub directly: bool,
        /// For an agent that may call only a part of a connector, or must ask first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub only: Option<String>,
        /// The agents that hold it, and that this person or token may run.
        pub through: Vec<String>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum FindingKind {
        EverythingUncapped,
        HighRiskForMany,
        EverySecret,
        ToolChanged,
        CeilingLeftBehind,
        AppClosed,
        NamesNothing,
    }

    pub struct Finding {
        pub kind: FindingKind,
        pub project: String,
        pub agent: String,
        pub message: String,
        pub fix: String,
        pub fix_url: String,
    }
}

impl FindingKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::EverythingUncapped => "Everything, no ceiling",
            Self::HighRiskForMany => "High risk, large group",
            Self::EverySecret => "Every secret",
            Self::ToolChanged => "Tool new or changed",
            Self::CeilingLeftBehind => "Ceiling left behind",
            Self::AppClosed => "App stays closed",
            Self::NamesNothing => "Names nothing",
        }
    }
}
