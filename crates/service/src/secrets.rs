//! Secrets, the project's and people's own. Only a session's environment ever holds a value.

use crate::door::{Acting, Decided};
use crate::paging::Pager;
use crate::snapshot::{Id, Part, Project, SHARED, owned_by, timestamp};
use crate::store::sql;
use crate::{Caller, Result, Service};
use api::{Code, Environment, List, ListQuery, Problem, SecretPut, excerpt};
use itertools::Itertools;
use manifest::{Schedule, Trigger};
use policy::{GrantKind, Permission};
use secrecy::ExposeSecret;
use serde_json::json;
use std::collections::BTreeMap;

const MAX_VALUE_BYTES: usize = 64 << 10;
/// Each is kept in memory, and a session may receive them all.
const MOST_PER_OWNER: usize = 1_000;
const MOST_BYTES_PER_OWNER: usize = 4 << 20;

impl Service {
    /// The project's, or the caller's own. Names only.
    pub async fn list_secrets(
        &self,
        caller: &Caller,
        slug: &str,
        personal: bool,
        query: &ListQuery,
        picked: &[String],
    ) -> Result<List<api::Secret>> {
        self.read(caller, |acting| {
            let (project, owner) = whose(acting, slug, personal, Permission::SecretRead, || format!("project:{slug}"))?;
            let pager = Pager::new(query)?;
            let view = |(name, secret): (&String, &crate::snapshot::Secret)| {
                let signs_webhook = project.tip.manifest.webhook_secrets.contains(name);
                let agents =
                    if signs_webhook { Vec::new() } else { granted_to(acting, project, GrantKind::Secrets, name) };
                api::Secret {
                    name: name.clone(),
                    personal,
                    updated_at: timestamp(secret.updated_at),
                    signs_webhook,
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
            let (project, owner) = writable(acting, slug, name, put.personal)?;
            check(name, &put.value)?;
            let existed = project.secrets.contains_key(&(owner, name.into()));
            let sealed = self.0.vault.seal(&place(project.id, owner, name), &put.value)?;
            let held = owned_by(&project.secrets, owner).map(|(name, secret)| (name, secret.sealed.len()));
            check_room("secrets", held, name, sealed.len())?;
            let upsert = sql!(
                "INSERT INTO secrets (project_id, owner_id, name, sealed, updated_at, by_agent)
                 VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (project_id, owner_id, name)
                 DO UPDATE SET sealed = excluded.sealed, updated_at = excluded.updated_at, by_agent = excluded.by_agent",
                project.id,
                owner,
                name,
                sealed,
                acting.now,
                acting.agent().is_some(),
            );
            plan.write(Part::Secrets, project.id, upsert);
            let facts = json!({ "personal": put.personal });
            plan.record(acting.attempt(project, "secret.set", format!("secret:{name}")).changing(existed.then_some(&facts), &facts));
            Ok(())
        })
        .await
    }

    pub async fn remove_secret(&self, caller: &Caller, slug: &str, name: &str, personal: bool) -> Result<()> {
        self.change(caller, |acting, plan| {
            let (project, owner) = writable(acting, slug, name, personal)?;
            if !project.secrets.contains_key(&(owner, name.into())) {
                return Err(Code::NotFound.because(format!("There is no such secret `{}`.", excerpt(name))).into());
            }
            plan.write(
                Part::Secrets,
                project.id,
                sql!(
                    "DELETE FROM secrets WHERE project_id = $1 AND owner_id = $2 AND name = $3",
                    project.id,
                    owner,
                    name
                ),
            );
            plan.record(
                acting
                    .attempt(project, "secret.remove", format!("secret:{name}"))
                    .deleting(json!({ "personal": personal })),
            );
            Ok(())
        })
        .await
    }

    /// For a session's own token: the secrets that its agent's grant names.
    pub async fn session_environment(&self, caller: &Caller) -> Result<Environment> {
        self.change(caller, |acting, plan| {
            let (Some(agent), Some(session)) = (acting.agent(), acting.session()) else {
                let attempt = acting.event("session.environment", "account".into());
                return Err(acting.forbid(
                    Code::ProjectRoleInsufficient,
                    "Only a session has an environment.",
                    "Start a session, and use its token.",
                    attempt,
                ));
            };
            let project = agent.project;
            let mut secrets = BTreeMap::new();
            let handed = reachable(project, agent.personal_reach())
                .into_iter()
                .filter(|(name, _)| agent.access.reach(GrantKind::Secrets).covers(name))
                .collect_vec();
            for &(name, owner) in &handed {
                acting.require_grant(project, GrantKind::Secrets, name)?;
                let value = self
                    .0
                    .vault
                    .unseal(&place(project.id, owner, name), &project.secrets[&(owner, name.clone())].sealed)?;
                secrets.insert(name.clone(), value.expose_secret().to_owned());
                let label = acting
                    .snapshot
                    .people
                    .get(owner)
                    .map_or(name.clone(), |person| format!("{name} (personal, of {})", person.email));
                let remember = sql!(
                    "INSERT INTO handed_secrets (project_id, agent, label) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    project.id,
                    agent.name,
                    label
                );
                plan.write(Part::Session, session.id, remember);
            }
            let holds_personal = handed.iter().any(|(_, owner)| *owner != SHARED);
            plan.write(
                Part::Session,
                session.id,
                sql!("UPDATE sessions SET holds_personal = $2 WHERE id = $1", session.id, holds_personal),
            );
            plan.record(
                acting
                    .event("session.environment", format!("agent:{}", agent.name))
                    .creating(json!({ "secrets": secrets.keys().collect_vec() })),
            );
            Ok(Environment { secrets })
        })
        .await
    }
}

/// Each secret that a session could receive, with its owner. A personal one takes the shared one's place.
fn reachable(project: &Project, person: Option<Id>) -> BTreeMap<&String, Id> {
    let of = |owner| owned_by(&project.secrets, owner).map(move |(name, _)| (name, owner));
    of(SHARED).chain(person.into_iter().flat_map(of)).filter(|(name, _)| is_reachable(project, person, name)).collect()
}

pub(crate) fn is_reachable(project: &Project, person: Option<Id>, name: &str) -> bool {
    !project.tip.manifest.webhook_secrets.contains(name)
        && person.into_iter().chain([SHARED]).any(|owner| project.secrets.contains_key(&(owner, name.into())))
}

pub(crate) fn place(project: Id, owner: Id, name: &str) -> String {
    format!("secret {project} {owner} {name}")
}

/// The project and the owner of what is meant. What is one's own needs only a role in the project.
pub(crate) fn whose<'s>(
    acting: &Acting<'s>,
    slug: &str,
    personal: bool,
    shared_needs: Permission,
    resource: impl FnOnce() -> String,
) -> Decided<(&'s Project, Id)> {
    let project = acting.project(slug, Permission::Read)?;
    match personal {
        true => Ok((project, acting.person()?.id)),
        false => acting.require_for(project, shared_needs, resource).map(|()| (&**project, SHARED)),
    }
}

pub(crate) fn granted_to(acting: &Acting, project: &Project, kind: GrantKind, name: &str) -> Vec<String> {
    let agents = project.tip.manifest.agents.iter().filter(|_| acting.holds(project, Permission::AgentRead));
    agents.filter(|(_, agent)| agent.declared.grant(kind).covers(name)).map(|(name, _)| name.clone()).collect()
}

fn writable<'s>(acting: &Acting<'s>, slug: &str, name: &str, personal: bool) -> Decided<(&'s Project, Id)> {
    let resource = || format!("secret:{}", excerpt(name));
    let (project, owner) = whose(acting, slug, personal, Permission::SecretWrite, resource)?;
    let manifest = &project.tip.manifest;
    let signs_webhook = manifest.webhook_secrets.contains(name);
    // Whoever knows it can fire the trigger.
    if !personal && signs_webhook {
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

/// `held` has the name and size of each of one owner's secrets, or connectors. One that doesn't grow always fits.
pub(crate) fn check_room<'p>(
    nouns: &str,
    held: impl Iterator<Item = (&'p String, usize)>,
    name: &str,
    size: usize,
) -> Result<()> {
    let (same, others): (Vec<_>, Vec<_>) = held.partition(|(held, _)| *held == name);
    let grows = same.iter().all(|(_, old_size)| size > *old_size);
    let bytes = size + others.iter().map(|(_, size)| size).sum::<usize>();
    if grows && (others.len() >= MOST_PER_OWNER || bytes > MOST_BYTES_PER_OWNER) {
        return Err(Code::TooLarge.because(format!(
            "A project, or a person in it, has at most {MOST_PER_OWNER} {nouns}, of {} MB together.",
            MOST_BYTES_PER_OWNER >> 20
        )));
    }
    Ok(())
}

pub(crate) fn check_value(field: &str, value: &str) -> Result<()> {
    match value {
        "" => Err(Problem::bad_field(field, "It can't be empty.")),
        _ if value.len() > MAX_VALUE_BYTES => {
            Err(Code::TooLarge.because(format!("It can be at most {} kB.", MAX_VALUE_BYTES >> 10)).at(field))
        }
        _ if value.contains('\0') => Err(Problem::bad_field(field, "It can't hold a NUL character.")),
        _ => Ok(()),
    }
}

pub(crate) fn exists(project: &Project, name: &str) -> bool {
    project.secrets.contains_key(&(SHARED, name.into()))
}
