//! What the pickers of all four grants share: All / Pick / None, the filter, and a row.

use super::draft::{Mode, OFFERED_FIELD, SHOWN_FIELD, fields, shown};
use super::editor::Editing;
use leptos::prelude::*;
use policy::GrantKind;

pub const FILTER_FIELD: &str = "filter";

/// `offered` counts the ticks that can be changed.
pub fn picker(
    editing: Editing,
    kind: GrantKind,
    offered: usize,
    warning_for_all: &'static str,
    rows: AnyView,
) -> AnyView {
    let reason = editing.subject.read_value().cannot_edit.clone();
    let mode = move || editing.draft.read().choice(kind).mode;
    let option = move |(option, key, label): (Mode, &'static str, &'static str)| {
        view! {
            <label>
                <input type="radio" name=fields(kind).0 value=key disabled=editing.is_locked() checked=untrack(mode) == option prop:checked=move || mode() == option
                    on:change=move |_| editing.update(|_, draft| draft.choice_mut(kind).mode = option) />
                <span>{label}</span>
            </label>
        }
    };
    let (which, filter) = (format!("Which {}s", kind.noun()), format!("Filter {}s", kind.noun()));
    view! {
        <section class="card picker" aria-label=which.clone()>
            <div class="picker-head">
                <fieldset class="segmented"><legend class="sr-only">{which.clone()}</legend>{Mode::ALL.map(option)}</fieldset>
                <input type="hidden" name=SHOWN_FIELD value=move || shown(kind, mode()) />
                <input type="hidden" name=OFFERED_FIELD value=offered />
                <input type="search" name=FILTER_FIELD aria-label=filter.clone() placeholder=filter autocomplete="off"
                    value=editing.filter.get_untracked() on:input=move |event| editing.filter.set(event_target_value(&event)) />
                // Enter presses a form's first button, and in the filter it must search, not review.
                <button class="sr-only" tabindex="-1">"Search"</button>
            </div>
            {reason.map(|reason| view! { <p class="picker-note">{reason}</p> })}
            <p class="picker-note" data-tone="warning" hidden=move || mode() != Mode::All>{warning_for_all}</p>
            {rows}
        </section>
    }
    .into_any()
}

pub struct Row<Ticked, Changed, Hidden, Tick, Marks> {
    pub kind: GrantKind,
    pub name: String,
    pub meaning: String,
    pub is_fixed: bool,
    pub is_ticked: Ticked,
    pub is_changed: Changed,
    pub is_hidden: Hidden,
    pub tick: Tick,
    pub marks: Marks,
}

impl<Ticked, Changed, Hidden, Tick, Marks> Row<Ticked, Changed, Hidden, Tick, Marks>
where
    Ticked: Fn() -> bool + Copy + Send + 'static,
    Changed: Fn() -> bool + Send + 'static,
    Hidden: Fn() -> bool + Send + 'static,
    Tick: Fn(bool) + Send + 'static,
    Marks: Fn() -> Vec<AnyView> + Send + 'static,
{
    pub fn view(self, editing: Editing) -> impl IntoView {
        let Self { kind, name, meaning, is_fixed, is_ticked, is_changed, is_hidden, tick, marks } = self;
        let label = api::excerpt(&name);
        let used =
            editing.subject.read_value().uses.iter().find(|(used, ..)| *used == name).map(|(_, words, is_unused)| {
                match is_unused {
                    true => crate::ui::badge(crate::ui::Tone::Warning, words),
                    false => view! { <span class="used">{words.clone()}</span> }.into_any(),
                }
            });
        view! {
            <label class="row" hidden=is_hidden data-changed=is_changed>
                <input type="checkbox" name=fields(kind).1 value=name disabled=is_fixed || editing.is_locked() checked=untrack(is_ticked) prop:checked=is_ticked
                    on:change=move |event| tick(event_target_checked(&event)) />
                <code>{label}</code>" "<span class="meaning">{meaning}</span><span class="marks">{used}{marks}</span>
            </label>
        }
    }
}

pub fn change_mark(was_ticked: bool, is_ticked: bool) -> Option<(crate::ui::Tone, &'static str)> {
    match (was_ticked, is_ticked) {
        (false, true) => Some((crate::ui::Tone::Good, "Adding")),
        (true, false) => Some((crate::ui::Tone::Plain, "Removing")),
        _ => None,
    }
}
