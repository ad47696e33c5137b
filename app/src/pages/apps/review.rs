//! My Apps, and the review within an App's Access dialog.

use crate::fault::Fault;
use crate::ui::Fill::Hidden;
use crate::ui::{
    Action, Form, Heading, Search, Table, Tone, after, badge, cell, from_now, named, notice, submission, two_lines,
};
use crate::web::BYTE_ORDER_MARK;
use crate::web::{Page, Visit, current_visit};
use api::{APP_EXPORT_HEADERS, AppChoice, AppReview, LastReview, Problem, count, count_people, paths};
use axum::response::IntoResponse;
use leptos::prelude::*;

const EXPORT: &str = "/apps/export";

pub async fn my_apps(visit: Visit) -> Result<Page, Problem> {
    let apps = visit.service.my_apps(&visit.caller, &visit.search("q", "Apps", 20)).await?;
    Ok(Page::new("My Apps", move || {
        let rows = apps.items.into_iter().map(row).collect();
        let lead = "The Apps that you own, in every project. \
            Review which agents reach each, and your next visit shows what has changed.";
        view! {
            <Heading title="My Apps" lead=lead.into_any()>
                <Action label="Export CSV" href=EXPORT />
            </Heading>
            <Search label="Search Apps and projects" />
            <Table
                of="Apps"
                columns=&["App", "Mode", "Reached by", "Review", ""]
                rows=rows
                next=apps.next
                empty="You own no App. Whoever registers one in a project owns it, and can hand it over."
            />
        }
    }))
}

pub async fn export(visit: Visit) -> Result<Page, Problem> {
    let [project, app] = ["project", "app"].map(|field| visit.query.get(field).map(String::from));
    let file = visit.service.export_apps(&visit.caller, &AppChoice { project, app }).await?;
    Ok(Page::Download((APP_EXPORT_HEADERS, [BYTE_ORDER_MARK, &file].concat()).into_response()))
}

fn by_and_when(last: &LastReview) -> String {
    format!("Reviewed {} by {}.", from_now(last.time), last.by)
}

fn row(review: AppReview) -> Vec<AnyView> {
    let href = current_visit().and_back(&paths::app_access(&review.project, &review.app));
    let state = badge(if review.is_due() { Tone::Warning } else { Tone::Good }, review.state());
    let since = review.last.as_ref().map(|last| [vec![by_and_when(last)], last.changes()].concat().join(" "));
    vec![
        named(review.name.clone(), Some(href.clone()), Vec::new(), Some(review.project)),
        super::mode_badge(review.mode),
        two_lines(cell(count(review.agents.len(), "agent")), Some(count_people(review.people))),
        two_lines(state, since),
        view! { <div class="actions"><Action label="Review" class="button small" href=href of=review.name /></div> }
            .into_any(),
    ]
}

/// What has changed, above the lists that it is about.
pub fn since(review: &AppReview) -> Option<AnyView> {
    let last = review.last.as_ref().filter(|_| review.is_due())?;
    let changes = last.changes().into_iter().map(|change| view! { <li>{change}</li> }).collect_view();
    Some(notice(
        Tone::Warning,
        view! {
            <p>
                <strong>{format!("Changed since its review {}.", from_now(last.time))}</strong>
            </p>
            <ul>{changes}</ul>
        },
    ))
}

/// The end of the dialog.
pub fn ending(review: AppReview, done: String, unless: Option<String>) -> AnyView {
    let export = paths::with_query(EXPORT, [("project", review.project.as_str()), ("app", &review.app)]);
    let state = review.last.as_ref().map_or("Never reviewed.".into(), by_and_when);
    let state = match review.agents.len() {
        0 => state,
        agents => format!("{} in all, which {} can run. {state}", count(agents, "agent"), count_people(review.people)),
    };
    let mark = match unless {
        None => {
            view! { <button class=if review.is_due() { "button primary" } else { "button" }>"Mark reviewed"</button> }
                .into_any()
        }
        unless => view! { <Action label="Mark reviewed" href="" unless=unless /> }.into_any(),
    };
    let sends = submission!(MarkReviewed {
        project: Hidden(review.project),
        app: Hidden(review.app),
        version: Hidden(review.version)
    });
    view! {
        <Form sends=sends>
            <div class="buttons">
                <p class="muted aside">{state}</p>
                <Action label="Export CSV" href=export />
                <Action label="Close" href=done />
                {mark}
            </div>
        </Form>
    }
    .into_any()
}

#[server(prefix = "/fn", endpoint = "apps/review")]
async fn mark_reviewed(project: String, app: String, version: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.mark_reviewed(&visit.caller, &project, &app, &version).await?;
    Ok(after(&visit.back().unwrap_or_else(|| paths::app_access(&project, &app)), "reviewed"))
}
