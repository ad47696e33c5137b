//! One change request: first what it does to access, then whether it can land, then its files and comments.

use super::{in_words, state_badge};
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, Field, Form, Heading, Tone, after, crumb, field, file_diff, issue_list, manifest_effect, notice,
    plain_line, problem_notice, prose, question_dialog, relative, submission,
};
use crate::web::{Page, Visit, current_visit};
use api::{
    ChangeRequestState, Code, Comment, Merge, Problem, Review, count, count_people, excerpt, paths, short_commit,
};
use leptos::prelude::*;
use policy::Permission;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let number =
        visit.in_path("number").parse().map_err(|_| Code::NotFound.because("There is no such change request."))?;
    let review = visit.service.review(&visit.caller, &project, number).await?;
    let may_close = visit.service.may_close(&visit.caller, &project, &review.request).await?;

    let dialog = (visit.param("dialog") == Some("close")).then(|| {
        let consequence = "Nothing of it lands, and it can't be reopened. Its commits stay.".into();
        let sends = submission!(CloseChangeRequest { project: Hidden(project.clone()), number: Hidden(number) });
        question_dialog(format!("Close #{number}"), sends, "Close it", consequence)
    });
    let title = format!("#{number} {}", review.request.title);
    let heading = title.clone();
    let body = move || {
        let request = &review.request;
        let is_open = request.state == ChangeRequestState::Open;
        let close = is_open.then(|| {
            view! {
                <Action
                    label="Close"
                    href=visit.url_with(&[("dialog", "close")])
                    unless=visit.lacks(Permission::GitopsMerge).filter(|_| !may_close)
                />
            }
        });
        let source =
            if request.head.starts_with("refs/") { String::new() } else { format!(" from `{}`", request.head) };
        let lead = view! {
            {prose(&format!("Opened by {}{source} ", in_words(&request.author)))}
            {relative(request.created_at)}
            {prose(&format!(". Its head is `{}`.", short_commit(&request.head_commit)))}
        };
        let trail = vec![crumb("Change requests", Some(paths::section(&project, "change-requests")))];
        let files = review
            .files
            .iter()
            .map(|file| file_diff(format!("{} ({})", file.path, file.change), file.patch.as_deref()))
            .collect_view();
        let more = (review.file_count > review.files.len())
            .then(|| view! { <p class="muted">"The rest are not shown. Fetch its head to see them all."</p> });
        let replaced = request.pushed_by.as_deref().map(|pusher| {
            notice(
                Tone::Warning,
                view! { <p>{format!("Its head was pushed by {}, who didn't open it.", in_words(pusher))}</p> },
            )
        });
        let has_result = review.file_count > 0;
        let comment = |comment: &Comment| {
            view! {
                <div class="card padded stack">
                    <p class="muted">{in_words(&comment.author)}", "{relative(comment.time)}</p>
                    <p class="prompt">{comment.text.clone()}</p>
                </div>
            }
        };
        let sends_comment =
            submission!(AddComment { project: Hidden(project.clone()), number: Hidden(number), text: Typed });
        let landing = landing(&review, &project);
        let new_comment = visit.holds(Permission::ReviewSubmit).then(|| {
            view! {
                <Form sends=sends_comment>
                    <Field label="Your comment" name=field!(AddComment.text) kind="textarea" required=true />
                    <div>
                        <button class="button">"Add comment"</button>
                    </div>
                </Form>
            }
        });
        view! {
            <Heading title=heading trail=trail badges=vec![state_badge(request.state)] lead=lead.into_any()>
                {close}
            </Heading>
            {replaced}
            {has_result.then(|| access(&project, &review))}
            <section class="card padded stack" aria-label="Merge">
                {landing}
            </section>
            {has_result.then(|| view! { <h2>{count(review.file_count, "changed file")}</h2> })}
            {files}
            {more}
            <h2>"Comments"</h2>
            {review.comments.iter().map(comment).collect_view()}
            {new_comment}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

fn access(project: &str, review: &Review) -> AnyView {
    let gainers = &review.gainers;
    let others = Some(gainers.count - gainers.emails.len())
        .filter(|more| *more > 0)
        .map_or(String::new(), |more| format!(" and {more} more"));
    let gainers = (gainers.count > 0).then(|| {
        view! {
            <p>
                <strong>{format!("Gaining through it: {}.", count_people(gainers.count))}</strong>
                {format!(" {}{others}", gainers.emails.join(", "))}
            </p>
        }
    });
    let uncapped = review.uncapped.iter().take(20).map(|agent| {
        let words = prose(&format!("`{agent}` is new and has no ceiling of its own, so only the default caps it. "));
        notice(Tone::Warning, view! { <p>{words}<a href=paths::project_access(project)>"See the ceilings"</a></p> })
    });
    let triggers = review.triggers.iter().map(|trigger| {
        view! {
            <p>
                {prose(
                    &format!("The trigger `{}`, which runs `{}`, is {}. ", trigger.slug, trigger.agent, trigger.change),
                )}<span class="muted">{excerpt(&trigger.prompt)}</span>
            </p>
        }
    });
    let blueprints = review.blueprints.iter().take(50).map(|change| {
        let (sentence, asked) = change.in_words();
        let tone = if change.asks_for_more() || change.errors > 0 { Tone::Warning } else { Tone::Plain };
        notice(
            tone,
            view! {
                <p>
                    <strong>{sentence}</strong>
                </p>
                {asked.into_iter().map(|line| view! { <p>{line}</p> }).collect_view()}
            },
        )
    });
    // A manifest that doesn't parse has no access to compare.
    let is_readable = !review
        .obstacle
        .as_ref()
        .is_some_and(|obstacle| obstacle.code.status() > 409 && review.effect.access.is_empty());
    let conflicts = review.obstacle.as_ref().is_some_and(|obstacle| obstacle.code == Code::MergeConflict);
    let as_asked = "It can't be merged as it is. This is what it asked for, against the commit that it began from.";
    view! {
        <section class="stack" aria-label="Access">
            <h2>"Access"</h2>
            {conflicts.then(|| notice(Tone::Warning, view! { <p>{as_asked}</p> }))}
            {is_readable.then(|| manifest_effect(&review.effect))}
            {gainers}
            {uncapped.collect_view()}
            {triggers.collect_view()}
            {blueprints.collect_view()}
        </section>
    }
    .into_any()
}

fn landing(review: &Review, project: &str) -> AnyView {
    let request = &review.request;
    if let Some(by) = request.ended_by.as_deref().map(in_words) {
        let words = request
            .merge_commit
            .as_ref()
            .map_or(format!("Closed by {by}."), |commit| format!("Merged by {by} as `{}`.", short_commit(commit)));
        return view! { <p>{prose(&words)}</p> }.into_any();
    }
    let errors = review.issues.iter().filter(|issue| issue.is_error()).count();
    let validation = match review.issues.len() {
        _ if review.obstacle.as_ref().is_some_and(|obstacle| obstacle.code.status() != 403) => None,
        0 => Some(view! { <p>{prose("`beeuni.yaml` is valid after this merge.")}</p> }.into_any()),
        issues => Some(
            view! {
                <details>
                    <summary>
                        {format!(
                            "After this merge beeuni.yaml has {} and {}",
                            count(errors, "error"),
                            count(issues - errors, "warning"),
                        )}
                    </summary>
                    {issue_list(&review.issues, plain_line)}
                </details>
            }
            .into_any(),
        ),
    };
    let listed = |permissions: policy::PermissionSet| format!("`{}`", permissions.names().join("`, `"));
    let held = if review.lacks.is_empty() {
        "You have what it needs.".into()
    } else {
        format!("You lack {}.", listed(review.lacks))
    };
    let needs = prose(&format!("Merging it needs {}. {held}", listed(review.needs)));
    let sends = submission!(MergeChangeRequest {
        project: Hidden(project.into()),
        number: Hidden(request.number),
        head_commit: Hidden(request.head_commit.clone()),
        base: Hidden(review.base.clone())
    });
    let sends = sends.with_preview(service::digest_of_commit(&review.effect));
    let obstacle =
        review.obstacle.as_ref().filter(|obstacle| obstacle.code != Code::ProjectRoleInsufficient).map(problem_notice);
    let is_blocked = review.obstacle.is_some();
    view! {
        <h2>"Merge"</h2>
        {validation}
        <p id="merge-needs">{needs}</p>
        {obstacle}
        <Form sends=sends>
            <div>
                <button class="button primary" disabled=is_blocked aria-describedby="merge-needs">
                    "Merge"
                </button>
            </div>
        </Form>
    }
    .into_any()
}

#[server(prefix = "/fn", endpoint = "change-requests/merge")]
async fn merge_change_request(
    project: String,
    number: i64,
    head_commit: String,
    base: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let seen = Merge { head_commit, base: base.filter(|base| !base.is_empty()) };
    visit.service.merge_change_request(&visit.caller, &project, number, seen).await?;
    Ok(after(&paths::change_request(&project, number), "merged"))
}

#[server(prefix = "/fn", endpoint = "change-requests/close")]
async fn close_change_request(project: String, number: i64) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.close_change_request(&visit.caller, &project, number).await?;
    Ok(paths::change_request(&project, number))
}

#[server(prefix = "/fn", endpoint = "change-requests/comment")]
async fn add_comment(project: String, number: i64, text: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.comment(&visit.caller, &project, number, &text).await?;
    Ok(paths::change_request(&project, number))
}
