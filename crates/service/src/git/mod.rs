//! Clones and pushes. The protocol's framing is the server's; its packs are the system git's.

mod push;

pub use push::Push;

use crate::landing::Landing;
use crate::snapshot::Project;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::{Code, excerpt};
use policy::Permission;
use repo::{Quarantine, RefMove};
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdout, Command};

/// One request of a clone or fetch.
pub struct Fetch {
    /// The client's `Git-Protocol` header.
    pub protocol: String,
    /// `None` asks for the advertisement that begins it.
    pub request: Option<Vec<u8>>,
    /// The objects that `request` asks for.
    pub wants: HashSet<String>,
}

impl Service {
    pub async fn upload_pack(&self, caller: &Caller, slug: &str, fetch: Fetch) -> Result<ChildStdout> {
        let project = self.peek(caller, |acting| Ok(acting.project(slug, Permission::GitopsRead)?.clone())).await?;
        if fetch.request.is_none() {
            Landing::begin(self, &project).await?.bring_refs_up().await?;
        }
        let refs = if fetch.wants.is_empty() { BTreeMap::new() } else { self.refs(project.id).await? };
        let wanted: BTreeMap<_, _> = refs.into_iter().filter(|(_, target)| fetch.wants.contains(target)).collect();
        self.read(caller, |acting| {
            acting.project(slug, Permission::GitopsRead)?;
            if !fetch.wants.is_empty() {
                let event = acting.attempt(&project, "git.fetch", format!("project:{slug}"));
                acting.note(event.creating(json!({ "refs": wanted, "objects": fetch.wants.len() })));
            }
            Ok(())
        })
        .await?;

        let folder = self.0.repositories.folder(&project);
        let mut git = spawn(repo::upload_pack(&folder, &fetch.protocol, fetch.request.is_none()))?;
        let (mut input, output) =
            git.stdin.take().zip(git.stdout.take()).ok_or_else(|| unavailable("git has no pipes"))?;
        // If the client hangs up, git ends on its closed output.
        tokio::spawn(async move {
            _ = input.write_all(&fetch.request.unwrap_or_default()).await;
            drop(input);
            _ = git.wait().await;
        });
        Ok(output)
    }

    pub async fn refs_to_push_to(&self, caller: &Caller, slug: &str) -> Result<BTreeMap<String, String>> {
        self.refs(self.read(caller, |acting| Ok(acting.project(slug, Permission::GitopsPush)?.id)).await?).await
    }

    /// All of `moves` land, or none. `pack` isn't read unless they may. Answers whether the project now has its default branch.
    pub async fn push(
        &self,
        caller: &Caller,
        slug: &str,
        moves: Vec<RefMove>,
        pack: impl AsyncRead + Unpin,
    ) -> Result<bool> {
        let push = Push { slug: slug.into(), needs: Permission::GitopsPush, action: "git.push", moves };
        let project = self.peek(caller, |acting| push.authorize_refs(acting).cloned()).await?;
        let complaint = "The pack is damaged, cut off, or lacks part of its history.";
        let quarantine = self.take_in(caller, &project, &push, pack, complaint).await?;
        self.detached(caller, move |service, caller| async move {
            let landing = Landing::begin(&service, &project).await?;
            service.land_and_tidy(&caller, &project, landing, &push, quarantine).await?;
            Ok(project.tip.commit.is_some() || push.new_tip().is_some())
        })
        .await
    }

    pub(crate) async fn take_in(
        &self,
        caller: &Caller,
        project: &Project,
        push: &Push,
        pack: impl AsyncRead + Unpin,
        complaint: &str,
    ) -> Result<Quarantine> {
        let quarantine = Quarantine::new(&self.0.repositories.folder(project)).map_err(unavailable)?;
        if push.moves.iter().any(|moved| moved.new.is_some())
            && let Err(problem) = receive(&quarantine, pack, self.0.max_push_bytes, complaint).await
        {
            return self.peek(caller, |acting| Err(push.refusal(acting, project, problem))).await;
        }
        Ok(quarantine)
    }

    pub(crate) async fn land_and_tidy(
        &self,
        caller: &Caller,
        project: &Project,
        landing: Landing,
        push: &Push,
        quarantine: Quarantine,
    ) -> Result<Vec<api::Issue>> {
        let (landed, folder) =
            (self.land_push(caller, landing, push, quarantine).await, self.0.repositories.folder(project));
        tokio::spawn(blocking(move || repo::join_packs(&folder).map_err(unavailable)));
        landed
    }
}

fn spawn(git: std::process::Command) -> Result<Child> {
    Command::from(git).kill_on_drop(true).spawn().map_err(|error| unavailable(format!("can't run `git`: {error}")))
}

async fn receive(
    quarantine: &Quarantine,
    pack: impl AsyncRead + Unpin,
    most_bytes: u64,
    complaint: &str,
) -> Result<()> {
    let mut git = spawn(quarantine.index_pack())?;
    let (mut input, errors) = git.stdin.take().zip(git.stderr.take()).ok_or_else(|| unavailable("git has no pipes"))?;
    let feed = async move { tokio::io::copy(&mut pack.take(most_bytes + 1), &mut input).await };
    let mut said = Vec::new();
    let listen = async { errors.take(64 << 10).read_to_end(&mut said).await };
    let (fed, _) = tokio::join!(feed, listen);
    if fed.is_ok_and(|length| length > most_bytes) {
        let limit = most_bytes >> 20;
        return Err(
            Code::TooLarge.because(format!("A push is at most {limit} MB. Push older commits first, in parts."))
        );
    }
    let ended = git.wait().await.map_err(unavailable)?;
    if ended.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&said);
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
