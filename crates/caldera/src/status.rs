//! What an agent says of itself, and how a report is printed.

use crate::home::{Home, Version, at};
use crate::process::MOST_SAID;
use crate::{Result, secrets};
use blueprint::{Report, as_typed};
use std::collections::BTreeMap;
use std::io::Read;
use terminal::say;

/// Empty until the agent has written its status file.
pub fn read(home: &Home, version: &Version) -> Result<String> {
    let Some(path) = version.blueprint.status.as_ref().filter(|path| version.folder.join(path).is_file()) else {
        return Ok(String::new());
    };
    let file = home.resolve(version, path)?;
    let mut bytes = Vec::new();
    at(&file, std::fs::File::open(&file).and_then(|file| file.take(MOST_SAID + 1).read_to_end(&mut bytes)))?;
    // A part of it could end in a part of a secret, which no mask would find.
    if bytes.len() as u64 > MOST_SAID {
        return Err(format!("Its status file is over {} kB, so it is not shown.", MOST_SAID >> 10).into());
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

pub fn fields(said: &str, hidden: &[String]) -> BTreeMap<String, String> {
    let fields = serde_json::from_str::<blueprint::Values>(said)
        .map(|object| object.iter().map(|(name, value)| (name.clone(), as_typed(value))).collect());
    let fields: Vec<_> =
        fields.unwrap_or_else(|_| Vec::from_iter((!said.trim().is_empty()).then(|| ("status".into(), said.into()))));
    fields
        .iter()
        .map(|(name, value)| (secrets::mask(name, hidden), secrets::mask(value, hidden).trim_end().into()))
        .collect()
}

pub fn show(report: &Report) -> std::io::Result<()> {
    say!(
        "{} {}: {}. {}",
        report.name,
        report.version,
        report.state.label(),
        report.detail.as_deref().unwrap_or_default()
    )?;
    let said = report
        .status
        .iter()
        .flat_map(|(name, value)| value.lines().map(move |line| [format!("  {name}"), line.into()]));
    terminal::table(said)?;
    if !report.settings.schema.is_empty() {
        say!("Settings:")?;
    }
    terminal::table(report.settings.schema.iter().map(|setting| {
        [
            format!("  {}", setting.key),
            report.values.get(&setting.key).map_or("(not set)".into(), as_typed),
            setting.label.clone(),
        ]
    }))
}
