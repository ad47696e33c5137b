//! Creating, editing and deleting an App.

use crate::fault::Fault;
use crate::pages::projects::slug_from;
use crate::ui::FieldName;
use crate::ui::Fill::{Copied, Hidden, Typed};
use crate::ui::{Buttons, Field, Form, LiveForm, Modal, Tone, after, field, notice, prose, some_of, submission};
use crate::web::{Dialog, Visit, current_visit};
use api::{App, AppPatch, NewApp, Problem, paths};
use leptos::prelude::*;
use policy::Listing;
use service::Mode;

const URL_HINT: &str = "Where people and agents reach it, through the proxy that asks Beeuni's gate.";

/// The agents that would get in at once are shown as the slug is typed.
pub async fn new_app(visit: &Visit) -> Result<Dialog, Problem> {
    let project = visit.in_path("project").to_owned();
    let typed = |field| visit.query.get(field).unwrap_or_default().to_owned();
    let name = typed("name");
    let url = typed("url");
    let slug = visit.query.get("slug").map_or_else(|| slug_from(&name), |slug| slug.trim().into());
    let listing = visit.service.agents_listing(&visit.caller, &project, &slug).await?;
    let problem = visit.problem().cloned();
    let has_effect = problem.is_none();
    Ok(Dialog::new(move || {
        let agents = |wanted: Listing, text: String| {
            let names: Vec<_> =
                listing.iter().filter(|(_, listing)| *listing == wanted).map(|(name, _)| name.clone()).collect();
            (!names.is_empty()).then(|| {
                notice(Tone::Warning, view! { <p>{prose(&text)}" "<strong>{some_of(&names, 10)}</strong></p> })
            })
        };
        let notices = [
            agents(Listing::BySlug, format!("These agents already list `{slug}`:")),
            agents(Listing::ByAll, "These agents have `apps: all`:".into()),
        ];
        let sends = submission!(CreateApp {
            project: Hidden(project),
            name: Copied(name),
            slug: Copied(slug),
            url: Copied(url)
        });
        view! {
            <Modal title="New App">
                <LiveForm problem=problem has_effect=has_effect hidden=vec![("dialog", "new".into())]>
                    <Field label="Name" name=field!(CreateApp.name) autofocus=true />
                    <Field
                        label="Slug"
                        name=field!(CreateApp.slug)
                        hint="What agents list under `apps`. Leave it empty to make one from the name."
                    />
                    <Field label="URL" name=field!(CreateApp.url) placeholder="https://" hint=URL_HINT />
                </LiveForm>
                <div id="effect" class="stack" data-region="">
                    {notices}
                    <p class="muted">
                        {prose(
                            "A new App is private and yours. Agents that list it get in if they hold \
                             `project.app.read`.",
                        )}
                    </p>
                    <Form sends=sends>
                        <Buttons confirm="Create App" />
                    </Form>
                </div>
            </Modal>
        }
    }))
}

pub fn edit(project: String, app: App) -> Dialog {
    Dialog::new(move || {
        // After a failure the fields keep what they had, and so must these.
        let shown =
            |field: FieldName, present: &str| current_visit().posted.get(field.as_str()).unwrap_or(present).into();
        let sends = submission!(UpdateApp {
            project: Hidden(project),
            app: Hidden(app.slug),
            name: Typed,
            url: Typed,
            shown_name: Hidden(Some(shown(field!(UpdateApp.shown_name), &app.name))),
            shown_url: Hidden(Some(shown(field!(UpdateApp.shown_url), &app.url)))
        });
        view! {
            <Modal title=format!("Edit {}", app.name)>
                <Form sends=sends>
                    <Field label="Name" name=field!(UpdateApp.name) value=app.name required=true autofocus=true />
                    <Field label="URL" name=field!(UpdateApp.url) value=app.url hint=URL_HINT required=true />
                    <Buttons confirm="Save" />
                </Form>
            </Modal>
        }
    })
}

pub fn delete(project: String, app: App) -> Dialog {
    Dialog::new(move || {
        let sends = submission!(DeleteApp { project: Hidden(project), app: Hidden(app.slug) });
        view! {
            <Modal title=format!("Delete {}", app.name)>
                <Form sends=sends>
                    <p>
                        "Its gate will admit nobody. Its people and blocks are forgotten: a new App of this slug \
                         would begin without them."
                    </p>
                    <Buttons confirm="Delete" />
                </Form>
            </Modal>
        }
    })
}

#[server(prefix = "/fn", endpoint = "apps/create")]
async fn create_app(project: String, name: String, slug: String, url: String) -> Result<String, Fault> {
    let visit = current_visit();
    let app = visit.service.create_app(&visit.caller, &project, &NewApp { slug, name, url }).await?;
    Ok(after(&paths::app_access(&project, &app.slug), "created"))
}

/// Only what differs from what was shown is saved, so that nobody undoes another's change of the other field.
#[server(prefix = "/fn", endpoint = "apps/update")]
async fn update_app(
    project: String,
    app: String,
    name: String,
    url: String,
    shown_name: Option<String>,
    shown_url: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let if_changed = |typed: String, shown| Some(typed).filter(|typed| Some(typed) != Option::as_ref(shown));
    let patch = AppPatch { name: if_changed(name, &shown_name), url: if_changed(url, &shown_url), owner: None };
    visit.service.update_app(&visit.caller, &project, &app, &patch, Mode::Save).await?;
    Ok(after(&paths::app_access(&project, &app), "saved"))
}

#[server(prefix = "/fn", endpoint = "apps/delete")]
async fn delete_app(project: String, app: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.delete_app(&visit.caller, &project, &app).await?;
    Ok(after(&paths::apps(&project), "deleted"))
}
