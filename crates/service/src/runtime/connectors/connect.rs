//! Connect: OAuth's code flow with PKCE, for a shared connector or one's own account there.

use super::rows::plan_connector;
use super::tokens::{Held, in_words};
use super::{Key, Ownership, authorize_write, failed, resource, shared_or_own, unknown};
use crate::kernel::door::{Acting, Decided};
use crate::kernel::snapshot::{Connector, Part, Project, now};
use crate::{Caller, Departure, FLOW_LIFETIME, Result, Service, unavailable};
use api::{Code, ConnectionKind, excerpt};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use gateway::oauth::{Client, Grant};
use policy::{Operation, OwnerId, Permission, PersonId, Protocol, Time};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

const FLOW: &str = "connect";

/// What the browser keeps meanwhile, sealed.
#[derive(Serialize, Deserialize)]
struct Flow {
    person: PersonId,
    project: String,
    connector: String,
    personal: bool,
    /// Of the shared connector when this began.
    url: String,
    grant_id: i64,
    client: Client,
    secret: String,
    state: String,
    verifier: String,
    expires_at: Time,
}

pub struct ConnectCallback<'a> {
    pub sealed_flow: &'a str,
    pub state: &'a str,
    pub issuer: Option<&'a str>,
    /// Or the provider's error.
    pub code: std::result::Result<&'a str, &'a str>,
}

impl Service {
    pub async fn begin_connecting(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        ownership: Ownership,
    ) -> Result<Departure> {
        let find = self.read(caller, |acting| {
            let (project, _, shared) = connectable(acting, slug, connector, ownership)?;
            Ok((acting.person()?.id, Key::new(project, OwnerId::PROJECT, connector), shared.clone()))
        });
        let (person, key, shared) = find.await?;
        let redirect = self.redirect_url()?;
        let (client, secret) = match &shared.oauth {
            Some(client) if client.authorization_url.is_some() => {
                (client.clone(), self.secret_of(&key, &shared)?.expose_secret().into())
            }
            _ if shared.protocol == Protocol::Mcp => {
                let registered = self.gateway.register(&shared.url.parse().map_err(unavailable)?, &redirect).await;
                registered.map_err(|error| failed(connector, &error))?
            }
            _ => return Err(Code::BadInput.because("Set up OAuth first, with the provider's authorization URL.")),
        };
        let asked = client.authorize(&redirect).ok_or_else(|| unavailable("a client has no authorization URL"))?;
        let flow = Flow {
            person,
            project: slug.into(),
            connector: connector.into(),
            personal: ownership == Ownership::Personal,
            url: shared.url,
            grant_id: shared.grant_id,
            client,
            secret,
            state: asked.state,
            verifier: asked.verifier,
            expires_at: now() + FLOW_LIFETIME.as_micros() as Time,
        };
        let sealed = self.vault.seal(FLOW, &serde_json::json!(flow).to_string())?;
        Ok(Departure { url: asked.url.into(), state: flow.state, sealed_flow: BASE64_URL_SAFE_NO_PAD.encode(sealed) })
    }

    /// Answers the page to go on to.
    pub async fn finish_connecting(&self, caller: &Caller, callback: ConnectCallback<'_>) -> Result<String> {
        let flow = self.answered_connect_flow(&callback)?;
        let code = callback
            .code
            .map_err(|error| Code::BadInput.because(format!("The provider didn't connect it: {}", excerpt(error))))?;
        self.peek(caller, |acting| flow.target(acting).map(drop)).await?;
        let grant = Grant::Code { code, verifier: &flow.verifier, redirect: &self.redirect_url()? };
        let tokens = self.gateway.obtain_tokens(&flow.client, &flow.secret, grant).await;
        let held = Held::new(tokens.map_err(|failure| Code::UpstreamFailed.because(in_words(failure)))?, None);
        self.change(caller, |acting, plan| {
            let (project, key, shared) = flow.target(acting)?;
            let place = match flow.personal {
                true => Connector {
                    kind: Some(ConnectionKind::Account),
                    url: shared.url.clone(),
                    protocol: shared.protocol,
                    ..Connector::default()
                },
                false => shared.clone(),
            };
            let new = Connector { failure: None, ..self.with_client(&key, place, flow.client.clone(), &flow.secret)? };
            plan_connector(acting, plan, project, &key, &new)?;
            plan.write(Part::Connectors(project.id), key.only(self.storing(new.grant_id, &held)?));
            let event = acting.attempt(project, Operation::ConnectorConnect, resource(&key.slug));
            plan.record(event.creating(serde_json::json!({ "personal": flow.personal })));
            Ok(api::paths::connector(&project.slug, &key.slug))
        })
        .await
    }

    fn answered_connect_flow(&self, callback: &ConnectCallback) -> Result<Flow> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(callback.sealed_flow).ok();
        let opened = sealed.and_then(|sealed| self.vault.try_open(FLOW, &sealed));
        let flow = opened.and_then(|json| serde_json::from_str::<Flow>(json.expose_secret()).ok());
        let flow = flow.filter(|flow| flow.state == callback.state && now() < flow.expires_at);
        let flow = flow
            .ok_or_else(|| Code::BadInput.because("This took too long, or began in another browser. Connect again."))?;
        if flow.client.issuer.as_deref().is_some_and(|issuer| callback.issuer != Some(issuer)) {
            return Err(Code::BadInput.because("The answer came from another provider than the one that was asked."));
        }
        Ok(flow)
    }

    fn redirect_url(&self) -> Result<Url> {
        format!("{}{}", self.public_url(), api::paths::CONNECT_CALLBACK).parse().map_err(unavailable)
    }
}

impl Flow {
    fn target<'s>(&self, acting: &Acting<'s>) -> Decided<(&'s Project, Key, &'s Connector)> {
        let (project, owner, shared) =
            connectable(acting, &self.project, &self.connector, Ownership::from_personal(self.personal))?;
        if acting.person()?.id != self.person || (&shared.url, shared.grant_id) != (&self.url, self.grant_id) {
            return Err(Code::EditConflict
                .because("The connector, or who is signed in, has changed meanwhile. Connect again.")
                .into());
        }
        Ok((project, Key::new(project, owner, &self.connector), shared))
    }
}

/// The project, whose credential it will be, and the shared connector.
fn connectable<'s>(
    acting: &Acting<'s>,
    slug: &str,
    connector: &str,
    ownership: Ownership,
) -> Decided<(&'s Project, OwnerId, &'s Connector)> {
    acting.project(slug, Permission::ConnectorRead)?;
    let (project, owner) = authorize_write(acting, slug, connector, ownership)?;
    Ok((project, owner, shared_or_own(project, OwnerId::PROJECT, connector).ok_or_else(|| unknown(connector))?))
}
