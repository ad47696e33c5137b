//! All / Pick / None over the catalogue of permissions.

use super::draft::{Draft, MODE_FIELD, Mode, PICK_FIELD, SHOWN_FIELD};
use super::editor::{Editing, FILTER_FIELD};
use crate::ui::{Tone, badge};
use leptos::prelude::*;
use policy::{AgentDenial, AgentPermissions, Area, Permission, PermissionSet};

/// What every row is drawn from, worked out once a change.
#[derive(Clone, Copy, PartialEq)]
struct Rows {
    saved: PermissionSet,
    ticked: PermissionSet,
    verdicts: AgentPermissions,
    matching: PermissionSet,
}

pub fn permission_picker(editing: Editing) -> AnyView {
    let rows = Memo::new(move |_| {
        let filter = editing.filter.read().trim().to_lowercase();
        let matches = |permission: &Permission| {
            [permission.name(), permission.meaning(), permission.area().name()]
                .iter()
                .any(|text| text.to_lowercase().contains(&filter))
        };
        editing.with(|subject, draft| Rows {
            saved: Draft::of(&subject.agent).permissions().with(Permission::Read),
            ticked: draft.permissions().with(Permission::Read),
            verdicts: AgentPermissions::new(draft.permissions(), subject.ceiling),
            matching: if filter.is_empty() {
                PermissionSet::ALL
            } else {
                PermissionSet::ALL.iter().filter(matches).collect()
            },
        })
    });
    let reason = editing.subject.read_value().cannot_edit.clone();
    let is_locked = reason.is_some();
    let mode = move || editing.draft.read().mode;
    let option = move |(option, key, label): (Mode, &'static str, &'static str)| {
        view! {
            <label>
                <input type="radio" name=MODE_FIELD value=key disabled=is_locked checked=untrack(mode) == option prop:checked=move || mode() == option
                    on:change=move |_| editing.update(|_, draft| draft.mode = option) />
                <span>{label}</span>
            </label>
        }
    };
    view! {
        <section class="card picker" aria-label="Permissions">
            <div class="picker-head">
                <fieldset class="segmented"><legend class="sr-only">"Which permissions"</legend>{Mode::ALL.map(option)}</fieldset>
                <input type="hidden" name=SHOWN_FIELD value=move || mode().key() />
                <input type="search" name=FILTER_FIELD aria-label="Filter permissions" placeholder="Filter permissions" autocomplete="off"
                    value=editing.filter.get_untracked() on:input=move |event| editing.filter.set(event_target_value(&event))
                    on:keydown=|event| if event.key() == "Enter" { event.prevent_default() } />
            </div>
            {reason.map(|reason| view! { <p class="picker-note">{reason}</p> })}
            <p class="picker-note" data-tone="warning" hidden=move || mode() != Mode::All>
                "All includes deleting the project and managing its members, unless the ceiling blocks them."
            </p>
            {ignored_entries(editing, is_locked)}
            {Area::all().map(|area| area_rows(editing, rows, area, is_locked)).collect_view()}
            <p class="empty" hidden=move || !rows.get().matching.is_empty()>"No permission matches the filter."</p>
        </section>
    }
    .into_any()
}

fn area_rows(editing: Editing, rows: Memo<Rows>, area: Area, is_locked: bool) -> impl IntoView {
    let all: PermissionSet = area.permissions().collect();
    view! {
        <div role="group" aria-label=area.name() hidden=move || (rows.get().matching & all).is_empty()>
            <p class="area"><strong>{area.name()}</strong><span>{move || format!("{} of {}", (rows.get().ticked & all).len(), all.len())}</span></p>
            {area.permissions().map(|permission| row(editing, rows, permission, is_locked)).collect_view()}
        </div>
    }
}

fn row(editing: Editing, rows: Memo<Rows>, permission: Permission, is_locked: bool) -> impl IntoView {
    let is_ticked = move || rows.get().ticked.contains(permission);
    let is_fixed = permission == Permission::Read || permission.is_human_only();
    view! {
        <label class="row" hidden=move || !rows.get().matching.contains(permission) data-changed=move || is_ticked() != rows.get().saved.contains(permission)>
            <input type="checkbox" name=PICK_FIELD value=permission.name() disabled=is_locked || is_fixed checked=untrack(is_ticked) prop:checked=is_ticked
                on:change=move |event| editing.update(|subject, draft| draft.tick(permission, event_target_checked(&event), &subject.agent)) />
            <code>{permission.name()}</code>" "
            <span class="meaning">{permission.meaning()}</span>
            <span class="marks">{move || marks(rows.get(), permission)}</span>
        </label>
    }
}

fn marks(rows: Rows, permission: Permission) -> Vec<AnyView> {
    let is_ticked = rows.ticked.contains(permission);
    let change = match (rows.saved.contains(permission), is_ticked) {
        (false, true) => Some((Tone::Good, "Adding")),
        (true, false) => Some((Tone::Plain, "Removing")),
        _ => None,
    };
    let verdict = match rows.verdicts.decide(permission) {
        Ok(()) if permission == Permission::Read => Some((Tone::Plain, "Always held")),
        Ok(()) if !is_ticked => Some((Tone::Plain, "Comes with write")),
        Err(AgentDenial::HumanOnly) => return vec![badge(Tone::Plain, "People only")],
        Err(AgentDenial::OutsideCeiling) => Some((Tone::Warning, "Blocked by ceiling")),
        Err(AgentDenial::NotDeclared { also_outside_ceiling: true }) => Some((Tone::Plain, "Outside ceiling")),
        _ => None,
    };
    let risk = permission.is_high_risk().then_some((Tone::Danger, "High risk"));
    [change, verdict, risk].into_iter().flatten().map(|(tone, label)| badge(tone, label)).collect()
}

/// What the manifest lists in vain. Unticking one takes it out of the file.
fn ignored_entries(editing: Editing, is_locked: bool) -> Option<impl IntoView> {
    let entries = editing.subject.read_value().agent.ignored.clone();
    let row = move |entry: String| {
        let name = StoredValue::new(entry.clone());
        let is_kept =
            move || editing.with(|subject, draft| draft.listed_ignored(&subject.agent).contains(&name.read_value()));
        let keep = move |is_on: bool| {
            editing.update(|subject, draft| {
                let stays =
                    |other: &&String| if **other == *name.read_value() { is_on } else { draft.ignored.contains(other) };
                draft.ignored = subject.agent.ignored.iter().filter(stays).cloned().collect();
                if is_on && draft.listed_ignored(&subject.agent).is_empty() {
                    draft.mode = Mode::Pick;
                }
            });
        };
        view! {
            <label class="row" data-changed=move || !is_kept()>
                <input type="checkbox" name=PICK_FIELD value=entry.clone() disabled=is_locked checked=untrack(is_kept) prop:checked=is_kept
                    on:change=move |event| keep(event_target_checked(&event)) />
                <code>{api::excerpt(&entry)}</code>" "
                <span class="meaning">"It grants nothing. Untick it to remove it."</span>
                <span class="marks">{move || if is_kept() { badge(Tone::Danger, "Ignored") } else { badge(Tone::Plain, "Removing") }}</span>
            </label>
        }
    };
    (!entries.is_empty()).then(|| {
        view! {
            <div role="group" aria-label="Listed, but can't be granted">
                <p class="area"><strong>"Listed, but can't be granted"</strong></p>
                {entries.into_iter().map(row).collect_view()}
            </div>
        }
    })
}
