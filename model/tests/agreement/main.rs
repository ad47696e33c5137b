//! `policy::decide` and rules.cedar answer every question about a generated account alike.

mod calls;
mod cedars;
mod generate;
mod ours;

use calls::{SECRETS, every_call};
use cedars::{Cedars, references, uid};
use generate::{FEW, NOW, Starter, any_account};
use ours::{Ours, Project};
use policy::{Account, Action, Agent, Approver, Call, Permission, Principal, Resource, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// How often each kind of question got each answer.
type Tally = RefCell<BTreeMap<(&'static str, bool), usize>>;

struct Comparison<'a> {
    made: &'a generate::Account,
    ours: &'a Ours<'a>,
    cedars: Cedars<'a>,
    tally: &'a Tally,
}

/// One principal, as each side names them.
struct Both<'a> {
    ours: Principal<'a, Project<'a>>,
    cedars: Value,
    /// Cedar's own answer.
    holds: Vec<String>,
}

/// What Cedar has answered so far, by index. Later questions build on it.
#[derive(Default)]
struct Known {
    person_runs: Vec<Vec<usize>>,
    token_runs: Vec<Vec<usize>>,
    working_tokens: Vec<usize>,
    running_sessions: Vec<usize>,
}

impl<'a> Comparison<'a> {
    fn agree(&self, question: &'static str, ours: bool, cedars: bool) {
        *self.tally.borrow_mut().entry((question, ours)).or_default() += 1;
        assert_eq!(ours, cedars, "{question}");
    }

    /// It also checks that the bare verdict, the full one and its reasons all say the same.
    fn verdict(&self, who: &Both, action: Action, resource: Resource<Project>) -> Verdict {
        let facts = self.ours.at(NOW);
        let decision = policy::decide(facts, who.ours, action, resource);
        assert_eq!(decision.verdict, policy::verdict(facts, who.ours, action, resource));
        let first_denial = decision.reasons.iter().find_map(|reason| reason.denial);
        assert_eq!(first_denial, decision.verdict.denial());
        decision.verdict
    }

    fn allows(&self, who: &Both, action: Action, resource: Resource<Project>) -> bool {
        self.verdict(who, action, resource).is_allowed()
    }

    fn calls(&self, who: &Both, ceiling: Option<usize>) {
        let calls = every_call();
        // `None` if the call is off, and otherwise who must approve it.
        let level = |id: usize, has_all_of_it: bool| {
            let asks = |asker: &Value| self.cedars.allows(asker, "ask", uid("Call", id), json!({}));
            let is_on =
                self.cedars.allows(&who.cedars, "call", uid("Call", id), json!({ "has_all_of_it": has_all_of_it }));
            is_on.then(|| match ceiling {
                Some(role) if asks(&uid("Role", role)) => Some(Approver::SomeoneElse),
                _ => asks(&who.cedars).then_some(Approver::PersonBehind),
            })
        };
        for (id, spelled) in calls.iter().enumerate() {
            let every = calls.iter().position(|other| other.slug == spelled.slug && other.call == Call::Every).unwrap();
            let cedars = level(id, spelled.is_ambiguous && level(every, false) == Some(None));
            let ours = match self.verdict(
                who,
                Action::Use,
                Resource::Connector(&self.ours.project, spelled.slug, spelled.call),
            ) {
                Verdict::Allow { .. } => Some(None),
                Verdict::Ask(approver) => Some(Some(approver)),
                Verdict::Refuse(_) => None,
            };
            assert_eq!(ours, cedars, "{} {:?}", spelled.slug, spelled.call);
            self.agree("a call is on", ours.is_some(), cedars.is_some());
            if let (Some(ours), Some(cedars)) = (ours, cedars) {
                self.agree("a call asks", ours.is_some(), cedars.is_some());
            }
        }
    }

    fn secrets(&self, who: &Both) {
        for (name, _) in SECRETS {
            let cedars = self.cedars.allows(&who.cedars, "receive", uid("Secret", name), json!({}));
            self.agree("receives", self.allows(who, Action::Use, Resource::Secret(&self.ours.project, name)), cedars);
        }
    }

    fn permissions(&self, who: &Both) {
        let project = &self.ours.project;
        let at_once = self.ours.at(NOW).held_in(who.ours, project);
        for &permission in Permission::ALL {
            let ours = self.allows(who, Action::Under(permission), Resource::Project(project));
            self.agree("holds", ours, who.holds.contains(&permission.to_string()));
            assert_eq!(at_once.contains(permission), ours);
        }
    }

    fn apps(&self, question: &'static str, who: &Both) {
        for (index, app) in self.ours.apps.iter().enumerate() {
            let knows_password =
                matches!(who.ours, Principal::Stranger { knows_password_of } if knows_password_of == Some(app.id));
            let context = json!({ "holds": who.holds, "knows_password": knows_password });
            let cedars = self.cedars.allows(&who.cedars, "open", uid("App", index), context);
            self.agree(question, self.allows(who, Action::Open, Resource::App(&self.ours.project, app)), cedars);
        }
    }

