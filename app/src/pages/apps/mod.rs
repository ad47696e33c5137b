//! A project's Apps.

mod access;
mod changes;
pub mod enter;
mod forms;
mod proxy;
mod proxy_configuration;
pub mod review;

use crate::ui::{Action, Heading, Search, Table, Tone, badge, cell, crumb, named};
use crate::web::{Page, Visit};
use api::{App, Problem, count};
use leptos::prelude::*;
use policy::{AppMode, Permission};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let slug = visit.in_path("project");
    let apps = visit.service.list_apps(&visit.caller, slug, &visit.list_query("Apps")).await?;
    let dialog = match (visit.query.get("app"), visit.param("dialog")) {
        (None, Some("new")) => Some(forms::new_app(&visit).await?),
        (None, _) => None,
        (Some(app), kind) => {
            let app = visit.service.get_app(&visit.caller, slug, app).await?;
            Some(match kind {
                Some("edit") => forms::edit(slug.into(), app),
                Some("delete") => forms::delete(slug.into(), app),
                Some("proxy") => proxy::open(&visit, app),
                Some(kind) => changes::open(&visit, app, kind).await?,
                None => access::open(&visit, app).await?,
            })
        }
    };
    let body = move || {
        let new = visit.url_with(&[("dialog", "new"), ("app", "")]);
        let unless = visit.lacks(Permission::AppWrite);
        let rows = apps.items.into_iter().map(|app| row(&visit, app)).collect();
        let lead = "Web applications behind Beeuni's gate. \
            Open Access to see which agents reach one, and which people through them.";
        view! {
            <Heading title="Apps" trail=vec![crumb("Project", None)] lead=lead.into_any()>
                <Action label="New App" class="button primary" href=new unless=unless />
            </Heading>
            <Search label="Search Apps" />
            <Table
                of="Apps"
                columns=&["App", "Mode", "Owner", "Gets in", ""]
                rows=rows
                next=apps.next
                empty="This project has no Apps yet. Register one with New App."
            />
        }
    };
    Ok(Page::new("Apps", body).with_dialog(dialog))
}

fn mode_badge(mode: AppMode) -> AnyView {
    badge(if mode == AppMode::Public { Tone::Warning } else { Tone::Plain }, mode.label())
}

fn row(visit: &Visit, app: App) -> Vec<AnyView> {
    let is_own = visit.viewer().is_some_and(|viewer| app.owner.as_ref() == Some(&viewer.person.email));
    let access = visit.url_with(&[("app", &app.slug)]);
    let open = (app.can_enter || app.mode == AppMode::Password).then(|| {
        view! {
            <a class="button quiet" href=app.url rel="noreferrer" aria-label=format!("Open {}", app.name)>
                "Open"
            </a>
        }
    });
    let actions = view! {
        <div class="actions">
            {open}<Action label="Access" class="button small" href=access.clone() of=format!("to {}", app.name) />
        </div>
    };
    vec![
        named(app.name, Some(access), is_own.then(|| badge(Tone::Good, "Yours")).into_iter().collect(), Some(app.slug)),
        mode_badge(app.mode),
        cell(app.owner.unwrap_or("Nobody".into())),
        cell(count(app.agents, "agent")),
        actions.into_any(),
    ]
}
