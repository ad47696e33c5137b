//! From what a request presented to who that is.

use super::{Acting, Agent, Decided, Failure, Principal};
use crate::Service;
use crate::authority::Lapse;
use crate::credentials::{Kind, digest};
use crate::limits::Slot;
use crate::snapshot::{Id, Snapshot, now};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// What one request presented. It says nothing yet of who that is: each operation finds out anew.
#[derive(Clone, Debug)]
pub struct Caller(Presented);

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
    SignInById(Id),
}

impl Caller {
    pub const ANONYMOUS: Self = Self(Presented::Nothing);
    /// Whoever runs `beeuni admin`. They have the store itself, so nothing is closed to them.
    pub const OPERATOR: Self = Self(Presented::StoreAccess);

    pub fn with_token(token: &str) -> Self {
        Self(Presented::Token { digest: digest(token), slot: Some(Arc::default()) })
    }

    /// For finding out who is calling, apart from the request itself.
    pub fn uncounted(mut self) -> Self {
        if let Presented::Token { slot, .. } = &mut self.0 {
            *slot = None;
        }
        self
    }

    pub fn with_session(session: &tower_sessions::Session) -> Self {
        session.id().map_or(Self::ANONYMOUS, Self::with_session_id)
    }

    pub fn with_session_id(id: tower_sessions::session::Id) -> Self {
        Self(Presented::SignIn { digest: digest(&id.to_string()), has_read: None })
    }

    /// For a request that changes nothing and is answered at once. It sees all that was answered before it came.
    pub fn for_one_page(mut self) -> Self {
        if let Presented::SignIn { has_read, .. } = &mut self.0 {
            *has_read = Some(Arc::default());
        }
        self
    }

    pub(crate) fn with_sign_in(id: Id) -> Self {
        Self(Presented::SignInById(id))
    }
}

impl Service {
    pub(super) async fn snapshot_for(&self, caller: &Caller) -> crate::Result<Arc<Snapshot>> {
        let Presented::SignIn { has_read: Some(has_read), .. } = &caller.0 else {
            return self.0.snapshots.current().await;
        };
        match self.0.snapshots.at_hand().filter(|_| has_read.load(Ordering::Relaxed)) {
            Some(snapshot) => Ok(snapshot),
            None => self.0.snapshots.current().await.inspect(|_| has_read.store(true, Ordering::Relaxed)),
        }
    }

    pub(crate) fn acting<'s>(&'s self, snapshot: &'s Snapshot, caller: &Caller) -> Decided<Acting<'s>> {
        let acting = |principal, credential| Acting::new(snapshot, principal, credential, self.public_url());
        let signed_in = |digest: Option<&String>| match digest.and_then(|digest| snapshot.holder(Kind::SignIn, digest))
        {
            Some((sign_in, person)) => Ok(acting(Principal::Person(person), Some(sign_in))),
            None => Err(Failure::unauthenticated("Your sign-in has ended. Sign in again.")),
        };
        match &caller.0 {
            Presented::Nothing => Err(Failure::unauthenticated("Send a token, as `Authorization: Bearer TOKEN`.")),
            Presented::StoreAccess => Ok(acting(Principal::Operator, None)),
            Presented::SignIn { digest, .. } => signed_in(Some(digest)),
            Presented::SignInById(id) => signed_in(snapshot.credentials.get(*id).map(|sign_in| &sign_in.digest)),
            Presented::Token { digest, slot } => {
                if let Some(agent) =
                    snapshot.sessions.find(digest).and_then(|session| Agent::of_session(snapshot, session, now()))
                {
                    let acting = acting(Principal::Agent(agent), None);
                    if let Some(slot) = slot.as_ref().filter(|slot| slot.get().is_none()) {
                        self.0.limits.rates.count_request(&acting)?;
                        _ = slot.set(self.0.limits.agent_requests.take_now(acting.party())?);
                    }
                    return Ok(acting);
                }
                let invalid = || {
                    Failure::unauthenticated(
                        "This token is not valid. It may have expired or been revoked, or its session may have ended.",
                    )
                };
                let token = snapshot.credentials.find(digest).ok_or_else(invalid)?;
                let person = token.person.and_then(|id| snapshot.people.get(id)).ok_or_else(invalid)?;
                match (token.kind, snapshot.lapse(token, now())) {
                    (Some(Kind::PersonalToken), None) => Ok(acting(Principal::Person(person), Some(token))),
                    (Some(Kind::ProjectToken), None) => Ok(acting(Principal::ProjectToken(token), Some(token))),
                    (_, Some(Lapse::Stopped)) => Err(Failure::unauthenticated(
                        "This token is stopped, because its issuer can no longer read the project. A manager can take it over in the project's Settings.",
                    )),
                    _ => Err(invalid()),
                }
            }
        }
    }
}
