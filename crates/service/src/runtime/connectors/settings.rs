//! Making, changing and removing a connector.

use super::rows::{plan_connector, recorded};
use super::{Key, Ownership, authorize_write, resource, shared_or_own, unknown, view};
use crate::kernel::door::{Acting, Decided, Plan, version_of};
use crate::kernel::input;
use crate::kernel::snapshot::{Connector, Part, Project};
use crate::kernel::store::sql;
use crate::runtime::ownership::{check_value, require_may_replace};
use crate::{Caller, Replaces, Result, Service};
use api::{Code, ConnectionKind, ConnectionPut, ConnectorCredential, ConnectorPut, OAuthPut, Problem, excerpt};
use gateway::oauth::Client;
use http::{HeaderName, HeaderValue};
use policy::{Operation, OwnerId, Permission, Protocol};
use secrecy::ExposeSecret;
use url::Url;

const NOT_CONNECTED: &str = "Nobody has connected it yet.";

impl Service {
    pub async fn set_connector(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        put: &ConnectorPut,
    ) -> Result<api::Connector> {
        self.change(caller, |acting, plan| {
            let (project, owner) = authorize_write(acting, slug, connector, Ownership::Shared)?;
            let key = Key::new(project, owner, connector);
            let old = key.find(project);
            let bare = with_settings(self.checked_place(connector, &put.url)?, old, put)?;
            let kept = old.filter(|old| is_same_place(&old.url, &bare.url));
            let new = self.with_credential(&key, bare, kept, put.credential.as_ref())?;
            require_may_replace(caller, old.is_some(), "slug", connector)?;
            if let Some(old) = old {
                require_as_shown(caller, &view(acting, project, connector, old))?;
                if (old.protocol, old.limit) != (new.protocol, new.limit) {
                    require_a_person(acting, project, connector)?;
                }
                plan_what_goes(caller, plan, project, connector, [old, &new])?;
                self.plan_secret_of_accounts(plan, project, &key, &new)?;
            }
            plan_connector(acting, plan, project, &key, &new)
        })
        .await
    }

