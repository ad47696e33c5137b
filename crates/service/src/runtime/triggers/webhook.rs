//! A signed delivery queues one run of its trigger, however often it comes.

use super::{Delivery, Signature, find, queue_asked, resource, signing_key};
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
use api::{Code, Delivered};

use manifest::{Schedule, Trigger};
use policy::{Initiator, Operation, OwnerId, Time};
use secrecy::ExposeSecret;
use secrecy::SecretString;
use serde_json::json;

/// Senders retry for up to four days, and let people send again for some weeks.
const REMEMBERED: Time = 90 * 24 * 3_600_000_000;

const BAD_KEY: &str = "Its secret begins with whsec_, but the rest is not base64, so no delivery passes. Set it anew.";

impl Service {
    pub async fn receive_webhook(&self, slug: &str, trigger: &str, delivery: &Delivery<'_>) -> Result<Delivered> {
        // First without the writers' lock, which a stranger's request must not take.
        let verify = self.read_as_stranger(|acting| {
            self.verified(acting.snapshot, slug, trigger, delivery).map(|(project, _)| project.id)
        });
        let project = verify.await?;
        let payload = std::str::from_utf8(delivery.body)
            .map_err(|_| Code::BadInput.because("A webhook's body must be UTF-8."))?;
        checked_prompt(payload)?;
        // A signature that never grows old is never forgotten.
        let (id, time) = match delivery.signature {
            Signature::Standard { id, .. } => (id, now()),
            Signature::GitHub(_) => (payload, Time::MAX),
        };
        let key = digest(&format!("{trigger}\n{id}"));
        // Stores of schema 6 have ids without their trigger.
        let known = sql!(
            "SELECT time FROM webhook_deliveries WHERE project_id = $1 AND digest IN ($2, $3)",
            project,
            &key,
            digest(id)
        );
        if !self.store.fetch_column::<Time>(known).await?.is_empty() {
            return Ok(Delivered { id: None });
        }

        let _turn = self.limits.changes.wait(Party::Webhooks(project), 1).await?;
        let queued = self.transact(|snapshot, plan| {
            let (project, trigger) = self.verified(snapshot, slug, trigger, delivery)?;
            plan.write(
                Part::Runs(project.id),
                sql!("DELETE FROM webhook_deliveries WHERE time < $1", now() - REMEMBERED),
            );
            let remember = sql!(
                "INSERT INTO webhook_deliveries (project_id, digest, time) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                project.id,
                key,
                time
            );
            plan.write_or(Part::Runs(project.id), remember, Code::Replayed.because("It came twice at once."));
            // A ping is remembered too, since the header that makes it one isn't signed.
            if delivery.is_ping {
                plan.record(event(project, trigger).creating(json!({ "ping": true })));
                return Ok(None);
            }
            Ok(Some(queue_asked(plan, project, trigger, Some(payload), event(project, trigger))?.id))
        });
        match queued.await {
            Err(problem) if problem.code == Code::Replayed => Ok(Delivered { id: None }),
            queued => Ok(Delivered { id: queued? }),
        }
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
            if self.signing_secret(project, name)?.is_some_and(|secret| signing_key(secret.expose_secret()).is_none()) {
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
