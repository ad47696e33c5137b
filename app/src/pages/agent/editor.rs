//! The island that holds the draft: the tabs, and the save bar.

use super::draft::{Draft, EditorContext, fields};
use super::names::{Offers, name_picker};
use super::permissions::permission_picker;
use super::picker::FILTER_FIELD;
use super::summary::summary;
use crate::enhance::{ask_before_leaving, find, show_in_address};
use crate::params::Params;
use crate::ui::prose;
use api::{count, count_people};
use leptos::prelude::*;
use policy::{Declared, GrantKind, Item};
use std::time::Duration;

/// Everything that the parts of the editor share.
#[derive(Clone, Copy)]
pub struct Editing {
    pub context: StoredValue<EditorContext>,
    pub draft: RwSignal<Draft>,
    pub declared: Memo<Declared>,
    pub filter: RwSignal<String>,
    /// The draft as an address carries it: just the grants that differ.
    query: Memo<Params>,
}

impl Editing {
    fn new(context: EditorContext, draft: Draft, filter: String) -> Self {
        let context = StoredValue::new(context);
        let draft = RwSignal::new(draft);
        let declared = Memo::new(move |_| draft.read().declared());
        let query = Memo::new(move |_| context.read_value().query(&draft.read()));
        Self { context, draft, declared, filter: RwSignal::new(filter), query }
    }

    pub fn with<T>(self, read: impl FnOnce(&EditorContext, &Draft) -> T) -> T {
        read(&self.context.read_value(), &self.draft.read())
    }

    pub fn update(self, change: impl FnOnce(&EditorContext, &mut Draft)) {
        self.draft.update(|draft| change(&self.context.read_value(), draft));
    }

    pub fn is_locked(self) -> bool {
        self.context.read_value().cannot_edit.is_some()
    }

    fn is_changed(self) -> bool {
        !self.query.read().0.is_empty()
    }
}

fn kind_of(tab: &str) -> Option<GrantKind> {
    GrantKind::ALL.into_iter().find(|kind| fields(*kind).0 == tab)
}

/// `tabs` holds each tab's address and label. A tab that edits no grant brings its content as the child.
#[island]
pub fn AgentEditor(
    context: EditorContext,
    draft: Draft,
    tabs: Vec<(String, String)>,
    tab: String,
    offers: Offers,
    filter: String,
    children: Children,
) -> impl IntoView {
    let kind = kind_of(&tab);
    let page = context.path(&tab);
    let mut carried = draft.to_params(&context.agent, kind);
    carried.push("base", &context.base);
    let discard = page.clone();
    let editing = Editing::new(context, draft, filter);
    if cfg!(feature = "hydrate") {
        take_over(editing, kind);
    }
    let is_changed = Memo::new(move |_| editing.is_changed());
    let picker = kind.map(|kind| {
        let rows = if kind == GrantKind::Permissions {
            permission_picker(editing)
        } else {
            name_picker(editing, kind, offers)
        };
        view! {
            {rows}
            <section class="card summary" aria-labelledby="summary-title">
                <h2 id="summary-title">"What this agent can do"</h2>
                {summary(editing)}
            </section>
        }
    });
    let has_bar = kind.is_some() && !editing.is_locked() || is_changed.get_untracked();

    view! {
        <nav class="tabs" aria-label="Agent">
            {tabs.into_iter().map(|(key, label)| tab_link(editing, key == tab, key, label)).collect_view()}
        </nav>
        <div class="stack" hidden=kind.is_some()>
            {children()}
        </div>
        <form id="grants" class="editor" action=page data-changed=move || is_changed.get()>
            {carried
                .0
                .into_iter()
                .map(|(name, value)| view! { <input type="hidden" name=name value=value /> })
                .collect_view()}
            {picker}
            {has_bar
                .then(|| {
                    view! {
                        <section class="save-bar" aria-label="Unsaved change">
                            <p role="status">
                                {move || match is_changed.get() {
                                    true => {
                                        view! {
                                            <strong>"Unsaved change"</strong>
                                            " "
                                            <span>{prose(&editing.with(in_words))}</span>
                                        }
                                            .into_any()
                                    }
                                    false => {
                                        view! { <span>"Tick what this agent may do, then review the change."</span> }
                                            .into_any()
                                    }
                                }}
                            </p>
                            <a class="button quiet" href=discard data-keeps-draft>
                                "Discard"
                            </a>
                            <button class="button primary" name="dialog" value="review">
                                {editing.context.read_value().review_label()}
                            </button>
                        </section>
                    }
                })}
        </form>
    }
}

