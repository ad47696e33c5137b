//! Random chains of tokens, sessions, invitations and renames, against a model of what each rests on.

use super::*;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeSet;

const PEOPLE: [&str; 2] = ["one", "two"];
const AGENTS: [usize; 2] = [0, 1];

/// What can be taken away. An agent goes by its number, which a rename doesn't change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Authority {
    Active(&'static str),
    Password(&'static str),
    Admin(&'static str),
    Runs(&'static str, usize),
    Unsuspended(usize),
    /// A token or session, by its id.
    Unrevoked(String),
    /// A session rests on the name that its agent had at its start.
    Name(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Personal,
    Project,
    Session { agent: usize, is_unattended: bool },
}

#[derive(Clone)]
struct Holding {
    kind: Kind,
    caller: Caller,
    person: &'static str,
    rests_on: BTreeSet<Authority>,
}

struct World<'l> {
    live: &'l Live,
    random: StdRng,
    names: [String; 2],
    holdings: Vec<Holding>,
    invitations: Vec<(String, BTreeSet<Authority>)>,
    taken: BTreeSet<Authority>,
    steps: usize,
}

impl<'l> World<'l> {
    /// Both people are admins with no role of their own, so being an admin is also their way into the project.
    async fn new(live: &'l Live, seed: u64) -> Self {
        let names = AGENTS.map(|agent| format!("agent-{agent}"));
        let grants = "{beeuni_permissions: [project.session.start]}";
        let declared = |_: &str| format!("agents:\n  {}: {grants}\n  {}: {grants}\n", names[0], names[1]);
        assert_eq!(live.owner.edits(declared).await, "ok");
        let mut holdings = Vec::new();
        for person in PEOPLE {
            let made = live.app.store.person(person, AccountRole::Admin).await;
            for name in &names {
                live.owner.ok(&format!("PUT P/agents/{name}/runners/{}", made.who()), NOTHING).await;
            }
            let mut caller = live.server.with(&made.token);
            caller.id = each(&caller.get("/v1/tokens").await["items"], "id").remove(0);
            let rests_on =
                [Authority::Active(person), Authority::Password(person), Authority::Unrevoked(caller.id.clone())];
            holdings.push(Holding { kind: Kind::Personal, caller, person, rests_on: rests_on.into() });
        }
        let random = StdRng::seed_from_u64(seed);
        Self { live, random, names, holdings, invitations: Vec::new(), taken: BTreeSet::new(), steps: 0 }
    }

    fn stands(&self, rests_on: &BTreeSet<Authority>) -> bool {
        rests_on.is_disjoint(&self.taken)
    }

    fn pick(&mut self) -> Option<Holding> {
        let standing: Vec<_> = self.holdings.iter().filter(|holding| self.stands(&holding.rests_on)).cloned().collect();
        standing.choose(&mut self.random).cloned()
    }

    async fn grow(&mut self) {
        let Some(maker) = self.pick() else { return };
        let person = maker.person;
        let mut agent = self.random.random_range(0..AGENTS.len());
        self.steps += 1;
        let (kind, route, body, needs) = match (maker.kind, self.random.random_range(0..5)) {
            (Kind::Personal, 0) => (Kind::Personal, "POST /v1/tokens", json!({ "name": "t" }), Vec::new()),
            (Kind::Personal, 1) => {
                let runs = AGENTS
                    .into_iter()
                    .flat_map(|agent| [Authority::Runs(person, agent), Authority::Unsuspended(agent)]);
                if !self.stands(&runs.collect()) {
                    return;
                }
                (
                    Kind::Project,
                    "POST P/tokens",
                    json!({ "name": "t", "agents": self.names }),
                    vec![Authority::Admin(person)],
                )
            }
            (Kind::Personal, 2) => {
                let rests_on = &maker.rests_on | &[Authority::Admin(person)].into();
                if self.stands(&rests_on) {
                    self.invitations
                        .push((maker.caller.invites(&format!("guest-{}", self.steps), "admin").await, rests_on));
                }
                return;
            }
            (kind, _) => {
                let is_unattended = matches!(kind, Kind::Project | Kind::Session { is_unattended: true, .. });
                if let Kind::Session { agent: own, is_unattended: true } = kind {
                    agent = own;
                }
                let body = json!({ "agent": self.names[agent], "visibility": "shared" });
                (Kind::Session { agent, is_unattended }, "POST P/sessions", body, self.to_run(person, agent))
            }
        };
        let mut rests_on = &maker.rests_on | &BTreeSet::from_iter(needs);
        if !self.stands(&rests_on) {
            return assert_ne!(maker.caller.verdict(route, body).await, "ok", "{route} on {rests_on:?}");
        }
        let caller = maker.caller.makes(route, body).await;
        rests_on.insert(Authority::Unrevoked(caller.id.clone()));
        self.holdings.push(Holding { kind, caller, person, rests_on });
    }

    fn to_run(&self, person: &'static str, agent: usize) -> Vec<Authority> {
        let name = Authority::Name(self.names[agent].clone());
        vec![Authority::Admin(person), Authority::Runs(person, agent), Authority::Unsuspended(agent), name]
    }

    /// Someone gets the token of another's session, one on which no other rests.
    async fn switch(&mut self) {
        let (Some(switcher), Some(old)) = (self.pick(), self.pick()) else { return };
        let Kind::Session { agent, .. } = old.kind else { return };
        let itself = Authority::Unrevoked(old.caller.id.clone());
        let is_alone = self.holdings.iter().filter(|holding| holding.rests_on.contains(&itself)).count() == 1;
        let may_run = match switcher.kind {
            Kind::Personal => true,
            Kind::Project => false,
            Kind::Session { agent: own, is_unattended } => !is_unattended || own == agent,
        };
        let mut rests_on = &switcher.rests_on | &BTreeSet::from_iter(self.to_run(switcher.person, agent));
        let is_above = old.rests_on.contains(&Authority::Unrevoked(switcher.caller.id.clone()));
        let route = format!("P/sessions/{}", old.caller.id);
        let keeps_parent = switcher.kind == Kind::Personal && self.live.owner.get(&route).await["parent"].is_string();
        if !is_alone || !may_run || is_above || keeps_parent || !self.stands(&rests_on) {
            return;
        }
        let caller = switcher.caller.makes(&format!("PATCH {route}"), json!({ "agent": self.names[agent] })).await;
        assert!(old.caller.has_ended().await);
        self.holdings.retain(|holding| holding.caller.id != caller.id);
        rests_on.insert(itself);
        // Whether a switched session still has a person behind it is not modelled, so it starts only its own agent.
        let is_unattended = true;
        self.holdings.push(Holding {
            kind: Kind::Session { agent, is_unattended },
            caller,
            person: switcher.person,
            rests_on,
        });
    }

    async fn rename(&mut self) {
        let agent = self.random.random_range(0..AGENTS.len());
        self.steps += 1;
        let former = std::mem::replace(&mut self.names[agent], format!("renamed-{}", self.steps));
        self.live.owner.ok(&format!("POST P/agents/{former}/rename"), json!({ "name": self.names[agent] })).await;
        self.taken.insert(Authority::Name(former));
    }

    async fn take_away(&mut self) {
        let Some(holding) = self.pick() else { return };
        let authority = Vec::from_iter(holding.rests_on).choose(&mut self.random).unwrap().clone();
        let (route, body) = match &authority {
            Authority::Active(person) => (format!("PATCH /v1/users/{person}@example.com"), json!({ "active": false })),
            Authority::Admin(person) => (format!("PATCH /v1/users/{person}@example.com"), json!({ "role": "member" })),
            Authority::Runs(person, agent) => {
                (format!("DELETE P/agents/{}/runners/user:{person}@example.com", self.names[*agent]), NOTHING)
            }
            Authority::Unsuspended(agent) => (format!("PUT P/agents/{}/suspension", self.names[*agent]), NOTHING),
            Authority::Unrevoked(id) => {
                match self.holdings.iter().find(|holding| holding.caller.id == *id).unwrap().kind {
                    Kind::Personal => (format!("DELETE /v1/tokens/{id}"), NOTHING),
                    Kind::Project => (format!("DELETE P/tokens/{id}"), NOTHING),
                    Kind::Session { .. } => (format!("DELETE P/sessions/{id}"), NOTHING),
                }
            }
            Authority::Name(_) => return self.rename().await,
            Authority::Password(person) => {
                let email = format!("{person}@example.com");
                self.live.app.store.reset_password(&email, Some("a new password".into())).await.unwrap();
                self.taken.insert(authority);
                return;
            }
        };
        self.live.owner.ok(&route, body).await;
        self.taken.insert(authority);
    }

    /// All that rested on something taken is dead, and all else works. Answers how many are dead.
    async fn check(&self, at: &str) -> usize {
        for Holding { caller, rests_on, .. } in &self.holdings {
            let works = caller.at(at).call("GET /v1/whoami", NOTHING).await.status == 200;
            assert_eq!(works, self.stands(rests_on), "{rests_on:?} after {:?}", self.taken);
        }
        for (link, rests_on) in &self.invitations {
            assert_eq!(
                self.live.server.at(at).opens(link).await,
                self.stands(rests_on),
                "{rests_on:?} after {:?}",
                self.taken
            );
        }
        self.holdings.iter().filter(|holding| !self.stands(&holding.rests_on)).count()
    }

    /// Giving a right back revives nothing that ended with it. Only a project token that was stopped works again.
    async fn give_all_back(&mut self) {
        for person in PEOPLE {
            let whole = json!({ "role": "admin", "active": true });
            self.live.owner.ok(&format!("PATCH /v1/users/{person}@example.com"), whole).await;
            for name in &self.names {
                self.live.owner.ok(&format!("PUT P/agents/{name}/runners/user:{person}@example.com"), NOTHING).await;
                self.live.owner.ok(&format!("DELETE P/agents/{name}/suspension"), NOTHING).await;
            }
        }
        for holding in self.holdings.iter_mut().filter(|holding| holding.kind == Kind::Project) {
            holding.rests_on.remove(&Authority::Admin(holding.person));
        }
    }
}

#[tokio::test]
async fn nothing_that_rested_on_an_authority_works_once_that_is_taken_away() {
    let scale: u64 = std::env::var("BEEUNI_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let mut dead = 0;
    for seed in 0..8 * scale {
        let live = Live::new(serving()).await;
        let replica = live.replica().await;
        let mut world = World::new(&live, seed).await;
        for _ in 0..4 {
            for _ in 0..14 {
                match world.random.random_range(0..16) {
                    0 => world.rename().await,
                    1..5 => world.switch().await,
                    _ => world.grow().await,
                }
            }
            world.take_away().await;
            world.check(&replica).await;
        }
        world.give_all_back().await;
        dead += world.check(&live.server.url).await;
    }
    assert!(dead > 40, "only {dead} ended, so the chains are too short to show much");
}
