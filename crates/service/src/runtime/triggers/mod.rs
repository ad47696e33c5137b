//! Triggers queue runs, and a worker with a project token takes each up as a session.

mod cron;
mod rows;
mod signature;
mod webhook;

pub use rows::{load_runs, load_schedules};
pub(super) use signature::signing_key;
pub use signature::{Delivery, Signature};

use super::sessions::Prompts;
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Plan, Resource};
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Part, Project, Run, locked, new_id, now, timestamp};
use crate::kernel::store::sql;
use crate::runtime::sessions::{NewPrompt, plan_start};
use crate::{Caller, Result, Service};
use api::{Code, List, ListQuery, NewSession, QueuedRun, StartedSession, excerpt};
use itertools::Itertools;
use manifest::{Schedule, Trigger};
use policy::{Action, Id, Operation, OwnerId, Permission, ProjectId, ResourceName, SessionId, Time};
use serde_json::json;
use sqlx::FromRow;
use std::collections::HashMap;
use std::sync::Mutex;

const MOST_QUEUED: usize = 100;
/// Past this many in a project, only a trigger that has none gets a run queued.
const MOST_QUEUED_IN_A_PROJECT: usize = 2_000;
/// A worker asks every second or two. It is written down only this often.
const WORKER_NOTED_EVERY: Time = 30_000_000;

/// When this replica last wrote down the worker of each agent.
pub type NotedWorkers = Mutex<HashMap<(ProjectId, String), Time>>;

#[derive(FromRow)]
struct WorkerRow {
    agent: String,
    seen_at: Time,
}

impl Service {
    pub async fn list_triggers(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::Trigger>> {
        let (project, list) = self
            .read(caller, |acting| {
                let project = acting.project(slug, Permission::TriggerRead)?;
                let pager = Pager::new(query)?;
                let found = project
                    .tip
                    .manifest
                    .triggers
                    .iter()
                    .filter(|trigger| pager.wants(&trigger.slug, &[&trigger.agent]))
                    .sorted_by_key(|trigger| &trigger.slug);
                let backlog = Backlog::of(project);
                let views = found.map(|trigger| view(acting, project, &backlog, trigger));
                let weight = |trigger: &api::Trigger| trigger.prompt.len() / 20;
                Ok((project.clone(), pager.page_of_lists(views, weight, |trigger| trigger.slug.clone())))
            })
            .await?;
        let project_id = project.id;
        let service = self.clone();
        let mut list =
            self.heavy(caller, move || service.with_bad_keys(&project, with_next_runs(&project, list))).await?;
        let workers =
            self.store.fetch::<WorkerRow>(sql!("SELECT agent, seen_at FROM workers WHERE project_id = $1", project_id));
        let seen: HashMap<_, _> = workers.await?.into_iter().map(|row| (row.agent, row.seen_at)).collect();
        list.items
            .iter_mut()
            .for_each(|trigger| trigger.worker_seen = seen.get(&trigger.agent).copied().map(timestamp));
        Ok(list)
    }

    /// The run records no person. Firing it is the person's own event.
    pub async fn fire_trigger(&self, caller: &Caller, slug: &str, trigger: &str) -> Result<QueuedRun> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::Read)?;
            acting.require_for(project, Permission::TriggerFire, ResourceName::Trigger(excerpt(trigger)))?;
            let trigger = find(project, trigger).ok_or_else(|| {
                Code::NotFound.because(format!("There is no trigger `{}`, or it has errors.", excerpt(trigger)))
            })?;
            acting.authorize(Action::Run, Resource::Agent(project, &trigger.agent))?;
            Ok(queue_asked(
                plan,
                project,
                trigger,
                None,
                acting.attempt(project, Operation::TriggerFire, resource(trigger)),
            )?)
        })
        .await
    }

    /// The oldest queued run of an agent, as a session. `None` if there is none.
    pub async fn claim_run(&self, caller: &Caller, slug: &str, agent: &str) -> Result<Option<StartedSession>> {
        let (project, has_one) = self
            .peek(caller, |acting| oldest_run(acting, slug, agent).map(|(project, run)| (project.id, run.is_some())))
            .await?;
        self.note_worker(caller, slug, project, agent).await?;
        if !has_one {
            return Ok(None);
        }
        let claimed = self.change(caller, |acting, plan| {
            let (project, Some(run)) = oldest_run(acting, slug, agent)? else { return Ok(None) };
            plan.write(Part::Runs(project.id), sql!("DELETE FROM queued_runs WHERE id = $1", run.id));
            Ok(Some((
                run.id,
                plan_start(
                    acting,
                    plan,
                    project,
                    &NewSession { agent: agent.into(), ..NewSession::default() },
                    run.id,
                    Some(&run.trigger),
                    self.session_lifetime,
                )?,
            )))
        });
        let Some((id, started)) = claimed.await? else { return Ok(None) };
        let first =
            self.prompts(id, Prompts::All, &ListQuery { limit: Some(1), ..ListQuery::default() }).await?.items.pop();
        let (prompt, payload) = first.map(|first| (first.text, first.payload)).unzip();
        Ok(Some(StartedSession { prompt, payload: payload.flatten(), ..started }))
    }

    async fn note_worker(&self, caller: &Caller, slug: &str, project: ProjectId, agent: &str) -> Result<()> {
        let now = now();
        if locked(&self.workers_noted)
            .get(&(project, agent.to_owned()))
            .is_some_and(|noted| (now - noted).abs() < WORKER_NOTED_EVERY)
        {
            return Ok(());
        }
        locked(&self.workers_noted).insert((project, agent.to_owned()), now);
        let upsert = self.write_unlogged(caller, |acting| {
            let (project, _) = oldest_run(acting, slug, agent)?;
            Ok(sql!(
                "INSERT INTO workers (project_id, agent, seen_at) VALUES ($1, $2, $3)
                 ON CONFLICT (project_id, agent) DO UPDATE SET seen_at = $3",
                project.id,
                agent,
                now
            ))
        });
        upsert.await.map(drop)
    }
}

