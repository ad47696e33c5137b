//! What an admin or an App's owner bound to an agent's name follows the agent to a new one, so that no
//! commit is a way round a ceiling, a suspension or a block.

use crate::Result;
use crate::kernel::door::{Acting, Plan};
use crate::kernel::snapshot::{Part, Project, Snapshot};
use crate::kernel::store::{Arg, Statement, sql};
use api::{Code, Inheritance};
use itertools::Itertools;
use manifest::Manifest;
use policy::Bounds;
use policy::{Account, CredentialKind, Operation, PermissionSet, ProjectId, ResourceName};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::Arc;

/// It bounds how long one commit keeps the writers' lock.
const MOST_ROWS: usize = 10_000;
const MOST_NAMED: usize = 10;

#[derive(Clone)]
pub struct Rename {
    pub from: String,
    pub to: String,
}

/// The names that a commit declares anew, and what each starts under.
#[derive(Default)]
pub struct Succession {
    pub rename: Option<Rename>,
    pub heirs: BTreeMap<String, Inheritance>,
}

impl Succession {
    pub fn of(snapshot: &Snapshot, project: &Project, after: &Manifest, rename: Option<&Rename>) -> Result<Self> {
        if let Some(rename) = rename {
            let inheritance = Inheritance {
                ceiling: project.ceilings.get(&rename.from).cloned(),
                ..restrictions_of(project, &[&rename.from])
            };
            check_unbound(project, &rename.to)?;
            return Ok(Self { rename: Some(rename.clone()), heirs: [(rename.to.clone(), inheritance)].into() });
        }
        let before = &project.tip.manifest;
        let restricted = project
            .ceilings
            .keys()
            .chain(project.suspended.iter())
            .chain(project.apps.values().flat_map(|app| &app.blocked));
        let is_removed = |name: &&String| before.agents.contains_key(*name) && !after.agents.contains_key(*name);
        let removed = restricted.filter(is_removed).sorted().dedup().collect_vec();
        if removed.is_empty() {
            return Ok(Self::default());
        }
        let shared = restrictions_of(project, &removed);
        let ceilings = removed.iter().filter_map(|name| project.ceilings.get(*name)).unique().collect_vec();
        let added = after.agents.keys().filter(|name| !before.agents.contains_key(*name)).collect_vec();
        if added.len() * (2 + shared.blocked_from.len()) > MOST_ROWS {
            return Err(Code::TooLarge.because(format!(
                "This removes `{}`, whose restrictions would pass to {} new agents. That is too many for one commit.",
                removed[0],
                added.len()
            )));
        }
        let heir = |name: &String| {
            let (ceiling, is_low_enough) = inherited_ceiling(snapshot, project, name, &ceilings);
            (name.clone(), Inheritance { ceiling, suspended: shared.suspended || !is_low_enough, ..shared.clone() })
        };
        Ok(Self { rename: None, heirs: added.into_iter().map(heir).collect() })
    }

    /// The project as the commit would leave it, for a preview.
    pub fn applied_to(&self, project: &Project, after: &Arc<Manifest>) -> Project {
        let mut changed = project.declaring(after);
        for (name, inheritance) in &self.heirs {
            if let Some(role) = &inheritance.ceiling {
                Arc::make_mut(&mut changed.ceilings).insert(name.clone(), role.clone());
            }
            for slug in &inheritance.blocked_from {
                Arc::make_mut(&mut changed.apps)
                    .entry(slug.clone())
                    .and_modify(|app| _ = app.blocked.insert(name.clone()));
            }
        }
        if let Some(Rename { from, to }) = &self.rename
            && let Some(grants) = project.runners.get(from)
        {
            Arc::make_mut(&mut changed.runners).insert(to.clone(), grants.clone());
        }
        changed
    }

    pub fn plan(&self, acting: &Acting, plan: &mut Plan, project: &Project, commit: &str) {
        for (name, inheritance) in &self.heirs {
            plan_restrictions(acting, plan, project, name, inheritance);
        }
        if let Some(rename) = &self.rename {
            plan_rename(acting, plan, project, rename, commit);
        }
    }
}

