//! What the lists of a person's tokens and of a project's have in common.

use super::change::Change;
use crate::ui::{Buttons, Modal, Tone, badge, expiry, named, shown_once, utc};
use crate::web::{Dialog, Visit};
use api::{IssuedToken, Token};
use leptos::prelude::*;

pub fn token_row(token: Token, state: Option<&'static str>, good_for: AnyView, actions: AnyView) -> Vec<AnyView> {
    let state = token.expired.then_some("Expired").or(state);
    let badges = state.map(|state| badge(Tone::Warning, state)).into_iter().collect();
    let source = if token.made_with.is_some() { " with a personal token, and ends with it" } else { "" };
    vec![
        named(token.name, None, badges, Some(format!("Made {}{source}", utc(token.created_at)))),
        good_for,
        expiry(token.expires_at),
        actions,
    ]
}

pub fn issued_token(visit: &Visit) -> Option<Dialog> {
    let IssuedToken { token, .. } = visit.answer()?;
    let advice = "Copy it now. Beeuni keeps only its hash, and can't show it again.".to_owned();
    Some(Dialog::new(
        || view! { <Modal title="Your new token">{shown_once("Token", token, advice)}<Buttons leave="Done" /></Modal> },
    ))
}

pub async fn revoke(visit: &Visit, tokens: &[Token], change: impl FnOnce(String) -> Change) -> Option<Dialog> {
    let token = tokens.iter().find(|token| Some(token.id.as_str()) == visit.param("id"))?;
    let note = "Whatever uses it is refused from now on. All that was started or made with it ends too.";
    Some(change(token.id.clone()).dialog(visit, format!("Revoke {}", token.name), note, "Revoke").await)
}
