//! One connector: a test of it, its tools and who may call each, its latest calls, and what to paste into a client.

use super::{connect, settings};
use crate::fault::Fault;
use crate::pages::audit::event_table;
use crate::pages::check::who_can_link;
use crate::pages::secrets::agents_cell;
use crate::ui::Fill::Hidden;
use crate::ui::{
    Action, Form, Heading, Table, Tone, after, badge, cell, crumb, named, notice, prose, some_of, submission, to_copy,
};
use crate::web::{Page, Visit, current_visit};
use api::{AuditQuery, Connector, ConnectorDetail, ConnectorTest, Problem, ToolHint, ToolNews, ToolWithCallers, paths};
use leptos::prelude::*;
use policy::{Call, Operation, Permission, Protocol, ResourceName};
use serde_json::json;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let ConnectorDetail { connector, tools, version } =
        visit.service.get_connector(&visit.caller, &project, visit.in_path("connector")).await?;
    let mut calls = None;
    if visit.holds(Permission::AuditRead) {
        let api::ListQuery { limit, cursor, .. } = visit.search("", "events", 15);
        let resource = Some(ResourceName::Connector(connector.slug.clone()).to_string());
        let query = AuditQuery {
            action: Some(Operation::ConnectorUse.name().into()),
            resource,
            limit,
            cursor,
            ..AuditQuery::default()
        };
        calls = Some(visit.service.audit_log(&visit.caller, Some(&project), &query).await?);
    }
    let dialog = settings::dialog(&visit, &connector).or_else(|| connect::dialog(&visit, &connector));
    let title = connector.slug.clone();
    let body = move || {
        let unless = visit.lacks(Permission::ConnectorWrite);
        let trail = vec![crumb("Customize", None), crumb("Connectors", Some(paths::section(&project, "connectors")))];
        let test =
            submission!(TestConnector { project: Hidden(project.clone()), connector: Hidden(connector.slug.clone()) });
        let test = post_button(test, "Test the connection", unless.clone());
        let tested = visit.answer().map(|ConnectorTest { works, detail }| {
            notice(if works { Tone::Good } else { Tone::Danger }, view! { <p>{prose(&detail)}</p> })
        });
        let failure = connector
            .failure
            .as_ref()
            .map(|failure| notice(Tone::Warning, view! { <p>"It has no token. "{prose(failure)}</p> }));
        let tools = (connector.protocol == Protocol::Mcp)
            .then(|| tool_table(&project, &connector.slug, tools, version, unless));
        let facts = facts(&visit, &connector);
        let snippets = snippets(visit.service.public_url(), &project, &connector);
        let badges = vec![badge(Tone::Plain, connector.protocol.label())];
        view! {
            <Heading title=connector.slug trail=trail badges=badges lead=connector.url.into_any()>
                {test}
            </Heading>
            {tested}
            {failure}
            {facts}
            {tools}
            {snippets}
            {calls
                .map(|calls| {
                    view! {
                        <h2>"Latest calls"</h2>
                        {event_table(calls)}
                    }
                })}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

fn post_button(sends: crate::ui::Submission, label: &'static str, unless: Option<String>) -> AnyView {
    match unless {
        None => view! {
            <Form sends=sends>
                <button class="button">{label}</button>
            </Form>
        }
        .into_any(),
        unless => view! { <Action label=label href="" unless=unless /> }.into_any(),
    }
}

fn facts(visit: &Visit, connector: &Connector) -> AnyView {
    let action = |label: &'static str, dialog, unless| {
        let href = visit.url_with(&[("dialog", dialog)]);
        view! { <Action label=label href=href unless=unless /> }
    };
    let unless = || visit.lacks(Permission::ConnectorWrite);
    let can_connect = connector.protocol == Protocol::Mcp
        || connector.oauth2.as_ref().is_some_and(|client| client.authorization_url.is_some());
    let connect = can_connect
        .then(|| (action("Connect", "connect", unless()), action("Connect my own account", "connect-own", None)));
    let who_can = who_can_link(&ResourceName::Connector(connector.slug.clone()).to_string(), false);
    let agents = agents_cell(connector.agents.clone(), &connector.inactive_agents);
    view! {
        <section class="card padded stack" aria-label="Settings">
            <dl class="facts">
                <dt>"Credential"</dt>
                <dd>{super::credential(connector)}</dd>
                <dt>"Limit for each agent"</dt>
                <dd>{connector.limit.map_or("None".into(), api::CallLimit::in_words)}</dd>
                <dt>"Time-out"</dt>
                <dd>
                    {connector
                        .timeout_seconds
                        .map_or("The server's".into(), |seconds| format!("{seconds} s of silence"))}
                </dd>
                <dt>"Agents that may call it"</dt>
                <dd>{agents}" "{who_can.map(|href| view! { <a href=href>"Who can"</a> })}</dd>
            </dl>
            <div class="actions">
                {action("Set limits", "limits", unless())}{action("Set up OAuth", "oauth", unless())}{connect}
            </div>
        </section>
    }
    .into_any()
}

fn tool_table(
    project: &str,
    slug: &str,
    tools: Vec<ToolWithCallers>,
    version: String,
    unless: Option<String>,
) -> AnyView {
    let review = tools.iter().any(|listed| listed.tool.news.is_some()).then(|| {
        let sends = submission!(ReviewTools {
            project: Hidden(project.into()),
            connector: Hidden(slug.into()),
            version: Hidden(version)
        });
        post_button(sends, "I have looked at the changes", unless)
    });
    let row = |ToolWithCallers { tool, allowed, asking }| {
        let hint = tool.hint.map(|hint| {
            if hint == ToolHint::ReadOnly {
                badge(Tone::Plain, "Read-only")
            } else {
                badge(Tone::Danger, "Destructive")
            }
        });
        let news = tool.news.map(|news| badge(Tone::Warning, if news == ToolNews::Added { "New" } else { "Changed" }));
        let who_can = who_can_link(&ResourceName::Connector(Call::Tool(&tool.name).entry(slug)).to_string(), false);
        let badges = news.into_iter().chain(hint).collect();
        vec![
            named(tool.name, who_can, badges, Some(tool.description)),
            cell(some_of(&allowed, 5)),
            cell(some_of(&asking, 5)),
        ]
    };
    let rows = tools.into_iter().map(row).collect();
    view! {
        <div class="heading">
            <div>
                <h2>"Tools"</h2>
            </div>
            {review}
        </div>
        <Table
            of="tools"
            columns=&["Tool", "Agents that may call it", "Only with approval"]
            rows=rows
            next=None
            empty="It has listed none yet. Testing the connection asks it."
            searched_by="none"
        />
    }
    .into_any()
}

fn snippets(server: &str, project: &str, connector: &Connector) -> AnyView {
    let slug = &connector.slug;
    let address = format!("{server}/v1/projects/{project}/connectors/{slug}/call");
    let (words, label, text) = match connector.protocol {
        Protocol::Http => (
            "Under `beeuni run`, put this address in place of its URL, and the session's token in place of its key."
                .into(),
            "Command",
            format!("curl -H \"Authorization: Bearer $BEEUNI_TOKEN\" {address}/"),
        ),
        Protocol::Mcp => {
            let program = json!({ "command": "beeuni", "args": ["mcp", "AGENT", slug, "--project", project] });
            let words = format!(
                "Under `beeuni run`, the file in `BEEUNI_MCP_CONFIG` names `{address}` with the session's token. \
                 For a desktop client, run `beeuni login`, and paste this with the agent's name for `AGENT`."
            );
            (words, "Configuration", format!("{{\"mcpServers\": {{\n  \"{slug}\": {program}\n}}}}"))
        }
    };
    view! {
        <section class="card padded stack" aria-label="For a client">
            <h2>"For a client"</h2>
            <p class="muted">{prose(&words)}</p>
            {to_copy(label, format!("{label}."), text)}
        </section>
    }
    .into_any()
}

#[server(prefix = "/fn", endpoint = "connectors/test")]
async fn test_connector(project: String, connector: String) -> Result<ConnectorTest, Fault> {
    let visit = current_visit();
    Ok(visit.service.test_connector(&visit.caller, &project, &connector).await?)
}

#[server(prefix = "/fn", endpoint = "connectors/review")]
async fn review_tools(project: String, connector: String, version: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.review_tools(&visit.caller, &project, &connector, &version).await?;
    Ok(after(&paths::connector(&project, &connector), "reviewed"))
}
