//! Access hub → Projects → one project: its people, groups and agents.

mod assign;

use crate::pages::agents::holdings;
use crate::ui::{Action, Heading, Search, Table, Tone, badge, cell, crumb, named, utc};
use crate::web::{Page, Visit};
use api::{Ceiling, CeilingSource, Member, Problem, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.project().await?;
    let members = visit.service.list_members(&visit.caller, &project.slug, &visit.list_query("members")).await?;
    let agents = match visit.lacks(Permission::AgentRead) {
        None => {
            Some(visit.service.list_ceilings(&visit.caller, &project.slug, &visit.list_query("agents"), &[]).await?)
        }
        Some(_) => None,
    };
    let dialog = assign::open(&visit, &project).await?;

    let title = format!("Access to {}", project.name);
    let body = move || {
        let (add, unless) = (visit.url_with(&[("dialog", "add")]), visit.lacks(Permission::MembersManage));
        let lead = "People and groups hold a role. For an agent, a role is a ceiling: it cuts down what beeuni.yaml declares, and never adds to it.";
        let member_rows = members.items.into_iter().map(|member| member_row(&visit, member)).collect();
        let agents = agents.map(|agents| {
            let rows = agents.items.into_iter().map(|ceiling| agent_row(&visit, &project.slug, ceiling)).collect();
            view! {
                <h2>"Agents"</h2>
                <Table of="agents" columns=&["Agent", "Ceiling", "Effective permissions", ""] rows=rows next=agents.next empty="This project declares no agents." />
            }
        });
        let trail =
            vec![crumb("Access hub", Some(paths::ACCESS.into())), crumb("Projects", Some(paths::ACCESS.into()))];
        view! {
            <Heading title=project.name trail=trail lead=lead.into_any()><Action label="Add" class="button primary" href=add unless=unless /></Heading>
            <Search label="Search people, groups and agents" />
            <h2>"People and groups"</h2>
            <Table of="members" columns=&["Member", "Role", "Expires", ""] rows=member_rows next=members.next empty="Nobody has a role here yet." />
            <p class="hint">"Owners and admins of the account manage every project, whether or not they are listed."</p>
            {agents}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

/// An email, or for a group its badge.
pub fn split_who(who: &str) -> (Option<String>, Option<AnyView>) {
    let email = who.strip_prefix("user:").map(str::to_owned);
    let group = email.is_none().then(|| badge(Tone::Plain, "Group"));
    (email, group)
}

fn member_row(visit: &Visit, member: Member) -> Vec<AnyView> {
    let (email, group) = split_who(&member.who);
    let badges =
        group.into_iter().chain((!member.active).then(|| badge(Tone::Warning, "No longer in force"))).collect();
    let expiry = member.expires_at.map(assign::expiry_field).unwrap_or_default();
    let action = |label: &'static str, fields: &[(&str, &str)]| {
        let href = visit.url_with(&[fields, &[("who", &member.who)]].concat());
        view! { <Action label=label class="button quiet" href=href of=member.name.clone() unless=visit.lacks(Permission::MembersManage) /> }
    };
    let actions = view! {
        <div class="actions">{action("Change", &[("dialog", "add"), ("role", &member.role), ("expires", &expiry)])}{action("Remove", &[("dialog", "remove")])}</div>
    };
    vec![
        named(member.name, None, badges, email),
        cell(member.role_name),
        cell(member.expires_at.map_or("Never".into(), utc)),
        actions.into_any(),
    ]
}

fn agent_row(visit: &Visit, slug: &str, ceiling: Ceiling) -> Vec<AnyView> {
    let gone = (!ceiling.in_manifest).then(|| badge(Tone::Warning, "Not in the manifest"));
    let badges = [badge(Tone::Plain, "Agent")].into_iter().chain(gone).collect();
    let action = |label: &'static str, dialog: &str| {
        let href = visit.url_with(&[("dialog", dialog), ("agent", &ceiling.agent)]);
        view! { <Action label=label class="button quiet" href=href of=format!("of {}", ceiling.agent) unless=visit.lacks_admin("change a ceiling") /> }
    };
    let remove = (ceiling.source == CeilingSource::Agent).then(|| action("Remove ceiling", "remove"));
    vec![
        named(
            ceiling.agent.clone(),
            ceiling.in_manifest.then(|| paths::permissions(slug, &ceiling.agent)),
            badges,
            None,
        ),
        cell(ceiling.label()),
        holdings(ceiling.effective, ceiling.blocked),
        view! { <div class="actions">{remove}{action("Change ceiling", "add")}</div> }.into_any(),
    ]
}
