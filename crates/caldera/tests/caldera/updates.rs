use super::*;
use std::io::{BufRead, BufReader};

#[test]
fn an_update_keeps_state_and_settings_and_a_failed_check_brings_the_old_version_back() {
    for is_supervised in [true, false] {
        let machine = Machine::installed();
        machine.expect("set size=4", 0, "");
        let _running = is_supervised.then(|| machine.run());
        // As a program does that saves by renaming.
        machine.write("home/current/draft", "remembered");
        fs::rename(machine.path("home/current/draft"), machine.path("home/current/memory.txt")).unwrap();
        machine.bundle("2", "");
        machine.write("2/data/added", "2");
        machine.expect("update 2", 0, "Updated a 1 to a 2.");
        machine.logs("2 4");
        assert_eq!(
            ["data/seed", "data/added", "memory.txt"].map(|name| machine.read(&format!("home/current/{name}"))),
            ["1", "2", "remembered"]
        );

        for (check, words) in
            [("echo no pulse >&2; exit 3", "check exited with 3. no pulse"), ("sleep 60", "longer than 2 s")]
        {
            machine.bundle("3", "");
            machine.write("3/check.sh", &format!("{}; {check}", machine.read("3/check.sh")));
            machine.expect("update 3", 1, words);
            machine.logs(if is_supervised { "2 4" } else { "3 4" });
            assert_eq!((machine.read("home/current/VERSION").as_str(), machine.is_alive()), ("2", is_supervised));
        }
        assert_eq!(fs::read_dir(machine.path("home/.caldera/versions")).unwrap().count(), 1);
    }
}

#[test]
fn an_update_neither_starts_a_paused_agent_nor_takes_another_agents_bundle() {
    let machine = Machine::installed();
    machine.bundle("2", "");
    machine.expect("pause", 0, "");
    machine.expect("update 2", 1, "Resume it first");
    machine.write("2/caldera.agent.yaml", &machine.read("2/caldera.agent.yaml").replace("name: a\n", "name: b\n"));
    machine.expect("update 2", 1, "would get its secrets");
    assert_eq!(machine.read("home/state/data/log"), "");
}

#[test]
fn a_kill_at_each_step_of_an_update_leaves_one_whole_version_and_all_state() {
    const FILES: usize = 150;
    for is_supervised in [true, false] {
        let machine = Machine::new();
        let mut outcomes = std::collections::BTreeSet::new();
        let bundle = |version: &str| {
            machine.bundle(version, "");
            (0..FILES).for_each(|file| machine.write(&format!("{version}/code/{file}"), version));
            machine.write(&format!("{version}/data/of-{version}"), &version.repeat(10_000));
        };
        bundle("0");
        machine.expect("init 0", 0, "");
        machine.write("home/state/memory.txt", "remembered");
        let _running = is_supervised.then(|| machine.run());
        let steps = ["Copying", "Linking", "Syncing", "Trying", "Removing"];
        for (round, (step, wait)) in steps.into_iter().flat_map(|step| [0, 2, 15].map(|wait| (step, wait))).enumerate()
        {
            let old = machine.read("home/current/VERSION");
            let new = (round + 1).to_string();
            bundle(&new);
            let mut update =
                machine.command(&format!("update {new}")).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            assert!(
                BufReader::new(update.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().starts_with(step)),
                "{step}"
            );
            std::thread::sleep(Duration::from_millis(wait));
            _ = (update.kill(), update.wait());

            let version = machine.status()["version"].as_str().unwrap().to_owned();
            assert!([&old, &new].contains(&&version), "{step}");
            assert!((0..FILES).all(|file| machine.read(&format!("home/current/code/{file}")) == version), "{step}");
            assert_eq!(
                ["memory.txt", "data/seed"].map(|name| machine.read(&format!("home/current/{name}"))),
                ["remembered", "0"]
            );
            assert!(
                ["", &new.repeat(10_000)].contains(&machine.read(&format!("home/state/data/of-{new}")).as_str()),
                "{step}"
            );
            outcomes.insert(version == new);
        }
        assert_eq!((outcomes.len(), machine.is_alive()), (2, is_supervised));
        machine.expect("update 1", 0, "Updated");
        assert_eq!(fs::read_dir(machine.path("home/.caldera/versions")).unwrap().count(), 1);
    }
}

