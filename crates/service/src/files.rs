//! Reading the files of the default branch.

use crate::paging::Pager;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::{Code, File, List, ListQuery, excerpt};
use policy::Permission;
use repo::Repository;
use std::path::PathBuf;

impl Service {
    pub async fn list_files(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<File>> {
        let (folder, commit) = self.readable_tip(caller, slug, format!("project:{slug}")).await?;
        let pager = Pager::new(query)?;
        let paths = blocking(move || {
            commit.map_or(Ok(Vec::new()), |commit| Repository::open(&folder)?.files(&commit)).map_err(unavailable)
        })
        .await?;
        Ok(pager.page(paths.into_iter().filter(|path| pager.wants(path, &[])).map(|path| File { path }), |file| {
            file.path.clone()
        }))
    }

    pub async fn read_file(&self, caller: &Caller, slug: &str, path: String) -> Result<Vec<u8>> {
        let (folder, commit) = self.readable_tip(caller, slug, format!("file:{}", excerpt(&path))).await?;
        blocking(move || match commit.map_or(Ok(None), |commit| Repository::open(&folder)?.read(&commit, &path)) {
            Ok(Some(content)) => Ok(content),
            Ok(None) | Err(repo::Error::NotAFile(_)) => {
                Err(Code::NotFound.because(format!("There is no file `{}`.", excerpt(&path))))
            }
            Err(error @ repo::Error::TooLarge(_)) => Err(Code::TooLarge.because(format!("{error}."))),
            Err(error) => Err(unavailable(error)),
        })
        .await
    }

    async fn readable_tip(&self, caller: &Caller, slug: &str, resource: String) -> Result<(PathBuf, Option<String>)> {
        self.read_quickly(caller, |acting| {
            let project = acting.project(slug, Permission::Read)?;
            acting.require_for(project, Permission::FileRead, || resource.clone())?;
            Ok((self.0.repositories.folder(project), project.tip.commit.clone()))
        })
        .await
    }
}
