//! The exact bytes of each kind of edit.

use crate::{edited, only};
use beeuni_manifest::{Edit, Parsed};
use policy::{Grant, GrantKind};
use yaml::Document;

fn apps(wanted: Grant) -> Edit {
    Edit::ChangeAgent { description: None, enabled: None, agent: "a".into(), grants: vec![(GrantKind::Apps, wanted)] }
}

/// Each case also holds with CRLF and a byte-order mark.
#[track_caller]
fn check(edit: &Edit, before: &str, after: &str) {
    assert_eq!(edited(before, edit), after);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    if before.contains('\n') {
        assert_eq!(edited(&windows(before), edit), windows(after));
    }
}

/// For what stands after `  a:`.
#[track_caller]
fn check_agent(edit: &Edit, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        check(edit, &format!("agents:\n  a:{before}\n  z: # last\n"), &format!("agents:\n  a:{after}\n  z: # last\n"));
    }
}

#[test]
fn adding_follows_the_style_of_the_list() {
    check_agent(
        &apps(only(&["y", "x"])),
        &[
            ("\n    apps: [ 'x' ]", "\n    apps: [ 'x', 'y' ]"),
            (
                "\n    apps:\n      - \"x\" # why\n    # next",
                "\n    apps:\n      - \"x\" # why\n      - \"y\"\n    # next",
            ),
            ("\n    apps:\n    -   x", "\n    apps:\n    -   x\n    -   \"y\""),
            ("\n    apps: [\n      'x', # why\n    ]", "\n    apps: [\n      'x', # why\n      'y',\n    ]"),
            ("\n    apps: [\n      'x' # why\n    ]", "\n    apps: [\n      'x', # why\n      'y'\n    ]"),
        ],
    );
    check_agent(
        &apps(only(&["x", "w"])),
        &[("\n    apps: [x] # why", "\n    apps: [x, w] # why"), ("\n    apps: []", "\n    apps: [x, w]")],
    );
}

#[test]
fn removing_keeps_the_order_and_the_comments_of_what_stays() {
    check_agent(
        &apps(only(&["r", "p"])),
        &[
            ("\n    apps: [p, q, r]", "\n    apps: [p, r]"),
            ("\n    apps: [ q, p, r, s, t ]", "\n    apps: [ p, r ]"),
            (
                "\n    apps:\n      - p\n      # above\n      - q # beside\n      - r\n      - s",
                "\n    apps:\n      - p\n      - r",
            ),
            (
                "\n    apps:\n      # - old\n      - q\n      # of p\n      - p\n      - r",
                "\n    apps:\n      # - old\n      # of p\n      - p\n      - r",
            ),
            (
                "\n    apps: [\n      q, # of q\n      p, # of p\n      r\n    ]",
                "\n    apps: [\n      p, # of p\n      r\n    ]",
            ),
            (
                "\n    apps: [\n      p,\n      r, # stays\n      s\n    ]",
                "\n    apps: [\n      p,\n      r # stays\n    ]",
            ),
            ("\n    apps:\n    - q\n    -\n    - {bad: entry}", "\n    apps:\n    - r\n    - p"),
        ],
    );
    check(&apps(only(&["p"])), "agents:\n  a:\n    apps:\n    - p\n    - q", "agents:\n  a:\n    apps:\n    - p");
}

#[test]
fn a_word_replaces_a_list_and_a_list_a_word() {
    check_agent(
        &apps(Grant::All),
        &[
            ("\n    apps: [p] # why", "\n    apps: all # why"),
            ("\n    apps: # top\n    - p # one\n    - q\n    model: m", "\n    apps: all # top\n    model: m"),
            ("\n    apps: [p, # one\n      q]", "\n    apps: all"),
            ("\n    apps:   # none yet", "\n    apps: all   # none yet"),
        ],
    );
    check_agent(
        &apps(only(&["p"])),
        &[
            ("\n    apps: \"*\"", "\n    apps: [p]"),
            ("\n    apps: oops", "\n    apps: [p]"),
            ("\n    apps: >\n      all", "\n    apps: [p]"),
        ],
    );
    check_agent(
        &apps(Grant::NONE),
        &[("\n    apps:\n      - p", "\n    apps: []"), ("\n    apps: ALL", "\n    apps: []")],
    );
}

