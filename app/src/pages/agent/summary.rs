//! "What this agent can do": each layer of the decision, for the draft as it stands.

use super::draft::Subject;
use super::editor::Editing;
use crate::ui::{Mark, Tone, badge, chips, permission_chips};
use api::{count, paths};
use leptos::prelude::*;
use policy::{Access, CeilingSource, Declared, Grant, GrantKind, Item, PermissionSet};

/// A layer is drawn anew only when what it shows has changed.
pub fn summary(editing: Editing) -> AnyView {
    let Editing { subject, declared, .. } = editing;
    let verdicts = move || subject.read_value().access(&declared.read()).permissions;
    let permissions = Memo::new(move |_| declared.read().permissions.clone());
    let blocked = Memo::new(move |_| verdicts().blocked());
    let effective = Memo::new(move |_| verdicts().effective());
    let reached = Memo::new(move |_| reached(&subject.read_value(), &declared.read()));
    view! {
        {move || declared_layer(&permissions.read())}
        {move || ceiling_layer(&subject.read_value(), blocked.get())}
        {layer("Human-only".into(), None, permission_chips(Mark::None, PermissionSet::ALL - PermissionSet::GRANTABLE))}
        {move || effective_layer(&subject.read_value(), effective.get())}
        {move || reach_layer(reached.get())}
    }
    .into_any()
}

fn effective_layer(subject: &Subject, effective: PermissionSet) -> AnyView {
    let before = subject.agent.effective;
    let marked = (before | effective).iter().map(|permission| {
        let mark = match (before.contains(permission), effective.contains(permission)) {
            (false, _) => Mark::gained(permission.is_high_risk()),
            (_, false) => Mark::Lost,
            _ => Mark::None,
        };
        (mark, permission.name().to_owned())
    });
    let is_off = !subject.access(&subject.agent.declared).enabled;
    let warning = "It is switched off or suspended, and can't start. These apply once it can.";
    let off = is_off.then(|| view! { <p class="warning-text">{warning}</p> });
    let body = view! {
        <p>"People who can run this agent act with these permissions."</p>
        {off}
        {chips(marked)}
    };
    layer("Effective permissions".into(), Some(badge(Tone::Good, effective.len().to_string())), body.into_any())
}

fn layer(title: String, aside: Option<AnyView>, body: AnyView) -> AnyView {
    view! {
        <div class="layer" role="group" aria-label=title.clone()>
            <div class="layer-head">
                <h3>{title.clone()}</h3>
                {aside}
            </div>
            {body}
        </div>
    }
    .into_any()
}

fn declared_layer(grant: &Grant) -> AnyView {
    let permissions = grant.as_permissions();
    let body = match grant {
        Grant::All => view! {
            <p>"Everything that an agent can be granted."</p>
            {chips([(Mark::None, "all".to_owned())])}
        }
        .into_any(),
        Grant::Only(_) => view! {
            <p>"Anything that is not listed is denied."</p>
            {permission_chips(Mark::None, permissions)}
        }
        .into_any(),
    };
    layer("Declared in beeuni.yaml".into(), Some(badge(Tone::Plain, permissions.len().to_string())), body)
}

fn ceiling_layer(subject: &Subject, blocked: PermissionSet) -> AnyView {
    let agent = &subject.agent;
    let blocks =
        if blocked.is_empty() { "no declared permission".into() } else { count(blocked.len(), "declared permission") };
    let (title, text) = match agent.ceiling_source {
        CeilingSource::Default => {
            (agent.ceiling_name.clone(), "No admin has capped this agent, so all that it declares applies.".into())
        }
        CeilingSource::Agent | CeilingSource::Project => {
            (format!("Ceiling: {}", agent.ceiling_name), format!("Set by an admin. It blocks {blocks}."))
        }
    };
    let change = match subject.cannot_change_ceiling.clone() {
        None => view! {
            <a href=paths::change_ceiling(&subject.project, &agent.name) aria-label="Change the ceiling">
                "Change"
            </a>
        }
        .into_any(),
        Some(reason) => view! {
            <button type="button" class="link" aria-disabled="true" aria-description=reason.clone() data-reason=reason>
                "Change"
            </button>
        }
        .into_any(),
    };
    layer(
        title,
        Some(change),
        view! {
            <p>{text}</p>
            {permission_chips(Mark::Blocked, blocked)}
        }
        .into_any(),
    )
}

fn reached(subject: &Subject, declared: &Declared) -> Vec<(Mark, String)> {
    let apps = subject.gates.as_ref().map(|_| GrantKind::Apps);
    let kinds = apps.into_iter().chain([GrantKind::Connectors, GrantKind::Secrets]);
    let saved = subject.access(&subject.agent.declared);
    let access = subject.access(declared);
    let mark = |item: Item| {
        let is_closed = item.kind == GrantKind::Apps
            && subject.gate(&item.name).map_or(!access.reach(item.kind).covers(&item.name), |gate| {
                gate.admit(Access { enabled: true, ..access }, &item.name).is_err()
            });
        let mark = match saved.reach(item.kind).covers(&item.name) {
            _ if is_closed => Mark::Blocked,
            false => Mark::gained(item.is_high_risk()),
            true => Mark::None,
        };
        (mark, item.label())
    };
    kinds.flat_map(|kind| Item::beyond(kind, declared.grant(kind), &Grant::NONE)).map(mark).collect()
}

fn reach_layer(items: Vec<(Mark, String)>) -> AnyView {
    let text = if items.is_empty() {
        "No connector and no secret."
    } else {
        "The ceiling doesn't limit connectors and secrets."
    };
    layer(
        "It also reaches".into(),
        None,
        view! {
            <p>{text}</p>
            {chips(items)}
        }
        .into_any(),
    )
}
