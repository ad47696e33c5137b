use crate::say;
use api::{Issue, count_issues};
use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity};
use std::io::Write;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

/// More than this are only counted. `--json` lists them all.
const MOST_SHOWN: usize = 50;
/// A longer line would fill the screen, so its issue is shown without it.
const LONGEST_SHOWN_LINE: usize = 400;

/// A manifest of either kind that has been read.
pub struct Validated<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    pub issues: &'a [Issue],
    /// What it declares, in a few words.
    pub summary: String,
}

impl Validated<'_> {
    pub fn print(&self, as_json: bool) -> io::Result<ExitCode> {
        let Self { name, bytes, issues, summary } = self;
        let valid = !issues.iter().any(Issue::is_error);
        let verdict = if valid { format!("is valid: {summary}, ") } else { "is not valid: ".into() };
        crate::despite_closed_pipe(match as_json {
            true => crate::json(&serde_json::json!({ "valid": valid, "issues": issues })),
            false => show_issues(name, bytes, issues).and_then(|()| say!("{name} {verdict}{}.", count_issues(issues))),
        })?;
        Ok(if valid { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Stops just past the limit, so that a huge file is refused as quickly as a large one.
pub fn read_manifest(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if file == "-" { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(file)?) };
    let mut bytes = Vec::new();
    source.take(yaml::MAX_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes)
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
        // Its colours are escape sequences.
        writeln!(io::stdout(), "{rendered}")?;
    }
    if issues.len() > MOST_SHOWN {
        say!("And {} more, which --json lists.", issues.len() - MOST_SHOWN)?;
    }
    Ok(())
}
