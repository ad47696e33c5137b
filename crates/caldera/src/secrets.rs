//! The values that the installer gives. They stay in `.caldera/secrets.env`, quoted as a shell would read them.

use crate::Result;
use crate::home::Home;
use blueprint::Blueprint;
use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;

pub type Secrets = BTreeMap<String, String>;

const FILE: &str = "secrets.env";
const FORMER: &str = "former-secrets.json";

/// A variable replaces a known value. A terminal is asked for those that are still missing.
pub fn gather(blueprint: &Blueprint, mut known: Secrets) -> Result<Secrets> {
    let mut missing = Vec::new();
    for need in &blueprint.secrets {
        let variable = format!("CALDERA_SECRET_{}", need.name);
        let given = match std::env::var(&variable) {
            Err(std::env::VarError::NotUnicode(_)) => return Err(format!("{variable} is not UTF-8").into()),
            Ok(value) if !value.is_empty() => value,
            _ if known.contains_key(&need.name) => continue,
            _ if std::io::stdin().is_terminal() => {
                rpassword::prompt_password(format!("{}\nIts value: ", api::excerpt(&need.in_words())))?
            }
            _ => String::new(),
        };
        match given.is_empty() {
            true => missing.extend((!need.optional).then(|| format!("{variable} ({})", api::excerpt(&need.purpose)))),
            false => _ = known.insert(need.name.clone(), given),
        }
    }
    if missing.is_empty() {
        Ok(known)
    } else {
        Err(format!("a required secret is missing, so nothing was written. Set {}", missing.join(", ")).into())
    }
}

pub fn store(home: &Home, secrets: &Secrets) -> Result {
    // A carriage return is kept apart from a line feed, so that `load` can tell a value's own from an editor's.
    let line = |(name, value): (&String, &String)| {
        format!("{name}='{}'\n", value.replace('\'', r"'\''").replace('\r', "\r''"))
    };
    home.write(FILE, &secrets.iter().map(line).collect::<String>())
}

pub fn load(home: &Home) -> Result<Secrets> {
    let words = shlex::split(&home.read(FILE)?.unwrap_or_default().replace("\r\n", "\n"));
    let pair = |word: String| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
    let secrets = words.and_then(|words| words.into_iter().filter(|word| word != "export").map(pair).collect());
    Ok(secrets.ok_or_else(|| format!("{} can't be read: each entry is NAME='value'", home.own(FILE).display()))?)
}

/// An agent may quote a secret or a token in what it says, and that goes to the panel.
pub fn mask<'a>(text: &str, values: impl IntoIterator<Item = &'a String>) -> String {
    let spellings = values.into_iter().flat_map(|value| {
        let quoted = serde_json::json!(value).to_string();
        [value.clone(), quoted[1..quoted.len() - 1].to_owned()]
    });
    let tokens = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.contains("beeuni_") && word.len() > 48);
    // Each is found in the text as it was said, since one may hold or overlap another.
    let mut is_hidden = vec![false; text.len()];
    for value in spellings.chain(tokens.map(String::from)) {
        text.match_indices(&value).for_each(|(start, _)| is_hidden[start..start + value.len()].fill(true));
    }
    let shown = text.char_indices().filter_map(|(at, c)| match is_hidden[at] {
        true => (at == 0 || !is_hidden[at - 1]).then_some("***"),
        false => Some(&text[at..at + c.len_utf8()]),
    });
    shown.collect()
}

/// Values that a run was given and that are no longer in use. Its status may still quote them.
pub fn former(home: &Home) -> Result<BTreeSet<String>> {
    Ok(home.read_json(FORMER)?.unwrap_or_default())
}

pub fn retire(home: &Home, dropped: Secrets, kept: &Secrets) -> Result {
    let mut values = former(home)?;
    let known = values.len();
    values.extend(dropped.into_values().filter(|value| !kept.values().any(|kept| kept == value)));
    if values.len() > known { home.write(FORMER, &serde_json::to_string(&values)?) } else { Ok(()) }
}
