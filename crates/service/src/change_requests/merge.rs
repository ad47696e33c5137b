//! A merge is judged by the very commit that it would land, never by its head.

use super::{Stored, not_open, resource, still};
use crate::door::{Acting, Decided, Failure};
use crate::landing::Landing;
use crate::manifests::{self, Prepared, unverified};
use crate::snapshot::{Part, Project, Tip};
use crate::store::sql;
use crate::{Caller, Result, Service};
use api::{ChangeRequest, ChangeRequestState, Code, Landed, Merge, Problem, count, excerpt, short_commit};
use itertools::Itertools;
use policy::{AccessChange, Permission};
use repo::{Author, Merged, Repository};
use serde_json::json;
use std::collections::HashMap;

impl Service {
    pub async fn merge_change_request(&self, caller: &Caller, slug: &str, number: i64, seen: Merge) -> Result<Landed> {
        let slug = slug.to_owned();
        self.detached_heavy(caller, move |service, caller| async move {
            let (project, _) = service.locate(&caller, &slug, Permission::GitopsMerge, number).await?;
            let mut landing =
                Landing::begin(&service, &project).await.map_err(|_| unverified("the repository doesn't open"))?;
            let Stored { request, .. } = service.find(&project, number).await?;
            let find = service.peek(&caller, |acting| {
                Ok((still(acting, &project)?.clone(), acting.author(), acting.agent().is_some()))
            });
            let (project, author, is_agent) = find.await?;

            let (tip, folder, head) =
                (project.tip.clone(), service.0.repositories.folder(&project), request.head_commit.clone());
            if is_agent {
                service.reserve_space(&caller, &project, 0).await?;
            }
            let tried = landing.with_repository(move |repository| {
                if request.state != ChangeRequestState::Open {
                    return Err(not_open(number));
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
                if seen.base.is_some() && manifests::text_at(&folder, &tip, seen.base.as_deref())? != tip.text {
                    return Err(moved("The manifest on `main` has changed"));
                }
                let commit = merged(repository, &tip, &request, &author)?.map_err(|conflicts| conflict(&conflicts))?;
                let prepared = Prepared::of_commit(repository, &tip, &commit, is_agent)?;
                let as_reviewed = match seen.base {
                    Some(_) => Ok(()),
                    None => refuse_gains_beyond_branch(repository, &tip, &request.head_commit, &prepared),
                };
                Ok((prepared, commit, as_reviewed))
            });
            let tried = tried.await;
            let check = service.peek(&caller, |acting| {
                let attempt = || acting.attempt(&project, "change_request.merge", resource(number));
                let (prepared, commit, as_reviewed) = tried.map_err(|problem| Failure::refusal(problem, attempt()))?;
                authorize(acting, &project, number, &prepared).map_err(|failure| failure.recorded_as(attempt()))?;
                // Last, since a new review is of no use to someone who may not merge it anyway.
                as_reviewed.map_err(|problem| Failure::refusal(problem, attempt()))?;
                Ok((prepared, commit))
            });
            let (prepared, commit) = check.await?;

            let tip = landing.stage_tip(prepared.tip(&commit));
            let landed = landing.land(&caller, |acting, plan| {
                authorize(acting, &project, number, &prepared)?;
                let mark =
                    sql!(
                    "UPDATE change_requests SET state = 'merged', ended_by = $4, merged_into = $5, merge_commit = $6
                     WHERE project_id = $1 AND number = $2 AND head_commit = $3 AND state = 'open'",
                    project.id, number, &head, acting.actor(), project.tip.commit.as_deref(), &commit,
                );
                plan.write_or(Part::Git, project.id, mark, not_open(number));
                manifests::record_change(acting, plan, &project, &tip);
                let event = acting.attempt(&project, "change_request.merge", resource(number));
                plan.record(event.changing(
                    json!({ "commit": project.tip.commit }),
                    json!({ "commit": commit, "head_commit": head }),
                ));
                Ok(Landed { commit: commit.clone(), branch: "main".into(), issues: tip.manifest.issues.clone() })
            });
            landed.await
        })
        .await
    }
}

/// Whoever names no `base` has agreed only to what the branch itself gives. What `main` has gained since may
/// add to that, as when another agent's grant has become an alias of a list that the branch lengthens.
fn refuse_gains_beyond_branch(repository: &Repository, tip: &Tip, head: &str, merged: &Prepared) -> Result<()> {
    let Some(main) = &tip.commit else { return Ok(()) };
    let fork = manifests::tip_at(repository, repository.merge_base(main, head).map_err(unverified)?)?;
    if fork.text == tip.text {
        return Ok(());
    }
    let branch = manifests::tip_at(repository, Some(head.into()))?;
    let of_branch = manifest::declared_changes(&fork.manifest, &branch.manifest).filter(AccessChange::widens);
    let of_branch: HashMap<_, _> = of_branch.map(|change| (change.agent.clone(), change)).collect();
    for change in manifest::declared_changes(&tip.manifest, &merged.manifest) {
        if let Some(extra) = change.first_beyond(of_branch.get(&change.agent)) {
            return Err(Code::EditConflict.because(format!(
                "On today's `main` it would also give `{}` {extra}, which its branch doesn't. \
                 Nothing was merged. Review it again, and merge it with the `base` that you reviewed.",
                change.agent
            )));
        }
    }
    Ok(())
}

pub(super) fn authorize(acting: &Acting, project: &Project, number: i64, prepared: &Prepared) -> Decided<()> {
    let present = still(acting, project)?;
    acting.require_for(present, Permission::GitopsMerge, || resource(number))?;
    prepared.authorize(acting, present)
}

/// The commit that would land, or the files that conflict.
pub(super) fn merged(
    repository: &Repository,
    tip: &Tip,
    request: &ChangeRequest,
    author: &Author,
) -> Result<std::result::Result<String, Vec<String>>> {
    let message = format!("{} (#{})\n\nOpened-by: {}", request.title, request.number, request.author);
    match repository
        .merge(tip.commit.as_deref(), &request.head_commit, author, &message)
        .map_err(manifests::unmergeable)?
    {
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
