//! Secrets, the project's and people's own. Only a session's environment ever holds a value.

use super::Ownership;
use super::ownership::{check_value, granted_to, inactive, require_may_replace};
use crate::kernel::door::{Acting, Decided, Resource};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Ids, Loader, Part, Project, Secret, owned_by, timestamp};
use crate::kernel::store::sql;
use crate::runtime::ownership::check_room;
use crate::{Caller, Result, Service};
use api::{Code, Environment, List, ListQuery, Problem, SecretPut, excerpt};

use itertools::Itertools;
use manifest::{Schedule, Trigger};
use policy::ProjectFacts;
use policy::{Account, Action, GrantKind, Id, Operation, OwnerId, Permission, ProjectId, ResourceName, Time};
use secrecy::ExposeSecret;
use serde_json::json;
use sqlx::FromRow;
use std::collections::BTreeMap;

impl Service {
    /// The project's, or the caller's own. Names only.
    pub async fn list_secrets(
        &self,
        caller: &Caller,
        slug: &str,
        ownership: Ownership,
        query: &ListQuery,
        picked: &[String],
    ) -> Result<List<api::Secret>> {
        self.read(caller, |acting| {
            let (project, owner) =
                ownership.authorize(acting, slug, Permission::SecretRead, ResourceName::Project(slug.into()))?;
            let pager = Pager::new(query)?;
            let view = |(name, secret): (&String, &Secret)| {
                let signs_webhook = project.tip.manifest.webhook_secrets.contains(name);
                let agents =
                    if signs_webhook { Vec::new() } else { granted_to(acting, project, GrantKind::Secrets, name) };
                api::Secret {
                    name: name.clone(),
                    personal: ownership == Ownership::Personal,
                    updated_at: timestamp(secret.updated_at),
                    signs_webhook,
                    inactive_agents: inactive(acting, project, &agents),
                    agents,
                }
            };
            let found = owned_by(&project.secrets, owner).filter(|(name, _)| pager.wants(name, &[]));
            let mut list =
                pager.page_of_lists(found.map(view), |secret| secret.agents.len(), |secret| secret.name.clone());
            list.keep_picked(owned_by(&project.secrets, owner).filter(|(name, _)| picked.contains(name)).map(view));
            Ok(list)
        })
        .await
    }

    pub async fn set_secret(&self, caller: &Caller, slug: &str, name: &str, put: &SecretPut) -> Result<()> {
        self.change(caller, |acting, plan| {
            let (project, owner) = authorize_write(acting, slug, name, Ownership::from_personal(put.personal))?;
            check(name, &put.value)?;
            if !put.personal && project.signs_a_webhook(name) && super::triggers::signing_key(&put.value).is_none() {
                return Err(Problem::bad_field(
                    "value",
                    "It signs a webhook, so what follows `whsec_` must be base64.",
                )
                .into());
            }
            let existed = project.secrets.contains_key(&(owner, name.into()));
            require_may_replace(caller, existed, "name", name)?;
            let sealed = self.vault.seal(&seal_context(project.id, owner, name), &put.value)?;
            let held = owned_by(&project.secrets, owner).map(|(name, secret)| (name, secret.sealed.len()));
            check_room("secrets", held, name, sealed.len())?;
            let upsert = sql!(
                "INSERT INTO secrets (project_id, owner_id, name, sealed, updated_at, by_agent)
                 VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (project_id, owner_id, name)
                 DO UPDATE SET sealed = excluded.sealed, updated_at = excluded.updated_at,
                     by_agent = excluded.by_agent",
                project.id,
                owner,
                name,
                sealed,
                acting.now,
                acting.principal.is_autonomous(),
            );
            plan.write(Part::Secrets(project.id), upsert);
            let facts = json!({ "personal": put.personal });
            plan.record(
                acting
                    .attempt(project, Operation::SecretSet, ResourceName::Secret(name.into()))
                    .changing(existed.then_some(&facts), &facts),
            );
            Ok(())
        })
        .await
    }

    pub async fn remove_secret(&self, caller: &Caller, slug: &str, name: &str, ownership: Ownership) -> Result<()> {
        self.change(caller, |acting, plan| {
            let (project, owner) = authorize_write(acting, slug, name, ownership)?;
            if !project.secrets.contains_key(&(owner, name.into())) {
                return Err(Code::NotFound.because(format!("There is no such secret `{}`.", excerpt(name))).into());
            }
            plan.write(
                Part::Secrets(project.id),
                sql!(
                    "DELETE FROM secrets WHERE project_id = $1 AND owner_id = $2 AND name = $3",
                    project.id,
                    owner,
                    name
                ),
            );
            plan.record(
                acting
                    .attempt(project, Operation::SecretRemove, ResourceName::Secret(name.into()))
                    .deleting(json!({ "personal": ownership == Ownership::Personal })),
            );
            Ok(())
        })
        .await
    }

