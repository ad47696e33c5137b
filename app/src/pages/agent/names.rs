//! The picker of a grant of names. An App's row has the gate's real verdict, and its fix.

use super::draft::{Draft, EditorContext};
use super::editor::Editing;
use super::picker::{Row, RowState, change_mark, picker, settled};
use crate::ui::{Tone, prose};
use api::paths;
use leptos::prelude::*;
use policy::{AgentDenial, Denial, GrantKind, Permission, explain_app_verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Offers {
    /// Each name, with a few words about it. Those are `None` for a granted name that names nothing.
    pub items: Vec<(String, Option<String>)>,
    pub has_more: bool,
}

pub fn name_picker(editing: Editing, kind: GrantKind, offers: Offers) -> AnyView {
    let noun = kind.noun();
    let names = StoredValue::new(offers.items.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>());
    let ending = match (offers.items.is_empty(), offers.has_more) {
        (true, _) => Some(view! { <p class="empty">{format!("No {noun} is found.")}</p> }.into_any()),
        (_, true) => Some(
            view! {
                <p class="picker-note">
                    {format!("There are more {noun}s. Type in the filter and press Enter to search them all.")}
                </p>
            }
            .into_any(),
        ),
        _ => None,
    };
    let offered = offers.items.len();
    let rows = offers.items.into_iter().map(|(name, detail)| row(editing, kind, names, name, detail)).collect_view();
    picker(
        editing,
        kind,
        offered,
        "All includes every one that is added later, with no further review.",
        view! {
            {rows}
            {ending}
        }
        .into_any(),
    )
}

fn row(
    editing: Editing,
    kind: GrantKind,
    offered: StoredValue<Vec<String>>,
    name: String,
    detail: Option<String>,
) -> impl IntoView {
    let exists = detail.is_some();
    let was_ticked = editing.context.read_value().agent.declared.grant(kind).covers(&name);
    let meaning = detail.unwrap_or_else(|| format!("The project has no {} of this name.", kind.noun()));
    let searched = StoredValue::new(format!("{name} {meaning}").to_lowercase());
    let own = StoredValue::new(name.clone());
    let is_ticked = move || editing.draft.read().choice(kind).is_ticked(&own.read_value());
    let is_hidden = move || !searched.read_value().contains(&editing.filter.read().trim().to_lowercase());
    let verdict = move || {
        let context = editing.context.read_value();
        let name = own.read_value();
        let gate = context.surroundings.gate(&name).filter(|_| kind == GrantKind::Apps)?;
        Some(gate.admit(context.access(&editing.declared.read()), &name))
    };
    let state = move || {
        let is_ticked = is_ticked();
        let standing = match verdict() {
            _ if !exists => Some((Tone::Warning, "Doesn't exist")),
            Some(Ok(_)) => Some((Tone::Good, "Gets in")),
            Some(Err(_)) if is_ticked => Some((Tone::Warning, "Stays closed")),
            _ => None,
        };
        let badges = change_mark(was_ticked, is_ticked).into_iter().chain(standing).collect();
        RowState { was_ticked, is_ticked, is_hidden: is_hidden(), badges }
    };
    let tick = move |is_on| {
        editing.update(|_, draft| draft.choice_mut(kind).tick(&own.read_value(), is_on, || offered.get_value()))
    };
    let closed = settled(move || {
        let denial = (is_ticked() && !is_hidden()).then(verdict)??.err()?;
        Some((denial, editing.with(|context, draft| fix(context, draft, &own.read_value(), denial))))
    });
    let why_closed = move || {
        let (denial, fix) = closed.get()?;
        let fix = fix.map(|(label, href)| {
            view! {
                " "
                <a href=href>{label}</a>
            }
        });
        Some(view! { <p class="row-note">{prose(explain_app_verdict(Err(denial)))}{fix}</p> })
    };
    let row = Row { kind, name, meaning, is_fixed: false, state, tick };
    view! {
        {row.view(editing)}
        {why_closed}
    }
}

fn fix(context: &EditorContext, draft: &Draft, app: &str, denial: Denial) -> Option<(&'static str, String)> {
    Some(match denial {
        Denial::AgentLacks(_, AgentDenial::OutsideCeiling) if context.cannot_change_ceiling.is_some() => {
            return None;
        }
        Denial::AgentLacks(_, AgentDenial::OutsideCeiling) => {
            ("Change the ceiling", paths::change_ceiling(&context.project, &context.agent.name))
        }
        Denial::AgentLacks(..) if context.cannot_edit.is_none() => {
            let mut fixed = draft.clone();
            fixed.choice_mut(GrantKind::Permissions).tick(Permission::AppRead.name(), true, Vec::new);
            ("Add it to the draft", context.url("apps", &fixed))
        }
        Denial::Blocked | Denial::NeedsPassword => ("Open its Access", paths::app_access(&context.project, app)),
        _ => return None,
    })
}
