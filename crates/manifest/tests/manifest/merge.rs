use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;
use yaml::merge;

#[test]
fn neighbouring_lines_merge_and_only_the_same_ones_conflict() {
    let marked = |draft, present| format!("<<<<<<< your draft\n{draft}=======\n{present}>>>>>>> the file as it is now");
    for (base, draft, present, expected) in [
        ("a\nb\n", "a\n# why\nb\n", "A\nB\n", marked("a\n# why\nb\n", "A\nB\n")),
        ("a\nb\n", "a\n# why\nb\n", "a\nB\n", "a\n# why\nB\n".into()),
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n".into()),
        ("a\nb\n", "a\nB\n", "a\nB\n", "a\nB\n".into()),
        ("a\n", "a\n# why\n", "a\nb\n", "a\n# why\nb\n".into()),
        ("a\nb\nc\nd\n", "a\nx\nc\nd\n", "a\ny\nc\nD\n", format!("a\n{}\nc\nD\n", marked("x\n", "y\n"))),
        // The new entry was meant for `b`, and must not go to `a`.
        ("a:\nb:\n", "a:\nb:\n  - x\n", "a:\n", format!("a:\n{}", marked("b:\n  - x\n", ""))),
    ] {
        let merged = merge(base, draft, present);
        assert_eq!(merged.conflicts, expected.matches("=======").count());
        assert_eq!(merged.text, expected);
    }
}

/// Each of eight numbered lines is kept, changed, removed, or followed by a new one.
fn edited(side: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(0..8_u8, 8).prop_map(move |edits| {
        let line = |(number, edit)| match edit {
            0 => format!("{side} {number}\n"),
            1 => String::new(),
            2 => format!("base {number}\n{side} after {number}\n"),
            _ => format!("base {number}\n"),
        };
        edits.into_iter().enumerate().map(line).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 3_000,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_merge_loses_no_new_line_and_brings_back_no_old_one(draft in edited("draft"), present in edited("present")) {
        let base: String = (0..8).map(|number| format!("base {number}\n")).collect();
        prop_assert_eq!(&merge(&base, &draft, &base).text, &draft);
        prop_assert_eq!(&merge(&base, &base, &present).text, &present);
        prop_assert_eq!(&merge(&base, &draft, &draft).text, &draft);
        let merged = merge(&base, &draft, &present);
        let count = |text: &str, line| text.lines().filter(|other| *other == line).count();
        for line in draft.lines().chain(present.lines()) {
            if !line.starts_with("base") {
                prop_assert_eq!(count(&merged.text, line), 1);
            } else if merged.conflicts == 0 {
                prop_assert_eq!(count(&merged.text, line), count(&draft, line).min(count(&present, line)));
            }
        }
    }
}

#[test]
fn a_change_never_slips_over_to_a_new_agent_that_looks_alike() {
    let base = "agents:\n  a:\n    apps: []\n";
    let present = "agents:\n  a:\n    apps: [p]\n  b:\n    apps: []\n";
    for draft in ["agents:\n  a:\n    apps: [q]\n", "agents:\n  a:\n    apps: []\n    secrets: all\n"] {
        let merged = yaml::merge(base, draft, present);
        assert_eq!(merged.conflicts, 1, "{}", merged.text);
    }
}

#[test]
fn entries_that_are_listed_in_vain_change_nothing_of_how_ticks_are_merged() {
    let agent = |list: &str| {
        let manifest =
            beeuni_manifest::Manifest::read(&format!("agents: {{a: {{beeuni_permissions: [{list}, bogus]}}}}"));
        manifest.unwrap().agents["a"].clone()
    };
    let list = |names: &[&str]| policy::Grant::only(names.iter().map(|name| name.to_string()).collect());
    let edited = list(&["project.file.read", "project.agent.read", "bogus"]);
    let merged = beeuni_manifest::rebase_grant(
        policy::GrantKind::Permissions,
        &agent("'*'"),
        &edited,
        &agent("project.agent.read"),
    );
    assert_eq!(merged, list(&["project.agent.read", "bogus"]));
}

type Agents = BTreeMap<usize, BTreeMap<usize, u8>>;

/// A few edits of three agents whose lines look alike. A value of 3 removes its key, and one of 4 its agent.
fn agents(most_edits: usize) -> impl Strategy<Value = Agents> {
    prop::collection::vec((0..6_usize, 0..3_usize, 0..5_u8), 0..=most_edits).prop_map(|edits| {
        let mut agents = base_agents();
        for (agent, key, value) in edits {
            match value {
                4 => drop(agents.remove(&agent)),
                3 => drop(agents.entry(agent).or_default().remove(&key)),
                _ => drop(agents.entry(agent).or_default().insert(key, value)),
            }
        }
        agents
    })
}

fn base_agents() -> Agents {
    [0, 2, 4].map(|agent| (agent, BTreeMap::from([(0, 0), (1, 0)]))).into()
}

fn written(agents: &Agents) -> String {
    let keys = |keys: &BTreeMap<usize, u8>| {
        String::from_iter(keys.iter().map(|(key, value)| format!("    k{key}: {value}\n")))
    };
    "agents:\n".to_owned() + &String::from_iter(agents.iter().map(|(agent, own)| format!("  a{agent}:\n{}", keys(own))))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 10_000,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn without_a_conflict_each_value_is_that_of_the_side_that_changed_it(draft in agents(2), present in agents(3)) {
        let sides = [base_agents(), draft, present];
        let [base, draft, present] = sides.each_ref().map(written);
        let merged = merge(&base, &draft, &present);
        // A key that both sides add in different places is a duplicate, which no save takes.
        if let (0, Ok(document)) = (merged.conflicts, yaml::Document::parse(&merged.text)) {
            for (agent, key) in (0..6).flat_map(|agent| (0..3).map(move |key| (agent, key))) {
                let [old, drafted, committed] = sides.each_ref().map(|side| side.get(&agent)?.get(&key).copied());
                let found = document.get(&["agents", &format!("a{agent}"), &format!("k{key}")]);
                let found = found.map(|value| value.label().parse::<u8>().unwrap());
                let expected = if drafted == old { committed } else { drafted };
                prop_assert_eq!(found, expected, "a{} k{} of\n{}\n{}\n{}", agent, key, draft, present, merged.text);
            }
        }
    }
}
