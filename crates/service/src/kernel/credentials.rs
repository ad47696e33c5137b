//! Tokens, sign-ins and links: random, shown once, and kept only as a digest.

use super::snapshot::{Ids, Loader};
use crate::kernel::door::Plan;
use crate::kernel::snapshot::{Part, Snapshot, new_id, now};
use crate::kernel::store::sql;
use policy::{Account, Credential, CredentialId, CredentialKind, Person, PersonId, ProjectId, Time};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::time::Duration;

/// A fast hash is enough, because what it hides is random and too long to guess.
pub fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// The prefix lets a secret scanner recognise one that has leaked.
pub fn new_secret() -> SecretString {
    format!("beeuni_{}", hex::encode(rand::random::<[u8; 24]>())).into()
}

pub struct NewCredential<'a> {
    pub kind: CredentialKind,
    pub secret: &'a SecretString,
    pub person: Option<PersonId>,
    pub made_with: Option<CredentialId>,
    pub sender: Option<PersonId>,
    pub project: Option<ProjectId>,
    pub name: &'a str,
    pub agents: &'a [String],
    pub expires_at: Option<Time>,
}

impl<'a> NewCredential<'a> {
    pub fn new(kind: CredentialKind, secret: &'a SecretString, person: Option<PersonId>) -> Self {
        Self {
            kind,
            secret,
            person,
            made_with: None,
            sender: None,
            project: None,
            name: "",
            agents: &[],
            expires_at: None,
        }
    }

    pub fn lasting(self, lifetime: Duration) -> Self {
        Self { expires_at: Some(now() + lifetime.as_micros() as Time), ..self }
    }
}

impl Snapshot {
    pub fn valid_credential(&self, kind: CredentialKind, digest: &str) -> Option<&Credential> {
        Some(&**self.credentials.find(digest)?)
            .filter(|credential| credential.is(kind) && self.at(now()).lapse(credential).is_none())
    }

    pub fn holder(&self, kind: CredentialKind, digest: &str) -> Option<(&Credential, &Person)> {
        let credential = self.valid_credential(kind, digest)?;
        Some((credential, self.people.get(credential.person?)?))
    }
}

impl Plan {
    pub fn issue(&mut self, new: &NewCredential) -> CredentialId {
        let id = new_id();
        let insert = sql!(
            "INSERT INTO credentials
                 (id, digest, kind, person_id, project_id, name, agents, created_at, expires_at, made_with, sender_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
            id,
            digest(new.secret.expose_secret()),
            new.kind.key(),
            new.person,
            new.project,
            new.name,
            new.agents.join(" "),
            now(),
            new.expires_at,
            new.made_with,
            new.sender,
        );
        self.write(Part::Credential(id), insert);
        id
    }

    /// For a sign-in or a link, on which nothing rests.
    pub fn delete_credential(&mut self, credential: CredentialId) {
        self.write(Part::Credential(credential), sql!("DELETE FROM credentials WHERE id = $1", credential));
    }

    /// The door then ends all that rests on it, and records each.
    pub fn revoke(&mut self, credential: CredentialId, reason: &'static str) {
        self.delete_credential(credential);
        self.consequences.revoked.insert(credential, reason);
    }

    pub fn delete_credentials(&mut self, snapshot: &Snapshot, matches: impl Fn(&Credential) -> bool) {
        for credential in snapshot.credentials.iter().filter(|credential| matches(credential)) {
            self.delete_credential(credential.id);
        }
    }

    pub fn revoke_where(&mut self, snapshot: &Snapshot, reason: &'static str, matches: impl Fn(&Credential) -> bool) {
        for credential in snapshot.credentials.iter().filter(|credential| matches(credential)) {
            self.revoke(credential.id, reason);
        }
    }
}

#[derive(Deserialize)]
struct CredentialRow {
    id: CredentialId,
    digest: String,
    kind: String,
    person_id: Option<PersonId>,
    made_with: Option<CredentialId>,
    sender_id: Option<PersonId>,
    project_id: Option<ProjectId>,
    name: String,
    agents: String,
    channel: Option<String>,
    created_at: Time,
    expires_at: Option<Time>,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.table::<CredentialRow>("credentials", &ids).await?;
    let credentials = rows.into_iter().map(|row| Credential {
        id: row.id,
        digest: row.digest,
        kind: CredentialKind::parse(&row.kind),
        person: row.person_id,
        made_with: row.made_with,
        sender: row.sender_id,
        project: row.project_id,
        name: row.name,
        agents: row.agents.split_whitespace().map(Into::into).collect(),
        channel: row.channel,
        created_at: row.created_at,
        expires_at: row.expires_at,
    });
    loader.snapshot.credentials.replace(ids, credentials);
    Ok(())
}
