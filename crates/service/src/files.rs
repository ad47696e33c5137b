//! Reading and writing files without git.

use crate::git::Push;
use crate::landing::Landing;
use crate::paging::Pager;
use crate::snapshot::public_id;
use crate::{Caller, Result, Service, blocking, input, manifests, unavailable};
use api::{Code, File, FilePut, Landed, List, ListQuery, Problem, excerpt};
use policy::{DEFAULT_BRANCH, Permission};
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
        let (folder, commit) = self.readable_tip(caller, slug, branch, format!("project:{slug}")).await?;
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
        let (folder, commit) = self.readable_tip(caller, slug, branch, format!("file:{}", excerpt(&path))).await?;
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
        let mut push =
            Push { slug: slug.into(), needs: Permission::FileWrite, action: "file.write", moves: Vec::new() };
        self.detached_heavy(caller, move |service, caller| async move {
            let find = service.peek(&caller, |acting| {
                acting.project(&push.slug, push.needs)?;
                let own = acting.session().map(|session| format!("session/{}", public_id(session.id)));
                let branch = put
                    .branch
                    .or(own)
                    .ok_or_else(|| Problem::bad_field("branch", "Name a branch, as `?branch=NAME`."))?;
                push.moves.push(RefMove { name: input::branch(&branch), old: None, new: Some(String::new()) });
                Ok((push.authorize_refs(acting)?.clone(), acting.author(), branch))
            });
            let (project, author, branch) = find.await?;
            let message = manifests::checked_message(put.message)?.unwrap_or(format!("Write {}", excerpt(&path)));
            let landing = Landing::begin(&service, &project).await?;
            let name = input::branch(&branch);
            let old = service.target(project.id, &name).await?;
            let parent = old.clone().or(service.target(project.id, DEFAULT_BRANCH).await?);
            if put.base.is_some() && put.base != parent {
                return Err(Code::EditConflict
                    .because("The branch has moved since `base`. Nothing was written.")
                    .at("base"));
            }
            let folder = service.0.repositories.folder(&project);
            // As a pack, so that git checks it as it checks a push.
            let packed = blocking(move || {
                let commit = FileCommit {
                    parent: parent.as_deref(),
                    file: &path,
                    content: &content,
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
            let quarantine =
                service.take_in(&caller, &project, &push, &pack[..], "This file would harm those who clone.").await?;
            Ok(Landed {
                issues: service.land_and_tidy(&caller, &project, landing, &push, quarantine).await?,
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
        resource: String,
    ) -> Result<(PathBuf, Option<String>)> {
        let find = self.read_quickly(caller, |acting| {
            let project = acting.project(slug, Permission::Read)?;
            acting.require_for(project, Permission::FileRead, || resource.clone())?;
            Ok(project.clone())
        });
        let project = find.await?;
        let commit = match branch {
            None => project.tip.commit.clone(),
            Some(branch) => {
                let unknown = || Code::NotFound.because(format!("There is no branch `{}`.", excerpt(branch)));
                Some(self.target(project.id, &input::branch(branch)).await?.ok_or_else(unknown)?)
            }
        };
        Ok((self.0.repositories.folder(&project), commit))
    }
}

fn unreadable(error: repo::Error) -> Problem {
    match error {
        repo::Error::TooLarge(_) => Code::TooLarge.because(format!("{error}.")),
        repo::Error::TreeTooLarge => Code::TooLarge.because(format!("This branch is past a limit: {error}.")),
        error => unavailable(error),
    }
}