    /// For a session's own token: the secrets that its agent's grant names.
    pub async fn session_environment(&self, caller: &Caller) -> Result<Environment> {
        self.change(caller, |acting, plan| {
            let (Some(agent), Some(session)) = (acting.agent(), acting.session()) else {
                let attempt = acting.event(Operation::SessionEnvironment, ResourceName::Account);
                return Err(acting.forbid(
                    Code::ProjectRoleInsufficient,
                    "Only a session has an environment.",
                    "Start a session, and use its token.",
                    attempt,
                ));
            };
            let project = agent.project;
            let mut secrets = BTreeMap::new();
            let names = agent.owners().flat_map(|owner| owned_by(&project.secrets, owner)).map(|(name, _)| name);
            let allowed =
                names.sorted().dedup().filter(|name| acting.may(Action::Use, Resource::Secret(project, name)));
            let handed = allowed.filter_map(|name| Some((name, agent.secret_owner(name)?))).collect_vec();
            for &(name, owner) in &handed {
                acting.authorize(Action::Use, Resource::Secret(project, name))?;
                let value = self
                    .vault
                    .unseal(&seal_context(project.id, owner, name), &project.secrets[&(owner, name.clone())].sealed)?;
                secrets.insert(name.clone(), value.expose_secret().to_owned());
                let person = owner.person().and_then(|id| acting.snapshot.person(id));
                let label = person.map_or(name.clone(), |person| format!("{name} (personal, of {})", person.email));
                let remember = sql!(
                    "INSERT INTO handed_secrets (project_id, agent, label) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    project.id,
                    agent.name,
                    label
                );
                plan.write(Part::Session(session.id), remember);
            }
            let holds_personal = handed.iter().any(|(_, owner)| *owner != OwnerId::PROJECT);
            plan.write(
                Part::Session(session.id),
                sql!("UPDATE sessions SET holds_personal = $2 WHERE id = $1", session.id, holds_personal),
            );
            plan.record(
                acting
                    .event(Operation::SessionEnvironment, ResourceName::Agent(agent.name.into()))
                    .creating(json!({ "secrets": secrets.keys().collect_vec() })),
            );
            Ok(Environment { secrets, mcp_connectors: super::connectors::reached_by_mcp(acting, agent) })
        })
        .await
    }
}

pub(crate) fn seal_context(project: ProjectId, owner: OwnerId, name: &str) -> String {
    format!("secret {} {} {name}", project.raw(), owner.raw())
}

fn authorize_write<'s>(
    acting: &Acting<'s>,
    slug: &str,
    name: &str,
    ownership: Ownership,
) -> Decided<(&'s Project, OwnerId)> {
    let resource = ResourceName::Secret(excerpt(name));
    let (project, owner) = ownership.authorize(acting, slug, Permission::SecretWrite, resource.clone())?;
    let manifest = &project.tip.manifest;
    let signs_webhook = manifest.webhook_secrets.contains(name);
    // Whoever knows it can fire the trigger.
    if ownership == Ownership::Shared && signs_webhook {
        acting.require_for(project, Permission::TriggerUpdate, resource)?;
    }
    let is_signed =
        |trigger: &&Trigger| matches!(&trigger.schedule, Schedule::Webhook { secret_env } if secret_env == name);
    let fired =
        manifest.triggers.iter().filter(is_signed).filter_map(|trigger| manifest.agents.get_key_value(&trigger.agent));
    // They count while it signs a webhook too, since it is theirs again once it doesn't.
    let receivers = manifest.agents.iter().filter(|(_, agent)| agent.declared.secrets.covers(name));
    let steered = fired.chain(receivers).map(|(name, agent)| (name.as_str(), &agent.declared));
    let how =
        if signs_webhook { "This secret signs its trigger, or is granted to it." } else { "It receives this secret." };
    acting.require_may_steer(project, Permission::SecretWrite, steered).map_err(|failure| failure.adding(how))?;
    Ok((project, owner))
}

fn check(name: &str, value: &str) -> Result<()> {
    if !manifest::is_valid_secret_name(name) {
        return Err(Problem::bad_field("name", format!("That can't be a secret's name. {}", manifest::SECRET_RULE)));
    }
    if policy::steers_a_process(name) {
        return Err(Problem::bad_field(
            "name",
            format!("A variable named `{name}` would steer the process that receives it. Choose another name."),
        ));
    }
    check_value("value", value)
}

#[derive(FromRow)]
struct SecretRow {
    project_id: ProjectId,
    owner_id: OwnerId,
    name: String,
    sealed: Vec<u8>,
    updated_at: Time,
    by_agent: i64,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.rows::<SecretRow>("SELECT * FROM secrets WHERE project_id BETWEEN $1 AND $2", &ids).await?;
    let secrets = rows.into_iter().map(|row| {
        let secret = Secret { sealed: row.sealed, updated_at: row.updated_at, by_agent: row.by_agent != 0 };
        (row.project_id, ((row.owner_id, row.name), secret))
    });
    loader.set_in_projects(ids, secrets, |project| &mut project.secrets);
    Ok(())
}
