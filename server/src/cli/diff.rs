//! `beeuni diff`: what a change of the manifest does to access, for a team's own CI.

use super::{Outcome, output, say};
use manifest::Manifest;
use policy::AccessChange;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use terminal::read_manifest;

#[derive(clap::Args)]
pub struct Diff {
    /// The manifest before, or - for standard input. An empty file declares nothing
    old: PathBuf,
    /// The manifest after
    new: PathBuf,
    /// Print {widens, access} as JSON
    #[arg(long)]
    json: bool,
    /// Exit 1 if any agent gains anything, or a trigger starts it in a new way
    #[arg(long)]
    fail_on_widen: bool,
}

impl Diff {
    pub fn run(self) -> Outcome {
        let (old, new) = match self.read_both() {
            Ok(both) => both,
            Err(error) => {
                eprintln!("error: {error}");
                return Ok(ExitCode::from(2));
            }
        };
        let access: Vec<_> = manifest::declared_changes(&old, &new).collect();
        let widened = access.iter().filter(|change| change.widens()).count();
        if !new.is_valid() {
            eprintln!(
                "warning: {} has {}, which `beeuni validate` shows",
                self.new.display(),
                api::count_issues(&new.issues)
            );
        }
        terminal::despite_closed_pipe(if self.json {
            terminal::json(&json!({ "widens": widened > 0, "access": access }))
        } else {
            show(&access, widened)
        })?;
        Ok(if widened > 0 && self.fail_on_widen { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn read_both(&self) -> Result<(Manifest, Manifest), String> {
        if self.old == *"-" && self.new == *"-" {
            return Err("only one of the two can be standard input".into());
        }
        Ok((read(&self.old)?, read(&self.new)?))
    }
}

fn read(file: &Path) -> Result<Manifest, String> {
    let bytes = read_manifest(file).map_err(|error| format!("can't read {}: {error}", file.display()))?;
    yaml::decode(&bytes).and_then(Manifest::read).map_err(|cause| {
        format!("{}:{}:{}: {}", file.display(), cause.issue.line, cause.issue.column, cause.issue.message)
    })
}

fn show(access: &[AccessChange], widened: usize) -> std::io::Result<()> {
    for change in access {
        say!("{}", output::heading(change))?;
        output::gains_and_losses(change)?;
    }
    match widened {
        0 if access.is_empty() => say!("No agent gains or loses any access."),
        0 => say!("This only narrows access."),
        agents => say!("This widens access for {}.", api::count(agents, "agent")),
    }
}
