//! Personal tokens. Each acts as its person, everywhere or in one project.

use crate::kernel::credentials::{NewCredential, new_secret};
use crate::kernel::door::{Acting, Decided, Resource};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::timestamp;
use crate::{Caller, Mode, Result, Service};
use api::{Code, Effect, IssuedToken, List, ListQuery, NewToken, Token, excerpt};
use itertools::Itertools;
use policy::{Action, Credential, CredentialId, CredentialKind, Id, Operation, Permission, Person, ResourceName, Time};
use secrecy::ExposeSecret;
use serde_json::json;

pub const REVOKED: &str = "It was revoked.";
/// Each is kept in memory, and a chain of them is followed on every request.
const MOST_PER_PERSON: usize = 1_000;

impl Service {
    pub async fn list_tokens(&self, caller: &Caller, query: &ListQuery) -> Result<List<Token>> {
        self.read(caller, |acting| {
            let person = token_holder(acting, Operation::TokenList)?;
            let pager = Pager::new(query)?;
            let own = acting
                .snapshot
                .credentials
                .iter()
                .filter(|token| token.is(CredentialKind::PersonalToken) && token.person == Some(person.id));
            let key = |token: &Token| format!("{} {}", token.name, token.id);
            let tokens =
                own.map(|token| view(acting, token)).filter(|token| pager.wants(&key(token), &[])).sorted_by_key(key);
            Ok(pager.page(tokens, key))
        })
        .await
    }

    pub async fn create_token(&self, caller: &Caller, new: &NewToken) -> Result<IssuedToken> {
        self.change(caller, |acting, plan| {
            let person = token_holder(acting, Operation::TokenCreate)?;
            let project =
                new.project.as_deref().map(|slug| acting.project(slug, Permission::CredentialsIssue)).transpose()?;
            let name = input::name(&new.name)?;
            let expires_at = expiry(acting, new.expires_at)?;
            check_room(acting, person)?;
            refuse_repetition(acting, caller, CredentialKind::PersonalToken, &name)?;

            let secret = new_secret();
            let token = NewCredential {
                name: &name,
                project: project.map(|project| project.id),
                made_with: acting.source_token(),
                expires_at,
                ..NewCredential::new(CredentialKind::PersonalToken, &secret, Some(person.id))
            };
            let id = plan.issue(&token);
            let issued = IssuedToken {
                id: id.public(),
                token: secret.expose_secret().into(),
                expires_at: expires_at.map(timestamp),
            };
            let event = acting
                .event(Operation::TokenCreate, ResourceName::Token(id))
                .creating(json!({ "name": name, "person": person.email, "expires_at": issued.expires_at }));
            plan.record(event.in_project(project));
            Ok(issued)
        })
        .await
    }

    /// One's own, or for an admin anyone's. The sessions that it started and all that it made end with it.
    pub async fn revoke_token(&self, caller: &Caller, id: &str, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            token_holder(acting, Operation::TokenRevoke)?;
            let token = find(acting, CredentialKind::PersonalToken, id, |token| {
                acting.may(Action::Revoke, Resource::Token(token))
            })?;
            plan.revoke(token.id, REVOKED);
            plan.record(
                acting.event(Operation::TokenRevoke, ResourceName::Token(token.id)).deleting(view(acting, token)),
            );
            Ok(())
        })
        .await
    }
}

/// The person, if they may list, make and revoke tokens at all.
pub(crate) fn token_holder<'s>(acting: &Acting<'s>, operation: Operation) -> Decided<&'s Person> {
    acting.require_in_account(Action::ManageTokens, &acting.event(operation, ResourceName::Account))?;
    acting.person()
}

pub(crate) fn check_room(acting: &Acting, person: &Person) -> Result<()> {
    let own = acting
        .snapshot
        .credentials
        .iter()
        .filter(|token| token.person == Some(person.id) && !token.is(CredentialKind::SignIn));
    if own.count() >= MOST_PER_PERSON {
        return Err(
            Code::TooLarge.because(format!("A person has at most {MOST_PER_PERSON} tokens. Revoke some first."))
        );
    }
    Ok(())
}

/// A token that expires must not be a way to one that doesn't.
pub(crate) fn expiry(acting: &Acting, wanted: Option<jiff::Timestamp>) -> Result<Option<Time>> {
    let maker = acting.principal.credential().filter(|maker| maker.is(CredentialKind::PersonalToken));
    Ok([input::expiry(wanted, acting.now)?, maker.and_then(|maker| maker.expires_at)].into_iter().flatten().min())
}

pub(crate) fn find<'s>(
    acting: &Acting<'s>,
    kind: CredentialKind,
    id: &str,
    is_visible: impl Fn(&Credential) -> bool,
) -> Result<&'s Credential> {
    let token = CredentialId::from_public(id)
        .and_then(|id| acting.snapshot.credentials.get(id))
        .filter(|token| token.is(kind) && is_visible(token));
    Ok(token.ok_or_else(|| Code::NotFound.because(format!("There is no token `{}`.", excerpt(id))))?)
}

pub(crate) fn view(acting: &Acting, token: &Credential) -> Token {
    Token {
        id: token.id.public(),
        name: token.name.clone(),
        project: token.project.and_then(|id| acting.snapshot.projects.get(id)).map(|project| project.slug.clone()),
        created_at: timestamp(token.created_at),
        expires_at: token.expires_at.map(timestamp),
        expired: token.has_expired(acting.now),
        made_with: token.made_with.map(Id::public),
    }
}

pub fn refuse_repetition(acting: &Acting, caller: &Caller, kind: CredentialKind, name: &str) -> Result<()> {
    let is_alike = |token: &Credential| token.is(kind) && token.person == acting.person_id() && token.name == name;
    if caller.precondition.repeats(acting.snapshot, is_alike) {
        return Err(Code::Replayed.because(
            "You have made this token already, and it is shown only once. \
             If you didn't copy it, revoke it and make another.",
        ));
    }
    Ok(())
}
