//! The line to an agent's `caldera run`. The runtime calls in, and orders and answers pass through the
//! database, so the two ends may be on different replicas. The runtime has the last word.

use crate::door::{Acting, Decided, Principal};
use crate::snapshot::{Id, Part, Project, Time, new_id, now, public_id};
use crate::store::sql;
use crate::{Caller, Result, Service, agents, input, unavailable};
use api::{Code, excerpt};
use blueprint::{Answer, Call, Order, Report, Waiting};
use policy::Permission;
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};

const HELD_OPEN: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A runtime that has been silent this long is gone, and an order that has waited this long is void.
const SILENCE: Time = 10_000_000;
const LONGEST_ANSWER: Duration = Duration::from_secs(45);

impl Service {
    /// Waits for the runtime's answer.
    pub async fn give_order(&self, caller: &Caller, slug: &str, agent: &str, order: &Order) -> Result<Answer> {
        let permitted = |acting: &Acting| -> Decided<Arc<Project>> {
            let project = acting.project(slug, Permission::Read)?;
            authorize(acting, project, agent, matches!(order, Order::Set(_)))?;
            Ok(project.clone())
        };
        let project = self.peek(caller, permitted).await?;
        let offline =
            || Code::RuntimeOffline.because(format!("No runtime of `{agent}` is connected, so nothing was done."));
        let report = self.connected(&project, agent).await?.ok_or_else(offline)?;
        let (action, before) = match order {
            Order::Set(changes) => {
                report.settings.apply(&report.values, changes).map_err(|faults| Code::BadInput.because(faults))?;
                (
                    "blueprint.set",
                    json!(
                        changes
                            .keys()
                            .map(|key| (key, report.values.get(key)))
                            .collect::<std::collections::BTreeMap<_, _>>()
                    ),
                )
            }
            Order::Control(_) => ("blueprint.control", json!({ "state": report.state })),
        };
        let id = new_id();
        self.change(caller, |acting, plan| {
            let project = permitted(acting)?;
            let insert = sql!(
                "INSERT INTO orders (id, project_id, agent, given_at, content, taken) VALUES ($1, $2, $3, $4, $5, 0)",
                id,
                project.id,
                agent,
                acting.now,
                json!(order).to_string(),
            );
            plan.write(
                Part::Orders,
                project.id,
                sql!("DELETE FROM orders WHERE given_at < $1", acting.now - crate::audit::uses::DAY),
            );
            plan.write(Part::Orders, project.id, insert);
            plan.record(
                acting
                    .attempt(&project, action, format!("agent:{agent}"))
                    .changing(before, json!({ "id": public_id(id), "order": order })),
            );
            Ok(())
        })
        .await?;
        let began = Instant::now();
        while began.elapsed() < LONGEST_ANSWER {
            tokio::time::sleep(LOOK_EVERY).await;
            match self
                .0
                .store
                .fetch::<(i64, Time, Option<String>)>(sql!(
                    "SELECT taken, given_at, answer FROM orders WHERE id = $1",
                    id
                ))
                .await?
                .pop()
            {
                Some((.., Some(answer))) => {
                    let answer: Answer = serde_json::from_str(&answer).map_err(unavailable)?;
                    return if answer.done {
                        Ok(answer)
                    } else {
                        Err(Code::RuntimeRefused.because(format!("The runtime refused it. {}", answer.message)))
                    };
                }
                Some((0, given_at, _)) if given_at + SILENCE < now() => {
                    if self.0.store.execute(sql!("DELETE FROM orders WHERE id = $1 AND taken = 0", id)).await? == 1 {
                        return Err(offline());
                    }
                }
                Some(_) => {}
                None => return Err(offline()),
            }
        }
        Err(Code::UpstreamTimeout
            .because("The runtime took the order, and hasn't answered yet. It may still carry it out."))
    }

    /// Takes a runtime's report and its answer to the last order, and gives it the next.
    pub async fn take_call(&self, caller: &Caller, slug: &str, agent: &str, call: &Call) -> Result<Option<Waiting>> {
        let find = || self.peek(caller, |acting| Ok((runtime_of(acting, slug, agent)?, acting.snapshot.revision)));
        let ((project, token), _) = find().await?;
        let upsert = sql!(
            "INSERT INTO runtimes (project_id, agent, installation, token_id, seen_at, report) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (project_id, agent) DO UPDATE SET installation = $3, token_id = $4, seen_at = $5, report = $6
             WHERE runtimes.installation = $3 OR runtimes.seen_at < $7",
            project.id, agent, input::line("installation", &call.report.installation, 200)?, token, now(), json!(call.report).to_string(), now() - SILENCE,
        );
        if self.0.store.execute(upsert).await? == 0 {
            return Err(Code::InUse.because(format!("Another runtime of `{agent}` is connected. Stop it first.")));
        }
        if let Some((id, answer)) = &call.answer {
            self.take_answer(caller, slug, agent, Id::from_str_radix(id, 16).unwrap_or_default(), answer).await?;
        }
        let (began, mut searched_at) = (Instant::now(), None);
        while !call.busy && began.elapsed() < HELD_OPEN {
            let (_, revision) = find().await?;
            if searched_at.replace(revision) != Some(revision)
                && let Some(waiting) = self.take_order(project.id, agent).await?
            {
                return Ok(Some(waiting));
            }
            tokio::time::sleep(LOOK_EVERY * 2).await;
        }
        Ok(None)
    }

