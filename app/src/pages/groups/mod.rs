//! Access hub → Groups.

use super::change::{Change, Preview};
use super::{hub, members};
use crate::fault::Fault;
use crate::ui::Fill::Typed;
use crate::ui::{
    Action, Buttons, Field, Finder, Form, Heading, Modal, Search, Table, after, cell, field, named, people_choices,
    row_actions, some_of, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{Group, Person, Problem, count_people, paths};
use leptos::prelude::*;
use policy::ResourceName;
use service::Pool;

pub async fn list(visit: Visit) -> Result<Page, Problem> {
    let groups = visit.service.list_groups(&visit.caller, &visit.list_query("groups")).await?;
    let dialog = (visit.param("dialog") == Some("new")).then(|| Dialog::new(new_group));
    let body = move || {
        let new =
            view! { <Action label="New group" class="button primary" href=visit.url_with(&[("dialog", "new")]) /> };
        let row = |group: Group| {
            let projects: Vec<_> = group.projects.into_iter().map(|access| access.project_name).collect();
            vec![
                named(group.name.clone(), Some(paths::below(paths::GROUPS, &group.name)), Vec::new(), None),
                cell(count_people(group.members)),
                cell(some_of(&projects, 4)),
            ]
        };
        let rows = groups.items.into_iter().map(row).collect();
        view! {
            {hub::heading(
                "Groups",
                "Give a group a role, an agent to run or an App, and each of its members has it.",
                new.into_any(),
            )}
            <Search label="Search groups" />
            <Table
                of="groups"
                columns=&["Group", "Members", "Gives access in"]
                rows=rows
                next=groups.next
                empty="There are no groups yet. Make one with New group."
            />
        }
    };
    Ok(Page::new("Groups", body).with_dialog(dialog))
}

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let group = visit.service.get_group(&visit.caller, visit.in_path("group")).await?;
    let people = visit.service.list_people(&visit.caller, Some(&group.name), &visit.list_query("members")).await?;
    let dialog = dialog(&visit, group.name.clone()).await?;
    let title = group.name.clone();
    let body = move || {
        let row = |person: Person| {
            vec![
                members::name_cell(&person),
                row_actions(
                    &person.name,
                    None,
                    &[(
                        "Remove",
                        &[("dialog", "remove"), ("who", &ResourceName::User(person.email.clone()).to_string())],
                    )],
                ),
            ]
        };
        let rows = people.items.into_iter().map(row).collect();
        let delete = visit.url_with(&[("dialog", "delete")]);
        let add = visit.url_with(&[("dialog", "add")]);
        view! {
            <Heading
                title=group.name
                trail=hub::trail("Groups", paths::GROUPS)
                lead=count_people(group.members).into_any()
            >
                <Action label="Delete" href=delete />
                <Action label="Add people" class="button primary" href=add />
            </Heading>
            <h2>"What its members get"</h2>
            {hub::access_table(group.projects)}
            <h2>"Members"</h2>
            <Search label="Search its members" />
            <Table
                of="members"
                columns=&["Member", ""]
                rows=rows
                next=people.next
                empty="Nobody is in this group yet."
            />
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

async fn dialog(visit: &Visit, group: String) -> Result<Option<Dialog>, Problem> {
    let picked = visit.query.all("who");
    let emails: Vec<_> = picked.iter().filter_map(|who| ResourceName::parse(who).email().map(String::from)).collect();
    let members = |belong| Change::GroupMembers { group: group.clone(), emails: emails.clone(), belong };
    Ok(Some(match visit.param("dialog") {
        Some("add") => {
            let candidates = visit
                .service
                .list_candidates(&visit.caller, Pool::Group(&group), &visit.choices_query(), &picked)
                .await?;
            let preview = Preview::of(visit, (!emails.is_empty()).then(|| Ok(members(true)))).await;
            preview.dialog(format!("Add to {group}"), "Save", move || {
                view! { <Finder>{people_choices("People", "checkbox", candidates, &picked)}</Finder> }.into_any()
            })
        }
        Some("remove") => {
            members(false)
                .dialog(
                    visit,
                    format!("Remove from {group}"),
                    "What they have in their own right, or through another group, stays.",
                    "Remove",
                )
                .await
        }
        Some("delete") => {
            let title = format!("Delete {group}");
            let note = "Its roles and grants go with it. A new group of this name would begin with none.";
            Change::DeleteGroup { group }
                .dialog_leading_to(visit, title, note, "Delete", after(paths::GROUPS, "deleted"))
                .await
        }
        _ => return Ok(None),
    }))
}

fn new_group() -> impl IntoView {
    let sends = submission!(CreateGroup { name: Typed });
    view! {
        <Modal title="New group">
            <Form sends=sends>
                <Field label="Name" name=field!(CreateGroup.name) required=true autofocus=true />
                <Buttons confirm="Create group" />
            </Form>
        </Modal>
    }
}

#[server(prefix = "/fn", endpoint = "groups/create")]
async fn create_group(name: String) -> Result<String, Fault> {
    let visit = current_visit();
    Ok(after(&paths::below(paths::GROUPS, &visit.service.create_group(&visit.caller, &name).await?.name), "created"))
}