    fn runs(&self, question: &'static str, who: &Both, context: Value) -> Vec<usize> {
        let cedars = self.cedars.runs(&who.cedars, context);
        for agent in 0..FEW {
            let ours =
                self.allows(who, Action::RunEvenIfInactive, Resource::Agent(&self.ours.project, &agent.to_string()));
            self.agree(question, ours, cedars.contains(&agent));
        }
        cedars
    }

    /// Only for a principal whose own credential works, since no other gets to ask.
    fn sessions(&self, who: &Both) {
        for (index, session) in self.ours.sessions.iter().enumerate() {
            let resource = Resource::Session(&self.ours.project, session);
            let sees = self.cedars.allows(&who.cedars, "see", uid("Session", index), json!({}));
            self.agree("sees a session", self.allows(who, Action::See, resource), sees);
            for (question, action) in [("stop", Action::Under(Permission::SessionStop)), ("renew", Action::Renew)] {
                let context = json!({ "sees": sees, "holds": who.holds });
                let cedars = self.cedars.allows(&who.cedars, question, uid("Session", index), context);
                self.agree(question, self.allows(who, action, resource), cedars);
            }
        }
    }

    fn of_strangers_and_agents(&self) {
        let knows_password_of = Some(self.ours.apps[0].id);
        let stranger =
            Both { ours: Principal::Stranger { knows_password_of }, cedars: uid("Stranger", 0), holds: Vec::new() };
        self.apps("a stranger opens", &stranger);
        self.permissions(&stranger);
        for index in 0..FEW {
            let name = index.to_string();
            let ours = Principal::Agent(Agent::named(self.ours, &self.ours.project, &name).unwrap());
            let agent = Both { ours, cedars: uid("Agent", index), holds: self.cedars.holds(&uid("Agent", index)) };
            self.permissions(&agent);
            self.apps("an agent opens", &agent);
            self.calls(&agent, self.made.agents[index].ceiling);
            self.secrets(&agent);
        }
    }

    fn of_people(&self, known: &mut Known) {
        for (index, person) in self.ours.people.iter().enumerate() {
            let holds = self.cedars.holds(&uid("Person", index));
            let who = Both { ours: Principal::of_person(person), cedars: uid("Person", index), holds };
            self.permissions(&who);
            self.apps("a person opens", &who);
            known.person_runs.push(self.runs("a person runs", &who, json!({ "holds": who.holds })));
            if person.active {
                self.sessions(&who);
            }
        }
    }

    fn of_tokens(&self, known: &mut Known) {
        for (index, (token, made)) in self.ours.tokens.iter().zip(&self.made.tokens).enumerate() {
            let who = Both { ours: Principal::ProjectToken(token), cedars: uid("Token", index), holds: Vec::new() };
            let context = json!({ "holds": self.cedars.holds(&uid("Person", made.person)) });
            let works = self.cedars.allows(&who.cedars, "work", who.cedars.clone(), context);
            self.agree("a token works", self.ours.at(NOW).lapse(token).is_none(), works);
            known.working_tokens.extend(works.then_some(index));

            let context =
                json!({ "works": works, "person_runs": references("Agent", &known.person_runs[made.person]) });
            known.token_runs.push(self.runs("a token runs", &who, context));
            if works && made.is_for_project {
                self.permissions(&who);
                self.sessions(&who);
            }
        }
    }

    fn of_sessions(&self, known: &mut Known) {
        for (index, (session, made)) in self.ours.sessions.iter().zip(&self.made.sessions).enumerate() {
            let starter_runs = match made.starter {
                Some(Starter::Person(person)) => &known.person_runs[person][..],
                Some(Starter::Token(token)) => &known.token_runs[token],
                None => &[],
            };
            let context = json!({
                "running": references("Session", &known.running_sessions),
                "working": references("Token", &known.working_tokens),
                "starter_runs": references("Agent", starter_runs),
            });
            let is_running = self.cedars.allows(&uid("Session", index), "work", uid("Session", index), context);
            let agent = Agent::of_session(self.ours.at(NOW), session);
            self.agree("a session is running", agent.is_some(), is_running);
            let Some(agent) = agent else { continue };
            known.running_sessions.push(index);

            // It holds what its agent does, whoever started it.
            let holds = self.cedars.holds(&uid("Agent", made.agent));
            let who = Both { ours: Principal::Agent(agent), cedars: uid("Session", index), holds };
            self.permissions(&who);
            self.sessions(&who);
            let person_runs = made.creator.map_or(&[][..], |person| &known.person_runs[person]);
            self.runs("a session runs", &who, json!({ "person_runs": references("Agent", person_runs) }));
        }
    }
}

#[test]
fn policy_agrees_with_the_cedar_model() {
    let rules = include_str!("../../rules.cedar").parse().unwrap();
    let tally = Tally::default();
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, failure_persistence: None, ..Default::default() };
    proptest!(config, |(made in any_account())| {
        let ours = Ours::new(&made);
        let comparison = Comparison { made: &made, ours: &ours, cedars: Cedars::new(&rules, &made), tally: &tally };
        let mut known = Known::default();
        comparison.of_strangers_and_agents();
        comparison.of_people(&mut known);
        comparison.of_tokens(&mut known);
        comparison.of_sessions(&mut known);
    });
    let tally = tally.into_inner();
    assert!(tally.len() == 30 && tally.values().all(|count| *count > 100), "too one-sided: {tally:?}");
}
