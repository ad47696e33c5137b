use super::remote::Remote;
use super::{Outcome, say};
use api::{AuditQuery, Event, List};
use client::Method;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil, tz::TimeZone};
use std::io::Write;

#[derive(clap::Args)]
pub struct Audit {
    /// The whole account's log, even with a project set. For admins
    #[arg(long)]
    account: bool,
    /// An email, agent:NAME, token:ID, anonymous or operator
    #[arg(long)]
    actor: Option<String>,
    /// Such as manifest.update
    #[arg(long)]
    action: Option<String>,
    #[arg(long, value_parser = ["allowed", "denied"])]
    outcome: Option<String>,
    /// Such as agent:NAME
    #[arg(long)]
    resource: Option<String>,
    #[arg(long)]
    session: Option<String>,
    /// A time, a date in UTC, or how long ago, such as 2h or 7d
    #[arg(long, value_parser = moment)]
    since: Option<Timestamp>,
    #[arg(long, value_parser = moment)]
    until: Option<Timestamp>,
    /// How many of the newest to show, up to 1,000
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
    /// Print the API's answer as JSON
    #[arg(long)]
    json: bool,
    /// Print every matching event in this format
    #[arg(long, value_parser = ["csv", "jsonl"], conflicts_with_all = ["json", "limit"])]
    export: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Audit {
    pub async fn run(self) -> Outcome<()> {
        let Self { actor, action, resource, session, since, until, .. } = self;
        let outcome =
            self.outcome.map(|outcome| if outcome == "denied" { api::Outcome::Denied } else { api::Outcome::Allowed });
        let query = AuditQuery {
            actor,
            action,
            outcome,
            resource,
            session,
            since,
            until,
            limit: Some(self.limit),
            cursor: None,
        };
        let client = self.remote.client()?;
        let project = self.remote.project().ok().filter(|_| !self.account);
        let project = project.as_deref();

        if let Some(format) = &self.export {
            let request = client
                .request(Method::GET, &["audit", "export"])
                .query(&[("format", Some(format.as_str())), ("project", project)])
                .query(&query);
            let mut file = client.answer(request).await?;
            while let Some(part) = file.chunk().await? {
                std::io::stdout().write_all(&part)?;
            }
            return Ok(());
        }
        let path = project.map_or(vec!["audit"], |slug| vec!["projects", slug, "audit"]);
        let events: List<Event> = client.json(client.request(Method::GET, &path).query(&query)).await?;
        if self.json {
            return Ok(terminal::json(&events)?);
        }
        if events.items.is_empty() {
            return Ok(say!("No event matches.")?);
        }
        let row = |event: Event| {
            let time = event.time.strftime("%Y-%m-%d %H:%M:%S").to_string();
            [
                time,
                event.project.unwrap_or_default(),
                event.actor,
                event.on_behalf_of.unwrap_or_default(),
                event.action,
                event.call.iter().fold(event.resource, |resource, call| format!("{resource} {}", call.in_words())),
                event.code.unwrap_or("allowed".into()),
            ]
        };
        let heading = ["TIME (UTC)", "PROJECT", "ACTOR", "FOR", "ACTION", "RESOURCE", "OUTCOME"].map(String::from);
        Ok(terminal::table(std::iter::once(heading).chain(events.items.into_iter().map(row)))?)
    }
}

fn moment(typed: &str) -> Result<Timestamp, &'static str> {
    let ago = || -> Result<_, jiff::Error> {
        let duration: SignedDuration = typed.parse::<Span>()?.to_duration(SpanRelativeTo::days_are_24_hours())?;
        Timestamp::now().checked_sub(duration.abs())
    };
    let in_utc = |_| typed.parse::<civil::DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
    typed
        .parse()
        .or_else(in_utc)
        .or_else(|_| ago())
        .map_err(|_| "write a time such as 2030-01-31T08:00:00Z, a date, or a duration such as 7d")
}
