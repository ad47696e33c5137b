use beeuni_manifest::{Manifest, Parsed, new_errors, required_permissions};
use policy::Permission::*;
use policy::PermissionSet;
use yaml::Document;

#[test]
fn a_change_needs_the_permission_for_what_it_touches() {
    let before =
        "default_agent: a\nagents: {a: {model: m}, b: }\ntriggers: [{slug: t, prompt: p}, {slug: u}]\nother: 1\n";
    let cases: [(String, &[_]); 10] = [
        (
            "# moved\nother: 2\ntriggers:\n- slug: u\n- {prompt: 'p', slug: t}\nagents:\n  b:\n  \
            a: {<<: {model: m}}\ndefault_agent: a\n"
                .into(),
            &[],
        ),
        (before.replace("model: m", "model: n"), &[AgentWrite]),
        (before.replace("model: m", "model: !secret m"), &[AgentWrite]),
        (before.replace("b: ", "c: "), &[AgentWrite]),
        (before.replace("default_agent: a", "default_agent: b"), &[AgentWrite]),
        (before.replace("prompt: p", "prompt: q"), &[TriggerUpdate]),
        (before.replace("slug: u", "slug: v"), &[TriggerCreate, TriggerDelete]),
        (before.replace("{slug: u}", "{slug: u}, {slug: u, prompt: twin}"), &[TriggerUpdate]),
        (before.replace("{slug: u}", "{slug: u}, nonsense"), &[TriggerCreate]),
        (String::new(), &[AgentWrite, TriggerDelete]),
    ];
    for (after, expected) in cases {
        assert_eq!(
            required_permissions(&Document::parse(before).unwrap(), &Parsed::new(&after).unwrap()),
            PermissionSet::of(expected),
            "{after}"
        );
    }
}

#[test]
fn an_edit_of_an_anchor_is_a_change_of_the_agents_that_use_it() {
    let before = "shared: &s [project.read]\nagents: {a: {beeuni_permissions: *s}}\n";
    let after = before.replace("read", "delete");
    assert_eq!(
        required_permissions(&Document::parse(before).unwrap(), &Parsed::new(&after).unwrap()),
        PermissionSet::of(&[AgentWrite])
    );
}

#[test]
fn an_error_that_only_moved_is_not_new() {
    let issues = |text: &str| Manifest::read(text).unwrap().issues;
    let before = issues("agents: {a: {beeuni_cli: [project.read, bad]}, b: }\n");
    let added = |text| new_errors(&before, &issues(text)).into_iter().map(|issue| issue.path).collect::<Vec<_>>();
    assert_eq!(added("\nagents: {a: {beeuni_permissions: [bad], secret: x}}\n"), [""; 0]);
    assert_eq!(added("agents: {a: {beeuni_cli: [bad, bad]}}\n"), ["agents.a.beeuni_cli[1]"]);
    assert_eq!(added("agents: {a: , b: {beeuni_permissions: [bad]}}\n"), ["agents.b.beeuni_permissions[0]"]);
}
