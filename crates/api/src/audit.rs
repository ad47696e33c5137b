use crate::wire;
use jiff::Timestamp;
use serde_json::Value;

wire! {
    pub struct Event {
        pub id: i64,
        pub time: Timestamp,
        /// The slug that the project had. Null for an account operation.
        pub project: Option<String>,
        /// `agent:NAME`, `user:EMAIL`, `token:ID`, `anonymous` or `operator`.
        pub actor: String,
        pub on_behalf_of: Option<String>,
        pub initiator: String,
        pub action: String,
        pub resource: String,
        pub session: Option<String>,
        /// The id of the token that was used, never its value.
        pub token: Option<String>,
        pub outcome: Outcome,
        /// Why it was denied.
        pub code: Option<String>,
        /// For a refusal, the screen that fixes it.
        pub fix_url: Option<String>,
        pub before: Value,
        pub after: Value,
        /// For a call of a connector.
        #[serde(default)]
        pub call: Option<LoggedCall>,
    }

    /// Never its query, body or arguments.
    #[derive(Default)]
    pub struct LoggedCall {
        /// HTTP's, or MCP's such as `tools/call`.
        pub method: String,
        pub path: Option<String>,
        pub tool: Option<String>,
        /// That of its answer. Null until that comes, and for a refusal.
        pub status: Option<u16>,
        /// How long the answer took to begin.
        pub ms: Option<u32>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Outcome {
        Allowed,
        Denied,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ExportFormat {
        Csv,
        Jsonl,
    }

    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct AuditQuery {
        pub actor: Option<String>,
        pub action: Option<String>,
        #[cfg_attr(feature = "openapi", param(inline))]
        pub outcome: Option<Outcome>,
        pub resource: Option<String>,
        pub session: Option<String>,
        pub since: Option<Timestamp>,
        pub until: Option<Timestamp>,
        /// From 1 to 1,000; 100 by default.
        pub limit: Option<usize>,
        /// The `next` of the page before.
        pub cursor: Option<String>,
    }
}

impl ExportFormat {
    /// Its `Content-Type` and `Content-Disposition`.
    pub fn headers(self) -> [(&'static str, &'static str); 2] {
        let (content_type, disposition) = match self {
            Self::Csv => ("text/csv; charset=utf-8", "attachment; filename=beeuni-audit.csv"),
            Self::Jsonl => ("application/jsonl", "attachment; filename=beeuni-audit.jsonl"),
        };
        [("content-type", content_type), ("content-disposition", disposition)]
    }
}

impl LoggedCall {
    /// `None` for an MCP message that calls no tool.
    pub fn as_call(&self) -> Option<policy::Call<'_>> {
        let route = self.path.as_deref().map(|path| policy::Call::Route { method: &self.method, path });
        self.tool.as_deref().map(policy::Call::Tool).or(route)
    }

    /// `resource` is that of its event. The answer names the tool or the route too.
    pub fn within(&self, resource: policy::ResourceName) -> policy::ResourceName {
        match (self.as_call(), resource) {
            (Some(call), policy::ResourceName::Connector(slug)) => policy::ResourceName::Connector(call.entry(&slug)),
            (_, resource) => resource,
        }
    }

    pub fn in_words(&self) -> String {
        let route = self.path.as_ref().map(|path| format!("{} {path}", self.method));
        let called = self.tool.clone().or(route).unwrap_or(self.method.clone());
        match self.status.zip(self.ms) {
            Some((status, ms)) => format!("{called} ({status}, {ms} ms)"),
            None => called,
        }
    }
}
