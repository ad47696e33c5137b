//! A made-up account with one project. Everything in it is named by its index.

use crate::calls::{ENTRIES, SECRETS};
use policy::{AccountRole, AppMode, Bounds, Declared, Grant, Permission, PermissionSet};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use std::ops::Range;

pub const NOW: i64 = 100;
/// Of agents, people, groups, roles and Apps each.
pub const FEW: usize = 3;
/// Of tokens, and of sessions.
const SEVERAL: usize = 5;
const ANY_OF_FEW: Range<usize> = 0..FEW;

#[derive(Debug)]
pub struct Account {
    pub roles: Vec<Role>,
    pub agents: Vec<Agent>,
    pub people: Vec<Person>,
    /// Each gives the role of that index. No subject has two.
    pub memberships: Vec<(Given, usize)>,
    pub apps: Vec<App>,
    pub tokens: Vec<Token>,
    pub sessions: Vec<Session>,
}

#[derive(Debug)]
pub struct Role {
    pub permissions: Vec<Permission>,
    pub bounds: Bounds,
}

#[derive(Debug)]
pub struct Agent {
    pub declared: Declared,
    pub ceiling: Option<usize>,
    pub enabled: bool,
    pub suspended: bool,
    /// No subject has two.
    pub runners: Vec<Given>,
}

#[derive(Debug)]
pub struct Person {
    pub role: AccountRole,
    pub active: bool,
    pub groups: Vec<usize>,
}

#[derive(Debug)]
pub struct App {
    pub mode: AppMode,
    pub owner: usize,
    pub people: Vec<Subject>,
    pub blocked: Vec<usize>,
}

#[derive(Debug)]
pub struct Token {
    pub person: usize,
    pub is_for_project: bool,
    pub agents: Vec<usize>,
    pub expired: bool,
    pub maker: Option<Maker>,
}

#[derive(Clone, Copy, Debug)]
pub enum Maker {
    /// An earlier one.
    Token(usize),
    Revoked,
}

