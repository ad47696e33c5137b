use beeuni_manifest::Manifest;

#[track_caller]
fn refusal(bytes: &[u8]) -> (usize, String) {
    let issue = yaml::decode(bytes).and_then(Manifest::read).unwrap_err().issue;
    (issue.line, issue.message)
}

#[test]
fn a_file_that_is_not_utf8_is_refused_at_its_line() {
    assert_eq!(
        refusal(b"agents:\n  a:\n    description: caf\xe9\n"),
        (3, "The file is not UTF-8: it has the byte 0xE9 here. Save it as UTF-8.".into())
    );
    assert_eq!(refusal(b"\xff\xfea\0:\0").0, 1);
}

#[test]
fn the_size_limit_is_exact() {
    let full = "#234567\n".repeat(yaml::MAX_BYTES / 8);
    assert!(Manifest::read(&full).is_ok());
    assert_eq!(
        refusal(format!("{full}#").as_bytes()),
        (yaml::MAX_BYTES / 8 + 1, "The file is larger than the limit of 4 MB.".into())
    );
}

#[test]
fn nesting_is_limited_in_every_style_and_through_aliases() {
    let flow = |depth: usize| format!("\na: {}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(Manifest::read(&flow(yaml::MAX_DEPTH)).is_ok());
    let block: String = (0..100).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    let chain: String = (0..100).map(|link| format!("a{}: &a{0} [*a{link}]\n", link + 1)).collect();
    for (text, line) in [
        (flow(yaml::MAX_DEPTH + 1), 2),
        (flow(500_000), 2),
        (block, 65),
        (format!("a0: &a0 x\n{chain}"), 65),
        ("- ".repeat(500_000), 1),
    ] {
        assert_eq!(
            refusal(text.as_bytes()),
            (line, "Values are nested deeper than the limit of 64 levels here.".into())
        );
    }
}

#[test]
fn aliases_cannot_blow_a_file_up() {
    let laughs: String =
        (0..9).map(|level| format!("l{}: &l{0} [{}]\n", level + 1, format!("*l{level},").repeat(9))).collect();
    let long_text = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a,".repeat(100));
    for (text, line) in [(format!("l0: &l0 lol\n{laughs}"), 8), (long_text, 2)] {
        assert_eq!(
            refusal(text.as_bytes()),
            (line, "With its aliases written out, the file passes the limit of 32 MB here.".into())
        );
    }
}

#[test]
fn ten_thousand_agents_may_share_their_defaults() {
    let permissions = policy::PermissionSet::GRANTABLE.names().join(", ");
    let agents: String = (0..10_000).map(|index| format!("  a{index}: {{<<: *d}}\n")).collect();
    assert_eq!(
        Manifest::read(&format!("d: &d {{beeuni_permissions: [{permissions}]}}\nagents:\n{agents}"))
            .unwrap()
            .agents
            .len(),
        10_000
    );
}

#[test]
fn a_file_of_nothing_but_errors_is_refused() {
    let (line, message) = refusal(format!("agents:\n  a:\n    apps: [{}]\n", "A,".repeat(20_000)).as_bytes());
    assert!(line == 3 && message.starts_with("The file has more than 10000 errors."), "{message}");
}
