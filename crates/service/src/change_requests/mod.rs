//! Change requests: opening, listing, commenting and closing. They are read from SQL, since no decision needs them.

mod merge;
mod review;

use crate::door::{Acting, Decided};
use crate::landing::Landing;
use crate::snapshot::{Id, Part, Project, new_id, timestamp};
use crate::store::{Statement, sql};
use crate::{Caller, Result, Service, input, paging, unavailable};
use api::{
    ChangeRequest, ChangeRequestState, Code, Comment, List, ListQuery, NewChangeRequest, Problem, excerpt, paths,
};
use policy::{DEFAULT_BRANCH, Permission};
use repo::RefMove;
use serde_json::json;
use std::sync::Arc;

const MOST_OPEN: i64 = 1_000;
const MOST_COMMENTS: usize = 1_000;
const MOST_COMMENT_CHARACTERS: i64 = 500_000;
const LONGEST_COMMENT: usize = 10_000;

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
        let found = self.stored(&project, select).await?.into_iter().map(|stored| stored.request);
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
            let (branch, landing) = (input::branch(&new.head), Landing::begin(&service, &project).await?);
            let commit = service.target(project.id, &branch).await?.filter(|_| branch != DEFAULT_BRANCH);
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
        let find = self
            .peek(caller, |acting| Ok((landing.same_project(acting.project(slug, needs)?)?.clone(), acting.actor())));
        let (project, author) = find.await?;
        let mut twins = select(project.id);
        match &branch {
            Some(branch) => twins.push(" AND state = 'open' AND head = ?", [branch.into()]),
            None => twins.push(
                " AND state = 'open' AND author = ? AND head LIKE 'refs/beeuni/%' ORDER BY number",
                [author.into()],
            ),
        }
        if let Some(Stored { request, .. }) = self.stored(&project, twins).await?.pop() {
            if branch.is_some() {
                return Err(Code::AlreadyExists
                    .because(format!("Change request #{} is open for this branch.", request.number))
                    .at("head"));
            }
            // A push that builds on its author's newest request carries that one on.
            let (old, new) = (request.head_commit.clone(), commit.clone());
            if landing.with_repository(move |repository| repository.contains(&new, &old).map_err(unavailable)).await? {
                landing.stage(RefMove {
                    name: request.head,
                    old: Some(request.head_commit),
                    new: Some(commit.clone()),
                });
                let moved = landing.land(caller, |acting, plan| {
                    let event =
                        acting.attempt(acting.project(slug, needs)?, "change_request.update", resource(request.number));
                    plan.record(event.creating(json!({ "head_commit": commit })));
                    Ok(())
                });
                moved.await?;
                return Ok(self.find(&project, request.number).await?.request);
            }
        }
        let count = sql!(
            "SELECT COALESCE(MAX(number), 0) + 1, COUNT(CASE WHEN state = 'open' THEN 1 END) FROM change_requests WHERE project_id = $1",
            project.id
        );
        let (number, open) = self.0.store.fetch::<(i64, i64)>(count).await?.pop().unwrap_or((1, 0));
        if open >= MOST_OPEN {
            return Err(
                Code::TooLarge.because(format!("{MOST_OPEN} change requests are open. Merge or close some first."))
            );
        }
        let head = branch.unwrap_or_else(|| {
            let name = format!("refs/beeuni/change-requests/{number}");
            landing.stage(RefMove { name: name.clone(), old: None, new: Some(commit.clone()) });
            name
        });
        let opened = landing.land(caller, |acting, plan| {
            acting.project(slug, needs)?;
            let insert =
                sql!(
                "INSERT INTO change_requests (project_id, number, title, state, head, head_commit, author, created_at)
                 VALUES ($1, $2, $3, 'open', $4, $5, $6, $7)",
                project.id, number, &title, &head, &commit, acting.actor(), acting.now,
            );
            plan.write(Part::Git, project.id, insert);
            let event = acting.attempt(&project, "change_request.open", resource(number));
            plan.record(event.creating(json!({ "title": title, "head": head, "head_commit": commit })));
            Ok(())
        });
        opened.await?;
        Ok(self.find(&project, number).await?.request)
    }

    /// For its author, and for whoever could merge it.
    pub async fn close_change_request(&self, caller: &Caller, slug: &str, number: i64) -> Result<ChangeRequest> {
        let (project, Stored { request, .. }) = self.locate(caller, slug, Permission::Read, number).await?;
        self.change(caller, |acting, plan| {
            let needs = if request.author == acting.actor() { Permission::Read } else { Permission::GitopsMerge };
            acting.require_for(still(acting, &project)?, needs, || resource(number))?;
            let close = sql!(
                "UPDATE change_requests SET state = 'closed', ended_by = $3 WHERE project_id = $1 AND number = $2 AND state = 'open'",
                project.id, number, acting.actor(),
            );
            plan.write_or(Part::Git, project.id, close, not_open(number));
            plan.record(acting.attempt(&project, "change_request.close", resource(number)));
            Ok(())
        })
        .await?;
        Ok(self.find(&project, number).await?.request)
    }

    pub async fn comment(&self, caller: &Caller, slug: &str, number: i64, text: &str) -> Result<Comment> {
        let (project, _) = self.locate(caller, slug, Permission::ReviewSubmit, number).await?;
        let text = text.trim().replace("\r\n", "\n").replace('\r', "\n");
        if !(1..=LONGEST_COMMENT).contains(&text.chars().count())
            || text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'))
        {
            let rule = format!("A comment has from 1 to {LONGEST_COMMENT} characters, and no control characters.");
            return Err(Problem::bad_field("text", rule));
        }
        self.change(caller, |acting, plan| {
            acting.require_for(still(acting, &project)?, Permission::ReviewSubmit, || resource(number))?;
            let insert = sql!(
                "INSERT INTO comments (id, project_id, number, author, time, text) SELECT $1, $2, $3, $4, $5, $6
                 WHERE (SELECT COUNT(*) < $7 AND COALESCE(SUM(LENGTH(text)), 0) < $8 FROM comments
                        WHERE project_id = $2 AND number = $3)",
                new_id(),
                project.id,
                number,
                acting.actor(),
                acting.now,
                &text,
                MOST_COMMENTS as i64, MOST_COMMENT_CHARACTERS,
            );
            let full = Code::TooLarge.because(format!("A change request has at most {MOST_COMMENTS} comments, of {MOST_COMMENT_CHARACTERS} characters together."));
            plan.write_or(Part::Git, project.id, insert, full);
            plan.record(acting.attempt(&project, "change_request.comment", resource(number)));
            Ok(Comment { author: acting.actor(), time: timestamp(acting.now), text: text.clone() })
        })
        .await
    }

    async fn comments(&self, project: Id, number: i64) -> Result<Vec<Comment>> {
        let select = sql!(
            "SELECT author, time, text FROM comments WHERE project_id = $1 AND number = $2 ORDER BY time",
            project,
            number
        );
        let rows = self.0.store.fetch::<(String, i64, String)>(select).await?;
        Ok(rows.into_iter().map(|(author, time, text)| Comment { author, time: timestamp(time), text }).collect())
    }

    async fn locate(
        &self,
        caller: &Caller,
        slug: &str,
        needs: Permission,
        number: i64,
    ) -> Result<(Arc<Project>, Stored)> {
        let project = self.peek(caller, |acting| Ok(acting.project(slug, needs)?.clone())).await?;
        let stored = self.find(&project, number).await?;
        Ok((project, stored))
    }

    async fn find(&self, project: &Project, number: i64) -> Result<Stored> {
        let mut one = select(project.id);
        one.push(" AND number = ?", [number.into()]);
        let unknown = || Code::NotFound.because(format!("There is no change request #{number}."));
        self.stored(project, one).await?.pop().ok_or_else(unknown)
    }

    async fn stored(&self, project: &Project, select: Statement) -> Result<Vec<Stored>> {
        type Row = (
            i64,
            String,
            String,
            String,
            String,
            String,
            i64,
            Option<String>,
            Option<String>,
            Option<String>,
            Option<String>,
        );
        let stored = |(
            number,
            title,
            state,
            head,
            head_commit,
            author,
            created_at,
            ended_by,
            merged_into,
            merge_commit,
            pushed_by,
        ): Row| {
            let request = ChangeRequest {
                state: ChangeRequestState::parse(&state)
                    .ok_or_else(|| unavailable("a change request has an unknown state"))?,
                head: head.strip_prefix("refs/heads/").unwrap_or(&head).into(),
                created_at: timestamp(created_at),
                url: self.public_url().to_owned() + &paths::change_request(&project.slug, number),
                pushed_by: pushed_by.filter(|pusher| *pusher != author),
                number,
                title,
                head_commit,
                author,
                ended_by,
                merge_commit,
            };
            Ok(Stored { request, merged_into })
        };
        self.0.store.fetch(select).await?.into_iter().map(stored).collect()
    }
}

fn select(project: Id) -> Statement {
    sql!(
        "SELECT number, title, state, head, head_commit, author, created_at, ended_by, merged_into, merge_commit, pushed_by
         FROM change_requests WHERE project_id = $1",
        project
    )
}

/// The project as it is now.
fn still<'s>(acting: &Acting<'s>, project: &Project) -> Decided<&'s Arc<Project>> {
    Ok(acting
        .snapshot
        .projects
        .get(project.id)
        .ok_or_else(|| Code::NotFound.because("The project has been deleted."))?)
}

fn resource(number: i64) -> String {
    format!("change_request:{number}")
}

fn not_open(number: i64) -> Problem {
    Code::NotOpen.because(format!("Change request #{number} is no longer open."))
}
