//! The dialogs for a connector's limits and its OAuth client.

use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Picked, Typed};
use crate::ui::{Field, after, agreement, field, form_dialog, radios, submission};
use crate::web::{Dialog, Visit, current_visit};
use api::{CallLimit, Connector, ConnectorCredential, ConnectorPut, OAuthPut, Period, Problem, paths};
use leptos::prelude::*;
use service::Replaces;

pub fn dialog(visit: &Visit, connector: &Connector) -> Option<Dialog> {
    let project = Hidden(visit.in_path("project").to_owned());
    let Connector { slug, url, timeout_seconds, limit, oauth2, .. } = connector.clone();
    let shown = service::version_of(&connector.settings());
    Some(match visit.param("dialog")? {
        "limits" => {
            let sends = submission!(SetLimits {
                project: project,
                connector: Hidden(slug.clone()),
                url: Hidden(url),
                timeout_seconds: Typed,
                calls: Typed,
                per: Picked
            });
            form_dialog(format!("Limits of {slug}"), sends.with_preview(shown), "Save", move || {
                limit_fields(limit, timeout_seconds)
            })
        }
        "oauth" => {
            let sends = submission!(SetOauth {
                project: project,
                connector: Hidden(slug.clone()),
                url: Hidden(url),
                token_url: Typed,
                authorization_url: Typed,
                client_id: Typed,
                client_secret: Typed,
                scopes: Typed,
                deletes_for: Picked
            });
            form_dialog(format!("OAuth for {slug}"), sends.with_preview(shown), "Save", move || oauth_fields(oauth2))
        }
        _ => return None,
    })
}

fn limit_fields(limit: Option<CallLimit>, timeout_seconds: Option<u32>) -> AnyView {
    let periods =
        Period::ALL.map(|period| (period.key().into(), format!("Per {}", period.key()), String::new())).to_vec();
    let per = limit.map_or(Period::Hour, |limit| limit.per);
    let [calls, seconds] = [limit.map(|limit| limit.calls), timeout_seconds]
        .map(|number| number.map(|number| number.to_string()).unwrap_or_default());
    view! {
        <Field
            label="Calls for each agent"
            name=field!(SetLimits.calls)
            value=calls
            hint="Leave it empty for no limit."
            autofocus=true
        />
        {radios("Period", field!(SetLimits.per), current_visit().param("per").unwrap_or(per.key()), periods)}
        <Field
            label="Time-out, in seconds"
            name=field!(SetLimits.timeout_seconds)
            value=seconds
            hint="How long nothing may move in a call. Leave it empty for the server's."
        />
    }
    .into_any()
}

fn oauth_fields(client: Option<api::OAuthClient>) -> AnyView {
    let [token_url, authorization_url, client_id, scopes] = client
        .map(|client| {
            [client.token_url, client.authorization_url.unwrap_or_default(), client.client_id, client.scopes.join(" ")]
        })
        .unwrap_or_default();
    let redirect = format!("{}{}", current_visit().service.public_url(), paths::CONNECT_CALLBACK);
    view! {
        <p class="muted">
            "This takes the place of its present credential. Give the provider this redirect URL: "
            <code>{redirect}</code>
        </p>
        <Field
            label="Token URL"
            name=field!(SetOauth.token_url)
            value=token_url
            placeholder="https://"
            required=true
            autofocus=true
        />
        <Field
            label="Authorization URL"
            name=field!(SetOauth.authorization_url)
            value=authorization_url
            hint="With it, a person connects. Without it, the client acts as itself."
        />
        <Field label="Client ID" name=field!(SetOauth.client_id) value=client_id required=true />
        <Field
            label="Client secret"
            name=field!(SetOauth.client_secret)
            kind="password"
            hint="Left empty, the present one stays, unless a URL or the client changes."
        />
        <Field label="Scopes" name=field!(SetOauth.scopes) value=scopes hint="With spaces between them." />
        {agreement(field!(SetOauth.deletes_for), field!(SetOauth.token_url), "Yes, delete that")}
    }
    .into_any()
}

fn given(typed: &str) -> Option<String> {
    Some(typed.trim().to_owned()).filter(|typed| !typed.is_empty())
}

fn number(field: &str, typed: &str) -> Result<Option<u32>, Problem> {
    given(typed).map(|typed| typed.parse()).transpose().map_err(|_| Problem::bad_field(field, "Write a whole number."))
}

async fn save(project: &str, connector: &str, put: ConnectorPut, replaces: Replaces) -> Result<String, Fault> {
    let visit = current_visit();
    // Or a form that was left open would bring a removed one back.
    visit.service.get_connector(&visit.caller, project, connector).await?;
    visit.service.set_connector(&visit.caller.replacing(replaces), project, connector, &put).await?;
    Ok(after(&paths::connector(project, connector), "saved"))
}

#[server(prefix = "/fn", endpoint = "connectors/limits")]
async fn set_limits(
    project: String,
    connector: String,
    url: String,
    timeout_seconds: String,
    calls: String,
    per: Period,
) -> Result<String, Fault> {
    let limit = Some(number("calls", &calls)?.map(|calls| CallLimit { calls, per }));
    let timeout_seconds = Some(number("timeout_seconds", &timeout_seconds)?);
    save(
        &project,
        &connector,
        ConnectorPut { url, limit, timeout_seconds, ..ConnectorPut::default() },
        Replaces::ItsNamesake,
    )
    .await
}

#[server(prefix = "/fn", endpoint = "connectors/oauth")]
async fn set_oauth(
    project: String,
    connector: String,
    url: String,
    token_url: String,
    authorization_url: String,
    client_id: String,
    client_secret: String,
    scopes: String,
    deletes_for: Option<String>,
) -> Result<String, Fault> {
    let replaces = if deletes_for.as_ref() == Some(&token_url) { Replaces::Anything } else { Replaces::ItsNamesake };
    let scopes = scopes.split_whitespace().map(String::from).collect();
    let client = OAuthPut {
        token_url,
        authorization_url: given(&authorization_url),
        client_id,
        client_secret: given(&client_secret),
        scopes,
    };
    let credential = Some(ConnectorCredential { oauth2: Some(client), ..ConnectorCredential::default() });
    save(&project, &connector, ConnectorPut { url, credential, ..ConnectorPut::default() }, replaces).await
}
