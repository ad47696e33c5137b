use super::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn validate_exits_by_its_verdict() {
    let machine = Machine::new();
    machine.expect("validate 1", 2, "can't read 1/caldera.agent.yaml");
    machine.bundle("1", "instructions: [gone.md]\n");
    machine.expect("validate 1/caldera.agent.yaml", 0, "is valid: a 1, 1 warning.");
    machine.bundle("1", "instructions: [data/seed]\n");
    machine.expect("validate 1", 0, "no update will replace it");
    machine.bundle("2", "secret: []\n");
    machine.expect("validate 2", 1, "12 | secret: []");
    let report: Value = serde_json::from_str(&machine.expect("validate 2 --json", 1, "")).unwrap();
    assert_eq!(
        (&report["valid"], &report["issues"][0]["path"], &report["issues"][0]["line"]),
        (&false.into(), &"secret".into(), &12.into())
    );
}

#[test]
fn a_bundle_that_leads_outside_is_refused_before_anything_is_written() {
    let machine = Machine::new();
    machine.write("outside/file", "private: words");
    let links = [
        ("file", "../outside/file"),
        ("folder", "/"),
        ("nowhere", "../gone"),
        ("memory.txt", "VERSION"),
        ("data/seed", "../VERSION"),
        ("caldera.agent.yaml", "../outside/file"),
    ];
    for (name, target) in links {
        let version = format!("with-{}", name.replace('/', "-"));
        machine.bundle(&version, "");
        _ = fs::remove_file(machine.path(&format!("{version}/{name}")));
        link(target, machine.path(&format!("{version}/{name}")));
        assert!(!machine.expect(&format!("init {version}"), 1, &format!("`{name}` is a link")).contains("private"));
    }
    machine.bundle("up", "instructions: [../outside/file]\n");
    machine.expect("init up", 1, "can't lead up");
    assert!(!machine.path("home").exists());

    // A link that leaves and comes back stays inside once it is installed.
    machine.bundle("1", "");
    link("../1/VERSION", machine.path("1/round"));
    machine.expect("init 1", 0, "Installed");
    fs::remove_dir_all(machine.path("1")).unwrap();
    assert_eq!(machine.read("home/current/round"), "1");
}

#[test]
fn a_link_that_the_agent_makes_leads_the_runtime_nowhere() {
    let machine = Machine::installed();
    machine.write("outside/file", "private");
    for name in ["status", "log", "sub"] {
        link(
            machine.path(if name == "sub" { "outside" } else { "outside/file" }),
            machine.path(&format!("home/state/data/{name}")),
        );
    }
    assert!(!machine.expect("status", 0, "leads out").contains("private"));
    machine.expect("logs", 1, "leads out");
    machine.bundle("2", "");
    machine.write("2/data/sub/planted", "");
    machine.expect("update 2", 1, "leads out of the state");
    assert!(!machine.path("outside/planted").exists());
}

#[test]
fn a_secret_reaches_the_agent_unchanged_and_nothing_else_of_the_launchers_does() {
    let mut machine = Machine::new();
    let value = " a 'b' \"c\" $HOME `id` \\n #x\r\nnext\r\n\n";
    machine.bundle("1", "secrets: [{name: KEY, purpose: Opens it}, {name: SPARE, purpose: P, optional: true}]\n");
    machine.expect("init 1", 1, "Set CALDERA_SECRET_KEY (Opens it)");
    assert!(!machine.path("home").exists());
    machine.variables.push(("CALDERA_SECRET_KEY", value.into()));
    machine.expect("init 1", 0, "Installed");
    machine.expect("init 1", 1, "caldera update");
    assert_eq!(machine.path("home/.caldera/secrets.env").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let _running = machine.run();
    machine.logs("1 1");
    let environment = machine.read("home/state/data/env");
    assert_eq!(environment.split('\0').find_map(|variable| variable.strip_prefix("KEY=")), Some(value));
    assert!(!environment.contains("CALDERA_SECRET") && !environment.contains("SPARE"));
    machine.write("home/state/data/status", &serde_json::json!({ "plain": value, "nested": [value] }).to_string());
    assert_eq!(machine.status()["status"], serde_json::json!({ "plain": "***", "nested": r#"["***"]"# }));
}
