//! Who gains and who loses what.

use crate::in_a_row;
use crate::wire;
use policy::AccountRole;
use policy::{AccessChange, Item, PermissionSet};

wire! {
    #[derive(Default)]
    pub struct Effect {
        #[serde(default)]
        pub account: Vec<AccountChange>,
        pub people: Vec<PersonChange>,
        pub agents: Vec<AgentChange>,
        pub runs: Vec<RunChange>,
        pub apps: Vec<AppChange>,
        pub ceilings: Vec<CeilingRise>,
        pub expiries: Vec<ExpiryChange>,
        #[serde(default)]
        pub endings: Vec<Ending>,
        /// A digest of what the change replaces. Only the panel uses it.
        #[serde(skip)]
        pub overwritten: String,
    }

    /// A token, an invitation or a session that stops working with a change.
    pub struct Ending {
        pub kind: EndingKind,
        /// Null for a session that the caller may not open.
        pub id: Option<String>,
        /// A token's name, the email that is invited, or a session's agent.
        pub name: String,
        /// Who made, sent or started it. Null if the caller may not know.
        pub by: Option<String>,
        pub project: Option<String>,
        pub reason: String,
        /// False for a project token that is only stopped, and works again once someone takes it over.
        pub for_good: bool,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum EndingKind {
        PersonalToken,
        ProjectToken,
        Invitation,
        Session,
    }

    /// What an agent's ceiling newly allows and the agent doesn't declare. A commit could now give it that.
    pub struct CeilingRise {
        pub project: String,
        pub agent: String,
        pub allows: PermissionSet,
        /// The first 50 connectors, tools, routes and secrets.
        #[serde(default)]
        pub reaches: Vec<policy::Item>,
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

    /// A person whose role in the account changes. Null stands for deactivated or deleted.
    pub struct AccountChange {
        pub email: String,
        pub name: String,
        pub from: Option<AccountRole>,
        pub to: Option<AccountRole>,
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
        /// If it is new, and takes the place of an agent that an admin or an App's owner had restricted.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub inherits: Option<Inheritance>,
    }

    /// What a new name starts under, because the same commit renames or removes other agents.
    pub struct Inheritance {
        /// The first few of those.
        pub from: Vec<String>,
        /// A role's key.
        pub ceiling: Option<String>,
        pub suspended: bool,
        /// The slugs of Apps.
        pub blocked_from: Vec<String>,
    }

    /// What a change of the manifest does.
    #[derive(Default)]
    pub struct ManifestEffect {
        pub access: Vec<AgentChange>,
        /// How many further agents change than `access` lists.
        #[serde(default)]
        pub more_agents: usize,
        #[serde(default)]
        pub endings: Vec<Ending>,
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

impl AccountChange {
    pub fn widens(&self) -> bool {
        let rank = |role| {
            [None, Some(AccountRole::Member), Some(AccountRole::Admin), Some(AccountRole::Owner)]
                .iter()
                .position(|other| *other == role)
        };
        rank(self.to) > rank(self.from)
    }
}

impl Inheritance {
    /// `None` if there is no restriction to take along.
    pub fn in_words(&self) -> Option<String> {
        const MOST_APPS: usize = 10;
        let apps = self.blocked_from.iter().take(MOST_APPS).map(|app| format!("a block from the App `{app}`"));
        let more = (self.blocked_from.len() > MOST_APPS).then(|| "further blocks".into());
        let ceiling = self.ceiling.as_ref().map(|role| format!("the ceiling `{role}`"));
        let suspension = self.suspended.then(|| "a suspension".into());
        let parts: Vec<String> = ceiling.into_iter().chain(suspension).chain(apps).chain(more).collect();
        (!parts.is_empty()).then(|| {
            format!("It takes the place of `{}`, so it starts with {}.", self.from.join("`, `"), in_a_row(&parts))
        })
    }
}

impl EndingKind {
    pub const ALL: [Self; 4] = [Self::ProjectToken, Self::PersonalToken, Self::Invitation, Self::Session];

    pub fn noun(self) -> &'static str {
        match self {
            Self::PersonalToken => "personal token",
            Self::ProjectToken => "project token",
            Self::Invitation => "invitation",
            Self::Session => "session",
        }
    }
}

impl Ending {
    /// "1 project token and 2 sessions".
    pub fn counted(endings: &[Self]) -> String {
        let counted = |kind: EndingKind| {
            let number = endings.iter().filter(|ending| ending.kind == kind).count();
            (number > 0).then(|| crate::count(number, kind.noun()))
        };
        in_a_row(&Vec::from_iter(EndingKind::ALL.into_iter().filter_map(counted)))
    }

    /// What tells it from others of its kind and name.
    pub fn details(&self) -> String {
        let id = self.id.clone().filter(|_| self.kind != EndingKind::Invitation);
        let by = self.by.as_ref().map(|by| format!("by {}", policy::Actor::short(by)));
        let project = self.project.as_ref().map(|slug| format!("in {slug}"));
        [id, by, project].into_iter().flatten().collect::<Vec<_>>().join(", ")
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
