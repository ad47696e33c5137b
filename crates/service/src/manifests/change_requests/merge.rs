//! A merge is judged by the very commit that it would land, never by its head.

use super::{not_open, proposals};
use crate::insight::digest_of_commit;
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::snapshot::{Part, Project, Tip};
use crate::kernel::store::sql;
use crate::manifests::Prepared;
use crate::manifests::commits::{files_at_base, tip_at, unmergeable, unverified};
use crate::manifests::landing::Landing;
use crate::manifests::outlook::outlook_from;
use crate::manifests::pipeline::{Committer, Entrance, Pipeline};
use crate::manifests::prepare::Candidate;
use crate::{Caller, Result, Service, blocking};
use api::{ChangeRequest, ChangeRequestState, Code, Landed, Merge, Problem, count, excerpt, short_commit};
use itertools::Itertools;
use manifest::WrittenBy;
use policy::{AccessChange, Operation, Permission, ProjectId, ResourceName};
use repo::{Author, FileCommit, Merged, Repository};
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;

pub(super) struct Merging {
    pub project: ProjectId,
    pub number: i64,
}

impl Entrance for Merging {
    fn authorize<'s>(&self, acting: &Acting<'s>) -> Decided<&'s Arc<Project>> {
        let project = acting.present_project(self.project)?;
        acting.require_for(project, Permission::GitopsMerge, ResourceName::ChangeRequest(self.number))?;
        Ok(project)
    }

    fn attempt(&self, acting: &Acting, project: &Project) -> Option<Event> {
        Some(acting.attempt(project, Operation::ChangeRequestMerge, ResourceName::ChangeRequest(self.number)))
    }
}

impl Service {
    pub async fn merge_change_request(&self, caller: &Caller, slug: &str, number: i64, seen: Merge) -> Result<Landed> {
        let slug = slug.to_owned();
        self.detached_heavy(caller, move |service, caller| async move {
            let (project, _) = service.find_request(&caller, &slug, Permission::GitopsMerge, number).await?;
            let landing =
                Landing::begin(&service, &project).await.map_err(|_| unverified("the repository doesn't open"))?;
            let request = service.stored_request(&project, number).await?.request;
            let entrance = Merging { project: project.id, number };
            let committer = service.peek(&caller, |acting| Ok(Committer::of(acting))).await?;
            if committer.kind == WrittenBy::Agent {
                service.reserve_space(&caller, &project, 0).await?;
            }
            let pipeline = Pipeline { caller: &caller, committer, entrance, landing };

            let (prepared, as_reviewed) = match prepare_merge(&pipeline, request.clone(), seen).await {
                Ok((prepared, as_reviewed)) => (Ok(prepared), as_reviewed),
                Err(problem) => (Err(problem), Ok(())),
            };
            // Last, since a new review is of no use to someone who may not merge it anyway.
            let prepared = pipeline.authorize(prepared, |_, prepared| Ok(as_reviewed.map(|()| prepared)?)).await?;
            if caller.precondition.previewed.is_some() {
                require_as_reviewed(&pipeline, prepared.clone()).await?;
            }
            let commit = prepared.commit.clone().unwrap_or_default();
            let landed = pipeline
                .land(&prepared, None, |acting, plan, project| plan_merged(acting, plan, project, &request, &commit));
            let issues = landed.await?.manifest.issues.clone();
            Ok(Landed { commit, branch: "main".into(), issues })
        })
        .await
    }
}

/// Makes the merge commit and prepares it. Also answers whether it gives no more than was reviewed.
async fn prepare_merge(
    pipeline: &Pipeline<'_, Merging>,
    request: ChangeRequest,
    seen: Merge,
) -> Result<(Arc<Prepared>, Result<()>)> {
    let landing = &pipeline.landing;
    let has_base = seen.base.is_some();
    let head = request.head_commit.clone();
    let tip = landing.project.tip.clone();
    let author = pipeline.committer.author.clone();
    let commit = landing.with_repository(move |repository| {
        check_unmoved(repository, &tip, &request, &seen)?;
        merged(repository, &tip, &request, &author)?.map_err(|conflicts| conflict(&conflicts))
    });
    let prepared = pipeline.prepare(Candidate::Commit(commit.await?)).await?;
    if has_base {
        return Ok((prepared, Ok(())));
    }
    let tip = landing.project.tip.clone();
    let result = prepared.clone();
    let as_reviewed =
        landing.with_repository(move |repository| refuse_gains_beyond_branch(repository, &tip, &head, &result));
    Ok((prepared, as_reviewed.await))
}

/// What a merge gives also depends on ceilings and Apps, which `base` doesn't cover.
async fn require_as_reviewed(pipeline: &Pipeline<'_, Merging>, prepared: Arc<Prepared>) -> Result<()> {
    let Landing { service, snapshot, project, .. } = &pipeline.landing;
    let look_ahead = outlook_from(snapshot.clone(), project.clone());
    let outlook = blocking(move || look_ahead(&prepared)).await?;
    let effect = service.peek(pipeline.caller, |acting| Ok(outlook.effect(acting))).await?;
    pipeline.caller.precondition.require_as_previewed(|| digest_of_commit(&effect))
}

