//! Lists that are searched and paged on the server.

use crate::web::current_visit;
use leptos::prelude::*;

/// The start of the name of each field that holds a list's cursor.
pub const CURSOR: &str = "after-";

#[component]
pub fn Search(label: &'static str, #[prop(default = "q")] field: &'static str) -> impl IntoView {
    let mut state = current_visit().page_state();
    let value = state.get(field).map(str::to_owned);
    state.0.retain(|(name, _)| name != field && !name.starts_with(CURSOR));
    view! {
        <form class="search" role="search" data-live>
            {super::hidden_fields(state.0)}
            <input type="search" name=field value=value aria-label=label placeholder=label autocomplete="off" />
        </form>
    }
}

/// A table with its empty and no-match states, and its way to the next page.
#[component]
pub fn Table(
    /// What it lists, in the plural. It also names the field of its cursor.
    of: &'static str,
    /// An empty heading is the column of actions.
    columns: &'static [&'static str],
    rows: Vec<Vec<AnyView>>,
    next: Option<String>,
    #[prop(into)] empty: String,
    /// The field that searches it. If empty, it follows every field.
    #[prop(default = "q")]
    searched_by: &'static str,
) -> impl IntoView {
    let visit = current_visit();
    let cursor = format!("{CURSOR}{of}");
    let content = if rows.is_empty() {
        let message = match visit.query.get(searched_by) {
            _ if visit.query.get(&cursor).is_some() => format!("There are no further {of}."),
            Some(q) => format!("No {of} match “{q}”."),
            None => empty,
        };
        view! { <p class="empty">{crate::ui::prose(&message)}</p> }.into_any()
    } else {
        let heading = |column: &&'static str| match *column {
            "" => view! {
                <th scope="col">
                    <span class="sr-only">"Actions"</span>
                </th>
            }
            .into_any(),
            label => view! { <th scope="col">{label}</th> }.into_any(),
        };
        let row = |cells: Vec<AnyView>| {
            view! {
                <tr>
                    {cells
                        .into_iter()
                        .zip(columns)
                        .map(|(cell, column)| view! { <td data-column=*column>{cell}</td> })
                        .collect_view()}
                </tr>
            }
        };
        view! {
            <table aria-label=of>
                <thead>
                    <tr>{columns.iter().map(heading).collect_view()}</tr>
                </thead>
                <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
            </table>
        }
        .into_any()
    };
    let first = visit.query.get(&cursor).map(|_| {
        view! {
            <a class="button small" href=visit.url_with(&[(&cursor, "")])>
                "First page"
            </a>
        }
    });
    let next = next.map(|next| {
        view! {
            <a class="button small" href=visit.url_with(&[(&cursor, &next)])>
                "Next page"
            </a>
        }
    });
    let pages = (first.is_some() || next.is_some()).then(|| {
        view! {
            <nav class="pages" aria-label=format!("Pages of {of}")>
                {first}
                {next}
            </nav>
        }
    });
    view! {
        <div class="card" id=format!("list-{}", of.replace(' ', "-")) data-region=searched_by>
            {content}
            {pages}
        </div>
    }
    .into_any()
}

/// The first cell of a row: a name, its badges, and a line below.
pub fn named(name: String, href: Option<String>, badges: Vec<AnyView>, below: Option<String>) -> AnyView {
    let name = match href {
        Some(href) => view! {
            <a class="name" href=href>
                {name}
            </a>
        }
        .into_any(),
        None => view! { <span class="name">{name}</span> }.into_any(),
    };
    view! {
        <div class="named">{name}{badges}</div>
        {below.map(|below| view! { <p class="below">{below}</p> })}
    }
    .into_any()
}

pub fn cell(text: impl Into<String>) -> AnyView {
    text.into().into_any()
}

/// A moment as everyone reads it alike.
pub fn utc(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn expiry(expires_at: Option<jiff::Timestamp>) -> AnyView {
    cell(expires_at.map_or("Never".into(), utc))
}

/// A few names, and how many more there are.
pub fn some_of(names: &[String], most: usize) -> String {
    match names.len().saturating_sub(most) {
        _ if names.is_empty() => "None".into(),
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..most].join(", ")),
    }
}

/// "3 minutes ago" or "in 2 days".
pub fn from_now(time: jiff::Timestamp) -> String {
    let seconds = time.as_second() - jiff::Timestamp::now().as_second();
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let amount = units
        .into_iter()
        .find(|(size, _)| seconds.abs() >= *size)
        .map(|(size, unit)| api::count((seconds.abs() / size) as usize, unit));
    match (amount, seconds > 0) {
        (Some(amount), true) => format!("in {amount}"),
        (Some(amount), false) => format!("{amount} ago"),
        (None, true) => "within a minute".into(),
        (None, false) => "just now".into(),
    }
}

/// `from_now`, with the exact time on hover.
pub fn relative(time: jiff::Timestamp) -> AnyView {
    view! {
        <time datetime=time.to_string() title=utc(time)>
            {from_now(time)}
        </time>
    }
    .into_any()
}

/// A cell with a quieter line below its content.
pub fn two_lines(first: AnyView, second: Option<String>) -> AnyView {
    view! { <div>{first}{second.map(|second| view! { <p class="below">{second}</p> })}</div> }.into_any()
}
