//! One connector, opened into its tools or routes.

use super::draft::{Mode, fields};
use super::editor::Editing;
use super::levels::{Level, Offered, wider_ask};
use super::picker::{Badge, settled};
use crate::ui::{Tone, badge, prose};
use api::ToolHint;
use leptos::prelude::*;
use policy::{Bounds, Entry, Grant, GrantKind, Part, Protocol};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct OfferedCalls {
    pub slug: String,
    pub protocol: Protocol,
    pub rows: Vec<OfferedCall>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OfferedCall {
    pub entry: String,
    pub description: String,
    pub hint: Option<ToolHint>,
    /// Its last use or refusal, in words.
    pub used: Option<String>,
}

/// What the rows of one connector share.
#[derive(Clone, Copy)]
struct Opened {
    editing: Editing,
    connectors: StoredValue<Vec<String>>,
    rows: RwSignal<Vec<OfferedCall>>,
    /// These controls do nothing until the WASM runs.
    is_locked: ReadSignal<bool>,
}

impl Opened {
    fn set_level(self, entry: &str, level: Level) {
        let parts = Vec::from_iter(self.rows.read_untracked().iter().map(|row| row.entry.clone()));
        self.editing.update(|_, draft| {
            draft.set_level(entry, level, &Offered { connectors: &self.connectors.read_value(), parts: &parts })
        });
    }
}

/// The form's fields for the entries that have no tick of their own.
pub fn entry_fields(editing: Editing) -> impl IntoView {
    move || {
        let draft = editing.draft.read();
        let [granted, asked] = [GrantKind::Connectors, GrantKind::AskFirst].map(|kind| draft.choice(kind).grant());
        let parts = granted
            .listed()
            .iter()
            .filter(|entry| entry.contains(' '))
            .map(|entry| (fields(GrantKind::Connectors).1, entry.clone()));
        let (mode_field, ask_field) = fields(GrantKind::AskFirst);
        let mode = if asked == Grant::All { Mode::All } else { Mode::Pick };
        let asks =
            asked.listed().iter().map(|entry| (ask_field, entry.clone())).chain([(mode_field, mode.key().into())]);
        parts.chain(asks).map(|(name, value)| view! { <input type="hidden" name=name value=value /> }).collect_view()
    }
}

pub fn ceiling_mark(bounds: &Bounds, entry: &str, is_granted: bool) -> Option<Badge> {
    match bounds.connectors.share_of(entry).next() {
        None if is_granted => Some((Tone::Warning, "Blocked by ceiling")),
        None => Some((Tone::Plain, "Outside ceiling")),
        Some(share) if share != entry => Some((Tone::Plain, "Partly outside ceiling")),
        Some(_) => bounds.calls().asks_all_of(Entry::of(entry)).then_some((Tone::Plain, "Ceiling asks first")),
    }
}

pub fn opened(editing: Editing, connectors: StoredValue<Vec<String>>, offered: OfferedCalls) -> AnyView {
    let OfferedCalls { slug, protocol, rows } = offered;
    let declared = editing.declared.get_untracked();
    let is_open = declared.connectors.parts_of(&slug).any(|part| part != Part::Whole)
        || declared.ask_first.mentions(&slug)
        || protocol == Protocol::Mcp && declared.connectors.covers(&slug) && declared.connectors != Grant::All;
    let read_only =
        Vec::from_iter(rows.iter().filter(|row| row.hint == Some(ToolHint::ReadOnly)).map(|row| row.entry.clone()));
    let (is_locked, set_locked) = signal(true);
    Effect::new(move || set_locked.set(editing.is_locked()));
    let opened = Opened { editing, connectors, rows: RwSignal::new(rows), is_locked };
    let title = format!("{} of {slug}", if protocol == Protocol::Mcp { "Tools" } else { "Routes" });
    let own = slug.clone();
    let allow_read_only = (!read_only.is_empty()).then(|| {
        let allow = move |_| editing.update(|_, draft| draft.set_entries(&own, &read_only, &connectors.read_value()));
        view! {
            <button type="button" class="button small" disabled=is_locked on:click=allow>
                "Allow read-only"
            </button>
        }
    });
    let first = opened.rows.get_untracked();
    let offered = first.len();
    let typed = move || Vec::from_iter(opened.rows.read()[offered..].iter().map(|call| row(opened, call.clone())));
    view! {
        <details class="calls" open=is_open>
            <summary>{title}</summary>
            {Vec::from_iter(first.into_iter().map(|call| row(opened, call)))}
            {typed}
            {adder(opened, slug, protocol, allow_read_only.into_any())}
        </details>
    }
    .into_any()
}

fn row(opened: Opened, call: OfferedCall) -> AnyView {
    let Opened { editing, is_locked, .. } = opened;
    let OfferedCall { entry, description, hint, used } = call;
    let shown = entry.split_once(' ').map_or("Every call", |(_, part)| part).to_owned();
    let saved = Level::of(&editing.context.read_value().agent.declared, &entry);
    let own = StoredValue::new(entry.clone());
    let state = settled(move || {
        let declared = editing.declared.read();
        (Level::of(&declared, &own.read_value()), wider_ask(&declared.ask_first, &own.read_value()))
    });
    let level = move || state.read().0;
    let option = move |(option, label): (Level, &'static str)| {
        let is_barred = move || is_locked.get() || option == Level::Allow && state.read().1.is_some();
        view! {
            <label>
                // They belong to no form, which has the entries instead.
                <input
                    type="radio"
                    form="levels"
                    name=own.get_value()
                    checked=untrack(level) == option
                    prop:checked=move || level() == option
                    disabled=is_barred
                    on:change=move |_| opened.set_level(&own.read_value(), option)
                />
                <span>{label}</span>
            </label>
        }
    };
    let marks = move || {
        let ceiling = ceiling_mark(&editing.context.read_value().bounds, &own.read_value(), level() != Level::Off);
        let wider = state.read().1.as_ref().map(|wider| badge(Tone::Plain, format!("Asks, by {wider}")));
        (wider, ceiling.map(|(tone, label)| badge(tone, label)))
    };
    let hint = hint.map(|hint| {
        if hint == ToolHint::ReadOnly { badge(Tone::Plain, "Read-only") } else { badge(Tone::Danger, "Destructive") }
    });
    view! {
        <div class="call" data-changed=move || level() != saved>
            <div>
                <div class="named">
                    <code>{shown}</code>
                    {hint}
                    {marks}
                    {used.map(|used| view! { <span class="used">{used}</span> })}
                </div>
                {(!description.is_empty()).then(|| view! { <p class="meaning">{description}</p> })}
            </div>
            <fieldset class="segmented" aria-label=entry>
                {Level::ALL.map(option)}
            </fieldset>
        </div>
    }
    .into_any()
}

fn adder(opened: Opened, slug: String, protocol: Protocol, beside: AnyView) -> AnyView {
    let (noun, example) = if protocol == Protocol::Mcp { ("tool", "read_*") } else { ("route", "GET /issues/*") };
    let label = format!("Add a {noun} of {slug}");
    let slug = StoredValue::new(slug);
    let typed = RwSignal::new(String::new());
    let fault = RwSignal::new(None::<String>);
    let add = move || {
        let entry = Entry::tidied(format!("{} {}", slug.read_value(), typed.read_untracked()).into()).into_owned();
        let is_of_its_kind = Entry::of(&entry).part.protocol() == Some(protocol);
        fault.set(
            Entry::of(&entry).fault().or((!is_of_its_kind).then(|| format!("Write a {noun}, such as `{example}`."))),
        );
        if fault.read_untracked().is_some() {
            return;
        }
        if opened.rows.read_untracked().iter().all(|row| row.entry != entry) {
            opened.rows.write().push(OfferedCall { entry: entry.clone(), ..OfferedCall::default() });
        }
        opened.set_level(&entry, Level::Allow);
        typed.set(String::new());
    };
    let on_enter = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" {
            event.prevent_default();
            add();
        }
    };
    view! {
        <div class="call-actions">
            <input
                aria-label=label
                placeholder=format!("Such as {example}")
                autocomplete="off"
                disabled=opened.is_locked
                prop:value=typed
                on:input=move |event| typed.set(event_target_value(&event))
                on:keydown=on_enter
            />
            <button type="button" class="button small" disabled=opened.is_locked on:click=move |_| add()>
                {format!("Add {noun}")}
            </button>
            {beside}
        </div>
        {move || {
            fault
                .get()
                .map(|fault| {
                    view! {
                        <p class="field-error" role="alert">
                            {prose(&fault)}
                        </p>
                    }
                })
        }}
    }
    .into_any()
}
