//! From what an OpenID provider says to a person here: found, linked or made, and their groups kept in step.

use super::claims::{Claims, Userinfo};
use super::provider::{Flow, Provider};
use super::{BY_PROVIDER, Browser, Proof};
use crate::identity::groups;
use crate::identity::people::{new_person, plan_new_person};
use crate::kernel::audit::Event;
use crate::kernel::door::{Decided, Failure, Plan};
use crate::kernel::input;
use crate::kernel::snapshot::{Part, Snapshot};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, Problem, excerpt};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use policy::{AccountRole, Actor, CredentialKind, GroupId, Operation, Person, PersonId, ResourceName};
use secrecy::ExposeSecret;
use serde_json::json;
use sqlx::FromRow;
use std::collections::{BTreeMap, BTreeSet};

const FLOW: &str = "single sign-on";

/// A sign-in that has begun.
pub struct Departure {
    /// At the provider.
    pub url: String,
    /// What the provider will send the browser back with.
    pub state: String,
    /// For the browser to keep until then.
    pub sealed_flow: String,
}

/// What the browser brings back from the provider.
pub struct Callback<'a> {
    /// As `begin_single_sign_on` gave it.
    pub sealed_flow: &'a str,
    pub state: &'a str,
    /// Or the provider's error.
    pub code: std::result::Result<&'a str, &'a str>,
}

/// One row for each group that the provider named last time, or one without a group.
#[derive(FromRow)]
struct KnownIdentity {
    person_id: PersonId,
    group_id: Option<GroupId>,
}

impl Service {
    pub async fn begin_single_sign_on(&self, next: String) -> Result<Departure> {
        let provider = self.provider()?;
        let (url, flow) = provider.begin(next).await.map_err(|error| provider.failed(&*error))?;
        let sealed = self.vault.seal(FLOW, &serde_json::to_string(&flow).map_err(unavailable)?)?;
        Ok(Departure { url, state: flow.state, sealed_flow: BASE64_URL_SAFE_NO_PAD.encode(sealed) })
    }

    /// Answers the page that the person wanted.
    pub async fn finish_single_sign_on(&self, browser: Browser<'_>, callback: Callback<'_>) -> Result<String> {
        let provider = self.provider()?;
        let attempt = async {
            let (flow, code) = self.answered_flow(provider, &callback)?;
            let confirmed = provider.finish(&flow, code).await;
            let mut confirmed = confirmed.map_err(|error| unconfirmed(provider.failed(&*error)))?;
            let known = self.known_identity(provider, &confirmed.claims).await?;
            let groups_claim = provider.settings.groups_claim.as_deref();
            let lacks_email = known.is_empty() && confirmed.claims.lacks_verified_email();
            if lacks_email || groups_claim.is_some_and(|claim| confirmed.claims.lacks_groups(claim)) {
                provider.ask_for_more(&mut confirmed).await;
            }
            Ok((confirmed.claims, known, flow.next))
        };
        let (claims, known, next) = self.answer(attempt.await.map_err(|failure| browser.named_in(failure))).await?;
        browser.sign_in(self.admit(browser, &claims, &known).await?).await?;
        Ok(next)
    }

