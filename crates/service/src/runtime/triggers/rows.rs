//! Loads queued runs and schedules into the snapshot.

use crate::kernel::snapshot::{Due, Ids, Loader, Run};
use policy::{ProjectId, SessionId, Time};
use serde::Deserialize;
use sqlx::FromRow;

#[derive(FromRow)]
struct RunRow {
    project_id: ProjectId,
    id: SessionId,
    slug: String,
    agent: String,
    queued_at: Time,
}

pub async fn load_runs(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let select = "SELECT * FROM queued_runs WHERE project_id BETWEEN $1 AND $2 ORDER BY queued_at, id";
    let rows = loader.rows::<RunRow>(select, &ids).await?;
    let runs = rows.into_iter().map(|RunRow { project_id, id, slug, agent, queued_at }| {
        (project_id, Run { id, trigger: slug, agent, queued_at })
    });
    loader.set_in_projects(ids, runs, |project| &mut project.runs);
    Ok(())
}

#[derive(Deserialize)]
struct ScheduleRow {
    project_id: ProjectId,
    slug: String,
    schedule: String,
    next_at: Option<Time>,
    set_at: Option<Time>,
}

pub async fn load_schedules(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let rows = loader.table::<ScheduleRow>("schedules", &ids).await?;
    let schedules = rows.into_iter().map(|ScheduleRow { project_id, slug, schedule, next_at, set_at }| {
        (project_id, (slug, Due { schedule, next_at, set_at }))
    });
    loader.set_in_projects(ids, schedules, |project| &mut project.schedules);
    Ok(())
}
