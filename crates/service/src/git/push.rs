//! The rules of a push, which a file that is written through the API passes too.

use crate::audit::Event;
use crate::change_requests::Opening;
use crate::door::{Acting, Decided, Failure, Plan};
use crate::landing::Landing;
use crate::manifests::{self, Prepared};
use crate::snapshot::{Part, Project, public_id};
use crate::store::sql;
use crate::{Caller, Result, Service, unavailable};
use api::{Code, Issue, Problem, excerpt};
use itertools::Itertools;
use policy::{DEFAULT_BRANCH, Permission, PermissionSet, RefDenial};
use repo::{Quarantine, RefMove, Repository};
use serde_json::{Map, json};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

const MOST_REFS: usize = 100_000;
const MOST_REFS_IN_EVENT: usize = 50;

pub struct Push {
    pub slug: String,
    /// The permission of the route that it came by.
    pub needs: Permission,
    pub action: &'static str,
    pub moves: Vec<RefMove>,
}

impl Push {
    /// All that the refs' names decide. An agent's move of the default branch is judged later, so that
    /// its commits can be kept.
    pub fn authorize_refs<'s>(&self, acting: &Acting<'s>) -> Decided<&'s Arc<Project>> {
        let project = acting.project(&self.slug, self.needs)?;
        let session = acting.session().map(|session| public_id(session.id));
        let mut checked = PermissionSet::NONE;
        for RefMove { name, new, .. } in &self.moves {
            let refuse = |why: &str| self.refusal(acting, project, refused_ref(name, why));
            if !repo::is_valid_ref_name(name) {
                return Err(refuse("is not a name that git allows, or is over 250 bytes"));
            }
            let needs = policy::ref_needs(name, session.as_deref(), new.is_none()).map_err(|denial| match denial {
                RefDenial::NotABranchOrTag => refuse("is neither a branch nor a tag"),
                RefDenial::Ambiguous => refuse("could be taken for `main`, a commit or another ref. Pick another name"),
                RefDenial::DeletesDefault => refuse("is the default branch, which is never deleted"),
            })?;
            if name != DEFAULT_BRANCH || session.is_none() {
                let require = |needed| {
                    acting.require_for(project, needed, || format!("ref:{name}")).map_err(|failure| {
                        match (needed, &session) {
                            (Permission::GitopsRefAny, Some(id)) => {
                                failure.adding(&format!("Without it, this session writes only to `session/{id}`."))
                            }
                            (Permission::GitopsRefAny, None) => {
                                failure.adding("Without it, push a branch of your own and open a change request.")
                            }
                            _ => failure,
                        }
                    })
                };
                (needs - checked).iter().try_for_each(require)?;
                checked = checked | needs;
            }
        }
        Ok(project)
    }

    pub fn refusal(&self, acting: &Acting, project: &Project, problem: Problem) -> Failure {
        Failure::refusal(problem, self.event(acting, project))
    }

    pub(super) fn event(&self, acting: &Acting, project: &Project) -> Event {
        let resource = match self.moves.as_slice() {
            [only] => format!("ref:{}", excerpt(&only.name)),
            _ => format!("project:{}", self.slug),
        };
        acting.attempt(project, self.action, resource)
    }

    /// Every move is recorded, and many take several events, so that none is large.
    fn record(&self, acting: &Acting, plan: &mut Plan, project: &Project) {
        for moves in self.moves.chunks(MOST_REFS_IN_EVENT) {
            let side = |target: fn(&RefMove) -> &Option<String>| {
                let refs = Map::from_iter(moves.iter().map(|moved| (moved.name.clone(), json!(target(moved)))));
                json!({ "refs": refs })
            };
            plan.record(self.event(acting, project).changing(side(|moved| &moved.old), side(|moved| &moved.new)));
        }
    }

    pub(super) fn new_tip(&self) -> Option<&String> {
        self.moves.iter().find(|moved| moved.name == DEFAULT_BRANCH)?.new.as_ref()
    }
}

