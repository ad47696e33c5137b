//! An owner's review of who reaches an App through agents, and what has changed since the last one.

use super::app_agents::{Inspected, inspected};
use super::log::csv;
use crate::kernel::credentials::digest;
use crate::kernel::door::{Acting, Decided};
use crate::kernel::door::{Principal, Resource};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::Runners;
use crate::kernel::snapshot::{Part, Project, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, unavailable};
use api::{AppChoice, AppReview, Code, Crowd, LastReview, List, ListQuery, Problem};
use itertools::Itertools;
use policy::Action;
use policy::{Account, App, AppId, AppMode, Operation, Permission, Person, ResourceName, Time, explain_app_verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::FromRow;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
struct Seen {
    mode: AppMode,
    agents: BTreeSet<String>,
    /// The emails of those who may run one of `agents`.
    people: BTreeSet<String>,
    /// The emails of those who get in themselves, unless the App is public.
    #[serde(default)]
    visitors: BTreeSet<String>,
}

#[derive(FromRow)]
struct ReviewRow {
    reviewer: String,
    time: Time,
    /// A `Seen`, as JSON.
    seen: String,
}

/// An App as it is now, on its way to being compared with its last review.
struct Present {
    id: AppId,
    review: AppReview,
    seen: Seen,
    may_see_people: bool,
}

impl Seen {
    fn of(acting: &Acting, project: &Project, app: &App) -> Self {
        let snapshot = acting.snapshot;
        let admitted = snapshot
            .accesses(project)
            .filter(|(name, access)| app.gate_for(name).admit(*access, &app.slug).is_ok())
            .collect_vec();
        let agents = admitted.iter().map(|(name, _)| (*name).clone()).collect();
        let can_start = admitted.iter().filter(|(_, access)| access.enabled);
        let grants = can_start.filter_map(|(agent, _)| project.runners.get(*agent)).flatten();
        let subjects: BTreeSet<_> = grants
            .filter(|(_, expiry)| policy::is_current(**expiry, acting.now))
            .map(|(subject, _)| *subject)
            .collect();
        let able = snapshot
            .people_of(subjects)
            .into_iter()
            .filter(|person| acting.facts().held_by(person, project).may_run([None], acting.now).is_ok());
        let gets_in = |person: &&Arc<Person>| {
            acting.as_if(Principal::of_person(person)).may(Action::Open, Resource::App(project, app))
        };
        let visitors = snapshot.people.iter().filter(|_| app.mode != AppMode::Public).filter(gets_in);
        Self {
            mode: app.mode,
            agents,
            people: able.map(|person| person.email.clone()).collect(),
            visitors: visitors.map(|person| person.email.clone()).collect(),
        }
    }

    fn version(&self) -> String {
        digest(&serde_json::to_string(self).unwrap_or_default())
    }
}

impl Present {
    fn of(acting: &Acting, Inspected { project, app, may_see_people }: Inspected) -> Self {
        let seen = Seen::of(acting, project, app);
        let review = AppReview {
            project: project.slug.clone(),
            app: app.slug.clone(),
            name: app.name.clone(),
            mode: app.mode,
            agents: seen.agents.iter().cloned().collect(),
            people: seen.people.len(),
            version: seen.version(),
            last: None,
        };
        Self { id: app.id, review, seen, may_see_people }
    }
}

impl Service {
    /// The Apps that the caller owns, in every project.
    pub async fn my_apps(&self, caller: &Caller, query: &ListQuery) -> Result<List<AppReview>> {
        let page = self.read(caller, |acting| {
            let pager = Pager::new(query)?;
            let key = |(project, app): &(&Project, &App)| format!("{} {}", project.slug, app.slug);
            let page = pager.page(owned(acting)?.filter(|found| pager.wants(&key(found), &[&found.1.name])), key);
            Ok((
                page.items
                    .into_iter()
                    .map(|(project, app)| Present::of(acting, Inspected { project, app, may_see_people: true }))
                    .collect_vec(),
                page.next,
            ))
        });
        let (apps, next) = page.await?;
        Ok(List {
            items: futures_util::future::try_join_all(apps.into_iter().map(|app| self.compare(app))).await?,
            next,
        })
    }

    pub async fn app_review(&self, caller: &Caller, slug: &str, app: &str) -> Result<AppReview> {
        let present = self.read(caller, |acting| Ok(Present::of(acting, inspected(acting, slug, app)?)));
        self.compare(present.await?).await
    }

    /// For a person who manages the App. It records only what they were shown.
    pub async fn mark_reviewed(&self, caller: &Caller, slug: &str, app: &str, version: &str) -> Result<AppReview> {
        let present = self.change(caller, |acting, plan| {
            let (project, app) = acting.managed_app(slug, app)?;
            let reviewer = acting.person()?;
            let present = Present::of(acting, Inspected { project, app, may_see_people: true });
            if present.review.version != version {
                return Err(Code::EditConflict
                    .because(
                        "Who reaches this App has changed since you looked. Nothing was recorded; review it again.",
                    )
                    .into());
            }
            let upsert = sql!(
                "INSERT INTO app_reviews (app_id, reviewer, time, seen) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (app_id) DO UPDATE SET reviewer = $2, time = $3, seen = $4",
                app.id,
                &reviewer.email,
                acting.now,
                json!(present.seen).to_string(),
            );
            plan.write(Part::Apps(project.id), upsert);
            let Seen { mode, agents, people, visitors } = &present.seen;
            let seen = json!({ "mode": mode, "agents": agents, "people": people.len(), "visitors": visitors.len() });
            plan.record(
                acting.attempt(project, Operation::AppReview, ResourceName::App(app.slug.clone())).creating(seen),
            );
            Ok(present)
        });
        self.compare(present.await?).await
    }

    /// One row for each agent that gets in, or did at the last review.
    pub async fn export_apps(&self, caller: &Caller, choice: &AppChoice) -> Result<Vec<u8>> {
        const COLUMNS: [&str; 10] = [
            "project",
            "app",
            "mode",
            "agent",
            "gets_in",
            "why",
            "people_who_can_run_it",
            "last_use",
            "since_review",
            "reviewed",
        ];
        let found = self.read(caller, |acting| {
            let apps = match (&choice.project, &choice.app) {
                (Some(slug), Some(app)) => vec![inspected(acting, slug, app)?],
                (None, None) => {
                    owned(acting)?.map(|(project, app)| Inspected { project, app, may_see_people: true }).collect()
                }
                _ => return Err(Problem::bad_field("app", "Give both `project` and `app`, or neither.").into()),
            };
            let mut runners = acting.runners();
            let with_details = |inspected: Inspected| {
                let project = inspected.project;
                let present = Present::of(acting, inspected);
                let details = present
                    .review
                    .agents
                    .iter()
                    .map(|agent| details(acting, inspected, agent, &mut runners))
                    .collect_vec();
                (project.id, present, details)
            };
            Ok(apps.into_iter().map(with_details).collect_vec())
        });
        let mut rows = vec![COLUMNS.map(String::from)];
        for (project, present, details) in found.await? {
            let AppReview { project: slug, app, mode, agents, last, .. } = self.compare(present).await?;
            let gone = last.iter().flat_map(|last| &last.gone_agents);
            let entries = self
                .last_entries(project, &agents.iter().chain(gone.clone()).map(String::as_str).collect_vec())
                .await?;
            let reviewed = last
                .as_ref()
                .map(|last| format!("{} by {}", last.time.strftime("%Y-%m-%dT%H:%M:%SZ"), last.by))
                .unwrap_or_default();
            let row = |agent: &String, details: Option<[String; 2]>| {
                let since = match &last {
                    None => "",
                    Some(_) if details.is_none() => "gone",
                    Some(last) if last.new_agents.binary_search(agent).is_ok() => "new",
                    Some(_) => "seen",
                };
                let used = entries
                    .get(&(agent.clone(), app.to_owned()))
                    .map(|time| time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
                let gets_in = if details.is_some() { "yes" } else { "no" };
                let [why, people] = details.unwrap_or_default();
                [&slug, &app, mode.key(), agent, gets_in, &why, &people, &used.unwrap_or_default(), since, &reviewed]
                    .map(String::from)
            };
            rows.extend(
                agents
                    .iter()
                    .zip(details)
                    .map(|(agent, details)| row(agent, Some(details)))
                    .chain(gone.map(|agent| row(agent, None))),
            );
        }
        csv(rows)
    }

    async fn compare(&self, Present { id, review, seen, may_see_people }: Present) -> Result<AppReview> {
        let select = sql!("SELECT reviewer, time, seen FROM app_reviews WHERE app_id = $1", id);
        let Some(ReviewRow { reviewer: by, time, seen: then }) = self.store.fetch(select).await?.pop() else {
            return Ok(review);
        };
        let then: Seen = serde_json::from_str(&then).map_err(unavailable)?;
        let beyond = |side: &BTreeSet<String>, other| {
            let mut crowd = Crowd::of(side.difference(other));
            crowd.emails.retain(|_| may_see_people);
            crowd
        };
        // A public App has no list of visitors to compare.
        let is_public = [seen.mode, then.mode].contains(&AppMode::Public);
        let last = LastReview {
            by,
            time: timestamp(time),
            new_agents: seen.agents.difference(&then.agents).cloned().collect(),
            gone_agents: then.agents.difference(&seen.agents).cloned().collect(),
            new_people: beyond(&seen.people, &then.people),
            gone_people: beyond(&then.people, &seen.people),
            new_visitors: if is_public { Crowd::default() } else { beyond(&seen.visitors, &then.visitors) },
            gone_visitors: if is_public { Crowd::default() } else { beyond(&then.visitors, &seen.visitors) },
            former_mode: Some(then.mode).filter(|mode| *mode != seen.mode),
        };
        Ok(AppReview { last: Some(last), ..review })
    }
}

fn owned<'s>(acting: &Acting<'s>) -> Decided<impl Iterator<Item = (&'s Project, &'s App)>> {
    let owner = Some(acting.person()?.id);
    let projects = acting.projects_with(Permission::Read)?.filter(|project| project.apps_enabled);
    Ok(projects.flat_map(move |project| {
        project.apps.values().filter(move |app| app.owner == owner).map(move |app| (&**project, app))
    }))
}

/// Why an agent gets in, and who can run it.
fn details(acting: &Acting, inspected: Inspected, agent: &str, runners: &mut Runners) -> [String; 2] {
    let Inspected { project, app, may_see_people } = inspected;
    let access = acting.snapshot.access(project, agent);
    let runners = if access.is_some_and(|access| access.enabled) { runners.of(project, agent) } else { Vec::new() };
    let why = access.map(|access| explain_app_verdict(app.gate_for(agent).admit(access, &app.slug)));
    let people = if may_see_people {
        runners.iter().map(|person| &person.email).sorted().join(" ")
    } else {
        api::count_people(runners.len())
    };
    [why.unwrap_or_default().replace('`', ""), people]
}