    pub async fn set_connection(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        put: &ConnectionPut,
    ) -> Result<api::Connector> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::Read)?;
            let key = Key::new(project, acting.person()?.id.into(), connector);
            let old = key.find(project);
            require_may_replace(caller, old.is_some(), "slug", connector)?;
            let shared = shared_or_own(project, OwnerId::PROJECT, connector);
            let shared = shared
                .filter(|_| put.kind == ConnectionKind::Account && acting.holds(project, Permission::ConnectorRead));
            let url = put.url.as_ref().filter(|url| !url.trim().is_empty()).or(shared.map(|shared| &shared.url));
            let no_url = "Give its URL. Only an account at one of the project's connectors can leave it out.";
            let place = self.checked_place(connector, url.ok_or_else(|| Problem::bad_field("url", no_url))?)?;
            let protocol = put.protocol.or(shared.or(old).map(|known| known.protocol)).unwrap_or_default();
            let own = Connector { kind: Some(put.kind), protocol, ..place };
            let new = self.with_header(&key, own, &put.credential.header, &put.credential.value)?;
            plan_connector(acting, plan, project, &key, &new)
        })
        .await
    }

    pub async fn remove_connector(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        ownership: Ownership,
    ) -> Result<()> {
        self.change(caller, |acting, plan| {
            let (project, owner) = authorize_write(acting, slug, connector, ownership)?;
            let key = Key::new(project, owner, connector);
            let old = key.find(project).ok_or_else(|| unknown(connector))?;
            // Or it could make it anew without them.
            if old.limit.is_some() || old.protocol != Protocol::Http {
                require_a_person(acting, project, connector)?;
            }
            plan.write(Part::Connectors(project.id), key.only(sql!("DELETE FROM connectors")));
            if ownership == Ownership::Shared {
                plan_removals(plan, project, accounts_at(project, connector, old).map(|(key, _)| key));
            }
            plan.record(
                acting.attempt(project, Operation::ConnectorRemove, resource(connector)).deleting(recorded(old)),
            );
            Ok(())
        })
        .await
    }

    /// Each account that was connected through its OAuth client has a copy of that client's secret.
    fn plan_secret_of_accounts(&self, plan: &mut Plan, project: &Project, key: &Key, shared: &Connector) -> Result<()> {
        for (own_key, own) in accounts_at(project, &key.slug, shared).filter(|(_, own)| have_one_client(own, shared)) {
            let sealed =
                self.vault.seal(&own_key.seal_context(&own.url), self.secret_of(key, shared)?.expose_secret())?;
            plan.write(Part::Connectors(project.id), own_key.only(sql!("UPDATE connectors SET sealed = $1", sealed)));
        }
        Ok(())
    }

    fn checked_place(&self, slug: &str, url: &str) -> Result<Connector> {
        if input::slug("slug", slug)? != slug {
            return Err(Problem::bad_field("slug", manifest::NAME_RULE));
        }
        let url = self.checked_url("url", url)?;
        if url.query().is_some() || url.fragment().is_some() {
            let why = "The URL is shown to people, so it can't have a query. Put a key into the credential.";
            return Err(Problem::bad_field("url", why));
        }
        Ok(Connector { url: url.into(), ..Connector::default() })
    }

    fn checked_url(&self, field: &str, typed: &str) -> Result<Url> {
        let url = input::web_url(typed).map_err(|problem| problem.at(field))?;
        self.gateway.check(&url).map_err(|error| Problem::bad_field(field, format!("That URL {error}.")))?;
        Ok(url)
    }

    /// `kept` is the connector as it was, if that was at the same place.
    fn with_credential(
        &self,
        key: &Key,
        new: Connector,
        kept: Option<&Connector>,
        given: Option<&ConnectorCredential>,
    ) -> Result<Connector> {
        match (given, kept) {
            (None, None) => Ok(new),
            (None, Some(kept)) => self.keeping_credential(key, new, kept),
            (Some(ConnectorCredential { header: Some(header), value: Some(value), oauth2: None }), _) => {
                self.with_header(key, new, header, value)
            }
            (Some(ConnectorCredential { header: None, value: None, oauth2: Some(put) }), _) => {
                self.with_checked_client(key, new, kept, put)
            }
            (Some(_), _) => {
                Err(Problem::bad_field("credential", "A credential has `header` and `value`, or else `oauth2`."))
            }
        }
    }

    /// A credential is sealed to the URL that it was saved for, as that was spelled.
    fn keeping_credential(&self, key: &Key, new: Connector, old: &Connector) -> Result<Connector> {
        let sealed = match old.header {
            Some(_) => self.vault.seal(&key.seal_context(&new.url), self.secret_of(key, old)?.expose_secret())?,
            None => Vec::new(),
        };
        let Connector { header, oauth, grant_id, failure, .. } = old.clone();
        Ok(Connector { header, sealed, oauth, grant_id, failure, ..new })
    }

    fn with_header(&self, key: &Key, new: Connector, header: &str, value: &str) -> Result<Connector> {
        const FRAMING: [&str; 6] = ["host", "connection", "content-length", "transfer-encoding", "upgrade", "te"];
        if !header.trim().parse().is_ok_and(|name: HeaderName| !FRAMING.contains(&name.as_str())) {
            return Err(Problem::bad_field(
                "header",
                "That is not a header that can carry a credential. Try `Authorization`.",
            ));
        }
        check_value("value", value.trim())?;
        HeaderValue::from_str(value.trim()).map_err(|_| Problem::bad_field("value", "A credential is one line."))?;
        let sealed = self.vault.seal(&key.seal_context(&new.url), value.trim())?;
        Ok(Connector { header: Some(header.trim().into()), sealed, ..new })
    }

    fn with_checked_client(
        &self,
        key: &Key,
        new: Connector,
        kept: Option<&Connector>,
        put: &OAuthPut,
    ) -> Result<Connector> {
        input::at_once("scopes", put.scopes.len())?;
        let authorization_url = put.authorization_url.as_ref().map(|url| self.checked_url("authorization_url", url));
        let client = Client {
            token_url: self.checked_url("token_url", &put.token_url)?,
            authorization_url: authorization_url.transpose()?,
            id: input::line("client_id", &put.client_id, 1_000)?,
            scopes: put.scopes.iter().map(|scope| input::line("scopes", scope, 200)).collect::<Result<_>>()?,
            resource: (new.protocol == Protocol::Mcp).then(|| new.url.clone()),
            issuer: None,
        };
        let same_client =
            kept.and_then(|kept| Some((kept, kept.oauth.as_ref().filter(|old| is_same_client(old, &client))?)));
        match (put.client_secret.as_deref().map(str::trim), same_client) {
            (None, Some((kept, old))) if old.scopes == client.scopes => self.keeping_credential(key, new, kept),
            (None, Some((kept, _))) => self.with_client(key, new, client, self.secret_of(key, kept)?.expose_secret()),
            (None, None) if client.authorization_url.is_some() => self.with_client(key, new, client, ""),
            (secret, _) => {
                check_value("client_secret", secret.unwrap_or_default())?;
                self.with_client(key, new, client, secret.unwrap_or_default())
            }
        }
    }

    /// It has no tokens yet.
    pub(super) fn with_client(&self, key: &Key, new: Connector, client: Client, secret: &str) -> Result<Connector> {
        Ok(Connector {
            header: Some("Authorization".into()),
            sealed: self.vault.seal(&key.seal_context(&new.url), secret)?,
            grant_id: rand::random_range(1..i64::MAX),
            failure: client.authorization_url.is_some().then(|| NOT_CONNECTED.into()),
            oauth: Some(client),
            ..new
        })
    }
}

