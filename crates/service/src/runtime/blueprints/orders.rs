//! The line to an agent's `caldera run`. The runtime calls in, and orders and answers pass through the
//! database, so the two ends may be on different replicas. The runtime has the last word.

use crate::kernel::audit::uses::DAY;
use crate::kernel::door::{Acting, Decided, Principal, Resource};
use crate::kernel::input;
use crate::kernel::snapshot::{Part, Project, new_id, now};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, excerpt};
use blueprint::{Answer, Call, Order, Report, Waiting};
use policy::{Account, Action, CredentialId, Id, Operation, OrderId, Permission, ProjectId, ResourceName, Time};
use serde_json::json;
use sqlx::FromRow;
use std::sync::Arc;
use std::time::{Duration, Instant};

const HELD_OPEN: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A runtime that has been silent this long is gone, and an order that has waited this long is void.
const SILENCE: Time = 10_000_000;
const LONGEST_ANSWER: Duration = Duration::from_secs(45);

#[derive(FromRow)]
struct OrderProgress {
    taken: i64,
    given_at: Time,
    answer: Option<String>,
}

#[derive(FromRow)]
struct WaitingOrder {
    id: OrderId,
    content: String,
}

#[derive(FromRow)]
struct RuntimeRow {
    token_id: CredentialId,
    report: String,
}

