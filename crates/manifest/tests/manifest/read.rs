use crate::only;
use beeuni_manifest::{Agent, Manifest, Schedule};
use policy::{Grant, Permission};

const EXAMPLE: &str = include_str!("../../../../examples/beeuni.yaml");

/// Reads one agent's lines, which begin on line 3, and checks each issue as `line:column severity path: message`.
#[track_caller]
fn agent(lines: &str, issues: &[&str]) -> Agent {
    let text = format!("agents:\n  a:\n{}", lines.lines().map(|line| format!("    {line}\n")).collect::<String>());
    check(&text, issues).agents.swap_remove("a").unwrap()
}

#[track_caller]
fn check(text: &str, expected: &[&str]) -> Manifest {
    let manifest = Manifest::read_or_nothing(text.as_bytes());
    let found: Vec<_> = manifest
        .issues
        .iter()
        .map(|issue| format!("{}:{} {:?} {}: {}", issue.line, issue.column, issue.severity, issue.path, issue.message))
        .collect();
    let fits = |(found, expected): (&String, &&str)| expected.split(" … ").all(|part| found.contains(part));
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "for:\n{text}\nfound {found:#?}");
    manifest
}

#[test]
fn a_grant_is_a_list_everything_or_nothing() {
    for everything in ["all", "ALL", "'All'", "\"*\"", "[x, \"*\"]"] {
        assert_eq!(agent(&format!("connectors: {everything}"), &[]).declared.connectors, Grant::All);
    }
    for nothing in ["", "~", "null", "[]", "none", "None"] {
        assert_eq!(agent(&format!("secrets: {nothing}"), &[]).declared.secrets, Grant::NONE);
    }
    assert_eq!(agent("apps: [b, a, b, 007]", &[]).declared.apps, only(&["b", "a", "007"]));
}

#[test]
fn any_other_scalar_is_an_error_and_grants_nothing() {
    for other in ["project.file.read", "true", "1", "\"\"", "{project.delete: true}", "everything"] {
        let read = agent(
            &format!("beeuni_permissions: {other}"),
            &["3:25 Error agents.a.beeuni_permissions … grants nothing"],
        );
        assert_eq!(read.declared.permissions, Grant::NONE);
    }
}

#[test]
fn everything_includes_the_dangerous_permissions_but_no_credentials() {
    let all = agent("beeuni_permissions: all", &[]).declared.permissions.as_permissions();
    assert!(
        all.contains(Permission::MembersManage)
            && all.contains(Permission::Delete)
            && !all.contains(Permission::CredentialsIssue)
    );
}

#[test]
fn an_entry_that_cannot_be_granted_is_ignored_while_the_rest_applies() {
    let read = agent(
        "beeuni_permissions:\n- project.file.raed\n- project.file.*\n- project.credentials.issue\n- app.read\n\
         - all\n- project.app.read\n-\n- {a: b}",
        &[
            "4:7 Error agents.a.beeuni_permissions[0] … Did you mean `project.file.read`?",
            "5:7 Error … List `project.file.read`, `project.file.write`",
            "6:7 Error … for people only",
            "7:7 Error … Did you mean `project.app.read`?",
            "8:7 Error … in place of the list",
            "10: … empty",
            "11:7 Error",
        ],
    );
    assert_eq!(read.declared.permissions, only(&["project.app.read"]));
    assert_eq!(read.ignored.len(), 7);
    assert_eq!(
        agent("secrets: [API_*, OK]\napps: [null]", &["partial wildcard", "empty"]).declared.secrets,
        only(&["OK"])
    );
}

#[test]
fn the_old_spelling_works_with_a_warning_and_a_disagreement_grants_only_what_both_list() {
    assert_eq!(
        agent("beeuni_cli: [project.write]", &["3:5 Warning agents.a.beeuni_cli"]).declared.permissions,
        only(&["project.write"])
    );
    agent("beeuni_cli: [project.write, project.read]\nbeeuni_permissions: [project.read, project.write]", &["Warning"]);
    for (old, both) in [
        ("[project.write, project.delete]", &["project.write"][..]),
        ("all", &["project.write", "project.app.read"]),
        ("", &[]),
    ] {
        let read = agent(
            &format!("beeuni_cli: {old}\nbeeuni_permissions: [project.write, project.app.read]"),
            &["Error … differ"],
        );
        assert_eq!(read.declared.permissions, only(both));
    }
}

#[test]
fn an_agent_is_off_unless_enabled_is_absent_or_true() {
    assert!(agent("", &[]).enabled && agent("enabled: True", &[]).enabled);
    assert!(!agent("enabled: false", &[]).enabled);
    for unclear in ["no", "off", "\"false\"", "yes", "0"] {
        assert!(!agent(&format!("enabled: {unclear}"), &["3:14 Error … counts as off"]).enabled);
    }
}

#[test]
fn names_follow_the_pattern_and_references_name_a_declared_agent() {
    let long = "a".repeat(129);
    let text = format!("default_agent: writr\nagents:\n  writer:\n  Upper:\n  -dash:\n  {long}:\n  42:\n");
    let manifest =
        check(&text, &["1:16 Error default_agent … Did you mean `writer`?", "4:3 Error", "5:3 Error", "6:3 Error"]);
    assert_eq!(manifest.agents.keys().collect::<Vec<_>>(), ["42", "writer"]);
    assert_eq!(manifest.default_agent, None);
}

