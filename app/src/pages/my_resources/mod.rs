//! What a person owns in a project: secrets, and connections.

use super::{connectors, secrets};
use crate::ui::{Action, Heading, crumb};
use crate::web::{Page, Visit};
use api::Problem;
use leptos::prelude::*;
use service::Ownership;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let service = &visit.service;
    let caller = &visit.caller;
    let project = visit.in_path("project");
    let own_secrets =
        service.list_secrets(caller, project, Ownership::Personal, &visit.list_query("secrets"), &[]).await?;
    let connections =
        service.list_connectors(caller, project, Ownership::Personal, &visit.list_query("connections"), &[]).await?;
    let dialog = secrets::dialog(&visit, Ownership::Personal)
        .or_else(|| connectors::dialog(&visit, Ownership::Personal, &connections));
    let body = move || {
        let lead = "Only your own private sessions reach these, and only if their agent lists the name. \
            One of yours takes the place of the project's. Nobody else can use or read them, admins included.";
        let section = |title: &'static str, label: &'static str, dialog: &str| {
            view! {
                <div class="heading">
                    <div>
                        <h2>{title}</h2>
                    </div>
                    <Action label=label href=visit.url_with(&[("dialog", dialog)]) />
                </div>
            }
        };
        view! {
            <Heading title="My resources" trail=vec![crumb("Project", None)] lead=lead.into_any() />
            {section("Secrets", "New secret", "secret")}
            {secrets::table(own_secrets, None)}
            {section("Accounts, provider keys and computers", "New connection", "connector")}
            {connectors::table("connections", connections, None)}
        }
    };
    Ok(Page::new("My resources", body).with_dialog(dialog))
}
