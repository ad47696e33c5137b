use super::{Answer, Call, Done, Failed, Routes};
use api::{ConnectionPut, Connector, ConnectorPut, List, ListQuery};
use axum::body::Body;
use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::any;
use axum::{Json, Router};
use futures_util::StreamExt;
use futures_util::TryStreamExt;
use serde::Deserialize;
use service::{Ownership, Service};
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_connectors))
        .routes(routes!(get_connector, set_connector, remove_connector))
        .routes(routes!(test_connector))
        .routes(routes!(review_tools))
        .routes(routes!(list_connections))
        .routes(routes!(set_connection, remove_connection))
}

/// Apart from the rest, because an upstream's own errors must pass unchanged.
pub fn calls() -> Router<Service> {
    ["", "/", "/{*path}"].into_iter().fold(Router::new(), |router, tail| {
        router.route(&format!("/v1/projects/{{slug}}/connectors/{{connector}}/call{tail}"), any(call))
    })
}

/// The project's connectors
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/connectors",
    tag = "Connectors",
    params(ListQuery),
    responses((status = 200, body = List<Connector>))
)]
async fn list_connectors(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Connector>> {
    Ok(Json(service.list_connectors(&caller, &slug, Ownership::Shared, &query, &[]).await?))
}

/// A connector, with its tools and who may call each
#[utoipa::path(
    get, path = "/v1/projects/{slug}/connectors/{connector}", tag = "Connectors",
    responses((status = 200, body = api::ConnectorDetail))
)]
async fn get_connector(
    Call(service, caller): Call,
    Path((slug, connector)): Path<(String, String)>,
) -> Answer<api::ConnectorDetail> {
    Ok(Json(service.get_connector(&caller, &slug, &connector).await?))
}

/// Try a connector's URL and credential. For MCP, this also lists its tools anew
#[utoipa::path(
    post, path = "/v1/projects/{slug}/connectors/{connector}/test", tag = "Connectors",
    responses((status = 200, body = api::ConnectorTest))
)]
async fn test_connector(
    Call(service, caller): Call,
    Path((slug, connector)): Path<(String, String)>,
) -> Answer<api::ConnectorTest> {
    Ok(Json(service.test_connector(&caller, &slug, &connector).await?))
}

/// Say that you have looked at a connector's new and changed tools
#[utoipa::path(
    post, path = "/v1/projects/{slug}/connectors/{connector}/review", tag = "Connectors",
    responses((status = 204))
)]
async fn review_tools(
    Call(service, caller): Call,
    Path((slug, connector)): Path<(String, String)>,
    Json(review): Json<api::ToolsReview>,
) -> Done {
    service.review_tools(&caller, &slug, &connector, &review.version).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Create or change a connector. A new URL drops the old credential
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/connectors/{connector}",
    tag = "Connectors",
    responses((status = 200, body = Connector))
)]
async fn set_connector(
    Call(service, caller): Call,
    Path((slug, connector)): Path<(String, String)>,
    Json(put): Json<ConnectorPut>,
) -> Answer<Connector> {
    Ok(Json(service.set_connector(&caller, &slug, &connector, &put).await?))
}

/// Remove a connector
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/connectors/{connector}",
    tag = "Connectors",
    responses((status = 204))
)]
async fn remove_connector(Call(service, caller): Call, Path((slug, connector)): Path<(String, String)>) -> Done {
    service.remove_connector(&caller, &slug, &connector, Ownership::Shared).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The caller's own connections
#[utoipa::path(
    get,
    path = "/v1/projects/{slug}/connections",
    tag = "Connectors",
    params(ListQuery),
    responses((status = 200, body = List<Connector>))
)]
async fn list_connections(
    Call(service, caller): Call,
    Path(slug): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Connector>> {
    Ok(Json(service.list_connectors(&caller, &slug, Ownership::Personal, &query, &[]).await?))
}

/// Save an account, provider key or computer of one's own
#[utoipa::path(
    put,
    path = "/v1/projects/{slug}/connections/{connector}",
    tag = "Connectors",
    responses((status = 200, body = Connector))
)]
async fn set_connection(
    Call(service, caller): Call,
    Path((slug, connector)): Path<(String, String)>,
    Json(put): Json<ConnectionPut>,
) -> Answer<Connector> {
    Ok(Json(service.set_connection(&caller, &slug, &connector, &put).await?))
}

/// Remove a connection of one's own
#[utoipa::path(
    delete,
    path = "/v1/projects/{slug}/connections/{connector}",
    tag = "Connectors",
    responses((status = 204))
)]
async fn remove_connection(Call(service, caller): Call, Path((slug, connector)): Path<(String, String)>) -> Done {
    service.remove_connector(&caller, &slug, &connector, Ownership::Personal).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
pub struct Called {
    slug: String,
    connector: String,
}

/// With a session's token: call a connector, by any method, with its credential added
#[utoipa::path(
    get, path = "/v1/projects/{slug}/connectors/{connector}/call/{path}", tag = "Connectors",
    params(("slug" = String, Path), ("connector" = String, Path), ("path" = String, Path)),
    responses((status = 200, description = "The upstream's answer, whatever its status")),
)]
pub async fn call(
    Call(service, caller): Call,
    Path(called): Path<Called>,
    request: Request,
) -> Result<Response, Failed> {
    // As it was sent: the router's own `path` is decoded.
    let path = request.uri().path().splitn(8, '/').nth(7).unwrap_or_default().to_owned();
    let request = request.map(|body| body.into_data_stream().map_err(std::io::Error::other).boxed());
    Ok(service.call_connector(&caller, &called.slug, &called.connector, &path, request).await?.map(Body::from_stream))
}
