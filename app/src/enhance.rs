//! What the WASM adds to every page. Each page works without it.

use leptos::ev;
use leptos::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

#[island]
pub fn Enhancements() -> impl IntoView {
    Effect::new(|| {
        // First, so that the link which Escape follows has the last word.
        note_ways_of_leaving();
        close_dialog_on_escape();
        send_forms_once();
        find::<web_sys::HtmlInputElement>("[data-selects]").inspect(|secret| secret.select());
        crate::live::keep_regions_live();
        ask_before_leaving(|| find::<Element>("[data-holds-draft]").is_some());
        document().body().map(|body| body.set_attribute("data-hydrated", ""));
    });
}

/// Whether the last thing done was to send a form or follow a link that takes the draft along.
static IS_CARRIED_ALONG: AtomicBool = AtomicBool::new(false);

fn note_ways_of_leaving() {
    window_event_listener(ev::submit, |_| IS_CARRIED_ALONG.store(true, Relaxed));
    window_event_listener(ev::click, |event| {
        // A link that has a draft's `base` has the whole draft.
        IS_CARRIED_ALONG.store(closest(&event, "[data-keeps-draft], a[href*='base=']").is_some(), Relaxed);
    });
    window_event_listener(ev::keydown, |_| IS_CARRIED_ALONG.store(false, Relaxed));
}

/// Asks before the page is left while `has_draft`, unless the draft goes along.
pub fn ask_before_leaving(has_draft: impl Fn() -> bool + 'static) {
    window_event_listener(ev::beforeunload, move |event| {
        if untrack(&has_draft) && !IS_CARRIED_ALONG.load(Relaxed) {
            event.prevent_default();
        }
    });
}

/// Puts the page's state into its address, without a new step in the history.
pub fn show_in_address(url: &str) {
    _ = window()
        .history()
        .and_then(|history| history.replace_state_with_url(&wasm_bindgen::JsValue::NULL, "", Some(url)));
}

pub fn find<T: JsCast>(selector: &str) -> Option<T> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

pub fn find_all(selector: &str) -> Vec<Element> {
    let Ok(found) = document().query_selector_all(selector) else {
        return Vec::new();
    };
    (0..found.length()).filter_map(|index| found.item(index)?.dyn_into().ok()).collect()
}

pub fn closest(event: &web_sys::Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

fn close_dialog_on_escape() {
    window_event_listener(ev::keydown, |event| {
        if event.key() == "Escape" {
            find::<HtmlElement>("dialog [data-closes]").inspect(|close| close.click());
        }
    });
}

/// A second click would repeat the change, and replace its answer with an error.
fn send_forms_once() {
    window_event_listener(ev::submit, |event| {
        let Some(form) = closest(&event, "form[method=post]") else { return };
        if form.has_attribute("aria-busy") {
            event.prevent_default();
        }
        _ = form.set_attribute("aria-busy", "true");
    });
    window_event_listener_untyped("pageshow", |_| {
        find_all("form[aria-busy]").iter().for_each(|form| _ = form.remove_attribute("aria-busy"))
    });
}
