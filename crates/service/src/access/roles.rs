//! Project roles: the two built-in ones, and custom ones.

use crate::kernel::door::version_of;
use crate::kernel::door::{Acting, Decided, Resource};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Ids, Loader, Part, Project, Snapshot, new_id};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{Code, List, ListQuery, Problem, RolePut, RoleUse, SavedRole, excerpt};
use itertools::Itertools;
use policy::{Action, Operation, Permission, PermissionSet, ResourceName, Role, RoleId, complete_custom_role};
use policy::{Bounds, Grant, GrantKind};
use serde::Deserialize;
use std::collections::HashMap;

impl Service {
    /// For anyone signed in: a member must be able to see what a ceiling or their own role holds.
    pub async fn list_roles(&self, caller: &Caller, query: &ListQuery) -> Result<List<api::Role>> {
        self.read(caller, |acting| {
            require_may_read(acting)?;
            let pager = Pager::new(query)?;
            let roles = acting.snapshot.roles.iter().filter(|role| pager.wants(&role.key, &[&role.name]));
            let uses = acting.is_admin().then(|| uses(acting.snapshot));
            let with_uses = |role: &Role| api::Role {
                used: uses.as_ref().map(|uses| uses.get(&role.key).cloned().unwrap_or_default()),
                ..view(role)
            };
            Ok(pager.page(roles.map(|role| with_uses(role)), |role| role.key.clone()))
        })
        .await
    }

    pub async fn get_role(&self, caller: &Caller, key: &str) -> Result<api::Role> {
        self.read(caller, |acting| require_may_read(acting).and_then(|()| Ok(view(find(acting.snapshot, key)?)))).await
    }

    pub async fn create_role(&self, caller: &Caller, new: &RolePut, mode: Mode) -> Result<api::Role> {
        self.change(caller, |acting, plan| {
            let key = new.key.as_deref().unwrap_or_default().trim();
            let event = acting.event(Operation::RoleCreate, ResourceName::Role(key.into()));
            acting.require_admin(&event)?;
            if acting.snapshot.roles.find(key).is_some() {
                return Err(Code::AlreadyExists
                    .because(format!("There is already a role with the key `{key}`."))
                    .at("key")
                    .into());
            }
            let role = checked(acting.snapshot, key.into(), new)?;
            input::slug("key", key)?;
            if mode == Mode::Preview {
                return Ok(role);
            }
            let id = new_id();
            let insert = sql!(
                "INSERT INTO roles (id, key, name, permissions, bounds) VALUES ($1, $2, $3, $4, $5)",
                id,
                key,
                &role.name,
                role.permissions.names().join(" "),
                stored(&role.bounds)
            );
            plan.write(Part::Role(id), insert);
            plan.record(event.creating(&role));
            Ok(role)
        })
        .await
    }

    /// Answers the role as saved, completed with what its permissions bring along.
    pub async fn update_role(&self, caller: &Caller, key: &str, put: &RolePut, mode: Mode) -> Result<SavedRole> {
        let saved = self.change_with_effect(caller, mode, |acting, plan| {
            let old = custom_role(acting, Operation::RoleUpdate, key)?;
            caller.precondition.require_version(|| version_of(&view(old)))?;
            if put.key.as_deref().is_some_and(|given| given != key) {
                return Err(Problem::bad_field("key", "A role's key can't change.").into());
            }
            let role = checked(acting.snapshot, key.into(), put)?;
            if role != view(old) {
                plan.write(
                    Part::Role(old.id),
                    sql!(
                        "UPDATE roles SET name = $2, permissions = $3, bounds = $4 WHERE id = $1",
                        old.id,
                        &role.name,
                        role.permissions.names().join(" "),
                        stored(&role.bounds)
                    ),
                );
                let event = acting.event(Operation::RoleUpdate, ResourceName::Role(key.into()));
                let users = acting.snapshot.projects.iter().filter(|project| use_in(project, key).is_some());
                plan.record_also_in(users, event.changing(view(old), &role));
            }
            Ok(role)
        });
        saved.await.map(|changed| SavedRole { role: changed.answer, effect: changed.effect })
    }

    pub async fn delete_role(&self, caller: &Caller, key: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let role = custom_role(acting, Operation::RoleDelete, key)?;
            caller.precondition.require_version(|| version_of(&view(role)))?;
            if let Some((project, used_as)) =
                acting.snapshot.projects.iter().find_map(|project| Some((project, use_in(project, key)?)))
            {
                return Err(Code::InUse
                    .because(format!(
                        "The role `{key}` is in use in `{}`, as {used_as}. Replace it there first.",
                        project.slug
                    ))
                    .into());
            }
            plan.write(Part::Role(role.id), sql!("DELETE FROM roles WHERE id = $1", role.id));
            plan.record(acting.event(Operation::RoleDelete, ResourceName::Role(key.into())).deleting(view(role)));
            Ok(())
        })
        .await
    }
}

fn require_may_read(acting: &Acting) -> Decided<()> {
    acting.authorize(Action::ReadRoles, Resource::Account)
}

