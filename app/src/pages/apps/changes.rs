//! The dialogs that open from an App's Access dialog, and lead back to it.

use crate::pages::agent::page::commit_form;
use crate::pages::change::{Change, ChangeAccess, Preview};
use crate::ui::{
    Buttons, Choice, Field, FieldName, Finder, LiveForm, Modal, Tone, choices, field, hidden_fields, notice,
    people_choices, radios,
};
use crate::web::{Dialog, Visit};
use api::{AgentPatch, App, AppAccess, Code, Problem};
use leptos::prelude::*;
use policy::{AppMode, Grant, Permission, ResourceName};
use service::Pool;

pub async fn open(visit: &Visit, app: App, kind: &str) -> Result<Dialog, Problem> {
    let project = visit.in_path("project").to_owned();
    let agent = visit.param("agent").unwrap_or_default().to_owned();
    let block =
        |blocked| Change::AppBlock { project: project.clone(), app: app.slug.clone(), agent: agent.clone(), blocked };
    Ok(match kind {
        "mode" => mode(visit, project, app).await?,
        "owner" => owner(visit, project, app).await?,
        "block" => {
            block(true)
                .dialog(
                    visit,
                    format!("Block {agent}"),
                    "It stays out of this App from its next request on, whatever `beeuni.yaml` says.",
                    "Block",
                )
                .await
        }
        "unblock" => {
            block(false)
                .dialog(
                    visit,
                    format!("Unblock {agent}"),
                    "The App's mode and the agent's grants decide again.",
                    "Unblock",
                )
                .await
        }
        "add-agent" => add_agent(visit, project, app).await?,
        "remove-agent" => {
            let form = listing_form(visit, &project, &agent, &app.slug, false).await?;
            Dialog::new(move || {
                view! {
                    <Modal title=format!("Remove {} from {agent}", app.slug) wide=true>
                        {form()}
                    </Modal>
                }
            })
        }
        _ => return Err(Code::NotFound.because("There is no such dialog.")),
    })
}

async fn mode(visit: &Visit, project: String, app: App) -> Result<Dialog, Problem> {
    let picked = visit.query.get("mode").and_then(AppMode::parse);
    let was_mode = visit.query.get("was_mode").and_then(AppMode::parse);
    // Only what they changed in this dialog is applied, to the App as it is now.
    let mode = picked.filter(|picked| Some(*picked) != was_mode).unwrap_or(app.mode);
    let present = Grant::only(app.people.clone());
    let was = if was_mode.is_some() { Grant::only(visit.query.all("was")) } else { present.clone() };
    let ticked = if picked.is_some() { Grant::only(visit.query.all("who")) } else { was.clone() };
    let people = present.with_edit(&was, &ticked).listed().to_vec();
    let shown = app.people.into_iter().map(|who| ("was", who)).chain([("was_mode", app.mode.key().into())]);
    let candidates = visit
        .service
        .list_candidates(&visit.caller, Pool::App(&project, &app.slug), &visit.choices_query(), &people)
        .await?;
    let access = AppAccess { mode, people: Some(people.clone()), password: None };
    // An App with a password has something to save from the start: a new password.
    let change = (picked.is_some() || mode == AppMode::Password).then_some(Ok(Change::AppAccess {
        project,
        app: app.slug,
        access,
    }));

    let is_going_public = mode == AppMode::Public && app.mode != mode;
    let picker = move || {
        let modes = AppMode::ALL.map(|mode| (mode.key().into(), mode.label().into(), mode.meaning().into())).to_vec();
        view! {
            {hidden_fields(shown)}
            {radios("Mode", FieldName::of_page("mode"), mode.key(), modes)}
            <Finder>
                {people_choices("People and groups, for the mode Restricted", "checkbox", candidates, &people)}
            </Finder>
        }
        .into_any()
    };
    let asked = move || match mode {
        AppMode::Password if app.mode == mode => view! {
            <Field
                label="New password"
                name=field!(ChangeAccess.password)
                kind="password"
                autocomplete="new-password"
                hint="Leave it empty to keep the present one."
            />
        }
        .into_any(),
        AppMode::Password => view! {
            <Field
                label="Password"
                name=field!(ChangeAccess.password)
                kind="password"
                autocomplete="new-password"
                hint="At least 8 characters."
                required=true
            />
        }
        .into_any(),
        _ if is_going_public => {
            let question = view! {
                <label class="choice">
                    <input type="checkbox" required />
                    <span class="choice-label">
                        "Yes, anyone who can reach its address may get in, without signing in."
                    </span>
                </label>
            };
            notice(Tone::Warning, question)
        }
        _ => ().into_any(),
    };
    Ok(Preview::of(visit, change).await.dialog_asking(
        format!("Who gets into {}", app.name),
        if is_going_public { "Make it public" } else { "Save" },
        picker,
        asked,
    ))
}

