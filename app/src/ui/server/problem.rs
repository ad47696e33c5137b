//! A problem on a page. The one that a form has just met is always shown, and the browser scrolls to it.

use super::plain_line;
use crate::ui::{Tone, issue_list, prose};
use crate::web::current_visit;
use api::Problem;
use leptos::prelude::*;

/// A problem in the words that the API and the command line use for it.
pub fn problem_notice(problem: &Problem) -> AnyView {
    let visit = current_visit();
    let fix = problem.fix.as_deref().map(|fix| {
        let url = problem.fix_url.as_deref().and_then(|url| visit.local(url));
        view! { <p>{prose(fix)}" "{url.map(|url| view! { <a href=url>"Open the page for it"</a> })}</p> }
    });
    let checked = problem
        .action
        .as_deref()
        .map(|action| view! { <p class="small">{prose(&format!("`{}` for `{action}`", problem.code))}</p> });
    let others = (problem.issues.len() > 1).then(|| issue_list(&problem.issues[1..], plain_line));
    let takes_focus = visit.note_shown(problem);
    view! {
        <div class="notice" data-tone=Tone::Danger.name() role="alert" tabindex="-1" autofocus=takes_focus>
            <p>{prose(&problem.message)}</p>
            {fix}
            {checked}
            {others}
        </div>
    }
    .into_any()
}

/// For when the form that failed is no longer on its page. Call it after the rest has been built.
pub fn unshown_problem() -> Option<AnyView> {
    current_visit().unshown_problem().map(problem_notice)
}
