//! What an agent's grants can name in its project, so that its page tells what it really reaches.

use super::names::is_known_to_exist;
use crate::{Caller, Result, Service};
use api::Surroundings;
use policy::{GrantKind, Item, Permission};

impl Service {
    /// `listed` is what the agent declares, and what a draft of it does.
    pub async fn surroundings(
        &self,
        caller: &Caller,
        slug: &str,
        agent: &str,
        listed: Vec<Item>,
    ) -> Result<Surroundings> {
        self.read(caller, |asker| {
            let project = asker.project(slug, Permission::AgentRead)?;
            let sees_apps = project.apps_enabled && asker.holds(project, Permission::AppRead);
            let gates = project.apps.values().map(|app| (app.slug.clone(), app.gate_for(agent)));
            let is_hidden = |kind: &GrantKind| is_known_to_exist(asker, project, &Item::new(*kind, "")).is_none();
            Ok(Surroundings {
                has_apps_on: project.apps_enabled,
                gates: sees_apps.then(|| gates.collect()),
                hidden: GrantKind::OF_NAMES.into_iter().filter(is_hidden).collect(),
                missing: listed
                    .into_iter()
                    .filter(|item| is_known_to_exist(asker, project, item) == Some(false))
                    .collect(),
                webhook_secrets: project.tip.manifest.webhook_secrets.iter().cloned().collect(),
            })
        })
        .await
    }
}
