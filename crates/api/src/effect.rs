//! Who gains and who loses what.

use crate::wire;
use policy::{AccessChange, Item, PermissionSet};

wire! {
    #[derive(Default)]
    pub struct Effect {
        pub people: Vec<PersonChange>,
        pub agents: Vec<AgentChange>,
        pub runs: Vec<RunChange>,
        pub apps: Vec<AppChange>,
        pub ceilings: Vec<CeilingRise>,
        pub expiries: Vec<ExpiryChange>,
    }

    /// What an agent's ceiling newly allows and the agent doesn't declare. A commit could now give it that.
    pub struct CeilingRise {
        pub project: String,
        pub agent: String,
        pub allows: PermissionSet,
    }

    /// A role, or a grant to run an agent, that stays and ends at another time.
    pub struct ExpiryChange {
        pub project: String,
        pub who: String,
        /// Null for their role.
        pub agent: Option<String>,
        pub expires_at: Option<jiff::Timestamp>,
        pub lasts_longer: bool,
    }

    pub struct PersonChange {
        pub project: String,
        pub email: String,
        pub name: String,
        pub gains: PermissionSet,
        pub losses: PermissionSet,
    }

    pub struct AgentChange {
        pub project: String,
        #[serde(flatten)]
        pub change: AccessChange,
        /// How many people may run it, and so gain or lose with it.
        pub runners: usize,
        /// In a preview or a review, if the agent loses something.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub replay: Option<crate::Replay>,
    }

    /// Who may newly run an agent, and who no longer may.
    pub struct RunChange {
        pub project: String,
        pub agent: String,
        pub gained: Crowd,
        pub lost: Crowd,
        /// What it lends at least one of those who gained it, beyond their own role.
        pub lends: Vec<Item>,
    }

    /// Which people newly get into an App, and which no longer do.
    pub struct AppChange {
        pub project: String,
        pub app: String,
        pub gained: Crowd,
        pub lost: Crowd,
        /// It opens to people outside the account: to all, or to all with its password.
        pub opens_to_outsiders: bool,
    }

    /// How many people, and the emails of the first few.
    #[derive(Default)]
    pub struct Crowd {
        pub count: usize,
        pub emails: Vec<String>,
    }
}

impl Crowd {
    pub fn of<'a>(emails: impl IntoIterator<Item = &'a String>) -> Self {
        const NAMED: usize = 10;
        let mut emails: Vec<_> = emails.into_iter().collect();
        let count = emails.len();
        if count > NAMED {
            emails.select_nth_unstable(NAMED);
            emails.truncate(NAMED);
        }
        emails.sort_unstable();
        Self { count, emails: emails.into_iter().cloned().collect() }
    }

    /// "a@example.com, b@example.com and 3 more".
    pub fn in_words(&self, most_named: usize) -> String {
        let named = self.emails.len().min(most_named);
        match (self.emails[..named].join(", "), self.count - named) {
            (_, 0) if named == 0 => "Nobody".into(),
            (_, unnamed) if named == 0 => crate::count_people(unnamed),
            (names, 0) => names,
            (names, more) => format!("{names} and {more} more"),
        }
    }
}
