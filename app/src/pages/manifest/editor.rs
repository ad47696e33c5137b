//! The text field, checked as one types by the reader that will judge the commit.

use crate::enhance::{ask_before_leaving, find};
use crate::fault::Fault;
use crate::ui::issue_list;
use api::{Issue, count_issues};
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::collections::BTreeSet;
use std::time::Duration;
use web_sys::HtmlTextAreaElement;

#[server(prefix = "/fn", endpoint = "manifest/check")]
async fn check_manifest(project: String, #[server(default)] text: String) -> Result<Vec<Issue>, Fault> {
    let visit = crate::web::current_visit();
    Ok(visit.service.check_manifest(&visit.caller, &project, text).await?)
}

/// Its child is the `<textarea>`, so that a large file isn't sent a second time as a property.
#[island]
pub fn ManifestEditor(
    project: String,
    lines: usize,
    issues: Vec<Issue>,
    is_draft: bool,
    children: Children,
) -> impl IntoView {
    let lines = RwSignal::new(lines);
    let issues = RwSignal::new(issues);
    let is_draft = RwSignal::new(is_draft);
    let failure = RwSignal::new(None::<String>);
    let project = StoredValue::new(project);
    let latest = StoredValue::new(0_u32);

    let on_edit = move || {
        let Some(field) = field() else { return };
        let text = field.value();
        is_draft.set(true);
        lines.set(text.split('\n').count());
        field.set_rows(rows_for(lines.get_untracked()) as u32);
        latest.update_value(|latest| *latest += 1);
        let this = latest.get_value();
        let check = async move {
            let checked = check_manifest(project.get_value(), text).await;
            if latest.get_value() == this {
                failure.set(checked.map(|found| issues.set(found)).err().map(|fault| fault.0.message));
            }
        };
        set_timeout(
            move || {
                if latest.get_value() == this {
                    spawn_local(check)
                }
            },
            Duration::from_millis(250),
        );
    };
    Effect::new(move || {
        if field().is_some_and(|field| field.default_value().is_ok_and(|served| served != field.value())) {
            untrack(on_edit);
        }
        ask_before_leaving(move || is_draft.get());
    });

    let gutter = move || {
        let marked: BTreeSet<_> = issues.read().iter().map(|issue| issue.line).collect();
        (1..=lines.get())
            .map(|line| format!("{}{line}\n", if marked.contains(&line) { "! " } else { "" }))
            .collect::<String>()
    };
    let position = |issue: &Issue| {
        let line = issue.line;
        let column = issue.column;
        view! {
            <button type="button" class="link" on:click=move |_| go_to(line, column)>
                {format!("Line {line}")}
            </button>
        }
        .into_any()
    };
    view! {
        <div class="editor">
            <div class="card source" on:input=move |_| on_edit()>
                <pre class="gutter" aria-hidden="true">
                    {gutter}
                </pre>
                {children()}
            </div>
            <section class="card padded stack beside" aria-label="Issues">
                <h2 aria-live="polite">
                    {move || failure.get().unwrap_or_else(|| format!("This text has {}", count_issues(&issues.read())))}
                </h2>
                {move || issue_list(&issues.read(), position)}
            </section>
        </div>
    }
}

/// The field grows with its text, so that the gutter beside it never has to scroll.
pub fn rows_for(lines: usize) -> usize {
    lines.max(15) + 1
}

fn field() -> Option<HtmlTextAreaElement> {
    find(".source textarea")
}

fn go_to(line: usize, column: usize) {
    let Some(field) = field() else { return };
    let text = field.value();
    let mut lines = text.split_inclusive('\n');
    let above: usize = lines.by_ref().take(line - 1).map(|line| line.encode_utf16().count()).sum();
    let within: usize = lines.next().unwrap_or_default().chars().take(column - 1).map(char::len_utf16).sum();
    _ = field.set_selection_range((above + within) as u32, (above + within) as u32);
    _ = field.focus();
}
