//! Tokens, sign-ins and links: random, shown once, and kept only as a digest.

use crate::door::Plan;
use crate::snapshot::{Credential, Id, Part, Person, Snapshot, Time, new_id, now};
use crate::store::sql;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    PersonalToken,
    ProjectToken,
    SignIn,
    SetupLink,
    SignInLink,
    Invitation,
    DemoLink,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::PersonalToken,
        Self::ProjectToken,
        Self::SignIn,
        Self::SetupLink,
        Self::SignInLink,
        Self::Invitation,
        Self::DemoLink,
    ];

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.key() == key)
    }

    fn key(self) -> &'static str {
        match self {
            Self::PersonalToken => "personal_token",
            Self::ProjectToken => "project_token",
            Self::SignIn => "sign_in",
            Self::SetupLink => "setup_link",
            Self::SignInLink => "sign_in_link",
            Self::Invitation => "invitation",
            Self::DemoLink => "demo_link",
        }
    }
}

/// A fast hash is enough, because what it hides is random and too long to guess.
pub fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// The prefix lets a secret scanner recognise one that has leaked.
pub fn new_secret() -> SecretString {
    format!("beeuni_{}", hex::encode(rand::random::<[u8; 24]>())).into()
}

pub struct NewCredential<'a> {
    pub kind: Kind,
    pub secret: &'a SecretString,
    pub person: Option<Id>,
    pub made_with: Option<Id>,
    pub sender: Option<Id>,
    pub project: Option<Id>,
    pub name: &'a str,
    pub agents: &'a [String],
    pub expires_at: Option<Time>,
}

impl<'a> NewCredential<'a> {
    pub fn new(kind: Kind, secret: &'a SecretString, person: Option<Id>) -> Self {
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

impl Credential {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    pub fn has_expired(&self, now: Time) -> bool {
        !policy::is_current(self.expires_at, now)
    }
}

impl Snapshot {
    pub fn valid_credential(&self, kind: Kind, digest: &str) -> Option<&Credential> {
        Some(&**self.credentials.find(digest)?)
            .filter(|credential| credential.is(kind) && self.lapse(credential, now()).is_none())
    }

    pub fn holder(&self, kind: Kind, digest: &str) -> Option<(&Credential, &Person)> {
        let credential = self.valid_credential(kind, digest)?;
        Some((credential, self.people.get(credential.person?)?))
    }
}

impl Plan {
    pub fn issue(&mut self, new: &NewCredential) -> Id {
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
        self.write(Part::Credential, id, insert);
        id
    }

    /// For a sign-in or a link, on which nothing rests.
    pub fn delete_credential(&mut self, credential: Id) {
        self.write(Part::Credential, credential, sql!("DELETE FROM credentials WHERE id = $1", credential));
    }

    /// The door then ends all that rests on it, and records each.
    pub fn revoke(&mut self, credential: Id, reason: &'static str) {
        self.delete_credential(credential);
        self.undercut.revoked.insert(credential, reason);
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
