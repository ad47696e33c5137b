//! The island that holds the draft, and the save bar.

use super::draft::{Draft, Subject};
use super::permissions::permission_picker;
use super::summary::summary;
use crate::enhance::{ask_before_leaving, find, show_in_address};
use crate::params::Params;
use crate::ui::prose;
use api::{count, paths};
use leptos::prelude::*;
use policy::{AccessChange, Item};

pub const FILTER_FIELD: &str = "filter";

/// Everything that the parts of the editor share.
#[derive(Clone, Copy)]
pub struct Editing {
    pub subject: StoredValue<Subject>,
    pub draft: RwSignal<Draft>,
    pub filter: RwSignal<String>,
}

impl Editing {
    pub fn with<T>(self, read: impl FnOnce(&Subject, &Draft) -> T) -> T {
        read(&self.subject.read_value(), &self.draft.read())
    }

    pub fn update(self, change: impl FnOnce(&Subject, &mut Draft)) {
        self.draft.update(|draft| change(&self.subject.read_value(), draft));
    }

    fn is_changed(self) -> bool {
        self.with(|subject, draft| draft.is_changed(&subject.agent))
    }

    fn url(self) -> String {
        self.with(|subject, draft| {
            let mut params = Params::default();
            if draft.is_changed(&subject.agent) {
                params = draft.to_params(&subject.agent);
                params.push("base", &subject.base);
            }
            if !self.filter.read().is_empty() {
                params.push(FILTER_FIELD, &self.filter.read());
            }
            params.url(&paths::permissions(&subject.project, &subject.agent.name))
        })
    }
}

#[island]
pub fn AgentEditor(subject: Subject, draft: Draft, filter: String) -> impl IntoView {
    let (base, page) = (subject.base.clone(), paths::permissions(&subject.project, &subject.agent.name));
    let (discard, is_locked) = (page.clone(), subject.cannot_edit.is_some());
    let editing =
        Editing { subject: StoredValue::new(subject), draft: RwSignal::new(draft), filter: RwSignal::new(filter) };
    if cfg!(feature = "hydrate") {
        take_over(editing);
    }
    let is_changed = Memo::new(move |_| editing.is_changed());

    view! {
        <nav class="tabs" aria-label="Agent">
            <a href=move || editing.url() aria-current="page" data-keeps-draft>
                "Beeuni permissions"{move || is_changed.get().then(|| view! { <span class="dot" role="img" aria-label="changed">"•"</span> })}
            </a>
        </nav>
        <form id="grants" class="editor" action=page data-changed=move || is_changed.get()>
            <input type="hidden" name="base" value=base />
            {permission_picker(editing)}
            <section class="card summary" aria-labelledby="summary-title">
                <h2 id="summary-title">"What this agent can do"</h2>
                {move || editing.with(summary)}
            </section>
            {(!is_locked || is_changed.get_untracked()).then(|| view! {
                <section class="save-bar" aria-label="Unsaved change">
                    <p role="status">{move || match is_changed.get() {
                        true => view! { <strong>"Unsaved change"</strong>" "<span>{prose(&editing.with(|subject, draft| in_words(subject.preview(draft))))}</span> }.into_any(),
                        false => view! { <span>"Tick what this agent may do, then review the change."</span> }.into_any(),
                    }}</p>
                    <a class="button quiet" href=discard data-keeps-draft>"Discard"</a>
                    <button class="button primary" name="dialog" value="review">"Review and commit"</button>
                </section>
            })}
        </form>
    }
}

/// Adopts whatever was ticked before the WASM arrived. It is read before hydration resets the
/// controls, and applied after, since hydration must find the page as the server wrote it.
fn take_over(editing: Editing) {
    let early = find("#grants").map(|form| Params::of_form(&form)).unwrap_or_default();
    Effect::new(move || {
        editing.update(|subject, draft| {
            if subject.cannot_edit.is_none() {
                *draft = Draft::from_params(&subject.agent, &early);
            }
        });
        editing.filter.set(early.get(FILTER_FIELD).unwrap_or_default().into());
        ask_before_leaving(move || editing.is_changed());
    });
    if find::<web_sys::Element>("dialog").is_none() {
        Effect::new(move || show_in_address(&editing.url()));
    }
}

fn in_words(change: Option<AccessChange>) -> String {
    let Some(change) = change else {
        return "What the agent can do stays the same.".into();
    };
    let sentence = |verb: &str, items: &[Item]| match items {
        [] => String::new(),
        [one] => format!("{verb} `{}`. ", one.label()),
        [one, two] => format!("{verb} `{}` and `{}`. ", one.label(), two.label()),
        [one, rest @ ..] => format!("{verb} `{}` and {} more. ", one.label(), rest.len()),
    };
    let blocked = (!change.blocked.is_empty())
        .then(|| format!("The ceiling blocks {}.", count(change.blocked.len(), "new permission")));
    sentence("Gains", &change.gains) + &sentence("Loses", &change.losses) + &blocked.unwrap_or_default()
}
