//! The people of the account.

use super::departure::plan_departure;
use crate::insight::person_view;
use crate::kernel::audit::Event;
use crate::kernel::credentials::{NewCredential, new_secret};
use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Ids, Loader, Part, Snapshot, grouped, new_id};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{Code, Effect, List, ListQuery, PersonPatch};
use itertools::Itertools;
use policy::{AccountRole, Action, CredentialKind, GroupId, Operation, Person, PersonId, ResourceName};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use std::collections::HashMap;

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
            plan_new_person(
                acting.snapshot,
                plan,
                &person,
                acting.event(Operation::UserCreate, person.resource_name()),
            )?;
            let secret = new_secret();
            let token = plan.issue(&NewCredential {
                name: TOKEN_NAME,
                ..NewCredential::new(CredentialKind::PersonalToken, &secret, Some(person.id))
            });
            let created = acting.event(Operation::TokenCreate, ResourceName::Token(token));
            plan.record(created.creating(json!({ "name": TOKEN_NAME, "person": person.email })));
            Ok(secret)
        })
        .await
    }

    /// For the operator. Whoever knew the old password may have made tokens and invitations, so those end too,
    /// with the person's sign-ins and sessions. It lifts a lock-out. Without a password it only answers what would end.
    pub async fn reset_password(&self, email: &str, password: Option<SecretString>) -> Result<Effect> {
        let (mode, hash) = match password {
            Some(password) => (Mode::Save, self.passwords.hash(password).await?),
            None => (Mode::Preview, String::new()),
        };
        let operator = Caller::OPERATOR;
        let effect = self.change_access(&operator, mode, |acting, plan| {
            let person = acting.snapshot.person_named(email)?;
            plan_new_password(acting.snapshot, plan, person, &hash);
            plan.revoke_where(acting.snapshot, "The password of whoever made it was reset.", |credential| {
                [credential.person, credential.sender].contains(&Some(person.id))
            });
            plan.record(acting.event(Operation::UserResetPassword, person.resource_name()));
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
            acting.require_admin(&acting.event(Operation::UserList, ResourceName::Account))?;
            let group = group.map(|name| acting.snapshot.group_named(name)).transpose()?;
            let pager = Pager::new(query)?;
            let people = acting
                .snapshot
                .people
                .iter()
                .filter(|person| group.is_none_or(|group| person.groups.contains(&group.id)));
            let people = people.filter(|person| pager.wants(&person.email, &[&person.name]));
            Ok(pager.page(people.map(|person| person_view(person)), |person| person.email.clone()))
        })
        .await
    }

    pub async fn rename_self(&self, caller: &Caller, name: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let person = acting.person()?;
            let event = acting.event(Operation::UserUpdate, person.resource_name());
            acting.require_in_account(Action::ChangeSelf, &event)?;
            let name = input::person_name(name)?;
            if name != person.name {
                plan.write(
                    Part::Person(person.id),
                    sql!("UPDATE people SET name = $2 WHERE id = $1", person.id, &name),
                );
                plan.record(event.changing(person_view(person), api::Person { name, ..person_view(person) }));
            }
            Ok(())
        })
        .await
    }

    pub async fn update_person(&self, caller: &Caller, email: &str, patch: &PersonPatch, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let (person, event) = authorize(acting, Operation::UserUpdate, email, patch.role)?;
            let before = person_view(person);
            let after = api::Person {
                role: patch.role.unwrap_or(person.role),
                active: patch.active.unwrap_or(person.active),
                ..person_view(person)
            };
            if after == before {
                return Ok(());
            }
            check_an_owner_remains(acting.snapshot, person)?;
            plan.write(
                Part::Person(person.id),
                sql!(
                    "UPDATE people SET role = $2, active = $3 WHERE id = $1",
                    person.id,
                    after.role.key(),
                    after.active
                ),
            );
            // Whoever saw an invitation must not become the holder of a role that was given later.
            plan.revoke_where(acting.snapshot, "The person whom it invites was changed.", |credential| {
                credential.person == Some(person.id) && credential.is(CredentialKind::Invitation)
            });
            plan.record(event.changing(before, after));
            Ok(())
        })
        .await
    }

    pub async fn delete_person(&self, caller: &Caller, email: &str, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let (person, event) = authorize(acting, Operation::UserDelete, email, None)?;
            check_an_owner_remains(acting.snapshot, person)?;

            plan_departure(acting.snapshot, plan, person.id.into());
            person.groups.iter().for_each(|group| plan.touch(Part::Group(*group)));
            plan.write(Part::Person(person.id), sql!("DELETE FROM people WHERE id = $1", person.id));
            plan.record(event.deleting(person_view(person)));
            Ok(())
        })
        .await
    }

    /// Checks and hashes, which is too slow to do under the writers' lock.
    pub(crate) async fn prepare_person(&self, new: NewPerson) -> Result<Person> {
        let mut person = new_person(&new.email, new.name.as_deref(), new.role)?;
        if let Some(password) = new.password {
            person.password_hash = Some(self.passwords.hash(password).await?);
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
    plan.write(Part::Person(person.id), insert);
    plan.record(event.creating(person_view(person)));
    Ok(())
}

fn authorize<'s>(
    acting: &Acting<'s>,
    operation: Operation,
    email: &str,
    new_role: Option<AccountRole>,
) -> Decided<(&'s Person, Event)> {
    let event = acting.event(operation, ResourceName::User(input::normal_email(email)));
    acting.require_admin(&event)?;
    let person = acting.snapshot.person_named(email)?;
    acting
        .require_in_account(Action::ChangePerson { from: person.role, to: new_role.unwrap_or(person.role) }, &event)?;
    Ok((person, event))
}

