//! Personal tokens. Each acts as its person, everywhere or in one project.

use crate::credentials::{Kind, NewCredential, new_secret};
use crate::door::{Acting, Decided};
use crate::paging::Pager;
use crate::snapshot::{Credential, Id, Person, public_id, timestamp};
use crate::{Caller, Mode, Result, Service, input};
use api::{Code, Effect, IssuedToken, List, ListQuery, NewToken, Token, excerpt};
use itertools::Itertools;
use policy::Permission;
use secrecy::ExposeSecret;
use serde_json::json;

pub const REVOKED: &str = "It was revoked.";
/// Each is kept in memory, and a chain of them is followed on every request.
const MOST_PER_PERSON: usize = 1_000;

impl Service {
    pub async fn list_tokens(&self, caller: &Caller, query: &ListQuery) -> Result<List<Token>> {
        self.read(caller, |acting| {
            let person = holder(acting, "token.list")?;
            let pager = Pager::new(query)?;
            let own = acting
                .snapshot
                .credentials
                .iter()
                .filter(|token| token.is(Kind::PersonalToken) && token.person == Some(person.id));
            let key = |token: &Token| format!("{} {}", token.name, token.id);
            let tokens =
                own.map(|token| view(acting, token)).filter(|token| pager.wants(&key(token), &[])).sorted_by_key(key);
            Ok(pager.page(tokens, key))
        })
        .await
    }

    pub async fn create_token(&self, caller: &Caller, new: &NewToken) -> Result<IssuedToken> {
        self.change(caller, |acting, plan| {
            let person = holder(acting, "token.create")?;
            let project =
                new.project.as_deref().map(|slug| acting.project(slug, Permission::CredentialsIssue)).transpose()?;
            let name = input::name(&new.name)?;
            let expires_at = expiry(acting, new.expires_at)?;
            check_room(acting, person)?;

            let secret = new_secret();
            let token = NewCredential {
                name: &name,
                project: project.map(|project| project.id),
                made_with: acting.source_token(),
                expires_at,
                ..NewCredential::new(Kind::PersonalToken, &secret, Some(person.id))
            };
            let issued = IssuedToken {
                id: public_id(plan.issue(&token)),
                token: secret.expose_secret().into(),
                expires_at: expires_at.map(timestamp),
            };
            let event = acting
                .event("token.create", format!("token:{}", issued.id))
                .creating(json!({ "name": name, "person": person.email, "expires_at": issued.expires_at }));
            plan.record(event.in_project(project));
            Ok(issued)
        })
        .await
    }

    /// One's own, or for an admin anyone's. The sessions that it started and all that it made end with it.
    pub async fn revoke_token(&self, caller: &Caller, id: &str, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let person = holder(acting, "token.revoke")?;
            let token =
                find(acting, Kind::PersonalToken, id, |token| token.person == Some(person.id) || acting.is_admin())?;
            plan.revoke(token.id, REVOKED);
            plan.record(
                acting.event("token.revoke", format!("token:{}", public_id(token.id))).deleting(view(acting, token)),
            );
            Ok(())
        })
        .await
    }
}

pub(crate) fn holder<'s>(acting: &Acting<'s>, action: &'static str) -> Decided<&'s Person> {
    if acting.agent().is_some() {
        return Err(acting.human_only(acting.event(Permission::CredentialsIssue.name(), "account".into())));
    }
    acting.check(acting.account_role().map(drop), &acting.event(action, "account".into()))?;
    acting.person()
}

pub(crate) fn check_room(acting: &Acting, person: &Person) -> Result<()> {
    let own =
        acting.snapshot.credentials.iter().filter(|token| token.person == Some(person.id) && !token.is(Kind::SignIn));
    if own.count() >= MOST_PER_PERSON {
        return Err(
            Code::TooLarge.because(format!("A person has at most {MOST_PER_PERSON} tokens. Revoke some first."))
        );
    }
    Ok(())
}

/// A token that expires must not be a way to one that doesn't.
pub(crate) fn expiry(acting: &Acting, wanted: Option<jiff::Timestamp>) -> Result<Option<crate::snapshot::Time>> {
    let maker = acting.credential.filter(|maker| maker.is(Kind::PersonalToken));
    Ok([input::expiry(wanted, acting.now)?, maker.and_then(|maker| maker.expires_at)].into_iter().flatten().min())
}

pub(crate) fn find<'s>(
    acting: &Acting<'s>,
    kind: Kind,
    id: &str,
    is_visible: impl Fn(&Credential) -> bool,
) -> Result<&'s Credential> {
    let token = Id::from_str_radix(id, 16)
        .ok()
        .and_then(|id| acting.snapshot.credentials.get(id))
        .filter(|token| token.is(kind) && is_visible(token));
    Ok(token.ok_or_else(|| Code::NotFound.because(format!("There is no token `{}`.", excerpt(id))))?)
}

pub(crate) fn view(acting: &Acting, token: &Credential) -> Token {
    Token {
        id: public_id(token.id),
        name: token.name.clone(),
        project: token.project.and_then(|id| acting.snapshot.projects.get(id)).map(|project| project.slug.clone()),
        created_at: timestamp(token.created_at),
        expires_at: token.expires_at.map(timestamp),
        expired: token.has_expired(acting.now),
        made_with: token.made_with.map(public_id),
    }
}
