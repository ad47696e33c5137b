//! Lists that are searched and paged on the server.

use crate::web::current_visit;
use leptos::prelude::*;

#[component]
pub fn Search(label: &'static str) -> impl IntoView {
    let value = current_visit().query.get("q").map(str::to_owned);
    view! {
        <form class="search" role="search" data-live>
            <input type="search" name="q" value=value aria-label=label placeholder=label autocomplete="off" />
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
) -> impl IntoView {
    let visit = current_visit();
    let content = if rows.is_empty() {
        let message = visit.query.get("q").map_or(empty, |q| format!("No {of} match “{q}”."));
        view! { <p class="empty">{crate::ui::prose(&message)}</p> }.into_any()
    } else {
        let heading = |column: &&'static str| match *column {
            "" => view! { <th scope="col"><span class="sr-only">"Actions"</span></th> }.into_any(),
            label => view! { <th scope="col">{label}</th> }.into_any(),
        };
        let row = |cells: Vec<AnyView>| view! { <tr>{cells.into_iter().zip(columns).map(|(cell, column)| view! { <td data-column=*column>{cell}</td> }).collect_view()}</tr> };
        view! {
            <table aria-label=of>
                <thead><tr>{columns.iter().map(heading).collect_view()}</tr></thead>
                <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
            </table>
        }
        .into_any()
    };
    let first = visit
        .query
        .get(of)
        .map(|_| view! { <a class="button small" href=visit.url_with(&[(of, "")])>"First page"</a> });
    let next = next.map(|next| view! { <a class="button small" href=visit.url_with(&[(of, &next)])>"Next page"</a> });
    let pages = (first.is_some() || next.is_some())
        .then(|| view! { <nav class="pages" aria-label=format!("Pages of {of}")>{first}{next}</nav> });
    view! { <div class="card" id=format!("list-{of}") data-region="q">{content}{pages}</div> }.into_any()
}

/// The first cell of a row: a name, its badges, and a line below.
pub fn named(name: String, href: Option<String>, badges: Vec<AnyView>, below: Option<String>) -> AnyView {
    let name = match href {
        Some(href) => view! { <a class="name" href=href>{name}</a> }.into_any(),
        None => view! { <span class="name">{name}</span> }.into_any(),
    };
    view! { <div class="named">{name}{badges}</div>{below.map(|below| view! { <p class="below">{below}</p> })} }
        .into_any()
}

pub fn cell(text: impl Into<String>) -> AnyView {
    text.into().into_any()
}

/// A moment as everyone reads it alike.
pub fn utc(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
