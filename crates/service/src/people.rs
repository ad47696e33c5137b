//! The people of the account.

use crate::audit::Event;
use crate::credentials::{Kind, NewCredential, new_secret};
use crate::door::{Acting, Decided, Plan};
use crate::paging::Pager;
use crate::snapshot::{Part, Person, Snapshot, new_id, public_id};
use crate::store::sql;
use crate::{Caller, Mode, Result, Service, input};
use api::{Code, Effect, List, ListQuery, PersonPatch};
use policy::AccountRole;
use secrecy::SecretString;
use serde_json::json;

pub struct NewPerson {
    pub email: String,
    /// By default, the part of the email before the `@`.
    pub name: Option<String>,
    pub role: AccountRole,
    pub password: Option<SecretString>,
}

impl Service {
    /// For the operator. Answers a personal token of the new person's.
    pub async fn add_person(&self, new: NewPerson) -> Result<SecretString> {
        const TOKEN_NAME: &str = "Made with the account";
        let person = self.prepare_person(new).await?;
        self.change(&Caller::OPERATOR, |acting, plan| {
            plan_new_person(acting.snapshot, plan, &person, acting.event("user.create", person.who()))?;
            let secret = new_secret();
            let token = plan.issue(&NewCredential {
                name: TOKEN_NAME,
                ..NewCredential::new(Kind::PersonalToken, &secret, Some(person.id))
            });
            let created = acting.event("token.create", format!("token:{}", public_id(token)));
            plan.record(created.creating(json!({ "name": TOKEN_NAME, "person": person.email })));
            Ok(secret)
        })
        .await
    }

    /// For the operator. Whoever knew the old password may have made tokens and invitations, so those end too,
    /// with the person's sign-ins and sessions. It lifts a lock-out. Without a password it only answers what would end.
    pub async fn reset_password(&self, email: &str, password: Option<SecretString>) -> Result<Effect> {
        let (mode, hash) = match password {
            Some(password) => (Mode::Save, self.0.passwords.hash(password).await?),
            None => (Mode::Preview, String::new()),
        };
        let effect = self.change_access(&Caller::OPERATOR, mode, |acting, plan| {
            let person = acting.snapshot.person_named(email)?;
            plan.set_password(acting.snapshot, person, &hash);
            plan.revoke_where(acting.snapshot, "The password of whoever made it was reset.", |credential| {
                [credential.person, credential.sender].contains(&Some(person.id))
            });
            plan.record(acting.event("user.reset_password", person.who()));
            Ok(())
        });
        let effect = effect.await?;
        if mode == Mode::Save {
            self.forget_failed_sign_ins(&input::normal_email(email)).await?;
        }
        Ok(effect)
    }

    /// With `group`, only its members.
    pub async fn list_people(
        &self,
        caller: &Caller,
        group: Option<&str>,
        query: &ListQuery,
    ) -> Result<List<api::Person>> {
        self.read(caller, |acting| {
            acting.require_admin(&acting.event("user.list", "account".into()))?;
            let group = group.map(|name| acting.snapshot.group_named(name)).transpose()?;
            let pager = Pager::new(query)?;
            let people = acting
                .snapshot
                .people
                .iter()
                .filter(|person| group.is_none_or(|group| person.groups.contains(&group.id)));
            let people = people.filter(|person| pager.wants(&person.email, &[&person.name]));
            Ok(pager.page(people.map(|person| person.view()), |person| person.email.clone()))
        })
        .await
    }

