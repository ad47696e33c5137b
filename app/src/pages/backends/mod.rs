use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, Buttons, Field, Heading, Modal, Search, Table, Tone, after, badge, cell, crumb, field, form_dialog, named,
    question_dialog, relative, row_actions, shown_once, submission, two_lines,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{AdminKey, Backend, BackendStatus, NewBackend, Problem, paths};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let backends =
        visit.service.list_backends(&visit.caller, visit.in_path("project"), &visit.list_query("Backends")).await?;
    let dialog = dialog(&visit);
    let body = move || {
        let new = visit.url_with(&[("dialog", "new")]);
        let unless = visit.lacks(Permission::BackendWrite);
        let rows = backends.items.into_iter().map(|backend| row(backend, unless.clone())).collect();
        view! {
            <Heading
                title="Backends"
                trail=vec![crumb("Project", None)]
                lead="The services that this project runs on. Beeuni probes each twice a minute.".into_any()
            >
                <Action label="New Backend" class="button primary" href=new unless=unless />
            </Heading>
            <Search label="Search Backends" />
            <Table
                of="Backends"
                columns=&["Backend", "Status", "Checked", ""]
                rows=rows
                next=backends.next
                empty="This project has no Backends yet."
            />
        }
    };
    Ok(Page::new("Backends", body).with_dialog(dialog))
}

fn row(backend: Backend, unless: Option<String>) -> Vec<AnyView> {
    let status = match backend.status {
        BackendStatus::Up => badge(Tone::Good, "Up"),
        BackendStatus::Down => badge(Tone::Danger, "Down"),
        BackendStatus::NotProbed => badge(Tone::Plain, "Not probed"),
        BackendStatus::Unknown => badge(Tone::Plain, "Not checked yet"),
    };
    let id = ("id", backend.name.as_str());
    let actions = row_actions(
        &backend.name,
        unless,
        &[("Admin key", &[("dialog", "key"), id]), ("Delete", &[("dialog", "delete"), id])],
    );
    vec![
        named(backend.name, None, Vec::new(), Some(backend.url)),
        two_lines(status, backend.status_detail.map(|detail| detail.replace('`', ""))),
        backend.checked_at.map_or_else(|| cell("Never"), relative),
        actions,
    ]
}

fn dialog(visit: &Visit) -> Option<Dialog> {
    let project = visit.in_path("project").to_owned();
    let name = visit.query.get("id").unwrap_or_default().to_owned();
    if let Some(AdminKey { admin_key }) = visit.answer() {
        let advice = "The audit log has that you read it.".to_owned();
        return Some(Dialog::new(move || {
            let key = shown_once("Admin key", admin_key, advice);
            view! { <Modal title=name>{key}<Buttons leave="Done" /></Modal> }
        }));
    }

    Some(match visit.param("dialog")? {
        "key" => question_dialog(
            format!("The admin key of {name}"),
            submission!(BackendKey { project: Hidden(project), name: Hidden(name) }),
            "Show the key",
            "Reading it is recorded in the audit log.".into(),
        ),
        "delete" => question_dialog(
            format!("Delete {name}"),
            submission!(DeleteBackend { project: Hidden(project), name: Hidden(name) }),
            "Delete",
            "Beeuni forgets it and its admin key. The service itself is not touched.".into(),
        ),
        "new" => form_dialog(
            "New Backend",
            submission!(CreateBackend { project: Hidden(project), name: Typed, url: Typed, admin_key: Typed }),
            "Create Backend",
            || {
                view! {
                    <Field
                        label="Name"
                        name=field!(CreateBackend.name)
                        hint="Lower-case letters, digits, `-` and `_`."
                        required=true
                        autofocus=true
                    />
                    <Field
                        label="URL"
                        name=field!(CreateBackend.url)
                        placeholder="https://"
                        hint="A GET of it is the probe."
                        required=true
                    />
                    <Field
                        label="Admin key"
                        name=field!(CreateBackend.admin_key)
                        kind="password"
                        hint="It is stored encrypted."
                        required=true
                    />
                }
                .into_any()
            },
        ),
        _ => return None,
    })
}

#[server(prefix = "/fn", endpoint = "backends/create")]
async fn create_backend(project: String, name: String, url: String, admin_key: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.create_backend(&visit.caller, &project, &NewBackend { name, url, admin_key }).await?;
    Ok(after(&paths::section(&project, "backends"), "created"))
}

#[server(prefix = "/fn", endpoint = "backends/delete")]
async fn delete_backend(project: String, name: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.delete_backend(&visit.caller, &project, &name).await?;
    Ok(after(&paths::section(&project, "backends"), "deleted"))
}

#[server(prefix = "/fn", endpoint = "backends/key")]
async fn backend_key(project: String, name: String) -> Result<AdminKey, Fault> {
    let visit = current_visit();
    Ok(visit.service.backend_key(&visit.caller, &project, &name).await?)
}
