use crate::fault::Fault;
use crate::ui::Fill::Hidden;
use crate::ui::linked_issues;
use crate::ui::{
    Action, Heading, Search, Table, Tone, after, badge, cell, crumb, named, prose, question_dialog, relative,
    row_actions, submission, two_lines,
};
use crate::web::{Page, Visit, current_visit};
use api::Issue;
use api::{Problem, Trigger, count, paths};
use jiff::{SignedDuration, Timestamp};
use leptos::prelude::*;
use policy::Permission;

/// A run that has waited this long is marked.
const OVERDUE: SignedDuration = SignedDuration::from_mins(5);

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let triggers = visit.service.list_triggers(&visit.caller, &project, &visit.list_query("triggers")).await?;
    let dialog =
        triggers.items.iter().find(|trigger| Some(trigger.slug.as_str()) == visit.query.get("id")).map(|trigger| {
            let consequence = format!(
                "This queues one run of `{}`, which acts for nobody. Its prompt: {}",
                trigger.agent,
                api::excerpt(&trigger.prompt)
            );
            question_dialog(
                format!("Fire {}", trigger.slug),
                submission!(FireTrigger { project: Hidden(project.clone()), trigger: Hidden(trigger.slug.clone()) }),
                "Fire",
                consequence,
            )
        });
    let faults = faults(&visit).await?;
    let body = move || {
        let rows = triggers.items.into_iter().map(|trigger| row(&visit, &project, trigger)).collect();
        let lead = prose(
            "A trigger queues runs of an agent. `beeuni worker AGENT -- COMMAND`, with a project token, takes them up.",
        );
        let edit = paths::with_query(&paths::manifest(&project), [("step", "edit")]);
        let unless = visit.lacks(Permission::AgentWrite);
        view! {
            <Heading title="Triggers" trail=vec![crumb("Customize", None)] lead=lead>
                <Action label="Edit in the manifest" href=edit unless=unless />
            </Heading>
            {faults.map(|faults| left_out(&project, &faults))}
            <Search label="Search triggers" />
            <Table
                of="triggers"
                columns=&["Trigger", "Agent", "Next run", "Waiting", "Worker last seen", ""]
                rows=rows
                next=triggers.next
                empty="The manifest declares no triggers."
            />
        }
    };
    Ok(Page::new("Triggers", body).with_dialog(dialog))
}

/// The errors that keep triggers out of the list.
async fn faults(visit: &Visit) -> Result<Option<Vec<Issue>>, Problem> {
    if visit.project().await?.manifest_errors == 0 || !visit.holds(Permission::AgentRead) {
        return Ok(None);
    }
    let mut issues = visit.service.get_manifest(&visit.caller, visit.in_path("project")).await?.issues;
    issues.retain(|issue| issue.is_error() && issue.path.starts_with("triggers"));
    Ok(Some(issues).filter(|issues| !issues.is_empty()))
}

fn left_out(project: &str, faults: &[Issue]) -> AnyView {
    view! {
        <section class="card padded stack" aria-label="Triggers with errors">
            <p>"A trigger with an error never fires, and is not listed below."</p>
            {linked_issues(project, faults)}
        </section>
    }
    .into_any()
}

fn row(visit: &Visit, project: &str, trigger: Trigger) -> Vec<AnyView> {
    let schedule = match (&trigger.cron, &trigger.timezone) {
        (Some(cron), Some(timezone)) => format!("{cron}, {timezone}"),
        _ => format!("POST {}/v1/projects/{project}/triggers/{}/webhook", visit.service.public_url(), trigger.slug),
    };
    let waiting = match trigger.oldest_queued {
        None => cell("None"),
        Some(oldest) if Timestamp::now().duration_since(oldest) > OVERDUE => {
            badge(Tone::Warning, format!("{}, overdue", count(trigger.queued, "run")))
        }
        Some(_) => cell(count(trigger.queued, "run")),
    };
    let unless = (!trigger.can_fire).then(|| {
        let cannot_run = || format!("You may not run {}. Ask a manager of this project.", trigger.agent);
        visit
            .lacks(Permission::TriggerFire)
            .or(trigger.problem.clone().filter(|_| trigger.next_run.is_none() && trigger.cron.is_some()))
            .unwrap_or_else(cannot_run)
    });
    let next = trigger
        .next_run
        .map_or_else(|| cell(if trigger.cron.is_some() { "None" } else { "When it is called" }), relative);
    let actions = row_actions(&trigger.slug, unless, &[("Fire", &[("id", &trigger.slug)])]);
    let activity = paths::agent_tab(project, &trigger.agent, "activity");
    let agent = view! {
        <a class="plain-link" href=activity>
            {trigger.agent.clone()}
        </a>
    };
    vec![
        named(trigger.slug, None, vec![badge(Tone::Plain, trigger.kind)], Some(schedule)),
        agent.into_any(),
        two_lines(next, trigger.problem),
        waiting,
        trigger.worker_seen.map_or_else(|| cell("Never"), relative),
        actions,
    ]
}

#[server(prefix = "/fn", endpoint = "triggers/fire")]
async fn fire_trigger(project: String, trigger: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.fire_trigger(&visit.caller, &project, &trigger).await?;
    Ok(after(&paths::section(&project, "triggers"), "queued"))
}
