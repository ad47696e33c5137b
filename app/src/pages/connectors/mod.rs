//! A project's connectors. A person's own connections share these parts, under My resources.
#![expect(clippy::too_many_arguments, reason = "a server function has one for each field of its form")]

pub mod connect;
pub mod detail;
mod settings;

use super::check::who_can_link;
use super::secrets::{agents_cell, back_to};
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Omitted, Picked, Typed};
use crate::ui::{
    Action, Field, Heading, Search, Submission, Table, Tone, agreement, badge, cell, crumb, field, form_dialog, named,
    question_dialog, radios, row_actions, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{ConnectionKind, ConnectionPut, Connector, ConnectorPut, HeaderCredential, List, Problem};
use leptos::prelude::*;
use policy::Protocol;
use policy::{Permission, ResourceName};
use service::{Ownership, Replaces};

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
        let is_mcp = (connector.protocol == Protocol::Mcp).then_some("MCP");
        let badges = connector
            .kind
            .map(ConnectionKind::label)
            .into_iter()
            .chain(is_mcp)
            .map(|label| badge(Tone::Plain, label))
            .collect();
        let page = match connector.kind {
            None => Some(api::paths::connector(current_visit().in_path("project"), &connector.slug)),
            Some(_) => who_can_link(&ResourceName::Connector(connector.slug.clone()).to_string(), true),
        };
        let credential = credential(&connector);
        vec![
            named(connector.slug.clone(), page, badges, Some(connector.url)),
            credential,
            agents_cell(connector.agents, &connector.inactive_agents),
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

fn credential(connector: &Connector) -> AnyView {
    match (&connector.failure, &connector.oauth2, &connector.header) {
        (Some(_), ..) => badge(Tone::Danger, "OAuth, with no token"),
        (_, Some(_), _) => cell("OAuth"),
        (.., Some(header)) => cell(format!("In {header}")),
        _ => badge(Tone::Warning, "None"),
    }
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
                kind: if personal { Picked } else { Omitted },
                shown_header: Hidden(Some(header_of(existing.as_ref()))),
                is_new: Hidden(Some(existing.is_none())),
                deletes_for: Picked,
                protocol: Picked
            });
            let shown = existing.as_ref().map(|connector| service::version_of(&connector.settings()));
            let sends = shown.into_iter().fold(sends, Submission::with_preview);
            form_dialog(title, sends, "Save", move || fields(existing, ownership))
        }
        _ => return None,
    })
}

fn header_of(existing: Option<&Connector>) -> String {
    existing.and_then(|connector| connector.header.clone()).unwrap_or("Authorization".into())
}

fn fields(existing: Option<Connector>, ownership: Ownership) -> AnyView {
    let personal = ownership == Ownership::Personal;
    let kind = existing.as_ref().and_then(|connector| connector.kind).unwrap_or(ConnectionKind::Account);
    let kinds = ConnectionKind::ALL.map(|(_, key, label)| (key.into(), label.into(), String::new())).to_vec();
    let kinds = personal
        .then(|| radios("Kind", field!(SetConnector.kind), current_visit().param("kind").unwrap_or(kind.key()), kinds));
    let protocols = [
        (Protocol::Http, "Any API. Agents get routes of it"),
        (Protocol::Mcp, "An MCP server. Agents get tools of it"),
    ];
    let protocols =
        protocols.map(|(protocol, detail)| (protocol.key().into(), protocol.label().into(), detail.into())).to_vec();
    let protocol = existing.as_ref().map(|connector| connector.protocol).unwrap_or_default();
    let protocols = radios(
        "Protocol",
        field!(SetConnector.protocol),
        current_visit().param("protocol").unwrap_or(protocol.key()),
        protocols,
    );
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
        "Calls stay below it. Changing it deletes the credential, and people's own accounts there."
    };
    let value_hint = if existing.is_some() && !personal {
        "Leave it empty to keep the present one."
    } else {
        "Such as `Bearer` and a token. It is stored encrypted, and never shown again."
    };
    let header = header_of(existing.as_ref());
    let url = existing.map(|connector| connector.url).unwrap_or_default();
    view! {
        {kinds}
        {slug}
        {protocols}
        <Field
            label="URL"
            name=field!(SetConnector.url)
            value=url
            placeholder="https://"
            hint=url_hint
            required=!personal
        />
        {agreement(field!(SetConnector.deletes_for), field!(SetConnector.url), "Yes, delete that")}
        <Field label="Credential header" name=field!(SetConnector.header) value=header required=true />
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

/// `deletes_for` is the URL for whose sake they have agreed to delete what rests on the present one.
#[server(prefix = "/fn", endpoint = "connectors/set")]
async fn set_connector(
    project: String,
    slug: String,
    url: String,
    header: String,
    value: String,
    kind: Option<ConnectionKind>,
    shown_header: Option<String>,
    is_new: Option<bool>,
    deletes_for: Option<String>,
    protocol: Option<Protocol>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let slug = slug.trim();
    // Whoever could move a credential to another header, without knowing it, could have it echoed or logged.
    if value.is_empty() && shown_header.is_some_and(|shown| !shown.eq_ignore_ascii_case(header.trim())) {
        return Err(Problem::bad_field("value", "Give the value too, to send it in another header.").into());
    }
    let replaces = match is_new {
        Some(true) => Replaces::Nothing,
        _ if deletes_for.as_ref() == Some(&url) => Replaces::Anything,
        _ => Replaces::ItsNamesake,
    };
    let caller = visit.caller.replacing(replaces);
    let credential = HeaderCredential { header, value };
    match kind {
        Some(kind) => {
            // An account at one of the project's connectors speaks as that does.
            let protocol = protocol.filter(|_| !url.trim().is_empty());
            let put = ConnectionPut { kind, url: Some(url), credential, protocol };
            visit.service.set_connection(&caller, &project, slug, &put).await?
        }
        None => {
            let credential = Some(credential).filter(|given| !given.value.is_empty()).map(Into::into);
            let put = ConnectorPut { url, credential, protocol, ..ConnectorPut::default() };
            visit.service.set_connector(&caller, &project, slug, &put).await?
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
