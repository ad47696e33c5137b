//! Searching the audit log.

mod export;

pub use export::csv;

use super::spelling::{self, Wanted};
use crate::kernel::audit::calls::StoredCall;
use crate::kernel::audit::index::{BLOCK, tail_start};
use crate::kernel::door::{Acting, Decided};
use crate::kernel::paging;
use crate::kernel::snapshot::Project;
use crate::kernel::snapshot::timestamp;
use crate::kernel::store::{Arg, Statement, sql};
use crate::{Caller, Result, Service, unavailable};
use api::{AuditQuery, List, Outcome, Problem, excerpt, paths};
use policy::PersonId;
use policy::{Actor, Id, Operation, Permission, ProjectId, ResourceName, Time};
use sqlx::FromRow;

#[derive(FromRow)]
struct EventRow {
    id: i64,
    time: Time,
    project: Option<String>,
    actor: String,
    on_behalf_of: Option<String>,
    initiator: String,
    action: String,
    resource: String,
    session: Option<String>,
    token: Option<String>,
    code: Option<String>,
    before_change: Option<String>,
    after_change: Option<String>,
    call: Option<String>,
}

impl EventRow {
    fn call(&self) -> Option<StoredCall> {
        serde_json::from_str(self.call.as_ref()?).ok()
    }
}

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
            let (project, only_sessions_of) = readable(acting, project, query)?;
            Ok((
                Filter::new(project.map(|project| project.id), &spelled_out(acting, project, query)?)?,
                only_sessions_of,
            ))
        });
        let (mut filter, only_sessions_of) = scope.await?;
        let limit = paging::limit(query.limit)?;

        if let Some(person) = only_sessions_of {
            filter.keyed(
                "denied".into(),
                " AND code IS NOT NULL AND actor LIKE 'agent:%' AND session IN (SELECT public_id FROM sessions
                WHERE creator_id = ?)",
                Some(person.into()),
            );
        }
        let rows = async || -> sqlx::Result<Vec<EventRow>> {
            let mut connection = self.store.readers.acquire().await?;
            let tail = tail_start(&mut connection).await?;
            let mut rows = filter.among(tail..i64::MAX, limit + 1).fetch::<EventRow>(&mut connection).await?;
            let mut before = tail / BLOCK;
            while rows.len() <= limit && before > 0 {
                let blocks = filter.blocks(std::mem::take(&mut before)).fetch_column::<i64>(&mut connection).await?;
                for block in blocks {
                    if rows.len() <= limit {
                        rows.extend(
                            filter
                                .among(block * BLOCK..(block + 1) * BLOCK, limit + 1 - rows.len())
                                .fetch::<EventRow>(&mut connection)
                                .await?,
                        );
                        before = block;
                    }
                }
            }
            Ok(rows)
        };
        let rows = rows().await.map_err(unavailable)?;
        let call_ids = Vec::from_iter(rows.iter().map(|row| Some(row.call().filter(|_| row.code.is_none())?.id)));
        let events = rows.into_iter().map(|row| view(row, self.public_url()));
        let mut page = paging::cut(events, limit, |event| event.id.to_string());
        let calls = call_ids.into_iter().zip(&mut page.items).filter_map(|(id, event)| id.zip(event.call.as_mut()));
        self.add_outcomes(calls.collect()).await?;
        Ok(page)
    }
}

/// The project, and the person if they may read only of their own sessions.
fn readable<'s>(
    acting: &Acting<'s>,
    slug: Option<&str>,
    query: &AuditQuery,
) -> Decided<(Option<&'s Project>, Option<PersonId>)> {
    let Some(slug) = slug else {
        acting.require_admin(&acting.event(Operation::AuditRead, ResourceName::Account))?;
        return Ok((None, None));
    };
    let project = acting.project(slug, Permission::Read)?;
    let asks_for_own = query.session.is_some() || query.outcome == Some(Outcome::Denied);
    let only_own = acting.person_id().filter(|_| asks_for_own && !acting.holds(project, Permission::AuditRead));
    if only_own.is_none() {
        acting.require(project, Permission::AuditRead)?;
    }
    Ok((Some(project), only_own))
}

