//! Keeps tower-sessions' records as credentials, so that a sign-in is audited, belongs to a person,
//! and ends on every replica at once.

use super::{BY_PROVIDER, PROVIDER_SIGN_IN_LIFETIME};
use crate::kernel::audit::Event;
use crate::kernel::credentials::{NewCredential, digest};
use crate::kernel::snapshot::now;
use crate::{SIGN_IN_LIFETIME, Service};
use api::{Code, Problem};
use async_trait::async_trait;
use policy::{CredentialKind, Operation, Person, PersonId};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fmt;
use std::net::IpAddr;
use tower_sessions::session::{self, Record};
use tower_sessions::session_store::{Error, Result, SessionStore};

#[derive(Clone)]
pub struct SignIns(pub Service);

/// Who proved themselves, against which password, and what the log says of it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Proof {
    pub person: PersonId,
    pub password_stamp: Option<String>,
    pub method: String,
    pub address: Option<IpAddr>,
    /// Why the provider's groups couldn't be brought into step.
    pub groups_unknown: Option<String>,
}

impl Proof {
    pub const KEY: &str = "proof";

    pub fn new(person: &Person, method: &str) -> Self {
        Self {
            person: person.id,
            password_stamp: stamp(person),
            method: method.into(),
            address: None,
            groups_unknown: None,
        }
    }
}

fn stamp(person: &Person) -> Option<String> {
    person.password_hash.as_deref().map(digest)
}

#[async_trait]
impl SessionStore for SignIns {
    async fn create(&self, record: &mut Record) -> Result<()> {
        let proof = record.data.get(Proof::KEY).cloned().unwrap_or_default();
        let proof: Proof = serde_json::from_value(proof).map_err(|error| Error::Encode(error.to_string()))?;
        let secret = record.id.to_string().into();
        let created = self.0.transact(|snapshot, plan| {
            // A reset or a deactivation may have landed while the password was being checked.
            let person = snapshot
                .people
                .get(proof.person)
                .filter(|person| person.active && stamp(person) == proof.password_stamp);
            let person =
                person.ok_or_else(|| Code::Unauthenticated.because("the account changed during the sign-in"))?;
            let now = now();
            plan.delete_credentials(snapshot, |credential| {
                credential.is(CredentialKind::SignIn) && credential.has_expired(now)
            });
            let lifetime = if proof.method == BY_PROVIDER { PROVIDER_SIGN_IN_LIFETIME } else { SIGN_IN_LIFETIME };
            plan.issue(&NewCredential::new(CredentialKind::SignIn, &secret, Some(person.id)).lasting(lifetime));
            let mut details = json!({ "method": proof.method, "address": proof.address });
            if let Some(reason) = &proof.groups_unknown {
                details["groups_unknown"] = json!(reason);
            }
            plan.record(Event::own(person, Operation::SignIn).creating(details));
            Ok(())
        });
        created.await.map_err(backend)
    }

    /// A sign-in never changes once it is made, and saving must not bring an ended one back.
    async fn save(&self, _: &Record) -> Result<()> {
        Ok(())
    }

    async fn load(&self, id: &session::Id) -> Result<Option<Record>> {
        let snapshot = self.0.snapshot().await.map_err(backend)?;
        let expiry = snapshot
            .holder(CredentialKind::SignIn, &digest(&id.to_string()))
            .and_then(|(credential, _)| credential.expires_at);
        let expiry = expiry.and_then(|micros| time::OffsetDateTime::from_unix_timestamp(micros / 1_000_000).ok());
        Ok(expiry.map(|expiry_date| Record { id: *id, data: Default::default(), expiry_date }))
    }

    async fn delete(&self, id: &session::Id) -> Result<()> {
        let deleted = self.0.transact(|snapshot, plan| {
            if let Some((credential, person)) = snapshot.holder(CredentialKind::SignIn, &digest(&id.to_string())) {
                plan.delete_credential(credential.id);
                plan.record(Event::own(person, Operation::SignOut));
            }
            Ok(())
        });
        deleted.await.map_err(backend)
    }
}

fn backend(problem: Problem) -> Error {
    Error::Backend(problem.message)
}

impl fmt::Debug for SignIns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SignIns")
    }
}
