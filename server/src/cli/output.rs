//! What the commands print.

use api::{AgentChange, Problem, excerpt};
use policy::{AccessChange, Item};
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

/// Like `println!`, but a closed pipe is an error to return, not a panic.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($argument)*)
    }};
}
pub(super) use say;

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    say!("{}", serde_json::to_string_pretty(value)?)
}

/// Aligned columns. A cell can't move the cursor or break its row, whatever it holds.
pub fn table<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> io::Result<()> {
    let mut writer = tabwriter::TabWriter::new(io::BufWriter::new(io::stdout()));
    for row in rows {
        writeln!(writer, "{}", row.as_ref().iter().map(|cell| excerpt(cell)).collect::<Vec<_>>().join("\t"))?;
    }
    writer.flush()
}

pub fn access_changes(changes: &[AgentChange]) -> io::Result<()> {
    if changes.is_empty() {
        return say!("No agent gains or loses any access.");
    }
    for AgentChange { change, runners, .. } in changes {
        say!("{}, which {} can run", change.agent, api::count_people(*runners))?;
        gains_and_losses(change)?;
    }
    api::replay_in_words(changes).into_iter().try_for_each(|(_, sentence)| say!("{sentence}"))?;
    let refused = changes.iter().flat_map(|agent| {
        agent.replay.iter().flat_map(|replay| &replay.groups).map(|group| (&agent.change.agent, group))
    });
    table(refused.map(|(agent, group)| {
        [format!("  {}×", group.times), agent.clone(), group.action.clone(), group.resource.clone()]
    }))
}

pub fn gains_and_losses(change: &AccessChange) -> io::Result<()> {
    let risk = |item: &Item| if item.is_high_risk() { " (high risk)" } else { "" };
    change.gains.iter().try_for_each(|item| say!("  + {}{}", item.label(), risk(item)))?;
    change.losses.iter().try_for_each(|item| say!("  - {}", item.label()))?;
    change.blocked.iter().try_for_each(|permission| say!("  ! {permission} is declared, but blocked by the ceiling"))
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
    eprintln!("error: {problem}\n  code: {}", problem.code);
    for (label, value) in [("action", &problem.action), ("fix", &problem.fix), ("see", &problem.fix_url)] {
        value.iter().for_each(|value| eprintln!("  {label}: {value}"));
    }
    // The message has the first.
    problem.issues.iter().skip(1).for_each(|issue| eprintln!("  line {}: {}", issue.line, issue.message));
    ExitCode::FAILURE
}