fn spelled_out(acting: &Acting, project: Option<&Project>, query: &AuditQuery) -> Result<AuditQuery> {
    let resolve = |wanted, typed: &Option<String>| {
        typed.as_ref().map(|typed| spelling::resolve(acting, project, wanted, typed)).transpose()
    };
    // The log outlasts those whom it names, so a name that is no longer known is told by its form.
    let with_kind = |actor: String| match actor.to_lowercase() {
        actor if actor.is_empty() || actor.contains(':') || Actor::parse(&actor).is_some() => actor,
        email if email.contains('@') => Actor::User(email).to_string(),
        name => Actor::Agent(name).to_string(),
    };
    let in_lower_case = |resource: String| {
        if ResourceName::parse(&resource).email().is_some() { resource.to_lowercase() } else { resource }
    };
    Ok(AuditQuery {
        actor: resolve(Wanted::Actor, &query.actor)?.map(with_kind),
        action: resolve(Wanted::Action, &query.action)?,
        resource: resolve(Wanted::Resource, &query.resource)?.map(in_lower_case),
        ..query.clone()
    })
}

#[derive(Default)]
struct Filter {
    on_events: Conditions,
    /// Each is true of every block that holds a matching event.
    on_blocks: Conditions,
    /// Every such block has each of these. The rarest kind comes first.
    keys: Vec<String>,
}

impl Filter {
    fn new(project: Option<ProjectId>, query: &AuditQuery) -> Result<Self> {
        let project = project.map(Id::raw);
        let mut filter = Self::default();
        let text =
            |value: &Option<String>| value.as_deref().map(str::trim).filter(|value| !value.is_empty()).map(excerpt);
        let actor = text(&query.actor);
        // Agents of one name in many projects are in every block, and in few with any one project.
        filter.keys.extend(project.zip(actor.as_ref()).map(|(project, actor)| format!("in {project} {actor}")));
        for (name, condition, value) in [
            ("session", " AND session = ?", text(&query.session)),
            ("actor", " AND actor = ?", actor),
            ("action", " AND action = ?", text(&query.action)),
            ("resource", " AND resource = ?", text(&query.resource)),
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
        // The `+ 0` leaves the block's own bounds as the range that is read.
        for (on_events, on_blocks, value) in [
            (" AND id + 0 < ?", " AND block <= ? / 1024", cursor),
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
        self.keys.push(key);
    }

    /// The next few blocks that may hold a match. Two plain queries, since a planner can make a scan of their join.
    fn blocks(&self, before: i64) -> Statement {
        let mut select = match self.keys.first() {
            Some(key) => sql!(
                "SELECT block FROM event_keys AS found JOIN event_blocks USING (block) WHERE key = $1 AND block < $2",
                key,
                before
            ),
            None => sql!("SELECT block FROM event_blocks AS found WHERE block < $1", before),
        };
        let has_key = " AND (SELECT 1 FROM event_keys AS other WHERE other.key = ? AND other.block = found.block) = 1";
        select.push_all(self.keys.iter().skip(1).map(|key| (has_key, Some(key.into()))).chain(self.on_blocks.clone()));
        select.push(" ORDER BY found.block DESC LIMIT 64", []);
        select
    }

    fn among(&self, ids: std::ops::Range<i64>, limit: usize) -> Statement {
        let mut select = sql!(
            "SELECT id, time, project, actor, on_behalf_of, initiator, action, resource, session, token, code,
             before_change, after_change, call
             FROM events WHERE id >= $1 AND id < $2",
            ids.start,
            ids.end,
        );
        select.push_all(self.on_events.clone());
        select.push(" ORDER BY id DESC LIMIT CAST(? AS BIGINT)", [Arg::from(limit as i64)]);
        select
    }
}

fn view(row: EventRow, public_url: &str) -> api::Event {
    let parsed = |json: &Option<String>| json.as_ref().and_then(|json| serde_json::from_str(json).ok());
    api::Event {
        id: row.id,
        time: timestamp(row.time),
        outcome: if row.code.is_some() { Outcome::Denied } else { Outcome::Allowed },
        fix_url: fix_path(&row).map(|path| format!("{public_url}{path}")),
        call: row.call().map(StoredCall::shown),
        before: parsed(&row.before_change).unwrap_or_default(),
        after: parsed(&row.after_change).unwrap_or_default(),
        project: row.project,
        actor: row.actor,
        on_behalf_of: row.on_behalf_of,
        initiator: row.initiator,
        action: row.action,
        resource: row.resource,
        session: row.session,
        token: row.token,
        code: row.code,
    }
}

fn fix_path(row: &EventRow) -> Option<String> {
    let code = row.code.as_ref()?.parse().ok()?;
    let actor = Actor::parse(&row.actor)?;
    paths::fix(
        code,
        row.project.as_deref(),
        &actor,
        Operation::parse(&row.action)?,
        &row.call().map(StoredCall::shown).unwrap_or_default().within(ResourceName::parse(&row.resource)),
    )
}
