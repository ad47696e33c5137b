use super::index::{BLOCK, tail_start};
use crate::snapshot::{Id, Time, timestamp};
use crate::store::{Arg, Statement, sql};
use crate::{Caller, Result, Service, paging, unavailable};
use api::{AuditQuery, List, Outcome, Problem, excerpt, paths};
use policy::Permission;

type Text = Option<String>;
type Row = (i64, Time, Text, String, Text, String, String, String, Text, Text, Text, Text, Text);
type Conditions = Vec<(&'static str, Option<Arg>)>;

impl Service {
    /// Newest first. The whole account's log is for admins, and a project's needs `project.audit.read`.
    /// Without it, a person who asks for a session or for refusals gets the refusals of their own sessions.
    pub async fn audit_log(
        &self,
        caller: &Caller,
        project: Option<&str>,
        query: &AuditQuery,
    ) -> Result<List<api::Event>> {
        let scope = self.read(caller, |acting| {
            let Some(slug) = project else {
                return acting.require_admin(&acting.event("audit.read", "account".into())).map(|()| (None, None));
            };
            let project = acting.project(slug, Permission::Read)?;
            let asks_for_own = query.session.is_some() || query.outcome == Some(Outcome::Denied);
            match acting.person_id().filter(|_| asks_for_own && !acting.holds(project, Permission::AuditRead)) {
                Some(person) => Ok((Some(project.id), Some(person))),
                None => acting.require(project, Permission::AuditRead).map(|()| (Some(project.id), None)),
            }
        });
        let (project, only_sessions_of) = scope.await?;
        let limit = paging::limit(query.limit)?;
        let mut filter = Filter::new(project, query)?;
        if let Some(person) = only_sessions_of {
            filter.keyed("denied".into(), " AND code IS NOT NULL AND actor LIKE 'agent:%' AND session IN (SELECT public_id FROM sessions WHERE creator_id = ?)", Some(person.into()));
        }
        let rows = async || -> sqlx::Result<Vec<Row>> {
            let mut connection = self.0.store.readers.acquire().await?;
            let tail = tail_start(&mut connection).await?;
            let mut rows = filter.in_tail(tail, limit + 1).fetch::<Row>(&mut connection).await?;
            if rows.len() <= limit && tail > 0 {
                rows.extend(filter.in_blocks(tail, limit + 1 - rows.len()).fetch::<Row>(&mut connection).await?);
            }
            Ok(rows)
        };
        let events = rows().await.map_err(unavailable)?.into_iter().map(|row| view(row, self.public_url()));
        Ok(paging::cut(events, limit, |event| event.id.to_string()))
    }
}

#[derive(Default)]
struct Filter {
    on_events: Conditions,
    /// Each is true of every block that holds a matching event.
    on_blocks: Conditions,
}

impl Filter {
    fn new(project: Option<Id>, query: &AuditQuery) -> Result<Self> {
        let mut filter = Self::default();
        let text = |value: &Text| value.as_deref().map(str::trim).filter(|value| !value.is_empty()).map(excerpt);
        // People type an email as it is written, without its `user:`.
        let actor = text(&query.actor)
            .map(|actor| if actor.contains('@') && !actor.contains(':') { format!("user:{actor}") } else { actor });
        for (name, condition, value) in [
            ("actor", " AND actor = ?", actor.map(|actor| actor.to_lowercase())),
            ("action", " AND action = ?", text(&query.action)),
            (
                "resource",
                " AND resource = ?",
                text(&query.resource)
                    .map(|resource| if resource.starts_with("user:") { resource.to_lowercase() } else { resource }),
            ),
            ("session", " AND session = ?", text(&query.session)),
        ] {
            value.into_iter().for_each(|value| filter.keyed(format!("{name} {value}"), condition, Some(value.into())));
        }
        project
            .into_iter()
            .for_each(|id| filter.keyed(format!("project {id}"), " AND project_id = ?", Some(id.into())));
        match query.outcome {
            Some(Outcome::Denied) => filter.keyed("denied".into(), " AND code IS NOT NULL", None),
            Some(Outcome::Allowed) => filter.on_events.push((" AND code IS NULL", None)),
            None => {}
        }
        let cursor = query
            .cursor
            .as_deref()
            .map(str::parse::<i64>)
            .transpose()
            .map_err(|_| Problem::bad_field("cursor", paging::BAD_CURSOR))?;
        for (on_events, on_blocks, value) in [
            (" AND id < ?", " AND block <= ? / 1024", cursor),
            (" AND time >= ?", " AND latest >= ?", query.since.map(|time| time.as_microsecond())),
            (" AND time < ?", " AND earliest < ?", query.until.map(|time| time.as_microsecond())),
        ] {
            filter.on_events.extend(value.map(|value| (on_events, Some(value.into()))));
            filter.on_blocks.extend(value.map(|value| (on_blocks, Some(value.into()))));
        }
        Ok(filter)
    }

    fn keyed(&mut self, key: String, condition: &'static str, value: Option<Arg>) {
        self.on_events.push((condition, value));
        self.on_blocks.push((
            " AND EXISTS (SELECT 1 FROM event_keys WHERE key = ? AND event_keys.block = event_blocks.block)",
            Some(key.into()),
        ));
    }

    fn in_tail(&self, tail: i64, limit: usize) -> Statement {
        let mut select = self.select(" FROM events WHERE id >= ?", tail);
        select.push(" ORDER BY id DESC LIMIT ?", [Arg::from(limit as i64)]);
        select
    }

    fn in_blocks(&self, tail: i64, limit: usize) -> Statement {
        let mut select = self.select(
            " FROM event_blocks CROSS JOIN events WHERE block < ? AND id >= block * 1024 AND id < block * 1024 + 1024",
            tail / BLOCK,
        );
        select.push_all(self.on_blocks.clone());
        select.push(" ORDER BY block DESC, id DESC LIMIT ?", [Arg::from(limit as i64)]);
        select
    }

    fn select(&self, from: &'static str, bound: i64) -> Statement {
        let mut select = sql!(
            "SELECT id, time, project, actor, on_behalf_of, initiator, action, resource, session, token, code, before_change, after_change"
        );
        select.push(from, [Arg::from(bound)]);
        select.push_all(self.on_events.clone());
        select
    }
}

fn view(row: Row, public_url: &str) -> api::Event {
    let (id, time, project, actor, on_behalf_of, initiator, action, resource, session, token, code, before, after) =
        row;
    let [before, after] =
        [before, after].map(|json| json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default());
    let outcome = if code.is_some() { Outcome::Denied } else { Outcome::Allowed };
    let fix =
        code.as_deref().and_then(|code| paths::fix(code.parse().ok()?, project.as_deref(), &actor, &action, &resource));
    let fix_url = fix.map(|path| format!("{public_url}{path}"));
    api::Event {
        id,
        time: timestamp(time),
        project,
        actor,
        on_behalf_of,
        initiator,
        action,
        resource,
        session,
        token,
        outcome,
        code,
        fix_url,
        before,
        after,
    }
}
