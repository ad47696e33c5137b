//! Reading and writing files without git.

use super::describe;
use super::pipeline::Committer;
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::manifests::git::Push;
use crate::manifests::landing::Landing;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::{Code, File, FilePut, Landed, List, ListQuery, Problem, excerpt};
use policy::{DEFAULT_BRANCH, Id, Operation, Permission, ResourceName};
use repo::{FileCommit, RefMove, Repository};
use std::path::PathBuf;

impl Service {
    pub async fn list_files(
        &self,
        caller: &Caller,
        slug: &str,
        branch: Option<&str>,
        query: &ListQuery,
    ) -> Result<List<File>> {
        let (folder, commit) = self.readable_tip(caller, slug, branch, ResourceName::Project(slug.into())).await?;
        let pager = Pager::new(query)?;
        let after = query.cursor.clone().unwrap_or_default();
        self.heavy(caller, move || {
            let list = |commit: String| {
                Repository::open(&folder)?.files(&commit, &after, pager.limit() + 1, |path| pager.wants(path, &[]))
            };
            let paths = commit.map_or(Ok(Vec::new()), list).map_err(unreadable)?;
            Ok(pager.page(paths.into_iter().map(|path| File { path }), |file| file.path.clone()))
        })
        .await
    }

    pub async fn read_file(&self, caller: &Caller, slug: &str, branch: Option<&str>, path: String) -> Result<Vec<u8>> {
        let (folder, commit) = self.readable_tip(caller, slug, branch, ResourceName::File(excerpt(&path))).await?;
        let missing = Code::NotFound.because(format!("There is no file `{}`.", excerpt(&path)));
        let commit = commit.ok_or_else(|| missing.clone())?;
        // Even a small file may lie in large folders, or be stored as a delta of a large one.
        self.heavy(caller, move || {
            match Repository::open(&folder).and_then(|repository| repository.read(&commit, &path)) {
                Ok(Some(content)) => Ok(content),
                Ok(None) | Err(repo::Error::NotAFile(_)) => Err(missing),
                Err(error) => Err(unreadable(error)),
            }
        })
        .await
    }

    /// Commits one file, and lands it as a push would.
    pub async fn write_file(
        &self,
        caller: &Caller,
        slug: &str,
        path: String,
        content: Vec<u8>,
        put: FilePut,
    ) -> Result<Landed> {
        let mut push = Push {
            slug: slug.into(),
            needs: Permission::FileWrite,
            operation: Operation::FileWrite,
            moves: Vec::new(),
        };
        self.detached_heavy(caller, move |service, caller| async move {
            let find = service.peek(&caller, |acting| {
                acting.project(&push.slug, push.needs)?;
                let own = acting.session().map(|session| format!("session/{}", session.id.public()));
                let branch = put
                    .branch
                    .or(own)
                    .ok_or_else(|| Problem::bad_field("branch", "Name a branch, as `?branch=NAME`."))?;
                push.moves.push(RefMove { name: input::branch(&branch), old: None, new: Some(String::new()) });
                Ok((push.authorize_refs(acting)?.clone(), Committer::of(acting).author, branch))
            });
            let (project, author, branch) = find.await?;
            let message = describe::checked_message(put.message)?.unwrap_or(format!("Write {}", excerpt(&path)));
            let landing = Landing::begin(&service, &project).await?;
            let name = input::branch(&branch);
            let old = service.ref_target(project.id, &name).await?;
            let parent = old.clone().or(service.ref_target(project.id, DEFAULT_BRANCH).await?);
            if put.base.is_some() && put.base != parent {
                return Err(Code::EditConflict
                    .because("The branch has moved since `base`. Nothing was written.")
                    .at("base"));
            }
            let folder = service.repositories.folder(&project);
            // As a pack, so that git checks it as it checks a push.
            let packed = blocking(move || {
                let commit = FileCommit {
                    parent: parent.as_deref(),
                    files: &[(&path, &content)],
                    author: &author,
                    message: &message,
                };
                Repository::open(&folder).and_then(|repository| repository.pack(&commit)).map_err(|error| match error {
                    repo::Error::BadPath => Problem::bad_field("path", format!("{error}.")),
                    error => unavailable(error),
                })
            });
            let (commit, pack) = packed.await?;
            push.moves = vec![RefMove { name, old, new: Some(commit.clone()) }];
            let quarantine = service
                .quarantine_pack(&caller, &project, &push, &pack[..], "This file would harm those who clone.")
                .await?;
            Ok(Landed {
                issues: service.land_push_and_repack(&caller, &project, landing, &push, quarantine).await?,
                commit,
                branch,
            })
        })
        .await
    }

    async fn readable_tip(
        &self,
        caller: &Caller,
        slug: &str,
        branch: Option<&str>,
        resource: ResourceName,
    ) -> Result<(PathBuf, Option<String>)> {
        let find = self.read_quickly(caller, |acting| {
            let project = acting.project(slug, Permission::Read)?;
            acting.require_for(project, Permission::FileRead, resource.clone())?;
            Ok(project.clone())
        });
        let project = find.await?;
        let commit = match branch {
            None => project.tip.commit.clone(),
            Some(branch) => {
                let unknown = || Code::NotFound.because(format!("There is no branch `{}`.", excerpt(branch)));
                Some(self.ref_target(project.id, &input::branch(branch)).await?.ok_or_else(unknown)?)
            }
        };
        Ok((self.repositories.folder(&project), commit))
    }
}

fn unreadable(error: repo::Error) -> Problem {
    match error {
        repo::Error::TooLarge(_) => Code::TooLarge.because(format!("{error}.")),
        repo::Error::TreeTooLarge => Code::TooLarge.because(format!("This branch is past a limit: {error}.")),
        error => unavailable(error),
    }
}
