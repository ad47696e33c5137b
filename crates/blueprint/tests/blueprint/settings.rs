use super::*;
use beeuni_blueprint::{Kind, Setting, Values};
use serde_json::{Value, json};

fn values(object: Value) -> Values {
    serde_json::from_value(object).unwrap()
}

#[test]
fn changes_apply_all_or_none_and_only_a_setting_without_a_default_is_cleared() {
    let settings = read(EXAMPLE).blueprint.settings;
    let stored = values(json!({ "sign_off": "Bye", "gone": 1, "every": 0 }));
    let changed = settings
        .apply(&stored, &values(json!({ "batch_size": " 50.0", "with_links": "FALSE", "sign_off": "" })))
        .unwrap();
    assert_eq!(json!(changed), json!({ "batch_size": 50, "with_links": false, "gone": 1, "every": 0 }));
    assert_eq!(
        json!(settings.in_force(&changed)),
        json!({ "batch_size": 50, "with_links": false, "tone": "plain", "every": 60 })
    );

    let faults = settings.apply(
        &stored,
        &values(json!({ "batch_size": "NaN", "every": "1,5", "tone": "", "x": 1, "sign_off": "x".repeat(100_000) })),
    );
    assert_eq!(faults.unwrap_err().lines().count(), 5);
}

#[test]
fn steps_count_in_decimal() {
    for (min, step) in [(0, 1), (-35, 7), (1, 10), (250, 125)] {
        for scale in [1.0, 10.0, 1000.0] {
            let setting = Setting {
                kind: Kind::Number,
                min: Some(f64::from(min) / scale),
                step: Some(f64::from(step) / scale),
                ..Setting::default()
            };
            for units in -50..600 {
                let typed = (f64::from(units) / scale).to_string();
                assert_eq!(
                    setting.parse(&typed).is_ok(),
                    units >= min && (units - min) % step == 0,
                    "{typed} in {setting:?}"
                );
            }
        }
    }
}