/// Without a ceiling, which depends on the heir.
fn restrictions_of(project: &Project, names: &[&String]) -> Inheritance {
    let blocking =
        project.apps.values().filter(|app| app.blocked.iter().any(|name| names.binary_search(&name).is_ok()));
    Inheritance {
        from: names.iter().take(MOST_NAMED).map(|name| (*name).clone()).collect(),
        ceiling: None,
        suspended: names.iter().any(|name| project.suspended.contains(*name)),
        blocked_from: blocking.map(|app| app.slug.clone()).collect(),
    }
}

/// The role to bind, if any, and whether the heir is then within both its own ceiling and all of `inherited`.
fn inherited_ceiling(
    snapshot: &Snapshot,
    project: &Project,
    heir: &str,
    inherited: &[&String],
) -> (Option<String>, bool) {
    let allowed = |permissions: PermissionSet| permissions.with_included() & PermissionSet::GRANTABLE;
    let of_role = |key: &str| {
        snapshot
            .role(key)
            .map_or((PermissionSet::NONE, Bounds::closed()), |role| (allowed(role.permissions), &role.bounds))
    };
    let is_within = |low: (PermissionSet, &Bounds), high: (PermissionSet, &Bounds)| {
        (low.0 - high.0).is_empty() && low.1.beyond(high.1).is_empty()
    };
    let is_within_all = |low| inherited.iter().all(|key| is_within(low, of_role(key)));
    let own = snapshot.ceiling(project, heir);
    let own = (allowed(own.permissions.unwrap_or(PermissionSet::GRANTABLE)), own.bounds);
    let candidates = inherited.iter().filter(|key| is_within(of_role(key), own));
    let lowest = candidates.min_by_key(|key| (!is_within_all(of_role(key)), of_role(key).0.len()));
    (lowest.map(|key| (*key).clone()), is_within_all(lowest.map_or(own, |key| of_role(key))))
}

/// Otherwise a rename would put an agent under another's ceiling, or in the hands of another's runners.
fn check_unbound(project: &Project, name: &str) -> Result<()> {
    leftovers(project, name).map_or(Ok(()), |sentence| {
        Err(Code::InUse.because(format!("{sentence} Pick another name, or have that removed first.")).at("name"))
    })
}

/// All that is bound to a name, as a sentence. `None` if nothing is.
pub fn leftovers(project: &Project, name: &str) -> Option<String> {
    let kinds = [
        (project.runners.contains_key(name), "people who may run it"),
        (project.ceilings.contains_key(name), "a ceiling"),
        (project.suspended.contains(name), "a suspension"),
        (project.apps.values().any(|app| app.blocked.contains(name)), "a block from an App"),
    ];
    let bound = kinds.into_iter().filter(|(is_bound, _)| *is_bound).map(|(_, what)| what.into()).collect_vec();
    (!bound.is_empty())
        .then(|| format!("The name `{name}` still has {}, from an earlier agent.", api::in_a_row(&bound)))
}

