//! What the pages of the Access hub share.

use crate::ui::two_lines;
use crate::ui::{Heading, Table, Tone, badge, cell, crumb, named, some_of, tabs, utc, who_in_words};
use crate::web::current_visit;
use api::{AccessSource, ProjectAccess, paths};
use leptos::prelude::*;
use policy::ResourceName;

pub fn heading(tab: &'static str, lead: &'static str, actions: AnyView) -> AnyView {
    let visit = current_visit();
    let for_admins = || visit.lacks_admin("see this");
    let lacks_log = !visit.viewer().is_some_and(|viewer| viewer.reads_a_log);
    let all = vec![
        ("Projects", paths::ACCESS.into(), None),
        ("Members", paths::MEMBERS.into(), for_admins()),
        ("Groups", paths::GROUPS.into(), for_admins()),
        ("Roles", paths::ROLES.into(), None),
        ("Agents", paths::ALL_AGENTS.into(), None),
        (
            "Audit log",
            paths::AUDIT.into(),
            lacks_log.then(|| "This takes project.audit.read in a project. Ask its manager.".into()),
        ),
    ];
    view! {
        <Heading title="Access hub" lead=lead.into_any()>
            {actions}
        </Heading>
        {tabs("Access hub", tab, all)}
    }
    .into_any()
}

pub fn trail(tab: &str, path: &str) -> Vec<(String, Option<String>)> {
    vec![crumb("Access hub", Some(paths::ACCESS.into())), crumb(tab, Some(path.into()))]
}

/// Where a person's or group's access comes from, project by project.
pub fn access_table(projects: Vec<ProjectAccess>) -> AnyView {
    let source = |source: AccessSource| {
        let through = match source.through.as_str() {
            "account" => "as an admin of the account".into(),
            who if ResourceName::parse(who).email().is_some() => "directly".into(),
            group => format!("through {}", who_in_words(group)),
        };
        let until = source.expires_at.map(|expiry| format!(", until {}", utc(expiry))).unwrap_or_default();
        view! {
            <li>
                <strong>{source.role_name}</strong>
                {format!(" {through}{until} ")}
                {(!source.active).then(|| badge(Tone::Warning, "Expired"))}
            </li>
        }
    };
    let row = |access: ProjectAccess| {
        vec![
            named(
                access.project_name,
                Some(paths::project_access(&access.project)),
                Vec::new(),
                Some(api::count(access.permissions.len(), "permission")),
            ),
            if access.sources.is_empty() {
                two_lines(cell("None"), Some("The rest counts only together with a role here.".into()))
            } else {
                view! { <ul>{access.sources.into_iter().map(source).collect_view()}</ul> }.into_any()
            },
            cell(some_of(&access.runs, 5)),
            cell(some_of(&access.picked_for_apps, 5)),
            cell(some_of(&access.owns_apps, 5)),
        ]
    };
    let rows = projects.into_iter().map(row).collect();
    view! {
        <Table
            of="projects"
            columns=&["Project", "Role", "May run", "Picked for the Apps", "Owns the Apps"]
            rows=rows
            next=None
            empty="Nothing in any project."
            searched_by="none"
        />
    }
    .into_any()
}
