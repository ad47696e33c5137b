//! From what a request presented to who that is.

use super::{Acting, Agent, Decided, Failure, Precondition, Principal, Replaces};
use crate::Service;
use crate::kernel::credentials::digest;
use crate::kernel::limits::Slot;
use crate::kernel::snapshot::{Snapshot, now};
use policy::{Account, AppId, CredentialId, CredentialKind, Lapse};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// What one request presented. It says nothing yet of who that is: each operation finds out anew.
#[derive(Clone, Debug)]
pub struct Caller {
    presented: Presented,
    pub(crate) precondition: Precondition,
}

#[derive(Clone, Debug)]
enum Presented {
    Nothing,
    StoreAccess,
    Token {
        digest: String,
        /// A session's request is counted once, and then holds a slot until it is over.
        slot: Option<Arc<OnceLock<Slot>>>,
    },
    SignIn {
        digest: String,
        /// For the many reads of one page: whether the first has made sure that the snapshot is new.
        has_read: Option<Arc<AtomicBool>>,
    },
    /// An App's cookie stands for a sign-in, at that App's gate alone.
    SignInById(CredentialId),
    /// So does the cookie of someone who gave an App's password.
    AppPassword(AppId),
}

impl Caller {
    pub const ANONYMOUS: Self = Self::presenting(Presented::Nothing);
    /// Whoever runs `beeuni admin`. They have the store itself, so nothing is closed to them.
    pub const OPERATOR: Self = Self::presenting(Presented::StoreAccess);

    const fn presenting(presented: Presented) -> Self {
        Self { presented, precondition: Precondition::NONE }
    }

    pub fn provided(&self, precondition: Precondition) -> Self {
        Self { presented: self.presented.clone(), precondition }
    }

    pub fn replacing(&self, replaces: Replaces) -> Self {
        self.provided(Precondition { replaces, ..self.precondition.clone() })
    }

    pub fn with_token(token: &str) -> Self {
        Self::presenting(Presented::Token { digest: digest(token), slot: Some(Arc::default()) })
    }

    /// For finding out who is calling, apart from the request itself.
    pub fn uncounted(mut self) -> Self {
        if let Presented::Token { slot, .. } = &mut self.presented {
            *slot = None;
        }
        self
    }

    pub fn with_session(session: &tower_sessions::Session) -> Self {
        session.id().map_or(Self::ANONYMOUS, Self::with_session_id)
    }

    pub fn with_session_id(id: tower_sessions::session::Id) -> Self {
        Self::presenting(Presented::SignIn { digest: digest(&id.to_string()), has_read: None })
    }

    /// For a request that changes nothing and is answered at once. It sees all that was answered before it came.
    pub fn for_one_page(mut self) -> Self {
        if let Presented::SignIn { has_read, .. } = &mut self.presented {
            *has_read = Some(Arc::default());
        }
        self
    }

    pub(crate) fn with_sign_in(id: CredentialId) -> Self {
        Self::presenting(Presented::SignInById(id))
    }

    pub(crate) fn with_password_of(app: AppId) -> Self {
        Self::presenting(Presented::AppPassword(app))
    }
}

impl Service {
    pub(super) async fn snapshot_for(&self, caller: &Caller) -> crate::Result<Arc<Snapshot>> {
        let Presented::SignIn { has_read: Some(has_read), .. } = &caller.presented else {
            return self.snapshot().await;
        };
        match self.door.snapshots.at_hand().filter(|_| has_read.load(Ordering::Relaxed)) {
            Some(snapshot) => Ok(snapshot),
            None => self.snapshot().await.inspect(|_| has_read.store(true, Ordering::Relaxed)),
        }
    }

    /// Refuses a caller without a valid credential.
    pub(crate) fn acting<'s>(&'s self, snapshot: &'s Snapshot, caller: &Caller) -> Decided<Acting<'s>> {
        let acting = Acting::new(snapshot, identify(snapshot, caller)?, self);
        if let Presented::Token { slot: Some(slot), .. } = &caller.presented
            && acting.principal.is_autonomous()
            && slot.get().is_none()
        {
            self.limits.rates.count_request(&acting)?;
            _ = slot.set(self.limits.agent_requests.take_now(acting.party())?);
        }
        Ok(acting)
    }

    /// Takes a caller without a valid credential for a stranger.
    pub(super) fn acting_or_stranger<'s>(&'s self, snapshot: &'s Snapshot, caller: &Caller) -> Decided<Acting<'s>> {
        let known = self.acting(snapshot, caller);
        if !matches!(known, Err(Failure::Refusal(_))) {
            return known;
        }
        let knows_password_of = if let Presented::AppPassword(app) = caller.presented { Some(app) } else { None };
        Ok(Acting::new(snapshot, Principal::Stranger { knows_password_of }, self))
    }
}

fn identify<'s>(snapshot: &'s Snapshot, caller: &Caller) -> Decided<Principal<'s>> {
    match &caller.presented {
        Presented::Nothing | Presented::AppPassword(_) => {
            Err(Failure::unauthenticated("Send a token, as `Authorization: Bearer TOKEN`."))
        }
        Presented::StoreAccess => Ok(Principal::Operator),
        Presented::SignIn { digest, .. } => signed_in(snapshot, Some(digest)),
        Presented::SignInById(id) => signed_in(snapshot, snapshot.credential(*id).map(|sign_in| &sign_in.digest)),
        Presented::Token { digest, .. } => bearer(snapshot, digest),
    }
}

fn signed_in<'s>(snapshot: &'s Snapshot, digest: Option<&String>) -> Decided<Principal<'s>> {
    match digest.and_then(|digest| snapshot.holder(CredentialKind::SignIn, digest)) {
        Some((sign_in, person)) => Ok(Principal::Person { person, credential: Some(sign_in) }),
        None => Err(Failure::unauthenticated("Your sign-in has ended. Sign in again.")),
    }
}

fn bearer<'s>(snapshot: &'s Snapshot, digest: &str) -> Decided<Principal<'s>> {
    const INVALID: &str =
        "This token is not valid. It may have expired or been revoked, or its session may have ended.";
    const STOPPED: &str = "This token is stopped, because its issuer can no longer read the project. \
        A manager can take it over in the project's Settings.";
    let facts = snapshot.at(now());
    if let Some(agent) = snapshot.sessions.find(digest).and_then(|session| Agent::of_session(facts, session)) {
        return Ok(Principal::Agent(agent));
    }
    let invalid = || Failure::unauthenticated(INVALID);
    let token = snapshot.credentials.find(digest).ok_or_else(invalid)?;
    let person = token.person.and_then(|id| snapshot.person(id)).ok_or_else(invalid)?;
    match (token.kind, facts.lapse(token)) {
        (Some(CredentialKind::PersonalToken), None) => Ok(Principal::Person { person, credential: Some(token) }),
        (Some(CredentialKind::ProjectToken), None) => Ok(Principal::ProjectToken(token)),
        (_, Some(Lapse::Stopped)) => Err(Failure::unauthenticated(STOPPED)),
        _ => Err(invalid()),
    }
}