#[test]
fn a_missing_key_is_added_to_any_kind_of_agent() {
    check_agent(
        &apps(only(&["p"])),
        &[
            ("", "\n    apps: [p]"),
            (" ~ # soon", " # soon\n    apps: [p]"),
            (" {}", "\n    apps: [p]"),
            (" { model: m }", " { model: m, apps: [p] }"),
            ("\n      prompt: |\n        # text\n", "\n      prompt: |\n        # text\n      apps: [p]\n"),
            ("\n    prompt: |+\n      text\n", "\n    prompt: |+\n      text\n\n    apps: [p]"),
        ],
    );
    check(
        &apps(only(&["p"])),
        r#"{"agents": {"a": {"model": "m"}}}"#,
        r#"{"agents": {"a": {"model": "m", "apps": ["p"]}}}"#,
    );
    check(&apps(only(&["p"])), "agents: {a, b}", "agents: {a: {apps: [p]}, b}");
}

#[test]
fn an_edit_that_changes_nothing_changes_no_byte() {
    for (wanted, written) in [
        (Grant::All, "'*'"),
        (Grant::All, "[p, '*']"),
        (Grant::NONE, "none"),
        (Grant::NONE, ""),
        (only(&["q", "p"]), "[p, q, p]"),
    ] {
        let agent = format!("\n    apps: {written}");
        check_agent(&apps(wanted), &[(&agent, &agent)]);
    }
    check_agent(&apps(Grant::NONE), &[("", "")]);
}

#[test]
fn those_who_share_a_value_keep_it() {
    let edit = apps(only(&["p", "q"]));
    check(
        &edit,
        "agents:\n  b: {apps: &l [p]}\n  a:\n    apps: *l # shared\n",
        "agents:\n  b: {apps: &l [p]}\n  a:\n    apps: [p, q] # shared\n",
    );
    check(
        &edit,
        "agents:\n  a:\n    apps: &l\n      - p\n  b: {apps: *l}\n  c: {apps: *l}\n",
        "agents:\n  a:\n    apps:\n      - p\n      - q\n  b: {apps: &l [p]}\n  c: {apps: *l}\n",
    );
    check(
        &edit,
        "d: &d {apps: [p]}\nagents:\n  a:\n    <<: *d\n",
        "d: &d {apps: [p]}\nagents:\n  a:\n    <<: *d\n    apps: [p, q]\n",
    );
    check(
        &edit,
        "agents:\n  b: &b {model: m}\n  a: *b\n",
        "agents:\n  b: &b {model: m}\n  a:\n    <<: *b\n    apps: [p, q]\n",
    );
    check(
        &edit,
        "agents:\n  a: &a\n    n: 1\n  b:\n    <<: *a\n",
        "agents:\n  a:\n    n: 1\n    apps: [p, q]\n  b:\n    <<: &a {n: 1}\n",
    );
}

#[test]
fn an_edit_of_the_permissions_leaves_only_the_new_key() {
    check_agent(
        &Edit::ChangeAgent {
            description: None,
            enabled: None,
            agent: "a".into(),
            grants: vec![(GrantKind::Permissions, only(&["project.write"]))],
        },
        &[
            ("\n    beeuni_cli: # old\n    - project.read", "\n    beeuni_permissions: # old\n    - project.write"),
            (
                "\n    beeuni_cli: all # old\n    beeuni_permissions: [project.write]",
                "\n    beeuni_permissions: [project.write]",
            ),
            ("\n    <<: {model: m, beeuni_cli: []}", "\n    model: m\n    beeuni_permissions: [project.write]"),
        ],
    );
}

#[test]
fn an_agent_is_added_in_the_style_of_the_file() {
    let add =
        |description: Option<&str>| Edit::AddAgent { name: "new".into(), description: description.map(Into::into) };
    check(&add(None), "", "agents:\n  new:\n    beeuni_permissions: []\n");
    check(&add(None), "# Ours\n", "# Ours\nagents:\n  new:\n    beeuni_permissions: []\n");
    check(&add(None), "agents: {}\nx: 1\n", "agents:\n  new:\n    beeuni_permissions: []\nx: 1\n");
    check(
        &add(Some("Reads: mail # all")),
        "agents:\n    a:\n\n    b:\n        # its own\n\n# Triggers\ntriggers:\n",
        "agents:\n    a:\n\n    b:\n        # its own\n\n    new:\n        \
         description: \"Reads: mail # all\"\n        beeuni_permissions: []\n\n# Triggers\ntriggers:\n",
    );
}