fn tab_link(editing: Editing, is_current: bool, key: String, label: String) -> impl IntoView {
    let kind = kind_of(&key);
    let differs = Memo::new(move |_| {
        kind.is_some_and(|kind| {
            GrantKind::ALL.into_iter().any(|own| {
                api::paths::grant_tab(own) == fields(kind).0 && editing.query.read().get(fields(own).0).is_some()
            })
        })
    });
    let path = editing.context.read_value().path(&key);
    view! {
        <a href=move || editing.query.read().url(&path) aria-current=is_current.then_some("page")>
            {label}
            {move || {
                differs
                    .get()
                    .then(|| {
                        view! {
                            <span class="dot" role="img" aria-label="changed">
                                "•"
                            </span>
                        }
                    })
            }}
        </a>
    }
}

/// Adopts whatever was ticked before the WASM arrived. It is read before hydration resets the
/// controls, and applied after, since hydration must find the page as the server wrote it.
fn take_over(editing: Editing, kind: Option<GrantKind>) {
    let early = find("#grants").map(|form| Params::of_form(&form)).unwrap_or_default();
    Effect::new(move || {
        if !editing.is_locked() {
            editing.update(|context, draft| *draft = Draft::from_params(&context.agent, &early));
        }
        editing.filter.set(early.get(FILTER_FIELD).unwrap_or_default().into());
        ask_before_leaving(move || editing.is_changed());
        rehearse(editing);
    });
    if let Some(kind) = kind.filter(|_| find::<web_sys::Element>("dialog").is_none()) {
        let address = Memo::new(move |_| {
            let mut query = editing.query.get();
            let filter = editing.filter.read();
            if !filter.is_empty() {
                query.push(FILTER_FIELD, &filter);
            }
            query.url(&editing.context.read_value().path(fields(kind).0))
        });
        Effect::new(move || {
            address.with(|_| ());
            // Browsers take long over this, so it waits until the change is drawn.
            let show = move || show_in_address(&address.read_untracked());
            request_animation_frame(move || set_timeout(show, Duration::ZERO));
        });
    }
}

/// Browsers compile WASM as it first runs, which would double the first tick's time. So one tick is made and
/// taken back within a frame, before anything is drawn or any input comes between.
fn rehearse(editing: Editing) {
    let kept = StoredValue::new(None);
    request_animation_frame(move || {
        let first_box = find::<web_sys::HtmlElement>("#grants [type=checkbox]:enabled");
        if let Some(first_box) = first_box.filter(|_| !untrack(|| editing.is_changed())) {
            kept.set_value(Some(editing.draft.get_untracked()));
            first_box.click();
        }
    });
    request_animation_frame(move || {
        if let Some(draft) = kept.get_value() {
            // Asking for a size has the page laid out, which readies the fonts too.
            _ = document().body().map(|body| body.offset_height());
            editing.draft.set(draft);
        }
    });
}

fn in_words(context: &EditorContext, draft: &Draft) -> String {
    const NO_CHANGE: &str = "What the agent can do stays the same.";
    let Some(change) = context.preview(draft) else { return NO_CHANGE.into() };
    let declared = draft.declared();
    let is_reached = |declared, item: &Item| context.surroundings.obstacle(context.access(declared), item).is_none();
    let (gains, in_vain): (Vec<_>, Vec<_>) = change.gains.into_iter().partition(|item| is_reached(&declared, item));
    let losses = Vec::from_iter(change.losses.into_iter().filter(|item| is_reached(&context.agent.declared, item)));

    let keeps = Vec::from_iter(change.keeps.iter().map(|entry| Item::new(GrantKind::Connectors, entry)));

    let people = if context.agent.runners > 0 {
        format!(", for {}", count_people(context.agent.runners))
    } else {
        String::new()
    };
    let sentence = |verb: &str, items: &[Item], end: &str| match items {
        [] => String::new(),
        [one] => format!("{verb} `{}`{end}. ", one.label()),
        [one, two] => format!("{verb} `{}` and `{}`{end}. ", one.label(), two.label()),
        [one, rest @ ..] => format!("{verb} `{}` and {} more{end}. ", one.label(), rest.len()),
    };
    let blocked = (!change.blocked.is_empty())
        .then(|| format!("The ceiling blocks {}.", count(change.blocked.len(), "new permission")));
    let words = [
        sentence("Gains", &gains, &people),
        sentence("Loses", &losses, &people),
        sentence("Keeps", &keeps, ""),
        sentence("Lists", &in_vain, ", which it doesn't reach"),
        sentence("The ceiling blocks", &change.blocked_names, ""),
        blocked.unwrap_or_default(),
    ];
    Some(words.concat()).filter(|words| !words.is_empty()).unwrap_or(NO_CHANGE.into())
}