    pub async fn hang_up(&self, caller: &Caller, slug: &str, agent: &str, installation: &str) -> Result<()> {
        let (project, _) = self.peek(caller, |acting| runtime_of(acting, slug, agent)).await?;
        let delete = sql!(
            "DELETE FROM runtimes WHERE project_id = $1 AND agent = $2 AND installation = $3",
            project.id,
            agent,
            excerpt(installation)
        );
        self.0.store.execute(delete).await.map(drop)
    }

    async fn take_answer(&self, caller: &Caller, slug: &str, agent: &str, id: Id, answer: &Answer) -> Result<()> {
        let taken = self.change(caller, |acting, plan| {
            let (project, _) = runtime_of(acting, slug, agent)?;
            let update = sql!(
                "UPDATE orders SET answer = $4 WHERE id = $1 AND project_id = $2 AND agent = $3 AND answer IS NULL",
                id,
                project.id,
                agent,
                json!(answer).to_string(),
            );
            plan.write_or(Part::Orders, project.id, update, Code::Replayed.because(""));
            let facts = json!({ "id": public_id(id), "done": answer.done });
            plan.record(acting.attempt(&project, "blueprint.answer", format!("agent:{agent}")).creating(facts));
            Ok(())
        });
        // A runtime that lost its connection sends its answer again.
        taken.await.or_else(|problem| if problem.code == Code::Replayed { Ok(()) } else { Err(problem) })
    }

    async fn take_order(&self, project: Id, agent: &str) -> Result<Option<Waiting>> {
        let oldest = sql!(
            "SELECT id, content FROM orders WHERE project_id = $1 AND agent = $2 AND taken = 0 AND given_at > $3 ORDER BY given_at LIMIT 1",
            project,
            agent,
            now() - SILENCE,
        );
        let Some((id, content)) = self.0.store.fetch::<(Id, String)>(oldest).await?.pop() else { return Ok(None) };
        let is_ours =
            self.0.store.execute(sql!("UPDATE orders SET taken = 1 WHERE id = $1 AND taken = 0", id)).await? == 1;
        is_ours
            .then(|| Ok(Waiting { id: public_id(id), order: serde_json::from_str(&content).map_err(unavailable)? }))
            .transpose()
    }

    pub(super) async fn connected(&self, project: &Project, agent: &str) -> Result<Option<Report>> {
        let select = sql!(
            "SELECT token_id, report FROM runtimes WHERE project_id = $1 AND agent = $2 AND seen_at > $3",
            project.id,
            agent,
            now() - SILENCE
        );
        let (found, snapshot) =
            (self.0.store.fetch::<(Id, String)>(select).await?.pop(), self.0.snapshots.current().await?);
        let is_valid = |token| {
            snapshot
                .credentials
                .get(token)
                .is_some_and(|token| snapshot.token_may_run(token, project, agent, now()).is_ok())
        };
        found
            .filter(|(token, _)| is_valid(*token))
            .map(|(_, report)| serde_json::from_str(&report).map_err(unavailable))
            .transpose()
    }
}

/// A setting steers the agent, like its keys in the manifest. A control runs it.
pub(super) fn authorize(acting: &Acting, project: &Project, agent: &str, sets: bool) -> Decided<()> {
    let resource = || format!("agent:{}", excerpt(agent));
    if !sets {
        return acting
            .require_for(project, Permission::SessionStart, resource)
            .and_then(|()| acting.require_run(project, agent));
    }
    acting.require_for(project, Permission::AgentWrite, resource)?;
    let declared =
        &project.tip.manifest.agents.get(agent).ok_or_else(|| agents::unknown(project, agent, true))?.declared;
    acting.require_may_steer(project, Permission::AgentWrite, [(agent, declared)])
}

/// The project and the token's id. A suspended agent's runtime stays connected, to say that it can't start.
fn runtime_of(acting: &Acting, slug: &str, agent: &str) -> Decided<(Arc<Project>, Id)> {
    let project = acting.own_project(slug)?;
    let Principal::ProjectToken(token) = acting.principal else {
        let attempt = acting.attempt(project, "blueprint.connect", format!("agent:{}", excerpt(agent)));
        return Err(acting.forbid(
            Code::ProjectRoleInsufficient,
            "Only a project token connects a runtime.",
            "Make one in the project's Settings.",
            attempt,
        ));
    };
    acting.require_right_to_run(project, agent)?;
    Ok((project.clone(), token.id))
}
