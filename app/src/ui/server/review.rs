//! The last look before a commit: what it does to access, then what it does to the file.

use crate::ui::{
    Buttons, Field, FieldName, Form, Submission, Tone, issue_list, manifest_effect, notice, plain_line, problem_notice,
};
use api::{Problem, Saved};
use leptos::prelude::*;

#[component]
pub fn CommitForm(
    sends: Submission,
    /// The argument that takes the commit's message.
    message: FieldName,
    /// The answer of a dry run.
    outcome: Result<Saved, Problem>,
    #[prop(default = "Commit")] confirm: &'static str,
    #[prop(optional_no_strip)] unless: Option<String>,
    #[prop(optional)] proposes: bool,
) -> impl IntoView {
    let saved = match outcome {
        Err(problem) => {
            return view! {
                {problem_notice(&problem)}
                <Buttons />
            }
            .into_any();
        }
        Ok(saved) if !saved.changed => {
            return view! {
                {notice(Tone::Plain, view! { <p>"It is like this already, so there is nothing to commit."</p> })}
                <Buttons />
            }
            .into_any();
        }
        Ok(saved) => saved,
    };
    let sends = sends.with_preview(service::digest_of_commit(&saved.effect));
    let errors: Vec<_> = saved.issues.iter().filter(|issue| issue.is_error()).cloned().collect();
    let remaining = (!errors.is_empty()).then(|| {
        view! {
            <details>
                <summary>{format!("The file will still have {}", api::count(errors.len(), "error"))}</summary>
                {issue_list(&errors, plain_line)}
            </details>
        }
    });
    let missing: Vec<_> = saved.missing.iter().map(policy::Item::label).collect();
    let missing = (!missing.is_empty()).then(|| {
        notice(
            Tone::Warning,
            view! { <p>{format!("This project has no {}. Check the spelling.", missing.join(", no "))}</p> },
        )
    });

    let withheld = |name| {
        notice(
            Tone::Warning,
            view! { <p>{format!("The secret {name} signs a webhook, so it goes to no session.")}</p> },
        )
    };
    let withheld = saved.withheld.iter().map(withheld).collect_view();

    let ending = match unless {
        Some(reason) => view! {
            {notice(Tone::Plain, view! { <p>{reason}</p> })}
            <Buttons />
        }
        .into_any(),
        None if proposes => view! {
            <p class="muted">"Your role can't commit this, so it opens a change request for someone who can."</p>
            <Field label="Title" name=message placeholder=saved.message.clone() />
            <Buttons confirm="Propose" />
        }
        .into_any(),
        None => view! {
            <Field label="Commit message" name=message placeholder=saved.message.clone() />
            <Buttons confirm=confirm />
        }
        .into_any(),
    };
    view! {
        <Form sends=sends>
            {manifest_effect(&saved.effect)} {missing} {withheld} {text_diff(&saved.diff)} {remaining} {ending}
        </Form>
    }
    .into_any()
}

pub fn text_diff(unified: &str) -> AnyView {
    file_diff("beeuni.yaml".into(), unified.splitn(3, '\n').nth(2))
}

pub fn file_diff(caption: String, hunks: Option<&str>) -> AnyView {
    const MOST_LINES: usize = 2_000;
    let line = |line: &str| {
        let kind = match line.as_bytes().first() {
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@' | b'\\') => "hunk",
            _ => "same",
        };
        view! { <span data-line=kind>{format!("{line}\n")}</span> }
    };
    let mut lines = hunks.unwrap_or("\\ Not shown: it is empty, binary, large, or not yours to read.").lines();
    let label = format!("Change of {caption}");
    let shown = lines.by_ref().take(MOST_LINES).map(line).collect_view();
    let more = Some(lines.count())
        .filter(|more| *more > 0)
        .map(|more| view! { <span data-line="hunk">{format!("And {more} more lines.")}</span> });
    view! {
        <figure class="diff">
            <figcaption>{caption}</figcaption>
            <pre tabindex="0" role="group" aria-label=label>
                <code>{shown}{more}</code>
            </pre>
        </figure>
    }
    .into_any()
}
