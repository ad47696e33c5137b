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
    }
}
