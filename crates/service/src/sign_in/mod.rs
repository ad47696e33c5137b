//! Signing in and out, the link that makes the first owner, and the operator's way back in.

mod identities;
mod passwords;
mod provider;
mod store;
mod throttle;

pub use identities::Callback;
pub use passwords::Passwords;
pub use provider::{FLOW_LIFETIME, Provider, SingleSignOn};
pub use store::SignIns;

use crate::audit::Event;
use crate::credentials::{Kind, NewCredential, digest, new_secret};
use crate::door::{Decided, Failure};
use crate::limits::Party;
use crate::people::{NewPerson, plan_new_person};
use crate::snapshot::{Credential, Person, Snapshot};
use crate::{Caller, Result, Service, input, unavailable};
use api::{Code, paths};
use policy::AccountRole;
use secrecy::{ExposeSecret, SecretString};
use std::net::IpAddr;
use std::time::Duration;
use store::Proof;
use throttle::Attempt;
use tower_sessions::Session;

pub const SIGN_IN_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// Shorter, so that whom the provider has shut out is soon out here too.
const PROVIDER_SIGN_IN_LIFETIME: Duration = Duration::from_secs(12 * 3600);
const BY_PROVIDER: &str = "single sign-on";
const SIGN_IN_LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);
const SETUP_LINK_LIFETIME: Duration = Duration::from_secs(24 * 3600);

impl Service {
    /// What the sign-in page calls the OpenID provider, if there is one.
    pub fn provider_name(&self) -> Option<&str> {
        self.0.provider.as_ref().map(|provider| provider.settings.name.as_str())
    }

    pub fn takes_passwords(&self) -> bool {
        self.0.takes_passwords
    }

    pub(crate) fn require_passwords(&self) -> Result<()> {
        self.takes_passwords().then_some(()).ok_or_else(no_password)
    }

    /// A password of their own would let someone stay whom the provider has shut out.
    pub(crate) fn may_set_password(&self, person: &Person) -> bool {
        self.takes_passwords() && (person.password_hash.is_some() || self.0.provider.is_none())
    }

    pub async fn sign_in(&self, session: &Session, email: &str, password: SecretString, from: IpAddr) -> Result<()> {
        self.require_passwords()?;
        let email = input::normal_email(email);
        let person = self.0.snapshots.current().await?.people.find(&email).cloned();
        let hash = person.as_ref().filter(|person| person.active).and_then(|person| person.password_hash.clone());
        match (self.test_password(&email, password, hash, from).await?, person) {
            (true, Some(person)) => start(session, &person, "password").await,
            (_, person) => {
                // What was typed for an unknown email may well be a password.
                let resource = person.map_or("account".into(), |person| person.who());
                self.0
                    .recorder
                    .record_refusal(Event::anonymous("sign_in", resource).denied(Code::Unauthenticated))
                    .await?;
                Err(Code::Unauthenticated.because("The email or the password is wrong."))
            }
        }
    }

    /// Ends the person's other sign-ins. It is throttled like a sign-in, since it tests a password too.
    pub async fn change_password(
        &self,
        session: &Session,
        current: SecretString,
        new: SecretString,
        from: IpAddr,
    ) -> Result<()> {
        let caller = Caller::with_session(session);
        let person = self.read(&caller, |acting| Ok(acting.person()?.clone())).await?;
        self.may_set_password(&person).then_some(()).ok_or_else(no_password)?;
        if person.password_hash.is_some()
            && !self.test_password(&person.email, current, person.password_hash.clone(), from).await?
        {
            let wrong = api::Problem::bad_field("current_password", "That is not your current password.");
            return self
                .read(&caller, |acting| {
                    Err(Failure::refusal(wrong, acting.event("user.change_password", person.who())))
                })
                .await;
        }
        let hash = self.0.passwords.hash(new).await?;
        self.change(&caller, |acting, plan| {
            plan.set_password(acting.snapshot, &person, &hash);
            plan.record(acting.event("user.change_password", person.who()));
            Ok(())
        })
        .await?;
        start(session, &Person { password_hash: Some(hash), ..person }, "password").await
    }

    /// Failures are throttled by `account`, which is an email or stands for an App.
    pub(crate) async fn test_password(
        &self,
        account: &str,
        password: SecretString,
        hash: Option<String>,
        from: IpAddr,
    ) -> Result<bool> {
        let turn = self.0.limits.changes.wait(Party::Strangers, 1).await?;
        let attempt = Attempt::begin(&self.0.store, account, from).await?;
        drop(turn);
        let is_right = self.0.passwords.verify(password, hash).await?;
        if is_right {
            attempt.succeed().await?;
        }
        Ok(is_right)
    }

    pub async fn sign_out(&self, session: &Session) -> Result<()> {
        session.flush().await.map_err(unavailable)
    }

    pub async fn sign_in_to_demo(&self, session: &Session, token: &str) -> Result<()> {
        let snapshot = self.0.snapshots.current().await?;
        let holder = snapshot
            .holder(Kind::DemoLink, &digest(token))
            .ok_or_else(|| dead_link("Use one that the demo printed at its latest start."));
        start(session, self.answer(holder).await?.1, "demo link").await
    }

