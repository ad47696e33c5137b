//! When each of an agent's grants was last used, and the grants without what wasn't.

use super::Widenings;
use super::names::as_shown;
use crate::kernel::audit::uses::{Among, DAY, Used, period_start};
use crate::kernel::door::Acting;
use crate::kernel::snapshot::{Project, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{AgentPatch, GrantUse, Observation, Usage};
use itertools::Itertools;
use policy::{Declared, Grant, GrantKind, Item, Permission, Time, Use};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Totals,
    /// Also each day's counts, which only a chart needs.
    ByDay,
}

impl Service {
    pub async fn usage(&self, caller: &Caller, slug: &str, agent: &str, detail: Detail) -> Result<Usage> {
        let find = self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let found = project.agent_named(agent)?;
            Ok((project.clone(), found.declared.clone(), acting.now))
        });
        let (project, declared, now) = find.await?;
        let (uses, refused) =
            self.uses_and_refusals(Among { project: project.id, agents: &[agent], operations: &[] }, now).await?;
        let start = period_start(now) * DAY;
        let observation = match uses.iter().any(|used| used.times > 0) {
            false => Observation::NotRun,
            true if uses.iter().all(|used| used.first_time >= start) => Observation::TooNew,
            true => Observation::Enough,
        };
        let by_item = self.peek(caller, |asker| Ok(by_item(asker, &project, agent, &uses))).await?;
        let mut trimmed = declared.clone();
        if observation == Observation::Enough {
            let young = sql!(
                "SELECT items FROM widenings WHERE project_id = $1 AND agent = $2 AND time >= $3",
                project.id,
                agent,
                start
            );
            let young = self.store.fetch_column::<String>(young).await?;
            let is_all_young = young.iter().any(|items| items == Widenings::EVERYTHING);
            let young = young.iter().flat_map(|items| items.split(' ')).filter_map(Item::parse);
            let used = by_item.iter().filter(|(_, (times, _))| *times > 0).map(|(item, _)| item.clone());
            if !is_all_young {
                trimmed = declared.trimmed_to(&used.chain(young).collect());
            }
        }
        let unused = BTreeSet::from_iter(declared.beyond(&trimmed));
        let under_all =
            by_item.keys().filter(|item| item.permission().is_none() && *declared.grant(item.kind) == Grant::All);
        let items = declared.beyond(&Declared::default()).into_iter().chain(under_all.cloned());
        let grant = |item: Item| {
            let (times, last_used) = by_item.get(&item).copied().unzip();
            GrantUse {
                times: times.unwrap_or_default(),
                last_used: last_used.map(timestamp),
                unused: unused.contains(&item),
                item,
            }
        };
        let [permissions, connectors, secrets, apps] =
            GrantKind::ALL.map(|kind| Some(trimmed.grant(kind).clone()).filter(|grant| grant != declared.grant(kind)));
        let base = project.tip.commit.clone();
        let message = Some(format!("Trim {agent} to what it used"));
        let trim = AgentPatch { permissions, connectors, secrets, apps, base, message, ..AgentPatch::default() };
        Ok(Usage {
            observation,
            grants: items
                .filter(|item| item.permission() != Some(Permission::Read))
                .unique_by(Item::address)
                .sorted_by_key(|item| item.kind)
                .map(grant)
                .collect(),
            trim: (trimmed != declared).then_some(trim),
            refused,
            days: if detail == Detail::ByDay { self.daily_counts(project.id, agent, now).await? } else { Vec::new() },
        })
    }
}

/// How often each item was needed in the period, and when last.
fn by_item(asker: &Acting, project: &Project, agent: &str, uses: &[Used]) -> BTreeMap<Item, (u64, Time)> {
    let mut items = BTreeMap::<Item, (u64, Time)>::new();
    for used in uses {
        let needs =
            Use::parse(&used.action, &used.resource).map(|usage| usage.needs(|slug| project.gate_for(slug, agent)));
        for item in needs.into_iter().flatten() {
            let (times, last_time) = items.entry(as_shown(asker, project, agent, item)).or_default();
            (*times, *last_time) = (*times + used.times, used.last_time.max(*last_time));
        }
    }
    items
}