    /// The flow that a callback ends, and the provider's code.
    fn answered_flow<'c>(&self, provider: &Provider, callback: &Callback<'c>) -> Decided<(Flow, &'c str)> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(callback.sealed_flow).ok();
        let opened = sealed.and_then(|sealed| self.vault.try_open(FLOW, &sealed));
        let flow = opened.and_then(|json| serde_json::from_str::<Flow>(json.expose_secret()).ok());
        match (flow.filter(|flow| flow.is_answered_by(callback.state)), callback.code) {
            (Some(flow), Ok(code)) => Ok((flow, code)),
            (Some(_), Err(error)) => {
                Err(refused(None, format!("{} didn't sign you in: {}", provider.settings.name, excerpt(error))))
            }
            (None, _) => {
                Err(refused(None, "This sign-in took too long, or began in another browser. Try again.".into()))
            }
        }
    }

    async fn known_identity(&self, provider: &Provider, claims: &Claims) -> Result<Vec<KnownIdentity>> {
        let known = sql!(
            "SELECT identities.person_id, group_id FROM identities
             LEFT JOIN group_members ON group_members.person_id = identities.person_id AND provided = 1
             WHERE issuer = $1 AND subject = $2",
            &provider.settings.issuer,
            &claims.subject,
        );
        self.store.fetch(known).await
    }

    /// Finds, links or makes the person, and brings their groups into step.
    async fn admit(&self, browser: Browser<'_>, claims: &Claims, known: &[KnownIdentity]) -> Result<Proof> {
        let provider = self.provider()?;
        let groups = provider.settings.groups_claim.as_deref().map(|claim| claims.groups(claim));
        let person = self.transact(|snapshot, plan| {
            let person = match known.first().and_then(|row| snapshot.people.get(row.person_id)) {
                Some(person) => require_active(person).cloned(),
                None => plan_link(snapshot, plan, provider, claims),
            };
            let person = person.map_err(|failure| browser.named_in(failure))?;
            if let Some(Ok(groups)) = &groups {
                plan_groups(snapshot, plan, &person, groups, known.iter().filter_map(|row| row.group_id).collect())?;
            }
            Ok(person)
        });
        // Only the database finds that an email is taken, and its transaction takes the event down with it.
        let person = person.await.map_err(|problem| match (problem.code, claims.email(&provider.settings)) {
            (Code::AlreadyExists, Ok(email)) => {
                let attempt = Event::anonymous(Operation::SignIn, ResourceName::User(input::normal_email(email)));
                browser.named_in(Failure::refusal(problem, attempt))
            }
            _ => problem.into(),
        });
        let person = self.answer(person).await?;
        let groups_unknown = groups.and_then(std::result::Result::err);
        if let Some(reason) = groups_unknown {
            tracing::warn!("The groups of {} stay as they were: {reason}.", person.email);
        }
        Ok(Proof { groups_unknown: groups_unknown.map(Into::into), ..Proof::new(&person, BY_PROVIDER) })
    }

    /// For the operator. The person's next single sign-on is linked by its verified email again.
    pub async fn unlink(&self, email: &str) -> Result<()> {
        self.change(&Caller::OPERATOR, |acting, plan| {
            let person = acting.snapshot.person_named(email)?;
            let none = Code::NotFound.because(format!("`{}` has never used single sign-on.", person.email));
            plan.write_or(
                Part::Person(person.id),
                sql!("DELETE FROM identities WHERE person_id = $1", person.id),
                none,
            );
            plan.delete_credentials(acting.snapshot, |credential| {
                credential.person == Some(person.id) && credential.is(CredentialKind::SignIn)
            });
            plan.record(acting.event(Operation::UserUnlink, person.resource_name()));
            Ok(())
        })
        .await
    }

    fn provider(&self) -> Result<&Provider> {
        self.provider.as_ref().ok_or_else(|| Code::NotFound.because("This Beeuni has no single sign-on."))
    }
}

fn refused(person: Option<&Person>, message: String) -> Failure {
    let resource = person.map_or(ResourceName::Account, Person::resource_name);
    Failure::refusal(Code::Unauthenticated.because(message), Event::anonymous(Operation::SignIn, resource))
}

fn unconfirmed(problem: Problem) -> Failure {
    Failure::refusal(problem, Event::anonymous(Operation::SignIn, ResourceName::Account))
}

fn require_active(person: &Person) -> Decided<&Person> {
    let inactive = || refused(Some(person), "Your account is deactivated. Ask an admin.".into());
    person.active.then_some(person).ok_or_else(inactive)
}

