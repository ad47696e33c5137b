use crate::door::{Acting, Decided};
use crate::snapshot::Project;
use crate::{apps, connectors, secrets};
use api::{Code, excerpt};
use policy::{GrantKind, Item, Permission};

/// What a question is about: something that can be held, or running an agent.
#[derive(Clone)]
pub enum Target {
    Item(Item),
    Run(String),
}

impl Target {
    /// By the very functions that enforce it.
    pub fn check(&self, subject: &Acting, project: &Project) -> Decided<()> {
        let item = match self {
            Self::Run(agent) => {
                return subject
                    .require(project, Permission::SessionStart)
                    .and_then(|()| subject.require_run(project, agent));
            }
            Self::Item(item) => item,
        };
        let (name, unknown) =
            (&item.name, || Code::NotFound.because(format!("No session can get the {}.", excerpt(&item.label()))));
        let reach = || subject.require_grant(project, item.kind, name).map(|agent| agent.personal_reach());
        let exists = match item.kind {
            GrantKind::Permissions => return subject.require(project, item.permission().ok_or_else(unknown)?),
            GrantKind::Apps if !project.apps_enabled => {
                return Err(Code::FeatureDisabled.because("Apps are off.").into());
            }
            GrantKind::Apps => return apps::admit(subject, project, project.apps.get(name).ok_or_else(unknown)?),
            GrantKind::Connectors => connectors::reachable(project, reach()?, name).is_some(),
            GrantKind::Secrets => secrets::is_reachable(project, reach()?, name),
        };
        Ok(exists.then_some(()).ok_or_else(unknown)?)
    }

    pub fn address(&self) -> String {
        match self {
            Self::Item(item) => item.address(),
            Self::Run(agent) => format!("agent:{agent}"),
        }
    }

    /// It follows "can".
    pub fn in_words(&self) -> String {
        match self {
            Self::Run(agent) => format!("run `{agent}`"),
            Self::Item(Item { kind, name }) => {
                let verb = ["use", "call the connector", "receive the secret", "open the App"][*kind as usize];
                format!("{verb} `{name}`")
            }
        }
    }
}
