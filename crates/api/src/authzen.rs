//! OpenID AuthZEN Authorization API 1.0. As it asks, unknown fields are ignored.

use crate::{Code, wire};

wire! {
    /// A subject or a resource.
    pub struct Entity {
        #[serde(default, rename = "type")]
        #[cfg_attr(feature = "openapi", schema(required))]
        pub kind: String,
        /// Left out of the entity that a search is for.
        pub id: Option<String>,
        #[serde(default, skip_serializing)]
        pub properties: Option<Properties>,
    }

    pub struct Action {
        #[serde(default)]
        #[cfg_attr(feature = "openapi", schema(required))]
        pub name: String,
        #[serde(default, skip_serializing)]
        pub properties: Option<Properties>,
    }

    /// Any object. Only a connector's `tool`, or its `method` and `path`, count.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub struct Properties(pub serde_json::Map<String, serde_json::Value>);

    #[derive(Default)]
    pub struct Question {
        pub subject: Option<Entity>,
        pub action: Option<Action>,
        pub resource: Option<Entity>,
        pub context: Option<Properties>,
    }

    pub struct Questions {
        /// What each of `evaluations` leaves out.
        #[serde(flatten)]
        pub defaults: Question,
        #[serde(default)]
        pub evaluations: Vec<Question>,
        pub options: Option<BatchOptions>,
    }

    pub struct BatchOptions {
        pub evaluations_semantic: Option<Semantic>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Semantic {
        ExecuteAll,
        DenyOnFirstDeny,
        PermitOnFirstPermit,
    }

    pub struct Decision {
        pub decision: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub context: Option<Reason>,
    }

    pub struct Reason {
        pub code: Code,
        pub action: String,
        /// Why an item of a batch couldn't be decided.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub error: Option<ItemError>,
    }

    pub struct ItemError {
        pub status: u16,
        pub message: String,
    }

    /// A batch without `evaluations` is one question, and gets one decision.
    #[serde(untagged)]
    pub enum Decisions {
        Many { evaluations: Vec<Decision> },
        One(Decision),
    }

    pub struct Search {
        #[serde(flatten)]
        pub question: Question,
        pub page: Option<PageRequest>,
    }

    #[derive(Default)]
    pub struct PageRequest {
        pub token: Option<String>,
        pub limit: Option<usize>,
    }

    pub struct Found {
        pub page: PageInfo,
        pub results: Vec<Match>,
    }

    pub struct PageInfo {
        /// Empty on the last page.
        pub next_token: String,
        pub count: usize,
    }

    #[serde(untagged)]
    pub enum Match {
        Entity(Entity),
        Action(Action),
    }
}
