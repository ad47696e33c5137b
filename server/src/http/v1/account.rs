//! People, groups and roles.

use super::versions::{Tagged, tagged, tagged_as};
use super::{Answer, Call, Created, Done, DryRun, Failed, Routes, created};
use api::{
    Effect, Group, GroupMembers, Invitation, List, ListQuery, NewGroup, NewInvitation, Person, PersonAccess,
    PersonPatch, Role, RolePut, SavedRole,
};
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use utoipa_axum::routes;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_people))
        .routes(routes!(get_person, update_person, delete_person))
        .routes(routes!(invite))
        .routes(routes!(list_groups, create_group))
        .routes(routes!(get_group, delete_group))
        .routes(routes!(list_group_members, add_several_to_group))
        .routes(routes!(add_to_group, remove_from_group))
        .routes(routes!(list_roles, create_role))
        .routes(routes!(get_role, update_role, delete_role))
}

/// The people of the account
#[utoipa::path(
    get,
    path = "/v1/users",
    tag = "People",
    params(ListQuery),
    responses((status = 200, body = List<Person>))
)]
async fn list_people(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Person>> {
    Ok(Json(service.list_people(&caller, None, &query).await?))
}

/// Change a person's account role, or deactivate them
#[utoipa::path(
    patch,
    path = "/v1/users/{email}",
    tag = "People",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn update_person(
    Call(service, caller): Call,
    Path(email): Path<String>,
    Query(query): Query<DryRun>,
    Json(patch): Json<PersonPatch>,
) -> Answer<Effect> {
    Ok(Json(service.update_person(&caller, &email, &patch, query.mode()).await?))
}

/// Delete a person, with all their access
#[utoipa::path(
    delete,
    path = "/v1/users/{email}",
    tag = "People",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn delete_person(
    Call(service, caller): Call,
    Path(email): Path<String>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.delete_person(&caller, &email, query.mode()).await?))
}

/// The groups of the account
#[utoipa::path(
    get,
    path = "/v1/groups",
    tag = "Groups",
    params(ListQuery),
    responses((status = 200, body = List<Group>))
)]
async fn list_groups(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Group>> {
    Ok(Json(service.list_groups(&caller, &query).await?))
}

/// Create a group
#[utoipa::path(post, path = "/v1/groups", tag = "Groups", responses((status = 201, body = Group)))]
async fn create_group(Call(service, caller): Call, Json(group): Json<NewGroup>) -> Created<Group> {
    created(service.create_group(&caller, &group.name).await?)
}

/// Delete a group
#[utoipa::path(
    delete,
    path = "/v1/groups/{name}",
    tag = "Groups",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn delete_group(
    Call(service, caller): Call,
    Path(name): Path<String>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.delete_group(&caller, &name, query.mode()).await?))
}

/// Put a person into a group
#[utoipa::path(
    put,
    path = "/v1/groups/{name}/members/{email}",
    tag = "Groups",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn add_to_group(
    Call(service, caller): Call,
    Path((name, email)): Path<(String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.set_group_members(&caller, &name, &[email], true, query.mode()).await?))
}

/// Take a person out of a group
#[utoipa::path(
    delete,
    path = "/v1/groups/{name}/members/{email}",
    tag = "Groups",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn remove_from_group(
    Call(service, caller): Call,
    Path((name, email)): Path<(String, String)>,
    Query(query): Query<DryRun>,
) -> Answer<Effect> {
    Ok(Json(service.set_group_members(&caller, &name, &[email], false, query.mode()).await?))
}

/// The built-in and custom project roles
#[utoipa::path(get, path = "/v1/roles", tag = "Roles", params(ListQuery), responses((status = 200, body = List<Role>)))]
async fn list_roles(Call(service, caller): Call, Query(query): Query<ListQuery>) -> Answer<List<Role>> {
    Ok(Json(service.list_roles(&caller, &query).await?))
}

/// Create a role. It is completed with what its permissions bring along
#[utoipa::path(post, path = "/v1/roles", tag = "Roles", responses((status = 201, body = Role)))]
async fn create_role(Call(service, caller): Call, Json(new): Json<RolePut>) -> Created<Role> {
    created(service.create_role(&caller, &new, service::Mode::Save).await?)
}

/// One role
#[utoipa::path(get, path = "/v1/roles/{key}", tag = "Roles", responses((status = 200, body = Role)))]
async fn get_role(Call(service, caller): Call, Path(key): Path<String>) -> Result<Tagged<Role>, Failed> {
    Ok(tagged(service.get_role(&caller, &key).await?))
}

/// Change a custom role
#[utoipa::path(
    put,
    path = "/v1/roles/{key}",
    tag = "Roles",
    params(DryRun),
    responses((status = 200, body = SavedRole))
)]
async fn update_role(
    Call(service, caller): Call,
    Path(key): Path<String>,
    Query(query): Query<DryRun>,
    Json(put): Json<RolePut>,
) -> Answer<SavedRole> {
    Ok(Json(service.update_role(&caller, &key, &put, query.mode()).await?))
}

/// Delete a custom role that nothing uses
#[utoipa::path(delete, path = "/v1/roles/{key}", tag = "Roles", responses((status = 204)))]
async fn delete_role(Call(service, caller): Call, Path(key): Path<String>) -> Done {
    service.delete_role(&caller, &key).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A person, with where each of their accesses comes from
#[utoipa::path(get, path = "/v1/users/{email}", tag = "People", responses((status = 200, body = PersonAccess)))]
async fn get_person(Call(service, caller): Call, Path(email): Path<String>) -> Answer<PersonAccess> {
    Ok(Json(service.get_person(&caller, &email).await?))
}

/// Invite a person, by a link that works once and expires
#[utoipa::path(post, path = "/v1/invitations", tag = "People", responses((status = 201, body = Invitation)))]
async fn invite(Call(service, caller): Call, Json(new): Json<NewInvitation>) -> Created<Invitation> {
    created(service.invite(&caller, &new).await?)
}

/// One group, and what its members get
#[utoipa::path(get, path = "/v1/groups/{name}", tag = "Groups", responses((status = 200, body = Group)))]
async fn get_group(Call(service, caller): Call, Path(name): Path<String>) -> Result<Tagged<Group>, Failed> {
    let (group, version) = service.get_group_and_version(&caller, &name).await?;
    Ok(tagged_as(&version, group))
}

/// A group's members
#[utoipa::path(
    get,
    path = "/v1/groups/{name}/members",
    tag = "Groups",
    params(ListQuery),
    responses((status = 200, body = List<Person>))
)]
async fn list_group_members(
    Call(service, caller): Call,
    Path(name): Path<String>,
    Query(query): Query<ListQuery>,
) -> Answer<List<Person>> {
    Ok(Json(service.list_people(&caller, Some(&name), &query).await?))
}

/// Put several people into a group, all or nothing
#[utoipa::path(
    post,
    path = "/v1/groups/{name}/members",
    tag = "Groups",
    params(DryRun),
    responses((status = 200, body = Effect))
)]
async fn add_several_to_group(
    Call(service, caller): Call,
    Path(name): Path<String>,
    Query(query): Query<DryRun>,
    Json(members): Json<GroupMembers>,
) -> Answer<Effect> {
    Ok(Json(service.set_group_members(&caller, &name, &members.emails, true, query.mode()).await?))
}
