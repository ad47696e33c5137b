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
        let (machine, mut outcomes) = (Machine::new(), std::collections::BTreeSet::new());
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
            let (old, new) = (machine.read("home/current/VERSION"), (round + 1).to_string());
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
