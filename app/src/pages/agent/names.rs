//! The picker of a grant of names. An App's row has the gate's real verdict, and its fix.

use super::calls::{OfferedCalls, ceiling_mark, entry_fields, opened};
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
    /// For connectors, one for each of `items`.
    pub calls: Vec<OfferedCalls>,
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
    let mut calls = offers.calls.into_iter();
    let rows = offers
        .items
        .into_iter()
        .map(|(name, detail)| row(editing, kind, names, name, detail, calls.next()))
        .collect_view();
    let entries = (kind == GrantKind::Connectors).then(|| entry_fields(editing));
    picker(
        editing,
        kind,
        offered,
        "All includes every one that is added later, with no further review.",
        view! {
            {rows}
            {entries}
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
    calls: Option<OfferedCalls>,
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
        let name = own.read_value();
        let is_in_part =
            !is_ticked && kind == GrantKind::Connectors && editing.declared.read().connectors.mentions(&name);
        let context = editing.context.read_value();
        let bounds = &context.bounds;
        let ceiling = match kind {
            GrantKind::Connectors => ceiling_mark(bounds, &name, is_ticked || is_in_part),
            GrantKind::Secrets if !bounds.secrets.covers(&name) && is_ticked => {
                Some((Tone::Warning, "Blocked by ceiling"))
            }
            GrantKind::Secrets if !bounds.secrets.covers(&name) => Some((Tone::Plain, "Outside ceiling")),
            _ => None,
        };
        let extent = if is_in_part { Some((Tone::Plain, "In part")) } else { change_mark(was_ticked, is_ticked) };
        let badges = [extent, standing, ceiling].into_iter().flatten().collect();
        RowState { was_ticked, is_ticked, is_hidden: is_hidden(), badges }
    };
    let tick = move |is_on: bool| {
        editing.update(|_, draft| match kind {
            GrantKind::Connectors => draft.set_entries(
                &own.read_value(),
                &Vec::from_iter(is_on.then(|| own.get_value())),
                &offered.read_value(),
            ),
            _ => draft.choice_mut(kind).tick(&own.read_value(), is_on, || offered.get_value()),
        })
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
        {calls.map(|calls| view! { <div hidden=is_hidden>{opened(editing, offered, calls)}</div> })}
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