#[derive(Debug)]
pub struct Session {
    pub agent: usize,
    pub private: bool,
    pub expired: bool,
    pub creator: Option<usize>,
    pub acts_for_creator: bool,
    pub starter: Option<Starter>,
    pub source: Option<usize>,
    /// An earlier one.
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Starter {
    Person(usize),
    Token(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Person(usize),
    Group(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Given {
    pub to: Subject,
    pub until: Option<i64>,
}

fn rarely() -> impl Strategy<Value = bool> {
    prop::bool::weighted(0.1)
}

fn some_of_few() -> impl Strategy<Value = Vec<usize>> {
    subsequence(Vec::from_iter(ANY_OF_FEW), 0..=FEW)
}

fn some_subjects(most: usize) -> impl Strategy<Value = Vec<Subject>> {
    subsequence(Vec::from_iter(ANY_OF_FEW.flat_map(|index| [Subject::Person(index), Subject::Group(index)])), 0..=most)
}

fn some_given() -> impl Strategy<Value = Vec<Given>> {
    (some_subjects(2 * FEW), vec(option::weighted(0.3, NOW - 1..NOW + 3), 2 * FEW)).prop_map(|(subjects, expiries)| {
        subjects.into_iter().zip(expiries).map(|(to, until)| Given { to, until }).collect()
    })
}

fn any_grant(names: Vec<String>) -> impl Strategy<Value = Grant> {
    let most = names.len();
    prop_oneof![1 => Just(Grant::All), 4 => subsequence(names, 0..=most).prop_map(Grant::only)]
}

/// The three lists that a manifest and a ceiling both have.
fn any_lists() -> impl Strategy<Value = Bounds> {
    let entries = || Vec::from_iter(ENTRIES.map(String::from));
    let asked = prop_oneof![1 => Just(Grant::All), 19 => subsequence(entries(), 0..3).prop_map(Grant::only)];
    (any_grant(entries()), any_grant(SECRETS.map(|(name, _)| name.into()).into()), asked)
        .prop_map(|(connectors, secrets, ask_first)| Bounds { connectors, secrets, ask_first })
}

fn any_agent() -> impl Strategy<Value = Agent> {
    let permissions = any_grant([PermissionSet::ALL.names(), vec!["project.*".into(), "unknown".into()]].concat());
    let apps = any_grant(ANY_OF_FEW.map(|app| app.to_string()).collect());
    (permissions, apps, any_lists(), option::of(ANY_OF_FEW), rarely(), rarely(), some_given()).prop_map(
        |(permissions, apps, Bounds { connectors, secrets, ask_first }, ceiling, is_off, suspended, runners)| Agent {
            declared: Declared { permissions, apps, connectors, secrets, ask_first },
            ceiling,
            enabled: !is_off,
            suspended,
            runners,
        },
    )
}

fn any_person() -> impl Strategy<Value = Person> {
    let role = prop_oneof![3 => Just(AccountRole::Member), 1 => select(&AccountRole::ALL[..])];
    (role, rarely(), some_of_few()).prop_map(|(role, is_deactivated, groups)| Person {
        role,
        active: !is_deactivated,
        groups,
    })
}

fn any_app() -> impl Strategy<Value = App> {
    (select(&AppMode::ALL[..]), ANY_OF_FEW, some_subjects(2), subsequence(Vec::from_iter(ANY_OF_FEW), 0..2))
        .prop_map(|(mode, owner, people, blocked)| App { mode, owner, people, blocked })
}

fn any_token(index: usize) -> impl Strategy<Value = Token> {
    let maker = prop_oneof![
        5 => Just(None),
        4 => earlier_than(index).prop_map(|earlier| earlier.map(Maker::Token)),
        1 => Just(Some(Maker::Revoked)),
    ];
    (ANY_OF_FEW, any::<bool>(), some_of_few(), rarely(), maker).prop_map(
        |(person, is_for_project, agents, expired, maker)| Token { person, is_for_project, agents, expired, maker },
    )
}

fn any_session(index: usize) -> impl Strategy<Value = Session> {
    let starter = prop_oneof![
        5 => ANY_OF_FEW.prop_map(|person| Some(Starter::Person(person))),
        2 => (0..SEVERAL).prop_map(|token| Some(Starter::Token(token))),
        1 => Just(None),
    ];
    let parent =
        (prop::bool::weighted(0.3), earlier_than(index)).prop_map(|(has_one, earlier)| earlier.filter(|_| has_one));
    let source = option::weighted(0.2, 0..SEVERAL);
    (ANY_OF_FEW, any::<bool>(), rarely(), option::of(ANY_OF_FEW), any::<bool>(), starter, source, parent).prop_map(
        |(agent, private, expired, creator, acts_for_creator, starter, source, parent)| Session {
            agent,
            private,
            expired,
            creator,
            acts_for_creator,
            starter,
            source,
            parent,
        },
    )
}

fn earlier_than(index: usize) -> impl Strategy<Value = Option<usize>> {
    (0..SEVERAL).prop_map(move |pick| pick.checked_rem(index))
}

pub fn any_account() -> impl Strategy<Value = Account> {
    // Most roles start sessions, so that enough of those are running.
    let permissions =
        (subsequence(&Permission::ALL[1..], 0..34), option::weighted(0.7, Just(Permission::SessionStart)))
            .prop_map(|(more, starts)| more.into_iter().chain(starts).chain([Permission::Read]).collect());
    let role = (permissions, any_lists()).prop_map(|(permissions, bounds)| Role { permissions, bounds });
    let memberships =
        (some_given(), vec(ANY_OF_FEW, 2 * FEW)).prop_map(|(given, roles)| given.into_iter().zip(roles).collect());
    let tokens = Vec::from_iter((0..SEVERAL).map(any_token));
    let sessions = Vec::from_iter((0..SEVERAL).map(any_session));
    (vec(role, FEW), vec(any_agent(), FEW), vec(any_person(), FEW), memberships, vec(any_app(), FEW), tokens, sessions)
        .prop_map(|(roles, agents, people, memberships, apps, tokens, sessions)| Account {
            roles,
            agents,
            people,
            memberships,
            apps,
            tokens,
            sessions,
        })
}
