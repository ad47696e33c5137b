//! The two ways in which a webhook's delivery is signed, each by an HMAC-SHA256.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const TOLERANCE_SECONDS: u64 = 5 * 60;
/// As the senders' own libraries read it.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub struct Delivery<'a> {
    pub signature: Signature<'a>,
    pub body: &'a [u8],
    /// The sender only checks that the address works.
    pub is_ping: bool,
}

/// The values of its headers.
pub enum Signature<'a> {
    /// Of `id.timestamp.body`, as Standard Webhooks and Svix have it.
    Standard { id: &'a str, timestamp: &'a str, signatures: &'a str },
    /// Of the body alone, as `sha256=HEX`. Neither its id nor its time is signed.
    GitHub(&'a str),
}

/// The base64 after `whsec_`, or for any other secret its own bytes.
pub fn signing_key(secret: &str) -> Option<Vec<u8>> {
    let key = secret.strip_prefix("whsec_").map_or(Some(secret.into()), |encoded| BASE64.decode(encoded.trim()).ok());
    key.filter(|key| !key.is_empty())
}

impl Delivery<'_> {
    pub(super) fn is_signed_with(&self, secret: &str, now_seconds: i64) -> bool {
        let with_key = |key: Vec<u8>| Hmac::<Sha256>::new_from_slice(&key).ok().filter(|_| !key.is_empty());
        match self.signature {
            Signature::Standard { id, timestamp, signatures } => {
                let Some(mac) = signing_key(secret).and_then(with_key) else { return false };
                let mac = mac.chain_update(format!("{id}.{timestamp}.")).chain_update(self.body);
                let is_fresh =
                    timestamp.parse::<i64>().is_ok_and(|sent| sent.abs_diff(now_seconds) <= TOLERANCE_SECONDS);
                let mut signatures =
                    signatures.split(' ').filter_map(|one| BASE64.decode(one.strip_prefix("v1,")?).ok());
                is_fresh && !id.is_empty() && signatures.any(|signature| mac.clone().verify_slice(&signature).is_ok())
            }
            Signature::GitHub(signature) => {
                let given = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
                let is_right =
                    |(mac, given): (Hmac<Sha256>, Vec<u8>)| mac.chain_update(self.body).verify_slice(&given).is_ok();
                with_key(secret.into()).zip(given).is_some_and(is_right) && !is_signed_text_of_standard(self.body)
            }
        }
    }
}

/// Or an old delivery of the one kind could be sent again as the other.
fn is_signed_text_of_standard(body: &[u8]) -> bool {
    let is_timestamp = |part: &[u8]| part.len() == 10 && part.iter().all(u8::is_ascii_digit);
    !body.starts_with(b"{") && !body.starts_with(b"payload=") && body.split(|byte| *byte == b'.').any(is_timestamp)
}
