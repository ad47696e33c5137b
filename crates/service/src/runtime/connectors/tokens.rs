//! The credential that a call carries. An OAuth token is refreshed once at a time, across replicas.

use super::{Key, failed, resource};
use crate::kernel::audit::Event;
use crate::kernel::snapshot::{Connector, Part, locked, now};
use crate::kernel::store::{Statement, sql};
use crate::{Result, Service, unavailable};
use api::{Code, Problem, excerpt};
use base64::prelude::{BASE64_STANDARD, Engine};
use gateway::oauth::{self, Client, Failure, Grant};
use policy::{Operation, Time};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const SECOND: Time = 1_000_000;
/// Longer than a request to the provider may take.
const LEASE: Time = 30 * SECOND;
/// After a failure, and before a token that the upstream refuses is given up.
const PAUSE: Time = 5 * SECOND;

/// By grant. Its lock lets one call of this replica go to the database, and the others wait.
#[derive(Default)]
pub struct TokenCache(Mutex<HashMap<i64, Arc<tokio::sync::Mutex<Option<Held>>>>>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Held {
    access: String,
    refresh: Option<String>,
    obtained_at: Time,
    renew_at: Time,
    expires_at: Time,
}

impl Held {
    pub(super) fn new(tokens: oauth::Tokens, former_refresh: Option<String>) -> Self {
        let lifetime = tokens.lifetime.map(|lifetime| lifetime.as_secs().min(1 << 31) as Time * SECOND);
        let renew_at = lifetime.map_or(Time::MAX, |lifetime| now() + lifetime - (lifetime / 2).min(60 * SECOND));
        let expires_at = lifetime.map_or(Time::MAX, |lifetime| now() + lifetime);
        Self {
            access: tokens.access,
            refresh: tokens.refresh.or(former_refresh),
            obtained_at: now(),
            renew_at,
            expires_at,
        }
    }
}

impl TokenCache {
    fn of(&self, grant_id: i64) -> Arc<tokio::sync::Mutex<Option<Held>>> {
        const MOST: usize = 10_000;
        let mut all = locked(&self.0);
        if all.len() > MOST {
            all.clear();
        }
        all.entry(grant_id).or_default().clone()
    }

    /// For a token that the upstream has refused.
    pub(super) async fn doubt(&self, grant_id: i64) {
        if let Some(held) = &mut *self.of(grant_id).lock().await {
            held.renew_at = held.renew_at.min(held.obtained_at + PAUSE);
        }
    }
}

#[derive(FromRow)]
struct TokenRow {
    tokens: String,
    refreshing_until: Time,
    failure: Option<String>,
}

impl Service {
    pub(super) fn secret_of(&self, key: &Key, connector: &Connector) -> Result<SecretString> {
        self.vault.unseal(&key.seal_context(&connector.url), &connector.sealed)
    }

    pub(super) async fn credential_of(&self, key: &Key, connector: &Connector) -> Result<Option<gateway::Credential>> {
        let Some(header) = &connector.header else { return Ok(None) };
        let value = match &connector.oauth {
            Some(_) => format!("Bearer {}", Box::pin(self.access_token(key, connector)).await?).into(),
            None => self.secret_of(key, connector)?,
        };
        Ok(Some(gateway::Credential { header: header.parse().map_err(unavailable)?, value }))
    }

    async fn access_token(&self, key: &Key, connector: &Connector) -> Result<String> {
        let mut cached = self.oauth_tokens.of(connector.grant_id).lock_owned().await;
        if let Some(held) = cached.as_ref().filter(|held| now() < held.renew_at) {
            return Ok(held.access.clone());
        }
        let service = self.clone();
        let key = key.clone();
        let connector = connector.clone();
        // It goes on if the caller hangs up, since a provider may take a refresh token only once.
        let renew = self.store.background.spawn(async move {
            let held = service.newer_tokens(&key, &connector, cached.as_ref()).await?;
            Ok(cached.insert(held).access.clone())
        });
        renew.await.map_err(unavailable)?
    }

    async fn newer_tokens(&self, key: &Key, connector: &Connector, spent: Option<&Held>) -> Result<Held> {
        let replaced = || Code::EditConflict.because("The connector was replaced during the call.");
        let client = connector.oauth.as_ref().ok_or_else(replaced)?;
        loop {
            let select = of_grant(key, connector, sql!("SELECT tokens, refreshing_until, failure FROM connectors"));
            let row = self.store.fetch::<TokenRow>(select).await?.pop().ok_or_else(replaced)?;
            let stored = self.opened(connector.grant_id, &row.tokens);
            let is_newer =
                |held: &&Held| now() < held.renew_at && spent.is_none_or(|spent| spent.obtained_at != held.obtained_at);
            // One that can't be renewed serves to its end, whatever an upstream has said of it.
            let is_the_last =
                |held: &&Held| client.authorization_url.is_some() && held.refresh.is_none() && now() < held.expires_at;
            if let Some(held) = stored.as_ref().filter(|held| is_newer(held) || is_the_last(held)) {
                return Ok(held.clone());
            }
            if let Some(failure) = row.failure.filter(|_| now() < row.refreshing_until) {
                return Err(no_token(key, &failure));
            }
            let mut lease =
                of_grant(key, connector, sql!("UPDATE connectors SET refreshing_until = $1", now() + LEASE));
            lease.push(" AND refreshing_until < ? AND tokens = ?", [now().into(), row.tokens.into()]);
            if self.store.execute(lease).await? > 0 {
                return self.refresh(key, connector, client, stored).await;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// For whoever holds the lease.
    async fn refresh(&self, key: &Key, connector: &Connector, client: &Client, stored: Option<Held>) -> Result<Held> {
        let secret = self.secret_of(key, connector)?;
        let has_connected = stored.is_some();
        let refresh = stored.and_then(|stored| stored.refresh);
        let grant = match (&client.authorization_url, &refresh) {
            (None, _) => Ok(Grant::ClientCredentials),
            (Some(_), Some(token)) => Ok(Grant::Refresh(token)),
            (Some(_), None) if has_connected => Err("Its token has run out, and came with no refresh token."),
            (Some(_), None) => Err("Nobody has connected it yet."),
        };
        let obtained = match grant {
            Ok(grant) => self.gateway.obtain_tokens(client, secret.expose_secret(), grant).await.map_err(in_words),
            Err(why) => Err(why.into()),
        };
        let held = obtained.map(|tokens| Held::new(tokens, refresh));
        let update = match &held {
            Ok(held) => self.storing(connector.grant_id, held)?,
            Err(_) => sql!("UPDATE connectors SET refreshing_until = $1", now() + PAUSE),
        };
        self.store.execute(of_grant(key, connector, update)).await?;
        self.note_failure(key, connector, held.as_ref().err()).await?;
        held.map_err(|failure| no_token(key, &failure))
    }

    async fn note_failure(&self, key: &Key, connector: &Connector, failure: Option<&String>) -> Result<()> {
        if connector.failure.is_some() == failure.is_some() {
            return Ok(());
        }
        self.transact(|snapshot, plan| {
            let event = Event::by_the_clock(Operation::ConnectorRefresh, resource(&key.slug));
            let update = of_grant(key, connector, sql!("UPDATE connectors SET failure = $1", failure.cloned()));
            plan.write(Part::Connectors(key.project), update);
            plan.record(
                event
                    .in_project(snapshot.projects.get(key.project))
                    .creating(serde_json::json!({ "works": failure.is_none() })),
            );
            Ok(())
        })
        .await
    }

    pub(super) fn storing(&self, grant_id: i64, held: &Held) -> Result<Statement> {
        let sealed = self.vault.seal(&format!("tokens {grant_id}"), &serde_json::json!(held).to_string())?;
        Ok(sql!("UPDATE connectors SET tokens = $1, refreshing_until = 0", BASE64_STANDARD.encode(sealed)))
    }

    fn opened(&self, grant_id: i64, stored: &str) -> Option<Held> {
        let json = self.vault.try_open(&format!("tokens {grant_id}"), &BASE64_STANDARD.decode(stored).ok()?)?;
        serde_json::from_str(json.expose_secret()).ok()
    }
}

fn of_grant(key: &Key, connector: &Connector, statement: Statement) -> Statement {
    let mut statement = key.only(statement);
    statement.push(" AND grant_id = ?", [connector.grant_id.into()]);
    statement
}

pub(super) fn in_words(failure: Failure) -> String {
    match failure {
        Failure::Refused(reason) => format!("Its OAuth provider refused: {}.", excerpt(reason.trim_end_matches('.'))),
        Failure::Unreachable(error) => format!("Its OAuth provider {error}."),
    }
}

fn no_token(key: &Key, why: &str) -> Problem {
    failed(&key.slug, &gateway::Error::Failed(format!("it has no token. {}", why.trim_end_matches('.'))))
}
