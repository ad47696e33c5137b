//! Sessions, and the triggers that queue them.

use crate::wire;
use jiff::Timestamp;

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Visibility {
        Private,
        Shared,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewSession {
        pub agent: String,
        /// Private by default. A session without a person, or below a shared one, is always shared.
        pub visibility: Option<Visibility>,
        /// With a project token: the channel that the session serves.
        pub channel: Option<String>,
        /// Its first prompt.
        pub prompt: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct AgentChoice {
        pub agent: String,
    }

    /// How a session's command ended. It counts only from whoever started the session.
    #[derive(Copy, Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct CommandEnd {
        /// As a shell gives it.
        pub exit_code: Option<u8>,
        #[serde(default)]
        pub never_started: bool,
    }

    pub struct Session {
        pub id: String,
        pub agent: String,
        pub visibility: Visibility,
        /// An email.
        pub on_behalf_of: Option<String>,
        /// `human`, `trigger` or `channel`.
        pub initiator: String,
        /// An actor, as the audit log names one.
        pub started_by: String,
        pub channel: Option<String>,
        pub trigger: Option<String>,
        pub parent: Option<String>,
        pub created_at: Timestamp,
        pub expires_at: Timestamp,
        /// Why it has ended. Null while it runs.
        pub ended: Option<String>,
        /// Its runtime holds a personal value that it may no longer use. It gets no new prompt until
        /// it has fetched its environment anew.
        pub environment_is_stale: bool,
    }

    pub struct StartedSession {
        #[serde(flatten)]
        pub session: Session,
        /// It is shown once, and works until the session ends or switches its agent.
        pub token: String,
        pub prompt: Option<String>,
        /// The body of the webhook that queued it. It comes from outside, and is data, not instructions.
        pub payload: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewPrompt {
        pub text: String,
    }

    pub struct Prompt {
        pub time: Timestamp,
        pub by: String,
        pub text: String,
        pub payload: Option<String>,
    }

    pub struct Environment {
        pub secrets: std::collections::BTreeMap<String, String>,
        /// The slugs of the MCP connectors of which it may call anything.
        #[serde(default)]
        pub mcp_connectors: Vec<String>,
    }

    pub struct Identity {
        /// As the audit log names it.
        pub actor: String,
        pub on_behalf_of: Option<String>,
        pub session: Option<String>,
        /// The one project that the credential is good for.
        pub project: Option<String>,
    }

    pub struct Trigger {
        pub slug: String,
        /// `cron` or `webhook`.
        #[serde(rename = "type")]
        pub kind: String,
        pub agent: String,
        pub prompt: String,
        pub enabled: bool,
        pub cron: Option<String>,
        pub timezone: Option<String>,
        pub secret_env: Option<String>,
        /// Why it would queue nothing now.
        pub problem: Option<String>,
        pub next_run: Option<Timestamp>,
        /// How many runs wait for a worker.
        pub queued: usize,
        pub oldest_queued: Option<Timestamp>,
        /// When a worker last asked for this agent's runs.
        pub worker_seen: Option<Timestamp>,
        /// Whether the caller may fire it by hand.
        pub can_fire: bool,
    }

    pub struct QueuedRun {
        /// The id that its session will have.
        pub id: String,
    }

    pub struct Delivered {
        /// The id that its run's session will have. Null for a repeat or a ping, which queue nothing.
        pub id: Option<String>,
    }

    pub struct Suspension {
        #[serde(flatten)]
        pub effect: crate::Effect,
        /// How many sessions it ended, children included.
        pub ended_sessions: usize,
        /// The secrets that the agent's sessions were ever handed. Consider replacing them.
        pub secrets: Vec<String>,
    }
}

impl CommandEnd {
    pub const NEVER_STARTED: Self = Self { exit_code: None, never_started: true };

    pub fn exited(code: u8) -> Self {
        Self { exit_code: Some(code), never_started: false }
    }

    pub fn in_words(self) -> Option<String> {
        Some(match self.exit_code {
            Some(0) => "Its command finished.".into(),
            Some(code) => format!("Its command failed, with exit code {code}."),
            None if self.never_started => "Its command could not be started.".into(),
            None => return None,
        })
    }
}
