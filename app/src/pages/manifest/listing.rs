//! The file with numbered lines, a thousand at a time.

use crate::ui::{prose, severity_badge};
use api::{Issue, paths};
use leptos::prelude::*;

const LINES_A_PAGE: usize = 1_000;

pub fn listing(slug: &str, text: &str, issues: &[Issue], wanted_line: usize) -> AnyView {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let total = text.lines().count();
    let skipped = wanted_line.clamp(1, total.max(1)).saturating_sub(1) / LINES_A_PAGE * LINES_A_PAGE;
    let lines = text.lines().zip(1..).skip(skipped).take(LINES_A_PAGE).map(|(line, number)| {
        let first = issues.partition_point(|issue| issue.line < number);
        numbered(line, number, &issues[first..issues.partition_point(|issue| issue.line <= number)])
    });
    let link = |label: &'static str, line: usize| {
        view! {
            <a class="button small" href=paths::manifest_line(slug, line)>
                {label}
            </a>
        }
    };
    let pages = (total > LINES_A_PAGE).then(|| {
        view! {
            <nav class="pages" aria-label="Pages of the file">
                <span class="muted">
                    {format!("Lines {} to {} of {total}", skipped + 1, total.min(skipped + LINES_A_PAGE))}
                </span>
                {(skipped > 0).then(|| link("Earlier lines", skipped + 1 - LINES_A_PAGE))}
                {(skipped + LINES_A_PAGE < total).then(|| link("Later lines", skipped + LINES_A_PAGE + 1))}
            </nav>
        }
    });
    view! {
        <div class="card">
            <div class="listing" role="group" aria-label="beeuni.yaml">
                {lines.collect_view()}
            </div>
            {pages}
        </div>
    }
    .into_any()
}

fn numbered(line: &str, number: usize, issues: &[Issue]) -> AnyView {
    let code = match issues.first() {
        Some(issue) => {
            let at = |column: usize| line.char_indices().nth(column - 1).map_or(line.len(), |(index, _)| index);
            let start = at(issue.column);
            let end = at(issue.column + issue.length);
            let [before, marked, after] = [&line[..start], &line[start..end], &line[end..]].map(str::to_owned);
            view! { <code>{before}<mark>{marked}</mark>{after}</code> }.into_any()
        }
        None => view! { <code class:muted=line.trim_start().starts_with('#')>{line.to_owned()}</code> }.into_any(),
    };
    let notes = issues
        .iter()
        .map(|issue| view! { <p class="line-note">{severity_badge(issue)}<span>{prose(&issue.message)}</span></p> })
        .collect_view();
    let tone = issues.first().map(|_| if issues.iter().any(Issue::is_error) { "danger" } else { "warning" });
    view! {
        <div id=format!("L{number}") data-number=number data-issue=tone>
            {code}
            {notes}
        </div>
    }
    .into_any()
}
