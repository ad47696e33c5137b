//! What stands in for a page that is refused, unknown or out of reach.

use crate::ui::{Heading, hidden_fields, problem_notice};
use crate::web::{Page, current_visit};
use api::{Code, Problem, paths};
use leptos::prelude::*;

pub fn page(problem: Problem) -> Page {
    let title = match problem.code.status() {
        401 => "Sign in to go on",
        403 => "You can't open this page",
        404 => "Not found",
        _ => "That didn't work",
    };
    Page::new(title, move || {
        let visit = current_visit();
        let sign_in = (problem.code == Code::Unauthenticated).then(|| {
            view! {
                <a class="button" href=paths::LOGIN target="_blank">
                    "Sign in, in a new tab"
                </a>
            }
        });
        let draft: Vec<_> = visit
            .posted
            .0
            .iter()
            .filter(|(name, _)| !name.contains("password") && !["value", "admin_key"].contains(&name.as_str()))
            .cloned()
            .collect();
        let way_on = match draft.is_empty() {
            true => view! {
                <p>
                    <a href="/">"Go to your projects"</a>
                </p>
            }
            .into_any(),
            false => view! {
                <form method="post" class="stack">
                    {hidden_fields(draft)}
                    <p>"What you sent is kept on this page."</p>
                    <div class="actions">{sign_in}<button class="button primary">"Send it again"</button></div>
                </form>
            }
            .into_any(),
        };
        view! {
            <div class="stack narrow">
                <Heading title=title />
                {problem_notice(&problem)}
                {way_on}
            </div>
        }
    })
}
