//! Which of the Apps, connectors and secrets that an agent lists it really gets.

use crate::{Agent, wire};
use policy::{Access, AppGate, Declared, Grant, GrantKind, Item, explain_app_verdict};
use std::collections::BTreeSet;

wire! {
    pub struct AgentWithReach {
        #[serde(flatten)]
        pub agent: Agent,
        /// What it lists and doesn't get, as far as the caller may know. At most 100.
        #[serde(default)]
        pub unreached: Vec<Unreached>,
    }

    pub struct Unreached {
        pub item: Item,
        pub reason: String,
    }
}

/// What an agent's grants can name in its project, as far as the viewer may know.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Surroundings {
    pub has_apps_on: bool,
    /// Every App, by its slug. `None` while the viewer sees no Apps.
    pub gates: Option<Vec<(String, AppGate)>>,
    /// The kinds of which the viewer may not learn what exists.
    pub hidden: Vec<GrantKind>,
    /// Listed names that name nothing.
    pub missing: BTreeSet<Item>,
    pub webhook_secrets: Vec<String>,
}

impl Surroundings {
    pub fn gate(&self, slug: &str) -> Option<AppGate> {
        self.gates().find(|(known, _)| *known == slug).map(|(_, gate)| gate)
    }

    pub fn gates(&self) -> impl Iterator<Item = (&str, AppGate)> {
        self.gates.iter().flatten().map(|(slug, gate)| (slug.as_str(), *gate))
    }

    /// What an agent lists, and each App that needs no listing. A wildcard comes with the names that it doesn't give.
    pub fn candidates(&self, access: Access) -> Vec<Item> {
        let access = as_if_started(access);
        let Declared { apps, secrets, .. } = access.declared;
        let listed = |kind, grant| Item::beyond(kind, grant, &Grant::NONE);
        let existing = self.gates().filter(|(slug, gate)| apps.covers(slug) || gate.admit(access, slug).is_ok());
        let existing = existing.map(|(slug, _)| Item::new(GrantKind::Apps, slug));
        let other_apps = listed(GrantKind::Apps, apps).into_iter().filter(|item| self.gate(&item.name).is_none());
        let signing = self.webhook_secrets.iter().filter(|_| *secrets == Grant::All);
        let signing = signing.map(|name| Item::new(GrantKind::Secrets, name));
        let names = [GrantKind::Connectors, GrantKind::Secrets].into_iter().flat_map(|kind| {
            let blocked =
                listed(kind, access.declared.grant(kind)).into_iter().filter(move |item| !access.reaches(item));
            Item::beyond(kind, &access.reach(kind), &Grant::NONE).into_iter().chain(blocked)
        });
        other_apps.chain(existing).chain(names).chain(signing).collect()
    }

    /// Why an agent doesn't get something that it lists.
    pub fn obstacle(&self, access: Access, item: &Item) -> Option<&'static str> {
        let access = as_if_started(access);
        match (item.kind, self.gate(&item.name)) {
            (GrantKind::Permissions, _) => {
                let is_idle = !self.has_apps_on && item.permission()?.is_about_apps();
                is_idle.then_some(APPS_OFF)
            }
            (GrantKind::Apps, _) if !self.has_apps_on => Some(APPS_OFF),
            (GrantKind::Apps, Some(gate)) => {
                Some(gate.admit(access, &item.name)).filter(Result::is_err).map(explain_app_verdict)
            }
            (GrantKind::Apps, None) if self.missing.contains(item) => Some("The project has no App of this name."),
            (GrantKind::Secrets, _) if self.webhook_secrets.contains(&item.name) => {
                Some("It signs a webhook, so it goes to no session.")
            }
            (GrantKind::AskFirst, _) => None,
            (GrantKind::Connectors, _) if self.missing.contains(item) && item.resource() != item.name => {
                Some("The project has no such connector, or that has no such tool or route.")
            }
            _ if self.missing.contains(item) => {
                Some("The project has none of this name. A private session gets its person's own.")
            }
            (GrantKind::Connectors | GrantKind::Secrets, _) => {
                (!access.reaches(item)).then_some("Its ceiling blocks it.")
            }
            (GrantKind::Apps, None) => (!access.holds(item)).then_some("It doesn't hold `project.app.read`."),
        }
    }
}

const APPS_OFF: &str = "The project has Apps off.";

/// That an agent is off is said once, and not of each thing that it lists.
fn as_if_started(access: Access) -> Access {
    Access { enabled: true, ..access }
}
