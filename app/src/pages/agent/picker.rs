//! What the pickers of all four grants share: All / Pick / None, the filter, and a row.

use super::draft::{Mode, OFFERED_FIELD, SHOWN_FIELD, fields, shown};
use super::editor::Editing;
use crate::ui::{Tone, badge};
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
    let reason = editing.context.read_value().cannot_edit.clone();
    let mode = move || editing.draft.read().choice(kind).mode;
    let option = move |(option, key, label): (Mode, &'static str, &'static str)| {
        view! {
            <label>
                <input
                    type="radio"
                    name=fields(kind).0
                    value=key
                    disabled=editing.is_locked()
                    checked=untrack(mode) == option
                    prop:checked=move || mode() == option
                    on:change=move |_| editing.update(|_, draft| draft.choice_mut(kind).mode = option)
                />
                <span>{label}</span>
            </label>
        }
    };
    let which = format!("Which {}s", kind.noun());
    let filter = format!("Filter {}s", kind.noun());
    view! {
        <section class="card picker" aria-label=which.clone()>
            <div class="picker-head">
                <fieldset class="segmented">
                    <legend class="sr-only">{which.clone()}</legend>
                    {Mode::ALL.map(option)}
                </fieldset>
                <input type="hidden" name=SHOWN_FIELD value=move || shown(kind, mode()) />
                <input type="hidden" name=OFFERED_FIELD value=offered />
                <input
                    type="search"
                    name=FILTER_FIELD
                    aria-label=filter.clone()
                    placeholder=filter
                    autocomplete="off"
                    value=editing.filter.get_untracked()
                    on:input=move |event| editing.filter.set(event_target_value(&event))
                />
                // Enter presses a form's first button, and in the filter it must search, not review.
                <button class="sr-only" tabindex="-1">
                    "Search"
                </button>
            </div>
            {reason.map(|reason| view! { <p class="picker-note">{reason}</p> })}
            <p class="picker-note" data-tone="warning" hidden=move || mode() != Mode::All>
                {warning_for_all}
            </p>
            {rows}
        </section>
    }
    .into_any()
}

pub type Badge = (Tone, &'static str);

/// All of a row that follows the draft and the filter.
#[derive(PartialEq)]
pub struct RowState {
    pub was_ticked: bool,
    pub is_ticked: bool,
    pub is_hidden: bool,
    pub badges: Vec<Badge>,
}

pub struct Row<State, Tick> {
    pub kind: GrantKind,
    pub name: String,
    pub meaning: String,
    pub is_fixed: bool,
    pub state: State,
    pub tick: Tick,
}

impl<State: Fn() -> RowState + 'static, Tick: Fn(bool) + Send + 'static> Row<State, Tick> {
    pub fn view(self, editing: Editing) -> impl IntoView {
        let Self { kind, name, meaning, is_fixed, state, tick } = self;
        let label = api::excerpt(&name);
        let state = settled(state);
        let is_ticked = move || state.read().is_ticked;
        let badges = move || state.read().badges.iter().map(|&(tone, label)| badge(tone, label)).collect_view();
        let used =
            editing.context.read_value().uses.iter().find(|(used, ..)| *used == name).map(|(_, words, is_unused)| {
                match is_unused {
                    true => badge(Tone::Warning, words),
                    false => view! { <span class="used">{words.clone()}</span> }.into_any(),
                }
            });
        view! {
            <label
                class="row"
                hidden=move || state.read().is_hidden
                data-changed=move || is_ticked() != state.read().was_ticked
            >
                <input
                    type="checkbox"
                    name=fields(kind).1
                    value=name
                    disabled=is_fixed || editing.is_locked()
                    checked=untrack(is_ticked)
                    prop:checked=is_ticked
                    on:change=move |event| tick(event_target_checked(&event))
                />
                <code>{label}</code>
                " "
                <span class="meaning">{meaning}</span>
                <span class="marks">{used}{badges}</span>
            </label>
        }
    }
}

/// Like a memo, but its readers sleep until it differs. A memo wakes each of them to ask, and the rows have hundreds.
pub fn settled<T: PartialEq + Send + Sync + 'static>(find: impl Fn() -> T + 'static) -> ReadSignal<T> {
    let (value, set) = signal(untrack(&find));
    if cfg!(feature = "hydrate") {
        Effect::new(move || {
            let found = find();
            if *value.read_untracked() != found {
                set.set(found);
            }
        });
    }
    value
}

pub fn change_mark(was_ticked: bool, is_ticked: bool) -> Option<Badge> {
    match (was_ticked, is_ticked) {
        (false, true) => Some((Tone::Good, "Adding")),
        (true, false) => Some((Tone::Plain, "Removing")),
        _ => None,
    }
}
