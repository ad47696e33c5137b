//! Keeps libgit2 from the machine's own git settings, which may be unreadable, or change what a merge makes.

use crate::Result;
use git2::ConfigLevel;
use std::io;
use std::sync::LazyLock;

static IGNORED: LazyLock<std::result::Result<(), git2::Error>> = LazyLock::new(|| {
    [ConfigLevel::System, ConfigLevel::Global, ConfigLevel::XDG].into_iter().try_for_each(|level| {
        #[expect(unsafe_code, reason = "libgit2 has no other switch for this")]
        // SAFETY: only a repository reads the search paths, and none is made or opened until this has returned.
        unsafe {
            git2::opts::set_search_path(level, "")
        }
    })
});

/// Call it before a repository is made or opened.
pub fn ignore_outside_settings() -> Result<()> {
    IGNORED.as_ref().copied().map_err(|error| io::Error::other(error).into())
}
