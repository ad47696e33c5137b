//! Asks the period's actions again, before and after a change.

use super::names::as_shown;
use crate::kernel::audit::uses::Among;
use crate::kernel::door::Failure;
use crate::kernel::snapshot::{Project, Snapshot, now, timestamp};
use crate::{Caller, Result, Service};
use api::{AgentChange, Replay, Replayed};
use itertools::Itertools;
use policy::{Account, Item, Operation, Permission, Time, Transition, Use};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MOST_GROUPS: usize = 20;

impl Service {
    /// Fills in the replay of each agent of this project that loses something.
    pub(crate) async fn replay(
        &self,
        caller: &Caller,
        changes: &mut [AgentChange],
        sides: [(&Snapshot, &Project); 2],
    ) -> Result<()> {
        let project = sides[0].1;
        let mut losers = changes
            .iter_mut()
            .filter(|agent| agent.project == project.slug && !agent.change.losses.is_empty())
            .collect_vec();
        let stops =
            losers.iter().any(|agent| matches!(agent.change.transition, Transition::Removed | Transition::SwitchedOff));
        let at_the_gate = |item: &Item| (item.permission() == Some(Permission::AppRead)).then_some(Operation::AppOpen);
        let lost = losers
            .iter()
            .flat_map(|agent| &agent.change.losses)
            .flat_map(|item| [Use::operation(item), at_the_gate(item)])
            .flatten();
        let operations =
            lost.chain([Operation::GrantCheck, Operation::AgentRun]).filter(|_| !stops).unique().collect_vec();
        let agents = losers.iter().map(|agent| agent.change.agent.as_str()).collect_vec();
        let uses = self.uses(Among { project: project.id, agents: &agents, operations: &operations }, now()).await?;
        let mut by_agent = uses.iter().filter(|used| used.times > 0).into_group_map_by(|used| &used.agent);
        let asker = self.acting(sides[0].0, caller).map_err(Failure::into_problem)?;
        for agent in &mut losers {
            let name = &agent.change.agent;
            let mut refused = by_agent.remove(name).unwrap_or_default();
            refused.retain(|used| {
                Use::parse(&used.action, &used.resource).is_some_and(|usage| {
                    sides.map(|(snapshot, project)| {
                        usage.is_allowed(snapshot.access(project, name), |app| project.gate_for(app, name))
                    }) == [true, false]
                })
            });
            let mut groups = BTreeMap::<_, (u64, Time)>::new();
            for used in &refused {
                let shown = Item::parse(&used.resource).map(|item| as_shown(&asker, sides[0].1, name, item).address());
                let (times, last) =
                    groups.entry((used.action.clone(), shown.unwrap_or(used.resource.clone()))).or_default();
                (*times, *last) = (*times + used.times, used.last_time.max(*last));
            }
            let groups = groups.into_iter().sorted_by_key(|(_, (times, _))| Reverse(*times)).take(MOST_GROUPS);
            let groups = groups.map(|((action, resource), (times, last))| Replayed {
                action,
                resource,
                times,
                last_time: timestamp(last),
            });
            agent.replay =
                Some(Replay { refused: refused.iter().map(|used| used.times).sum(), groups: groups.collect() });
        }
        Ok(())
    }

    /// For a change of the manifest alone.
    pub(crate) async fn replay_manifest(
        &self,
        caller: &Caller,
        changes: &mut [AgentChange],
        project: &Project,
        after: &Project,
    ) -> Result<()> {
        let snapshot = self.snapshot().await?;
        self.replay(caller, changes, [(&snapshot, project), (&snapshot, after)]).await
    }
}
