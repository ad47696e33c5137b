use super::{event, opened, plan_handover, require_running};
use crate::door::Plan;
use crate::snapshot::{Id, Part, Time, now, timestamp};
use crate::store::sql;
use crate::{Caller, Result, Service, paging};
use api::{Code, List, ListQuery, Problem, Prompt};
use manifest::MAX_PROMPT_BYTES;
use policy::Permission;
use serde_json::json;

pub struct PromptRow<'a> {
    pub project: Id,
    pub session: Id,
    pub author: &'a str,
    pub text: &'a str,
    pub payload: Option<&'a str>,
    pub after_handover: bool,
}

impl PromptRow<'_> {
    pub fn plan(&self, plan: &mut Plan, part: Part, id: Id) {
        let insert = sql!(
            "INSERT INTO prompts (project_id, session_id, time, author, text, payload, after_handover) VALUES ($1, $2, $3, $4, $5, $6, $7)",
            self.project,
            self.session,
            now(),
            self.author,
            self.text,
            self.payload,
            self.after_handover,
        );
        plan.write(part, id, insert);
    }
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
            let (project, session) = opened(acting, slug, id, stored.as_ref(), Permission::SessionStart)?;
            acting.require_run(project, &session.agent)?;
            require_running(acting, session)?;
            if checked_prompt(text)?.trim().is_empty() {
                return Err(Problem::bad_field("text", "A prompt can't be empty.").into());
            }
            let (author, after_handover) = (acting.actor(), plan_handover(acting, plan, session));
            PromptRow {
                project: project.id,
                session: session.id,
                author: &author,
                text,
                payload: None,
                after_handover,
            }
            .plan(plan, Part::Session, session.id);
            let side = |acts_for_creator: bool| json!({ "acts_for_creator": acts_for_creator });
            plan.record(
                event(acting, "session.prompt", project, session)
                    .changing(side(session.behind.is_some()), side(!after_handover)),
            );
            Ok(Prompt { time: timestamp(acting.now), by: author, text: text.into(), payload: None })
        })
        .await
    }

    /// Oldest first. While its runtime still holds a personal value, no program gets the prompts that
    /// came after the session stopped acting for that person.
    pub async fn list_prompts(&self, caller: &Caller, slug: &str, id: &str, query: &ListQuery) -> Result<List<Prompt>> {
        let stored = self.stored_session(caller, id).await?;
        let (session, withholds) = self
            .read(caller, |acting| {
                let (_, session) = opened(acting, slug, id, stored.as_ref(), Permission::SessionRead)?;
                let is_in_the_panel =
                    acting.credential.is_some_and(|credential| credential.is(crate::credentials::Kind::SignIn));
                let could_be_its_runtime =
                    acting.agent().is_some() || super::is_its_runtime(acting, session) && !is_in_the_panel;
                // After another's switch, the creator's runtime has no token left to fetch its environment with.
                let is_left_behind =
                    acting.person_id().is_some_and(|id| session.creator == Some(id) && session.sponsor != Some(id));
                Ok((session.id, session.holds_personal && could_be_its_runtime || is_left_behind && !is_in_the_panel))
            })
            .await?;
        self.prompts(session, withholds, query).await
    }

    /// How many of the prompts that follow `after` make a page of a modest size. At least one.
    async fn prompts_that_fit(&self, session: Id, after: i64, limit: usize) -> Result<usize> {
        const PAGE_CHARACTERS: i64 = 1 << 20;
        let select = sql!(
            "SELECT CAST(LENGTH(text) AS BIGINT) FROM prompts WHERE session_id = $1 AND id > $2 ORDER BY id LIMIT $3",
            session,
            after,
            limit as i64,
        );
        let mut total = 0;
        let lengths = self.0.store.fetch::<(i64,)>(select).await?;
        let overflow = lengths.into_iter().position(|(length,)| {
            total += length;
            total > PAGE_CHARACTERS
        });
        Ok(overflow.unwrap_or(limit).max(1))
    }

    pub(crate) async fn prompts(&self, session: Id, withholds: bool, query: &ListQuery) -> Result<List<Prompt>> {
        let limit = paging::limit(query.limit)?;
        let after = query
            .cursor
            .as_deref()
            .map_or(Ok(0), str::parse::<i64>)
            .map_err(|_| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
        let limit = limit.min(self.prompts_that_fit(session, after, limit).await?);
        let select = sql!(
            "SELECT id, time, author, text, payload FROM prompts WHERE session_id = $1 AND id > $2 AND after_handover <= $3 ORDER BY id LIMIT $4",
            session,
            after,
            !withholds,
            limit as i64 + 1,
        );
        let page =
            paging::cut(self.0.store.fetch::<(i64, Time, _, _, _)>(select).await?, limit, |row| row.0.to_string());
        Ok(List {
            items: page
                .items
                .into_iter()
                .map(|(_, time, by, text, payload)| Prompt { time: timestamp(time), by, text, payload })
                .collect(),
            next: page.next,
        })
    }
}