async fn owner(visit: &Visit, project: String, app: App) -> Result<Dialog, Problem> {
    let picked = visit.query.all("who");
    let candidates = visit
        .service
        .list_candidates(&visit.caller, Pool::AppOwner(&project, &app.slug), &visit.choices_query(), &picked)
        .await?;
    let change = picked.first().map(|who| {
        Ok(Change::AppOwner { project, app: app.slug, owner: ResourceName::parse(who).email().unwrap_or(who).into() })
    });
    let picker =
        move || view! { <Finder>{people_choices("New owner", "radio", candidates, &picked)}</Finder> }.into_any();
    let note = || {
        view! {
            <p class="muted">
                "The new owner manages who gets in. The present one no longer does, unless their role allows it."
            </p>
        }
        .into_any()
    };
    Ok(Preview::of(visit, change).await.dialog_asking(format!("Hand over {}", app.name), "Hand over", picker, note))
}

async fn add_agent(visit: &Visit, project: String, app: App) -> Result<Dialog, Problem> {
    let picked = visit.query.all("agent");
    let agents = visit.service.list_ceilings(&visit.caller, &project, &visit.choices_query(), &picked).await?;
    let form = match picked.first() {
        Some(agent) => Some(listing_form(visit, &project, agent, &app.slug, true).await?),
        None => None,
    };
    let has_effect = form.is_some();
    Ok(Dialog::new(move || {
        let agents = choices("Agent", agents, |agent| {
            let checked = picked.contains(&agent.agent);
            view! {
                <Choice
                    kind="radio"
                    name="agent"
                    value=agent.agent.clone()
                    checked=checked
                    disabled=!agent.in_manifest
                    detail=agent.label()
                    label=agent.agent
                />
            }
            .into_any()
        });
        let waiting = || {
            view! {
                <p class="muted">"Pick an agent. The commit that lists this App for it shows here."</p>
                <Buttons />
            }
            .into_any()
        };
        view! {
            <Modal title=format!("Add an agent to {}", app.name) wide=true>
                <div class="halves">
                    <LiveForm has_effect=has_effect hidden=vec![("dialog", "add-agent".into())]>
                        <Finder>{agents}</Finder>
                    </LiveForm>
                    <div id="effect" class="stack" data-region="">
                        {form.map_or_else(waiting, |form| form())}
                    </div>
                </div>
            </Modal>
        }
    }))
}

/// The commit that lists an App for an agent, with the permission that it takes, or unlists it.
async fn listing_form(
    visit: &Visit,
    project: &str,
    agent: &str,
    app: &str,
    lists: bool,
) -> Result<impl FnOnce() -> AnyView + Send + use<>, Problem> {
    let detail = visit.service.get_agent(&visit.caller, project, agent).await?;
    let declared = &detail.agent.declared;
    let others = declared.apps.listed().iter().filter(|listed| *listed != app).cloned();
    let apps = if declared.apps == Grant::All {
        Grant::All
    } else {
        Grant::Only(others.chain(lists.then(|| app.to_owned())).collect())
    };
    let needs_permission = lists && !declared.permissions.covers(Permission::AppRead.name());
    let permissions = needs_permission.then(|| {
        Grant::only(
            [declared.permissions.listed(), &detail.agent.ignored, &[Permission::AppRead.name().into()]].concat(),
        )
    });
    Ok(commit_form(
        visit,
        project,
        agent,
        AgentPatch { apps: Some(apps), permissions, base: Some(detail.commit), ..AgentPatch::default() },
        visit.without_dialog(),
    )
    .await)
}
