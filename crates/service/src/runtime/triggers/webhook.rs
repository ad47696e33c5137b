//! Webhooks, signed as Standard Webhooks are: an HMAC-SHA256 of `id.timestamp.body`.

use super::{find, queue_asked, resource};
use crate::kernel::audit::Event;
use crate::kernel::credentials::digest;
use crate::kernel::door::{Decided, Failure};
use crate::kernel::limits::Party;
use crate::kernel::snapshot::{Part, Project, Snapshot, now};
use crate::kernel::store::sql;
use crate::runtime::secrets;
use crate::runtime::sessions::checked_prompt;
use crate::{Result, Service};
use api::List;
use api::{Code, QueuedRun};
use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use manifest::{Schedule, Trigger};
use policy::{Initiator, Operation, OwnerId, Time};
use secrecy::ExposeSecret;
use secrecy::SecretString;
use sha2::Sha256;

const TOLERANCE_SECONDS: u64 = 5 * 60;
/// Far longer than the tolerance, so that a sender's retries count once too.
const REMEMBERED: Time = 3 * 24 * 3_600_000_000;

const BAD_KEY: &str = "Its secret begins with whsec_, but the rest is not base64, so no delivery passes. Set it anew.";

/// The values of the three `webhook-` headers, and the body.
pub struct Delivery<'a> {
    pub id: &'a str,
    pub timestamp: &'a str,
    pub signatures: &'a str,
    pub body: &'a [u8],
}

impl Service {
    pub async fn receive_webhook(&self, slug: &str, trigger: &str, delivery: &Delivery<'_>) -> Result<QueuedRun> {
        // First without the writers' lock, which a stranger's request must not take.
        let verify = self.read_as_stranger(|acting| {
            self.verified(acting.snapshot, slug, trigger, delivery).map(|(project, _)| project.id)
        });
        let project = verify.await?;
        let payload = std::str::from_utf8(delivery.body)
            .map_err(|_| Code::BadInput.because("A webhook's body must be UTF-8."))?;
        checked_prompt(payload)?;

        let _turn = self.limits.changes.wait(Party::Webhooks(project), 1).await?;
        self.transact(|snapshot, plan| {
            let (project, trigger) = self.verified(snapshot, slug, trigger, delivery)?;
            plan.write(
                Part::Runs(project.id),
                sql!("DELETE FROM webhook_deliveries WHERE time < $1", now() - REMEMBERED),
            );
            // Two triggers may share a secret, so an id counts once in the whole project.
            let remember = sql!(
                "INSERT INTO webhook_deliveries (project_id, digest, time) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                project.id,
                digest(delivery.id),
                now()
            );
            plan.write_or(
                Part::Runs(project.id),
                remember,
                Code::Replayed.because("A delivery with this `webhook-id` was already received."),
            );
            Ok(queue_asked(plan, project, trigger, Some(payload), event(project, trigger))?)
        })
        .await
    }

    fn signing_secret(&self, project: &Project, name: &str) -> Result<Option<SecretString>> {
        let secret = project.secrets.get(&(OwnerId::PROJECT, name.into()));
        let context = secrets::seal_context(project.id, OwnerId::PROJECT, name);
        secret.map(|secret| self.vault.unseal(&context, &secret.sealed)).transpose()
    }

    /// Marks each webhook whose secret gives no key, so that every delivery fails.
    pub(super) fn with_bad_keys(&self, project: &Project, mut list: List<api::Trigger>) -> Result<List<api::Trigger>> {
        for trigger in list.items.iter_mut().filter(|trigger| trigger.problem.is_none()) {
            let Some(name) = &trigger.secret_env else { continue };
            if self
                .signing_secret(project, name)?
                .is_some_and(|secret| secrets::signing_key(secret.expose_secret()).is_none())
            {
                trigger.problem = Some(BAD_KEY.into());
            }
        }
        Ok(list)
    }

    /// Every failure looks the same, so that a stranger learns nothing of what exists.
    fn verified<'s>(
        &self,
        snapshot: &'s Snapshot,
        slug: &str,
        trigger: &str,
        delivery: &Delivery,
    ) -> Decided<(&'s Project, &'s Trigger)> {
        let refusal = "The signature is wrong, its timestamp is over five minutes off, or there is no such webhook.";
        let found = snapshot.projects.find(slug).and_then(|project| Some((project, find(project, trigger)?)));
        let (project, trigger) = found.ok_or_else(|| Failure::unauthenticated(refusal))?;
        let secret = match &trigger.schedule {
            Schedule::Webhook { secret_env } => self.signing_secret(project, secret_env)?,
            Schedule::Cron { .. } => None,
        };
        match secret.is_some_and(|secret| delivery.is_signed_with(secret.expose_secret(), now() / 1_000_000)) {
            true => Ok((project, trigger)),
            false => Err(Failure::refusal(Code::Unauthenticated.because(refusal), event(project, trigger))),
        }
    }
}

fn event(project: &Project, trigger: &Trigger) -> Event {
    Event {
        initiator: Initiator::Trigger,
        ..Event::anonymous(Operation::TriggerWebhook, resource(trigger)).within(project)
    }
}

impl Delivery<'_> {
    pub fn is_signed_with(&self, secret: &str, now_seconds: i64) -> bool {
        let is_fresh = self.timestamp.parse::<i64>().is_ok_and(|sent| sent.abs_diff(now_seconds) <= TOLERANCE_SECONDS);
        let Some(mac) = secrets::signing_key(secret).and_then(|key| Hmac::<Sha256>::new_from_slice(&key).ok()) else {
            return false;
        };
        let mac = mac.chain_update(format!("{}.{}.", self.id, self.timestamp)).chain_update(self.body);
        let mut signatures = self
            .signatures
            .split(' ')
            .filter_map(|signature| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok());
        is_fresh && !self.id.is_empty() && signatures.any(|signature| mac.clone().verify_slice(&signature).is_ok())
    }
}