impl Service {
    /// Waits for the runtime's answer.
    pub async fn give_order(&self, caller: &Caller, slug: &str, agent: &str, order: &Order) -> Result<Answer> {
        let permitted = |acting: &Acting| -> Decided<Arc<Project>> {
            let project = acting.project(slug, Permission::Read)?;
            match order {
                Order::Set(_) => authorize_setting(acting, project, agent)?,
                Order::Control(_) => authorize_control(acting, project, agent)?,
            }
            Ok(project.clone())
        };
        let project = self.peek(caller, permitted).await?;
        let offline =
            || Code::RuntimeOffline.because(format!("No runtime of `{agent}` is connected, so nothing was done."));
        let report = self.runtime_report(&project, agent).await?.ok_or_else(offline)?;
        let (operation, before) = match order {
            Order::Set(changes) => {
                report.settings.apply(&report.values, changes).map_err(|faults| Code::BadInput.because(faults))?;
                (
                    Operation::BlueprintSet,
                    json!(
                        changes
                            .keys()
                            .map(|key| (key, report.values.get(key)))
                            .collect::<std::collections::BTreeMap<_, _>>()
                    ),
                )
            }
            Order::Control(_) => (Operation::BlueprintControl, json!({ "state": report.state })),
        };
        let id: OrderId = new_id();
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
            plan.write(Part::Orders(project.id), sql!("DELETE FROM orders WHERE given_at < $1", acting.now - DAY));
            plan.write(Part::Orders(project.id), insert);
            plan.record(
                acting
                    .attempt(&project, operation, ResourceName::Agent(agent.into()))
                    .changing(before, json!({ "id": id.public(), "order": order })),
            );
            Ok(())
        })
        .await?;
        self.wait_for_answer(id).await?.ok_or_else(offline)
    }

    /// `None` if no runtime took the order.
    async fn wait_for_answer(&self, id: OrderId) -> Result<Option<Answer>> {
        let began = Instant::now();
        while began.elapsed() < LONGEST_ANSWER {
            tokio::time::sleep(LOOK_EVERY).await;
            let select = sql!("SELECT taken, given_at, answer FROM orders WHERE id = $1", id);
            let Some(order) = self.store.fetch::<OrderProgress>(select).await?.pop() else { return Ok(None) };
            if let Some(answer) = order.answer {
                let answer: Answer = serde_json::from_str(&answer).map_err(unavailable)?;
                return match answer.done {
                    true => Ok(Some(answer)),
                    false => Err(Code::RuntimeRefused.because(format!("The runtime refused it. {}", answer.message))),
                };
            }
            // The server withdraws it, so that no runtime takes it after its giver was told that nothing was done.
            let withdraw = |_: &Acting| Ok(sql!("DELETE FROM orders WHERE id = $1 AND taken = 0", id));
            let is_void = order.taken == 0 && order.given_at + SILENCE < now();
            if is_void && self.write_unlogged(&Caller::OPERATOR, withdraw).await? == 1 {
                return Ok(None);
            }
        }
        Err(Code::UpstreamTimeout
            .because("The runtime took the order, and hasn't answered yet. It may still carry it out."))
    }

    /// Takes a runtime's report and its answer to the last order, and gives it the next.
    pub async fn take_call(&self, caller: &Caller, slug: &str, agent: &str, call: &Call) -> Result<Option<Waiting>> {
        let report = self.write_unlogged(caller, |acting| {
            let project = as_runtime(acting, slug, agent)?;
            Ok(sql!(
                "INSERT INTO runtimes (project_id, agent, installation, token_id, seen_at, report)
                 VALUES ($1, $2, $3, $4, $5, $6)
                 ON CONFLICT (project_id, agent)
                 DO UPDATE SET installation = $3, token_id = $4, seen_at = $5, report = $6
                 WHERE runtimes.installation = $3 OR runtimes.seen_at < $7",
                project.id,
                agent,
                input::line("installation", &call.report.installation, 200)?,
                acting.source_token(),
                acting.now,
                json!(call.report).to_string(),
                acting.now - SILENCE,
            ))
        });
        if report.await? == 0 {
            return Err(Code::InUse.because(format!("Another runtime of `{agent}` is connected. Stop it first.")));
        }
        if let Some((id, answer)) = &call.answer {
            self.take_answer(caller, slug, agent, OrderId::from_public(id).unwrap_or_default(), answer).await?;
        }
        let began = Instant::now();
        let mut searched_at = None;
        while !call.busy && began.elapsed() < HELD_OPEN {
            let look = self.peek(caller, |acting| Ok((as_runtime(acting, slug, agent)?.id, acting.snapshot.revision)));
            let (project, revision) = look.await?;
            if searched_at.replace(revision) != Some(revision)
                && let Some(order) = self.oldest_order(project, agent).await?
                && self.take_order(caller, slug, agent, order.id).await?
            {
                let content = serde_json::from_str(&order.content).map_err(unavailable)?;
                return Ok(Some(Waiting { id: order.id.public(), order: content }));
            }
            tokio::time::sleep(LOOK_EVERY * 2).await;
        }
        Ok(None)
    }

    pub async fn hang_up(&self, caller: &Caller, slug: &str, agent: &str, installation: &str) -> Result<()> {
        let delete = self.write_unlogged(caller, |acting| {
            let project = as_runtime(acting, slug, agent)?;
            Ok(sql!(
                "DELETE FROM runtimes WHERE project_id = $1 AND agent = $2 AND installation = $3",
                project.id,
                agent,
                excerpt(installation)
            ))
        });
        delete.await.map(drop)
    }

    async fn take_answer(&self, caller: &Caller, slug: &str, agent: &str, id: OrderId, answer: &Answer) -> Result<()> {
        let taken = self.change(caller, |acting, plan| {
            let project = as_runtime(acting, slug, agent)?;
            let update = sql!(
                "UPDATE orders SET answer = $4 WHERE id = $1 AND project_id = $2 AND agent = $3 AND answer IS NULL",
                id,
                project.id,
                agent,
                json!(answer).to_string(),
            );
            plan.write_or(Part::Orders(project.id), update, Code::Replayed.because(""));
            let facts = json!({ "id": id.public(), "done": answer.done });
            plan.record(
                acting.attempt(project, Operation::BlueprintAnswer, ResourceName::Agent(agent.into())).creating(facts),
            );
            Ok(())
        });
        // A runtime that lost its connection sends its answer again.
        taken.await.or_else(|problem| if problem.code == Code::Replayed { Ok(()) } else { Err(problem) })
    }

    async fn oldest_order(&self, project: ProjectId, agent: &str) -> Result<Option<WaitingOrder>> {
        let select = sql!(
            "SELECT id, content FROM orders WHERE project_id = $1 AND agent = $2 AND taken = 0 AND given_at > $3
             ORDER BY given_at LIMIT 1",
            project,
            agent,
            now() - SILENCE
        );
        Ok(self.store.fetch(select).await?.pop())
    }

    /// False if it has been taken or withdrawn meanwhile.
    async fn take_order(&self, caller: &Caller, slug: &str, agent: &str, id: OrderId) -> Result<bool> {
        let take = self.write_unlogged(caller, |acting| {
            as_runtime(acting, slug, agent)?;
            Ok(sql!("UPDATE orders SET taken = 1 WHERE id = $1 AND taken = 0", id))
        });
        Ok(take.await? == 1)
    }

    /// `None` while no runtime is connected.
    pub(super) async fn runtime_report(&self, project: &Project, agent: &str) -> Result<Option<Report>> {
        let select = sql!(
            "SELECT token_id, report FROM runtimes WHERE project_id = $1 AND agent = $2 AND seen_at > $3",
            project.id,
            agent,
            now() - SILENCE
        );
        let Some(runtime) = self.store.fetch::<RuntimeRow>(select).await?.pop() else { return Ok(None) };
        let snapshot = self.snapshot().await?;
        let may_connect = snapshot.credential(runtime.token_id).is_some_and(|token| {
            let resource = Resource::Agent(project, agent);
            policy::verdict(snapshot.at(now()), Principal::ProjectToken(token), Action::ConnectRuntime, resource)
                .is_allowed()
        });
        may_connect.then(|| serde_json::from_str(&runtime.report).map_err(unavailable)).transpose()
    }
}

/// A setting steers the agent, like its keys in the manifest.
pub(super) fn authorize_setting(acting: &Acting, project: &Project, agent: &str) -> Decided<()> {
    acting.require_for(project, Permission::AgentWrite, ResourceName::Agent(excerpt(agent)))?;
    acting.require_may_steer(project, Permission::AgentWrite, [(agent, &project.agent_named(agent)?.declared)])
}

/// A control runs the agent.
pub(super) fn authorize_control(acting: &Acting, project: &Project, agent: &str) -> Decided<()> {
    acting.require_for(project, Permission::SessionStart, ResourceName::Agent(excerpt(agent)))?;
    acting.authorize(Action::Run, Resource::Agent(project, agent))
}

/// The project, if the caller may be the runtime of this agent.
fn as_runtime<'s>(acting: &Acting<'s>, slug: &str, agent: &str) -> Decided<&'s Project> {
    let project = acting.own_project(slug)?;
    acting.authorize(Action::ConnectRuntime, Resource::Agent(project, agent))?;
    Ok(project)
}