fn check_unmoved(repository: &Repository, tip: &Tip, request: &ChangeRequest, seen: &Merge) -> Result<()> {
    if request.state != ChangeRequestState::Open {
        return Err(not_open(request.number));
    }
    // A short id is easy to match with another commit.
    if seen.head_commit.len() != request.head_commit.len() {
        return Err(Problem::bad_field(
            "head_commit",
            "Give the whole id of the commit, as `beeuni cr show` prints it.",
        ));
    }
    if seen.head_commit != request.head_commit {
        return Err(moved(&format!("Its head is `{}` now", short_commit(&request.head_commit))));
    }
    if seen.base.is_some() && files_at_base(repository, tip, seen.base.as_deref())? != tip.files {
        return Err(moved("The manifest on `main` has changed"));
    }
    Ok(())
}

fn plan_merged(acting: &Acting, plan: &mut Plan, project: &Project, request: &ChangeRequest, commit: &str) {
    let mark = sql!(
        "UPDATE change_requests SET state = 'merged', ended_by = $4, merged_into = $5, merge_commit = $6
         WHERE project_id = $1 AND number = $2 AND head_commit = $3 AND state = 'open'",
        project.id,
        request.number,
        &request.head_commit,
        acting.actor(),
        project.tip.commit.as_deref(),
        commit,
    );
    plan.write_or(Part::Git(project.id), mark, not_open(request.number));
    let event = acting.attempt(project, Operation::ChangeRequestMerge, ResourceName::ChangeRequest(request.number));
    let after = json!({ "commit": commit, "head_commit": request.head_commit });
    plan.record(event.changing(json!({ "commit": project.tip.commit }), after));
}

/// Whoever names no `base` has agreed only to what the branch itself gives. What `main` has gained since may
/// add to that, as when another agent's grant has become an alias of a list that the branch lengthens.
fn refuse_gains_beyond_branch(repository: &Repository, tip: &Tip, head: &str, merged: &Prepared) -> Result<()> {
    let Some(main) = &tip.commit else { return Ok(()) };
    let fork = tip_at(repository, repository.merge_base(main, head).map_err(unverified)?)?;
    if fork.files == tip.files {
        return Ok(());
    }
    let branch = tip_at(repository, Some(head.into()))?;
    let of_branch = manifest::declared_changes(&fork.manifest, &branch.manifest).filter(AccessChange::widens);
    let of_branch: HashMap<_, _> = of_branch.map(|change| (change.agent.clone(), change)).collect();
    let nothing = policy::Declared::default();
    for change in manifest::declared_changes(&tip.manifest, &merged.manifest) {
        let [before, proposed, after] = [&tip.manifest, &branch.manifest, &merged.manifest]
            .map(|side| side.agents.get(&change.agent).map_or(&nothing, |agent| &agent.declared).calls());
        // As when the branch's new tool asked first, and `main` has dropped that since.
        let unasked = || after.raised_beyond(&before, &proposed).first().map(policy::Item::label);
        if let Some(extra) = change.first_beyond(of_branch.get(&change.agent)).or_else(unasked) {
            return Err(Code::EditConflict.because(format!(
                "On today's `main` it would also give `{}` {extra}, which its branch doesn't. \
                 Nothing was merged. Review it again, and merge it with the `base` that you reviewed.",
                change.agent
            )));
        }
    }
    Ok(())
}

/// The commit that would land, or the files that conflict.
pub(super) fn merged(
    repository: &Repository,
    tip: &Tip,
    request: &ChangeRequest,
    author: &Author,
) -> Result<std::result::Result<String, Vec<String>>> {
    let message = format!("{} (#{})\n\nOpened-by: {}", request.title, request.number, request.author);
    if let Some(files) = proposals::applied(repository, tip, request)? {
        if files == tip.files {
            return Err(
                Code::MergeConflict.because("`main` already is as this asks, so there is nothing to merge. Close it.")
            );
        }
        let contents: Vec<_> =
            tip.files.changes(&files).iter().map(|file| (file.path, file.after.as_bytes())).collect();
        let commit = FileCommit { parent: tip.commit.as_deref(), files: &contents, author, message: &message };
        return repository.write_merging(&commit, Some(&request.head_commit)).map(Ok).map_err(unverified);
    }
    match repository.merge(tip.commit.as_deref(), &request.head_commit, author, &message).map_err(unmergeable)? {
        Merged::Commit(commit) => Ok(Ok(commit)),
        Merged::Conflicts(paths) => Ok(Err(paths)),
        Merged::AlreadyIn => {
            Err(Code::MergeConflict.because("`main` already has all its commits, so there is nothing to merge."))
        }
    }
}

pub(super) fn conflict(paths: &[String]) -> Problem {
    let named = paths.iter().take(20).map(|path| format!("`{}`", excerpt(path))).join(", ");
    let files = count(paths.len(), "file");
    Code::MergeConflict.because(format!(
        "It conflicts with `main` in {files}: {named}. Merge `main` into its branch, or propose it anew."
    ))
}

fn moved(how: &str) -> Problem {
    Code::EditConflict.because(format!("{how}, so this is not what you reviewed. Nothing was merged; review it again."))
}