fn find<'s>(snapshot: &'s Snapshot, key: &str) -> Result<&'s Role> {
    snapshot.role_named(key).map_err(|problem| Code::NotFound.because(problem.message))
}

fn custom_role<'s>(acting: &Acting<'s>, operation: Operation, key: &str) -> Decided<&'s Role> {
    acting.require_admin(&acting.event(operation, ResourceName::Role(key.into())))?;
    match find(acting.snapshot, key)? {
        role if role.built_in => Err(Code::BuiltInRole
            .because(format!("`{key}` is built in, and can't be changed. Make a custom role."))
            .into()),
        role => Ok(role),
    }
}

fn checked(snapshot: &Snapshot, key: String, put: &RolePut) -> Result<api::Role> {
    let name = input::name(&put.name)?;
    // A ceiling is shown by its role's name, so two of one name would mislead.
    let is_taken = |other: &str| other.to_lowercase() == name.to_lowercase();
    if is_taken(api::DEFAULT_CEILING_NAME)
        || snapshot.roles.iter().any(|other| other.key != key && is_taken(&other.name))
    {
        return Err(Code::AlreadyExists.because(format!("There is already a role named `{name}`.")).at("name"));
    }
    let parse = |typed: &String| {
        Permission::parse(typed).ok_or_else(|| {
            let meant = yaml::did_you_mean(manifest::suggest_permission(typed));
            Problem::bad_field("permissions", format!("`{}` is not a permission.{meant}", excerpt(typed)))
        })
    };
    let picked = put.permissions.iter().map(parse).collect::<Result<PermissionSet>>()?;
    let old = snapshot.roles.find(&key).map_or(Bounds::open(), |role| &role.bounds);
    let bounds = Bounds {
        connectors: checked_list(
            "connectors",
            GrantKind::Connectors,
            put.connectors.as_ref().unwrap_or(&old.connectors),
        )?,
        secrets: checked_list("secrets", GrantKind::Secrets, put.secrets.as_ref().unwrap_or(&old.secrets))?,
        ask_first: checked_list("ask_first", GrantKind::AskFirst, put.ask_first.as_ref().unwrap_or(&old.ask_first))?,
    };
    Ok(api::Role { key, name, permissions: complete_custom_role(picked), bounds, built_in: false, used: None })
}

fn checked_list(field: &str, kind: GrantKind, given: &Grant) -> Result<Grant> {
    input::at_once(field, given.listed().len())?;
    let entries = given.listed().iter().map(|entry| policy::Entry::tidied(entry.into()).into_owned());
    let entries = entries.unique().collect_vec();
    match entries.iter().find(|entry| *entry != Grant::WILDCARD && !manifest::can_be_granted(kind, entry)) {
        Some(malformed) => Err(Problem::bad_field(field, manifest::why_not_granted(kind, malformed))),
        None if given.covers(Grant::WILDCARD) => Ok(Grant::All),
        None => Ok(Grant::only(entries)),
    }
}

fn stored(bounds: &Bounds) -> Option<String> {
    (bounds != Bounds::open()).then(|| serde_json::json!(bounds).to_string())
}

fn uses(snapshot: &Snapshot) -> HashMap<&String, RoleUse> {
    let mut uses = HashMap::<_, RoleUse>::new();
    for project in snapshot.projects.iter() {
        project.members.values().for_each(|member| uses.entry(&member.role).or_default().members += 1);
        project.ceilings.values().for_each(|role| uses.entry(role).or_default().ceilings += 1);
        project.default_ceiling.iter().for_each(|role| uses.entry(role).or_default().project_defaults += 1);
    }
    uses
}

fn use_in(project: &Project, key: &str) -> Option<String> {
    let default = (project.default_ceiling.as_deref() == Some(key)).then(|| "its default ceiling".to_owned());
    let ceiling =
        || project.ceilings.iter().find(|(_, role)| *role == key).map(|(agent, _)| format!("the ceiling of `{agent}`"));
    let member = || project.members.values().any(|member| member.role == key).then(|| "a member's role".to_owned());
    default.or_else(ceiling).or_else(member)
}

fn view(role: &Role) -> api::Role {
    api::Role {
        key: role.key.clone(),
        name: role.name.clone(),
        permissions: role.permissions,
        bounds: role.bounds.clone(),
        built_in: role.built_in,
        used: None,
    }
}

pub fn reference(role: &Role) -> api::RoleRef {
    api::RoleRef { key: role.key.clone(), name: role.name.clone() }
}

#[derive(Deserialize)]
struct RoleRow {
    id: RoleId,
    key: String,
    name: String,
    permissions: String,
    bounds: Option<String>,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.table::<RoleRow>("roles", &ids).await?;
    let custom = rows.into_iter().map(|row| Role {
        id: row.id,
        key: row.key,
        name: row.name,
        permissions: row.permissions.split(' ').filter_map(Permission::parse).collect(),
        bounds: row.bounds.map_or(Bounds::OPEN, |json| serde_json::from_str(&json).unwrap_or(Bounds::closed().clone())),
        built_in: false,
    });
    loader.snapshot.roles.replace(ids, custom);
    Ok(())
}
