//! What is true of every route, added to what the handlers say of themselves.

use axum::http::StatusCode;
use utoipa::PartialSchema;
use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};
use utoipa::{OpenApi, openapi};

/// These two paths end in a wildcard, which the router and OpenAPI spell differently.
#[derive(OpenApi)]
#[openapi(
    info(title = "Beeuni"),
    paths(super::connectors::call, super::files::read_file, super::files::write_file),
    components(schemas(api::Problem))
)]
struct Shared;

/// The writes that take the `ETag` of a role, a group or an App.
const CONDITIONAL: [&str; 6] = [
    "/v1/roles/{key}",
    "/v1/groups/{name}",
    "/v1/projects/{slug}/apps/{app}",
    "/v1/groups/{name}/members",
    "/v1/groups/{name}/members/{email}",
    "/v1/projects/{slug}/apps/{app}/access",
];

pub fn complete(routes: openapi::OpenApi) -> openapi::OpenApi {
    let mut document = Shared::openapi().merge_from(routes);
    document.info.license = None;
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));

    let problem = ResponseBuilder::new()
        .description("An error. A 403 adds `action`, `fix` and `fix_url`; `manifest_invalid` adds `issues`.")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    let if_match = ParameterBuilder::new()
        .name("If-Match")
        .parameter_in(ParameterIn::Header)
        .description(Some("The `ETag` of its `GET`. If it has changed since, the answer is 412."))
        .schema(Some(String::schema()))
        .build();
    for (name, path) in &mut document.paths.paths {
        let writes = [&mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten();
        for operation in writes.filter(|_| CONDITIONAL.contains(&name.as_str())) {
            operation.parameters.get_or_insert_default().push(if_match.clone().into());
        }
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            describe_responses(&mut operation.responses);
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    document
}

/// OpenAPI requires a description of each.
fn describe_responses(responses: &mut openapi::Responses) {
    for (status, response) in &mut responses.responses {
        if let RefOr::T(response) = response
            && response.description.is_empty()
        {
            let reason = status.parse::<StatusCode>().ok().and_then(|status| status.canonical_reason());
            response.description = reason.unwrap_or(status).into();
        }
    }
}
