//! Seals what must not be readable in the database, under a key that is kept outside it.

use crate::kernel::store::{OpenError, Store, sql};
use crate::{Result, unavailable};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use secrecy::{ExposeSecret, SecretString};
use std::io::{ErrorKind, Write};
use std::path::Path;

pub const KEY_FILE: &str = "encryption.key";
const NONCE_BYTES: usize = 24;
const KEY_CHECK: &str = "key check";

/// Without a key, as for `beeuni admin`, it seals and opens nothing.
#[derive(Default)]
pub struct Vault(Option<XChaCha20Poly1305>);

impl Vault {
    /// A key is made only for a store that never had one.
    pub async fn open(
        store: &Store,
        data: &Path,
        given: Option<&SecretString>,
    ) -> std::result::Result<Self, OpenError> {
        let (mut transaction, _) = store.begin_write().await?;
        let check = key_check(&mut transaction).await?;
        let file = data.join(KEY_FILE);
        let key = match given.cloned().map_or_else(|| std::fs::read_to_string(&file).map(SecretString::from), Ok) {
            Err(error) if error.kind() == ErrorKind::NotFound && check.is_some() => {
                return Err(OpenError::KeyMissing(file));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let key = SecretString::from(hex::encode(rand::random::<[u8; 32]>()));
                write_key(&file, &key).map(|()| key)
            }
            key => key,
        };
        let key = key.map_err(|cause| OpenError::Folder { folder: file, cause })?;
        let vault = Self::with_key(&key, check.as_deref())?;
        if check.is_none() {
            let sealed = vault.seal(KEY_CHECK, "").map_err(|_| OpenError::KeyMalformed)?;
            sql!("INSERT INTO key_check (sealed) VALUES ($1)", sealed).execute(&mut transaction).await?;
        }
        transaction.commit().await?;
        Ok(vault)
    }

    /// `check` is what `key_check` answered.
    pub fn with_key(key: &SecretString, check: Option<&[u8]>) -> std::result::Result<Self, OpenError> {
        let cipher =
            hex::decode(key.expose_secret().trim()).ok().and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok());
        let vault = Self(Some(cipher.ok_or(OpenError::KeyMalformed)?));
        check.map(|sealed| vault.try_open(KEY_CHECK, sealed).ok_or(OpenError::KeyWrong)).transpose()?;
        Ok(vault)
    }

    /// It opens only for the same `context`, so a sealed value can't be moved to another row or URL.
    pub fn seal(&self, context: &str, value: &str) -> Result<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self.0.as_ref().and_then(|cipher| {
            cipher.encrypt(&XNonce::from(nonce), Payload { msg: value.as_bytes(), aad: context.as_bytes() }).ok()
        });
        Ok([&nonce[..], &sealed.ok_or_else(|| unavailable("nothing can be sealed without the encryption key"))?]
            .concat())
    }

    pub fn unseal(&self, context: &str, sealed: &[u8]) -> Result<SecretString> {
        self.try_open(context, sealed).ok_or_else(|| unavailable("a sealed value doesn't open under this key"))
    }

    /// For what comes from outside, where failing to open is no fault of ours.
    pub fn try_open(&self, context: &str, sealed: &[u8]) -> Option<SecretString> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let value =
            self.0.as_ref()?.decrypt(&XNonce::from(*nonce), Payload { msg: sealed, aad: context.as_bytes() }).ok()?;
        String::from_utf8(value).ok().map(Into::into)
    }
}

/// What only the store's key opens. `None` if it never had one.
pub async fn key_check(connection: &mut sqlx::AnyConnection) -> sqlx::Result<Option<Vec<u8>>> {
    Ok(sql!("SELECT sealed FROM key_check").fetch_column(connection).await?.pop())
}

/// It is whole and on disk before anything is sealed with it.
pub fn write_key(file: &Path, key: &SecretString) -> std::io::Result<()> {
    let file = std::path::absolute(file)?;
    let folder = file.parent().unwrap_or(&file);
    // Only its owner can read a temporary file.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", key.expose_secret().trim())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(&file)?;
    std::fs::File::open(folder)?.sync_all()
}
