//! Secrets, connectors, Backends and files. No answer here holds a secret but `AdminKey`.

use crate::wire;
use jiff::Timestamp;

wire! {
    pub struct Secret {
        pub name: String,
        /// The caller's own.
        pub personal: bool,
        pub updated_at: Timestamp,
        /// It signs a webhook, so it goes to no session.
        pub signs_webhook: bool,
        /// The agents whose grant covers it.
        pub agents: Vec<String>,
        /// Those of `agents` that are switched off or suspended.
        #[serde(default)]
        pub inactive_agents: Vec<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct SecretPut {
        pub value: String,
        #[serde(default)]
        pub personal: bool,
    }

    #[derive(Copy, Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct OwnershipQuery {
        /// The caller's own, in place of the project's.
        #[serde(default)]
        pub personal: bool,
    }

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
        /// The header that carries its credential. Null if it has none.
        pub header: Option<String>,
        pub agents: Vec<String>,
        /// Those of `agents` that are switched off or suspended.
        #[serde(default)]
        pub inactive_agents: Vec<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ConnectorPut {
        pub url: String,
        /// If absent, the present one stays, unless the URL changes.
        pub credential: Option<HeaderCredential>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ConnectionPut {
        pub kind: ConnectionKind,
        /// For an account, by default that of the shared connector of this slug.
        pub url: Option<String>,
        pub credential: HeaderCredential,
    }

    #[serde(deny_unknown_fields)]
    pub struct HeaderCredential {
        pub header: String,
        pub value: String,
    }

    pub struct Backend {
        pub name: String,
        pub url: String,
        pub status: BackendStatus,
        pub status_detail: Option<String>,
        pub checked_at: Option<Timestamp>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum BackendStatus {
        Unknown,
        Up,
        Down,
        /// Its address is one that this Beeuni doesn't call.
        NotProbed,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewBackend {
        pub name: String,
        pub url: String,
        pub admin_key: String,
    }

    pub struct AdminKey {
        pub admin_key: String,
    }

    pub struct File {
        pub path: String,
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
