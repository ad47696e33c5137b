//! Who may run an agent.

use crate::wire;
use jiff::Timestamp;
use policy::Item;

wire! {
    /// A grant to a person or group.
    pub struct Runner {
        pub who: String,
        pub name: String,
        pub expires_at: Option<Timestamp>,
        pub expired: bool,
        /// How many people it names.
        pub named: usize,
        /// How many of them can use it: they are active, and hold `project.session.start`.
        pub able: usize,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct RunnerPut {
        pub expires_at: Option<Timestamp>,
    }

    /// What running an agent lends one person, beyond their own role.
    pub struct Loan {
        pub email: String,
        pub name: String,
        /// The grants that name them.
        pub through: Vec<String>,
        pub lends: Vec<Item>,
    }
}