impl Service {
    /// Answers the manifest's issues, if the default branch moved.
    pub(super) async fn land_push(
        &self,
        caller: &Caller,
        mut landing: Landing,
        push: &Push,
        quarantine: Quarantine,
    ) -> Result<Vec<Issue>> {
        let (refs, moves, quarantine) = (self.refs(landing.project).await?, push.moves.clone(), Arc::new(quarantine));
        let shown = quarantine.clone();
        // A person who may rewrite any branch can spoil a repository anyway, and is the one who imports a history.
        let is_trusted = self.peek(caller, |acting| {
            Ok(acting.agent().is_none() && acting.holds(push.authorize_refs(acting)?, Permission::GitopsRefAny))
        });
        let is_trusted = is_trusted.await?;
        let fits = landing.with_repository(move |repository| {
            shown.show_to(repository).map_err(unavailable)?;
            check_names(&moves, &refs)?;
            let trees = shown.check_sizes().map_err(unfit)?;
            if !is_trusted {
                repository.check_trees(&shown, &trees).map_err(unfit)?;
            }
            moves
                .iter()
                .unique_by(|moved| (&moved.new, moved.name.starts_with("refs/heads/"), moved.name == DEFAULT_BRANCH))
                .try_for_each(|moved| check_target(repository, moved))
        });
        let fits = fits.await;
        let admit = async |landing: &Landing| {
            let quarantine = quarantine.clone();
            landing.with_repository(move |_| quarantine.admit().map_err(unavailable)).await
        };
        let find = self.peek(caller, |acting| {
            let project = landing.same_project(push.authorize_refs(acting)?)?;
            fits.map_err(|problem| push.refusal(acting, project, problem))?;
            Ok((project.clone(), acting.agent().is_some(), acting.holds(project, Permission::GitopsPush)))
        });
        let (project, is_agent, may_ask_for_review) = find.await?;

        let mut prepared = None;
        if let Some(commit) = push.new_tip() {
            if let Err(problem) = self.peek(caller, |acting| require_skipping_review(acting, &project)).await {
                if problem.code.status() != 403 || !may_ask_for_review {
                    return Err(problem);
                }
                admit(&landing).await?;
                return Err(self.divert(caller, landing, push, commit.clone(), problem).await?);
            }
            let (tip, commit) = (project.tip.clone(), commit.clone());
            let read = landing
                .with_repository(move |repository| Prepared::of_commit(repository, &tip, &commit, is_agent))
                .await;
            let check = self.peek(caller, |acting| {
                let read = read.map_err(|problem| push.refusal(acting, &project, problem))?;
                read.authorize(acting, &project)
                    .map_err(|failure| failure.recorded_as(push.event(acting, &project)))?;
                Ok(read)
            });
            prepared = Some(check.await?);
        }
        admit(&landing).await?;
        push.moves.iter().filter(|moved| moved.name != DEFAULT_BRANCH).for_each(|moved| landing.stage(moved.clone()));
        let tip =
            prepared.as_ref().zip(push.new_tip()).map(|(prepared, commit)| landing.stage_tip(prepared.tip(commit)));
        landing
            .land(caller, |acting, plan| {
                let present = push.authorize_refs(acting)?;
                if let Some((prepared, tip)) = prepared.as_ref().zip(tip.as_ref()) {
                    require_skipping_review(acting, present)?;
                    prepared.authorize(acting, present)?;
                    manifests::record_change(acting, plan, present, tip);
                    if let Some(former) = &present.tip.commit {
                        let keep = sql!(
                            "INSERT INTO former_tips (project_id, commit_id) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                            present.id,
                            former
                        );
                        plan.write(Part::Git, present.id, keep);
                    }
                }
                push.record(acting, plan, present);
                Ok(tip.map(|tip| tip.manifest.issues.clone()).unwrap_or_default())
            })
            .await
    }

    /// Opens a change request for commits that may not skip review. Answers the refusal, which names it.
    async fn divert(
        &self,
        caller: &Caller,
        landing: Landing,
        push: &Push,
        commit: String,
        refusal: Problem,
    ) -> Result<Problem> {
        let head = commit.clone();
        let logged = landing.with_repository(move |repository| {
            repository.logged(&head, manifest::FILE_NAME, &HashSet::new()).map_err(unavailable)
        });
        let subject: String =
            logged.await?.subject.chars().filter(|c| !c.is_control()).take(Opening::LONGEST_TITLE).collect();
        let title = if subject.trim().is_empty() { "A push to main".into() } else { subject };
        let opening = Opening { slug: &push.slug, needs: Permission::GitopsPush, title, branch: None, commit };
        let request = self.open_request(caller, landing, opening).await?;
        let message = format!(
            "A push to `main` skips review, so an agent needs everything for it. {} Its commits wait in change request #{}: {}",
            refusal.message, request.number, request.url
        );
        let action = refusal.action.as_deref().unwrap_or_default();
        Ok(refusal.code.because(message).with_fix(action, "Have the change request reviewed and merged.", &request.url))
    }
}