    /// For the operator. It signs in once, even while passwords are off and the provider is down.
    pub async fn issue_sign_in_link(&self, email: &str) -> Result<String> {
        self.change(&Caller::OPERATOR, |acting, plan| {
            let (person, secret) = (acting.snapshot.person_named(email)?, new_secret());
            if !person.active || person.invited {
                return Err(Code::BadInput
                    .because(format!("`{}` is deactivated, or only invited.", person.email))
                    .into());
            }
            plan.issue(&NewCredential::new(Kind::SignInLink, &secret, Some(person.id)).lasting(SIGN_IN_LINK_LIFETIME));
            plan.record(acting.event("sign_in_link.create", person.who()));
            Ok(format!("{}{}?token={}", self.public_url(), paths::SIGN_IN_LINK, secret.expose_secret()))
        })
        .await
    }

    /// The email that a link signs in as.
    pub async fn check_sign_in_link(&self, token: &str) -> Result<String> {
        let snapshot = self.0.snapshots.current().await?;
        Ok(self.answer(sign_in_link(&snapshot, token)).await?.1.email.clone())
    }

    pub async fn sign_in_by_link(&self, session: &Session, token: &str) -> Result<()> {
        self.check_sign_in_link(token).await?;
        let person = self.transact(|snapshot, plan| {
            let (link, person) = sign_in_link(snapshot, token)?;
            plan.delete_credential(link.id);
            plan.record(Event::own(person, "sign_in_link.use"));
            Ok(person.clone())
        });
        start(session, &person.await?, "operator's link").await
    }

    pub async fn needs_setup(&self) -> Result<bool> {
        Ok(!has_owner(&*self.0.snapshots.current().await?))
    }

    /// A link that makes the owner, unless the account has one.
    pub async fn issue_setup_link(&self) -> Result<Option<String>> {
        self.change(&Caller::OPERATOR, |acting, plan| {
            if has_owner(acting.snapshot) {
                return Ok(None);
            }
            let secret = new_secret();
            plan.issue(&NewCredential::new(Kind::SetupLink, &secret, None).lasting(SETUP_LINK_LIFETIME));
            plan.record(acting.event("setup_link.create", "account".into()));
            Ok(Some(format!("{}{}?token={}", self.public_url(), paths::SETUP, secret.expose_secret())))
        })
        .await
    }

    pub async fn check_setup_link(&self, token: &str) -> Result<()> {
        let snapshot = self.0.snapshots.current().await?;
        self.answer(check_setup_link(&snapshot, token)).await
    }

    /// Makes the owner, and signs them in.
    pub async fn finish_setup(
        &self,
        session: &Session,
        token: &str,
        email: String,
        name: String,
        password: SecretString,
    ) -> Result<()> {
        self.check_setup_link(token).await?;
        let owner = self
            .prepare_person(NewPerson {
                email,
                name: Some(name),
                role: AccountRole::Owner,
                password: Some(password).filter(|_| self.takes_passwords()),
            })
            .await?;
        self.transact(|snapshot, plan| {
            check_setup_link(snapshot, token)?;
            plan.delete_credentials(snapshot, |credential| credential.is(Kind::SetupLink));
            plan_new_person(snapshot, plan, &owner, Event::own(&owner, "user.create"))
        })
        .await?;
        start(session, &owner, "setup link").await
    }

    pub(crate) async fn forget_failed_sign_ins(&self, email: &str) -> Result<()> {
        throttle::forget(&self.0.store, email).await
    }
}

/// Ends whatever sign-in the browser had, so that the new one has an id that nobody saw before.
pub(crate) async fn start(session: &Session, person: &Person, method: &str) -> Result<()> {
    session.cycle_id().await.map_err(unavailable)?;
    session.insert(Proof::KEY, Proof::new(person, method)).await.map_err(unavailable)?;
    session.save().await.map_err(unavailable)
}

fn no_password() -> api::Problem {
    Code::BadInput.because("Use single sign-on, not a password.")
}

fn sign_in_link<'s>(snapshot: &'s Snapshot, token: &str) -> Decided<(&'s Credential, &'s Person)> {
    snapshot.holder(Kind::SignInLink, &digest(token)).ok_or_else(|| dead_link("It was used, or has expired."))
}

fn has_owner(snapshot: &Snapshot) -> bool {
    snapshot.people.iter().any(|person| person.is_active_owner())
}

fn check_setup_link(snapshot: &Snapshot, token: &str) -> Decided<()> {
    match snapshot.valid_credential(Kind::SetupLink, &digest(token)) {
        _ if has_owner(snapshot) => Err(dead_link("This Beeuni already has its owner.")),
        None => Err(dead_link("Restart Beeuni to get a new one.")),
        Some(_) => Ok(()),
    }
}

pub(crate) fn dead_link(advice: &str) -> Failure {
    let problem = Code::NotFound.because(format!("This link doesn't work any more. {advice}"));
    Failure::refusal(problem, Event::anonymous("sign_in", "account".into()))
}
