use proptest::prelude::*;
use proptest::test_runner::RngSeed;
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
