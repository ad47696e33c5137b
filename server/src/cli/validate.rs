use super::Outcome;
use api::count;
use manifest::Manifest;
use std::path::PathBuf;
use std::process::ExitCode;
use terminal::{Validated, read_manifest};

#[derive(clap::Args)]
pub struct Validate {
    /// The manifest, or - for standard input
    #[arg(default_value = manifest::FILE_NAME)]
    file: PathBuf,
    /// Print {valid, issues} as JSON
    #[arg(long)]
    json: bool,
}

impl Validate {
    pub fn run(self) -> Outcome {
        let name = self.file.display().to_string();
        let bytes = match read_manifest(&self.file) {
            Ok(bytes) => bytes,
            Err(error) => {
                eprintln!("error: can't read {name}: {error}");
                return Ok(ExitCode::from(2));
            }
        };
        let manifest = Manifest::read_or_nothing(&bytes);
        let summary =
            format!("{}, {}", count(manifest.agents.len(), "agent"), count(manifest.triggers.len(), "trigger"));
        Ok(Validated { name: &name, bytes: &bytes, issues: &manifest.issues, summary }.print(self.json)?)
    }
}
