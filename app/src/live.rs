//! As someone fills in a `form[data-live]`, fetches the page that it leads to, and swaps in each `[data-region]`.
//! A region that names a field follows that field alone.

use crate::enhance::{closest, find, find_all, show_in_address};
use crate::params::Params;
use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, HtmlFormElement, HtmlInputElement};

const PAUSE_IN_TYPING: Duration = Duration::from_millis(60);
const RETRY_EVERY: Duration = Duration::from_secs(2);
const BUSY_REGIONS: &str = "[data-region][aria-busy]";

/// Counts the inputs, so that only the answer to the last is shown.
static LATEST: AtomicU32 = AtomicU32::new(0);
/// Enter was pressed while the effect was on its way.
static WANTS_TO_CONFIRM: AtomicBool = AtomicBool::new(false);

pub fn keep_regions_live() {
    window_event_listener(ev::input, |event| {
        if let (Some(form), Some(field)) = (closest(&event, "form[data-live]"), closest(&event, "[name]")) {
            refresh(form.unchecked_into(), &field.get_attribute("name").unwrap_or_default());
        }
    });
    window_event_listener(ev::keydown, |event| {
        if event.key() == "Enter"
            && !event.is_composing()
            && closest(&event, "[data-live]:has(~ #effect) input").is_some()
        {
            event.prevent_default();
            if closest(&event, "[type=search]").is_none() {
                confirm();
            }
        }
    });
    find::<Element>("[data-settled] > [inert]").inspect(|fields| _ = fields.remove_attribute("inert"));
    // Whatever was typed or ticked before the WASM arrived.
    for field in find_all("form[data-live] input") {
        let input: &HtmlInputElement = field.unchecked_ref();
        if (input.checked() != input.default_checked() || input.value() != input.default_value())
            && let Some(form) = input.form()
        {
            refresh(form, &input.name());
        }
    }
}

fn confirm() {
    WANTS_TO_CONFIRM.store(find::<Element>("#effect[aria-busy]").is_some(), Relaxed);
    find::<HtmlElement>("#effect .buttons button:enabled").inspect(|button| button.click());
}

fn refresh(form: HtmlFormElement, field: &str) {
    WANTS_TO_CONFIRM.store(false, Relaxed);
    let follows_field = |region: &Element| {
        region.get_attribute("data-region").is_some_and(|follows| follows.is_empty() || follows == field)
    };
    for region in find_all("[data-region]").into_iter().filter(follows_field) {
        _ = region.set_attribute("aria-busy", "true");
    }
    // A busy region shows the old answer, so nothing in it may be confirmed.
    find_all(&format!("{BUSY_REGIONS} button")).iter().for_each(|button| _ = button.set_attribute("disabled", ""));
    fetch_after(PAUSE_IN_TYPING, form, LATEST.fetch_add(1, Relaxed) + 1);
}

fn fetch_after(delay: Duration, form: HtmlFormElement, input: u32) {
    let is_latest = move || LATEST.load(Relaxed) == input;
    let fetch = async move {
        if !is_latest() {
            return;
        }
        let url = Params::of_form(&form).url(&window().location().pathname().unwrap_or_default());
        let html = async { gloo_net::http::Request::get(&url).send().await?.text().await }.await;
        if !is_latest() {
            return;
        }
        match html {
            Ok(html) => _ = swap_in(&html, &url, &form),
            Err(_) => {
                WANTS_TO_CONFIRM.store(false, Relaxed);
                say_unreachable(&form);
                fetch_after(RETRY_EVERY, form, input);
            }
        }
    };
    set_timeout(|| spawn_local(fetch), delay);
}

fn swap_in(html: &str, url: &str, form: &HtmlFormElement) -> Option<()> {
    find::<Element>("#unreachable").inspect(|notice| notice.remove());
    let effect_in_words = || find::<Element>("#effect")?.text_content();
    let seen = effect_in_words();
    let page = web_sys::DomParser::new().ok()?.parse_from_string(html, web_sys::SupportedType::TextHtml).ok()?;
    for region in find_all(BUSY_REGIONS) {
        match page.get_element_by_id(&region.id()) {
            Some(fresh) => region.replace_with_with_node_1(&fresh).ok()?,
            // The answer is another page, such as the sign-in.
            None => return form.submit().ok(),
        }
    }
    show_in_address(url);
    // An effect that they haven't seen yet takes a second Enter.
    if WANTS_TO_CONFIRM.swap(false, Relaxed) && effect_in_words() == seen {
        confirm();
    }
    Some(())
}

fn say_unreachable(form: &HtmlFormElement) {
    const NOTICE: &str = r#"<div id="unreachable" class="notice" data-tone="warning" role="alert">
        <p>Beeuni can't be reached, so what is dimmed is out of date. Trying again…</p></div>"#;
    if find::<Element>("#unreachable").is_none() {
        let above = find::<Element>("#effect").unwrap_or_else(|| form.clone().into());
        _ = above.insert_adjacent_html(if above.id() == "effect" { "afterbegin" } else { "afterend" }, NOTICE);
        find::<Element>("#unreachable").inspect(|notice| notice.scroll_into_view_with_bool(false));
    }
}
