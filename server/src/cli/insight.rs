//! `beeuni can`, `who-can` and `findings`, and how usage is printed.

use super::remote::Printing;
use super::{Outcome, say};
use api::{CanQuery, Explanation, Finding, GrantUse, Holder, PERIOD_DAYS, Usage};
use client::Method;
use policy::Actor;
use std::io::{self, Write};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Can {
    /// An agent's name, or a person's email
    subject: String,
    /// A permission, app:SLUG, "connector:SLUG [TOOL | METHOD PATH]", secret:NAME, or agent:NAME for running it
    target: String,
    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Args)]
pub struct WhoCan {
    /// A permission, app:SLUG, "connector:SLUG [TOOL | METHOD PATH]", secret:NAME, or agent:NAME for running it
    target: String,
    #[command(flatten)]
    printing: Printing,
}

impl Can {
    pub async fn run(self) -> Outcome {
        let Self { subject, target, printing } = self;
        let ask = async {
            let client = printing.remote.client()?;
            let project = printing.remote.project()?;
            let request =
                client.request(Method::GET, &["projects", &project, "can"]).query(&CanQuery { subject, target });
            let explanation: Explanation = client.json(request).await?;
            printing.show(&explanation, explain).map(|()| explanation.allowed)
        };
        Ok(ExitCode::from(
            ask.await.inspect_err(|error| _ = terminal::report(&**error)).map_or(2, |allowed| u8::from(!allowed)),
        ))
    }
}

fn explain(explanation: &Explanation) -> io::Result<()> {
    say!("{}", explanation.summary.replace('`', ""))?;
    let width = explanation.layers.iter().map(|layer| layer.name.len()).max().unwrap_or_default();
    for layer in &explanation.layers {
        say!(
            "  {:4} {:width$}  {}",
            if layer.passes { "yes" } else { "NO" },
            layer.name,
            layer.detail.replace('`', "")
        )?;
    }
    let code = explanation.code.map(|code| code.to_string());
    [("code", &code), ("fix", &explanation.fix), ("see", &explanation.fix_url)]
        .into_iter()
        .try_for_each(|(label, value)| value.iter().try_for_each(|value| say!("{label}: {value}")))
}

impl WhoCan {
    pub async fn run(self) -> Outcome<()> {
        let client = self.printing.remote.client()?;
        let project = self.printing.remote.project()?;
        let holders = client.list(&["projects", &project, "who-can"], &[("target", &self.target)]).await?;
        self.printing.list(holders, "Nobody can.", ["WHO", "DIRECTLY", "BY RUNNING"], |holder: &Holder| {
            let is_token = matches!(Actor::parse(&holder.who), Some(Actor::ProjectToken(_)));
            let who = if is_token { format!("{} ({})", holder.who, holder.name) } else { holder.who.clone() };
            [
                who,
                holder.only.clone().unwrap_or(if holder.directly { "yes" } else { "no" }.into()),
                holder.through.join(", "),
            ]
        })
    }
}

pub async fn findings(printing: Printing) -> Outcome<()> {
    let client = printing.remote.client()?;
    if printing.json {
        let items = client.list::<Finding>(&["findings"], &[]).await?;
        return Ok(terminal::json(&api::List { items, next: None })?);
    }
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout());
    let mut count = 0;
    let print = |page: Vec<Finding>| {
        count += page.len();
        for Finding { kind, project, agent, message, fix, fix_url } in page {
            writeln!(out, "{project}/{agent}: {}\n  {message}\n  {fix}: {fix_url}\n", kind.label())?;
        }
        Ok(())
    };
    client.pages(&["findings"], &[], print).await?;
    writeln!(out, "{}.", api::count(count, "finding"))?;
    Ok(out.flush()?)
}

pub fn show_usage(usage: &Usage) -> io::Result<()> {
    let row = |grant: &GrantUse| {
        let last = grant.last_used.map_or("never".into(), |time| time.strftime("%Y-%m-%d %H:%M").to_string());
        [grant.item.label(), last, grant.times.to_string(), if grant.unused { "unused" } else { "" }.into()]
    };
    terminal::table(
        std::iter::once(["GRANT", "LAST USED (UTC)", "TIMES", ""].map(String::from))
            .chain(usage.grants.iter().map(row)),
    )?;
    let called = usage.calls.iter().filter(|call| call.last_used.is_some());
    called.map(|call| &call.entry).try_for_each(|entry| say!("It called {entry}"))?;
    let (allowed, refused) = usage.totals();
    say!("In the last {PERIOD_DAYS} days: {allowed} allowed, {refused} refused.")?;
    say!("{}", usage.why_untrimmed().unwrap_or("`beeuni agents trim` takes away what is unused.".into()))
}
