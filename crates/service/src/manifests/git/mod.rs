//! Clones and pushes. The protocol's framing is the server's; its packs are the system git's.

mod checks;
mod fetch;
mod process;
mod push;

pub use fetch::Fetch;
pub use push::Push;

use crate::kernel::audit::Event;
use crate::kernel::snapshot::Project;
use crate::manifests::landing::Landing;
use crate::{Caller, Result, Service, Transfer, blocking, unavailable};
use api::{Code, excerpt};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use policy::{Operation, Permission, ResourceName};
use process::Git;
use repo::Leniency;
use repo::{Quarantine, RefMove};
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::io::StreamReader;

/// For sending a push and for checking its pack.
const LONGEST_PUSH: Duration = Duration::from_secs(3_600);

impl Service {
    /// The body of a push, which fails once the right to push is gone, and ends well past any limit.
    pub async fn open_push<B: Stream<Item = io::Result<Bytes>>>(
        &self,
        caller: &Caller,
        slug: &str,
        body: B,
    ) -> Result<impl AsyncRead + use<B>> {
        let find = self.peek(caller, |acting| {
            let project = acting.project(slug, Permission::GitopsPush)?;
            Ok((project.clone(), acting.attempt(project, Operation::GitPush, ResourceName::Project(slug.into()))))
        });
        let (project, attempt) = find.await?;
        let transfer = self.watch_project(caller, attempt, &project, Permission::GitopsPush);
        let turn = transfer.run(self.limits.pushes.wait(self.party(caller), 1)).await?;
        let body = transfer.guard(body).map(move |chunk| (&turn, chunk).1).take_until(tokio::time::sleep(LONGEST_PUSH));
        // git shows the refusal of a push that is too large only if it could send all of it.
        Ok(StreamReader::new(body).take(self.max_push_bytes.saturating_mul(4).max(1 << 30)))
    }

    fn watch_project(&self, caller: &Caller, attempt: Event, project: &Project, needs: Permission) -> Transfer {
        let slug = project.slug.clone();
        let id = project.id;
        self.watch(caller, attempt, move |acting| {
            let is_same = acting.project(&slug, needs)?.id == id;
            is_same.then_some(()).ok_or_else(|| Code::NotFound.because("The project has been deleted.").into())
        })
    }

    pub async fn refs_to_push_to(&self, caller: &Caller, slug: &str) -> Result<BTreeMap<String, String>> {
        let _turn = self.heavy_turn(caller).await?;
        self.refs(self.read(caller, |acting| Ok(acting.project(slug, Permission::GitopsPush)?.id)).await?).await
    }

    /// All of `moves` land, or none. `pack` isn't read unless they may. Answers whether the project now has its
    /// default branch.
    pub async fn push(
        &self,
        caller: &Caller,
        slug: &str,
        moves: Vec<RefMove>,
        pack: impl AsyncRead + Unpin,
    ) -> Result<bool> {
        let push =
            Arc::new(Push { slug: slug.into(), needs: Permission::GitopsPush, operation: Operation::GitPush, moves });
        let find = self.peek(caller, |acting| {
            let project = push.authorize_refs(acting)?;
            Ok((project.clone(), push.event(acting, project)))
        });
        let (project, attempt) = find.await?;
        // `open_push` watches the right to push at all, and this the right to these refs.
        let watched = push.clone();
        let transfer = self.watch(caller, attempt, move |acting| watched.authorize_refs(acting).map(drop));
        let complaint = "The pack is damaged, cut off, or lacks part of its history.";
        let quarantine = transfer.run(self.quarantine_pack(caller, &project, &push, pack, complaint)).await?;
        drop(transfer);
        self.detached_heavy(caller, move |service, caller| async move {
            let landing = Landing::begin(&service, &project).await?;
            service.land_push_and_repack(&caller, &project, landing, &push, quarantine).await?;
            Ok(project.tip.commit.is_some() || push.new_tip().is_some())
        })
        .await
    }

    pub(crate) async fn quarantine_pack(
        &self,
        caller: &Caller,
        project: &Project,
        push: &Push,
        pack: impl AsyncRead + Unpin,
        complaint: &str,
    ) -> Result<Quarantine> {
        let quarantine = Quarantine::new(&self.repositories.folder(project)).map_err(unavailable)?;
        if push.moves.iter().all(|moved| moved.new.is_none()) {
            return Ok(quarantine);
        }
        let is_trusted = self.peek(caller, |acting| push.is_trusted(acting)).await?;
        let leniency = if is_trusted { Leniency::OldHistory } else { Leniency::NewWork };
        let received = async {
            receive(quarantine.index_push(leniency), pack, self.max_push_bytes, complaint).await?;
            self.reserve_space(caller, project, quarantine.stored_bytes().map_err(unavailable)?).await
        };
        let late =
            |_| Code::RequestTimeout.because("A push takes at most an hour. Push older commits first, in parts.");
        if let Err(problem) = tokio::time::timeout(LONGEST_PUSH, received).await.map_err(late).flatten() {
            return self.peek(caller, |acting| Err(push.refusal(acting, push.authorize_refs(acting)?, problem))).await;
        }
        Ok(quarantine)
    }

    pub(crate) async fn land_push_and_repack(
        &self,
        caller: &Caller,
        project: &Project,
        landing: Landing,
        push: &Push,
        quarantine: Quarantine,
    ) -> Result<Vec<api::Issue>> {
        let landed = self.land_push(caller, landing, push, quarantine).await;
        let folder = self.repositories.folder(project);
        tokio::spawn(blocking(move || repo::join_packs(&folder).map_err(unavailable)));
        landed
    }
}

async fn receive(
    indexer: std::process::Command,
    pack: impl AsyncRead + Unpin,
    most_bytes: u64,
    complaint: &str,
) -> Result<()> {
    let mut git = Git::spawn(indexer)?;
    let (mut input, errors) =
        git.child.stdin.take().zip(git.child.stderr.take()).ok_or_else(|| unavailable("git has no pipes"))?;
    let feed = async move { tokio::io::copy(&mut pack.take(most_bytes + 1), &mut input).await };
    let mut said = Vec::new();
    let listen = async { errors.take(64 << 10).read_to_end(&mut said).await };
    let (fed, _) = tokio::join!(feed, listen);
    let length = fed.unwrap_or_default();
    if length > most_bytes {
        let limit = most_bytes >> 20;
        return Err(
            Code::TooLarge.because(format!("A push is at most {limit} MB. Push older commits first, in parts."))
        );
    }
    let ended = git.child.wait().await.map_err(unavailable)?;
    if ended.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&said);
    if repo::is_out_of_allowance(&said) {
        return Err(Code::TooLarge.because(format!("This push is past a limit: {}.", repo::Error::TooLargeToCheck)));
    }
    // The fault is ours, not the pack's.
    if ended.code().is_none()
        || ["No space left on device", "Disk quota exceeded", "File too large", "Out of diskspace"]
            .iter()
            .any(|cause| said.contains(cause))
    {
        return Err(unavailable(format!("git can't store a push ({ended}): {}", excerpt(&said))));
    }
    let causes: Vec<_> = said.lines().take(3).flat_map(|line| line.split(": ")).map(excerpt).collect();
    Err(Code::BadInput.because(format!("{complaint} git says: {}", causes.join(": "))))
}
