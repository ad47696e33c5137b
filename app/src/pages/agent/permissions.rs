//! The catalogue of permissions, to pick from.

use super::draft::Mode;
use super::editor::Editing;
use super::picker::{Badge, Row, RowState, change_mark, picker, settled};
use crate::ui::Tone;
use leptos::prelude::*;
use policy::{AgentDenial, AgentPermissions, Area, GrantKind, Permission, PermissionSet};

const KIND: GrantKind = GrantKind::Permissions;

/// What every row is drawn from, worked out once a change.
#[derive(Clone, Copy, PartialEq)]
struct Rows {
    saved: PermissionSet,
    ticked: PermissionSet,
    verdicts: AgentPermissions,
    matching: PermissionSet,
}

fn offered() -> PermissionSet {
    PermissionSet::GRANTABLE.without(Permission::Read)
}

pub fn permission_picker(editing: Editing) -> AnyView {
    let rows = Memo::new(move |_| {
        let filter = editing.filter.read().trim().to_lowercase();
        let matches = |permission: &Permission| {
            [permission.name(), permission.meaning(), permission.area().name()]
                .iter()
                .any(|text| text.to_lowercase().contains(&filter))
        };
        editing.with(|context, draft| {
            let ticked = draft.choice(KIND).grant().as_permissions();
            Rows {
                saved: context.agent.declared.permissions.as_permissions().with(Permission::Read),
                ticked: ticked.with(Permission::Read),
                verdicts: AgentPermissions::new(ticked, context.ceiling),
                matching: if filter.is_empty() {
                    PermissionSet::ALL
                } else {
                    PermissionSet::ALL.iter().filter(matches).collect()
                },
            }
        })
    });
    let content = view! {
        {ignored_entries(editing)}
        {Area::all().map(|area| area_rows(editing, rows, area)).collect_view()}
        <p class="empty" hidden=move || !rows.get().matching.is_empty()>
            "No permission matches the filter."
        </p>
    };
    picker(
        editing,
        KIND,
        offered().len(),
        "All includes deleting the project and managing its members, unless the ceiling blocks them.",
        content.into_any(),
    )
}

fn area_rows(editing: Editing, rows: Memo<Rows>, area: Area) -> impl IntoView {
    let all: PermissionSet = area.permissions().collect();
    let row = move |permission: Permission| {
        let row = Row {
            kind: KIND,
            name: permission.name().into(),
            meaning: permission.meaning().into(),
            is_fixed: !offered().contains(permission),
            state: move || row_state(rows.get(), permission),
            tick: move |is_on| {
                editing.update(|_, draft| draft.choice_mut(KIND).tick(permission.name(), is_on, || offered().names()))
            },
        };
        row.view(editing)
    };
    let state = settled(move || rows.with(|rows| ((rows.matching & all).is_empty(), (rows.ticked & all).len())));
    view! {
        <div role="group" aria-label=area.name() hidden=move || state.get().0>
            <p class="area">
                <strong>{area.name()}</strong>
                <span>{move || format!("{} of {}", state.get().1, all.len())}</span>
            </p>
            {area.permissions().map(row).collect_view()}
        </div>
    }
}

fn row_state(rows: Rows, permission: Permission) -> RowState {
    RowState {
        was_ticked: rows.saved.contains(permission),
        is_ticked: rows.ticked.contains(permission),
        is_hidden: !rows.matching.contains(permission),
        badges: badges(rows, permission),
    }
}

fn badges(rows: Rows, permission: Permission) -> Vec<Badge> {
    let is_ticked = rows.ticked.contains(permission);
    let verdict = match rows.verdicts.decide(permission) {
        Ok(()) if permission == Permission::Read => Some((Tone::Plain, "Always held")),
        Ok(()) if !is_ticked => Some((Tone::Plain, "Comes with write")),
        Err(AgentDenial::HumanOnly) => return vec![(Tone::Plain, "People only")],
        Err(AgentDenial::OutsideCeiling) => Some((Tone::Warning, "Blocked by ceiling")),
        Err(AgentDenial::NotDeclared { also_outside_ceiling: true }) => Some((Tone::Plain, "Outside ceiling")),
        _ => None,
    };
    let risk = permission.is_high_risk().then_some((Tone::Danger, "High risk"));
    [change_mark(rows.saved.contains(permission), is_ticked), verdict, risk].into_iter().flatten().collect()
}

/// What the manifest lists in vain. Unticking one takes it out of the file.
fn ignored_entries(editing: Editing) -> Option<impl IntoView> {
    let entries = editing.context.read_value().agent.ignored.clone();
    let row = move |entry: String| {
        let name = StoredValue::new(entry.clone());
        let state = move || {
            let is_kept =
                editing.with(|context, draft| draft.listed_ignored(&context.agent).contains(&name.read_value()));
            let badge = if is_kept { (Tone::Danger, "Ignored") } else { (Tone::Plain, "Removing") };
            RowState { was_ticked: true, is_ticked: is_kept, is_hidden: false, badges: vec![badge] }
        };
        let keep = move |is_on: bool| {
            editing.update(|context, draft| {
                draft.ignored.retain(|other| *other != *name.read_value());
                draft.ignored.extend(is_on.then(|| name.get_value()));
                if is_on && draft.listed_ignored(&context.agent).is_empty() {
                    draft.choice_mut(KIND).mode = Mode::Pick;
                }
            });
        };
        let row = Row {
            kind: KIND,
            name: entry,
            meaning: "It grants nothing. Untick it to remove it.".into(),
            is_fixed: false,
            state,
            tick: keep,
        };
        row.view(editing)
    };
    (!entries.is_empty()).then(|| {
        view! {
            <div role="group" aria-label="Listed, but can't be granted">
                <p class="area">
                    <strong>"Listed, but can't be granted"</strong>
                </p>
                {entries.into_iter().map(row).collect_view()}
            </div>
        }
    })
}
