//! Hashing and testing passwords.

use crate::{Result, blocking, unavailable};
use api::Problem;
use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use secrecy::{ExposeSecret, SecretString};
use std::sync::Arc;
use tokio::sync::Semaphore;

const SHORTEST: usize = 8;
const LONGEST: usize = 1024;

/// Argon2id. Each hash takes 19 MB, so only two run at a time.
pub struct Passwords(Arc<Semaphore>);

impl Default for Passwords {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(2)))
    }
}

impl Passwords {
    pub async fn hash(&self, password: SecretString) -> Result<String> {
        if !(SHORTEST..=LONGEST).contains(&password.expose_secret().chars().count()) {
            return Err(Problem::bad_field(
                "password",
                format!("A password has from {SHORTEST} to {LONGEST} characters."),
            ));
        }
        self.run(move || hash(&password)).await
    }

    /// Without a hash it takes as long, so that the time doesn't tell who has an account.
    pub async fn verify(&self, password: SecretString, known: Option<String>) -> Result<bool> {
        self.run(move || match known {
            Some(known) => {
                let known = PasswordHash::new(&known).map_err(unavailable)?;
                Ok(Argon2::default().verify_password(password.expose_secret().as_bytes(), &known).is_ok())
            }
            None => hash(&password).map(|_| false),
        })
        .await
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        // The work holds the turn, because it goes on when its request is dropped.
        let turn = self.0.clone().acquire_owned().await.map_err(unavailable)?;
        blocking(move || (work(), drop(turn)).0).await
    }
}

fn hash(password: &SecretString) -> Result<String> {
    Ok(Argon2::default().hash_password(password.expose_secret().as_bytes()).map_err(unavailable)?.to_string())
}
