//! The reader and the published schema, on manifests that are damaged at random.

use super::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

fn seeds() -> [Value; 3] {
    let settings = json!({
        "schema": [
            { "key": "a", "label": "A", "type": "number", "min": 0.5, "max": 9, "step": 0.5,
              "unit": "u", "group": "G", "help": "H" },
            { "key": "b", "label": "B", "type": "select", "options": [{ "value": "x", "label": "X" }] },
            { "key": "c", "label": "C", "type": "boolean" },
            { "key": "d", "label": "D", "type": "text" },
        ],
        "defaults": { "a": 1, "d": "text" },
    });
    [
        json!({
            "name": "a", "version": "1", "description": "D",
            "runtime": { "type": "process", "command": ["a", "b"], "workdir": "." },
            "instructions": ["a"], "mcp": ["m"], "settings": settings,
            "secrets": [{ "name": "A", "purpose": "P", "optional": true }],
            "bindings": [{ "product": "tecto", "role": "guest", "scopes": ["admin:read"] }],
            "state": ["data/"], "status": "s",
            "controls": ["pause"], "logs": [{ "name": "n", "path": "p" }],
            "health": { "command": ["c"], "timeout_seconds": 5 },
        }),
        json!({
            "name": "a",
            "version": "1",
            "runtime": { "type": "adapter", "command": ["a"], "workdir": "/a", "timeout_seconds": 5 },
            "settings": settings,
        }),
        json!({ "name": "a", "version": "1", "runtime": { "type": "compose", "file": "f" }, "mcp": "m" }),
    ]
}

/// The JSON pointer of every value.
fn places(value: &Value, pointer: String) -> Vec<String> {
    let below: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, value)| (index.to_string(), value)).collect(),
        _ => Vec::new(),
    };
    below
        .into_iter()
        .flat_map(|(name, value)| places(value, format!("{pointer}/{name}")))
        .chain([pointer.clone()])
        .collect()
}

#[test]
fn a_standard_validator_accepts_all_that_the_reader_does() {
    let validator = jsonschema::validator_for(&beeuni_blueprint::json_schema()).unwrap();
    let others = [
        json!(null),
        json!(1),
        json!(2.0),
        json!(0.5),
        json!(-1),
        json!(true),
        json!("x"),
        json!("TRUE"),
        json!(""),
        json!("é".repeat(80)),
        json!([]),
        json!(["x", 1]),
        json!({}),
    ];
    let mut runner = TestRunner::deterministic();
    let mut accepted = 0;
    for _ in 0..4_000 {
        let (seed, edits) = (any::<Index>(), prop::collection::vec(any::<(Index, Index, bool)>(), 0..3))
            .new_tree(&mut runner)
            .unwrap()
            .current();
        let mut manifest = seed.get(&seeds()).clone();
        for (place, other, removes) in edits {
            let pointer = place.get(&places(&manifest, String::new())).clone();
            match pointer
                .rsplit_once('/')
                .and_then(|(parent, name)| Some((manifest.pointer_mut(parent)?.as_object_mut()?, name)))
            {
                Some((parent, name)) if removes => _ = parent.remove(name),
                _ => *manifest.pointer_mut(&pointer).unwrap() = other.get(&others).clone(),
            }
        }
        if read(&format!("{manifest:#}")).is_valid() {
            accepted += 1;
            assert_eq!(validator.validate(&manifest).map_err(|error| error.to_string()), Ok(()), "{manifest:#}");
        }
    }
    assert!((1_500..3_500).contains(&accepted), "{accepted}");
}

#[test]
fn both_refuse_an_unknown_field_at_every_level() {
    let validator = jsonschema::validator_for(&beeuni_blueprint::json_schema()).unwrap();
    for seed in seeds() {
        for pointer in places(&seed, String::new()).iter().filter(|pointer| seed.pointer(pointer).unwrap().is_object())
        {
            let mut manifest = seed.clone();
            manifest.pointer_mut(pointer).unwrap()["unknown"] = 1.into();
            assert!(!read(&manifest.to_string()).is_valid(), "{pointer}");
            assert!(!validator.is_valid(&manifest) || pointer == "/settings/defaults", "{pointer}");
        }
    }
}

#[test]
fn the_published_schema_is_the_generated_one() {
    let published: Value = serde_json::from_str(include_str!("../../../../docs/caldera.agent.schema.json")).unwrap();
    assert!(published == beeuni_blueprint::json_schema(), "run `caldera schema > docs/caldera.agent.schema.json`");
}