fn oldest_run<'s>(acting: &Acting<'s>, slug: &str, agent: &str) -> Decided<(&'s Project, Option<&'s Run>)> {
    let project = acting.own_project(slug)?;
    acting.authorize(Action::ClaimRun, Resource::Agent(project, agent))?;
    Ok((project, project.runs.iter().find(|run| run.agent == agent)))
}

fn find<'p>(project: &'p Project, slug: &str) -> Option<&'p Trigger> {
    project.tip.manifest.triggers.iter().find(|trigger| trigger.slug == slug)
}

fn resource(trigger: &Trigger) -> ResourceName {
    ResourceName::Trigger(trigger.slug.clone())
}

/// How many runs wait, for each of a project's triggers.
struct Backlog<'p> {
    by_trigger: HashMap<&'p String, usize>,
    total: usize,
}

impl<'p> Backlog<'p> {
    fn of(project: &'p Project) -> Self {
        Self { by_trigger: project.runs.iter().counts_by(|run| &run.trigger), total: project.runs.len() }
    }

    fn has_room_for(&self, trigger: &Trigger) -> bool {
        self.by_trigger.get(&trigger.slug).is_none_or(|own| *own < MOST_QUEUED && self.total < MOST_QUEUED_IN_A_PROJECT)
    }
}

/// For a run that someone asks for now.
fn queue_asked(
    plan: &mut Plan,
    project: &Project,
    trigger: &Trigger,
    payload: Option<&str>,
    event: Event,
) -> Result<QueuedRun> {
    if let Some(reason) = project.why_stopped(trigger) {
        return Err(Code::TriggerDisabled.because(format!("`{}` can't run. {reason}", trigger.slug)));
    }
    if !Backlog::of(project).has_room_for(trigger) {
        let message = format!("`{}` has too many runs waiting. Start a worker for `{}`.", trigger.slug, trigger.agent);
        return Err(Code::TooManyTries.because(message));
    }
    queue(plan, project, trigger, payload, event)
}

fn queue(
    plan: &mut Plan,
    project: &Project,
    trigger: &Trigger,
    payload: Option<&str>,
    event: Event,
) -> Result<QueuedRun> {
    let id: SessionId = new_id();
    let insert = sql!(
        "INSERT INTO queued_runs (id, project_id, slug, agent, queued_at) VALUES ($1, $2, $3, $4, $5)",
        id,
        project.id,
        &trigger.slug,
        &trigger.agent,
        now()
    );
    let text = crate::runtime::sessions::checked_prompt(&trigger.prompt)?;
    plan.write(Part::Runs(project.id), insert);
    NewPrompt {
        project: project.id,
        session: id,
        author: &resource(trigger).to_string(),
        text,
        payload,
        after_handover: false,
    }
    .plan(plan, Part::Runs(project.id));
    plan.record(event.creating(json!({ "run": id.public(), "agent": trigger.agent })));
    Ok(QueuedRun { id: id.public() })
}

fn view(acting: &Acting, project: &Project, backlog: &Backlog, trigger: &Trigger) -> api::Trigger {
    let (kind, cron, timezone, secret_env) = match trigger.schedule.clone() {
        Schedule::Cron { expression, timezone } => ("cron", Some(expression), Some(timezone), None),
        Schedule::Webhook { secret_env } => ("webhook", None, None, Some(secret_env)),
    };
    let stopped = project.why_stopped(trigger);
    let lacks_secret =
        secret_env.as_ref().is_some_and(|name| !project.secrets.contains_key(&(OwnerId::PROJECT, name.clone())));
    let queued = project.runs.iter().filter(|run| run.trigger == trigger.slug).collect_vec();
    api::Trigger {
        slug: trigger.slug.clone(),
        kind: kind.into(),
        agent: trigger.agent.clone(),
        prompt: trigger.prompt.clone(),
        enabled: trigger.enabled,
        problem: stopped
            .or(lacks_secret.then_some("The secret that signs it is not set."))
            .or((!backlog.has_room_for(trigger)).then_some("Too many runs are waiting for a worker."))
            .map(Into::into),
        next_run: None,
        queued: queued.len(),
        oldest_queued: queued.first().map(|run| timestamp(run.queued_at)),
        worker_seen: None,
        can_fire: stopped.is_none()
            && acting.holds(project, Permission::TriggerFire)
            && acting.may(Action::Run, Resource::Agent(project, &trigger.agent)),
        cron,
        timezone,
        secret_env,
    }
}

/// Finding that a date never comes takes long, so this is done apart from the rest of the list.
fn with_next_runs(project: &Project, mut list: List<api::Trigger>) -> List<api::Trigger> {
    let running = project.tip.manifest.triggers.iter().filter(|trigger| project.why_stopped(trigger).is_none());
    let running: HashMap<_, _> = running.map(|trigger| (&trigger.slug, trigger)).collect();
    let now = now();
    for trigger in &mut list.items {
        let Some(declared) = running.get(&trigger.slug).filter(|_| trigger.cron.is_some()) else { continue };
        let stored = cron::next_due(project, declared, now).flatten().filter(|due| *due > now);
        trigger.next_run = stored.map(timestamp).or_else(|| declared.schedule.next_after(timestamp(now)));
        if trigger.next_run.is_none() {
            trigger.problem = Some("Its schedule names a day that never comes.".into());
        }
    }
    list
}
