//! `beeuni cr`.

use super::remote::Printing;
use super::{Outcome, output, say};
use api::{ChangeRequest, ChangeRequestState, Landed, Merge, NewChangeRequest, Review, short_commit};
use client::Method;

#[derive(clap::Args)]
pub struct ChangeRequests {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the open ones
    Ls {
        /// The merged and closed ones too
        #[arg(long)]
        all: bool,
    },
    /// Show what one does to access, and whether you may merge it
    Show { number: i64 },
    /// Open one from a branch that you have pushed
    Open {
        branch: String,
        #[arg(long, short)]
        title: String,
    },
    /// Merge one, if its head is still the commit that you reviewed
    Merge {
        number: i64,
        /// The head that `cr show` printed
        #[arg(long, value_name = "COMMIT")]
        head: String,
        /// The base that `cr show` printed. Without it, the merge may give only what the branch itself does
        #[arg(long, value_name = "COMMIT")]
        base: Option<String>,
    },
    /// Close one unmerged
    Close { number: i64 },
}

impl ChangeRequests {
    pub async fn run(self) -> Outcome<()> {
        let client = self.printing.remote.client()?;
        let project = self.printing.remote.project()?;
        let all = ["projects", &project, "change-requests"];
        let one = |method, number: i64, action: &[&str]| {
            client.request(method, &[&all[..], &[&number.to_string()], action].concat())
        };
        match self.command {
            Command::Ls { all: wants_all } => {
                let requests = client.list(&all, if wants_all { &[] } else { &[("state", "open")] }).await?;
                self.printing.list(
                    requests,
                    "There are none.",
                    ["NUMBER", "STATE", "BY", "TITLE"],
                    |request: &ChangeRequest| {
                        [
                            format!("#{}", request.number),
                            request.state.key().into(),
                            request.author.clone(),
                            request.title.clone(),
                        ]
                    },
                )
            }
            Command::Show { number } => self.printing.show(&client.json(one(Method::GET, number, &[])).await?, show),
            Command::Open { branch, title } => self
                .printing
                .show(&client.send(Method::POST, &all, &NewChangeRequest { title, head: branch }).await?, opened),
            Command::Merge { number, head, base } => {
                let landed: Landed =
                    client.json(one(Method::POST, number, &["merge"]).json(&Merge { head_commit: head, base })).await?;
                self.printing.show(&landed, |landed| say!("Merged #{number} as {}.", short_commit(&landed.commit)))
            }
            Command::Close { number } => {
                let request: ChangeRequest = client.json(one(Method::POST, number, &["close"])).await?;
                self.printing.show(&request, |_| say!("Closed #{number}."))
            }
        }
    }
}

pub fn opened(request: &ChangeRequest) -> std::io::Result<()> {
    say!("Opened #{}: {}", request.number, request.url)
}

fn show(review: &Review) -> std::io::Result<()> {
    let request = &review.request;
    say!("#{} {}", request.number, request.title)?;
    say!("{}, by {}. {}", request.state.label(), request.author, request.url)?;
    request.pushed_by.iter().try_for_each(|pusher| say!("Its head was pushed by {pusher}."))?;
    if !review.files.is_empty() {
        output::manifest_effect(&review.effect)?;
    }
    review.uncapped.iter().try_for_each(|agent| say!("{agent} is new, and has no ceiling of its own."))?;
    review
        .triggers
        .iter()
        .try_for_each(|trigger| say!("The trigger {} of {} is {}.", trigger.slug, trigger.agent, trigger.change))?;
    for (sentence, asked) in review.blueprints.iter().map(api::BlueprintChange::in_words) {
        say!("{sentence}")?;
        asked.iter().try_for_each(|line| say!("  + {line}"))?;
    }
    review.issues.iter().try_for_each(|issue| say!("Line {}: {}", issue.line, issue.message))?;
    review.files.iter().try_for_each(|file| say!("{:8}{}", file.change, file.path.escape_debug()))?;
    review
        .comments
        .iter()
        .try_for_each(|comment| say!("{}: {}", comment.author, comment.text.replace('\n', "\n  | ")))?;
    match &review.obstacle {
        _ if request.state != ChangeRequestState::Open => Ok(()),
        Some(obstacle) => {
            say!("You can't merge it. {} {}", obstacle.message, obstacle.fix.as_deref().unwrap_or_default())
        }
        None => {
            let base = review.base.as_ref().map(|base| format!(" --base {base}")).unwrap_or_default();
            say!("To merge it: beeuni cr merge {} --head {}{base}", request.number, request.head_commit)
        }
    }
}
