//! A made-up account to try Beeuni on. It is built through the same operations as any other.

mod content;
mod month;
mod reviews;

use crate::kernel::credentials::{NewCredential, new_secret};
use crate::{Caller, NewPerson, Result, Service};
use api::paths;
use policy::{AccountRole, CredentialKind, Operation, ResourceName};
use secrecy::{ExposeSecret, SecretString};

const PROJECT: &str = "reports";
const ADMIN: &str = "admin@example.com";
const MANAGER: &str = "manager@example.com";
const MEMBER: &str = "member@example.com";
const PEOPLE: [(&str, &str, AccountRole); 3] = [
    (ADMIN, "Demo Admin", AccountRole::Owner),
    (MANAGER, "Demo Manager", AccountRole::Member),
    (MEMBER, "Demo Member", AccountRole::Member),
];
const TOKEN_NAME: &str = "Printed by the demo";

pub struct Demo {
    pub project: &'static str,
    /// Each person's name and sign-in link.
    pub links: Vec<(String, String)>,
    /// The admin's.
    pub token: SecretString,
}

impl Service {
    /// Fills an empty store, and keeps what an earlier demo left. The links and token are new each time.
    pub async fn start_demo(&self, upstream: &str) -> Result<Demo> {
        if self.needs_setup().await? {
            let mut callers = Vec::new();
            for (email, name, role) in PEOPLE {
                let token = self
                    .add_person(NewPerson { email: email.into(), name: Some(name.into()), role, password: None })
                    .await?;
                callers.push(Caller::with_token(token.expose_secret()));
            }
            content::fill(self, &callers[0], &callers[2], upstream).await?;
            reviews::fill(self, &callers[0]).await?;
        } else if self.snapshot().await?.projects.find(PROJECT).is_some() {
            content::connect_upstream(self, &Caller::OPERATOR, upstream).await?;
        }
        self.issue_demo_credentials().await
    }

    async fn issue_demo_credentials(&self) -> Result<Demo> {
        self.change(&Caller::OPERATOR, |acting, plan| {
            plan.revoke_where(acting.snapshot, "The demo was started anew.", |credential| {
                credential.is(CredentialKind::DemoLink) || credential.name == TOKEN_NAME
            });
            plan.record(acting.event(Operation::DemoStart, ResourceName::Account));
            let mut demo = Demo { project: PROJECT, links: Vec::new(), token: new_secret() };
            for person in PEOPLE.iter().filter_map(|(email, ..)| acting.snapshot.people.find(email)) {
                let mut issue = |kind, secret| {
                    plan.issue(&NewCredential { name: TOKEN_NAME, ..NewCredential::new(kind, secret, Some(person.id)) })
                };
                let link = new_secret();
                issue(CredentialKind::DemoLink, &link);
                if person.email == ADMIN {
                    issue(CredentialKind::PersonalToken, &demo.token);
                }
                demo.links.push((
                    person.name.clone(),
                    format!("{}{}?token={}", self.public_url(), paths::DEMO, link.expose_secret()),
                ));
            }
            Ok(demo)
        })
        .await
    }
}
