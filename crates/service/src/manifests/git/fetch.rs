//! Clones and fetches.

use super::process::Git;
use crate::kernel::limits::Slot;
use crate::manifests::landing::Landing;
use crate::{Caller, Result, Service, unavailable};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use itertools::Itertools;
use policy::{DEFAULT_BRANCH, Operation, Permission, ProjectId, ResourceName};
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdout};
use tokio_util::io::ReaderStream;

/// The largest repository fits at 5 Mbit/s. git sees that a pack was cut short.
const LONGEST_FETCH: Duration = Duration::from_secs(4 * 3_600);
/// An event names this many refs, the default branch first, and counts the rest.
const MOST_REFS_IN_EVENT: usize = 20;

/// One request of a clone or fetch.
pub struct Fetch {
    /// The client's `Git-Protocol` header.
    pub protocol: String,
    /// `None` asks for the advertisement that begins it.
    pub request: Option<Bytes>,
    /// The objects that `request` asks for.
    pub wants: HashSet<String>,
    /// From `wait_to_fetch`.
    pub turn: Slot,
}

impl Service {
    pub async fn wait_to_fetch(&self, caller: &Caller) -> Result<Slot> {
        self.limits.fetches.wait(self.party(caller), 1).await
    }

    pub async fn upload_pack(
        &self,
        caller: &Caller,
        slug: &str,
        fetch: Fetch,
    ) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>> {
        let Fetch { protocol, request, wants, turn } = fetch;
        let project = self.peek(caller, |acting| Ok(acting.project(slug, Permission::GitopsRead)?.clone())).await?;
        if request.is_none() {
            Landing::begin(self, &project).await?.bring_refs_up().await?;
        }
        let (named, ref_count) = self.wanted_refs(caller, project.id, &wants).await?;
        let attempt = self.read(caller, |acting| {
            acting.project(slug, Permission::GitopsRead)?;
            let attempt = acting.attempt(&project, Operation::GitFetch, ResourceName::Project(slug.into()));
            if !wants.is_empty() {
                acting.note(
                    attempt.clone().creating(json!({ "refs": named, "ref_count": ref_count, "objects": wants.len() })),
                );
            }
            Ok(attempt)
        });
        let transfer = self.watch_project(caller, attempt.await?, &project, Permission::GitopsRead);

        let folder = self.repositories.folder(&project);
        let step = if request.is_none() { repo::FetchStep::Advertise } else { repo::FetchStep::Answer };
        let mut git = Git::spawn(repo::upload_pack(&folder, &protocol, step))?;
        let pipes = git.child.stdin.take().zip(git.child.stdout.take());
        let (mut input, output) = pipes.ok_or_else(|| unavailable("git has no pipes"))?;
        tokio::spawn(async move { input.write_all(&request.unwrap_or_default()).await });
        let mut output = BufReader::new(output);
        if let Some(errors) = git.child.stderr.take() {
            require_advertisement(&mut output, errors).await?;
        }
        // git is killed, and the turn passed on, once nobody reads on.
        let kept = (git, turn);
        let output = ReaderStream::with_capacity(output, 64 << 10).take_until(tokio::time::sleep(LONGEST_FETCH));
        Ok(transfer.carry(output.map(move |chunk| (&kept, chunk).1)))
    }

    /// The first few, for the event, and how many there are.
    async fn wanted_refs(
        &self,
        caller: &Caller,
        project: ProjectId,
        wants: &HashSet<String>,
    ) -> Result<(BTreeMap<String, String>, usize)> {
        if wants.is_empty() {
            return Ok(Default::default());
        }
        let _turn = self.heavy_turn(caller).await?;
        let wanted = self.refs(project).await?.into_iter().filter(|(_, target)| wants.contains(target));
        let wanted = wanted.sorted_by_key(|(name, _)| name != DEFAULT_BRANCH);
        let count = wanted.len();
        Ok((wanted.take(MOST_REFS_IN_EVENT).collect(), count))
    }
}

/// git says nothing if it can't open the repository, and a client would take that for an empty one.
async fn require_advertisement(output: &mut BufReader<ChildStdout>, mut errors: ChildStderr) -> Result<()> {
    let complaint = tokio::spawn(async move {
        let mut said = Vec::new();
        _ = errors.read_to_end(&mut said).await;
        said
    });
    if output.fill_buf().await.map_err(unavailable)?.is_empty() {
        let said = complaint.await.map_err(unavailable)?;
        return Err(unavailable(format!("git can't open a repository: {}", String::from_utf8_lossy(&said).trim())));
    }
    Ok(())
}
