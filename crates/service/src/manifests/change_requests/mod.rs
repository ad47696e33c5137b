//! Change requests: opening, listing and closing. They are read from SQL, since no decision needs them.

mod comments;
mod merge;
mod proposals;
mod review;

use super::landing::same_project;
use crate::kernel::door::Resource;
use crate::kernel::snapshot::{Part, Project, timestamp};
use crate::kernel::store::{Statement, sql};
use crate::kernel::{input, paging};
use crate::manifests::landing::Landing;
use crate::{Caller, Result, Service, unavailable};
use api::{ChangeRequest, ChangeRequestState, Code, List, ListQuery, NewChangeRequest, Problem, excerpt, paths};
use policy::{Action, Actor, DEFAULT_BRANCH, Operation, Permission, ProjectId, ResourceName, Time};
use repo::RefMove;
use serde_json::json;
use sqlx::FromRow;
use std::sync::Arc;

const MOST_OPEN: i64 = 1_000;
/// A request without a branch has its head below this, where only Beeuni writes.
const OWN_REFS: &str = "refs/beeuni/";

pub struct Opening<'a> {
    pub slug: &'a str,
    pub needs: Permission,
    pub title: String,
    /// A whole ref name. Without one, `commit` is kept under a ref of the request's own.
    pub branch: Option<String>,
    pub commit: String,
}

impl Opening<'_> {
    pub const LONGEST_TITLE: usize = 200;
}

#[derive(FromRow)]
struct RequestRow {
    number: i64,
    title: String,
    state: String,
    head: String,
    head_commit: String,
    author: String,
    created_at: Time,
    ended_by: Option<String>,
    merged_into: Option<String>,
    merge_commit: Option<String>,
    pushed_by: Option<String>,
}

#[derive(FromRow)]
struct Counts {
    next_number: i64,
    open: i64,
}

struct Stored {
    request: ChangeRequest,
    merged_into: Option<String>,
}

impl Service {
    pub async fn list_change_requests(
        &self,
        caller: &Caller,
        slug: &str,
        state: Option<ChangeRequestState>,
        query: &ListQuery,
    ) -> Result<List<ChangeRequest>> {
        let project = self.read(caller, |acting| Ok(acting.project(slug, Permission::ReviewRead)?.clone())).await?;
        let limit = paging::limit(query.limit)?;
        let before = query.cursor.as_deref().map_or(Ok(i64::MAX), str::parse);
        let before = before.map_err(|_| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
        let mut select = select(project.id);
        select.push(" AND number < ?", [before.into()]);
        select.push_all(state.map(|state| (" AND state = ?", [state.key().into()])));
        let needle = query.q.as_deref().map(|needle| needle.trim().to_lowercase().replace('\0', ""));
        let pattern =
            needle.map(|needle| format!("%{}%", needle.replace('!', "!!").replace('%', "!%").replace('_', "!_")));
        select.push_all(
            pattern.map(|pattern| (" AND LOWER(title || ' ' || author) LIKE ? ESCAPE '!'", [pattern.into()])),
        );
        select.push(" ORDER BY number DESC LIMIT ?", [(limit as i64 + 1).into()]);
        let found = self.stored_requests(&project, select).await?.into_iter().map(|stored| stored.request);
        Ok(paging::cut(found, limit, |request| request.number.to_string()))
    }

    pub async fn open_change_request(
        &self,
        caller: &Caller,
        slug: &str,
        new: NewChangeRequest,
    ) -> Result<ChangeRequest> {
        let slug = slug.to_owned();
        self.detached(caller, move |service, caller| async move {
            let needs = Permission::GitopsPush;
            let project = service.peek(&caller, |acting| Ok(acting.project(&slug, needs)?.clone())).await?;
            let title = input::line("title", &new.title, Opening::LONGEST_TITLE)?;
            let branch = input::branch(&new.head);
            let landing = Landing::begin(&service, &project).await?;
            let commit = service.ref_target(project.id, &branch).await?.filter(|_| branch != DEFAULT_BRANCH);
            let unknown = || {
                Problem::bad_field(
                    "head",
                    format!("Give a branch other than `main` that has been pushed. `{}` is none.", excerpt(&new.head)),
                )
            };
            let opening =
                Opening { slug: &slug, needs, title, branch: Some(branch), commit: commit.ok_or_else(unknown)? };
            service.open_request(&caller, landing, opening).await
        })
        .await
    }

    pub(crate) async fn open_request(
        &self,
        caller: &Caller,
        mut landing: Landing,
        opening: Opening<'_>,
    ) -> Result<ChangeRequest> {
        let Opening { slug, needs, title, branch, commit } = opening;
        let find = self.peek(caller, |acting| {
            Ok((same_project(landing.project.id, acting.project(slug, needs)?)?.clone(), acting.actor()))
        });
        let (project, author) = find.await?;
        let twins = match &branch {
            Some(branch) => {
                let mut of_branch = select(project.id);
                of_branch.push(" AND state = 'open' AND head = ?", [branch.into()]);
                of_branch
            }
            None => proposals::newest_proposals(project.id, author, 1),
        };
        if let Some(Stored { request, .. }) = self.stored_requests(&project, twins).await?.pop() {
            if branch.is_some() {
                return Err(Code::AlreadyExists
                    .because(format!("Change request #{} is open for this branch.", request.number))
                    .at("head"));
            }
            // A push that builds on its author's newest request carries that one on.
            let old = request.head_commit.clone();
            let new = commit.clone();
            if landing.with_repository(move |repository| repository.contains(&new, &old).map_err(unavailable)).await? {
                landing.stage(RefMove {
                    name: request.head,
                    old: Some(request.head_commit),
                    new: Some(commit.clone()),
                });
                let moved = landing.land(caller, |acting, plan| {
                    let event = acting.attempt(
                        acting.project(slug, needs)?,
                        Operation::ChangeRequestUpdate,
                        ResourceName::ChangeRequest(request.number),
                    );
                    plan.record(event.creating(json!({ "head_commit": commit })));
                    Ok(())
                });
                moved.await?;
                return Ok(self.stored_request(&project, request.number).await?.request);
            }
        }
        let count = sql!(
            "SELECT COALESCE(MAX(number), 0) + 1 AS next_number,
                 COUNT(CASE WHEN state = 'open' THEN 1 END) AS open
             FROM change_requests WHERE project_id = $1",
            project.id
        );
        let Counts { next_number: number, open } =
            self.store.fetch(count).await?.pop().unwrap_or(Counts { next_number: 1, open: 0 });
        if open >= MOST_OPEN {
            return Err(
                Code::TooLarge.because(format!("{MOST_OPEN} change requests are open. Merge or close some first."))
            );
        }
        let head = branch.unwrap_or_else(|| {
            let name = format!("{OWN_REFS}change-requests/{number}");
            landing.stage(RefMove { name: name.clone(), old: None, new: Some(commit.clone()) });
            name
        });
        let opened = landing.land(caller, |acting, plan| {
            acting.project(slug, needs)?;
            let insert = sql!(
                "INSERT INTO change_requests (project_id, number, title, state, head, head_commit, author,
                     created_at)
                 VALUES ($1, $2, $3, 'open', $4, $5, $6, $7)",
                project.id,
                number,
                &title,
                &head,
                &commit,
                acting.actor(),
                acting.now,
            );
            plan.write(Part::Git(project.id), insert);
            let event = acting.attempt(&project, Operation::ChangeRequestOpen, ResourceName::ChangeRequest(number));
            plan.record(event.creating(json!({ "title": title, "head": head, "head_commit": commit })));
            Ok(())
        });
        opened.await?;
        Ok(self.stored_request(&project, number).await?.request)
    }

