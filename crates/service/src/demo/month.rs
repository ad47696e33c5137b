//! Five weeks of work. Each action is decided by the real checks, and only its time is made up.

use super::PROJECT;
use crate::insight::Target;
use crate::kernel::audit::Event;
use crate::kernel::audit::uses::DAY;
use crate::kernel::door::{Agent, Failure, Principal};
use crate::kernel::snapshot::Part;
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use policy::{Initiator, Item, Permission};

const DAYS: i64 = 36;

/// An agent, every how many days it runs, and what it then tries, how often.
type Routine = (&'static str, i64, &'static [(&'static str, i64)]);

const ROUTINES: [Routine; 6] = [
    (
        "report-writer",
        7,
        &[
            ("secret:REPORTS_API_KEY", 1),
            ("project.file.read", 4),
            ("connector:reports-dashboard-api", 6),
            ("app:reports-dashboard", 1),
        ],
    ),
    ("data-checker", 1, &[("project.file.read", 1), ("connector:warehouse", 3)]),
    ("chart-builder", 3, &[("project.file.read", 2), ("app:reports-dashboard", 2), ("project.file.write", 1)]),
    (
        "support-digest",
        1,
        &[("project.connector.read", 1), ("connector:helpdesk GET /tickets", 2), ("connector:files read_file", 1)],
    ),
    (
        "release-manager",
        17,
        &[
            ("secret:RELEASE_SIGNING_KEY", 1),
            ("project.review.read", 2),
            ("project.gitops.read", 1),
            ("project.gitops.merge", 1),
        ],
    ),
    (
        "ops-assistant",
        2,
        &[
            ("project.file.read", 3),
            ("project.session.read", 2),
            ("connector:warehouse", 2),
            ("project.secret.read", 1),
        ],
    ),
];

/// Moves the setting up of the account to before that work, and then records the work.
pub async fn fill(service: &Service) -> Result<()> {
    let operator = Caller::OPERATOR;
    let filled = service.change(&operator, |acting, plan| {
        let project = acting.project(PROJECT, Permission::Read)?;
        for earlier in [
            sql!("UPDATE events SET time = time - $1", (DAYS + 1) * DAY),
            sql!("UPDATE ceilings SET bound_at = bound_at - $1", (DAYS + 1) * DAY),
            sql!("UPDATE app_reviews SET time = time - $1", (DAYS + 1) * DAY),
        ] {
            plan.write(Part::Project(project.id), earlier);
        }
        for ago in (1..=DAYS).rev() {
            for (index, (name, _, actions)) in (0..).zip(ROUTINES).filter(|(_, (_, every, _))| ago % every == 0) {
                let Some(agent) = Agent::named(acting.snapshot, project, name) else { continue };
                let tries = actions
                    .iter()
                    .flat_map(|(item, most)| (0..=(ago * 7 + index) % 5 % most).filter_map(|_| Item::parse(item)));
                for (second, item) in (0..).zip(tries) {
                    let subject = acting.as_if(Principal::Agent(agent));
                    let target = Target::of_entry(&item.name)
                        .ok()
                        .filter(|_| item.kind.is_of_calls())
                        .unwrap_or(Target::Item(item));
                    let Ok((action, resource)) = target.question(project) else { continue };
                    let events = match subject.authorize(action, resource) {
                        Err(Failure::Refusal(refusal)) => vec![refusal.event],
                        _ => subject.take_noted(),
                    };
                    let time = acting.now - ago * DAY + (index * 600 + second * 7) * 1_000_000;
                    let past = |event| Event { time, agent: Some(name.into()), initiator: Initiator::Trigger, ..event };
                    events.into_iter().map(past).for_each(|event| plan.record(event));
                }
            }
        }
        Ok(())
    });
    filled.await
}
