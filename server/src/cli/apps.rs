//! `beeuni apps`: an owner's review.

use super::remote::Printing;
use super::{Outcome, say};
use api::{AppChoice, AppReview, Reviewed, count, count_people};
use client::Method;
use std::io::{self, Write};

#[derive(clap::Args)]
pub struct Apps {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the Apps that you own, in every project
    #[command(alias = "list")]
    Ls,
    /// Show which agents reach an App, and what has changed since its last review
    Review {
        app: String,
        /// Record that you have seen the version that `apps review` printed
        #[arg(long, value_name = "VERSION")]
        mark: Option<String>,
    },
    /// Print the agents that reach an App, or all of yours, as CSV
    Export { app: Option<String> },
}

impl Apps {
    pub async fn run(self) -> Outcome<()> {
        let client = self.printing.remote.client()?;
        let project = self.printing.remote.project();
        match self.command {
            Command::Ls => self.printing.list(
                client.list(&["apps"], &[]).await?,
                "You own no App.",
                ["PROJECT", "APP", "MODE", "AGENTS", "REVIEW"],
                |review: &AppReview| {
                    [
                        review.project.clone(),
                        review.app.clone(),
                        review.mode.key().into(),
                        review.agents.len().to_string(),
                        review.state().into(),
                    ]
                },
            ),
            Command::Review { app, mark } => {
                let path = ["projects", &project?, "apps", &app, "review"];
                let review = match mark {
                    Some(version) => client.send(Method::POST, &path, &Reviewed { version }).await?,
                    None => client.get(&path).await?,
                };
                self.printing.show(&review, show)
            }
            Command::Export { app } => {
                let choice = AppChoice { project: app.as_ref().map(|_| project).transpose()?, app };
                let file = client.answer(client.request(Method::GET, &["apps", "export"]).query(&choice)).await?;
                let text = file.text().await?;
                if choice.app.is_none() && text.lines().count() == 1 {
                    eprintln!("No agent reaches an App that you own. To export another App, name it.");
                }
                Ok(io::stdout().write_all(text.as_bytes())?)
            }
        }
    }
}

fn show(review: &AppReview) -> io::Result<()> {
    say!(
        "{} is {}, and admits {}, which {} can run.",
        review.app,
        review.mode.key(),
        count(review.agents.len(), "agent"),
        count_people(review.people)
    )?;
    review.agents.iter().try_for_each(|agent| say!("  {agent}"))?;
    if let Some(last) = &review.last {
        say!("{} reviewed it on {}.", last.by, last.time.strftime("%Y-%m-%d"))?;
        last.changes().iter().try_for_each(|change| say!("  {change}"))?;
    }
    match review.is_due() {
        true => say!("To mark it as reviewed: beeuni apps review {} --mark {}", review.app, review.version),
        false => say!("Nothing has changed since."),
    }
}
