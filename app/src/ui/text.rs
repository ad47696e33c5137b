use api::Issue;
use leptos::prelude::*;

/// A message, with what it puts between backticks set as code.
pub fn prose(message: &str) -> AnyView {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => view! { <span>{part.to_owned()}</span> }.into_any(),
        _ => view! { <code>{part.to_owned()}</code> }.into_any(),
    };
    message.split('`').enumerate().filter(|(_, part)| !part.is_empty()).map(part).collect_view().into_any()
}

/// Text for the inside of a `<textarea>`, which Leptos doesn't escape. A browser drops a first
/// line break there, so one is added.
pub fn textarea_html(text: &str) -> String {
    format!("\n{}", text.replace('&', "&amp;").replace('<', "&lt;"))
}

pub fn severity_badge(issue: &Issue) -> AnyView {
    match issue.is_error() {
        true => super::badge(super::Tone::Danger, "Error"),
        false => super::badge(super::Tone::Warning, "Warning"),
    }
}

/// `position` makes the "Line 12" of each issue.
pub fn issue_list(issues: &[Issue], position: impl Fn(&Issue) -> AnyView) -> AnyView {
    const SHOWN: usize = 50;
    let item =
        |issue: &Issue| view! { <li>{severity_badge(issue)}{position(issue)}<p>{prose(&issue.message)}</p></li> };
    let more = issues.len().checked_sub(SHOWN + 1).map(|more| {
        view! {
            <li>
                <p class="muted">{format!("And {} more.", more + 1)}</p>
            </li>
        }
    });
    view! { <ul class="issues">{issues.iter().take(SHOWN).map(item).collect_view()}{more}</ul> }.into_any()
}
