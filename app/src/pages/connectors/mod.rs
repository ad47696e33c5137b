//! A project's connectors. A person's own connections share these parts, under My resources.

use super::check::who_can_link;
use super::secrets::back_to;
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Omitted, Picked, Typed};
use crate::ui::{
    Action, Field, Heading, Search, Table, Tone, badge, cell, crumb, field, form_dialog, named, question_dialog,
    radios, row_actions, some_of, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{ConnectionKind, ConnectionPut, Connector, ConnectorPut, HeaderCredential, List, Problem};
use leptos::prelude::*;
use policy::{Permission, ResourceName};
use service::Ownership;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let connectors = visit
        .service
        .list_connectors(
            &visit.caller,
            visit.in_path("project"),
            Ownership::Shared,
            &visit.list_query("connectors"),
            &[],
        )
        .await?;
    let dialog = dialog(&visit, Ownership::Shared, &connectors);
    let body = move || {
        let new = visit.url_with(&[("dialog", "connector")]);
        let unless = visit.lacks(Permission::ConnectorWrite);
        let table = table("connectors", connectors, unless.clone());
        let lead = "A session of an agent that lists a connector calls it through Beeuni, \
            which adds the credential. The agent never sees it.";
        view! {
            <Heading title="Connectors" trail=vec![crumb("Customize", None)] lead=lead.into_any()>
                <Action label="New connector" class="button primary" href=new unless=unless />
            </Heading>
            <Search label="Search connectors" />
            {table}
        }
    };
    Ok(Page::new("Connectors", body).with_dialog(dialog))
}

pub fn table(of: &'static str, connectors: List<Connector>, unless: Option<String>) -> AnyView {
    let row = |connector: Connector| {
        let id = ("id", connector.slug.as_str());
        let actions = row_actions(
            &connector.slug,
            unless.clone(),
            &[("Edit", &[("dialog", "connector"), id]), ("Remove", &[("dialog", "remove-connector"), id])],
        );
        let badges = connector.kind.map(|kind| badge(Tone::Plain, kind.label())).into_iter().collect();
        let credential =
            connector.header.map_or_else(|| badge(Tone::Warning, "None"), |header| cell(format!("In {header}")));
        vec![
            named(
                connector.slug.clone(),
                who_can_link(&ResourceName::Connector(connector.slug.clone()).to_string(), connector.kind.is_some()),
                badges,
                Some(connector.url),
            ),
            credential,
            cell(some_of(&connector.agents, 4)),
            actions,
        ]
    };
    let rows = connectors.items.into_iter().map(row).collect();
    view! {
        <Table
            of=of
            columns=&["Name", "Credential", "Agents that may call it", ""]
            rows=rows
            next=connectors.next
            empty=format!("There are no {of} yet.")
        />
    }
    .into_any()
}

pub fn dialog(visit: &Visit, ownership: Ownership, listed: &List<Connector>) -> Option<Dialog> {
    let existing =
        listed.items.iter().find(|connector| Some(connector.slug.as_str()) == visit.query.get("id")).cloned();
    let project = visit.in_path("project").to_owned();
    let personal = ownership == Ownership::Personal;
    Some(match (visit.param("dialog")?, existing) {
        ("remove-connector", Some(connector)) => question_dialog(
            format!("Remove {}", connector.slug),
            submission!(RemoveConnector {
                project: Hidden(project),
                slug: Hidden(connector.slug),
                personal: Hidden(personal)
            }),
            "Remove",
            "Its credential is deleted, and the next call to it fails.".into(),
        ),
        ("connector", existing) => {
            let title = existing
                .as_ref()
                .map_or(if personal { "New connection" } else { "New connector" }.into(), |connector| {
                    format!("Edit {}", connector.slug)
                });
            let sends = submission!(SetConnector {
                project: Hidden(project),
                slug: existing.as_ref().map_or(Typed, |connector| Hidden(connector.slug.clone())),
                url: Typed,
                header: Typed,
                value: Typed,
                kind: if personal { Picked } else { Omitted }
            });
            form_dialog(title, sends, "Save", move || fields(existing, ownership))
        }
        _ => return None,
    })
}

fn fields(existing: Option<Connector>, ownership: Ownership) -> AnyView {
    let personal = ownership == Ownership::Personal;
    let kind = existing.as_ref().and_then(|connector| connector.kind).unwrap_or(ConnectionKind::Account);
    let kinds = ConnectionKind::ALL.map(|(_, key, label)| (key.into(), label.into(), String::new())).to_vec();
    let kinds = personal
        .then(|| radios("Kind", field!(SetConnector.kind), current_visit().param("kind").unwrap_or(kind.key()), kinds));
    let slug = existing.is_none().then(|| {
        view! {
            <Field
                label="Slug"
                name=field!(SetConnector.slug)
                hint="What agents list under `connectors`."
                required=true
                autofocus=true
            />
        }
    });
    let url_hint = if personal {
        "For an account at one of the project's connectors, leave it empty."
    } else {
        "Calls stay below it. Changing it drops the credential."
    };
    let value_hint = if existing.is_some() && !personal {
        "Leave it empty to keep the present one."
    } else {
        "Such as `Bearer` and a token. It is stored encrypted, and never shown again."
    };
    let (url, header) = existing.map(|connector| (connector.url, connector.header)).unwrap_or_default();
    view! {
        {kinds}
        {slug}
        <Field
            label="URL"
            name=field!(SetConnector.url)
            value=url
            placeholder="https://"
            hint=url_hint
            required=!personal
        />
        <Field
            label="Credential header"
            name=field!(SetConnector.header)
            value=header.unwrap_or("Authorization".into())
            required=true
        />
        <Field
            label="Credential value"
            name=field!(SetConnector.value)
            kind="password"
            hint=value_hint
            required=personal
        />
    }
    .into_any()
}

#[server(prefix = "/fn", endpoint = "connectors/set")]
async fn set_connector(
    project: String,
    slug: String,
    url: String,
    header: String,
    value: String,
    kind: Option<ConnectionKind>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let slug = slug.trim();
    let credential = HeaderCredential { header, value };
    match kind {
        Some(kind) => {
            visit
                .service
                .set_connection(&visit.caller, &project, slug, &ConnectionPut { kind, url: Some(url), credential })
                .await?
        }
        None => {
            visit
                .service
                .set_connector(
                    &visit.caller,
                    &project,
                    slug,
                    &ConnectorPut { url, credential: Some(credential).filter(|given| !given.value.is_empty()) },
                )
                .await?
        }
    };
    Ok(back_to(&project, kind.is_some(), "connectors", "saved"))
}

#[server(prefix = "/fn", endpoint = "connectors/remove")]
async fn remove_connector(project: String, slug: String, personal: bool) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.remove_connector(&visit.caller, &project, &slug, Ownership::from_personal(personal)).await?;
    Ok(back_to(&project, personal, "connectors", "deleted"))
}
