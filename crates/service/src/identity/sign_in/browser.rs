//! Who is signing in, as far as a request tells.

use super::Proof;
use crate::kernel::door::Failure;
use crate::{Result, unavailable};
use serde_json::json;
use std::net::IpAddr;
use tower_sessions::Session;

#[derive(Clone, Copy)]
pub struct Browser<'a> {
    pub session: &'a Session,
    pub address: IpAddr,
}

impl Browser<'_> {
    /// Ends whatever sign-in the browser had, so that the new one has an id that nobody saw before.
    pub(crate) async fn sign_in(self, proof: Proof) -> Result<()> {
        self.session.cycle_id().await.map_err(unavailable)?;
        self.session.insert(Proof::KEY, Proof { address: Some(self.address), ..proof }).await.map_err(unavailable)?;
        self.session.save().await.map_err(unavailable)
    }

    /// Puts its address into the event of a refused sign-in.
    pub(super) fn named_in(self, mut failure: Failure) -> Failure {
        if let Failure::Refusal(refusal) = &mut failure {
            refusal.event.after = Some(json!({ "address": self.address }).to_string());
        }
        failure
    }
}
