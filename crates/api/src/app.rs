use crate::{Crowd, wire};
use policy::{AppMode, Listing};

wire! {
    pub struct App {
        pub slug: String,
        pub name: String,
        pub url: String,
        pub mode: AppMode,
        /// An email.
        pub owner: Option<String>,
        /// Each `user:EMAIL` or `group:NAME`. They count in the mode `restricted`. Empty for a caller
        /// who may neither manage the App nor see the project's members.
        pub people: Vec<String>,
        /// How many agents its gate admits.
        pub agents: usize,
        /// Whether the caller may change its access.
        pub can_manage: bool,
        /// Whether its gate admits the caller. Managing is not entering.
        pub can_enter: bool,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewApp {
        pub slug: String,
        pub name: String,
        pub url: String,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AppPatch {
        pub name: Option<String>,
        pub url: Option<String>,
        /// The email of the person to hand it over to.
        pub owner: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct AppAccess {
        pub mode: AppMode,
        /// Each `user:EMAIL` or `group:NAME`. If absent, the list stays as it is.
        pub people: Option<Vec<String>>,
        /// Needed to enter the mode `password`. If absent in that mode, the password stays.
        pub password: Option<String>,
    }

    /// An agent that an App admits, blocks, or is listed by.
    pub struct AppAgent {
        pub name: String,
        pub admitted: bool,
        pub reason: String,
        pub listing: Listing,
        pub blocked: bool,
        /// Who can reach the App by running it.
        pub people: Crowd,
        /// When the gate last admitted it.
        pub last_use: Option<jiff::Timestamp>,
    }
}
