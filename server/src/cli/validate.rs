use super::{Outcome, output, say};
use api::{Issue, count, count_issues};
use manifest::Manifest;
use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity};
use serde_json::json;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// More than this are only counted. `--json` lists them all.
const MOST_SHOWN: usize = 50;
/// A longer line would fill the screen, so its issue is shown without it.
const LONGEST_SHOWN_LINE: usize = 400;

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
        let printed = match self.json {
            true => output::json(&json!({ "valid": manifest.is_valid(), "issues": manifest.issues })),
            false => show_issues(&name, &bytes, &manifest.issues).and_then(|()| say!("{}", verdict(&name, &manifest))),
        };
        output::despite_closed_pipe(printed)?;
        Ok(if manifest.is_valid() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Stops just past the limit, so that a huge file is refused as quickly as a large one.
pub fn read_manifest(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if file == "-" { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(yaml::MAX_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn verdict(name: &str, manifest: &Manifest) -> String {
    let (agents, triggers) = (count(manifest.agents.len(), "agent"), count(manifest.triggers.len(), "trigger"));
    match manifest.is_valid() {
        true => format!("{name} is valid: {agents}, {triggers}, {}.", count_issues(&manifest.issues)),
        false => format!("{name} is not valid: {}.", count_issues(&manifest.issues)),
    }
}

pub fn show_issues(name: &str, bytes: &[u8], issues: &[Issue]) -> io::Result<()> {
    // The file's own control characters must not reach the terminal.
    let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
    let starts: Vec<_> = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let source = std::sync::Arc::new(NamedSource::new(name, text.clone()));
    let renderer = GraphicalReportHandler::new().with_context_lines(1).with_wrap_lines(false);

    for issue in issues.iter().take(MOST_SHOWN) {
        let start = starts.get(issue.line - 1).copied().unwrap_or(text.len());
        let line = text[start..].lines().next().unwrap_or_default();
        let at = |column: usize| start + line.char_indices().nth(column - 1).map_or(line.len(), |(index, _)| index);
        let (word, severity) =
            if issue.is_error() { ("error", Severity::Error) } else { ("warning", Severity::Warning) };
        if line.len() > LONGEST_SHOWN_LINE || line.is_empty() {
            say!("  {word}: {}\n    at {name}:{}:{}\n", issue.message, issue.line, issue.column)?;
            continue;
        }
        let mark = LabeledSpan::new_with_span(
            Some(issue.path.clone()).filter(|path| !path.is_empty()),
            at(issue.column)..at(issue.column + issue.length.max(1)),
        );
        let diagnostic =
            MietteDiagnostic::new(format!("{word}: {}", issue.message)).with_severity(severity).with_label(mark);
        let mut rendered = String::new();
        renderer
            .render_report(&mut rendered, &*Report::new(diagnostic).with_source_code(source.clone()))
            .map_err(io::Error::other)?;
        say!("{rendered}")?;
    }
    if issues.len() > MOST_SHOWN {
        say!("And {} more, which --json lists.", issues.len() - MOST_SHOWN)?;
    }
    Ok(())
}
