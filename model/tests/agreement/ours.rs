//! The made-up account as `policy` reads it.

use crate::calls::{CONNECTORS, SECRETS};
use crate::generate::{self, Maker, NOW, Starter, Subject};
use policy::*;
use std::collections::HashMap;

pub struct Ours<'g> {
    pub project: Project<'g>,
    pub roles: Vec<Role>,
    pub people: Vec<Person>,
    pub apps: Vec<App>,
    pub tokens: Vec<Credential>,
    pub sessions: Vec<Session>,
}

pub struct Project<'g> {
    agents: &'g [generate::Agent],
    members: HashMap<SubjectId, Member>,
    ceilings: Vec<Option<String>>,
    runners: Vec<RunGrants>,
}

fn id<I: Id>(index: usize) -> I {
    I::from_raw(index as i64)
}

fn group_id(index: usize) -> GroupId {
    id(1_000 + index)
}

fn subject_id(subject: Subject) -> SubjectId {
    match subject {
        Subject::Person(index) => id::<PersonId>(index).into(),
        Subject::Group(index) => group_id(index).into(),
    }
}

fn expiry(has_expired: bool) -> Time {
    if has_expired { NOW } else { NOW + 1 }
}

impl<'g> Ours<'g> {
    pub fn new(made: &'g generate::Account) -> Self {
        let member = |(given, role): &(generate::Given, usize)| {
            (subject_id(given.to), Member { role: role.to_string(), expires_at: given.until })
        };
        let runners =
            |agent: &generate::Agent| agent.runners.iter().map(|given| (subject_id(given.to), given.until)).collect();
        Self {
            project: Project {
                agents: &made.agents,
                members: made.memberships.iter().map(member).collect(),
                ceilings: made.agents.iter().map(|agent| agent.ceiling.map(|role| role.to_string())).collect(),
                runners: made.agents.iter().map(runners).collect(),
            },
            roles: made.roles.iter().enumerate().map(role).collect(),
            people: made.people.iter().enumerate().map(person).collect(),
            apps: made.apps.iter().enumerate().map(app).collect(),
            tokens: made.tokens.iter().enumerate().map(token).collect(),
            sessions: made.sessions.iter().enumerate().map(session).collect(),
        }
    }
}

fn role((index, made): (usize, &generate::Role)) -> Role {
    Role {
        id: id(index),
        key: index.to_string(),
        name: String::new(),
        permissions: PermissionSet::of(&made.permissions),
        bounds: made.bounds.clone(),
        built_in: false,
    }
}

fn person((index, made): (usize, &generate::Person)) -> Person {
    Person {
        id: id(index),
        email: index.to_string(),
        name: String::new(),
        role: made.role,
        active: made.active,
        invited: false,
        password_hash: None,
        groups: made.groups.iter().copied().map(group_id).collect(),
    }
}

fn app((index, made): (usize, &generate::App)) -> App {
    App {
        id: id(index),
        slug: index.to_string(),
        name: String::new(),
        url: String::new(),
        mode: made.mode,
        owner: Some(id(made.owner)),
        password_hash: None,
        people: made.people.iter().copied().map(subject_id).collect(),
        blocked: made.blocked.iter().map(usize::to_string).collect(),
    }
}

fn token((index, made): (usize, &generate::Token)) -> Credential {
    Credential {
        id: id(index),
        digest: String::new(),
        kind: Some(if made.is_for_project { CredentialKind::ProjectToken } else { CredentialKind::PersonalToken }),
        person: Some(id(made.person)),
        made_with: made.maker.map(|maker| if let Maker::Token(index) = maker { id(index) } else { id(1_000) }),
        sender: None,
        project: made.is_for_project.then(ProjectId::default),
        name: String::new(),
        agents: made.agents.iter().map(usize::to_string).collect(),
        channel: None,
        created_at: 0,
        expires_at: Some(expiry(made.expired)),
    }
}

fn session((index, made): (usize, &generate::Session)) -> Session {
    Session {
        id: id(index),
        project: ProjectId::default(),
        agent: made.agent.to_string(),
        digest: String::new(),
        private: made.private,
        initiator: Initiator::Human,
        started_by: String::new(),
        channel: None,
        trigger: None,
        creator: made.creator.map(id),
        on_behalf_of: made.creator.filter(|_| made.acts_for_creator).map(id),
        sponsor: if let Some(Starter::Person(person)) = made.starter { Some(id(person)) } else { None },
        project_token: if let Some(Starter::Token(token)) = made.starter { Some(id(token)) } else { None },
        source: made.source.map(id),
        parent: made.parent.map(id),
        holds_personal: false,
        created_at: 0,
        expires_at: expiry(made.expired),
        ended: None,
    }
}

impl<'g> Account for Ours<'g> {
    type Project = Project<'g>;

    fn person(&self, id: PersonId) -> Option<&Person> {
        self.people.get(id.raw() as usize)
    }

    fn role(&self, key: &str) -> Option<&Role> {
        self.roles.get(index_of(key))
    }

    fn project(&self, _: ProjectId) -> Option<&Project<'g>> {
        Some(&self.project)
    }

    fn credential(&self, id: CredentialId) -> Option<&Credential> {
        self.tokens.get(id.raw() as usize)
    }

    fn session(&self, id: SessionId) -> Option<&Session> {
        self.sessions.get(id.raw() as usize)
    }
}

fn index_of(name: &str) -> usize {
    name.parse().unwrap()
}

impl ProjectFacts for Project<'_> {
    fn id(&self) -> ProjectId {
        ProjectId::default()
    }

    fn member(&self, subject: SubjectId) -> Option<&Member> {
        self.members.get(&subject)
    }

    fn declared(&self, agent: &str) -> Option<Access<'_>> {
        let agent = self.agents.get(index_of(agent))?;
        Some(Access::new(&agent.declared, None, agent.enabled))
    }

    fn own_ceiling(&self, agent: &str) -> Option<&str> {
        self.ceilings[index_of(agent)].as_deref()
    }

    fn default_ceiling(&self) -> Option<&str> {
        None
    }

    fn is_suspended(&self, agent: &str) -> bool {
        self.agents[index_of(agent)].suspended
    }

    fn run_grants(&self, agent: &str) -> Option<&RunGrants> {
        self.runners.get(index_of(agent))
    }

    fn has_apps_on(&self) -> bool {
        true
    }

    fn protocol_of(&self, _: OwnerId, slug: &str) -> Option<Protocol> {
        CONNECTORS.iter().find(|(known, _)| *known == slug)?.1
    }

    fn has_secret(&self, _: OwnerId, name: &str) -> bool {
        SECRETS.contains(&(name, true))
    }

    fn signs_a_webhook(&self, _: &str) -> bool {
        false
    }
}
