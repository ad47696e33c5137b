//! The rules of a push, which a file that is written through the API passes too.

use super::checks::{check_names, check_target, refused_ref, unfit};
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Failure, Plan};
use crate::kernel::snapshot::{Part, Project};
use crate::kernel::store::sql;
use crate::manifests::change_requests::Opening;
use crate::manifests::landing::{Landing, same_project};
use crate::manifests::pipeline::{Committer, Entrance, Pipeline};
use crate::manifests::prepare::Candidate;
use crate::{Caller, Result, Service, unavailable};
use api::{Issue, Problem, excerpt};
use itertools::Itertools;
use policy::{DEFAULT_BRANCH, Id, Operation, Permission, PermissionSet, RefDenial, ResourceName};
use repo::{Quarantine, RefMove};
use serde_json::{Map, json};
use std::collections::HashSet;
use std::sync::Arc;

const MOST_REFS_IN_EVENT: usize = 50;

pub struct Push {
    pub slug: String,
    /// The permission of the route that it came by.
    pub needs: Permission,
    pub operation: Operation,
    pub moves: Vec<RefMove>,
}

impl Push {
    /// All that the refs' names decide. An agent's move of the default branch is judged later, so that
    /// its commits can be kept.
    pub fn authorize_refs<'s>(&self, acting: &Acting<'s>) -> Decided<&'s Arc<Project>> {
        let project = acting.project(&self.slug, self.needs)?;
        let session = acting.session().map(|session| session.id.public());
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
                    acting.require_for(project, needed, ResourceName::Ref(name.into())).map_err(|failure| {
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

    /// A person who may rewrite any branch can spoil a repository anyway, and is the one who imports a history.
    pub(super) fn is_trusted(&self, acting: &Acting) -> Decided<bool> {
        Ok(!acting.principal.is_autonomous() && acting.holds(self.authorize_refs(acting)?, Permission::GitopsRefAny))
    }

    pub fn refusal(&self, acting: &Acting, project: &Project, problem: Problem) -> Failure {
        Failure::refusal(problem, self.event(acting, project))
    }

    pub(super) fn event(&self, acting: &Acting, project: &Project) -> Event {
        let resource = match self.moves.as_slice() {
            [only] => ResourceName::Ref(excerpt(&only.name)),
            _ => ResourceName::Project(self.slug.clone()),
        };
        acting.attempt(project, self.operation, resource)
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

    /// All but the default branch, which is the pipeline's to move.
    fn stage_other_refs(&self, landing: &mut Landing) {
        self.moves.iter().filter(|moved| moved.name != DEFAULT_BRANCH).for_each(|moved| landing.stage(moved.clone()));
    }

    pub(super) fn new_tip(&self) -> Option<&String> {
        self.moves.iter().find(|moved| moved.name == DEFAULT_BRANCH)?.new.as_ref()
    }
}

/// For a push that moves the default branch.
impl Entrance for &Push {
    fn authorize<'s>(&self, acting: &Acting<'s>) -> Decided<&'s Arc<Project>> {
        let project = self.authorize_refs(acting)?;
        require_skipping_review(acting, project)?;
        Ok(project)
    }

    fn attempt(&self, acting: &Acting, project: &Project) -> Option<Event> {
        Some(self.event(acting, project))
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
        let refs = self.refs(landing.project.id).await?;
        let moves = push.moves.clone();
        let quarantine = Arc::new(quarantine);
        let shown = quarantine.clone();
        let is_trusted = self.peek(caller, |acting| push.is_trusted(acting)).await?;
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
            let project = same_project(landing.project.id, push.authorize_refs(acting)?)?;
            fits.map_err(|problem| push.refusal(acting, project, problem))?;
            Ok((project.clone(), Committer::of(acting), acting.holds(project, Permission::GitopsPush)))
        });
        let (project, committer, may_ask_for_review) = find.await?;

        let Some(commit) = push.new_tip() else {
            push.stage_other_refs(&mut landing);
            admit(&landing).await?;
            let landed = landing.land(caller, |acting, plan| {
                push.record(acting, plan, push.authorize_refs(acting)?);
                Ok(Vec::new())
            });
            return landed.await;
        };

        if let Err(problem) = self.peek(caller, |acting| require_skipping_review(acting, &project)).await {
            if problem.code.status() != 403 || !may_ask_for_review {
                return Err(problem);
            }
            admit(&landing).await?;
            return Err(self.divert(caller, landing, push, commit.clone(), problem).await?);
        }
        push.stage_other_refs(&mut landing);
        let pipeline = Pipeline { caller, committer, entrance: push, landing };
        let prepared = pipeline.prepare(Candidate::Commit(commit.clone())).await;
        let prepared = pipeline.authorize(prepared, |_, prepared| Ok(prepared)).await?;
        admit(&pipeline.landing).await?;
        let tip = pipeline.land(&prepared, None, |acting, plan, project| {
            plan_former_tip(plan, project);
            push.record(acting, plan, project);
        });
        Ok(tip.await?.manifest.issues.clone())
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
            "A push to `main` skips review, so an agent needs everything for it. {} \
             Its commits wait in change request #{}: {}",
            refusal.message, request.number, request.url
        );
        let operation = refusal.action.as_deref().unwrap_or_default();
        Ok(refusal.code.because(message).with_fix(
            operation,
            "Have the change request reviewed and merged.",
            &request.url,
        ))
    }
}

/// An agent's history follows the commits that were once the tip, whichever parent of a merge they are.
fn plan_former_tip(plan: &mut Plan, project: &Project) {
    let Some(former) = &project.tip.commit else { return };
    let keep = sql!(
        "INSERT INTO former_tips (project_id, commit_id) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        project.id,
        former
    );
    plan.write(Part::Git(project.id), keep);
}

fn require_skipping_review(acting: &Acting, project: &Project) -> Decided<()> {
    acting.check_as_writer(|writer| {
        let lacking = match writer.may_skip_review() {
            Ok(needed) => return Ok(needed),
            Err(lacking) => lacking,
        };
        match lacking.permission() {
            Some(permission) => {
                acting.require_for(project, permission, ResourceName::Ref(DEFAULT_BRANCH.into())).map(|()| Vec::new())
            }
            None => {
                let attempt =
                    acting.attempt(project, Permission::GitopsRefAny, ResourceName::Ref(DEFAULT_BRANCH.into()));
                Err(acting.refuse_escalation(&format!("`{}` doesn't hold {}.", writer.name, lacking.label()), attempt))
            }
        }
    })
}
