//! What concerns the whole account, and no one project.

use super::{Check, Denial, Outcome, Principal, Rules};
use crate::{Account, AccountRole, AgentDenial, Permission, PersonId};

impl<A: Account> Rules<'_, A> {
    /// Refuses whoever does no account operation at all.
    pub(super) fn account_role(&mut self) -> Result<AccountRole, Denial> {
        match self.principal {
            Principal::Operator => Ok(AccountRole::Owner),
            Principal::Person { .. } if self.principal.scope().is_some() => {
                self.trail.stop(Check::Scope, Denial::ScopedToken)
            }
            Principal::Person { person, .. } => {
                self.trail.require(Check::PersonState, person.active, Denial::NotSignedIn)?;
                Ok(person.role)
            }
            Principal::Agent(_) | Principal::ProjectToken(_) => {
                self.trail.stop(Check::KindOfPrincipal, Denial::NotAPerson)
            }
            Principal::Stranger { .. } => self.trail.stop(Check::KindOfPrincipal, Denial::NotSignedIn),
        }
    }

    pub(super) fn administer(&mut self) -> Outcome {
        let role = self.account_role()?;
        self.trail.require(Check::AccountRole, role.is_admin(), Denial::AdminsOnly)
    }

    pub(super) fn change_person(&mut self, from: AccountRole, to: AccountRole) -> Outcome {
        let role = self.account_role()?;
        self.trail.report(Check::AccountRole, role.may_change_person(from, to))
    }

    pub(super) fn manage_tokens(&mut self) -> Outcome {
        if self.principal.agent().is_some() {
            let denial = Denial::AgentLacks(Permission::CredentialsIssue, AgentDenial::HumanOnly);
            return self.trail.stop(Check::HumanOnly, denial);
        }
        self.account_role().map(drop)
    }

    /// Any person may, since they must be able to see what a ceiling or their own role holds.
    pub(super) fn read_roles(&mut self) -> Outcome {
        if self.principal.person().is_some() { self.trail.pass(Check::KindOfPrincipal) } else { self.administer() }
    }

    pub(super) fn ask_decisions(&mut self) -> Outcome {
        let is_project_token = self.principal.project_token().is_some();
        if is_project_token { self.trail.pass(Check::KindOfPrincipal) } else { self.administer() }
    }

    pub(super) fn own_or_administer(&mut self, owner: Option<PersonId>) -> Outcome {
        if self.principal.person().is_some_and(|person| Some(person.id) == owner) {
            self.account_role()?;
            return self.trail.pass(Check::Ownership);
        }
        self.administer()
    }
}
