//! What a change request does to access. An open one is merged in memory, by the code that would land it.

use super::merge::{self, Merging};
use super::{Stored, not_open};
use crate::insight::effect;
use crate::kernel::door::Failure;
use crate::kernel::snapshot::{Project, Tip};
use crate::manifests::commits::{tip_at, unmergeable, unverified};
use crate::manifests::pipeline::Committer;
use crate::manifests::prepare::Candidate;
use crate::manifests::{Entrance, Outlook, Prepared, Succession, bundles};
use crate::{Caller, Result, Service};
use api::Code;
use api::Problem;
use api::{ChangeRequestState, FileChange, Review, TriggerChange};
use itertools::{EitherOrBoth, Itertools};
use manifest::{FILE_NAME, Manifest, Trigger};
use policy::{Permission, PermissionSet, ResourceName};
use repo::Repository;
use std::sync::Arc;

const MOST_FILES: usize = 300;
/// Of new agents, and of triggers. The manifest's diff has them all, and each whole prompt.
const MOST_LISTED: usize = 1_000;
const LONGEST_PROMPT: usize = 2_000;

struct Tried {
    before: Arc<Tip>,
    /// The manifest that it would land, or if it can't be merged, that it asks for.
    after: Arc<Manifest>,
    prepared: Result<Prepared>,
    conflicts: Vec<String>,
    blueprints: Vec<api::BlueprintChange>,
    files: Vec<FileChange>,
    file_count: usize,
}

impl Service {
    pub async fn review(&self, caller: &Caller, slug: &str, number: i64) -> Result<Review> {
        let (project, stored) = self.find_request(caller, slug, Permission::ReviewRead, number).await?;
        let committer = self.peek(caller, |acting| Ok(Committer::of(acting))).await?;
        let folder = self.repositories.folder(&project);
        let tip = project.tip.clone();
        let request = stored.request.clone();
        let snapshot = self.snapshot().await?;
        let present = project.clone();
        let is_open = request.state == ChangeRequestState::Open;
        let tried = self.heavy(caller, move || {
            let repository = Repository::open(&folder).and_then(Repository::only_trying).map_err(unverified)?;
            let mut tried = try_merge(&repository, tip, &stored, &committer)?;
            let compared = Project { tip: tried.before.clone(), ..Project::clone(&present) };
            let after = tried.after.clone();
            let succession = if is_open && tried.prepared.is_ok() {
                Succession::of(&snapshot, &compared, &after, None)
            } else {
                Ok(Succession::default())
            };
            let succession = succession.unwrap_or_else(|problem| {
                tried.prepared = Err(problem);
                Succession::default()
            });
            Ok((tried, Outlook::new(&snapshot, &compared, &after, &succession)))
        });
        let (Tried { before, prepared, conflicts, blueprints, mut files, file_count, .. }, outlook) = tried.await?;
        let comments = self.comments(project.id, number).await?;

        let review = self.read(caller, |acting| {
            let present = acting.present_project(project.id)?;
            acting.require_for(present, Permission::ReviewRead, ResourceName::ChangeRequest(number))?;
            let after = &outlook.project.tip.manifest;
            let effect = if is_open && prepared.is_ok() { outlook.effect(acting) } else { outlook.of_access_alone() };
            let gaining = effect
                .access
                .iter()
                .filter(|agent| agent.change.widens() && acting.holds(present, Permission::MembersRead));
            let mut runners = acting.runners();
            let gainers = gaining.flat_map(|agent| runners.of(present, &agent.change.agent));
            let is_uncapped = |name: &&String| {
                !before.manifest.agents.contains_key(*name) && !outlook.project.ceilings.contains_key(*name)
            };
            let needs = prepared
                .as_ref()
                .map_or(PermissionSet::NONE, |prepared| prepared.required)
                .with(Permission::GitopsMerge);
            let obstacle = match &prepared {
                _ if !is_open => Some(not_open(number)),
                Err(problem) => Some(problem.clone()),
                Ok(prepared) => {
                    let trial = acting.as_if(acting.principal);
                    let merging = Merging { project: present.id, number };
                    let verdict = merging.authorize(&trial).and_then(|project| prepared.authorize(&trial, project));
                    verdict.err().map(Failure::into_problem)
                }
            };
            if !acting.holds(present, Permission::FileRead) && !acting.holds(present, Permission::GitopsRead) {
                let may_read =
                    |file: &FileChange| file.path == FILE_NAME && acting.holds(present, Permission::AgentRead);
                files.iter_mut().filter(|file| !may_read(file)).for_each(|file| file.patch = None);
            }
            Ok(Review {
                base: if request.merge_commit.is_some() { &before } else { &project.tip }.commit.clone(),
                gainers: effect::crowd(gainers.unique_by(|person| person.id).collect()),
                uncapped: after.agents.keys().filter(is_uncapped).take(MOST_LISTED).cloned().collect(),
                triggers: changed_triggers(&before.manifest, after),
                issues: prepared
                    .as_ref()
                    .map_or_else(|problem| problem.issues.to_vec(), |prepared| prepared.manifest.issues.clone()),
                lacks: needs - acting.held_in(present),
                request,
                effect,
                blueprints,
                conflicts,
                needs,
                obstacle,
                files,
                file_count,
                comments,
            })
        });
        let mut review = review.await?;
        if is_open && prepared.is_ok() {
            self.replay_manifest(caller, &mut review.effect.access, &project, &outlook.project).await?;
        }
        Ok(review)
    }
}

