//! "What this agent can do": each layer of the decision, for the draft as it stands.

use super::draft::EditorContext;
use super::editor::Editing;
use super::reach::Reach;
use crate::ui::{Mark, Tone, badge, chips, permission_chips, prose};
use api::{count, in_a_row, paths};
use leptos::prelude::*;
use policy::{CeilingSource, Grant, GrantKind, Permission, PermissionSet};

/// A layer is drawn anew only when what it shows has changed.
pub fn summary(editing: Editing) -> AnyView {
    let Editing { context, declared, .. } = editing;
    let verdicts = move || context.read_value().access(&declared.read()).permissions;
    let permissions = Memo::new(move |_| declared.read().permissions.clone());
    let blocked = Memo::new(move |_| verdicts().blocked());
    let effective = Memo::new(move |_| verdicts().effective());
    let reach = Memo::new(move |_| Reach::of(&context.read_value(), &declared.read()));
    view! {
        {move || declared_layer(&permissions.read())}
        {move || ceiling_layer(&context.read_value(), blocked.get())}
        {layer("Human-only".into(), None, permission_chips(Mark::None, PermissionSet::ALL - PermissionSet::GRANTABLE))}
        {move || effective_layer(&context.read_value(), effective.get())}
        {move || reach_layers(&context.read_value(), reach.get())}
        {runtime_layer(&context.read_value())}
    }
    .into_any()
}

fn effective_layer(context: &EditorContext, effective: PermissionSet) -> AnyView {
    let before = context.agent.effective;
    let is_idle = |permission: &Permission| permission.is_about_apps() && !context.surroundings.has_apps_on;
    let idle: PermissionSet = effective.iter().filter(is_idle).collect();
    let marked = ((before | effective) - idle).iter().map(|permission| {
        let mark = match (before.contains(permission), effective.contains(permission)) {
            (false, _) => Mark::gained(permission.is_high_risk()),
            (_, false) => Mark::Lost,
            _ => Mark::None,
        };
        (mark, permission.name().to_owned())
    });
    let is_off = !context.access(&context.agent.declared).enabled;
    let warning = "It is switched off or suspended, and can't start. These apply once it can.";
    let off = is_off.then(|| view! { <p class="warning-text">{warning}</p> });
    let without_apps = (!idle.is_empty()).then(|| {
        view! {
            <p>"These do nothing while the project has Apps off."</p>
            {permission_chips(Mark::Blocked, idle)}
        }
    });
    let body = view! {
        <p>"People who can run this agent act with these permissions."</p>
        {off}
        {chips(marked)}
        {without_apps}
    };
    layer(
        "Effective permissions".into(),
        Some(badge(Tone::Good, (effective - idle).len().to_string())),
        body.into_any(),
    )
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

fn ceiling_layer(context: &EditorContext, blocked: PermissionSet) -> AnyView {
    let agent = &context.agent;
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
    let change = match context.cannot_change_ceiling.clone() {
        None => view! {
            <a href=paths::change_ceiling(&context.project, &agent.name) aria-label="Change the ceiling">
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

fn reach_layers(context: &EditorContext, Reach { reached, unreached, asking }: Reach) -> AnyView {
    const MOST_SHOWN: usize = 100;
    let and_more =
        |count: usize| (count > MOST_SHOWN).then(|| view! { <p>{format!("And {} more.", count - MOST_SHOWN)}</p> });
    let text = if reached.is_empty() {
        "Nothing else."
    } else {
        if context.bounds == *policy::Bounds::open() {
            "Its ceiling doesn't limit connectors and secrets."
        } else {
            "As far as its ceiling allows."
        }
    };
    let hidden =
        context.surroundings.hidden.iter().filter(|kind| **kind != GrantKind::Apps || context.surroundings.has_apps_on);
    let hidden: Vec<_> = hidden.map(|kind| format!("{}s", kind.noun())).collect();
    let hidden = (!hidden.is_empty()).then(|| format!(" Your role can't see which {} exist.", in_a_row(&hidden)));
    let more = and_more(reached.len());
    let body = view! {
        <p>{text}{hidden}</p>
        {chips(reached.into_iter().take(MOST_SHOWN))}
        {more}
    };

    let line =
        |(label, why): (String, &'static str)| view! { <li>{chips([(Mark::Blocked, label)])}<p>{prose(why)}</p></li> };
    let asking = (!asking.is_empty()).then(|| {
        let body = view! {
            <p>"These are refused without a person's approval."</p>
            {chips(asking.into_iter().take(MOST_SHOWN).map(|entry| (Mark::None, entry)))}
        };
        layer("Asks first".into(), None, body.into_any())
    });
    let in_vain = (!unreached.is_empty()).then(|| {
        let more = and_more(unreached.len());
        let lines = unreached.into_iter().take(MOST_SHOWN).map(line).collect_view();
        layer(
            "Listed, but not reached".into(),
            None,
            view! {
                <ul class="unreached">{lines}</ul>
                {more}
            }
            .into_any(),
        )
    });
    view! {
        {layer("It also reaches".into(), None, body.into_any())}
        {asking}
        {in_vain}
    }
    .into_any()
}

fn runtime_layer(context: &EditorContext) -> Option<AnyView> {
    let keys = Some(&context.agent.runtime_keys).filter(|keys| !keys.is_empty())?;
    let body = view! {
        <p>"These keys are its runtime's. Beeuni doesn't enforce them."</p>
        {chips(keys.iter().map(|key| (Mark::None, key.clone())))}
    };
    Some(layer("Other keys".into(), None, body.into_any()))
}
