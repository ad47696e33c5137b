//! When each grant was added, so that a trim leaves alone what is too new to have been used.

use crate::kernel::door::Plan;
use crate::kernel::snapshot::Part;
use crate::kernel::store::{Arg, sql};
use itertools::Itertools;
use manifest::Manifest;
use policy::{Declared, Item, ProjectId, Time};

/// What a commit adds to each agent, as addresses. An agent that is switched on again has all its grants anew.
pub struct Widenings(Vec<Widening>);

struct Widening {
    agent: String,
    items: String,
}

impl Widenings {
    /// Stands for all of an agent's grants, where they are too many to list.
    pub const EVERYTHING: &str = "*";

    /// A space parts the stored items, so a tab stands for one within an entry.
    pub fn items(stored: &str) -> impl Iterator<Item = Item> {
        stored.split(' ').filter_map(|address| Item::parse(&address.replace('\t', " ")))
    }

    /// An agent that was `renamed` keeps what was noted of it.
    pub fn between(before: &Manifest, after: &Manifest, renamed: Option<&str>) -> Self {
        const MOST_BYTES: usize = 1 << 20;
        let nothing = Declared::default();
        let mut bytes = 0;
        let rows = before.changed_agents(after).filter(|name| Some(name.as_str()) != renamed).filter_map(|name| {
            let new = after.agents.get(name)?;
            if bytes > MOST_BYTES {
                return Some(Widening { agent: name.clone(), items: Self::EVERYTHING.into() });
            }
            let old = before.agents.get(name).filter(|old| old.enabled || !new.enabled);
            let items = new
                .declared
                .beyond(old.map_or(&nothing, |old| &old.declared))
                .iter()
                .map(|item| item.address().replace(' ', "\t"))
                .join(" ");
            bytes += items.len();
            (!items.is_empty()).then(|| Widening { agent: name.clone(), items })
        });
        Self(rows.collect())
    }

    pub fn plan(&self, plan: &mut Plan, project: ProjectId, now: Time) {
        const ROWS_AT_ONCE: usize = 200;
        for rows in self.0.chunks(ROWS_AT_ONCE) {
            let rows = rows
                .iter()
                .map(|Widening { agent, items }| [project.into(), agent.into(), now.into(), Arg::from(items)]);
            let mut insert = sql!("INSERT INTO widenings (project_id, agent, time, items)");
            insert.push_all(std::iter::once(" VALUES (?,?,?,?)").chain(std::iter::repeat(",(?,?,?,?)")).zip(rows));
            plan.write(Part::Project(project), insert);
        }
    }
}
