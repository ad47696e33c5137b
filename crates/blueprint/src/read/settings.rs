use super::field::Field;
use crate::{Choice, Kind, Setting, Settings};
use serde_json::Value;
use std::collections::HashSet;
use yaml::{closest, did_you_mean};

pub fn read(field: &Field) -> Option<Settings> {
    let fields = field.fields(&["schema", "defaults"])?;
    let mut keys = HashSet::new();
    let schema: Vec<_> = fields.list("schema").filter_map(|field| setting(&field, &mut keys)).collect();
    let default = |(name, key, value): (String, Field, Field)| match schema.iter().find(|setting| setting.key == name) {
        Some(setting) => Some((name, default(setting, &value)?)),
        // Its setting has an error of its own.
        None if keys.contains(&name) => None,
        None => key.error(format_args!(
            "is for no declared setting.{}",
            did_you_mean(closest(&name, schema.iter().map(|setting| setting.key.as_str()), 2))
        )),
    };
    let defaults = fields.get("defaults").and_then(|field| field.map());
    Some(Settings {
        defaults: defaults.iter().flat_map(|defaults| defaults.all()).filter_map(default).collect(),
        schema,
    })
}

fn default(setting: &Setting, field: &Field) -> Option<Value> {
    let typed = match setting.kind {
        Kind::Number => field.number()?.to_string(),
        Kind::Boolean => field.boolean()?.to_string(),
        Kind::Text | Kind::Select => field.text()?,
    };
    setting.parse(&typed).map_or_else(|fault| field.error(format_args!("doesn't fit its setting. {fault}")), Some)
}

fn setting(field: &Field, keys: &mut HashSet<String>) -> Option<Setting> {
    const OF_NUMBERS: [&str; 4] = ["min", "max", "step", "unit"];
    let fields = field.fields(&["key", "label", "type", "min", "max", "step", "unit", "options", "group", "help"])?;
    let key =
        fields.require("key").and_then(|field| field.once(keys)?.identifier(u8::is_ascii_lowercase, "lower-case"));
    let label = fields.require("label").and_then(|field| field.line(80));
    let kind = fields.require("type").and_then(|field| field.word(Kind::ALL));
    if kind.is_some_and(|kind| kind != Kind::Number) {
        fields.forbid(&OF_NUMBERS, "is only for the type `number`.");
    }
    match kind {
        Some(Kind::Select) => {
            let is_empty = |field: &Field| field.node.items().is_some_and(|items| items.count() == 0);
            fields
                .require("options")
                .filter(is_empty)
                .and_then(|field| field.error::<()>("must have at least one option."));
        }
        Some(_) => fields.forbid(&["options"], "is only for the type `select`."),
        None => {}
    }
    let min = fields.get("min").and_then(|field| field.number());
    let max = fields.get("max").and_then(|field| {
        Some(field.number()?).filter(|max| min.is_none_or(|min| min <= *max)).or_else(|| field.error("is below `min`."))
    });
    let step = fields
        .get("step")
        .and_then(|field| Some(field.number()?).filter(|step| *step > 0.0).or_else(|| field.error("must be above 0.")));
    let [unit, group, help] = ["unit", "group", "help"].map(|name| fields.get(name).and_then(|field| field.text()));
    let mut values = HashSet::new();
    let options = fields.list("options").filter_map(|field| choice(&field, &mut values)).collect();
    Some(Setting { key: key?, label: label?, kind: kind?, min, max, step, unit, options, group, help })
}

fn choice(field: &Field, values: &mut HashSet<String>) -> Option<Choice> {
    let fields = field.fields(&["value", "label"])?;
    let value = fields.require("value").and_then(|field| field.once(values)?.line(1_000));
    let label = fields.require("label").and_then(|field| field.line(1_000));
    Some(Choice { value: value?, label: label? })
}
