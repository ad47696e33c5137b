//! Tools and routes: what an entry covers, and that the comparison misses nothing which trying every call finds.

use beeuni_policy::{Access, AccessChange, Bounds, Call, Declared, Entry, Grant, Writer};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

const ENTRIES: [&str; 18] = [
    "x",
    "y",
    "x *",
    "x r*",
    "x read",
    "x Read",
    "x write",
    "x * /**",
    "x GET /**",
    "x GET /a",
    "x HEAD /a/*",
    "x POST /a/b",
    "x POST /*/b",
    "x * /a/**",
    "x * /A/b/",
    "x POST /a%2Fb",
    "x GET /",
    "x * /*",
];
const TOOLS: [&str; 5] = ["read", "Read", "rest", "write", "other"];
const METHODS: [&str; 4] = ["GET", "HEAD", "POST", "post"];
const PATHS: [&str; 13] =
    ["/", "/a", "/a/", "/c", "/a/b", "/a/c", "/c/b", "/A/b/", "/a%2Fb", "/a/b/c", "/a//b", "/a;v/b", "/%61/b"];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Off,
    Ask,
    Allow,
}

fn level(access: Access, slug: &str, call: Call) -> Level {
    let Access { declared, bounds, .. } = access;
    if !declared.connectors.allows_call(slug, call) || !bounds.connectors.allows_call(slug, call) {
        Level::Off
    } else if declared.ask_first.asks_before(slug, call) || bounds.ask_first.asks_before(slug, call) {
        Level::Ask
    } else {
        Level::Allow
    }
}

fn every_call() -> impl Iterator<Item = (&'static str, Call<'static>)> {
    let routes = METHODS.into_iter().flat_map(|method| PATHS.map(|path| Call::Route { method, path }));
    let calls = routes.chain(TOOLS.map(Call::Tool)).chain([Call::BeyondTools]);
    calls.flat_map(|call| ["x", "y", "z"].map(|slug| (slug, call)))
}

fn list(entries: &[&str]) -> Grant {
    Grant::Only(entries.iter().map(|entry| (*entry).to_owned()).collect())
}

fn any_list(all: u32, most: usize) -> impl Strategy<Value = Grant> {
    prop_oneof![all => Just(Grant::All), 10 => subsequence(&ENTRIES[..], 0..=most).prop_map(|entries| list(&entries))]
}

fn any_side() -> impl Strategy<Value = (Declared, Bounds)> {
    (any_list(3, 3), any_list(1, 2), any_list(15, 4), any_list(1, 1)).prop_map(
        |(connectors, ask_first, most, asked)| {
            (
                Declared { connectors, ask_first, ..Declared::default() },
                Bounds { connectors: most, ask_first: asked, ..Bounds::OPEN },
            )
        },
    )
}

fn access((declared, bounds): &(Declared, Bounds)) -> Access<'_> {
    Access { bounds, ..Access::new(declared, None, true) }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 4_000, failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_comparison_misses_no_gain(before in any_side(), other in any_side(), changed in 0..4) {
        let mut after = before.clone();
        match changed {
            0 => after.0.connectors = other.0.connectors,
            1 => after.0.ask_first = other.0.ask_first,
            2 => after.1 = other.1,
            _ => after = other,
        }
        let [old, new] = [&before, &after].map(access);
        let gain = every_call().find(|(slug, call)| level(new, slug, *call) > level(old, slug, *call));
        let widens = AccessChange::between("a", Some(old), Some(new)).is_some_and(|change| change.widens());
        prop_assert!(widens || gain.is_none(), "{gain:?}");
        prop_assert_eq!(AccessChange::between("a", Some(old), Some(old)), None);
    }

    #[test]
    fn a_writer_raises_only_calls_that_it_is_allowed(own in any_side(), before in any_side(), after in any_side()) {
        let writer = Writer { name: "w", access: access(&own), blocked_from: &[] };
        if writer.may_change(Some((&before.0, true)), (&after.0, true)).is_ok() {
            let [old, new] = [&before.0, &after.0].map(|declared| Access::new(declared, None, true));
            for (slug, call) in every_call().filter(|(slug, call)| level(new, slug, *call) > level(old, slug, *call)) {
                prop_assert_eq!(level(writer.access, slug, call), Level::Allow, "{} {:?}", slug, call);
            }
        }
    }

    #[test]
    fn no_other_spelling_reaches_a_higher_level(
        side in any_side(),
        method in select(&METHODS[..3]),
        spelled in select(&["/A/B", "/a/b/", "//a//b", "/a;v=1/b;w", "/%61/%62", "/%2561/b", "/a%2fb"][..]),
    ) {
        // An entry that spells a path otherwise allows that spelling on purpose.
        let is_spelled_out = |grant: &Grant| grant.covers("x POST /a%2Fb");
        let [plain, other] = ["/a/b", spelled].map(|path| level(access(&side), "x", Call::Route { method, path }));
        prop_assert!(plain != Level::Ask || other <= plain || is_spelled_out(&side.0.connectors), "{other:?}");
    }

    #[test]
    fn the_entry_of_any_call_is_well_formed_and_allows_it(path in "(/[a-c1*%2F;:,{é]{0,4}){1,4}", tool in "\\PC{0,6}") {
        for call in [Call::Route { method: "GET", path: &path }, Call::Tool(&tool)] {
            for entry in [call.entry("x"), call.general_entry("x")] {
                prop_assert_eq!(Entry::of(&entry).fault(), None, "{}", entry);
                prop_assert!(Entry::of(&entry).part.allows(call), "{entry}");
            }
        }
    }
}

#[test]
fn what_allows_is_read_strictly() {
    let granted = list(&["x GET /repos/*/issues/**"]);
    let allows = |method, path| granted.allows_call("x", Call::Route { method, path });
    assert!(allows("GET", "/repos/a/issues") && allows("HEAD", "/repos/a/issues/1/comments"));
    for path in
        ["/repos//issues", "/repos/a%2Fb/issues", "/repos/a%252Fb/issues", "/repos/;x/issues", "/Repos/a/issues"]
    {
        assert!(!allows("GET", path), "{path}");
    }
    assert!(!allows("POST", "/repos/a/issues") && !granted.allows_call("x", Call::Tool("GET")));
    for path in ["/a/../b", "/a/%2e/b", "/a/..;/b", "/a%5Cb", "/%2525252e"] {
        assert!(Call::Route { method: "GET", path }.is_ambiguous(), "{path}");
    }
}

#[test]
fn a_malformed_entry_gets_a_suggestion() {
    for (typed, meant) in [
        ("x /issues", "x GET /issues"),
        ("x GET issues/{id}?all=1", "x GET /issues/*"),
        ("x GTE /issues", "x GET /issues"),
        ("x GET https://api.test/a/**/b", "x GET /a/*/b"),
        ("x read*file", "x read*"),
    ] {
        let fault = Entry::of(typed).fault().unwrap_or_default();
        assert!(fault.ends_with(&format!("Did you mean `{meant}`?")), "{typed}: {fault}");
    }
}
