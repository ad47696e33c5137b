//! Groups of people.

use super::departure::plan_departure;
use crate::insight::access_of;
use crate::kernel::audit::Event;
use crate::kernel::door::version_of;
use crate::kernel::door::{Acting, Plan};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Group, Ids, Loader, Part, Subject, grouped, new_id};
use crate::kernel::snapshot::{Project, Snapshot};
use crate::kernel::store::{Statement, sql};
use crate::{Caller, Mode, Result, Service};
use api::{Code, Effect, List, ListQuery, Problem};
use itertools::Itertools;
use policy::{GroupId, Operation, PersonId, ResourceName};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeSet;
use std::collections::HashMap;
use std::sync::Arc;

impl Service {
    pub async fn list_groups(&self, caller: &Caller, query: &ListQuery) -> Result<List<api::Group>> {
        self.read(caller, |acting| {
            acting.require_admin(&acting.event(Operation::GroupList, ResourceName::Account))?;
            let pager = Pager::new(query)?;
            let groups = acting.snapshot.groups.iter().filter(|group| pager.wants(&group.key, &[]));
            Ok(pager.page(groups.map(|group| view(acting, group)), |group| group.name.to_lowercase()))
        })
        .await
    }

    pub async fn get_group(&self, caller: &Caller, name: &str) -> Result<api::Group> {
        Ok(self.get_group_and_version(caller, name).await?.0)
    }

    /// The version also differs if one member has taken the place of another.
    pub async fn get_group_and_version(&self, caller: &Caller, name: &str) -> Result<(api::Group, String)> {
        self.read(caller, |acting| {
            acting.require_admin(&acting.event(Operation::GroupList, ResourceName::Account))?;
            let group = acting.snapshot.group_named(name)?;
            Ok((view(acting, group), version(acting, group)))
        })
        .await
    }

    pub async fn create_group(&self, caller: &Caller, name: &str) -> Result<api::Group> {
        self.change(caller, |acting, plan| {
            let event = acting.event(Operation::GroupCreate, ResourceName::Group(name.trim().into()));
            acting.require_admin(&event)?;
            let name = checked_name(name)?;
            if let Ok(existing) = acting.snapshot.group_named(&name) {
                return Err(Code::AlreadyExists
                    .because(format!("There is already a group `{}`.", existing.name))
                    .at("name")
                    .into());
            }
            plan_new_group(plan, &name, event);
            Ok(api::Group { name, members: 0, projects: Vec::new() })
        })
        .await
    }

    pub async fn delete_group(&self, caller: &Caller, name: &str, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            acting.require_admin(&acting.event(Operation::GroupDelete, ResourceName::Group(name.into())))?;
            let group = acting.snapshot.group_named(name)?;
            caller.precondition.require_version(|| version(acting, group))?;
            let members = acting.snapshot.people_of([group.id.into()]);
            members.iter().for_each(|person| plan.touch(Part::Person(person.id)));
            plan_departure(acting.snapshot, plan, group.id.into());
            plan.write(Part::Group(group.id), sql!("DELETE FROM groups WHERE id = $1", group.id));
            let emails: Vec<_> = members.iter().map(|person| &person.email).collect();
            plan.record_also_in(
                projects_naming(acting.snapshot, group.id),
                acting
                    .event(Operation::GroupDelete, ResourceName::Group(group.name.clone()))
                    .deleting(json!({ "name": group.name, "members": emails })),
            );
            Ok(())
        })
        .await
    }

    /// Puts people into a group, or takes them out, all or nothing.
    pub async fn set_group_members(
        &self,
        caller: &Caller,
        name: &str,
        emails: &[String],
        belong: bool,
        mode: Mode,
    ) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let operation = if belong { Operation::GroupAddMember } else { Operation::GroupRemoveMember };
            acting.require_admin(&acting.event(operation, ResourceName::Group(name.into())))?;
            let group = acting.snapshot.group_named(name)?;
            caller.precondition.require_version(|| version(acting, group))?;
            input::at_once("emails", emails.len())?;
            let mut moved = BTreeSet::new();
            for email in emails {
                let person = acting.snapshot.person_named(email)?;
                if person.groups.contains(&group.id) == belong || !moved.insert(&person.email) {
                    continue;
                }
                let statement = match belong {
                    true => {
                        sql!("INSERT INTO group_members (person_id, group_id) VALUES ($1, $2)", person.id, group.id)
                    }
                    false => delete_membership(person.id, group.id),
                };
                plan.write(Part::Person(person.id), statement);
                plan.touch(Part::Group(group.id));
                let side = |is_member: bool| is_member.then(|| json!({ "member": person.email }));
                plan.record(
                    acting
                        .event(operation, ResourceName::Group(group.name.clone()))
                        .changing(side(!belong), side(belong)),
                );
            }
            // One event a project, however many people it names.
            let side = |are_members: bool| are_members.then(|| json!({ "members": moved }));
            for project in projects_naming(acting.snapshot, group.id).filter(|_| !moved.is_empty()) {
                let event = acting.attempt(project, operation, ResourceName::Group(group.name.clone()));
                plan.record_first(vec![event.changing(side(!belong), side(belong))]);
            }
            Ok(())
        })
        .await
    }
}

