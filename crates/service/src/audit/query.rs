use crate::snapshot::{Id, Time, timestamp};
use crate::store::{Arg, sql};
use crate::{Caller, Result, Service, paging, unavailable};
use api::{AuditQuery, List, Outcome, Problem, excerpt};
use policy::Permission;

type Text = Option<String>;
type Row = (i64, Time, Text, String, Text, String, String, String, Text, Text, Text, Text, Text);

impl Service {
    /// Newest first. The whole account's log is for admins; a project's needs `project.audit.read`.
    pub async fn audit_log(
        &self,
        caller: &Caller,
        project: Option<&str>,
        query: &AuditQuery,
    ) -> Result<List<api::Event>> {
        let project = self
            .read(caller, |acting| match project {
                Some(slug) => Ok(Some(acting.project(slug, Permission::AuditRead)?.id)),
                None => acting.require_admin(&acting.event("audit.read", "account".into())).map(|()| None),
            })
            .await?;
        let limit = paging::limit(query.limit)?;
        let mut select = sql!(
            "SELECT id, time, project, actor, on_behalf_of, initiator, action, resource, session, token, code, before_change, after_change
             FROM events WHERE 1 = 1"
        );
        select.push_all(conditions(project, query)?);
        select.push(" ORDER BY id DESC LIMIT ?", [Arg::from(limit as i64 + 1)]);

        let mut connection = self.0.store.readers.acquire().await.map_err(unavailable)?;
        let events = select.fetch::<Row>(&mut connection).await.map_err(unavailable)?.into_iter().map(view);
        Ok(paging::cut(events, limit, |event| event.id.to_string()))
    }
}

fn conditions(project: Option<Id>, query: &AuditQuery) -> Result<Vec<(&'static str, Option<Arg>)>> {
    let cursor = query.cursor.as_deref().map(str::parse::<i64>).transpose();
    let cursor =
        cursor.map_err(|_| Problem::bad_field("cursor", "`cursor` is not the `next` of a page of this list."))?;
    let text =
        |value: &Text| value.as_deref().filter(|value| !value.is_empty()).map(|value| Arg::from(excerpt(value.trim())));
    let given = [
        (" AND project_id = ?", project.map(Arg::from)),
        (" AND id < ?", cursor.map(Arg::from)),
        (" AND actor = ?", text(&query.actor.as_deref().map(str::to_lowercase))),
        (" AND action = ?", text(&query.action)),
        (" AND resource = ?", text(&query.resource)),
        (" AND session = ?", text(&query.session)),
        (" AND time >= ?", query.since.map(|time| time.as_microsecond().into())),
        (" AND time < ?", query.until.map(|time| time.as_microsecond().into())),
    ];
    let outcome = query.outcome.map(|outcome| match outcome {
        Outcome::Allowed => (" AND code IS NULL", None),
        Outcome::Denied => (" AND code IS NOT NULL", None),
    });
    Ok(given.into_iter().filter(|(_, value)| value.is_some()).chain(outcome).collect())
}

fn view(row: Row) -> api::Event {
    let (id, time, project, actor, on_behalf_of, initiator, action, resource, session, token, code, before, after) =
        row;
    let [before, after] =
        [before, after].map(|json| json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default());
    let outcome = if code.is_some() { Outcome::Denied } else { Outcome::Allowed };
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
        before,
        after,
    }
}