    pub async fn rename_self(&self, caller: &Caller, name: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let person = acting.person()?;
            let event = acting.event("user.update", person.who());
            acting.check(acting.account_role().map(drop), &event)?;
            let name = input::person_name(name)?;
            if name != person.name {
                plan.write(
                    Part::Person,
                    person.id,
                    sql!("UPDATE people SET name = $2 WHERE id = $1", person.id, &name),
                );
                plan.record(event.changing(person.view(), api::Person { name, ..person.view() }));
            }
            Ok(())
        })
        .await
    }

    pub async fn update_person(&self, caller: &Caller, email: &str, patch: &PersonPatch, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let (person, event) = authorize(acting, "user.update", email, patch.role)?;
            let before = person.view();
            let after = api::Person {
                role: patch.role.unwrap_or(person.role),
                active: patch.active.unwrap_or(person.active),
                ..person.view()
            };
            if after == before {
                return Ok(());
            }
            keep_an_owner(acting.snapshot, person)?;
            plan.write(
                Part::Person,
                person.id,
                sql!(
                    "UPDATE people SET role = $2, active = $3 WHERE id = $1",
                    person.id,
                    after.role.key(),
                    after.active
                ),
            );
            // Whoever saw an invitation must not become the holder of a role that was given later.
            plan.revoke_where(acting.snapshot, "The person whom it invites was changed.", |credential| {
                credential.person == Some(person.id) && credential.is(Kind::Invitation)
            });
            plan.record(event.changing(before, after));
            Ok(())
        })
        .await
    }

    pub async fn delete_person(&self, caller: &Caller, email: &str, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let (person, event) = authorize(acting, "user.delete", email, None)?;
            keep_an_owner(acting.snapshot, person)?;

            plan.remove_from_projects(acting.snapshot, person.id);
            person.groups.iter().for_each(|group| plan.touch(Part::Group, *group));
            plan.write(Part::Person, person.id, sql!("DELETE FROM people WHERE id = $1", person.id));
            plan.record(event.deleting(person.view()));
            Ok(())
        })
        .await
    }

    /// Checks and hashes, which is too slow to do under the writers' lock.
    pub(crate) async fn prepare_person(&self, new: NewPerson) -> Result<Person> {
        let mut person = new_person(&new.email, new.name.as_deref(), new.role)?;
        if let Some(password) = new.password {
            person.password_hash = Some(self.0.passwords.hash(password).await?);
        }
        Ok(person)
    }
}

pub(crate) fn new_person(email: &str, name: Option<&str>, role: AccountRole) -> Result<Person> {
    let email = input::email(email)?;
    let name = input::person_name(name.or(email.split('@').next()).unwrap_or_default())?;
    Ok(Person {
        id: new_id(),
        email,
        name,
        role,
        active: true,
        invited: false,
        password_hash: None,
        groups: Vec::new(),
    })
}

pub(crate) fn plan_new_person(snapshot: &Snapshot, plan: &mut Plan, person: &Person, event: Event) -> Decided<()> {
    if snapshot.people.find(&person.email).is_some() {
        return Err(Code::AlreadyExists
            .because(format!("`{}` already has an account.", person.email))
            .at("email")
            .into());
    }
    let insert = sql!(
        "INSERT INTO people (id, email, name, role, active, invited, password_hash) VALUES ($1, $2, $3, $4, 1, $5, $6)",
        person.id,
        &person.email,
        &person.name,
        person.role.key(),
        person.invited,
        person.password_hash.clone(),
    );
    plan.write(Part::Person, person.id, insert);
    plan.record(event.creating(person.view()));
    Ok(())
}

fn authorize<'s>(
    acting: &Acting<'s>,
    action: &'static str,
    email: &str,
    new_role: Option<AccountRole>,
) -> Decided<(&'s Person, Event)> {
    let event = acting.event(action, format!("user:{}", input::normal_email(email)));
    acting.require_admin(&event)?;
    let person = acting.snapshot.person_named(email)?;
    acting.check(
        acting.account_role().and_then(|own| own.may_change_person(person.role, new_role.unwrap_or(person.role))),
        &event,
    )?;
    Ok((person, event))
}

/// Any change to the last active owner's role or state would leave the account without one.
fn keep_an_owner(snapshot: &Snapshot, changing: &Person) -> Result<()> {
    if changing.is_active_owner()
        && !snapshot.people.iter().any(|other| other.id != changing.id && other.is_active_owner())
    {
        return Err(Code::LastOwner
            .because(format!("`{}` is the last active owner. Make another owner first.", changing.email))
            .at("role"));
    }
    Ok(())
}

impl Plan {
    /// Ends the person's sign-ins, and any invitation.
    pub fn set_password(&mut self, snapshot: &Snapshot, person: &Person, hash: &str) {
        self.write(
            Part::Person,
            person.id,
            sql!("UPDATE people SET password_hash = $2, invited = 0 WHERE id = $1", person.id, hash),
        );
        self.delete_credentials(snapshot, |credential| {
            credential.person == Some(person.id) && (credential.is(Kind::SignIn) || credential.is(Kind::Invitation))
        });
    }
}

impl Person {
    pub(crate) fn who(&self) -> String {
        format!("user:{}", self.email)
    }

    /// One who is only invited may never come, and so doesn't count.
    pub(crate) fn is_active_owner(&self) -> bool {
        self.active && !self.invited && self.role == AccountRole::Owner
    }

    pub(crate) fn view(&self) -> api::Person {
        api::Person {
            email: self.email.clone(),
            name: self.name.clone(),
            role: self.role,
            active: self.active,
            invited: self.invited,
        }
    }
}
