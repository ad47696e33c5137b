//! Forms that post to their own page. After a failure each field shows what was typed, and the
//! message stands at the field that it is about.

use crate::ui::{FieldName, Submission, problem_notice, prose, textarea_html};
use crate::web::{FUNCTION_FIELD, current_visit};
use leptos::prelude::*;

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
    let typed = sent.all(name).pop().filter(|_| !matches!(kind, "password" | "file" | "secret"));
    let value = typed.unwrap_or(value);
    let id = format!("field-{name}");
    let note = format!("note-{name}");
    let described = note.clone();
    let invalid = error.filter(|_| live.is_none()).map(|_| "true");
    let autofocus = invalid.is_some() || autofocus && visit.problem().is_none_or(|problem| problem.field.is_none());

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

/// A form that is the state of its page: filling it in changes the address, and what the page shows for it.
#[component]
pub fn LiveForm(
    #[prop(optional_no_strip)] problem: Option<api::Problem>,
    #[prop(optional)] hidden: Vec<(&'static str, String)>,
    children: Children,
) -> impl IntoView {
    let state = hidden_fields(current_visit().page_state().0);
    view! {
        <form class="stack" data-live>
            {state}
            {hidden_fields(hidden)}
            <leptos::context::Provider value=Live(problem)>{children()}</leptos::context::Provider>
            <button class="button until-hydrated">"Show the effect"</button>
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
