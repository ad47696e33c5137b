//! Settings, and the one check of their values, for the runtime and the browser alike.

use crate::{declared, words};
use serde_json::Value;
use std::collections::BTreeMap;

/// Each is a number, a boolean or a text.
pub type Values = BTreeMap<String, Value>;

/// All values together must fit into one environment variable, which Linux limits to 128 kB.
const MOST_BYTES: usize = 100_000;
const MOST_DECIMALS: usize = 15;
const LARGEST: f64 = 1e15;

words! {
    Kind { Text "text", Number "number", Select "select", Boolean "boolean" }
}

declared! {
    pub struct Settings {
        #[serde(default)]
        pub schema: Vec<Setting>,
        /// By key. A setting without one is optional, and can be cleared.
        #[serde(default)]
        pub defaults: BTreeMap<String, Value>,
    }

    pub struct Setting {
        pub key: String,
        pub label: String,
        #[serde(rename = "type")]
        pub kind: Kind,
        pub min: Option<f64>,
        pub max: Option<f64>,
        /// It counts from `min`, or else from 0.
        pub step: Option<f64>,
        pub unit: Option<String>,
        #[serde(default)]
        pub options: Vec<Choice>,
        pub group: Option<String>,
        pub help: Option<String>,
    }

    pub struct Choice {
        pub value: String,
        pub label: String,
    }
}

/// A value as a person would type it.
pub fn as_typed(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// In units of 10^-15, from its shortest decimal spelling, so that 0.3 is three times 0.1.
pub(crate) fn exactly(number: f64) -> Option<i128> {
    let spelled = Some(number).filter(|number| number.abs() <= LARGEST)?.to_string();
    let (whole, decimals) = spelled.split_once('.').unwrap_or((&spelled, ""));
    (decimals.len() <= MOST_DECIMALS).then(|| format!("{whole}{decimals:0<MOST_DECIMALS$}").parse().ok())?
}

impl Setting {
    /// The value that a text stands for, or what is wrong with it.
    pub fn parse(&self, typed: &str) -> Result<Value, String> {
        match self.kind {
            Kind::Text if typed.contains('\0') => Err("It can't hold a NUL character.".into()),
            Kind::Text => Ok(typed.into()),
            Kind::Boolean => {
                typed.trim().to_lowercase().parse().map(Value::Bool).map_err(|_| "It is `true` or `false`.".into())
            }
            Kind::Select if self.options.iter().any(|option| option.value == typed) => Ok(typed.into()),
            Kind::Select => {
                let values: Vec<_> = self.options.iter().map(|option| option.value.as_str()).collect();
                Err(format!("It is one of `{}`.", values.join("`, `")))
            }
            Kind::Number => self.number(typed.trim()),
        }
    }

    fn number(&self, typed: &str) -> Result<Value, String> {
        let number: f64 = typed.parse().map_err(|_| "It is a number, such as 25 or 0.5.")?;
        let exact = exactly(number).ok_or("It has at most 15 digits on each side of the point.")?;
        let from = self.min.unwrap_or_default();
        let is_off_step = |step: f64| {
            exactly(from).zip(exactly(step)).and_then(|(from, step)| (exact - from).checked_rem(step)) != Some(0)
        };
        match (self.min, self.max, self.step) {
            (Some(min), ..) if number < min => Err(format!("It is at least {min}.")),
            (_, Some(max), _) if number > max => Err(format!("It is at most {max}.")),
            (.., Some(step)) if is_off_step(step) => Err(format!("It goes in steps of {step}, from {from}.")),
            _ if number.fract() == 0.0 => Ok((number as i64).into()),
            _ => Ok(number.into()),
        }
    }
}

impl Settings {
    /// An empty text clears the setting, which is `None`.
    pub fn check(&self, key: &str, typed: &str) -> Result<Option<Value>, String> {
        let setting = self.schema.iter().find(|setting| setting.key == key).ok_or("There is no such setting.")?;
        match self.defaults.get(key) {
            _ if !typed.is_empty() => setting.parse(typed).map(Some),
            Some(default) => Err(format!("It can't be cleared, since it has a default, `{}`.", as_typed(default))),
            None => Ok(None),
        }
    }

    /// `stored` with all of the changes, or else a line for each that is refused.
    pub fn apply(&self, stored: &Values, changes: &Values) -> Result<Values, String> {
        let mut values = stored.clone();
        let mut faults = Vec::new();
        for (key, given) in changes {
            let checked = if given.is_array() || given.is_object() {
                Err("It is a single value.".into())
            } else {
                self.check(key, &as_typed(given))
            };
            match checked {
                Ok(Some(value)) => _ = values.insert(key.clone(), value),
                Ok(None) => _ = values.remove(key),
                Err(fault) => faults.push(format!("`{}`: {fault}", key.escape_debug())),
            }
        }
        if serde_json::json!(self.in_force(&values)).to_string().len() > MOST_BYTES {
            faults.push(format!("All settings together are at most {} kB.", MOST_BYTES / 1000));
        }
        if faults.is_empty() { Ok(values) } else { Err(faults.join("\n")) }
    }

    /// The defaults, and over them each stored value that still fits this version.
    pub fn in_force(&self, stored: &Values) -> Values {
        let fitting =
            stored.iter().filter_map(|(key, value)| Some((key.clone(), self.check(key, &as_typed(value)).ok()??)));
        self.defaults.clone().into_iter().chain(fitting).collect()
    }
}
