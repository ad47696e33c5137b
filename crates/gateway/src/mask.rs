//! Hides a credential that an upstream echoes, as error messages often do.

use bytes::Bytes;
use memchr::memmem;

/// Masking anything shorter would damage innocent text.
const SHORTEST: usize = 8;

pub struct Mask {
    /// The credential without a scheme such as `Bearer`. Empty if there is nothing to mask.
    secret: Vec<u8>,
    /// The end of what came so far, if the secret could begin there.
    held: Vec<u8>,
}

impl Mask {
    pub fn new(credential: &str) -> Self {
        let secret = credential
            .split(' ')
            .max_by_key(|word| word.len())
            .filter(|word| word.len() >= SHORTEST)
            .unwrap_or_default();
        Self { secret: secret.into(), held: Vec::new() }
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        !self.secret.is_empty() && memmem::find(bytes, &self.secret).is_some()
    }

    /// The length stays the same, so `Content-Length` still holds.
    pub fn pass(&mut self, chunk: &Bytes) -> Bytes {
        if self.secret.is_empty() {
            return chunk.clone();
        }
        let mut bytes = [&std::mem::take(&mut self.held), &chunk[..]].concat();
        for start in memmem::find_iter(&bytes, &self.secret).collect::<Vec<_>>() {
            bytes[start..start + self.secret.len()].fill(b'*');
        }
        let unsure = (1..self.secret.len()).rfind(|length| bytes.ends_with(&self.secret[..*length])).unwrap_or(0);
        self.held = bytes.split_off(bytes.len() - unsure);
        bytes.into()
    }

    pub fn finish(self) -> Bytes {
        self.held.into()
    }
}