fn try_merge(repository: &Repository, tip: Arc<Tip>, stored: &Stored, committer: &Committer) -> Result<Tried> {
    let request = &stored.request;
    if let Some(commit) = &request.merge_commit {
        return compare(repository, Arc::new(tip_at(repository, stored.merged_into.clone())?), commit, committer);
    }
    let (obstacle, conflicts) = match merge::merged(repository, &tip, request, &committer.author) {
        Ok(Ok(commit)) => return compare(repository, tip, &commit, committer),
        Ok(Err(conflicts)) => (merge::conflict(&conflicts), conflicts),
        Err(problem) if problem.code == Code::MergeConflict => (problem, Vec::new()),
        Err(problem) => return Ok(Tried::in_vain(tip, problem)),
    };
    // It can't be merged, so it is shown as it was asked: against the commit that it began from.
    let main = tip.commit.as_deref().unwrap_or_default();
    let fork = tip_at(repository, repository.merge_base(main, &request.head_commit).map_err(unverified)?)?;
    let asked = compare(repository, Arc::new(fork), &request.head_commit, committer)?;
    Ok(Tried { prepared: Err(obstacle), conflicts, ..asked })
}

impl Tried {
    fn in_vain(before: Arc<Tip>, problem: Problem) -> Self {
        Self {
            after: before.manifest.clone(),
            before,
            prepared: Err(problem),
            conflicts: Vec::new(),
            blueprints: Vec::new(),
            files: Vec::new(),
            file_count: 0,
        }
    }
}

fn compare(repository: &Repository, before: Arc<Tip>, commit: &str, committer: &Committer) -> Result<Tried> {
    let (files, file_count) = match repository.changed_files(before.commit.as_deref(), commit, MOST_FILES) {
        Ok(changed) => changed,
        Err(error) => return Ok(Tried::in_vain(before, unmergeable(error))),
    };
    let prepared = Prepared::new(repository, &before, Candidate::Commit(commit.into()), committer.kind);
    let mut files: Vec<_> = files
        .into_iter()
        .map(|file| FileChange { path: file.path, change: file.change.into(), patch: file.patch })
        .collect();
    // The manifest comes first and whole, however many files would bury it.
    if let Ok(Prepared { diff, .. }) = &prepared
        && let Some(start) = diff.find("@@")
    {
        let listed = files.iter().position(|file| file.path == FILE_NAME).map(|index| files.remove(index).change);
        files.insert(
            0,
            FileChange {
                path: FILE_NAME.into(),
                change: listed.unwrap_or("changed".into()),
                patch: Some(diff[start..].into()),
            },
        );
    }
    let blueprints = prepared
        .as_ref()
        .map_or(Ok(Vec::new()), |prepared| bundles::changes(repository, &before, commit, &prepared.manifest))?;
    let after = prepared.as_ref().map_or(&before.manifest, |prepared| &prepared.manifest).clone();
    Ok(Tried { before, after, prepared, conflicts: Vec::new(), blueprints, files, file_count })
}

fn changed_triggers(before: &Manifest, after: &Manifest) -> Vec<TriggerChange> {
    let [old, new] = [before, after].map(|side| side.triggers.iter().sorted_by_key(|trigger| &trigger.slug));
    let describe = |pair: EitherOrBoth<&Trigger>| {
        let (change, trigger) = match pair {
            EitherOrBoth::Both(old, new) if old == new => return None,
            EitherOrBoth::Both(_, new) => ("changed", new),
            EitherOrBoth::Left(old) => ("removed", old),
            EitherOrBoth::Right(new) => ("added", new),
        };
        Some(TriggerChange {
            slug: trigger.slug.clone(),
            change: change.into(),
            agent: trigger.agent.clone(),
            prompt: trigger.prompt.chars().take(LONGEST_PROMPT).collect(),
        })
    };
    old.merge_join_by(new, |old, new| old.slug.cmp(&new.slug)).filter_map(describe).take(MOST_LISTED).collect()
}
