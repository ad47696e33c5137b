//! The Apps, connectors and secrets that a draft of an agent gets, and those that it lists in vain.

use super::draft::EditorContext;
use crate::ui::Mark;
use policy::{Access, Declared, Grant, GrantKind, Item, explain_app_verdict};

#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    pub reached: Vec<(Mark, String)>,
    /// Each with the reason.
    pub unreached: Vec<(String, &'static str)>,
}

impl Reach {
    /// As if the agent could start, like the rest of its summary.
    pub fn of(context: &EditorContext, declared: &Declared) -> Self {
        let saved = Access { enabled: true, ..context.access(&context.agent.declared) };
        let drafted = Access { enabled: true, ..context.access(declared) };
        let mut reach = Self::default();
        for item in candidates(context, drafted) {
            match obstacle(context, drafted, &item) {
                Some(why) => reach.unreached.push((item.label(), why)),
                None if obstacle(context, saved, &item).is_none() => reach.reached.push((Mark::None, item.label())),
                None => reach.reached.push((Mark::gained(item.is_high_risk()), item.label())),
            }
        }
        reach
    }
}

/// What it lists, and each App that needs no listing. A wildcard comes with the names that it doesn't give.
fn candidates(context: &EditorContext, access: Access) -> Vec<Item> {
    let Declared { apps, connectors, secrets, .. } = access.declared;
    let listed = |kind, grant| Item::beyond(kind, grant, &Grant::NONE);
    let existing = context.gates().filter(|(slug, gate)| apps.covers(slug) || gate.admit(access, slug).is_ok());
    let existing = existing.map(|(slug, _)| Item::new(GrantKind::Apps, slug));
    let other_apps = listed(GrantKind::Apps, apps).into_iter().filter(|item| context.gate(&item.name).is_none());
    let signing = context.surroundings.webhook_secrets.iter().filter(|_| *secrets == Grant::All);
    let signing = signing.map(|name| Item::new(GrantKind::Secrets, name));
    let names = listed(GrantKind::Connectors, connectors).into_iter().chain(listed(GrantKind::Secrets, secrets));
    other_apps.chain(existing).chain(names).chain(signing).collect()
}

fn obstacle(context: &EditorContext, access: Access, item: &Item) -> Option<&'static str> {
    let around = &context.surroundings;
    match (item.kind, context.gate(&item.name)) {
        (GrantKind::Apps, _) if !around.has_apps_on => Some("The project has Apps off."),
        (GrantKind::Apps, Some(gate)) => {
            Some(gate.admit(access, &item.name)).filter(Result::is_err).map(explain_app_verdict)
        }
        (GrantKind::Apps, None) if around.missing.contains(item) => Some("The project has no App of this name."),
        (GrantKind::Secrets, _) if around.webhook_secrets.contains(&item.name) => {
            Some("It signs a webhook, so it goes to no session.")
        }
        _ if around.missing.contains(item) => {
            Some("The project has none of this name. A private session gets its person's own.")
        }
        // Of what a draft lists, only an App can fail here.
        _ => (!access.holds(item)).then_some("It doesn't hold `project.app.read`."),
    }
}
