//! Forms that post to their own page. After a failure each field shows what was typed, and the
//! message stands at the field that it is about.

use super::notice;
use crate::ui::Tone;
use crate::ui::{FieldName, Submission, problem_notice, prose, textarea_html};
use crate::web::{FUNCTION_FIELD, current_visit};
use api::Code;
use leptos::prelude::*;

pub const TYPE_IT_AGAIN: &str = "Type it again. Beeuni never sends it back to a page.";

#[component]
pub fn Form(
    sends: Submission,
    #[prop(optional)] action: Option<&'static str>,
    #[prop(optional)] uploads: bool,
    children: Children,
) -> impl IntoView {
    let Submission { endpoint, hidden, with_message } = sends;
    let visit = current_visit();
    let was_sent = visit.posted.get(FUNCTION_FIELD).map_or(uploads, |sent| sent == endpoint);
    // A problem that no field shows stands at the top.
    let problem = visit
        .problem()
        .filter(|problem| was_sent && problem.field.as_deref().is_none_or(|field| !with_message.contains(&field)));
    view! {
        <form method="post" action=action enctype=uploads.then_some("multipart/form-data") class="stack">
            {hidden_fields(std::iter::once((FUNCTION_FIELD, endpoint.to_owned())).chain(hidden))}
            {problem.map(problem_notice)}
            {children()}
        </form>
    }
    .into_any()
}

/// For a page that keeps a form without knowing it, and must not show these again.
pub fn holds_a_secret(field: &str) -> bool {
    matches!(field, "password" | "current_password" | "value" | "admin_key" | "client_secret")
}

pub fn hidden_fields<N: Into<String>>(fields: impl IntoIterator<Item = (N, String)>) -> AnyView {
    fields
        .into_iter()
        .map(|(name, value)| view! { <input type="hidden" name=name.into() value=value /> })
        .collect_view()
        .into_any()
}

#[component]
pub fn Field(
    label: &'static str,
    name: FieldName,
    /// An `<input>` type, `textarea`, or `secret` for several lines that are never shown again.
    #[prop(default = "text")]
    kind: &'static str,
    #[prop(optional)] hint: Option<&'static str>,
    /// Until something is typed.
    #[prop(optional, into)]
    value: String,
    #[prop(optional, into)] placeholder: Option<String>,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] required: bool,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    let name = name.as_str();
    let visit = current_visit();
    let live = use_context::<Live>();
    let (problem, sent) =
        live.as_ref().map_or((visit.problem(), &visit.posted), |live| (live.0.as_ref(), &visit.query));
    let error = problem.filter(|problem| problem.field.as_deref() == Some(name));
    let is_secret = matches!(kind, "password" | "secret");
    debug_assert_eq!(is_secret, holds_a_secret(name), "`holds_a_secret` must know the field `{name}`");
    let typed = sent.all(name).pop().filter(|_| !is_secret && kind != "file");
    // Left empty, it would mean something else than what was sent.
    let is_asked_again = is_secret && !required && problem.is_some() && sent.get(name).is_some();
    let required = required || is_asked_again;
    let hint = if is_asked_again { Some(TYPE_IT_AGAIN) } else { hint };
    let value = typed.unwrap_or(value);
    let id = format!("field-{name}");
    let note = format!("note-{name}");
    let described = note.clone();
    let has_just_failed = error.is_some_and(|problem| visit.note_shown(problem));
    let invalid = has_just_failed.then_some("true");
    let autofocus = has_just_failed || autofocus && visit.problem().is_none();

    let control = match kind {
        "textarea" | "secret" => view! {
            <textarea
                id=id.clone()
                name=name
                rows=if kind == "secret" { 3 } else { 8 }
                autocomplete="off"
                required=required
                spellcheck="false"
                wrap="off"
                placeholder=placeholder
                autofocus=autofocus
                aria-invalid=invalid
                aria-describedby=described
                inner_html=textarea_html(&value)
            ></textarea>
        }
        .into_any(),
        _ => view! {
            <input
                id=id.clone()
                type=kind
                name=name
                value=value
                placeholder=placeholder
                autocomplete=autocomplete
                required=required
                autofocus=autofocus
                aria-invalid=invalid
                aria-describedby=described
            />
        }
        .into_any(),
    };
    let message = match error {
        Some(problem) => Some(
            view! {
                <p class="field-error" role="alert">
                    {prose(&problem.message)}
                </p>
            }
            .into_any(),
        ),
        None => hint.map(|hint| view! { <p class="hint">{prose(hint)}</p> }.into_any()),
    };
    view! {
        <div class="field">
            <label for=id>{label}</label>
            {control}
            <div id=note data-region=live.map(|_| "")>
                {message}
            </div>
        </div>
    }
    .into_any()
}

/// Marks the fields of a `LiveForm`, and holds what is wrong with them.
#[derive(Clone)]
struct Live(Option<api::Problem>);

/// In the address once **Show the effect** has been pressed.
pub const SETTLED: &str = "settled";

/// A form that is the state of its page: filling it in changes the address, and what the page shows for it.
///
/// Until the WASM runs, the effect beside it can't follow. So that effect can be confirmed only while this form is
/// settled, and then it can't be changed.
#[component]
pub fn LiveForm(
    #[prop(optional_no_strip)] problem: Option<api::Problem>,
    /// Whether there is something to confirm.
    has_effect: bool,
    #[prop(optional)] hidden: Vec<(&'static str, String)>,
    children: Children,
) -> impl IntoView {
    let visit = current_visit();
    let state = hidden_fields(visit.page_state().0);
    let is_settled = has_effect && visit.query.get(SETTLED).is_some();
    let way_on = if is_settled {
        let mut unsettled = visit.query.clone();
        unsettled.0.retain(|(name, _)| name != SETTLED);
        view! {
            <a class="button until-hydrated" href=unsettled.url(visit.path())>
                "Change this"
            </a>
        }
        .into_any()
    } else {
        view! {
            <button class="button until-hydrated" name=SETTLED value="yes">
                "Show the effect"
            </button>
        }
        .into_any()
    };
    view! {
        <form class="stack" data-live data-settled=is_settled>
            {state}
            {hidden_fields(hidden)}
            <div class="stack" inert=is_settled>
                <leptos::context::Provider value=Live(problem)>{children()}</leptos::context::Provider>
            </div>
            {way_on}
        </form>
    }
    .into_any()
}

/// A tick or a radio button with its label, in a list of choices.
#[component]
pub fn Choice(
    #[prop(default = "checkbox")] kind: &'static str,
    name: &'static str,
    value: String,
    checked: bool,
    #[prop(optional)] disabled: bool,
    label: String,
    #[prop(optional, into)] detail: String,
    #[prop(optional)] badges: Vec<AnyView>,
) -> impl IntoView {
    view! {
        <label class="choice">
            <input type=kind name=name value=value checked=checked disabled=disabled />
            <span class="choice-label">{label}</span>
            " "
            <span class="muted">{detail}</span>
            {badges}
        </label>
    }
    .into_any()
}

/// A tick that is asked for once a save was refused for what it would take over or delete. It agrees only for the
/// value that the field `about` had then, which is what it sends.
pub fn agreement(name: FieldName, about: FieldName, label: &'static str) -> Option<AnyView> {
    let visit = current_visit();
    visit.problem().filter(|problem| problem.code == Code::InUse)?;
    let value = visit.posted.get(about.as_str())?.to_owned();
    Some(notice(Tone::Warning, view! { <Choice name=name.as_str() value=value checked=false label=label.into() /> }))
}
