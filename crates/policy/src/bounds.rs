//! What a role says about connectors and secrets. It counts only where the role is a ceiling.

use crate::{Calls, Grant, GrantKind, Item};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Bounds {
    pub connectors: Grant,
    pub secrets: Grant,
    pub ask_first: Grant,
}

impl Bounds {
    pub const OPEN: Self = Self { connectors: Grant::All, secrets: Grant::All, ask_first: Grant::NONE };

    pub fn open() -> &'static Self {
        static OPEN: Bounds = Bounds::OPEN;
        &OPEN
    }

    pub fn closed() -> &'static Self {
        static CLOSED: Bounds = Bounds { connectors: Grant::NONE, secrets: Grant::NONE, ask_first: Grant::NONE };
        &CLOSED
    }

    pub fn calls(&self) -> Calls<'_> {
        Calls::new(&self.connectors, &self.ask_first)
    }

    /// What these let through and `other` doesn't.
    pub fn beyond(&self, other: &Self) -> Vec<Item> {
        let secrets = Item::beyond(GrantKind::Secrets, &self.secrets, &other.secrets);
        [self.calls().beyond(&other.calls()), secrets].concat()
    }
}
