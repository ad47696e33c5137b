//! To the OpenID provider, and back.

use crate::ui::{Tone, own_page};
use crate::web::{Page, Visit, cookie};
use api::{Problem, paths};
use leptos::prelude::*;
use service::{Callback, FLOW_LIFETIME};
use tower_cookies::Cookie;

/// A browser keeps no cookie over 4 kB, and the flow holds this address in hex.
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
    let (url, flow) = visit.service.begin_single_sign_on(next).await?;
    visit.cookies.add(flow_cookie(&visit, flow));
    Ok(Page::Elsewhere(url))
}

pub async fn callback(visit: Visit) -> Result<Page, Problem> {
    let blank = flow_cookie(&visit, String::new());
    let kept = visit.cookies.get(blank.name());
    visit.cookies.remove(blank);
    let error = visit.param("error_description").or(visit.param("error")).unwrap_or("it gave no reason.");
    let callback = Callback {
        sealed_flow: kept.as_ref().map_or("", Cookie::value),
        state: visit.param("state").unwrap_or_default(),
        code: visit.param("code").ok_or(error),
    };
    Ok(match visit.service.finish_single_sign_on(&visit.session, callback).await {
        Ok(next) => Page::Elsewhere(next),
        Err(problem) => super::form(visit, "/".into(), Some((Tone::Danger, problem.message))),
    })
}

fn flow_cookie(visit: &Visit, flow: String) -> Cookie<'static> {
    let is_https = visit.service.public_url().starts_with("https://");
    cookie(if is_https { "__Host-beeuni_flow" } else { "beeuni_flow" }, &flow, FLOW_LIFETIME.as_secs() as i64, is_https)
}
