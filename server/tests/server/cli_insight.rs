//! `diff`, and the least-privilege commands against the demo.

use crate::cli::Terminal;

#[test]
fn diff_fails_on_any_gain_only_when_asked_to() {
    let terminal = Terminal::new();
    let old = "agents:\n  a: {beeuni_permissions: &p [project.file.read], secrets: all}\n  \
        b: {beeuni_permissions: *p}\ntriggers: [{slug: t, type: webhook, secret_env: HOOK, agent: a, \
        prompt: Go.}]\n";
    std::fs::write(terminal.folder.path().join("old"), old).unwrap();
    let diff = |new: &str, flag: &str| terminal.feed(&["diff", "old", "-", flag], new);
    diff(&format!("\u{feff}{}", old.replace('\n', "\r\n")), "--fail-on-widen").expect(0, &["No agent gains or loses"]);
    diff(&old.replace("all", "[KEY]"), "--fail-on-widen").expect(0, &["- every secret", "only narrows"]);
    diff(&old.replace("file.read", "delete"), "--fail-on-widen")
        .expect(1, &["+ project.delete (high risk)", "for 2 agents"]);
    diff(&old.replace("  b:", "  c:"), "--fail-on-widen").expect(1, &["c (new)", "b (removed)"]);
    diff(old.split("triggers").next().unwrap(), "--fail-on-widen").expect(1, &["+ secret HOOK"]);
    diff(
        &old.replace("[{slug", "[{slug: often, type: cron, cron: '* * * * *', agent: a, prompt: Go.}, {slug"),
        "--fail-on-widen",
    )
    .expect(1, &["+ trigger often"]);
    diff(&old.replace("Go.", "Stop."), "--fail-on-widen").expect(0, &["No agent gains or loses"]);
    diff("agents: [", "--fail-on-widen").expect(2, &["-:"]);
    let report = diff(&old.replace("file.read", "delete"), "--json");
    assert_eq!((report.code, &report.json()["widens"]), (0, &true.into()));
    terminal.run("diff /dev/null old --fail-on-widen").expect(1, &["a (new)"]);
    terminal.run("diff missing old").expect(2, &["can't read missing"]);
}

#[test]
fn findings_past_one_page_are_all_printed() {
    let terminal = Terminal::with_demo();
    let names = Vec::from_iter((0..1_100).map(|number| format!("KEY_{number}")));
    terminal.run(&format!("agents scope report-writer --secrets {}", names.join(","))).expect(0, &[]);
    terminal.run("findings").expect(0, &["`KEY_0`", "`KEY_1099`", "old-ftp", "1105 findings"]);
    assert_eq!(terminal.run("findings --json").json()["items"].as_array().unwrap().len(), 1_105);
}

#[test]
fn the_demo_is_explained_trimmed_capped_and_reviewed() {
    let terminal = Terminal::with_demo();
    terminal
        .run("can report-writer project.file.read")
        .expect(0, &["report-writer can use project.file.read", "Line 11"]);
    terminal
        .run("can chart-builder project.file.write")
        .expect(1, &["NO   Ceiling", "admin@example.com bound it", "needs=project.file.write"]);
    terminal.run("can chart-bilder project.read").expect(2, &["Did you mean `chart-builder`?"]);
    terminal
        .run("who-can secret:RELEASE_SIGNING_KEY")
        .expect(0, &["agent:ops-assistant", "user:manager@example.com", "release-manager"]);
    terminal.run("findings").expect(0, &["reports/ops-assistant: Everything, no ceiling", "old-ftp", "5 findings"]);

    terminal
        .run("agents cap ops-assistant member --dry-run")
        .expect(0, &["This would have refused", "project.secret.read", "nothing was saved"]);
    terminal.run("agents usage report-writer").expect(0, &["project.connector.read", "unused"]);
    terminal.run("agents trim docs-gardener").expect(0, &["hasn't run"]);
    terminal.run("agents trim report-writer --propose").expect(0, &["Opened #3"]);
    terminal.run("agents trim ops-assistant --dry-run").expect(0, &["- project.delete", "refused no action"]);
    terminal.run("agents trim ops-assistant").expect(0, &["Trim ops-assistant to what it used"]);
    terminal.run("agents trim ops-assistant").expect(0, &["Nothing was trimmed"]);

    terminal.run("apps ls").expect(0, &["You own no App"]);
    let review = terminal.run("apps review reports-dashboard");
    review.expect(0, &["New agents: ops-assistant"]);
    terminal
        .run(review.out.split("reviewed: beeuni ").nth(1).unwrap().trim())
        .expect(0, &["Nothing has changed since"]);
    terminal.run("apps export reports-dashboard").expect(0, &["\"chart-builder\",\"yes\""]);
}
