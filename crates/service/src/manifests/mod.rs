//! The manifest and the repository that holds it: reading, saving, git, and change requests. Every change of the
//! default branch passes `pipeline`, and every ref moves through `landing`.

mod agent_lists;
mod agents;
pub mod bundles;
mod change_requests;
mod commits;
mod describe;
mod files;
mod git;
mod governance;
mod history;
mod landing;
mod outlook;
mod pipeline;
mod prepare;
mod projects;
mod propose;
mod quota;
mod rebase;
mod repositories;
mod revert;
mod save;
mod succession;
mod text;

pub use agent_lists::AgentDetail;
pub use git::Fetch;
pub use history::ChangedAgents;
pub use projects::load as load_projects;
pub use repositories::{Repositories, keep_repositories, repository_name};

use outlook::Outlook;
use pipeline::{Committer, Entrance, Pipeline};
use prepare::{Candidate, Draft, Prepared};
use succession::{Rename, Succession};
pub use text::Rebased;
