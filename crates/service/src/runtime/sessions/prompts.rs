//! What people and programs tell a session.

use super::{authorized_session, plan_handover, require_running};
use crate::kernel::door::{Plan, Resource};
use crate::kernel::paging;
use crate::kernel::snapshot::{Part, now, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{Code, List, ListQuery, Problem, Prompt};
use manifest::MAX_PROMPT_BYTES;
use policy::{Action, Operation, Permission, ProjectId, SessionId, Time};
use serde_json::json;
use sqlx::FromRow;

pub struct NewPrompt<'a> {
    pub project: ProjectId,
    pub session: SessionId,
    pub author: &'a str,
    pub text: &'a str,
    pub payload: Option<&'a str>,
    pub after_handover: bool,
}

impl NewPrompt<'_> {
    pub fn plan(&self, plan: &mut Plan, part: Part) {
        let insert = sql!(
            "INSERT INTO prompts (project_id, session_id, time, author, text, payload, after_handover)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.project,
            self.session,
            now(),
            self.author,
            self.text,
            self.payload,
            self.after_handover,
        );
        plan.write(part, insert);
    }
}

#[derive(FromRow)]
struct PromptRow {
    id: i64,
    time: Time,
    author: String,
    text: String,
    payload: Option<String>,
}

/// Which of a session's prompts to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Prompts {
    All,
    BeforeHandover,
}

pub fn checked_prompt(text: &str) -> Result<&str> {
    match text {
        _ if text.len() > MAX_PROMPT_BYTES => Err(Code::TooLarge
            .because(format!("A prompt or payload is at most {} kB.", MAX_PROMPT_BYTES / 1000))
            .at("text")),
        _ if text.contains('\0') => Err(Problem::bad_field("text", "A prompt or payload can't hold a NUL character.")),
        _ => Ok(text),
    }
}

impl Service {
    /// The log says that there was a prompt, never what it said.
    pub async fn prompt_session(&self, caller: &Caller, slug: &str, id: &str, text: &str) -> Result<Prompt> {
        let stored = self.stored_session(caller, id).await?;
        self.change(caller, |acting, plan| {
            let (project, session) =
                authorized_session(acting, slug, id, stored.as_ref(), Action::Under(Permission::SessionStart))?;
            acting.authorize(Action::Run, Resource::Agent(project, &session.agent))?;
            require_running(acting, session)?;
            if checked_prompt(text)?.trim().is_empty() {
                return Err(Problem::bad_field("text", "A prompt can't be empty.").into());
            }
            let author = acting.actor().to_string();
            let after_handover = plan_handover(acting, plan, session);
            NewPrompt {
                project: project.id,
                session: session.id,
                author: &author,
                text,
                payload: None,
                after_handover,
            }
            .plan(plan, Part::Session(session.id));
            let side = |acts_for_creator: bool| json!({ "acts_for_creator": acts_for_creator });
            plan.record(
                acting
                    .session_event(project, Operation::SessionPrompt, session)
                    .changing(side(session.on_behalf_of.is_some()), side(!after_handover)),
            );
            Ok(Prompt { time: timestamp(acting.now), by: author, text: text.into(), payload: None })
        })
        .await
    }

    /// Oldest first. While its runtime still holds a personal value, no program gets the prompts that
    /// came after the session stopped acting for that person.
    pub async fn list_prompts(&self, caller: &Caller, slug: &str, id: &str, query: &ListQuery) -> Result<List<Prompt>> {
        let stored = self.stored_session(caller, id).await?;
        let find = self.read(caller, |acting| {
            let (project, session) =
                authorized_session(acting, slug, id, stored.as_ref(), Action::Under(Permission::SessionRead))?;
            let reads_all = acting.may(Action::ReadPromptsAfterHandover, Resource::Session(project, session));
            Ok((session.id, if reads_all { Prompts::All } else { Prompts::BeforeHandover }))
        });
        let (session, which) = find.await?;
        self.prompts(session, which, query).await
    }

    /// How many of the prompts that follow `after` make a page of a modest size. At least one.
    async fn prompts_that_fit(&self, session: SessionId, after: i64, limit: usize) -> Result<usize> {
        const PAGE_CHARACTERS: i64 = 1 << 20;
        let select = sql!(
            "SELECT CAST(LENGTH(text) AS BIGINT) FROM prompts WHERE session_id = $1 AND id > $2 ORDER BY id LIMIT $3",
            session,
            after,
            limit as i64,
        );
        let mut total = 0;
        let lengths = self.store.fetch_column::<i64>(select).await?;
        let overflow = lengths.into_iter().position(|length| {
            total += length;
            total > PAGE_CHARACTERS
        });
        Ok(overflow.unwrap_or(limit).max(1))
    }

    pub(crate) async fn prompts(&self, session: SessionId, which: Prompts, query: &ListQuery) -> Result<List<Prompt>> {
        let limit = paging::limit(query.limit)?;
        let after = query
            .cursor
            .as_deref()
            .map_or(Ok(0), str::parse::<i64>)
            .map_err(|_| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
        let limit = limit.min(self.prompts_that_fit(session, after, limit).await?);
        let select = sql!(
            "SELECT id, time, author, text, payload FROM prompts WHERE session_id = $1 AND id > $2
             AND after_handover <= $3 ORDER BY id LIMIT $4",
            session,
            after,
            which == Prompts::All,
            limit as i64 + 1,
        );
        let page = paging::cut(self.store.fetch::<PromptRow>(select).await?, limit, |row| row.id.to_string());
        Ok(List {
            items: page
                .items
                .into_iter()
                .map(|row| Prompt { time: timestamp(row.time), by: row.author, text: row.text, payload: row.payload })
                .collect(),
            next: page.next,
        })
    }
}
