use crate::ui::{Tone, prose};
use crate::web::current_visit;
use api::paths;
use leptos::prelude::*;

/// The top of a page. Its children are the page's actions.
#[component]
pub fn Heading(
    #[prop(into)] title: String,
    /// Each step's label, and its address if it has a page.
    #[prop(optional)]
    trail: Vec<(String, Option<String>)>,
    #[prop(optional)] badges: Vec<AnyView>,
    #[prop(optional, into)] lead: Option<AnyView>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let step = |(label, href): (String, Option<String>)| match href {
        Some(href) => view! {
            <li>
                <a href=href>{label}</a>
            </li>
        }
        .into_any(),
        None => view! { <li>{label}</li> }.into_any(),
    };
    let here = title.clone();
    let trail = (!trail.is_empty()).then(|| {
        view! {
            <nav class="trail" aria-label="Breadcrumb">
                <ol>{trail.into_iter().map(step).collect_view()}<li aria-current="page">{here}</li></ol>
            </nav>
        }
    });
    view! {
        <div class="heading">
            <div>
                {trail} <div class="title">
                    <h1>{title}</h1>
                    {badges}
                </div> {lead.map(|lead| view! { <p class="lead">{lead}</p> })}
            </div>
            {children.map(|actions| view! { <div class="actions">{actions()}</div> })}
        </div>
    }
    .into_any()
}

pub fn crumb(label: &str, href: Option<String>) -> (String, Option<String>) {
    (label.into(), href)
}

pub fn notice(tone: Tone, content: impl IntoView + 'static) -> AnyView {
    let role = if tone == Tone::Danger { "alert" } else { "status" };
    view! {
        <div class="notice" data-tone=tone.name() role=role>
            {content}
        </div>
    }
    .into_any()
}

/// Text for pasting elsewhere.
pub fn to_copy(label: &'static str, caption: String, text: String) -> AnyView {
    view! {
        <figure class="diff configuration">
            <figcaption>{caption}" A click selects all of it."</figcaption>
            <pre tabindex="0" role="group" aria-label=label>
                {text}
            </pre>
        </figure>
    }
    .into_any()
}

pub fn plain_line(issue: &api::Issue) -> AnyView {
    view! { <span class="muted">{format!("Line {}", issue.line)}</span> }.into_any()
}

/// Issues of a project's manifest, each linked to its line.
pub fn linked_issues(slug: &str, issues: &[api::Issue]) -> AnyView {
    crate::ui::issue_list(issues, |issue| {
        view! { <a href=paths::manifest_line(slug, issue.line)>{format!("Line {}", issue.line)}</a> }.into_any()
    })
}

/// A link that looks like a button. With a reason it is disabled, and says that reason.
#[component]
pub fn Action(
    #[prop(into)] label: String,
    #[prop(into)] href: String,
    #[prop(optional_no_strip)] unless: Option<String>,
    #[prop(default = "button")] class: &'static str,
    /// What it acts on, for those who hear the label without its row.
    #[prop(optional, into)]
    of: Option<String>,
) -> impl IntoView {
    let full_label = of.map(|of| format!("{label} {of}"));
    match unless {
        None => view! {
            <a class=class href=href aria-label=full_label>
                {label}
            </a>
        }
        .into_any(),
        Some(reason) => view! {
            <button
                type="button"
                class=class
                aria-disabled="true"
                aria-label=full_label
                aria-description=reason.clone()
                data-reason=reason
            >
                {label}
            </button>
        }
        .into_any(),
    }
}

/// The actions at the end of a row: each a label, and the fields that open its dialog.
pub fn row_actions(of: &str, unless: Option<String>, actions: &[(&str, &[(&str, &str)])]) -> AnyView {
    let visit = current_visit();
    let action = |(label, fields): &(&str, &[(&str, &str)])| {
        let href = visit.url_with(fields);
        view! { <Action label=*label class="button quiet" href=href of=of unless=unless.clone() /> }
    };
    view! { <div class="actions">{actions.iter().map(action).collect_view()}</div> }.into_any()
}

/// Each tab's label and address, or the reason why it is closed to this viewer.
pub fn tabs(label: &'static str, current: &str, tabs: Vec<(&'static str, String, Option<String>)>) -> AnyView {
    let tab = |(name, href, unless): (&'static str, String, Option<String>)| match unless {
        None => view! {
            <a href=href aria-current=(name == current).then_some("page")>
                {name}
            </a>
        }
        .into_any(),
        Some(reason) => view! {
            <a role="link" tabindex="0" aria-disabled="true" title=reason>
                {name}
            </a>
        }
        .into_any(),
    };
    view! {
        <nav class="tabs" aria-label=label>
            {tabs.into_iter().map(tab).collect_view()}
        </nav>
    }
    .into_any()
}

/// A secret that the page shows this once.
pub fn shown_once(label: &'static str, secret: String, advice: String) -> AnyView {
    view! {
        <div class="field">
            <label for="secret">{label}</label>
            <input id="secret" class="secret" readonly value=secret autofocus data-selects />
            <p class="hint">{advice}</p>
        </div>
    }
    .into_any()
}

/// A browser reads `//host` and `/\host` as another site, and drops tabs and line breaks first.
pub fn own_page(next: Option<String>) -> String {
    let is_own = |next: &String| {
        next.starts_with('/')
            && !next.starts_with("//")
            && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    next.filter(is_own).unwrap_or("/".into())
}

/// Where to go after a change, with the word that says what was done.
pub fn after(path: &str, done: &str) -> String {
    format!("{path}{}done={done}", if path.contains('?') { '&' } else { '?' })
}

pub fn after_commit(path: &str, saved: &api::Saved) -> String {
    match saved.commit.as_deref().filter(|_| saved.changed) {
        Some(commit) => format!("{}&commit={}", after(path, "committed"), api::short_commit(commit)),
        None => after(path, "unchanged"),
    }
}

/// Only fixed sentences, so that no link can put words on the page.
#[component]
pub fn Done() -> impl IntoView {
    let visit = current_visit();
    let commit = visit
        .query
        .get("commit")
        .filter(|commit| commit.len() == 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let message = match visit.query.get("done").filter(|_| visit.posted.0.is_empty())? {
        "committed" => format!("Committed `{}` to `beeuni.yaml`. It applies from now on.", commit?),
        "unchanged" => "Nothing changed, so nothing was committed.".into(),
        "saved" => "Saved. It applies from now on.".into(),
        "created" => "Created.".into(),
        "connected" => "Connected.".into(),
        "deleted" => "Deleted.".into(),
        "proposed" => "Proposed. It applies once it is merged.".into(),
        "merged" => "Merged. It applies from now on.".into(),
        "reviewed" => "Marked as reviewed. Your next visit shows what has changed since.".into(),
        "ordered" => "The runtime has done it.".into(),
        "queued" => "A run is queued.".into(),
        _ => return None,
    };
    Some(notice(Tone::Good, view! { <p>{prose(&message)}</p> }))
}
