use super::{Answer, Call, Routes};
use api::{CanQuery, Explanation, Finding, Holder, List, ListQuery, TargetQuery, Usage};
use axum::Json;
use axum::extract::{Path, Query};
use service::Detail;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(explain))
        .routes(routes!(who_can))
        .routes(routes!(usage))
        .routes(routes!(list_findings))
}

/// Whether an agent or a person can do something, with each layer's verdict
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/can",
    tag = "Least privilege",
    params(CanQuery),
    responses((status = 200, body = Explanation))
)]
async fn explain(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<CanQuery>,
) -> Answer<Explanation> {
    Ok(Json(service.explain(&caller, &slug, &query).await?))
}

/// Every agent that holds something, and every project token and person that does, directly or by running an agent
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/who-can",
    tag = "Least privilege",
    params(TargetQuery, ListQuery),
    responses((status = 200, body = List<Holder>))
)]
async fn who_can(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(asked): Query<TargetQuery>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Holder>> {
    Ok(Json(service.who_can(&caller, &slug, &asked.target, &query).await?))
}

/// When each of an agent's grants was last used, and its grants without the unused
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/agents/{name}/usage",
    tag = "Least privilege",
    responses((status = 200, body = Usage))
)]
async fn usage(Call(service, caller): Call, Path((slug, name)): Path<(String, String)>) -> Answer<Usage> {
    Ok(Json(service.usage(&caller, &slug, &name, Detail::ByDay).await?))
}

/// What is worth fixing in the agents that the caller can see, gravest first
#[utoipa::path(
    get,
    path = "/v1/findings",
    tag = "Least privilege",
    params(ListQuery),
    responses((status = 200, body = List<Finding>))
)]
async fn list_findings(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Finding>> {
    Ok(Json(service.list_findings(&caller, &query).await?))
}
