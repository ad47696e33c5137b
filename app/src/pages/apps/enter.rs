//! The panel's step of a browser's way into an App.

use crate::ui::{Field, FieldName, problem_notice};
use crate::web::{Page, Visit};
use api::{Code, Problem, paths};
use leptos::prelude::*;
use service::Entry;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let state = visit
        .query
        .get("state")
        .ok_or_else(|| {
            Code::BadInput
                .because("This sign-in took too long, or began in another browser. Open the App at its own address.")
        })?
        .to_owned();
    let project = visit.in_path("project").to_owned();
    let app = visit.in_path("app").to_owned();
    let password = visit.posted.get("password").map(|password| (password.into(), visit.from));
    let has_password = password.is_some();
    let mut entry = visit.service.enter_app(&visit.caller, &project, &app, &state, password).await;
    let mut refusal = None;
    if has_password && let Err(problem) = entry {
        refusal = Some(problem);
        entry = visit.service.enter_app(&visit.caller, &project, &app, &state, None).await;
    }
    match entry {
        Ok(Entry::Go(url)) => Ok(Page::Leaving(url)),
        Ok(Entry::NeedsPassword { name }) => Ok(Page::new(name.clone(), move || {
            view! {
                <form method="post" class="card padded stack">
                    <h1>{name}</h1>
                    {refusal.as_ref().map(problem_notice)}
                    <Field
                        label="Password"
                        name=FieldName::of_page("password")
                        kind="password"
                        hint="This App's own password, not that of your account."
                        required=true
                        autofocus=true
                    />
                    <button class="button primary">"Open the App"</button>
                </form>
            }
        })),
        Err(problem) if problem.code == Code::Unauthenticated => {
            Ok(Page::Elsewhere(paths::with_query(paths::LOGIN, [("next", visit.url().as_str())])))
        }
        Err(problem) => Err(problem),
    }
}
