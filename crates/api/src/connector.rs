//! Connectors, and people's own connections. No answer here holds a secret.

use crate::wire;
use policy::Protocol;
use serde::{Deserialize, Deserializer};

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ConnectionKind {
        Account,
        ProviderKey,
        Computer,
    }

    pub struct Connector {
        pub slug: String,
        /// Null for a shared connector.
        pub kind: Option<ConnectionKind>,
        pub url: String,
        pub protocol: Protocol,
        /// The header that carries its credential. Null if it has none.
        pub header: Option<String>,
        pub oauth2: Option<OAuthClient>,
        /// Why its OAuth credential gives no token.
        pub failure: Option<String>,
        pub timeout_seconds: Option<u32>,
        pub limit: Option<CallLimit>,
        /// Those that may call it, or a part of it.
        pub agents: Vec<String>,
        /// Those of `agents` that are switched off or suspended.
        #[serde(default)]
        pub inactive_agents: Vec<String>,
    }

    pub struct ConnectorDetail {
        #[serde(flatten)]
        pub connector: Connector,
        /// As it last listed them.
        pub tools: Vec<ToolWithCallers>,
        /// What a review of `tools` must name.
        pub version: String,
    }

    pub struct Tool {
        pub name: String,
        /// Its first 1,000 characters.
        pub description: String,
        /// The upstream's own word, which nothing checks.
        pub hint: Option<ToolHint>,
        /// Since someone last looked.
        pub news: Option<ToolNews>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ToolHint {
        ReadOnly,
        Destructive,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ToolNews {
        Added,
        Changed,
    }

    pub struct ToolWithCallers {
        #[serde(flatten)]
        pub tool: Tool,
        /// The first 20 agents that may call it, of those that the caller may see.
        pub allowed: Vec<String>,
        /// And the first 20 that must ask.
        pub asking: Vec<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ToolsReview {
        pub version: String,
    }

    pub struct ConnectorTest {
        pub works: bool,
        pub detail: String,
    }

    /// For each agent.
    #[derive(Copy)]
    #[serde(deny_unknown_fields)]
    pub struct CallLimit {
        pub calls: u32,
        pub per: Period,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Period {
        Minute,
        Hour,
        Day,
    }

    /// A setting that is left out stays as it is, and null removes one.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ConnectorPut {
        pub url: String,
        /// If absent, the present one stays, unless the URL changes.
        pub credential: Option<ConnectorCredential>,
        pub protocol: Option<Protocol>,
        /// How long nothing may move in a call.
        #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "openapi", schema(value_type = Option<u32>))]
        pub timeout_seconds: Option<Option<u32>>,
        #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "openapi", schema(value_type = Option<CallLimit>))]
        pub limit: Option<Option<CallLimit>>,
    }

    /// Either `header` and `value`, or `oauth2`.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ConnectorCredential {
        pub header: Option<String>,
        pub value: Option<String>,
        pub oauth2: Option<OAuthPut>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct OAuthPut {
        pub token_url: String,
        /// With it, a person connects in the panel. Without it, the client's own credentials are used.
        pub authorization_url: Option<String>,
        pub client_id: String,
        /// If absent, the present one stays, unless an address or the client changes.
        pub client_secret: Option<String>,
        #[serde(default)]
        pub scopes: Vec<String>,
    }

    pub struct OAuthClient {
        pub token_url: String,
        pub authorization_url: Option<String>,
        pub client_id: String,
        pub scopes: Vec<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ConnectionPut {
        pub kind: ConnectionKind,
        /// For an account, by default that of the shared connector of this slug.
        pub url: Option<String>,
        pub credential: HeaderCredential,
        /// By default as it is, or that of the shared connector of this slug.
        pub protocol: Option<Protocol>,
    }

    #[serde(deny_unknown_fields)]
    pub struct HeaderCredential {
        pub header: String,
        pub value: String,
    }
}

/// Tells a null from a field that is left out.
fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl From<HeaderCredential> for ConnectorCredential {
    fn from(HeaderCredential { header, value }: HeaderCredential) -> Self {
        Self { header: Some(header), value: Some(value), oauth2: None }
    }
}

impl Period {
    pub const ALL: [Self; 3] = [Self::Minute, Self::Hour, Self::Day];

    pub fn key(self) -> &'static str {
        ["minute", "hour", "day"][self as usize]
    }

    pub fn seconds(self) -> i64 {
        [60, 3_600, 86_400][self as usize]
    }
}

impl CallLimit {
    pub fn in_words(self) -> String {
        format!("{} per {}", crate::count(self.calls as usize, "call"), self.per.key())
    }
}

impl ConnectionKind {
    pub const ALL: [(Self, &str, &str); 3] = [
        (Self::Account, "account", "Account at a connector"),
        (Self::ProviderKey, "provider_key", "Provider key"),
        (Self::Computer, "computer", "Computer"),
    ];

    pub fn key(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn label(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, known, _)| *known == key).map(|(kind, ..)| kind)
    }
}

impl Connector {
    /// What its forms show, and so could put back.
    pub fn settings(&self) -> impl serde::Serialize {
        (&self.url, self.protocol, self.timeout_seconds, self.limit, &self.oauth2)
    }
}
