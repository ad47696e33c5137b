//! Queues each due run once. The next due time is in the database and moves in the same transaction,
//! so replicas and restarts can't repeat a run. Those missed while nothing ran count as one.

use super::{queue, resource};
use crate::audit::Event;
use crate::door::Plan;
use crate::snapshot::{Part, Project, Snapshot, Time, timestamp};
use crate::store::sql;
use crate::{Result, Service};
use manifest::{Schedule, Trigger};
use serde_json::json;
use std::collections::HashSet;

impl Service {
    pub(crate) async fn queue_due_runs(&self, now: Time) -> Result<()> {
        let plan_all = |snapshot: &Snapshot, plan: &mut Plan| {
            snapshot.projects.iter().for_each(|project| plan_project(plan, project, now))
        };
        let mut tried = Plan::default();
        plan_all(&*self.0.snapshots.current().await?, &mut tried);
        if tried.is_empty() {
            return Ok(());
        }
        self.transact(|snapshot, plan| {
            plan_all(snapshot, plan);
            Ok(())
        })
        .await
    }
}

fn plan_project(plan: &mut Plan, project: &Project, now: Time) {
    let mut scheduled = HashSet::new();
    for trigger in project.tip.manifest.triggers.iter().filter(|trigger| trigger.enabled) {
        let Schedule::Cron { expression, timezone } = &trigger.schedule else { continue };
        scheduled.insert(&trigger.slug);
        let schedule = format!("{expression} {timezone}");
        let event = |action| Event::by_the_clock(action, resource(trigger)).within(project);
        match project.schedules.get(&trigger.slug).filter(|due| due.schedule == schedule) {
            None => plan.record(event("trigger.schedule").creating(json!({ "schedule": schedule }))),
            Some(due) if due.next_at.is_none_or(|next_at| now < next_at) => continue,
            Some(_) => {
                if let Err(problem) = queue(plan, project, trigger, None, event("trigger.queue")) {
                    plan.record(event("trigger.queue").denied(problem.code));
                }
            }
        }
        plan_next(plan, project, trigger, schedule, now);
    }
    for slug in project.schedules.keys().filter(|slug| !scheduled.contains(slug)) {
        plan.write(
            Part::Schedules,
            project.id,
            sql!("DELETE FROM schedules WHERE project_id = $1 AND slug = $2", project.id, slug),
        );
        plan.record(Event::by_the_clock("trigger.unschedule", format!("trigger:{slug}")).within(project));
    }
}

fn plan_next(plan: &mut Plan, project: &Project, trigger: &Trigger, schedule: String, now: Time) {
    let upsert = sql!(
        "INSERT INTO schedules (project_id, slug, schedule, next_at) VALUES ($1, $2, $3, $4) ON CONFLICT (project_id, slug) DO UPDATE SET schedule = $3, next_at = $4",
        project.id,
        &trigger.slug,
        schedule,
        trigger.schedule.next_after(timestamp(now)).map(|next| next.as_microsecond()),
    );
    plan.write(Part::Schedules, project.id, upsert);
}
