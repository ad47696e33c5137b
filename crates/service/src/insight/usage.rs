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
use policy::Entry;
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
        let (uses, refusals) =
            self.uses_and_refusals(Among { project: project.id, agents: &[agent], operations: &[] }, now).await?;
        let start = period_start(now) * DAY;
        let observation = match uses.iter().any(|used| used.times > 0) {
            false => Observation::NotRun,
            true if uses.iter().all(|used| used.first_time >= start) => Observation::TooNew,
            true => Observation::Enough,
        };
        let count = self.peek(caller, |asker| Ok([&uses, &refusals].map(|uses| by_item(asker, &project, agent, uses))));
        let [by_item, refused_items] = count.await?;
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
            let young = young.iter().flat_map(|items| Widenings::items(items));
            let used = by_item.iter().filter(|(_, (times, _))| *times > 0).map(|(item, _)| item.clone());
            if !is_all_young {
                trimmed = declared.trimmed_to(&used.chain(young).collect());
            }
        }
        let is_partly_kept = |item: &Item| {
            item.kind == GrantKind::Connectors && trimmed.connectors.share_of(&item.name).next().is_some()
        };
        let unused = BTreeSet::from_iter(declared.beyond(&trimmed).into_iter().filter(|item| !is_partly_kept(item)));
        let under_all =
            by_item.keys().filter(|item| item.permission().is_none() && *declared.grant(item.kind) == Grant::All);
        let items = declared
            .beyond(&Declared::default())
            .into_iter()
            .chain(under_all.map(|item| Item::new(item.kind, item.resource())));
        let grant = |item: Item| {
            let (times, last_used) = use_of(&by_item, &item).unzip();
            GrantUse {
                times: times.unwrap_or_default(),
                last_used: last_used.map(timestamp),
                unused: unused.contains(&item),
                item,
            }
        };
        let [permissions, connectors, secrets, apps, _] =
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
            refused: refusals.iter().map(|refused| refused.times).sum(),
            calls: calls(&by_item, &refused_items),
            days: if detail == Detail::ByDay { self.daily_counts(project.id, agent, now).await? } else { Vec::new() },
        })
    }
}

/// How often each item was needed in the period, and when last.
fn by_item(asker: &Acting, project: &Project, agent: &str, uses: &[Used]) -> BTreeMap<Item, (u64, Time)> {
    let mut items = BTreeMap::<Item, (u64, Time)>::new();
    for used in uses {
        let refused_call = || Item::parse(&used.resource).filter(|_| used.is_a_refusal()).map(Use::Of);
        let needs = Use::parse(&used.action, &used.resource)
            .or_else(refused_call)
            .map(|usage| usage.needs(|slug| project.gate_for(slug, agent)));
        for item in needs.into_iter().flatten() {
            let (times, last_time) = items.entry(as_shown(asker, project, agent, item)).or_default();
            (*times, *last_time) = (*times + used.times, used.last_time.max(*last_time));
        }
    }
    items
}

/// An entry of `connectors` is used by every call that it has.
fn use_of(by_item: &BTreeMap<Item, (u64, Time)>, item: &Item) -> Option<(u64, Time)> {
    let alike = by_item.range(Item::new(item.kind, item.resource())..);
    let alike = alike.take_while(|(used, _)| used.kind == item.kind && used.resource() == item.resource());
    let own = alike.filter(|(used, _)| Entry::of(&used.name).common_with(Entry::of(&item.name)).is_some());
    own.map(|(_, usage)| *usage).reduce(|a, b| (a.0 + b.0, a.1.max(b.1)))
}

fn calls(used: &BTreeMap<Item, (u64, Time)>, refused: &BTreeMap<Item, (u64, Time)>) -> Vec<api::CallUse> {
    const MOST: usize = 1_000;
    let items = used.keys().merge(refused.keys()).dedup().filter(|item| item.resource() != item.name);
    let calls = items.map(|item| {
        let [last_used, last_refused] = [used, refused].map(|side| side.get(item).map(|(_, last)| timestamp(*last)));
        api::CallUse { entry: item.name.clone(), last_used, last_refused }
    });
    calls.sorted_by_key(|call| std::cmp::Reverse(call.last_used.max(call.last_refused))).take(MOST).collect()
}
