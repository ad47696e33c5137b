//! An App's Access dialog. Its list of agents is exactly the set that the gate admits.

use crate::ui::CURSOR;
use crate::ui::{
    Action, Done, Modal, Search, Table, Tone, badge, cell, named, prose, relative, setting, some_of, who_in_words,
};
use crate::web::{Dialog, Visit};
use api::{App, AppAgent, AppReview, Problem, paths};
use leptos::prelude::*;
use policy::{AppMode, Listing, Permission};

const SEARCH: &str = "agents-q";
const ADMITTED: &str = "agents that get in";
const KEPT_OUT: &str = "agents that stay out";

pub async fn open(visit: &Visit, app: App) -> Result<Dialog, Problem> {
    let side = async |admitted, list| {
        visit
            .service
            .list_app_agents(
                &visit.caller,
                visit.in_path("project"),
                &app.slug,
                Some(admitted),
                &visit.search(SEARCH, list, 20),
            )
            .await
    };
    let admitted = side(true, ADMITTED).await?;
    let kept_out = side(false, KEPT_OUT).await?;
    let review = visit.service.app_review(&visit.caller, visit.in_path("project"), &app.slug).await?;
    let visit = visit.clone();
    Ok(Dialog::new(move || {
        let unless = (!app.can_manage).then(|| {
            "Only its owner, or someone with project.app.write, can change this. Ask the App's owner.".to_owned()
        });
        let action = |label: &'static str, dialog: &str, unless: Option<String>| {
            let href = visit.url_with(&[("dialog", dialog)]);
            view! { <Action label=label class="button small" href=href unless=unless /> }.into_any()
        };
        let people: Vec<_> = app.people.iter().map(|who| who_in_words(who)).collect();
        let picked =
            if app.mode == AppMode::Restricted { format!(" Picked: {}.", some_of(&people, 8)) } else { String::new() };
        let mode = format!("{}. {}{picked}", app.mode.label(), app.mode.meaning());
        let rows = |agents: Vec<AppAgent>| {
            agents.into_iter().map(|agent| row(&visit, &app, &review, agent, unless.clone())).collect()
        };
        let admitted_rows = rows(admitted.items);
        let kept_out_rows = rows(kept_out.items);
        let add = matches!(app.mode, AppMode::Restricted | AppMode::Private)
            .then(|| action("Add an agent", "add-agent", visit.cannot_edit_agents()));
        let own = view! {
            <div class="actions">
                {action("Set up the proxy", "proxy", None)} {action("Edit", "edit", visit.lacks(Permission::AppWrite))}
                {action("Delete", "delete", visit.lacks(Permission::AppWrite))}
            </div>
        };
        let settings = [
            setting("Mode", &mode, action("Change mode and people", "mode", unless.clone())),
            setting("Owner", app.owner.as_deref().unwrap_or("Nobody"), action("Hand over", "owner", unless.clone())),
            setting("Address", &app.url, own.into_any()),
        ];
        let close = visit.back().unwrap_or_else(|| {
            let [admitted, kept_out] = [ADMITTED, KEPT_OUT].map(|list| format!("{CURSOR}{list}"));
            visit.url_with(&[("app", ""), (SEARCH, ""), (&admitted, ""), (&kept_out, "")])
        });
        let since = super::review::since(&review);
        let done = close.clone();
        view! {
            <Modal title=format!("Access to {}", app.name) close=close wide=true>
                <Done />
                {since}
                <div class="card broad">{settings}</div>
                <div class="heading">
                    <div>
                        <h3>"Agents that get in"</h3>
                    </div>
                    <div class="actions">
                        <Search label="Search agents" field=SEARCH />
                        {add}
                    </div>
                </div>
                <Table
                    of=ADMITTED
                    columns=&["Agent", "Why", "People who reach the App through it", "Last use", ""]
                    rows=admitted_rows
                    next=admitted.next
                    empty="No agent gets in."
                    searched_by=SEARCH
                />
                <h3>"Agents that stay out: blocked, or listing it in vain"</h3>
                <Table
                    of=KEPT_OUT
                    columns=&["Agent", "Why", ""]
                    rows=kept_out_rows
                    next=kept_out.next
                    empty="None."
                    searched_by=SEARCH
                />
                {super::review::ending(review, done, unless)}
            </Modal>
        }
    }))
}

fn row(visit: &Visit, app: &App, review: &AppReview, agent: AppAgent, unless: Option<String>) -> Vec<AnyView> {
    let action = |label: &'static str, dialog: &str, unless| {
        view! {
            <Action
                label=label
                class="button quiet"
                href=visit.url_with(&[("dialog", dialog), ("agent", &agent.name)])
                of=agent.name.clone()
                unless=unless
            />
        }
    };
    // Where the mode admits it anyway, only a block keeps it out.
    let needs_no_listing = agent.admitted && matches!(app.mode, AppMode::Public | AppMode::Project);
    let remove = (agent.listing == Listing::BySlug && !needs_no_listing)
        .then(|| action("Remove", "remove-agent", visit.cannot_edit_agents()));
    let block = match agent.blocked {
        true => action("Unblock", "unblock", unless),
        false => action(
            "Block",
            "block",
            unless
                .or((app.mode == AppMode::Public)
                    .then(|| "A public App admits everyone. Change its mode first.".into())),
        ),
    };
    let is_new = review.last.as_ref().is_some_and(|last| last.new_agents.contains(&agent.name));
    let marks = [
        (is_new, Tone::Warning, "New"),
        (agent.listing == Listing::ByAll, Tone::Warning, "apps: all"),
        (agent.blocked, Tone::Danger, "Blocked"),
    ];
    let badges =
        marks.into_iter().filter(|(applies, ..)| *applies).map(|(_, tone, label)| badge(tone, label)).collect();
    let tab = |tab| paths::agent_tab(visit.in_path("project"), &agent.name, tab);
    let people = agent.admitted.then(|| match agent.people.emails.is_empty() && agent.people.count > 0 {
        true => cell(api::count_people(agent.people.count)),
        false => view! {
            <a class="plain-link" href=tab("people")>
                {agent.people.in_words(2)}
            </a>
        }
        .into_any(),
    });
    let actions = view! { <div class="actions">{remove}{block}</div> }.into_any();
    [named(agent.name.clone(), Some(tab("apps")), badges, None), view! { <p>{prose(&agent.reason)}</p> }.into_any()]
        .into_iter()
        .chain(people)
        .chain(agent.admitted.then(|| agent.last_use.map_or_else(|| cell("Never"), relative)))
        .chain([actions])
        .collect()
}
