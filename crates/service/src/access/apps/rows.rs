//! Loads Apps into the snapshot.

use crate::kernel::snapshot::{Ids, Loader, grouped};
use policy::{App, AppId, AppMode, PersonId, ProjectId, SubjectId};
use serde::Deserialize;
use sqlx::FromRow;

#[derive(Deserialize)]
struct AppRow {
    project_id: ProjectId,
    id: AppId,
    slug: String,
    name: String,
    url: String,
    mode: String,
    owner_id: Option<PersonId>,
    password_hash: Option<String>,
}

#[derive(FromRow)]
struct PickedRow {
    app_id: AppId,
    subject_id: SubjectId,
}

#[derive(FromRow)]
struct BlockRow {
    app_id: AppId,
    agent: String,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let select =
        "SELECT app_id, subject_id FROM app_people JOIN apps ON id = app_id WHERE project_id BETWEEN $1 AND $2";
    let picked = loader.rows::<PickedRow>(select, &ids).await?;
    let mut people = grouped(picked.into_iter().map(|row| (row.app_id, row.subject_id)));

    let select = "SELECT app_id, agent FROM app_blocks JOIN apps ON id = app_id WHERE project_id BETWEEN $1 AND $2";
    let blocks = loader.rows::<BlockRow>(select, &ids).await?;
    let mut blocked = grouped(blocks.into_iter().map(|row| (row.app_id, row.agent)));

    let rows = loader.table::<AppRow>("apps", &ids).await?;
    let apps = rows.into_iter().map(|row| {
        let app = App {
            id: row.id,
            slug: row.slug.clone(),
            name: row.name,
            url: row.url,
            mode: AppMode::parse(&row.mode).unwrap_or(AppMode::Private),
            owner: row.owner_id,
            password_hash: row.password_hash,
            people: people.remove(&row.id).unwrap_or_default(),
            blocked: blocked.remove(&row.id).unwrap_or_default(),
        };
        (row.project_id, (row.slug, app))
    });
    loader.set_in_projects(ids, apps, |project| &mut project.apps);
    Ok(())
}
