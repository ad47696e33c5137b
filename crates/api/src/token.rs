use crate::wire;
use jiff::Timestamp;

wire! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewToken {
        pub name: String,
        /// The one project that it is good for.
        pub project: Option<String>,
        pub expires_at: Option<Timestamp>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewProjectToken {
        pub name: String,
        /// The agents that it may run. Its issuer must be able to run each.
        #[serde(default)]
        pub agents: Vec<String>,
        pub expires_at: Option<Timestamp>,
    }

    pub struct ProjectToken {
        #[serde(flatten)]
        pub token: Token,
        /// An email.
        pub issued_by: String,
        /// False while its issuer can't read the project. Someone who may issue it can take it over.
        pub works: bool,
        pub agents: Vec<String>,
        /// Those of `agents` that it can't run now, because its issuer can't.
        pub stopped: Vec<String>,
        /// The last channel that it started a session for. Anyone in it can prompt its agents.
        pub channel: Option<String>,
    }

    pub struct IssuedToken {
        pub id: String,
        /// It is shown once.
        pub token: String,
        pub expires_at: Option<Timestamp>,
    }

    pub struct Token {
        pub id: String,
        pub name: String,
        pub project: Option<String>,
        pub created_at: Timestamp,
        pub expires_at: Option<Timestamp>,
        pub expired: bool,
        /// The id of the personal token with which it was made. It ends with that one.
        pub made_with: Option<String>,
    }
}
