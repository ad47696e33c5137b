//! The parts of a dialog in which people are picked.

use crate::ui::{Choice, Field, FieldName, Tone, badge};
use crate::web::{Visit, current_visit};
use api::{Candidate, List, Problem, Role};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use leptos::prelude::*;
use policy::ResourceName;

/// A search field, and the lists that follow it.
#[component]
pub fn Finder(children: Children) -> impl IntoView {
    let typed = current_visit().query.get("find").map(str::to_owned);
    view! {
        <input
            type="search"
            name="find"
            value=typed
            aria-label="Find by name"
            placeholder="Find by name"
            autocomplete="off"
            autofocus=current_visit().problem().is_none()
        />
        <div id="choices" class="stack" data-region="find">
            {children()}
        </div>
    }
}

pub fn choices<T>(legend: &'static str, list: List<T>, choice: impl Fn(T) -> AnyView) -> AnyView {
    let note = match (list.items.is_empty(), list.next) {
        (true, _) => Some("None found."),
        (_, next) => next.map(|_| "There are more. Find them by name."),
    };
    view! {
        <fieldset>
            <legend>{legend}</legend>
            <div class="choices">
                {list.items.into_iter().map(choice).collect_view()}
                {note.map(|note| view! { <p class="hint">{note}</p> })}
            </div>
        </fieldset>
    }
    .into_any()
}

/// They are sent as `who`. `kind` is `checkbox` or `radio`.
pub fn people_choices(
    legend: &'static str,
    kind: &'static str,
    candidates: List<Candidate>,
    picked: &[String],
) -> AnyView {
    choices(legend, candidates, |candidate| {
        let (email, group) = split_who(&candidate.who);
        let standing = if candidate.admin { Some("Admin".into()) } else { candidate.role_name };
        let badges = group.into_iter().chain(standing.map(|standing| badge(Tone::Plain, standing))).collect();
        let checked = picked.contains(&candidate.who);
        view! {
            <Choice
                kind=kind
                name="who"
                value=candidate.who
                checked=checked
                label=candidate.name
                detail=email.unwrap_or_default()
                badges=badges
            />
        }
        .into_any()
    })
}

/// Each option is a value, a label and a detail.
pub fn radios(legend: &'static str, name: FieldName, picked: &str, options: Vec<(String, String, String)>) -> AnyView {
    choices(legend, List { items: options, next: None }, |(value, label, detail)| {
        let checked = value == picked;
        view! { <Choice kind="radio" name=name.as_str() value=value checked=checked label=label detail=detail /> }
            .into_any()
    })
}

pub async fn role_options(visit: &Visit) -> Result<Vec<(String, String, String)>, Problem> {
    let all = api::ListQuery { limit: Some(api::ListQuery::MAX_LIMIT), ..Default::default() };
    let mut roles = visit.service.list_roles(&visit.caller, &all).await?.items;
    roles.sort_by_key(|role| (!role.built_in, role.permissions.len()));
    Ok(roles
        .into_iter()
        .map(|Role { key, name, permissions, .. }| (key, name, api::count(permissions.len(), "permission")))
        .collect())
}

/// An email, or for a group its badge.
pub fn split_who(who: &str) -> (Option<String>, Option<AnyView>) {
    let email = ResourceName::parse(who).email().map(str::to_owned);
    let group = email.is_none().then(|| badge(Tone::Plain, "Group"));
    (email, group)
}

/// An email, or "the group Analysts".
pub fn who_in_words(who: &str) -> String {
    match ResourceName::parse(who) {
        ResourceName::Group(name) => format!("the group {name}"),
        ResourceName::User(email) => email,
        _ => who.into(),
    }
}

pub fn expiry_field(name: FieldName, value: String, hint: &'static str) -> AnyView {
    view! { <Field label="Expires (UTC)" name=name kind="datetime-local" value=value hint=hint /> }.into_any()
}

/// As a `datetime-local` field holds it.
pub fn time_value(time: Option<Timestamp>) -> String {
    time.map(|time| time.strftime("%Y-%m-%dT%H:%M").to_string()).unwrap_or_default()
}

pub fn parse_time(field: &str, typed: Option<&str>) -> Result<Option<Timestamp>, Problem> {
    let parse = |typed: &str| typed.parse::<civil::DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
    typed
        .filter(|typed| !typed.is_empty())
        .map(parse)
        .transpose()
        .map_err(|_| Problem::bad_field(field, "That is not a date and time."))
}
