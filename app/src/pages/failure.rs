//! What stands in for a page that is refused, unknown or out of reach.

use crate::ui::holds_a_secret;
use crate::ui::{Heading, TYPE_IT_AGAIN, hidden_fields, problem_notice};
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
        // The form met the same obstacle as the page, which is told once.
        visit.problem().filter(|of_form| of_form.code == problem.code).inspect(|of_form| _ = visit.note_shown(of_form));
        let sign_in = (problem.code == Code::Unauthenticated).then(|| {
            view! {
                <a class="button" href=paths::LOGIN target="_blank">
                    "Sign in, in a new tab"
                </a>
            }
        });
        let is_secret = |(name, typed): &(String, String)| !typed.is_empty() && holds_a_secret(name);
        let (secrets, draft): (Vec<_>, Vec<_>) = visit.posted.0.iter().cloned().partition(is_secret);
        let asked_again = secrets.into_iter().map(|(name, typed)| ask_again(name, &typed)).collect_view();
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
                    {asked_again}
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

fn ask_again(name: String, typed: &str) -> AnyView {
    let id = format!("again-{name}");
    let label = name.replace('_', " ");
    let control = if typed.trim().contains('\n') {
        view! { <textarea id=id.clone() name=name autocomplete="off" spellcheck="false" required></textarea> }
            .into_any()
    } else {
        view! { <input id=id.clone() name=name type="password" autocomplete="off" required /> }.into_any()
    };
    view! {
        <div class="field">
            <label for=id>"The "{label}</label>
            {control}
            <p class="hint">{TYPE_IT_AGAIN}</p>
        </div>
    }
    .into_any()
}
