//! The editor of a role: what each tick brings along, and whom an edit affects.

use super::bounds;
use crate::fault::Fault;
use crate::pages::change::{Change, Preview};
use crate::pages::hub;
use crate::pages::projects::slug_from;
use crate::ui::Fill::Hidden;
use crate::ui::{
    Action, Buttons, Field, FieldName, Form, Heading, Mark, Modal, Tone, after, badge, hidden_fields, notice,
    permission_chips, submission,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{Problem, Role, RolePut, paths};
use leptos::prelude::*;
use policy::{Area, Permission, PermissionSet, complete_custom_role};

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let saved = match visit.in_path("role") {
        // Without a role to read, a dry run of the creation is what turns a non-admin away.
        "" if !visit.is_admin() => visit
            .service
            .create_role(&visit.caller, &put(None, "", PermissionSet::NONE), service::Mode::Preview)
            .await
            .map(Some)?,
        "" => None,
        key => Some(visit.service.get_role(&visit.caller, key).await?),
    };
    let title = saved.as_ref().map_or("New role".into(), |role| role.name.clone());
    let locked = match &saved {
        Some(role) if role.built_in => Some("A built-in role can't be changed. Make a custom role instead.".to_owned()),
        _ => visit.lacks_admin("change a role"),
    };
    let is_draft = visit.query.get("picked").is_some() && locked.is_none();
    let present = saved.as_ref().map(|role| role.permissions).unwrap_or_default();
    let ticked = if is_draft { with_own_ticks(&visit, ticks_of(present)) } else { ticks_of(present) };
    let name = match &saved {
        Some(role) if visit.query.get("name") == visit.query.get("was_name") => &role.name,
        _ => visit.query.get("name").unwrap_or_default(),
    };
    let saved_bounds = saved.as_ref().map_or(policy::Bounds::OPEN, |role| role.bounds.clone());
    let known = if locked.is_none() { bounds::known(&visit).await? } else { Vec::new() };
    let put = |key, name: &str, permissions| {
        let policy::Bounds { connectors, secrets, ask_first } = bounds::drafted(&visit, &saved_bounds);
        RolePut {
            connectors: Some(connectors),
            secrets: Some(secrets),
            ask_first: Some(ask_first),
            ..put(key, name, permissions)
        }
    };
    let change = is_draft.then(|| match &saved {
        Some(role) => Change::Role { key: role.key.clone(), role: put(None, name, ticked) },
        None => Change::NewRole {
            role: put(Some(visit.query.get("key").map_or_else(|| slug_from(name), Into::into)), name, ticked),
        },
    });
    let preview = Preview::of(&visit, change.map(Ok)).await;
    let dialog =
        saved.clone().filter(|_| visit.param("dialog") == Some("delete")).map(|role| Dialog::new(|| delete(role)));

    let heading = title.clone();
    let body = move || {
        let delete = saved.as_ref().map(
            |_| view! { <Action label="Delete" href=visit.url_with(&[("dialog", "delete")]) unless=locked.clone() /> },
        );
        let content = match locked {
            Some(reason) => view! {
                {notice(Tone::Plain, view! { <p>{reason}</p> })}
                {catalogue(present, true)}
                {bounds::in_words(&saved_bounds)}
            }
            .into_any(),
            None => {
                let confirm = if saved.is_some() { "Save" } else { "Create role" };
                preview.halves(
                    confirm,
                    after(paths::ROLES, "saved"),
                    move || (fields(saved, ticked), bounds::fields(&current_visit(), &saved_bounds, &known)).into_any(),
                    brought_along(ticked, present),
                )
            }
        };
        view! {
            <Heading title=heading trail=hub::trail("Roles", paths::ROLES)>
                {delete}
            </Heading>
            {content}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

/// What holding `permission` brings along.
fn brought_by(permission: Permission) -> PermissionSet {
    let own = PermissionSet::of(&[Permission::Read, permission]);
    complete_custom_role(own) - own
}

/// A role without what its other permissions bring along, so that unticking one takes all of that away.
fn ticks_of(role: PermissionSet) -> PermissionSet {
    role.iter().fold(role, |ticks, permission| ticks - brought_by(permission))
}

/// The ticks that were made since the editor showed `was`, on the role as it is now.
fn with_own_ticks(visit: &Visit, present: PermissionSet) -> PermissionSet {
    let ticked: PermissionSet = visit.query.all("grant").iter().filter_map(|name| Permission::parse(name)).collect();
    let was = visit.query.get("was").map_or(present, |was| was.split(' ').filter_map(Permission::parse).collect());
    (present - (was - ticked)) | (ticked - was)
}

fn put(key: Option<String>, name: &str, permissions: PermissionSet) -> RolePut {
    RolePut { key, name: name.into(), permissions: permissions.names(), ..RolePut::default() }
}

fn fields(saved: Option<Role>, ticked: PermissionSet) -> AnyView {
    let is_new = saved.is_none();
    let was = saved.iter().flat_map(|role| {
        // The field keeps what was typed, so it is compared with the name that it began with.
        let name = current_visit().query.get("was_name").map_or(role.name.clone(), Into::into);
        [("was", ticks_of(role.permissions).names().join(" ")), ("was_name", name)]
    });
    let hidden = hidden_fields(was.chain([("picked", "yes".into())]));
    view! {
        {hidden}
        <Field
            label="Name"
            name=FieldName::of_page("name")
            value=saved.map(|role| role.name).unwrap_or_default()
            autofocus=is_new
        />
        {is_new
            .then(|| {
                view! {
                    <Field
                        label="Key"
                        name=FieldName::of_page("key")
                        hint="Its name in the API. Leave it empty to make one from the name."
                    />
                }
            })}
        {catalogue(ticked, false)}
    }
    .into_any()
}

fn catalogue(ticked: PermissionSet, is_locked: bool) -> AnyView {
    let row = |permission: Permission| {
        let brings = Some(brought_by(permission))
            .filter(|more| !more.is_empty())
            .map(|more| format!(". Brings along {}", more.names().join(", ")));
        let is_fixed = permission == Permission::Read;
        let comes_with = (!is_locked && !ticks_of(PermissionSet::ALL).contains(permission)).then(|| {
            let bringer = ticked.iter().find(|other| brought_by(*other).contains(permission));
            let mark = bringer.map(|bringer| badge(Tone::Good, format!("Held, with {bringer}")));
            view! {
                <span id=format!("with-{permission}") data-region="grant">
                    {mark}
                </span>
            }
        });
        view! {
            <label class="row">
                <input
                    type="checkbox"
                    name="grant"
                    value=permission.name()
                    checked=is_fixed || ticked.contains(permission)
                    disabled=is_locked || is_fixed
                />
                <code>{permission.name()}</code>
                " "
                <span class="meaning">{format!("{}{}", permission.meaning(), brings.unwrap_or_default())}</span>
                <span class="marks">
                    {is_fixed.then(|| badge(Tone::Plain, "Always held"))} {comes_with}
                    {permission.is_high_risk().then(|| badge(Tone::Danger, "High risk"))}
                </span>
            </label>
        }
    };
    let area = |area: Area| {
        view! {
            <div role="group" aria-label=area.name()>
                <p class="area">
                    <strong>{area.name()}</strong>
                </p>
                {area.permissions().map(row).collect_view()}
            </div>
        }
    };
    view! { <div class="card picker">{Area::all().map(area).collect_view()}</div> }.into_any()
}

fn brought_along(ticked: PermissionSet, present: PermissionSet) -> AnyView {
    let whole = complete_custom_role(ticked);
    let extra = Some(whole - present - ticked.with(Permission::Read)).filter(|extra| !extra.is_empty());
    view! {
        <p data-holds-draft>{format!("The role will hold {}.", api::count(whole.len(), "permission"))}</p>
        {extra
            .map(|extra| {
                view! {
                    <p>"Your ticks bring along:"</p>
                    {permission_chips(Mark::Gained, extra)}
                }
            })}
    }
    .into_any()
}

fn delete(role: Role) -> impl IntoView {
    let sends = submission!(DeleteRole { key: Hidden(role.key) });
    view! {
        <Modal title=format!("Delete {}", role.name)>
            <Form sends=sends>
                <p class="muted">
                    "A role can be deleted only while no member has it and it caps no agent, \
                     so nobody's access changes."
                </p>
                <Buttons confirm="Delete" />
            </Form>
        </Modal>
    }
}

#[server(prefix = "/fn", endpoint = "roles/delete")]
async fn delete_role(key: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.delete_role(&visit.caller, &key).await?;
    Ok(after(paths::ROLES, "deleted"))
}
