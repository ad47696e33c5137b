//! The catalogue of permissions, to pick from.

use super::draft::Mode;
use super::editor::Editing;
use super::picker::{Row, change_mark, picker};
use crate::ui::{Tone, badge};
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
        editing.with(|subject, draft| {
            let ticked = draft.choice(KIND).grant().as_permissions();
            Rows {
                saved: subject.agent.declared.permissions.as_permissions().with(Permission::Read),
                ticked: ticked.with(Permission::Read),
                verdicts: AgentPermissions::new(ticked, subject.ceiling),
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
        <p class="empty" hidden=move || !rows.get().matching.is_empty()>"No permission matches the filter."</p>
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
        let is_ticked = move || rows.get().ticked.contains(permission);
        let row = Row {
            kind: KIND,
            name: permission.name().into(),
            meaning: permission.meaning().into(),
            is_fixed: !offered().contains(permission),
            is_ticked,
            is_changed: move || is_ticked() != rows.get().saved.contains(permission),
            is_hidden: move || !rows.get().matching.contains(permission),
            tick: move |is_on| {
                editing.update(|_, draft| draft.choice_mut(KIND).tick(permission.name(), is_on, || offered().names()))
            },
            marks: move || marks(rows.get(), permission),
        };
        row.view(editing)
    };
    view! {
        <div role="group" aria-label=area.name() hidden=move || (rows.get().matching & all).is_empty()>
            <p class="area"><strong>{area.name()}</strong><span>{move || format!("{} of {}", (rows.get().ticked & all).len(), all.len())}</span></p>
            {area.permissions().map(row).collect_view()}
        </div>
    }
}

fn marks(rows: Rows, permission: Permission) -> Vec<AnyView> {
    let is_ticked = rows.ticked.contains(permission);
    let verdict = match rows.verdicts.decide(permission) {
        Ok(()) if permission == Permission::Read => Some((Tone::Plain, "Always held")),
        Ok(()) if !is_ticked => Some((Tone::Plain, "Comes with write")),
        Err(AgentDenial::HumanOnly) => return vec![badge(Tone::Plain, "People only")],
        Err(AgentDenial::OutsideCeiling) => Some((Tone::Warning, "Blocked by ceiling")),
        Err(AgentDenial::NotDeclared { also_outside_ceiling: true }) => Some((Tone::Plain, "Outside ceiling")),
        _ => None,
    };
    let risk = permission.is_high_risk().then_some((Tone::Danger, "High risk"));
    [change_mark(rows.saved.contains(permission), is_ticked), verdict, risk]
        .into_iter()
        .flatten()
        .map(|(tone, label)| badge(tone, label))
        .collect()
}

/// What the manifest lists in vain. Unticking one takes it out of the file.
fn ignored_entries(editing: Editing) -> Option<impl IntoView> {
    let entries = editing.subject.read_value().agent.ignored.clone();
    let row = move |entry: String| {
        let name = StoredValue::new(entry.clone());
        let is_kept =
            move || editing.with(|subject, draft| draft.listed_ignored(&subject.agent).contains(&name.read_value()));
        let keep = move |is_on: bool| {
            editing.update(|subject, draft| {
                draft.ignored.retain(|other| *other != *name.read_value());
                draft.ignored.extend(is_on.then(|| name.get_value()));
                if is_on && draft.listed_ignored(&subject.agent).is_empty() {
                    draft.choice_mut(KIND).mode = Mode::Pick;
                }
            });
        };
        let row = Row {
            kind: KIND,
            name: entry,
            meaning: "It grants nothing. Untick it to remove it.".into(),
            is_fixed: false,
            is_ticked: is_kept,
            is_changed: move || !is_kept(),
            is_hidden: || false,
            tick: keep,
            marks: move || {
                vec![if is_kept() { badge(Tone::Danger, "Ignored") } else { badge(Tone::Plain, "Removing") }]
            },
        };
        row.view(editing)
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
