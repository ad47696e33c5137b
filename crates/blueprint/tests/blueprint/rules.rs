use super::*;

/// `text` has exactly these errors, each a path and some of its words.
#[track_caller]
fn check(text: &str, expected: &[(&str, &str)]) {
    let errors: Vec<_> = read(text).issues.into_iter().filter(|issue| issue.is_error()).collect();
    let is_as_expected =
        errors.iter().zip(expected).all(|(issue, (path, words))| issue.path == *path && issue.message.contains(words));
    assert!(errors.len() == expected.len() && is_as_expected, "{text}\n{errors:#?}");
}

#[track_caller]
fn check_more(more: &str, expected: &[(&str, &str)]) {
    check(&format!("{LEAST}{more}"), expected);
}

#[test]
fn the_examples_are_valid_however_they_are_saved() {
    let clean = read(EXAMPLE);
    assert_eq!((clean.issues.len(), clean.blueprint.settings.schema.len()), (0, 5));
    assert_eq!(read(&format!("\u{feff}---\r\n{}", EXAMPLE.replace('\n', "\r\n"))).blueprint, clean.blueprint);
    check(include_str!("../../../../examples/blueprints/adapter/caldera.agent.yaml"), &[]);
    assert_eq!(read(LEAST).blueprint.version, "1.0");
}

#[test]
fn every_issue_comes_in_one_run_with_its_line_and_column() {
    let issues =
        read("version: 1\nsecret: []\nruntime:\n  type: proces\n  comand: [a]\nlogs: [{name: a, path: ../a, x: 1}]\n")
            .issues;
    let places: Vec<_> = issues.iter().map(|issue| (issue.path.as_str(), issue.line, issue.column)).collect();
    assert_eq!(
        places,
        [
            ("name", 1, 1),
            ("secret", 2, 1),
            ("runtime.type", 4, 9),
            ("runtime.comand", 5, 3),
            ("logs[0].path", 6, 24),
            ("logs[0].x", 6, 30)
        ]
    );
    assert_eq!(issues[1].message, "`secret` is an unknown field. Did you mean `secrets`?");
    check("", &[("", "empty")]);
    check("- a", &[("", "must be a mapping")]);
    check_more("name: b", &[("", "name")]);
}