#[test]
fn triggers_are_checked_field_by_field() {
    let trigger = |fields: &str, issues| {
        check(&format!("default_agent: a\nagents: {{a: }}\ntriggers:\n- {{{fields}}}\n"), issues).triggers.pop()
    };
    let cron = trigger("slug: t, type: cron, cron: '0 0 8 * * MON', agent: default, prompt: Go", &[]).unwrap();
    assert_eq!(
        (cron.agent.as_str(), cron.schedule),
        ("a", Schedule::Cron { expression: "0 0 8 * * MON".into(), timezone: "UTC".into() })
    );
    assert!(!trigger("slug: t, type: webhook, secret_env: HOOK, prompt: Go, enabled: false", &[]).unwrap().enabled);

    assert_eq!(
        trigger(
            "slug: t, type: cron, cron: '61 * * * *', timezone: Europe/Pari, prompt: Go",
            &["triggers[0].cron", "Did you mean `Europe/Paris`?"]
        ),
        None
    );
    assert_eq!(trigger("slug: t, type: cron, cron: '@daily', prompt: Go", &["five fields"]), None);
    assert_eq!(
        trigger(
            "slug: t, type: webhook, agent: b",
            &["needs a `secret_env`", "needs a `prompt`", "No agent is declared as `b`"]
        ),
        None
    );
    for (prompt, cause) in [("x".repeat(100_001), &["at most 100 kB"]), (r#""a\0b""#.into(), &["NUL"])] {
        assert_eq!(trigger(&format!("slug: t, type: cron, cron: '* * * * *', prompt: {prompt}"), cause), None);
    }
    assert_eq!(trigger("slug: T, type: timer, prompt: Go", &["can't be a slug", "`cron` or `webhook`"]), None);
    let hook = "- {slug: t, type: webhook, secret_env: S, prompt: Go}\n";
    check(
        &format!("agents: {{a: }}\ntriggers:\n{hook}{hook}"),
        &["`default_agent` names none", "`default_agent` names none", "already has the slug"],
    );
}

#[test]
fn the_runtimes_keys_pass_but_slips_and_imports_get_a_warning() {
    let others = agent("model: large\nskills: !custom x\nfile: a.md\nname: x\napps: all\nargs: y", &[]);
    assert_eq!(others.runtime_keys, ["model", "skills", "file", "name", "args"]);
    agent(
        "tools: [a]\ndeny: [b]\nrequireApproval: true\nrate_limit: 5",
        &["Warning agents.a.tools … doesn't enforce", "`deny`", "`requireApproval`", "`rate_limit`"],
    );
    let slips = agent(
        "secret: [A]\npermissions: all\nApps: all",
        &["Warning agents.a.secret … `secrets`", "`beeuni_permissions`", "`apps`"],
    );
    assert_eq!(slips.declared, Default::default());
    check("imports: [more.yaml]\nagent: {}\n", &["1:1 Warning imports", "Did you mean `agents`?"]);
}

#[test]
fn a_file_without_agents_declares_none() {
    for text in ["", "\u{feff}", "# soon\n", "---\n", "agents:\n", "agents: {}\n", "name: x\n---\n"] {
        assert!(check(text, &[]).agents.is_empty());
    }
    assert!(check("agents: [a]\n", &["1:9 Error agents"]).agents.is_empty());
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = Manifest::read(EXAMPLE).unwrap();
    assert_eq!((clean.agents.len(), clean.triggers.len(), clean.is_valid()), (8, 3, true));
    let crlf = EXAMPLE.replace('\n', "\r\n");
    for text in [
        format!("\u{feff}{crlf}"),
        crlf,
        EXAMPLE.replace('\n', "\r"),
        EXAMPLE.replace('\n', "  \n"),
        EXAMPLE.trim_end().into(),
    ] {
        let read = Manifest::read(&text).unwrap();
        assert_eq!((&read.agents, &read.triggers, &read.issues), (&clean.agents, &clean.triggers, &clean.issues));
    }
    check("\u{feff}é: {agents: 1}\r\ndefault_agent: é\r\n", &["2:16 Error"]);
    check("\u{feff}default_agent: x", &["1:16 Error"]);
}

#[test]
fn anchors_and_merge_keys_read_like_the_clean_file() {
    let text = "x: &x {apps: &l [a], secrets: [X]}\ny: &y {<<: *x, apps: [b]}\nagents:\n  \
        a: {connectors: *l, <<: [*y, {secrets: [Z], enabled: false}]}\n";
    let read = &check(text, &[]).agents["a"];
    assert_eq!(
        (&read.declared.connectors, &read.declared.apps, &read.declared.secrets, read.enabled),
        (&only(&["a"]), &only(&["b"]), &only(&["X"]), false)
    );
}

#[test]
fn a_file_that_does_not_parse_declares_nothing_and_says_where() {
    for (text, issue) in [
        ("agents:\n  a:\n  b:\n  a:\n", "4:3 Error : Duplicate key `a`: it is also on line 2"),
        ("agents:\n  a:\n    apps: *\n", "3:11 Error … `\"*\"` with its quotes"),
        ("agents:\n\ta:\n", "2: … Indent with spaces"),
        ("agents:\n  a:\n    description: one: two\n", "3: … in quotes"),
        ("agents: {a: }\n---\nagents: {b: }\n", "3:1 Error … second YAML document"),
        ("agents:\n  a: &a {<<: *a}\n", "2:14 Error … inside the value"),
        ("agents:\n  a: {<<: all}\n", "2:7 Error … merges a mapping"),
        ("agents:\n  a: *nowhere\n", "2:6 Error"),
        ("agents:\n  a: \0\n", "2:6 Error … control character"),
        ("default_agent:\u{a0}a\nagents:\n", "no-break space"),
        ("```yaml\nagents:\n```\n", "1:1 Error … Markdown fence"),
        ("Dear team, here it is.", "1:1 Error … a YAML mapping"),
    ] {
        assert!(check(text, &[issue]).agents.is_empty());
    }
}
