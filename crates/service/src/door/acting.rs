//! Who is acting, and whether they may. The verdicts are `policy`'s; this adds the lookups.

use super::{Caller, Decided, Failure, Presented};
use crate::Service;
use crate::audit::Event;
use crate::credentials::Kind;
use crate::snapshot::{Credential, Person, Project, Snapshot, Time, now, public_id};
use api::{Code, excerpt};
use policy::{AccountRole, Permission, PersonDenial, PersonPermissions};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Principal<'s> {
    Operator,
    Person(&'s Person),
}

pub struct Acting<'s> {
    pub snapshot: &'s Snapshot,
    pub principal: Principal<'s>,
    /// Every expiry is compared with this.
    pub now: Time,
    pub(super) public_url: &'s str,
    pub token: Option<&'s Credential>,
}

impl Service {
    pub(crate) fn acting<'s>(&'s self, snapshot: &'s Snapshot, caller: &Caller) -> Decided<Acting<'s>> {
        let acting =
            |principal, token| Acting { snapshot, principal, now: now(), public_url: self.public_url(), token };
        match &caller.0 {
            Presented::StoreAccess => Ok(acting(Principal::Operator, None)),
            Presented::Token(digest) => match snapshot.holder(Kind::PersonalToken, digest) {
                Some((token, person)) => Ok(acting(Principal::Person(person), Some(token))),
                None => Err(Failure::unauthenticated("This token is not valid. It may have expired or been revoked.")),
            },
            Presented::SignIn(digest) => match snapshot.holder(Kind::SignIn, digest) {
                Some((_, person)) => Ok(acting(Principal::Person(person), None)),
                None => Err(Failure::unauthenticated("Your sign-in has ended. Sign in again.")),
            },
            Presented::Nothing => Err(Failure::unauthenticated("Send a token, as `Authorization: Bearer TOKEN`.")),
        }
    }
}

impl<'s> Acting<'s> {
    pub fn person(&self) -> Decided<&'s Person> {
        match self.principal {
            Principal::Person(person) => Ok(person),
            Principal::Operator => Err(Code::BadInput.because("Only a person can do this.").into()),
        }
    }

    /// Refuses a token that is for one project only.
    pub fn account_role(&self) -> Result<AccountRole, PersonDenial> {
        match self.principal {
            Principal::Operator => Ok(AccountRole::Owner),
            Principal::Person(_) if self.scope().is_some() => Err(PersonDenial::ScopedToken),
            Principal::Person(person) => Ok(person.role),
        }
    }

    pub fn is_admin(&self) -> bool {
        self.account_role().and_then(AccountRole::may_administer).is_ok()
    }

    pub fn held_in(&self, project: &Project) -> PersonPermissions {
        match self.principal {
            Principal::Operator => PersonPermissions::new(Some(AccountRole::Owner), [], self.now),
            Principal::Person(_) if self.scope().is_some_and(|scope| scope != project.id) => {
                PersonPermissions::new(None, [], self.now)
            }
            Principal::Person(person) => self.snapshot.held_by(person, project, self.now),
        }
    }

    pub fn holds(&self, project: &Project, permission: Permission) -> bool {
        self.held_in(project).decide(permission).is_ok()
    }

    fn scope(&self) -> Option<crate::snapshot::Id> {
        self.token?.project
    }

    /// The project, if they hold `permission` in it. One that they can't read is not found.
    pub fn project(&self, slug: &str, permission: Permission) -> Decided<&'s Arc<Project>> {
        let project = self.snapshot.projects.find(slug).ok_or_else(|| no_such_project(slug))?;
        self.require(project, permission)?;
        Ok(project)
    }

    pub fn require(&self, project: &Project, permission: Permission) -> Decided<()> {
        let attempt = || self.event(permission.name(), format!("project:{}", project.slug)).within(project);
        self.held_in(project).decide(permission).map_err(|denial| self.refuse(denial, attempt()))
    }

    /// `attempt` is the event that the operation would record.
    pub fn require_admin(&self, attempt: &Event) -> Decided<()> {
        self.check(self.account_role().and_then(AccountRole::may_administer), attempt)
    }

    pub fn check(&self, verdict: Result<(), PersonDenial>, attempt: &Event) -> Decided<()> {
        verdict.map_err(|denial| self.refuse(denial, attempt.clone()))
    }

    pub fn event(&self, action: &'static str, resource: String) -> Event {
        let actor = match self.principal {
            Principal::Operator => "operator".to_owned(),
            Principal::Person(person) => person.who(),
        };
        Event { token: self.token.map(|token| public_id(token.id)), ..Event::new(actor, action, resource) }
    }
}

pub(super) fn no_such_project(slug: &str) -> api::Problem {
    Code::NotFound.because(format!("There is no project `{}`, or you have no access to it.", excerpt(slug)))
}