/// The projects that give a group a role, an agent to run or an App.
pub fn projects_naming(snapshot: &Snapshot, group: GroupId) -> impl Iterator<Item = &Arc<Project>> {
    let id = group.into();
    snapshot.projects.iter().filter(move |project| {
        project.members.contains_key(&id)
            || project.runners.values().any(|grants| grants.contains_key(&id))
            || project.apps.values().any(|app| app.people.contains(&id))
    })
}

pub fn checked_name(typed: &str) -> Result<String> {
    let name = input::name(typed)?;
    // It stands in addresses, where these would be read as part of the path.
    if name.contains(['/', '\\']) || name.chars().all(|c| c == '.') {
        return Err(Problem::bad_field("name", "A group's name can't hold a slash, or be only dots."));
    }
    Ok(name)
}

pub fn plan_new_group(plan: &mut Plan, name: &str, event: Event) -> GroupId {
    let id = new_id();
    plan.write(Part::Group(id), sql!("INSERT INTO groups (id, name) VALUES ($1, $2)", id, name));
    plan.record(event.creating(json!({ "name": name })));
    id
}

pub fn delete_membership(person: PersonId, group: GroupId) -> Statement {
    sql!("DELETE FROM group_members WHERE person_id = $1 AND group_id = $2", person, group)
}

fn version(acting: &Acting, group: &Group) -> String {
    let members = acting.snapshot.people_of([group.id.into()]);
    version_of(&(view(acting, group), BTreeSet::from_iter(members.iter().map(|person| &person.email))))
}

fn view(acting: &Acting, group: &Group) -> api::Group {
    api::Group {
        name: group.name.clone(),
        members: group.members.len(),
        projects: access_of(acting, Subject::Group(group)),
    }
}

#[derive(Deserialize)]
struct GroupRow {
    id: GroupId,
    name: String,
}

#[derive(Deserialize)]
struct PersonInGroup {
    group_id: GroupId,
    person_id: PersonId,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let memberships = loader.table::<PersonInGroup>("group_members", &ids).await?;
    let mut members: HashMap<_, Vec<_>> =
        grouped(memberships.into_iter().map(|row| (row.group_id, row.person_id)).sorted());
    let rows = loader.table::<GroupRow>("groups", &ids).await?;
    let groups = rows.into_iter().map(|GroupRow { id, name }| Group {
        id,
        key: name.to_lowercase(),
        name,
        members: members.remove(&id).unwrap_or_default(),
    });
    loader.snapshot.groups.replace(ids, groups);
    Ok(())
}