#[test]
fn a_failed_update_takes_back_its_secrets_and_seeds_and_no_value_shows() {
    const NEEDS: &str = "secrets: [{name: KEY, purpose: P}]\n";
    let mut machine = Machine::new();
    let key = |machine: &Machine| {
        machine.read("home/state/data/env").split('\0').find_map(|pair| pair.strip_prefix("KEY=").map(String::from))
    };
    machine.bundle("1", NEEDS);
    machine.variables = vec![("CALDERA_SECRET_KEY", "hidden-old".into())];
    machine.expect("init 1", 0, "");
    machine.expect("logs", 0, "has not written `data/log` yet");
    let _running = machine.run();
    machine.bundle("2", NEEDS);
    let check = machine.read("2/check.sh");
    machine.write("2/check.sh", &format!("{check}; exit 1"));
    machine.write("2/data/added", "faulty");
    machine.variables = vec![("CALDERA_SECRET_KEY", "old-mistyped".into())];
    machine.expect("update 2", 1, "a 1 stays");
    machine.logs("1 1");
    assert_eq!(key(&machine).unwrap(), "hidden-old");

    machine.write("2/check.sh", &check);
    machine.write("2/data/added", "mended");
    machine.variables = vec![("CALDERA_SECRET_KEY", "hidden-old-and-more".into())];
    machine.expect("update 2", 0, "Updated");
    assert_eq!([key(&machine).unwrap(), machine.read("home/state/data/added")], ["hidden-old-and-more", "mended"]);
    machine.write("home/state/data/status", "é hidden-old-and-more, hidden-old-mistyped!");
    assert_eq!(machine.status()["status"]["status"], "é ***, ***!");
}

#[test]
fn what_a_killed_trial_saved_is_kept_and_what_the_agent_removed_stays_away() {
    let machine = Machine::installed();
    machine.bundle("2", "");
    machine.write("2/check.sh", "echo saved > draft; mv draft memory.txt; : > data/checking; sleep 60");
    let update = Running(machine.command("update 2").stderr(Stdio::null()).spawn().unwrap());
    eventually("its check", || machine.path("home/state/data/checking").exists());
    drop(update);
    assert_eq!(
        (&machine.status()["version"], machine.read("home/current/memory.txt").as_str()),
        (&"1".into(), "saved\n")
    );

    fs::remove_file(machine.path("home/current/memory.txt")).unwrap();
    machine.bundle("3", "");
    machine.expect("update 3", 0, "Updated");
    assert!(!machine.path("home/current/memory.txt").exists());
}

#[test]
fn without_a_health_check_a_version_that_crashes_at_once_is_not_taken() {
    let machine = Machine::installed();
    let _running = machine.run();
    machine.write(
        "2/caldera.agent.yaml",
        "name: a\nversion: 2\nruntime: {type: process, command: [sh, -c, 'sleep 0.2; exit 4']}\n",
    );
    machine.expect("update 2", 1, "a 1 stays. It exited with 4");
}

#[test]
fn what_a_failed_or_killed_update_removed_comes_back_and_what_a_good_one_removed_does_not() {
    const TIDIES: &str = "rm -r memory.txt data/notes data/db-wal; : > data/tidied";
    let machine = Machine::installed();
    let files = ["memory.txt", "data/notes/one", "data/db-wal"];
    let update_with = |ending: &str| {
        files.iter().for_each(|file| machine.write(&format!("home/state/{file}"), "kept"));
        _ = fs::remove_file(machine.path("home/state/data/tidied"));
        machine.bundle("2", "");
        machine.write("2/check.sh", &format!("{TIDIES}; {ending}"));
    };
    let left = || files.map(|file| machine.read(&format!("home/current/{file}")));

    update_with("exit 1");
    machine.expect("update 2", 1, "a 1 stays");
    assert_eq!(left(), ["kept"; 3]);

    update_with("sleep 60");
    let update = Running(machine.command("update 2").stderr(Stdio::null()).spawn().unwrap());
    eventually("its check", || machine.path("home/state/data/tidied").exists());
    drop(update);
    assert_eq!(machine.status()["version"], "1");
    assert_eq!(left(), ["kept"; 3]);

    update_with("true");
    machine.expect("update 2", 0, "Updated");
    assert_eq!(left(), [""; 3]);
    assert!(!machine.path("home/state/.caldera").exists());
}

#[test]
fn a_failed_update_leaves_logs_only_beside_unchanged_databases_and_renamed_files_apart() {
    use std::os::unix::fs::PermissionsExt;
    let machine = Machine::installed();
    let state = |file: &str| format!("home/state/data/{file}");
    for file in ["gone", "gone-wal", "used", "used-wal", "new", "new-wal", "renamed", "private/one"] {
        machine.write(&state(file), "kept");
    }
    fs::set_permissions(machine.path(&state("private")), fs::Permissions::from_mode(0o700)).unwrap();
    machine.bundle("2", "");
    let check = "cd data; sleep 0.1; rm -r gone new private *-wal; echo x >> used; : > new; mv renamed other; exit 1";
    machine.write("2/check.sh", check);
    machine.expect("update 2", 1, "a 1 stays");

    assert_eq!(["gone-wal", "used-wal", "new-wal"].map(|log| machine.read(&state(log))), ["kept", "", ""]);
    machine.write(&state("other"), "changed");
    assert_eq!(machine.read(&state("renamed")), "kept");
    assert_eq!(machine.path(&state("private")).metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
