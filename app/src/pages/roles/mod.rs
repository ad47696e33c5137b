//! Access hub → Roles.

mod bounds;
pub mod editor;

use super::agents::holdings;
use super::hub;
use crate::ui::{Action, Search, Table, Tone, badge, cell, named};
use crate::web::{Page, Visit};
use api::{Problem, Role, RoleUse, count, paths};
use leptos::prelude::*;
use policy::PermissionSet;

pub async fn list(visit: Visit) -> Result<Page, Problem> {
    let roles = visit.service.list_roles(&visit.caller, &visit.list_query("roles")).await?;
    Ok(Page::new("Roles", move || {
        let new = view! {
            <Action
                label="New role"
                class="button primary"
                href=paths::NEW_ROLE
                unless=visit.lacks_admin("make a role")
            />
        };
        let columns: &[_] =
            if visit.is_admin() { &["Role", "Permissions", "In use as"] } else { &["Role", "Permissions"] };
        let rows = roles.items.into_iter().map(row).collect();
        view! {
            {hub::heading(
                "Roles",
                "A role is what a person holds in a project, or the most that an agent can hold there.",
                new.into_any(),
            )}
            <Search label="Search roles" />
            <Table of="roles" columns=columns rows=rows next=roles.next empty="There are no roles." />
        }
    }))
}

fn row(role: Role) -> Vec<AnyView> {
    let uses = |used: RoleUse| {
        let kinds =
            [(used.members, "membership"), (used.ceilings, "ceiling"), (used.project_defaults, "project default")];
        let uses: Vec<_> =
            kinds.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
        cell(if uses.is_empty() { "Nothing".into() } else { uses.join(", ") })
    };
    let badges = role.built_in.then(|| badge(Tone::Plain, "Built in")).into_iter().collect();
    let name = named(role.name, Some(paths::below(paths::ROLES, &role.key)), badges, Some(role.key));
    [name, holdings(role.permissions, PermissionSet::NONE)].into_iter().chain(role.used.map(uses)).collect()
}
