//! Inviting a person by a link that works once. They exist from then on, so roles can be given ahead.

use super::people::plan_new_password;
use super::sign_in::{Browser, Proof};
use crate::identity::people::plan_new_person;
use crate::identity::sign_in::dead_link;
use crate::identity::tokens;
use crate::insight::person_view;
use crate::kernel::audit::Event;
use crate::kernel::credentials::{NewCredential, digest, new_secret};
use crate::kernel::door::Decided;
use crate::kernel::input;
use crate::kernel::snapshot::{Part, Snapshot, now, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, NewPerson, Result, Service};
use api::{Code, Invitation, NewInvitation, paths};
use policy::{Account, Action, Credential, CredentialKind, Lapse, Operation, Person, ResourceName, Time};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use std::time::Duration;

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const REPEATED: &str =
    "A link for them has just been made, and it is shown only once. If you make another, that one stops working.";

impl Service {
    /// Inviting someone again, before they have accepted, replaces their link.
    pub async fn invite(&self, caller: &Caller, new: &NewInvitation) -> Result<Invitation> {
        let invited = self
            .prepare_person(NewPerson { email: new.email.clone(), name: None, role: new.role, password: None })
            .await;
        self.change(caller, |acting, plan| {
            let event = acting.event(Operation::UserInvite, ResourceName::User(input::normal_email(&new.email)));
            let pending =
                acting.snapshot.person_named(&new.email).ok().filter(|person| person.invited && person.active);
            let from = pending.map_or(new.role, |person| person.role);
            acting.require_in_account(Action::ChangePerson { from, to: new.role }, &event)?;
            let invited = Person { invited: true, ..invited? };
            let id = match pending {
                Some(person) => {
                    let is_theirs =
                        |link: &Credential| link.is(CredentialKind::Invitation) && link.person == Some(person.id);
                    if caller.precondition.repeats(acting.snapshot, is_theirs) {
                        return Err(Code::Replayed.because(REPEATED).into());
                    }
                    plan.delete_credentials(acting.snapshot, |credential| credential.person == Some(person.id));
                    plan.write(
                        Part::Person(person.id),
                        sql!("UPDATE people SET role = $2 WHERE id = $1", person.id, new.role.key()),
                    );
                    plan.record(event.changing(person_view(person), person_view(&invited)));
                    person.id
                }
                None => plan_new_person(acting.snapshot, plan, &invited, event).map(|()| invited.id)?,
            };
            let secret = new_secret();
            let link = NewCredential {
                sender: acting.person_id(),
                made_with: acting.source_token(),
                expires_at: tokens::expiry(acting, Some(timestamp(acting.now + LIFETIME.as_micros() as Time)))?,
                ..NewCredential::new(CredentialKind::Invitation, &secret, Some(id))
            };
            plan.issue(&link);
            Ok(Invitation {
                email: invited.email,
                link: format!("{}{}?token={}", self.public_url(), paths::INVITATION, secret.expose_secret()),
                expires_at: timestamp(link.expires_at.unwrap_or_default()),
            })
        })
        .await
    }

    /// The email that a link invites.
    pub async fn check_invitation(&self, token: &str) -> Result<String> {
        self.read_as_stranger(|acting| Ok(invitee(acting.snapshot, token)?.email.clone())).await
    }

    pub async fn accept_invitation(
        &self,
        browser: Browser<'_>,
        token: &str,
        name: &str,
        password: SecretString,
    ) -> Result<()> {
        self.require_passwords()?;
        self.check_invitation(token).await?;
        let name = input::person_name(name)?;
        let hash = self.passwords.hash(password).await?;
        let accepted = self.transact(|snapshot, plan| {
            let person = invitee(snapshot, token)?;
            plan_new_password(snapshot, plan, person, &hash);
            plan.write(Part::Person(person.id), sql!("UPDATE people SET name = $2 WHERE id = $1", person.id, &name));
            plan.record(Event::own(person, Operation::UserAcceptInvitation).creating(json!({ "name": name })));
            Ok(Person { password_hash: Some(hash.clone()), ..person.clone() })
        });
        browser.sign_in(Proof::new(&accepted.await?, "invitation")).await
    }
}

/// Whether someone who is only invited may come in by single sign-on. That needs no link, so its expiry doesn't count.
pub(crate) fn is_still_invited(snapshot: &Snapshot, person: &Person) -> bool {
    let mut theirs = snapshot
        .credentials
        .iter()
        .filter(|link| link.is(CredentialKind::Invitation) && link.person == Some(person.id));
    let maker_works = |id| snapshot.credentials.get(id).is_some_and(|maker| snapshot.at(now()).lapse(maker).is_none());
    theirs.any(|link| {
        !matches!(snapshot.at(now()).lapse(link), Some(Lapse::Ended(_))) && link.made_with.is_none_or(maker_works)
    })
}

fn invitee<'s>(snapshot: &'s Snapshot, token: &str) -> Decided<&'s Person> {
    let holder = snapshot.holder(CredentialKind::Invitation, &digest(token));
    holder
        .map(|(_, person)| person)
        .ok_or_else(|| dead_link("It was used or withdrawn, or has expired. Sign in, or ask an admin for a new one."))
}
