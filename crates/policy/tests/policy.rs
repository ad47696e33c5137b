#![cfg(test)]

use beeuni_policy::Permission::*;
use beeuni_policy::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn any_set() -> impl Strategy<Value = PermissionSet> {
    proptest::sample::subsequence(Permission::ALL, 0..=34).prop_map(PermissionSet::from_iter)
}

/// The rule, written a second time as plainly as it reads.
fn naive_verdict(declared: &[&str], ceiling: Option<&[&str]>, asked: &str) -> Result<(), AgentDenial> {
    let lists = |list: &[&str]| {
        list.contains(&asked) || asked == "project.backend.read" && list.contains(&"project.backend.write")
    };
    match asked {
        "project.credentials.issue" => Err(AgentDenial::HumanOnly),
        "project.read" => Ok(()),
        _ if !lists(declared) => Err(AgentDenial::NotDeclared { also_outside_ceiling: !ceiling.is_none_or(lists) }),
        _ if !ceiling.is_none_or(lists) => Err(AgentDenial::OutsideCeiling),
        _ => Ok(()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 1_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_ceiling_never_adds_a_permission(declared in any_set(), ceiling in any_set(), more in any_set()) {
        let under = |ceiling| AgentPermissions::new(declared, ceiling).effective();
        prop_assert_eq!(under(Some(ceiling)) - under(None), PermissionSet::NONE);
        prop_assert_eq!(under(Some(ceiling)) - under(Some(ceiling | more)), PermissionSet::NONE);
        prop_assert_eq!(under(Some(ceiling)) - declared.with_included().with(Read), PermissionSet::NONE);
    }

    #[test]
    fn no_agent_ever_issues_credentials(declared in any_set(), ceiling in proptest::option::of(any_set())) {
        let listed = Grant::only(declared.with(CredentialsIssue).names()).as_permissions();
        for declared in [declared.with(CredentialsIssue), listed, Grant::All.as_permissions()] {
            let agent = AgentPermissions::new(declared, ceiling.map(|role| role.with(CredentialsIssue)));
            prop_assert!(!agent.effective().contains(CredentialsIssue));
            prop_assert_eq!(agent.decide(CredentialsIssue), Err(AgentDenial::HumanOnly));
        }
    }

    #[test]
    fn decisions_agree_with_the_rule_as_written(declared in any_set(), ceiling in proptest::option::of(any_set())) {
        let names = |set: PermissionSet| set.iter().map(Permission::name).collect::<Vec<_>>();
        let agent = AgentPermissions::new(declared, ceiling);
        for &asked in Permission::ALL {
            let expected = naive_verdict(&names(declared), ceiling.map(names).as_deref(), asked.name());
            prop_assert_eq!(agent.decide(asked), expected);
            prop_assert_eq!(agent.effective().contains(asked), expected.is_ok());
            prop_assert_eq!(agent.blocked().contains(asked), expected == Err(AgentDenial::OutsideCeiling));
        }
    }

    #[test]
    fn completing_a_role_twice_adds_nothing(picked in any_set()) {
        let role = complete_custom_role(picked);
        prop_assert_eq!(picked - role, PermissionSet::NONE);
        prop_assert_eq!(complete_custom_role(role), role);
    }
}

#[test]
fn the_manual_has_the_table_of_role_by_permission() {
    let word = |holds| if holds { "yes" } else { "no" };
    let row = |&permission: &Permission| {
        let [member, manager] = BuiltInRole::ALL.map(|role| word(role.permissions.contains(permission)));
        let agents = word(Grant::All.as_permissions().contains(permission));
        let risk = word(permission.is_high_risk());
        format!("| `{permission}` | {} | {member} | {manager} | {agents} | {risk} |\n", permission.meaning())
    };
    let table: String = Permission::ALL.iter().map(row).collect();
    assert_eq!(Permission::ALL.len(), 34);
    assert!(
        include_str!("../../../docs/permissions.md").contains(&format!("--- |\n{table}\n")),
        "the code says:\n{table}"
    );
}

#[test]
fn a_custom_role_is_completed_but_a_manifest_is_not() {
    let completed = |picked| complete_custom_role(PermissionSet::of(&[picked])) - PermissionSet::of(&[picked]);
    assert_eq!(completed(AppRead), PermissionSet::of(&[Read, BackendRead]));
    assert_eq!(completed(AppWrite), PermissionSet::of(&[Read, BackendRead, BackendWrite]));
    assert_eq!(
        completed(GitopsMerge),
        PermissionSet::of(&[Read, AgentWrite, TriggerCreate, TriggerUpdate, TriggerDelete])
    );

    let declared = PermissionSet::of(&[AppRead, AppWrite, GitopsMerge]);
    assert_eq!(AgentPermissions::new(declared, None).effective(), declared.with(Read));
}

#[test]
fn a_person_holds_the_union_of_their_current_roles() {
    let role = |permission, expires_at| Membership { role: PermissionSet::of(&[Read, permission]), expires_at };
    let held = |account_role, now| {
        PersonPermissions::new(account_role, [role(FileRead, None), role(Delete, Some(10))], now).held()
    };
    assert_eq!(held(Some(AccountRole::Member), 9), PermissionSet::of(&[Read, FileRead, Delete]));
    assert_eq!(held(Some(AccountRole::Member), 10), PermissionSet::of(&[Read, FileRead]));
    assert_eq!(held(Some(AccountRole::Admin), 10), PermissionSet::ALL);
    assert_eq!(held(None, 9), PermissionSet::NONE);
}

#[test]
fn a_change_lists_effective_gains_and_losses() {
    let only = |names: &[&str]| Grant::only(names.iter().map(|name| name.to_string()).collect());
    let old = Declared {
        permissions: only(&["project.file.read"]),
        connectors: Grant::All,
        secrets: only(&["A"]),
        ..Declared::default()
    };
    let new = Declared {
        permissions: only(&["project.app.read", "project.delete"]),
        connectors: only(&["c"]),
        secrets: Grant::All,
        ..Declared::default()
    };
    let side = |declared, enabled| Some(Access::new(declared, Some(BuiltInRole::MEMBER.permissions), enabled));
    let labels = |items: &[Item]| items.iter().map(Item::label).collect::<Vec<_>>();

    let change = AccessChange::between("a", side(&old, true), side(&new, true)).unwrap();
    assert_eq!(labels(&change.gains), ["project.app.read", "every secret"]);
    assert_eq!(labels(&change.losses), ["project.file.read", "every connector"]);
    assert_eq!(change.blocked, PermissionSet::of(&[Delete]));

    let switched_on = AccessChange::between("a", side(&old, false), side(&old, true)).unwrap();
    assert_eq!(labels(&switched_on.gains), ["project.read", "project.file.read", "every connector", "secret A"]);
    assert_eq!(AccessChange::between("a", side(&old, true), side(&old, true)), None);
}

#[test]
fn the_manual_has_the_table_of_app_mode_by_caller() {
    let agent = |permissions: &[Permission], apps: Grant, ceiling, enabled, is_blocked| {
        let declared =
            Declared { permissions: Grant::only(PermissionSet::of(permissions).names()), apps, ..Declared::default() };
        AppMode::ALL
            .map(|mode| AppGate { mode, is_blocked }.admit(Access::new(&declared, ceiling, enabled), "app").is_ok())
    };
    let person = |account_role, role: &[Permission], is_owner, is_listed| {
        let permissions = PersonPermissions::new(
            Some(account_role),
            [Membership { role: PermissionSet::of(role), expires_at: None }],
            0,
        );
        AppMode::ALL.map(|mode| mode.admit_person(Some(AppVisitor { permissions, is_owner, is_listed }), false).is_ok())
    };
    let lists = |slug: &str| Grant::only(vec![slug.into()]);
    let member = AccountRole::Member;
    let rows = [
        ("Agent with `app.read` that lists it", agent(&[AppRead], lists("app"), None, true, false)),
        ("Agent with `app.read` and `apps: all`", agent(&[AppRead], Grant::All, None, true, false)),
        ("Agent with `app.read` that doesn't list it", agent(&[AppRead], lists("other"), None, true, false)),
        ("Agent that lists it, without `app.read`", agent(&[AppWrite], lists("app"), None, true, false)),
        (
            "Agent that lists it, with `app.read` outside its ceiling",
            agent(&[AppRead], lists("app"), Some(PermissionSet::NONE), true, false),
        ),
        ("Agent that lists it, and is blocked", agent(&[AppRead], lists("app"), None, true, true)),
        ("Agent that lists it, and is off or suspended", agent(&[AppRead], lists("app"), None, false, false)),
        ("Its owner, with `app.read`", person(member, &[Read, AppRead], true, false)),
        ("Its owner, without `app.read`", person(member, &[Read], true, true)),
        ("Person with `app.read` who is picked, directly or by group", person(member, &[Read, AppRead], false, true)),
        ("Any other person with `app.read`, an admin too", person(AccountRole::Admin, &[], false, false)),
        ("Person outside the project", person(member, &[], false, true)),
        ("Nobody signed in", AppMode::ALL.map(|mode| mode.admit_person(None, false).is_ok())),
        ("Anyone with its password", AppMode::ALL.map(|mode| mode.admit_person(None, true).is_ok())),
    ];
    let table: String = rows
        .map(|(caller, admitted)| {
            format!("| {caller} | {} |\n", admitted.map(|yes| if yes { "yes" } else { "no" }).join(" | "))
        })
        .concat();
    assert!(include_str!("../../../docs/apps.md").contains(&format!("--- |\n{table}\n")), "the code says:\n{table}");
}

#[test]
fn a_list_of_any_length_covers_just_its_names_and_keeps_their_order() {
    for length in [0, 1, 16, 17, 500] {
        let names = Vec::from_iter((0..length).rev().map(|index| (index * 2).to_string()));
        let grant = Grant::only(names.clone());
        assert_eq!(grant.listed(), names);
        (0..1_100)
            .for_each(|number| assert_eq!(grant.covers(&number.to_string()), number % 2 == 0 && number < length * 2));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_name_in_the_log_is_written_back_as_it_was_read(
        text in "(account|project\\.read|(user|agent|app|token|session|change_request|other):[-+/:*0a-f]{0,17})"
    ) {
        prop_assert_eq!(ResourceName::parse(&text).to_string(), text);
    }
}

#[test]
fn an_actor_is_read_back_as_it_was_written() {
    for actor in [
        Actor::Anonymous,
        Actor::Operator,
        Actor::User("a@example.com".into()),
        Actor::Agent("a".into()),
        Actor::AgentFromElsewhere { project: "p".into(), name: "a".into() },
        Actor::ProjectToken(CredentialId::from_raw(7)),
    ] {
        assert_eq!(Actor::parse(&actor.to_string()), Some(actor));
    }
}

fn any_grant() -> impl Strategy<Value = Grant> {
    let list = proptest::sample::subsequence(&["a", "b", "c", "d"], 0..=4);
    let only = list.prop_map(|names| Grant::only(names.into_iter().map(Into::into).collect()));
    prop_oneof![1 => Just(Grant::All), 4 => only]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 2_000,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn an_edit_of_a_grant_keeps_its_own_ticks_and_gives_back_nothing_that_another_took(
        base in any_grant(), edited in any_grant(), present in any_grant()
    ) {
        let merged = present.with_edit(&base, &edited);
        for name in ["a", "b", "c", "d", "never listed"] {
            let has_chosen_all = edited == Grant::All && base != Grant::All;
            if has_chosen_all || base.covers(name) != edited.covers(name) {
                prop_assert_eq!(merged.covers(name), edited.covers(name), "{}", name);
            } else if present == Grant::All {
                prop_assert!(merged.covers(name) || !edited.covers(name), "{}", name);
            } else {
                prop_assert_eq!(merged.covers(name), present.covers(name), "{}", name);
            }
        }
    }
}
