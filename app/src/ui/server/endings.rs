//! The tokens, invitations and sessions that end with a change.

use crate::ui::{Tone, badge, notice};
use api::{Ending, EndingKind, paths};
use leptos::prelude::*;

const MOST_SHOWN: usize = 50;

pub fn endings(endings: &[Ending]) -> Option<AnyView> {
    if endings.is_empty() {
        return None;
    }
    let entries = endings.iter().take(MOST_SHOWN).map(entry).collect_view();
    let more = (endings.len() > MOST_SHOWN).then(|| format!("And {} more.", endings.len() - MOST_SHOWN));
    let content = view! {
        <p>
            <strong>{format!("This ends {}.", Ending::counted(endings))}</strong>
        </p>
        <ul class="endings" aria-label="What ends">
            {entries}
        </ul>
        {more.map(|more| view! { <p>{more}</p> })}
    };
    Some(notice(Tone::Warning, content))
}

fn entry(ending: &Ending) -> AnyView {
    let kind = match ending.kind {
        EndingKind::PersonalToken => "Personal token",
        EndingKind::ProjectToken => "Project token",
        EndingKind::Invitation => "Invitation",
        EndingKind::Session => "Session",
    };
    let settings = ending.project.as_deref().filter(|_| ending.kind == EndingKind::ProjectToken).map(paths::settings);
    let is_revoked_itself = crate::web::current_visit().query.get("id") == ending.id.as_deref();
    let advice =
        if ending.for_good { "To keep it, take it over first" } else { "It stops until someone takes it over" };
    let advice = settings.filter(|_| !is_revoked_itself).map(|settings| view! { <a href=settings>{advice}</a> });
    view! {
        <li class="named">
            <span class="name">{ending.name.clone()}</span>
            {badge(Tone::Plain, kind)}
            <span class="muted">{ending.details()}</span>
            {advice}
        </li>
    }
    .into_any()
}