#[test]
fn an_agent_is_removed_with_its_own_lines_only() {
    let remove = Edit::RemoveAgent { name: "a".into() };
    check(
        &remove,
        "agents:\n  b:\n\n  a: # mine\n    apps: &l [p]\n    # mine too\n\n  # about c\n  c: {apps: *l}\n",
        "agents:\n  b:\n\n  # about c\n  c: {apps: &l [p]}\n",
    );
    let set_aside = "agents:\n  # old:\n  #   secrets: [X]\n";
    check(&remove, &format!("{set_aside}  # Note: of a\n  a:\n  b:\n"), &format!("{set_aside}  b:\n"));
    check(&remove, "default_agent: a # was\nagents: {b: , a: {model: m}}\n", "agents: {b: }\n");
    check(
        &remove,
        "# The file.\ndefault_agent: a\nagents:\n  b:\n\n  # about a\n  a:\n\n  c:\n",
        "# The file.\nagents:\n  b:\n\n  c:\n",
    );
    check(
        &Edit::MakeDefault { name: "a".into() },
        "default_agent: 'b' # why\nagents: {a: , b: }\n",
        "default_agent: 'a' # why\nagents: {a: , b: }\n",
    );
}

#[test]
fn a_result_that_changed_anything_else_is_not_proven() {
    let before = Document::parse("agents: {a: {apps: []}, b: {model: 1}}").unwrap();
    let is_proven = |after| apps(only(&["p"])).prove(&before, &Parsed::new(after).unwrap()).is_ok();
    assert!(is_proven("agents: {a: {apps: [p]}, b: {model: 1}}"));
    for wrong in [
        "agents: {a: {apps: [q]}, b: {model: 1}}",
        "agents: {a: {apps: [p]}, b: {model: '1'}}",
        "agents: {a: {apps: [p], x: }, b: {model: 1}}",
        "agents: {a: {apps: [p]}}",
    ] {
        assert!(!is_proven(wrong), "{wrong}");
    }
}

#[test]
fn typed_text_gets_the_files_line_ends_back() {
    let original = "\u{feff}a: 1\r\nb: 2\nc: 3\r\n";
    assert_eq!(yaml::restore_line_ends(original, "a: 1\r\nb: 2\r\nc: 3\r\n"), original);
    assert_eq!(yaml::restore_line_ends(original, "a: 9\r\nb: 2\r\nc: 3\r\nd: 4"), "\u{feff}a: 9\r\nb: 2\nc: 3\r\nd: 4");
    assert_eq!(yaml::restore_line_ends("", "a: 1\r\n"), "a: 1\n");
}

#[test]
fn a_rename_changes_the_key_the_default_and_the_triggers_and_nothing_else() {
    let rename = Edit::RenameAgent { name: "a".into(), to: "007".into() };
    for (before, after) in [
        (
            "default_agent: a # a\nagents:\n  'a': &x {description: a} # a\n  b: *x\ntriggers:\n  \
             - {slug: a, agent: \"a\"}\n  - {agent: b}\n",
            "default_agent: \"007\" # a\nagents:\n  '007': &x {description: a} # a\n  b: *x\ntriggers:\n  \
             - {slug: a, agent: \"007\"}\n  - {agent: b}\n",
        ),
        (
            "agents: {a: }\nshared: &t {agent: a}\ntriggers: [{slug: x, agent: &n a}, {slug: y, agent: *n}]\n",
            "agents: {\"007\": }\nshared: &t {agent: a}\n\
             triggers: [{slug: x, agent: &n \"007\"}, {slug: y, agent: *n}]\n",
        ),
    ] {
        check(&rename, before, after);
    }
    let entangled = Document::parse("agents: {a: , b: {description: &n a}}\ndefault_agent: *n\n").unwrap();
    let text = rename.apply(&entangled).unwrap();
    assert!(rename.prove(&entangled, &Parsed::new(&text).unwrap()).is_err(), "{text}");
}

#[test]
fn a_second_parser_confirms_an_entry_wherever_it_stands() {
    for text in [
        "a:\n  b: [x, 'y z']\n  c: 1\n",
        "a:\n  b:\n  - x # why\n  - \"y\"\nc: 1\n",
        "a: {\"b\":[x,\n  y], c: 1}\n",
        "\u{feff}a:\r\n    b: >-\r\n      one\r\n      two\r\n",
        "a: {é: 1, b: !!str true}",
    ] {
        assert!(yaml::Document::parse(text).unwrap().is_confirmed(&["a", "b"]), "{text}");
    }
    // To YAML 1.1, which serde_yaml's parser follows in this, U+2028 ends a comment.
    let read_differently = "a:\n  b:\n  - x # no\u{2028}  - y\n  - z\n";
    assert!(!yaml::Document::parse(read_differently).unwrap().is_confirmed(&["a", "b"]));
}