/// Any change to the last active owner's role or state would leave the account without one.
fn check_an_owner_remains(snapshot: &Snapshot, changing: &Person) -> Result<()> {
    if changing.is_active_owner()
        && !snapshot.people.iter().any(|other| other.id != changing.id && other.is_active_owner())
    {
        return Err(Code::LastOwner
            .because(format!("`{}` is the last active owner. Make another owner first.", changing.email))
            .at("role"));
    }
    Ok(())
}

/// Ends the person's sign-ins, and any invitation.
pub fn plan_new_password(snapshot: &Snapshot, plan: &mut Plan, person: &Person, hash: &str) {
    let update = sql!("UPDATE people SET password_hash = $2, invited = 0 WHERE id = $1", person.id, hash);
    plan.write(Part::Person(person.id), update);
    plan.delete_credentials(snapshot, |credential| {
        credential.person == Some(person.id)
            && (credential.is(CredentialKind::SignIn) || credential.is(CredentialKind::Invitation))
    });
}

#[derive(Deserialize)]
struct PersonRow {
    id: PersonId,
    email: String,
    name: String,
    role: String,
    active: i64,
    invited: i64,
    password_hash: Option<String>,
}

#[derive(Deserialize)]
struct GroupOfPerson {
    person_id: PersonId,
    group_id: GroupId,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let memberships = loader.table::<GroupOfPerson>("group_members", &ids).await?;
    let mut groups: HashMap<_, Vec<_>> =
        grouped(memberships.into_iter().map(|row| (row.person_id, row.group_id)).sorted());
    let rows = loader.table::<PersonRow>("people", &ids).await?;
    let people = rows.into_iter().map(|row| Person {
        id: row.id,
        email: row.email,
        name: row.name,
        role: AccountRole::parse(&row.role).unwrap_or(AccountRole::Member),
        active: row.active != 0,
        invited: row.invited != 0,
        password_hash: row.password_hash,
        groups: groups.remove(&row.id).unwrap_or_default(),
    });
    loader.snapshot.people.replace(ids, people);
    Ok(())
}
