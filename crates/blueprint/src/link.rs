//! What a runtime and the panel tell each other. None of it holds a secret's value.

use crate::{Control, Settings, Values};

macro_rules! wire {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        $item
    )*};
}

wire! {
    /// How an installation is doing.
    pub struct Report {
        /// Tells one installation from another.
        pub installation: String,
        pub name: String,
        pub version: String,
        pub state: RunState,
        /// Why it is in that state.
        pub detail: Option<String>,
        /// What the agent or its adapter says: the fields of a JSON object, or else the text as `status`.
        pub status: std::collections::BTreeMap<String, String>,
        /// Those of the installed version, which may not be the repository's.
        pub settings: Settings,
        #[cfg_attr(feature = "openapi", schema(value_type = Object))]
        pub values: Values,
        pub controls: Vec<Control>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum RunState {
        Running,
        Paused,
        /// It exited with 0.
        Finished,
        /// It failed, or can't start, and is tried again.
        Failing,
        /// No `caldera run` is at work.
        Stopped,
        /// Something else runs it, and its adapter answers.
        Adapted,
    }

    #[serde(rename_all = "snake_case", deny_unknown_fields)]
    pub enum Order {
        /// All or none. An empty text or null clears.
        #[cfg_attr(feature = "openapi", schema(value_type = SettingValues))]
        Set(Values),
        Control(Control),
    }

    pub struct Answer {
        pub done: bool,
        pub message: String,
    }

    /// A runtime's call, which is held open for a few seconds unless an order waits.
    pub struct Call {
        pub report: Report,
        /// The id of the order from the call before, and the `Answer` to it.
        #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<serde_json::Value>>))]
        pub answer: Option<(String, Answer)>,
        /// It is still carrying out an order, so the call takes no other and ends at once.
        pub busy: bool,
    }

    pub struct Waiting {
        pub id: String,
        pub order: Order,
    }
}

/// By each setting's key. It has a name, since generators of clients stumble over an object within a variant.
#[cfg(feature = "openapi")]
#[derive(utoipa::ToSchema)]
#[schema(value_type = Object, description = "By each setting's key.")]
pub struct SettingValues(pub Values);

impl RunState {
    pub fn label(self) -> &'static str {
        ["Running", "Paused", "Finished", "Failing", "Not running", "Run by its adapter"][self as usize]
    }
}

impl Control {
    pub fn label(self) -> &'static str {
        ["Pause", "Resume", "Run now"][self as usize]
    }
}
