//! What an agent did with its grants, and what a change would have refused.

use crate::{AgentChange, AgentPatch, wire};
use jiff::{Timestamp, civil::Date};
use policy::Item;

/// How far usage and replay look back: this many whole days in UTC, and today.
pub const PERIOD_DAYS: i64 = 30;

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Observation {
        /// It was at work before the period began, and within it.
        Enough,
        TooNew,
        NotRun,
    }

    pub struct Usage {
        pub observation: Observation,
        /// Each thing that it declares. Under `all`, the wildcard and each name that was used.
        pub grants: Vec<GrantUse>,
        /// The `PATCH` of the agent that takes away what is unused. Null if nothing is.
 pub trim: Option<AgentPatch>,
/// Within the period.
pub refused: u64,
/// The tools and routes that it called or was refused, as entries. The 1,000 latest.
        #[serde(default)]
        pub calls: Vec<CallUse>,
        /// Oldest first.
        pub days: Vec<Day>,
    }

    pub struct GrantUse {
        #[serde(flatten)]
        pub item: Item,
        pub last_used: Option<Timestamp>,
        /// Within the period.
        pub times: u64,
        /// Never true without enough observation, nor for what was granted within the period.
        pub unused: bool,
    }

    pub struct CallUse {
        pub entry: String,
        pub last_used: Option<Timestamp>,
        pub last_refused: Option<Timestamp>,
    }

    pub struct Day {
        pub date: Date,
        pub allowed: u64,
        pub refused: u64,
    }

    /// The actions of the period that are allowed now, and wouldn't be after a change.
    #[derive(Default)]
    pub struct Replay {
        pub refused: u64,
        /// The 20 most frequent.
        pub groups: Vec<Replayed>,
    }

    pub struct Replayed {
        pub action: String,
        /// Files, refs, sessions and change requests are counted together, as `file:*`.
        pub resource: String,
        pub times: u64,
        pub last_time: Timestamp,
    }
}

impl Usage {
    /// How many actions of the period were allowed, and how many refused.
    pub fn totals(&self) -> (u64, u64) {
        self.days.iter().fold((0, 0), |(allowed, refused), day| (allowed + day.allowed, refused + day.refused))
    }

    /// Why there is no narrower grant to draft.
    pub fn why_untrimmed(&self) -> Option<String> {
        self.trim.is_none().then(|| match self.observation {
            Observation::Enough => "It uses all that it declares, or was granted the rest only lately.".into(),
            Observation::TooNew => {
                format!("It has been at work for under {PERIOD_DAYS} days, which is too short to call anything unused.")
            }
            Observation::NotRun => {
                format!("It hasn't run in the last {PERIOD_DAYS} days, so nothing shows what it needs.")
            }
        })
    }
}

/// `None` if nothing was replayed, as when nobody loses anything.
pub fn replay_in_words(changes: &[AgentChange]) -> Option<(u64, String)> {
    let refused = changes.iter().filter_map(|change| Some(change.replay.as_ref()?.refused)).reduce(|a, b| a + b)?;
    let actions = if refused == 0 { "no action".into() } else { crate::count(refused as usize, "action") };
    Some((refused, format!("This would have refused {actions} of the last {PERIOD_DAYS} days.")))
}