    /// For the page, which offers the button only then.
    pub async fn may_close(&self, caller: &Caller, slug: &str, request: &ChangeRequest) -> Result<bool> {
        self.peek(caller, |acting| {
            let project = acting.project(slug, Permission::Read)?;
            let author = Actor::parse(&request.author).unwrap_or(Actor::Anonymous);
            Ok(acting.may(Action::Close, Resource::ChangeRequest { project, number: request.number, author: &author }))
        })
        .await
    }

    pub async fn close_change_request(&self, caller: &Caller, slug: &str, number: i64) -> Result<ChangeRequest> {
        let (project, Stored { request, .. }) = self.find_request(caller, slug, Permission::Read, number).await?;
        self.change(caller, |acting, plan| {
            let author = Actor::parse(&request.author).unwrap_or(Actor::Anonymous);
            let project = acting.present_project(project.id)?;
            acting.authorize(Action::Close, Resource::ChangeRequest { project, number, author: &author })?;
            let close = sql!(
                "UPDATE change_requests SET state = 'closed', ended_by = $3 WHERE project_id = $1 AND number = $2
                 AND state = 'open'",
                project.id,
                number,
                acting.actor(),
            );
            plan.write_or(Part::Git(project.id), close, not_open(number));
            plan.record(acting.attempt(project, Operation::ChangeRequestClose, ResourceName::ChangeRequest(number)));
            Ok(())
        })
        .await?;
        Ok(self.stored_request(&project, number).await?.request)
    }

    async fn find_request(
        &self,
        caller: &Caller,
        slug: &str,
        needs: Permission,
        number: i64,
    ) -> Result<(Arc<Project>, Stored)> {
        let project = self.peek(caller, |acting| Ok(acting.project(slug, needs)?.clone())).await?;
        let stored = self.stored_request(&project, number).await?;
        Ok((project, stored))
    }

    async fn stored_request(&self, project: &Project, number: i64) -> Result<Stored> {
        let mut one = select(project.id);
        one.push(" AND number = ?", [number.into()]);
        let unknown = || Code::NotFound.because(format!("There is no change request #{number}."));
        self.stored_requests(project, one).await?.pop().ok_or_else(unknown)
    }

    async fn stored_requests(&self, project: &Project, select: Statement) -> Result<Vec<Stored>> {
        let stored = |row: RequestRow| {
            let request = ChangeRequest {
                number: row.number,
                title: row.title,
                state: ChangeRequestState::parse(&row.state)
                    .ok_or_else(|| unavailable("a change request has an unknown state"))?,
                head: row.head.strip_prefix("refs/heads/").unwrap_or(&row.head).into(),
                head_commit: row.head_commit,
                created_at: timestamp(row.created_at),
                url: self.public_url().to_owned() + &paths::change_request(&project.slug, row.number),
                pushed_by: row.pushed_by.filter(|pusher| *pusher != row.author),
                author: row.author,
                ended_by: row.ended_by,
                merge_commit: row.merge_commit,
            };
            Ok(Stored { request, merged_into: row.merged_into })
        };
        self.store.fetch(select).await?.into_iter().map(stored).collect()
    }
}

fn select(project: ProjectId) -> Statement {
    sql!("SELECT * FROM change_requests WHERE project_id = $1", project)
}

fn not_open(number: i64) -> Problem {
    Code::NotOpen.because(format!("Change request #{number} is no longer open."))
}
