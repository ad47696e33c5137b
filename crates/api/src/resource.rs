//! Secrets, Backends and files. No answer here holds a secret but `AdminKey`.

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
