//! `caldera.agent.yaml`: how a packaged agent runs, and what it needs. No I/O.
//!
//! The doc comments of these types are the descriptions in the JSON Schema.

mod link;
mod path;
#[cfg(feature = "reader")]
mod read;
#[cfg(feature = "reader")]
mod schema;
mod settings;

pub use link::*;
pub use path::{is_within, path_fault};
#[cfg(feature = "reader")]
pub use read::{Presence, Reading};
#[cfg(feature = "reader")]
pub use schema::json_schema;
pub use settings::{Choice, Kind, Setting, Settings, Values, as_typed};

pub const FILE_NAME: &str = "caldera.agent.yaml";

/// Declares the types that the manifest is read into, and that its schema is made from.
macro_rules! declared {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[cfg_attr(feature = "reader", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
        $item
    )*};
}
use declared;

/// Declares a closed set of words.
macro_rules! words {
    ($($name:ident { $first:ident $first_word:literal $(, $variant:ident $word:literal)* })*) => {$(
        $crate::declared! {
            #[derive(Copy, Eq)]
            pub enum $name {
                #[default]
                #[serde(rename = $first_word)]
                $first,
                $(#[serde(rename = $word)] $variant,)*
            }
        }

        impl $name {
            pub const ALL: &[(Self, &str)] = &[(Self::$first, $first_word) $(, (Self::$variant, $word))*];

            pub fn word(self) -> &'static str {
                Self::ALL[self as usize].1
            }
        }
    )*};
}
use words;

words! {
    RuntimeKind { Process "process", Compose "compose", Adapter "adapter" }
    Product { Basalt "basalt", Lithic "lithic", Tecto "tecto", Caldera "caldera" }
    BindingRole { Member "member", Guest "guest" }
    Scope { ContentRead "content:read", ContentWrite "content:write", AdminRead "admin:read", AdminWrite "admin:write" }
    Control { Pause "pause", Resume "resume", RunNow "run_now" }
}

declared! {
    /// A packaged agent: how it runs, and what it needs.
    pub struct Blueprint {
        pub name: String,
        pub version: String,
        pub description: Option<String>,
        pub runtime: Runtime,
        /// The paths of its prompts and skills. An update replaces them.
        #[serde(default)]
        pub instructions: Vec<String>,
        /// A path, or a list of paths, of MCP configuration.
        #[serde(default)]
        pub mcp: Vec<String>,
        #[serde(default)]
        pub settings: Settings,
        /// What the person who installs it is asked for. Never a value.
        #[serde(default)]
        pub secrets: Vec<Need>,
        #[serde(default)]
        pub bindings: Vec<Binding>,
        /// The paths that outlast updates. A directory ends in `/`.
        #[serde(default)]
        pub state: Vec<String>,
        /// The path of a file in which the agent says how it is doing.
        pub status: Option<String>,
        #[serde(default)]
        pub controls: Vec<Control>,
        #[serde(default)]
        pub logs: Vec<Log>,
        pub health: Option<Health>,
    }

    pub struct Runtime {
        #[serde(rename = "type")]
        pub kind: RuntimeKind,
        /// For `process` and `adapter`: the program and its arguments. No shell reads it.
        #[serde(default)]
        pub command: Vec<String>,
        /// Relative to the version's directory. An adapter's may be absolute.
        pub workdir: Option<String>,
        /// For `compose`: the path of the Compose file.
        pub file: Option<String>,
        /// For `adapter`: replaces each verb's own time-out.
        pub timeout_seconds: Option<u32>,
    }

    /// A secret, which reaches the agent as a variable of this name.
    pub struct Need {
        pub name: String,
        pub purpose: String,
        #[serde(default)]
        pub optional: bool,
    }

    /// Access to a product that the agent asks for.
    pub struct Binding {
        pub product: Product,
        pub role: BindingRole,
        pub scopes: Vec<Scope>,
    }

    pub struct Log {
        pub name: String,
        pub path: String,
    }

    /// Run once after an update. Unless it exits 0 in time, the previous version runs again.
    pub struct Health {
        pub command: Vec<String>,
        pub timeout_seconds: Option<u32>,
    }
}

impl Blueprint {
    /// The secrets and bindings that it asks for and `before` didn't. A secret that is no longer
    /// optional counts, and so does a binding with a further scope or a higher role.
    pub fn asks_beyond(&self, before: &Self) -> (Vec<&Need>, Vec<&Binding>) {
        let was_asked =
            |new: &Need| before.secrets.iter().any(|old| old.name == new.name && (new.optional || !old.optional));
        let covers = |old: &Binding, new: &Binding| {
            old.product == new.product
                && (old.role == new.role || new.role == BindingRole::Guest)
                && new.scopes.iter().all(|scope| old.scopes.contains(scope))
        };
        (
            self.secrets.iter().filter(|new| !was_asked(new)).collect(),
            self.bindings.iter().filter(|new| !before.bindings.iter().any(|old| covers(old, new))).collect(),
        )
    }
}

impl Need {
    pub fn in_words(&self) -> String {
        format!("{}{}: {}", self.name, if self.optional { " (optional)" } else { "" }, self.purpose)
    }
}

impl Binding {
    pub fn in_words(&self) -> String {
        let scopes: Vec<_> = self.scopes.iter().map(|scope| scope.word()).collect();
        format!("{}, as a {}, with {}", self.product.word(), self.role.word(), scopes.join(", "))
    }
}
