use super::*;

#[test]
fn settings_and_controls_reach_the_process_and_a_refused_set_changes_nothing() {
    let machine = Machine::installed();
    machine.expect("run-now", 1, "no `caldera run`");
    machine.expect("set size=2 note=a=b", 0, "Set.");
    let _running = machine.run();
    machine.logs("1 2");
    machine.expect("run", 1, "already running");
    for refused in ["set note=x size=10", "set note=x size=", "set note=x other=1", "set note=x note=y"] {
        machine.expect(refused, 1, "changed");
    }
    assert_eq!(machine.status()["values"], serde_json::json!({ "size": 2, "note": "a=b" }));
    machine.expect("set size=3 note=", 0, "started again");
    machine.logs("1 3");
    assert!(machine.is_alive() && machine.read("home/state/data/env").contains("CALDERA_SETTINGS={\"size\":3}\0"));

    machine.expect("run-now", 0, "");
    machine.logs("poked");
    assert_eq!(machine.expect("logs main -n 2", 0, ""), "1 3\npoked\n");
    machine.expect("pause", 0, "Paused");
    assert!(!machine.is_alive() && machine.status()["state"] == "paused");
    machine.expect("resume", 0, "Resumed");
    machine.logs("1 3");
}

#[test]
fn a_failed_agent_is_started_again_and_none_outlives_its_supervisor() {
    let machine = Machine::installed();
    let running = machine.run();
    machine.logs("1 1");
    Command::new("sh").args(["-c", &format!("kill -KILL {}", machine.read("home/state/data/pid"))]).status().unwrap();
    eventually("a second start", || machine.read("home/state/data/log") == "1 1\n1 1\n");
    drop(running);
    eventually("its end", || !machine.is_alive());
    assert_eq!(machine.status()["state"], "stopped");
}

#[test]
fn a_control_that_the_manifest_leaves_out_is_refused() {
    let machine = Machine::new();
    machine.write("1/caldera.agent.yaml", "name: a\nversion: 1\nruntime: {type: process, command: ['true']}\n");
    machine.expect("init 1", 0, "");
    let _running = machine.run();
    machine.expect("pause", 1, "don't include `pause`");
    machine.expect("logs", 1, "declares no logs");
    eventually("it has finished", || machine.status()["state"] == "finished");
}

#[test]
fn an_adapter_gets_each_verb_and_has_the_last_word() {
    let machine = Machine::new();
    link(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/blueprints/adapter"), machine.path("adapter"));
    machine.expect("init adapter", 0, "Installed nightly-export");
    machine.expect("set rows=150", 1, "steps of 100");
    machine.expect("set rows=200", 0, "The next export uses it.");
    machine.expect("pause", 0, "Paused.");
    machine.expect("run-now", 1, "exited with 1. It is paused.");
    assert_eq!(
        (machine.read("nightly-export/settings").as_str(), &machine.status()["status"]),
        ("rows=200\n", &serde_json::json!({ "Paused": "yes", "Rows": "200" }))
    );

    let manifest = machine
        .read("adapter/caldera.agent.yaml")
        .replace("[sh, adapter.sh]", "[sh, -c, 'sleep 60'], timeout_seconds: 1");
    machine.write("slow/caldera.agent.yaml", &manifest);
    machine.expect("update slow", 0, "Updated");
    machine.expect("set rows=300", 1, "took longer than 1 s");
    assert_eq!(machine.status()["values"]["rows"], 200);
}

#[test]
fn a_worker_behind_a_wrapper_gets_its_time_to_stop() {
    let machine = Machine::new();
    machine.bundle("1", "");
    machine.write("1/worker.sh", &format!("trap 'sleep 0.3; echo saved >> data/log; exit' TERM\n{AGENT}"));
    machine.write("1/agent.sh", "sh worker.sh & wait");
    machine.expect("init 1", 0, "");
    let _running = machine.run();
    machine.logs("1 1");
    machine.expect("pause", 0, "Paused");
    assert_eq!(machine.read("home/state/data/log"), "1 1\nsaved\n");
}