fn with_settings(new: Connector, old: Option<&Connector>, put: &ConnectorPut) -> Result<Connector> {
    let old = old.unwrap_or(&new);
    let protocol = put.protocol.unwrap_or(old.protocol);
    let timeout_seconds = put.timeout_seconds.unwrap_or(old.timeout_seconds);
    let limit = put.limit.unwrap_or(old.limit);
    if timeout_seconds.is_some_and(|seconds| !(1..=3_600).contains(&seconds)) {
        return Err(Problem::bad_field("timeout_seconds", "The time-out is from 1 to 3,600 seconds."));
    }
    if limit.is_some_and(|limit| limit.calls == 0) {
        return Err(Problem::bad_field("calls", "A limit allows at least one call."));
    }
    let tools = old.tools.clone().filter(|_| protocol == old.protocol);
    Ok(Connector { protocol, timeout_seconds, limit, tools, ..new })
}

fn require_a_person(acting: &Acting, project: &Project, slug: &str) -> Decided<()> {
    let attempt = acting.attempt(project, Permission::ConnectorWrite, resource(slug));
    match acting.principal.is_autonomous() {
        true => Err(acting.refuse_escalation("An agent changes no connector's protocol or limit.", attempt)),
        false => Ok(()),
    }
}

fn is_same_client(one: &Client, other: &Client) -> bool {
    (&one.token_url, &one.authorization_url, &one.id) == (&other.token_url, &other.authorization_url, &other.id)
}

fn have_one_client(one: &Connector, other: &Connector) -> bool {
    one.oauth.as_ref().zip(other.oauth.as_ref()).is_some_and(|(one, other)| is_same_client(one, other))
}

/// Calls go below a URL in the same way, with or without a `/` at its end.
fn is_same_place(url: &str, other: &str) -> bool {
    url.trim_end_matches('/') == other.trim_end_matches('/')
}

/// Otherwise a form that was left open would put the former URL or limit back, and send a new credential there.
fn require_as_shown(caller: &Caller, present: &api::Connector) -> Result<()> {
    caller.precondition.require_as_previewed(|| version_of(&present.settings())).map_err(|_| {
        let limit = present.limit.map_or("no limit".into(), |limit| format!("a limit of {}", limit.in_words()));
        let now = format!("It is now {} at `{}`, with {limit}.", present.protocol.label(), excerpt(&present.url));
        Code::EditConflict.because(format!("Someone has changed it since you looked, so nothing was saved. {now}"))
    })
}

/// People's own accounts at a shared connector.
fn accounts_at<'p>(
    project: &'p Project,
    slug: &'p str,
    shared: &'p Connector,
) -> impl Iterator<Item = (Key, &'p Connector)> {
    let accounts = project.connectors.iter().filter(move |((_, name), own)| {
        name == slug && own.kind == Some(ConnectionKind::Account) && is_same_place(&own.url, &shared.url)
    });
    accounts.map(move |((owner, _), own)| (Key::new(project, *owner, slug), own))
}

/// Accounts go with the URL, the protocol or the OAuth client that they rest on. The caller must have agreed to that.
fn plan_what_goes(
    caller: &Caller,
    plan: &mut Plan,
    project: &Project,
    slug: &str,
    [old, new]: [&Connector; 2],
) -> Result<()> {
    let has_moved = !is_same_place(&old.url, &new.url);
    let is_left_behind = |own: &Connector| {
        has_moved || old.protocol != new.protocol || have_one_client(own, old) && !have_one_client(own, new)
    };
    let gone =
        Vec::from_iter(accounts_at(project, slug, old).filter(|(_, own)| is_left_behind(own)).map(|(key, _)| key));
    let accounts = (!gone.is_empty()).then(|| format!("{} there", api::count(gone.len(), "personal account")));
    let credential = (old.header.is_some() && new.header.is_none()).then(|| "its credential".to_owned());
    let deleted = Vec::from_iter(credential.into_iter().chain(accounts)).join(" and ");
    if !deleted.is_empty() && caller.precondition.replaces != Replaces::Anything {
        let cause = if has_moved { "Another URL" } else { "This change" };
        return Err(Code::InUse.because(format!("{cause} deletes {deleted}. Nothing is saved yet.")).at("url"));
    }
    plan_removals(plan, project, gone.into_iter());
    Ok(())
}

fn plan_removals(plan: &mut Plan, project: &Project, keys: impl Iterator<Item = Key>) {
    keys.for_each(|key| plan.write(Part::Connectors(project.id), key.only(sql!("DELETE FROM connectors"))));
}