fn plan_restrictions(acting: &Acting, plan: &mut Plan, project: &Project, name: &str, inheritance: &Inheritance) {
    if inheritance.in_words().is_none() {
        return;
    }
    if let Some(role) = &inheritance.ceiling {
        // Whoever bound the role to the former name is still the one who bound it.
        let bind = sql!(
            "INSERT INTO ceilings (project_id, agent, role, bound_by, bound_at)
             SELECT project_id, $2, role, bound_by, bound_at FROM ceilings WHERE project_id = $1 AND role = $3
             ORDER BY CASE WHEN agent = $4 THEN 0 ELSE 1 END LIMIT 1
             ON CONFLICT (project_id, agent) DO UPDATE SET role = excluded.role, bound_by = excluded.bound_by,
                 bound_at = excluded.bound_at",
            project.id,
            name,
            role,
            inheritance.from.first().cloned(),
        );
        plan.write(Part::Ceilings(project.id), bind);
    }
    if inheritance.suspended {
        let suspend = sql!(
            "INSERT INTO suspensions (project_id, agent) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            project.id,
            name
        );
        plan.write(Part::Suspensions(project.id), suspend);
    }
    for app in inheritance.blocked_from.iter().filter_map(|slug| project.apps.get(slug)) {
        let block = sql!("INSERT INTO app_blocks (app_id, agent) VALUES ($1, $2) ON CONFLICT DO NOTHING", app.id, name);
        plan.write(Part::Apps(project.id), block);
    }
    let before = json!({ "ceiling": project.ceilings.get(name), "suspended": project.suspended.contains(name) });
    plan.record(
        acting
            .attempt(project, Operation::AgentInherit, ResourceName::Agent(name.into()))
            .changing(before, inheritance),
    );
}

fn plan_rename(acting: &Acting, plan: &mut Plan, project: &Project, Rename { from, to }: &Rename, commit: &str) {
    let mut write = |part: Part, statement: &'static str| {
        let args = vec![Arg::from(project.id), from.into(), to.into()];
        plan.write(part, Statement::new(statement, args));
    };
    write(Part::Runners(project.id), "UPDATE runners SET agent = $3 WHERE project_id = $1 AND agent = $2");
    write(Part::Project(project.id), "DELETE FROM call_counts WHERE project_id = $1 AND agent <> $2 AND agent = $3");
    write(Part::Project(project.id), "UPDATE call_counts SET agent = $3 WHERE project_id = $1 AND agent = $2");
    write(Part::Runs(project.id), "UPDATE queued_runs SET agent = $3 WHERE project_id = $1 AND agent = $2");
    write(Part::Project(project.id), "UPDATE widenings SET agent = $3 WHERE project_id = $1 AND agent = $2");
    write(
        Part::Project(project.id),
        "INSERT INTO handed_secrets (project_id, agent, label)
         SELECT project_id, $3, label FROM handed_secrets WHERE project_id = $1 AND agent = $2 ON CONFLICT DO NOTHING",
    );
    // Its usage goes along, in place of a namesake's. The log's upkeep writes that table under the first lock.
    plan.write(Part::Project(project.id), sql!("UPDATE uses_end SET id = id"));
    plan.write(
        Part::Project(project.id),
        sql!("DELETE FROM uses WHERE project_id = $1 AND agent = $2", project.id, to),
    );
    plan.write(
        Part::Project(project.id),
        sql!("UPDATE uses SET agent = $3 WHERE project_id = $1 AND agent = $2", project.id, from, to),
    );
    let remember = sql!(
        "INSERT INTO renames (project_id, commit_id, former, agent) VALUES ($1, $2, $3, $4)",
        project.id,
        commit,
        from,
        to
    );
    plan.write(Part::Project(project.id), remember);
    plan_tokens(acting.snapshot, plan, project.id, from, to);
    let event = acting.attempt(project, Operation::AgentRename, ResourceName::Agent(from.into()));
    plan.record(event.changing(json!({ "name": from }), json!({ "name": to })));
}

/// A token that still names an earlier agent of the new name must not come to run this one.
fn plan_tokens(snapshot: &Snapshot, plan: &mut Plan, project: ProjectId, from: &String, to: &String) {
    let tokens = snapshot
        .credentials
        .iter()
        .filter(|token| token.is(CredentialKind::ProjectToken) && token.project == Some(project));
    for token in tokens.filter(|token| token.agents.contains(from) || token.agents.contains(to)) {
        let kept = token.agents.iter().filter(|name| *name != to);
        let agents = kept.map(|name| if name == from { to } else { name }).sorted().join(" ");
        plan.write(
            Part::Credential(token.id),
            sql!("UPDATE credentials SET agents = $2 WHERE id = $1", token.id, agents),
        );
    }
}
