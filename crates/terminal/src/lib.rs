//! What both command lines print: data, tables, a manifest's issues and errors.

mod issues;

pub use issues::{Validated, read_manifest, show_issues};

use api::{Problem, excerpt, printable};
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

/// Like `println!`, but a closed pipe is an error to return, not a panic, and nobody's text can move the cursor.
#[macro_export]
macro_rules! say {
    ($($argument:tt)*) => {
        $crate::print_line(&format!($($argument)*))
    };
}

pub fn print_line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text))
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)
}

/// Aligned columns. A cell can't move the cursor or break its row, whatever it holds.
pub fn table<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> io::Result<()> {
    let mut writer = tabwriter::TabWriter::new(io::BufWriter::new(io::stdout()));
    for row in rows {
        writeln!(writer, "{}", row.as_ref().iter().map(|cell| excerpt(cell)).collect::<Vec<_>>().join("\t"))?;
    }
    writer.flush()
}

/// The exit code is a verdict, so it stands even if the reader has left.
pub fn despite_closed_pipe(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

pub fn report(error: &(dyn Error + 'static)) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let Some(problem) = error.downcast_ref::<Problem>() else {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    };
    eprintln!("error: {}\n  code: {}", printable(&problem.message), problem.code);
    for (label, value) in [("action", &problem.action), ("fix", &problem.fix), ("see", &problem.fix_url)] {
        value.iter().for_each(|value| eprintln!("  {label}: {value}"));
    }
    // The message has the first.
    problem.issues.iter().skip(1).for_each(|issue| eprintln!("  line {}: {}", issue.line, issue.message));
    ExitCode::FAILURE
}

pub fn completions(shell: clap_complete::Shell, command: &mut clap::Command) -> io::Result<()> {
    let name = command.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, command, name, &mut script);
    io::stdout().write_all(&script)
}