#[test]
fn a_path_stays_plain_and_inside() {
    let long = "a".repeat(201);
    for bad in [
        "''",
        "/a",
        "C:/a",
        "c:a",
        r"a\b",
        "..",
        "a/../b",
        ".",
        "./a",
        "a//b",
        "a//",
        r#""a\0""#,
        ".caldera",
        ".CALDERA/x",
        &long,
    ] {
        check_more(&format!("state:\n- {bad}"), &[("state[0]", "")]);
    }
    check_more(&format!("state: [a/, b/c, a/.caldera, ..a, {}]\nmcp: one.json", &long[1..]), &[]);
    check_more(
        "state: [a/, a, caldera.agent.yaml]\nmcp: [a, /b]",
        &[("state[1]", "repeats"), ("state[2]", "manifest"), ("mcp[1]", "relative")],
    );
    let found = Reading::new(format!("{LEAST}instructions: [gone, out]").as_bytes(), &|path| {
        if path == "out" { Presence::Outside } else { Presence::Missing }
    });
    assert_eq!(found.issues.iter().map(|issue| issue.is_error()).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn each_runtime_has_its_own_fields() {
    let with = |runtime: &str| format!("name: a\nversion: b\nruntime: {{{runtime}}}\n");
    check(&with("type: process, command: [a, 5], workdir: ."), &[]);
    check(
        &with("type: process, command: a b, workdir: /a, file: a"),
        &[("runtime.command", "no shell"), ("runtime.workdir", "relative"), ("runtime.file", "not a field")],
    );
    check(&with("type: process, command: []"), &[("runtime.command", "program")]);
    check(&with("type: compose"), &[("runtime.file", "required")]);
    assert!(read(&with("type: compose, file: compose.yaml")).issues[0].message.contains("untested"));
    check(&with("type: adapter, command: [a], timeout_seconds: 0"), &[("runtime.timeout_seconds", "from 1")]);
    let adapter = with("type: adapter, command: [a], workdir: /opt/a, timeout_seconds: 5");
    check(&adapter, &[]);
    for name in ["status", "logs", "state", "secrets", "bindings", "instructions", "mcp"] {
        check(&format!("{adapter}{name}:"), &[(name, "adapter")]);
    }
}

#[test]
fn settings_and_their_defaults_must_fit() {
    let setting = |fields: &str, defaults: &str, expected: &[(&str, &str)]| {
        check_more(&format!("settings: {{schema: [{{{fields}}}], defaults: {{{defaults}}}}}"), expected);
    };
    let number = "key: a, label: A, type: number";
    setting(&format!("{number}, step: 0.1, unit: {0}, help: {0}, group: {0}", "x".repeat(400)), "a: 0.3", &[]);
    setting(
        &format!("{number}, min: 1, step: 5"),
        "a: 5, b: 1",
        &[("settings.defaults.a", "steps of 5, from 1"), ("settings.defaults.b", "no declared")],
    );
    setting(
        &format!("{number}, min: 2, max: 1, step: 0"),
        "a: '2'",
        &[
            ("settings.schema[0].max", "below"),
            ("settings.schema[0].step", "above 0"),
            ("settings.defaults.a", "without quotes"),
        ],
    );
    setting(
        &format!("key: A, label: {}, type: text, min: 1", "x".repeat(81)),
        "",
        &[
            ("settings.schema[0].key", "lower-case"),
            ("settings.schema[0].label", "80"),
            ("settings.schema[0].min", "only for"),
        ],
    );
    setting("key: a, label: A, type: select", "", &[("settings.schema[0].options", "required")]);
    setting(
        "key: a, label: A, type: select, options: [{value: x, label: X}]",
        "a: y",
        &[("settings.defaults.a", "one of `x`")],
    );
    setting(
        "key: a, label: A, type: boolean}, {key: a, label: B, type: text",
        "a: yes",
        &[("settings.schema[1].key", "repeats"), ("settings.defaults.a", "`true`")],
    );
}

#[test]
fn secrets_bindings_controls_and_logs_are_distinct_and_known() {
    check_more(
        "secrets: [{name: A, purpose: P, value: v}, {name: A, purpose: P}, {name: CALDERA_A, purpose: P}, {name: a}]",
        &[
            ("secrets[0].value", "unknown"),
            ("secrets[1].name", "repeats"),
            ("secrets[2].name", "CALDERA_"),
            ("secrets[3].purpose", "required"),
            ("secrets[3].name", "upper-case"),
        ],
    );
    check_more(
        "bindings: [{product: tecto, role: admin, scopes: []}, {product: tecto, role: guest, scopes: [admin:read, \
         admin:read, all]}]",
        &[
            ("bindings[0].role", "one of"),
            ("bindings[0].scopes", "1 to 4"),
            ("bindings[1].product", "repeats"),
            ("bindings[1].scopes[1]", "repeats"),
            ("bindings[1].scopes[2]", "one of"),
        ],
    );
    check_more(
        "controls: [run-now]\nlogs: [{name: a, path: a}, {name: a, path: b}]",
        &[("controls[0]", "Did you mean `run_now`?"), ("logs[1].name", "repeats")],
    );
    check_more(&format!("instructions: [{}]", "a,".repeat(1_001)), &[("instructions", "more than 1000")]);
}

#[test]
fn a_required_secret_a_further_scope_and_a_higher_role_are_asked_for_anew() {
    let before = read(EXAMPLE).blueprint;
    let asked = |from: &str, to: &str| {
        let after = read(&EXAMPLE.replace(from, to)).blueprint;
        [(&after, &before), (&before, &after)]
            .map(|(new, old)| (new.asks_beyond(old).0.len(), new.asks_beyond(old).1.len()))
    };
    assert_eq!(asked("optional: true", "optional: false"), [(1, 0), (0, 0)]);
    assert_eq!(asked("content:read", "content:read, admin:write"), [(0, 1), (0, 0)]);
    assert_eq!(asked("role: member", "role: guest"), [(0, 0), (0, 1)]);
}