fn require_skipping_review(acting: &Acting, project: &Project) -> Decided<()> {
    acting.check_as_writer(|writer| {
        let lacking = match writer.may_skip_review() {
            Ok(needed) => return Ok(needed),
            Err(lacking) => lacking,
        };
        match lacking.permission() {
            Some(permission) => {
                acting.require_for(project, permission, || format!("ref:{DEFAULT_BRANCH}")).map(|()| Vec::new())
            }
            None => {
                let attempt = acting.attempt(project, Permission::GitopsRefAny.name(), format!("ref:{DEFAULT_BRANCH}"));
                Err(acting.refuse_escalation(&format!("`{}` doesn't hold {}.", writer.name, lacking.label()), attempt))
            }
        }
    })
}

fn refused_ref(name: &str, why: &str) -> Problem {
    Code::RefRefused.because(format!("`{}` {why}.", excerpt(name)))
}

/// A ref is a file, so no two may differ only in case, and none may be another's folder.
fn check_names(moves: &[RefMove], refs: &BTreeMap<String, String>) -> Result<()> {
    if let Some(name) = moves.iter().map(|moved| &moved.name).duplicates().next() {
        return Err(refused_ref(name, "is pushed twice"));
    }
    if let Some(stale) = moves.iter().find(|moved| refs.get(&moved.name) != moved.old.as_ref()) {
        return Err(
            Code::EditConflict.because(format!("`{}` has moved since you looked. Fetch, and try again.", stale.name))
        );
    }
    let deleted: HashSet<_> = moves.iter().filter(|moved| moved.new.is_none()).map(|moved| &moved.name).collect();
    let added = moves.iter().filter(|moved| moved.old.is_none()).count();
    if added > deleted.len() && refs.len() + added - deleted.len() > MOST_REFS {
        return Err(Code::TooLarge.because(format!("A repository has at most {MOST_REFS} refs. Delete some first.")));
    }
    let mut taken: BTreeMap<_, _> =
        refs.keys().filter(|name| !deleted.contains(name)).map(|name| (name.to_lowercase(), name)).collect();
    for RefMove { name, .. } in moves.iter().filter(|moved| moved.old.is_none() && moved.new.is_some()) {
        let (lower, folder) = (name.to_lowercase(), format!("{}/", name.to_lowercase()));
        let above = folder.match_indices('/').find_map(|(end, _)| taken.get(&folder[..end]));
        let below = taken.range(folder.clone()..).next().filter(|(other, _)| other.starts_with(&folder));
        if let Some(other) = above.or(below.map(|(_, other)| other)) {
            return Err(refused_ref(name, &format!("can't stand beside `{other}`")));
        }
        taken.insert(lower, name);
    }
    Ok(())
}

fn unfit(error: repo::Error) -> Problem {
    match error {
        repo::Error::TreeTooLarge | repo::Error::ObjectTooLarge => {
            Code::TooLarge.because(format!("This push is past a limit: {error}."))
        }
        error => unavailable(error),
    }
}

fn check_target(repository: &Repository, RefMove { name, old, new }: &RefMove) -> Result<()> {
    let Some(new) = new else { return Ok(()) };
    if !repository.has_object(new).map_err(unavailable)? {
        return Err(refused_ref(name, "points at an object that the push didn't bring"));
    }
    match name.starts_with("refs/heads/").then(|| repository.check_tree_of(new)) {
        Some(Err(repo::Error::UnknownCommit)) => {
            return Err(refused_ref(name, "is a branch, so it must point at a commit"));
        }
        checked => checked.transpose().map_err(unfit)?,
    };
    match old.as_ref().filter(|_| name == DEFAULT_BRANCH) {
        Some(old) if !repository.contains(new, old).map_err(unavailable)? => {
            Err(refused_ref(name, "is the default branch, which is never rewritten. Fetch, and build on its tip"))
        }
        _ => Ok(()),
    }
}
