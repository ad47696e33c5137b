//! The one shape of every error.

use crate::{Issue, wire};
use std::fmt;

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Code {
        BadInput,
        Unauthenticated,
        AgentScopeInsufficient,
        AgentCeilingInsufficient,
        AgentHumanOnlyAction,
        AgentNotAccessible,
        AgentGrantEscalation,
        AgentSuspended,
        AppAccessDenied,
        ApprovalRequired,
        ProjectRoleInsufficient,
        AccountRoleInsufficient,
        FeatureDisabled,
        CrossSiteRequest,
        NotFound,
        MethodNotAllowed,
        RequestTimeout,
        AlreadyExists,
        InUse,
        LastOwner,
        BuiltInRole,
        EditConflict,
        SessionEnded,
        TriggerDisabled,
        Replayed,
        RefRefused,
        MergeConflict,
        NotOpen,
        RuntimeOffline,
        PreconditionFailed,
        TooLarge,
        ManifestInvalid,
        /// The manifest is written in a way that can't be edited without touching something else.
        EditUnsupported,
        RuntimeRefused,
        TooManyTries,
        UpstreamFailed,
        Unavailable,
        #[serde(rename = "CR_GOVERNANCE_UNVERIFIED")]
        GovernanceUnverified,
        UpstreamTimeout,
    }

    pub struct Problem {
        pub code: Code,
        pub message: String,
        /// The input that it concerns.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub field: Option<Box<str>>,
        /// With a 403: the permission or operation that was checked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub action: Option<Box<str>>,
        /// With a 403: what would let it through.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub fix: Option<Box<str>>,
        /// With a 403: the screen for that fix.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub fix_url: Option<Box<str>>,
        /// Past a connector's limit: the seconds until it starts anew.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
        pub retry_after: Option<std::num::NonZeroU32>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub issues: Vec<Issue>,
    }
}

impl Code {
    pub fn status(self) -> u16 {
        match self {
            Self::BadInput | Self::RefRefused => 400,
            Self::Unauthenticated => 401,
            Self::AgentScopeInsufficient
            | Self::AgentCeilingInsufficient
            | Self::AgentHumanOnlyAction
            | Self::AgentNotAccessible
            | Self::AgentGrantEscalation
            | Self::AgentSuspended
            | Self::AppAccessDenied
            | Self::ApprovalRequired
            | Self::ProjectRoleInsufficient
            | Self::AccountRoleInsufficient
            | Self::FeatureDisabled
            | Self::CrossSiteRequest => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::RequestTimeout => 408,
            Self::AlreadyExists
            | Self::InUse
            | Self::LastOwner
            | Self::BuiltInRole
            | Self::EditConflict
            | Self::SessionEnded
            | Self::TriggerDisabled
            | Self::MergeConflict
            | Self::NotOpen
            | Self::RuntimeOffline
            | Self::Replayed => 409,
            Self::PreconditionFailed => 412,
            Self::TooLarge => 413,
            Self::ManifestInvalid | Self::EditUnsupported | Self::RuntimeRefused => 422,
            Self::TooManyTries => 429,
            Self::UpstreamFailed => 502,
            Self::Unavailable | Self::GovernanceUnverified => 503,
            Self::UpstreamTimeout => 504,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Problem {
        Problem {
            code: self,
            message: message.into(),
            field: None,
            action: None,
            fix: None,
            fix_url: None,
            retry_after: None,
            issues: Vec::new(),
        }
    }
}

impl std::str::FromStr for Code {
    type Err = serde::de::value::Error;

    fn from_str(code: &str) -> Result<Self, Self::Err> {
        serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(code))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl Problem {
    pub fn bad_field(field: &str, message: impl Into<String>) -> Self {
        Code::BadInput.because(message).at(field)
    }

    #[must_use]
    pub fn at(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    #[must_use]
    pub fn with_fix(self, action: &str, fix: &str, fix_url: &str) -> Self {
        Self { action: Some(action.into()), fix: Some(fix.into()), fix_url: Some(fix_url.into()), ..self }
    }

    #[must_use]
    pub fn with_issues(self, issues: Vec<Issue>) -> Self {
        Self { issues, ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
