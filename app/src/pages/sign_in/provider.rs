//! To the OpenID provider, and back.

use crate::ui::{Tone, own_page};
use crate::web::{Flows, Page, Visit};
use api::{Problem, paths};
use leptos::prelude::*;
use service::{Callback, Departure};

/// The flow's cookie holds this address, and a proxy may refuse an answer with 4 kB of headers.
const LONGEST_NEXT: usize = 1_500;

/// A link, since a form may not lead to another origin.
pub fn button(visit: &Visit, next: &str) -> Option<AnyView> {
    let label = format!("Continue with {}", visit.service.provider_name()?);
    let href = paths::with_query(paths::SINGLE_SIGN_ON, (next != "/").then_some(("next", next)));
    Some(
        view! {
            <a class="button primary" href=href>
                {label}
            </a>
        }
        .into_any(),
    )
}

pub async fn begin(visit: Visit) -> Result<Page, Problem> {
    let next = own_page(visit.param("next").filter(|next| next.len() <= LONGEST_NEXT).map(Into::into));
    let Departure { url, state, sealed_flow } = visit.service.begin_single_sign_on(next).await?;
    flows(&visit).begin(&state, &sealed_flow).into_iter().for_each(|cookie| visit.cookies.add(cookie));
    Ok(Page::Elsewhere(url))
}

pub async fn callback(visit: Visit) -> Result<Page, Problem> {
    let state = visit.param("state").unwrap_or_default();
    let (sealed_flow, removals) = flows(&visit).finish(state).unwrap_or_default();
    removals.into_iter().for_each(|cookie| visit.cookies.add(cookie));
    let error = visit.param("error_description").or(visit.param("error")).unwrap_or("it gave no reason.");
    let callback = Callback { sealed_flow: &sealed_flow, state, code: visit.param("code").ok_or(error) };
    Ok(match visit.service.finish_single_sign_on(visit.browser(), callback).await {
        Ok(next) => Page::Elsewhere(next),
        Err(problem) => super::form(visit, "/".into(), Some((Tone::Danger, problem.message))),
    })
}

fn flows(visit: &Visit) -> Flows {
    Flows::new("provider", visit.service.is_behind_https(), visit.cookies.list())
}
