//! Reads the manifest of any commit.

use crate::kernel::snapshot::Tip;
use crate::{Result, unavailable};
use api::{Code, Problem, excerpt};
use manifest::{FILE_NAME, Files};
use repo::Repository;

/// For a commit that is to land, so each of its files must be able to be a manifest's.
pub fn files_to_land(repository: &Repository, commit: &str) -> Result<Files> {
    let unfit = |error| match error {
        repo::Error::NotAFile(_) => {
            Code::ManifestInvalid.because(format!("{error}, but a link, a folder or a submodule."))
        }
        repo::Error::TooLarge(_) => {
            Code::TooLarge.because(format!("A manifest is at most {} MB.", yaml::MAX_BYTES >> 20))
        }
        error => unverified(error),
    };
    Files::gather(|path| {
        let content = repository.read(commit, path).map_err(unfit)?.unwrap_or_default();
        Ok(yaml::decode(&content)?.to_owned())
    })
}

/// The manifest as it was at the `base` of a request. Before the first commit it was empty.
pub fn files_at_base(repository: &Repository, tip: &Tip, base: Option<&str>) -> Result<Files> {
    let Some(base) = base else { return Ok(Files::default()) };
    if tip.commit.as_deref() == Some(base) {
        return Ok(tip.files.clone());
    }
    Files::gather(|path| match repository.read(base, path) {
        Ok(content) => Ok(String::from_utf8_lossy(&content.unwrap_or_default()).into()),
        Err(repo::Error::UnknownCommit | repo::Error::NotAFile(_)) => Err(Code::EditConflict
            .because(format!("`{}` is not a commit of this project's manifest.", excerpt(base)))
            .at("base")),
        Err(error) => Err(unavailable(error)),
    })
}

/// For a commit of the past. One that can't be a manifest declares nothing.
pub fn tip_at(repository: &Repository, commit: Option<String>) -> Result<Tip> {
    let content = match commit.as_ref().map_or(Ok(None), |commit| repository.read(commit, FILE_NAME)) {
        Err(repo::Error::NotAFile(_) | repo::Error::TooLarge(_)) => None,
        read => read.map_err(unverified)?,
    };
    Ok(Tip::read(commit, &content.unwrap_or_default()))
}

/// For a failure to merge or compare two commits.
pub fn unmergeable(error: repo::Error) -> Problem {
    match error {
        repo::Error::TooLargeToMerge => Code::TooLarge
            .because("It and `main` are too large to merge here. Merge `main` into its branch, or propose it anew."),
        repo::Error::TreeTooLarge => Code::TooLarge.because(format!("It is past a limit: {error}.")),
        error => unverified(error),
    }
}

/// Logs why git couldn't be read. What can't be checked doesn't land.
pub fn unverified(cause: impl std::fmt::Display) -> Problem {
    tracing::error!("{cause}");
    Code::GovernanceUnverified.because(
        "Beeuni can't read what this would land, so it can't check it. Try again; the server's log has the cause.",
    )
}