/// A new account needs a verified email too: roles are given by email, so an unverified one could wait for another's.
fn plan_link(snapshot: &Snapshot, plan: &mut Plan, provider: &Provider, claims: &Claims) -> Decided<Person> {
    let settings = &provider.settings;
    let email = claims.email(settings).map_err(|why| match claims.userinfo {
        Userinfo::Failed => unconfirmed(provider.unconfirmed()),
        Userinfo::NotAsked | Userinfo::Given(_) => refused(None, why),
    });
    let email = input::email(email?)?;
    let name = claims.name().and_then(|name| input::person_name(name).ok());
    let is_welcome = settings.domains.iter().any(|domain| email.ends_with(&format!("@{}", domain.to_lowercase())));
    let person = match snapshot.people.find(&email) {
        Some(person) => require_active(person)?.clone(),
        None if !is_welcome && !settings.domains.is_empty() => {
            return Err(refused(None, format!("`{email}` has no account here. Ask an admin to invite you.")));
        }
        None => {
            let person = new_person(&email, name.as_deref(), AccountRole::Member)?;
            plan_new_person(snapshot, plan, &person, Event::own(&person, Operation::UserCreate))?;
            person
        }
    };
    if person.invited {
        if !crate::identity::invitations::is_still_invited(snapshot, &person) {
            return Err(refused(Some(&person), "Your invitation was withdrawn. Ask an admin for a new one.".into()));
        }
        let name = name.unwrap_or(person.name.clone());
        plan.write(
            Part::Person(person.id),
            sql!("UPDATE people SET invited = 0, name = $2 WHERE id = $1", person.id, name),
        );
        plan.delete_credentials(snapshot, |credential| credential.person == Some(person.id));
    }
    let link = sql!(
        "INSERT INTO identities (issuer, subject, person_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        &settings.issuer,
        &claims.subject,
        person.id,
    );
    let taken = format!(
        "`{email}` belongs to another identity at {}. If that was you, ask for `beeuni admin unlink`.",
        settings.name
    );
    plan.write_or(Part::Person(person.id), link, Code::AlreadyExists.because(taken));
    plan.record(
        Event::own(&person, Operation::UserLink)
            .creating(json!({ "issuer": settings.issuer, "subject": claims.subject })),
    );
    Ok(person)
}

/// `provided` is what the claim named last time. A membership that it never named is an admin's, and stays.
fn plan_groups(
    snapshot: &Snapshot,
    plan: &mut Plan,
    person: &Person,
    claimed: &[&str],
    mut provided: BTreeSet<GroupId>,
) -> std::result::Result<(), Problem> {
    input::at_once("groups", claimed.len()).map_err(|_| Code::TooLarge.because("You are in over 1,000 groups."))?;
    // Some providers name a group by its path.
    let names =
        claimed.iter().filter_map(|name| groups::checked_name(&name.trim_start_matches('/').replace('/', ":")).ok());
    let event = |operation, name: &str| {
        Event::new(Actor::User(person.email.clone()), operation, ResourceName::Group(name.into()))
    };
    let member = json!({ "member": person.email, "by": "provider" });
    for (key, name) in BTreeMap::from_iter(names.map(|name| (name.to_lowercase(), name))) {
        let (id, name) = match snapshot.groups.find(&key) {
            Some(group) => (group.id, &group.name),
            None => (groups::plan_new_group(plan, &name, event(Operation::GroupCreate, &name)), &name),
        };
        if !provided.remove(&id) {
            let join = sql!(
                "INSERT INTO group_members (person_id, group_id, provided) VALUES ($1, $2, 1)
                 ON CONFLICT (person_id, group_id) DO UPDATE SET provided = 1",
                person.id,
                id,
            );
            plan.write(Part::Person(person.id), join);
            plan.touch(Part::Group(id));
            plan.record_also_in(
                groups::projects_naming(snapshot, id),
                event(Operation::GroupAddMember, name).creating(&member),
            );
        }
    }
    for group in provided.into_iter().filter_map(|id| snapshot.groups.get(id)) {
        plan.write(Part::Person(person.id), groups::delete_membership(person.id, group.id));
        plan.touch(Part::Group(group.id));
        let left = event(Operation::GroupRemoveMember, &group.name).deleting(&member);
        plan.record_also_in(groups::projects_naming(snapshot, group.id), left);
    }
    Ok(())
}
