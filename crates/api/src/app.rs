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

    /// Who reaches an App through agents, against what its last review saw.
    pub struct AppReview {
        pub project: String,
        pub app: String,
        pub name: String,
        pub mode: AppMode,
        /// Those that get in now.
        pub agents: Vec<String>,
        /// How many people may run one of them.
        pub people: usize,
        /// Stands for the mode, the agents and the people as they are now.
        pub version: String,
        pub last: Option<LastReview>,
    }

    pub struct LastReview {
        /// An email.
        pub by: String,
        pub time: jiff::Timestamp,
        pub new_agents: Vec<String>,
        pub gone_agents: Vec<String>,
        pub new_people: Crowd,
        pub gone_people: Crowd,
        /// People who newly get in themselves, and who no longer do.
        #[serde(default)]
        pub new_visitors: Crowd,
        #[serde(default)]
        pub gone_visitors: Crowd,
        /// If the mode has changed since.
        pub former_mode: Option<AppMode>,
    }

    #[serde(deny_unknown_fields)]
    pub struct Reviewed {
        /// That of the review that was read. It is refused if anything has changed since.
        pub version: String,
    }

    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct AppChoice {
        /// With `app`, that App alone. Without both, all that the caller owns.
        pub project: Option<String>,
        pub app: Option<String>,
    }
}

pub const APP_EXPORT_HEADERS: [(&str, &str); 2] =
    [("content-type", "text/csv; charset=utf-8"), ("content-disposition", "attachment; filename=beeuni-apps.csv")];

impl AppReview {
    pub fn is_due(&self) -> bool {
        self.last.as_ref().is_none_or(|last| !last.changes().is_empty())
    }

    pub fn state(&self) -> &'static str {
        match self.last {
            None => "Never reviewed",
            Some(_) if self.is_due() => "Changed since review",
            Some(_) => "Up to date",
        }
    }
}

impl LastReview {
    /// One sentence a kind of change. None if nothing has changed.
    pub fn changes(&self) -> Vec<String> {
        let crowds = [
            ("New agents", &Crowd::of(&self.new_agents)),
            ("Agents that no longer get in", &Crowd::of(&self.gone_agents)),
            ("People who newly reach it through an agent", &self.new_people),
            ("People who no longer do", &self.gone_people),
            ("People who newly get in themselves", &self.new_visitors),
            ("People who no longer get in themselves", &self.gone_visitors),
        ];
        let listed = crowds.into_iter().filter(|(_, crowd)| crowd.count > 0);
        let mode = self.former_mode.map(|mode| format!("Its mode was {}.", mode.label()));
        listed.map(|(label, crowd)| format!("{label}: {}.", crowd.in_words(10))).chain(mode).collect()
    }
}
