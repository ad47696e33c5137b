//! Signing in and out, the link that makes the first owner, and the operator's way back in.

mod browser;
pub mod claims;
mod identities;
mod passwords;
mod provider;
mod store;
mod throttle;

pub use browser::Browser;
pub use claims::is_open_to_all;
pub use identities::{Callback, Departure};
pub use passwords::Passwords;
pub use provider::{FLOW_LIFETIME, Provider, SingleSignOn};
pub(crate) use store::Proof;
pub use store::SignIns;

use super::people::plan_new_password;
use crate::identity::people::{NewPerson, plan_new_person};
use crate::kernel::audit::Event;
use crate::kernel::credentials::{NewCredential, digest, new_secret};
use crate::kernel::door::{Decided, Failure};
use crate::kernel::input;
use crate::kernel::limits::Party;
use crate::kernel::snapshot::Snapshot;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, paths};
use policy::{AccountRole, Credential, CredentialKind, Operation, Person, ResourceName};
use secrecy::{ExposeSecret, SecretString};
use std::net::IpAddr;
use std::time::Duration;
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
        self.provider.as_ref().map(|provider| provider.settings.name.as_str())
    }

    pub fn takes_passwords(&self) -> bool {
        self.takes_passwords
    }

    pub(crate) fn require_passwords(&self) -> Result<()> {
        self.takes_passwords().then_some(()).ok_or_else(no_password)
    }

    /// A password of their own would let someone stay whom the provider has shut out.
    pub(crate) fn may_set_password(&self, person: &Person) -> bool {
        self.takes_passwords() && (person.password_hash.is_some() || self.provider.is_none())
    }

    pub async fn sign_in(&self, browser: Browser<'_>, email: &str, password: SecretString) -> Result<()> {
        self.require_passwords()?;
        let email = input::normal_email(email);
        let person = self.snapshot().await?.people.find(&email).cloned();
        let hash = person.as_ref().filter(|person| person.active).and_then(|person| person.password_hash.clone());
        match (self.test_password(&email, password, hash, browser.address).await?, person) {
            (true, Some(person)) => browser.sign_in(Proof::new(&person, "password")).await,
            (_, person) => {
                // What was typed for an unknown email may well be a password.
                let resource = person.map_or(ResourceName::Account, |person| person.resource_name());
                let wrong = Code::Unauthenticated.because("The email or the password is wrong.");
                let refusal = Failure::refusal(wrong, Event::anonymous(Operation::SignIn, resource));
                self.answer(Err(browser.named_in(refusal))).await
            }
        }
    }

    /// Ends the person's other sign-ins. It is throttled like a sign-in, since it tests a password too.
    pub async fn change_password(&self, browser: Browser<'_>, current: SecretString, new: SecretString) -> Result<()> {
        let caller = Caller::with_session(browser.session);
        let person = self.read(&caller, |acting| Ok(acting.person()?.clone())).await?;
        self.may_set_password(&person).then_some(()).ok_or_else(no_password)?;
        if person.password_hash.is_some()
            && !self.test_password(&person.email, current, person.password_hash.clone(), browser.address).await?
        {
            let wrong = api::Problem::bad_field("current_password", "That is not your current password.");
            return self
                .read(&caller, |acting| {
                    Err(Failure::refusal(wrong, acting.event(Operation::UserChangePassword, person.resource_name())))
                })
                .await;
        }
        let hash = self.passwords.hash(new).await?;
        self.change(&caller, |acting, plan| {
            plan_new_password(acting.snapshot, plan, &person, &hash);
            plan.record(acting.event(Operation::UserChangePassword, person.resource_name()));
            Ok(())
        })
        .await?;
        browser.sign_in(Proof::new(&Person { password_hash: Some(hash), ..person }, "password")).await
    }

    /// Failures are throttled by `account`, which is an email or stands for an App.
    pub(crate) async fn test_password(
        &self,
        account: &str,
        password: SecretString,
        hash: Option<String>,
        from: IpAddr,
    ) -> Result<bool> {
        let turn = self.limits.changes.wait(Party::Strangers, 1).await?;
        let attempt = Attempt::begin(&self.store, account, from).await?;
        drop(turn);
        let is_right = self.passwords.verify(password, hash).await?;
        if is_right {
            attempt.succeed().await?;
        }
        Ok(is_right)
    }

    pub async fn sign_out(&self, session: &Session) -> Result<()> {
        session.flush().await.map_err(unavailable)
    }

    pub async fn sign_in_to_demo(&self, browser: Browser<'_>, token: &str) -> Result<()> {
        let person = self.read_as_stranger(|acting| {
            let holder = acting.snapshot.holder(CredentialKind::DemoLink, &digest(token));
            let (_, person) = holder.ok_or_else(|| dead_link("Use one that the demo printed at its latest start."))?;
            Ok(person.clone())
        });
        browser.sign_in(Proof::new(&person.await?, "demo link")).await
    }

    /// For the operator. It signs in once, even while passwords are off and the provider is down.
    pub async fn issue_sign_in_link(&self, email: &str) -> Result<String> {
        self.change(&Caller::OPERATOR, |acting, plan| {
            let person = acting.snapshot.person_named(email)?;
            let secret = new_secret();
            if !person.active || person.invited {
                return Err(Code::BadInput
                    .because(format!("`{}` is deactivated, or only invited.", person.email))
                    .into());
            }
            plan.issue(
                &NewCredential::new(CredentialKind::SignInLink, &secret, Some(person.id))
                    .lasting(SIGN_IN_LINK_LIFETIME),
            );
            plan.record(acting.event(Operation::SignInLinkCreate, person.resource_name()));
            Ok(format!("{}{}?token={}", self.public_url(), paths::SIGN_IN_LINK, secret.expose_secret()))
        })
        .await
    }

    /// The email that a link signs in as.
    pub async fn check_sign_in_link(&self, token: &str) -> Result<String> {
        self.read_as_stranger(|acting| sign_in_link(acting.snapshot, token).map(|(_, person)| person.email.clone()))
            .await
    }

    pub async fn sign_in_by_link(&self, browser: Browser<'_>, token: &str) -> Result<()> {
        self.check_sign_in_link(token).await?;
        let person = self.transact(|snapshot, plan| {
            let (link, person) = sign_in_link(snapshot, token)?;
            plan.delete_credential(link.id);
            plan.record(Event::own(person, Operation::SignInLinkUse));
            Ok(person.clone())
        });
        browser.sign_in(Proof::new(&person.await?, "operator's link")).await
    }

    pub async fn needs_setup(&self) -> Result<bool> {
        Ok(!has_owner(&*self.snapshot().await?))
    }

    /// A link that makes the owner, unless the account has one.
    pub async fn issue_setup_link(&self) -> Result<Option<String>> {
        self.change(&Caller::OPERATOR, |acting, plan| {
            if has_owner(acting.snapshot) {
                return Ok(None);
            }
            let secret = new_secret();
            plan.issue(&NewCredential::new(CredentialKind::SetupLink, &secret, None).lasting(SETUP_LINK_LIFETIME));
            plan.record(acting.event(Operation::SetupLinkCreate, ResourceName::Account));
            Ok(Some(format!("{}{}?token={}", self.public_url(), paths::SETUP, secret.expose_secret())))
        })
        .await
    }

    pub async fn check_setup_link(&self, token: &str) -> Result<()> {
        self.read_as_stranger(|acting| check_setup_link(acting.snapshot, token)).await
    }

    /// Makes the owner, and signs them in.
    pub async fn finish_setup(
        &self,
        browser: Browser<'_>,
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
            plan.delete_credentials(snapshot, |credential| credential.is(CredentialKind::SetupLink));
            plan_new_person(snapshot, plan, &owner, Event::own(&owner, Operation::UserCreate))
        })
        .await?;
        browser.sign_in(Proof::new(&owner, "setup link")).await
    }

    pub(crate) async fn forget_failed_sign_ins(&self, email: &str) -> Result<()> {
        throttle::forget(&self.store, email).await
    }
}

fn no_password() -> api::Problem {
    Code::BadInput.because("Use single sign-on, not a password.")
}

fn sign_in_link<'s>(snapshot: &'s Snapshot, token: &str) -> Decided<(&'s Credential, &'s Person)> {
    snapshot.holder(CredentialKind::SignInLink, &digest(token)).ok_or_else(|| dead_link("It was used, or has expired."))
}

fn has_owner(snapshot: &Snapshot) -> bool {
    snapshot.people.iter().any(|person| person.is_active_owner())
}

fn check_setup_link(snapshot: &Snapshot, token: &str) -> Decided<()> {
    match snapshot.valid_credential(CredentialKind::SetupLink, &digest(token)) {
        _ if has_owner(snapshot) => Err(dead_link("This Beeuni already has its owner.")),
        None => Err(dead_link("Restart Beeuni to get a new one.")),
        Some(_) => Ok(()),
    }
}

pub(crate) fn dead_link(advice: &str) -> Failure {
    let problem = Code::NotFound.because(format!("This link doesn't work any more. {advice}"));
    Failure::refusal(problem, Event::anonymous(Operation::SignIn, ResourceName::Account))
}
