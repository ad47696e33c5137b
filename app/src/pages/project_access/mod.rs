//! Access hub → Projects → one project: its people, groups and agents.

mod add;
mod dialogs;

use super::agents::{holdings, runners_link};
use crate::ui::{Action, Heading, Search, Table, Tone, badge, cell, expiry, named, row_actions, split_who, time_value};
use crate::web::{Page, Visit};
use api::{Ceiling, Member, Problem, Project, paths};
use leptos::prelude::*;
use policy::{CeilingSource, Permission};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.project().await?;
    let members = visit.service.list_members(&visit.caller, &project.slug, &visit.list_query("members")).await?;
    let agents = match visit.holds(Permission::AgentRead) {
        true => {
            Some(visit.service.list_ceilings(&visit.caller, &project.slug, &visit.list_query("agents"), &[]).await?)
        }
        false => None,
    };
    let dialog = dialogs::open(&visit, &project).await?;

    let title = format!("Access to {}", project.name);
    let body = move || {
        let add = visit.url_with(&[("dialog", "add")]);
        let unless = visit.lacks(Permission::MembersManage);
        let lead = "People and groups hold a role. For an agent, a role is a ceiling: it cuts down what \
            beeuni.yaml declares, and never adds to it.";
        let member_rows = members.items.into_iter().map(|member| member_row(&visit, member)).collect();
        let agents = agents.map(|agents| {
            let rows = agents.items.into_iter().map(|ceiling| agent_row(&visit, &project.slug, ceiling)).collect();
            view! {
                <h2>"Agents"</h2>
                {default_ceiling(&visit, &project)}
                <Table
                    of="agents"
                    columns=&["Agent", "Ceiling", "Effective permissions", "Can run it", ""]
                    rows=rows
                    next=agents.next
                    empty="This project declares no agents."
                />
            }
        });
        view! {
            <Heading title=project.name trail=super::hub::trail("Projects", paths::ACCESS) lead=lead.into_any()>
                <Action label="Add" class="button primary" href=add unless=unless />
            </Heading>
            <Search label="Search people, groups and agents" />
            <h2>"People and groups"</h2>
            <Table
                of="members"
                columns=&["Member", "Role", "Expires", ""]
                rows=member_rows
                next=members.next
                empty="Nobody has a role here yet."
            />
            <p class="hint">"Owners and admins of the account manage every project, whether or not they are listed."</p>
            {agents}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

fn default_ceiling(visit: &Visit, project: &Project) -> AnyView {
    let text = match &project.default_ceiling {
        Some(role) => format!("An agent without a ceiling of its own is capped by the project default, {}.", role.name),
        None => "An agent without a ceiling of its own, a new or renamed one too, holds all that it declares.".into(),
    };
    let href = visit.url_with(&[("dialog", "default")]);
    let unless = visit.lacks_admin("change a ceiling");
    view! {
        <div class="actions">
            <p class="muted">{text}</p>
            <Action label="Set the project default" class="button small" href=href unless=unless />
        </div>
    }
    .into_any()
}

fn member_row(visit: &Visit, member: Member) -> Vec<AnyView> {
    let (email, group) = split_who(&member.who);
    let badges =
        group.into_iter().chain((!member.active).then(|| badge(Tone::Warning, "No longer in force"))).collect();
    let own_page = member
        .who
        .split_once(':')
        .filter(|_| visit.is_admin())
        .map(|(kind, name)| paths::below(if kind == "user" { paths::MEMBERS } else { paths::GROUPS }, name));
    let who = ("who", member.who.as_str());
    let until = time_value(member.expires_at);
    let change = [("dialog", "add"), who, ("role", &member.role), ("expires_at", &until)];
    let actions = row_actions(
        &member.name,
        visit.lacks(Permission::MembersManage),
        &[("Change", &change), ("Remove", &[("dialog", "remove"), who])],
    );
    vec![named(member.name, own_page, badges, email), cell(member.role_name), expiry(member.expires_at), actions]
}

fn agent_row(visit: &Visit, slug: &str, ceiling: Ceiling) -> Vec<AnyView> {
    let notes = [(!ceiling.in_manifest, "Not in the manifest"), (ceiling.off, "Off"), (ceiling.suspended, "Suspended")]
        .into_iter()
        .filter(|(applies, _)| *applies);
    let badges =
        [badge(Tone::Plain, "Agent")].into_iter().chain(notes.map(|(_, note)| badge(Tone::Warning, note))).collect();
    let dialog = |name| [("dialog", name), ("agent", ceiling.agent.as_str())];
    let remove = dialog("remove");
    let change = dialog("add");
    let stop = dialog(if ceiling.suspended { "resume" } else { "suspend" });
    let actions = [
        ("Remove ceiling", &remove[..]),
        ("Change ceiling", &change),
        (if ceiling.suspended { "Resume" } else { "Suspend" }, &stop),
    ];
    vec![
        named(
            ceiling.agent.clone(),
            Some(paths::agent_tab(slug, &ceiling.agent, if ceiling.in_manifest { "permissions" } else { "history" })),
            badges,
            None,
        ),
        cell(ceiling.label()),
        holdings(ceiling.effective, ceiling.blocked),
        if ceiling.in_manifest {
            runners_link(slug, &ceiling.agent, ceiling.runners, !ceiling.off && !ceiling.suspended)
        } else {
            cell(api::count_people(ceiling.runners))
        },
        row_actions(
            &ceiling.agent,
            visit.lacks_admin("cap or suspend an agent"),
            &actions[usize::from(ceiling.source != CeilingSource::Agent)..],
        ),
    ]
}
