//! Queues each due run once. The next due time is in the database and moves in the same transaction,
//! so replicas and restarts can't repeat a run. Those missed while nothing ran, or nothing had room, count as one.

use super::{Backlog, queue, resource};
use crate::kernel::audit::Event;
use crate::kernel::door::Plan;
use crate::kernel::snapshot::{Part, Project, timestamp};
use crate::kernel::store::sql;
use crate::{Result, Service, blocking};
use itertools::Itertools;
use manifest::{Schedule, Trigger};
use policy::{Operation, ResourceName, Time};
use serde_json::json;
use std::collections::{HashMap, HashSet};

/// For one project in one round, so that no project keeps the writers' lock for long. The rest wait their turn.
const MOST_STEPS: usize = 100;
/// Of prompts in one round, after which no further run is queued. It is about what a session may store.
const MOST_BYTES: usize = 32 << 10;

/// A clock that goes back by less repeats no run. One that goes back by more was wrong, and schedules begin anew.
const LARGEST_STEP_BACK: Time = 3_600_000_000;

/// What the clock has to do. `schedule` is the expression and time zone.
enum Step<'p> {
    Schedule { trigger: &'p Trigger, schedule: String },
    Queue { trigger: &'p Trigger, schedule: String },
    Unschedule { slug: &'p String },
}

/// By schedule, when it is next due.
type NextTimes = HashMap<String, Option<Time>>;

impl Service {
    pub(crate) async fn queue_due_runs(&self, now: Time) -> Result<()> {
        let snapshot = self.snapshot().await?;
        // Finding the times takes longest, so it comes before the lock.
        let find = blocking(move || {
            Ok(snapshot
                .projects
                .iter()
                .filter_map(|project| Some((project.id, next_times(project, now)?)))
                .collect_vec())
        });
        for (id, times) in find.await? {
            self.transact(|snapshot, plan| {
                snapshot.projects.get(id).inspect(|project| plan_steps(plan, project, &times, now));
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}

/// `None` if the project has nothing to do.
fn next_times(project: &Project, now: Time) -> Option<NextTimes> {
    let steps = steps(project, now);
    let mut times = NextTimes::new();
    for step in &steps {
        if let Step::Schedule { trigger, schedule } | Step::Queue { trigger, schedule } = step {
            let next = || trigger.schedule.next_after(timestamp(now)).map(|next| next.as_microsecond());
            times.entry(schedule.clone()).or_insert_with(next);
        }
    }
    (!steps.is_empty()).then_some(times)
}

fn schedule_of(trigger: &Trigger) -> Option<String> {
    let Schedule::Cron { expression, timezone } = &trigger.schedule else { return None };
    Some(format!("{expression} {timezone}"))
}

/// What is stored, which is `Some(None)` for a day that never comes. `None` if it has yet to be worked out.
pub(super) fn next_due(project: &Project, trigger: &Trigger, now: Time) -> Option<Option<Time>> {
    let due =
        project.schedules.get(&trigger.slug).filter(|due| Some(&due.schedule) == schedule_of(trigger).as_ref())?;
    let is_from_the_future = due.set_at.or(due.next_at).is_some_and(|set_at| set_at > now + LARGEST_STEP_BACK);
    (!is_from_the_future).then_some(due.next_at)
}

/// A trigger that can't run has no schedule, and one whose queue is full stays due. Neither writes anything.
fn steps(project: &Project, now: Time) -> Vec<Step<'_>> {
    let backlog = Backlog::of(project);
    let mut scheduled = HashSet::new();
    let mut steps = Vec::new();
    for trigger in project.tip.manifest.triggers.iter().filter(|trigger| project.why_stopped(trigger).is_none()) {
        let Some(schedule) = schedule_of(trigger) else { continue };
        scheduled.insert(&trigger.slug);

        match next_due(project, trigger, now) {
            None => steps.push((Time::MIN, Step::Schedule { trigger, schedule })),
            Some(Some(due)) if due <= now && backlog.has_room_for(trigger) => {
                steps.push((due, Step::Queue { trigger, schedule }))
            }
            Some(_) => {}
        }
    }
    let stale = project.schedules.keys().filter(|slug| !scheduled.contains(slug));
    steps.extend(stale.map(|slug| (Time::MIN, Step::Unschedule { slug })));
    steps.sort_by_key(|(due, _)| *due);
    let mut bytes = 0;
    let fits = |step: &Step| {
        let before = bytes;
        bytes += if let Step::Queue { trigger, .. } = step { trigger.prompt.len() } else { 0 };
        before < MOST_BYTES
    };
    steps.into_iter().take(MOST_STEPS).map(|(_, step)| step).take_while(fits).collect()
}

fn plan_steps(plan: &mut Plan, project: &Project, times: &NextTimes, now: Time) {
    for step in steps(project, now) {
        let (trigger, schedule) = match &step {
            Step::Schedule { trigger, schedule } | Step::Queue { trigger, schedule } => (trigger, schedule),
            Step::Unschedule { slug } => {
                let delete = sql!("DELETE FROM schedules WHERE project_id = $1 AND slug = $2", project.id, *slug);
                plan.write(Part::Schedules(project.id), delete);
                plan.record(
                    Event::by_the_clock(Operation::TriggerUnschedule, ResourceName::Trigger((*slug).clone()))
                        .within(project),
                );
                continue;
            }
        };
        // One that a commit has added since the times were found waits for the next round.
        let Some(next_at) = times.get(schedule) else { continue };
        let event = |operation| Event::by_the_clock(operation, resource(trigger)).within(project);
        if matches!(step, Step::Schedule { .. }) {
            plan.record(event(Operation::TriggerSchedule).creating(json!({ "schedule": schedule })));
        } else if let Err(problem) = queue(plan, project, trigger, None, event(Operation::TriggerQueue)) {
            plan.record(event(Operation::TriggerQueue).denied(problem.code));
        }
        let upsert = sql!(
            "INSERT INTO schedules (project_id, slug, schedule, next_at, set_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project_id, slug) DO UPDATE SET schedule = $3, next_at = $4, set_at = $5",
            project.id,
            &trigger.slug,
            schedule,
            *next_at,
            now
        );
        plan.write(Part::Schedules(project.id), upsert);
    }
}
