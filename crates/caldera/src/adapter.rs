//! An agent that something else runs. Its adapter gets each command as a verb.

use crate::Result;
use crate::home::{Home, Version};
use crate::process::Launch;
use std::time::Duration;

/// What it printed.
pub async fn ask(
    home: &Home,
    version: &Version,
    verb: &str,
    arguments: impl IntoIterator<Item = String>,
) -> Result<String> {
    let runtime = &version.blueprint.runtime;
    let seconds = runtime.timeout_seconds.unwrap_or(if matches!(verb, "status" | "logs") { 10 } else { 30 });
    let command: Vec<_> = runtime.command.iter().cloned().chain([verb.to_owned()]).chain(arguments).collect();
    let launch =
        Launch { command: &command, workdir: &home.workdir(version)?, variables: &home.settings_variables(version)? };
    Ok(launch
        .finish(Duration::from_secs(seconds.into()))
        .await
        .map_err(|fault| format!("The adapter's `{verb}` {fault}"))?)
}
