//! When each of an agent's grants was last used, and the grants without what wasn't.

use crate::audit::uses::{Among, DAY, Used, period_start};
use crate::door::{Acting, Plan};
use crate::snapshot::{Id, Part, Project, Time, timestamp};
use crate::store::{Arg, sql};
use crate::{Caller, Result, Service, agents};
use api::{AgentPatch, GrantUse, Observation, Usage};
use itertools::Itertools;
use manifest::Manifest;
use policy::{Declared, Grant, GrantKind, Item, Permission, Use};
use std::collections::{BTreeMap, BTreeSet};

impl Service {
    /// Only a chart needs the days.
    pub async fn usage(&self, caller: &Caller, slug: &str, agent: &str, with_days: bool) -> Result<Usage> {
        let find = self.read(caller, |acting| {
            let project = acting.project(slug, Permission::AgentRead)?;
            let found = project.tip.manifest.agents.get(agent).ok_or_else(|| agents::unknown(project, agent, true))?;
            Ok((project.clone(), found.declared.clone(), acting.now))
        });
        let (project, declared, now) = find.await?;
        let (uses, refused) =
            self.uses_and_refusals(Among { project: project.id, agents: &[agent], actions: &[] }, now).await?;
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
            let young = self.0.store.fetch::<(String,)>(young).await?;
            let is_all_young = young.iter().any(|(items,)| items == Widenings::EVERYTHING);
            let young = young.iter().flat_map(|(items,)| items.split(' ')).filter_map(Item::parse);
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
        let (base, message) = (project.tip.commit.clone(), Some(format!("Trim {agent} to what it used")));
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
            days: if with_days { self.daily_counts(project.id, agent, now).await? } else { Vec::new() },
        })
    }
}

/// How often each item was needed in the period, and when last.
fn by_item(asker: &Acting, project: &Project, agent: &str, uses: &[Used]) -> BTreeMap<Item, (u64, Time)> {
    let mut items = BTreeMap::<Item, (u64, Time)>::new();
    for used in uses {
        let needs = Use::parse(&used.action, &used.resource).map(|usage| usage.needs(|slug| project.door(slug, agent)));
        for item in needs.into_iter().flatten() {
            let (times, last_time) = items.entry(super::as_shown(asker, project, agent, item)).or_default();
            (*times, *last_time) = (*times + used.times, used.last_time.max(*last_time));
        }
    }
    items
}

/// What a commit adds to each agent, as addresses. An agent that is switched on again has all its grants anew.
pub struct Widenings(Vec<(String, String)>);

impl Widenings {
    /// Stands for all of an agent's grants, where they are too many to list.
    const EVERYTHING: &str = "*";

    /// An agent that was `renamed` keeps what was noted of it.
    pub fn between(before: &Manifest, after: &Manifest, renamed: Option<&str>) -> Self {
        const MOST_BYTES: usize = 1 << 20;
        let nothing = Declared::default();
        let mut bytes = 0;
        let rows = before.changed_agents(after).filter(|name| Some(name.as_str()) != renamed).filter_map(|name| {
            let new = after.agents.get(name)?;
            if bytes > MOST_BYTES {
                return Some((name.clone(), Self::EVERYTHING.into()));
            }
            let old = before.agents.get(name).filter(|old| old.enabled || !new.enabled);
            let items =
                new.declared.beyond(old.map_or(&nothing, |old| &old.declared)).iter().map(Item::address).join(" ");
            bytes += items.len();
            (!items.is_empty()).then(|| (name.clone(), items))
        });
        Self(rows.collect())
    }

    pub fn plan(&self, plan: &mut Plan, project: Id, now: Time) {
        const ROWS_AT_ONCE: usize = 200;
        for rows in self.0.chunks(ROWS_AT_ONCE) {
            let rows = rows.iter().map(|(agent, items)| [project.into(), agent.into(), now.into(), Arg::from(items)]);
            let mut insert = sql!("INSERT INTO widenings (project_id, agent, time, items)");
            insert.push_all(std::iter::once(" VALUES (?,?,?,?)").chain(std::iter::repeat(",(?,?,?,?)")).zip(rows));
            plan.write(Part::Project, project, insert);
        }
    }
}
