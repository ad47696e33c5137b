//! Who may run an agent, and what that lends each of them.

use super::page::Frame;
use crate::pages::change::{Change, Preview};
use crate::ui::{
    Action, FieldName, Finder, Search, Table, Tone, badge, cell, expiry, expiry_field, gained, handover_dialog, named,
    parse_time, people_choices, row_actions, split_who, time_value, who_in_words,
};
use crate::web::{Dialog, Page, Visit};
use api::{Loan, Problem, ProjectToken, Runner, RunnerPut, count_people};
use leptos::prelude::*;
use policy::{Permission, ResourceName};
use service::Pool;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let frame = Frame::load(&visit).await?;
    let project = &frame.context.project;
    let agent = &frame.context.agent.name;
    let runners = visit.service.list_runners(&visit.caller, project, agent, &visit.list_query("grants")).await?;
    let loans = visit.service.list_loans(&visit.caller, project, agent, &visit.list_query("people")).await?;
    let tokens =
        visit.service.list_project_tokens(&visit.caller, project, Some(agent), &visit.list_query("tokens")).await?;
    let name = agent.clone();
    let dialog = dialog(&visit, project.clone(), agent.clone()).await?;
    let add = visit.url_with(&[("dialog", "add")]);
    let unless = visit.lacks(Permission::MembersManage);
    let content = move || {
        let grant_rows = runners.items.into_iter().map(|runner| grant_row(runner, unless.clone())).collect();
        let loan_rows = loans.items.into_iter().map(loan_row).collect();
        let token_rows: Vec<_> = tokens.items.into_iter().map(|token| token_row(token, &name)).collect();
        let tokens = (!token_rows.is_empty()).then(|| {
            view! {
                <h2>"Project tokens that name it"</h2>
                <Table
                    of="tokens"
                    columns=&["Token", "Who runs it that way", "Expires"]
                    rows=token_rows
                    next=tokens.next
                    empty=""
                />
            }
        });
        view! {
            <div class="heading">
                <div>
                    <h2>"Who may run it"</h2>
                    <p class="lead">
                        "Only those named here, managers and admins too. Running an agent lends its power."
                    </p>
                </div>
                <div class="actions">
                    <Search label="Search people and groups" />
                    <Action label="Let people run it" class="button primary" href=add unless=unless />
                </div>
            </div>
            <Table
                of="grants"
                columns=&["Person or group", "Can use it", "Expires", ""]
                rows=grant_rows
                next=runners.next
                empty="Nobody may run this agent yet."
            />
            {tokens}
            <h2>"What that lends them"</h2>
            <Table
                of="people"
                columns=&["Person", "Beyond their own role"]
                rows=loan_rows
                next=loans.next
                empty="Nothing, since nobody can run it."
            />
        }
        .into_any()
    };
    frame.show(visit, "people", dialog, content).await
}

fn grant_row(runner: Runner, unless: Option<String>) -> Vec<AnyView> {
    let (email, group) = split_who(&runner.who);
    let unable = Some(runner.named - runner.able).filter(|unable| *unable > 0 && !runner.expired);
    let unable = unable.map(|unable| {
        view! {
            <p class="below">
                {format!(
                    "{} can't: they are deactivated, or their role lacks project.session.start.",
                    count_people(unable),
                )}
            </p>
        }
    });
    let who = ("who", runner.who.as_str());
    let until = time_value(runner.expires_at);
    let actions = row_actions(
        &runner.name,
        unless,
        &[("Change", &[("dialog", "add"), who, ("expires_at", &until)]), ("Remove", &[("dialog", "remove"), who])],
    );
    let badges = group.into_iter().chain(runner.expired.then(|| badge(Tone::Warning, "Expired"))).collect();
    vec![
        named(runner.name, None, badges, email),
        view! { <div>{count_people(runner.able)}{unable}</div> }.into_any(),
        expiry(runner.expires_at),
        actions,
    ]
}

fn token_row(token: ProjectToken, agent: &String) -> Vec<AnyView> {
    let stopped = token.stopped.contains(agent).then(|| badge(Tone::Warning, "Can't run it now"));
    let who =
        token.channel.map_or("Whoever holds the token".into(), |channel| format!("Anyone in the channel {channel}"));
    vec![
        named(token.token.name, None, stopped.into_iter().collect(), Some(format!("Issued by {}", token.issued_by))),
        cell(who),
        expiry(token.token.expires_at),
    ]
}

fn loan_row(loan: Loan) -> Vec<AnyView> {
    const SHOWN: usize = 40;
    let groups: Vec<_> = loan
        .through
        .iter()
        .filter(|who| matches!(ResourceName::parse(who), ResourceName::Group(_)))
        .map(|who| who_in_words(who))
        .collect();
    let through = if groups.is_empty() { String::new() } else { format!(", through {}", groups.join(" and ")) };
    let more = loan
        .lends
        .get(SHOWN..)
        .filter(|more| !more.is_empty())
        .map(|more| view! { <p class="below">{format!("And {} more.", more.len())}</p> });
    let lends = if loan.lends.is_empty() {
        cell("Nothing")
    } else {
        view! { <div>{gained(&loan.lends[..loan.lends.len().min(SHOWN)])}{more}</div> }.into_any()
    };
    vec![named(loan.name, None, Vec::new(), Some(loan.email + &through)), lends]
}

async fn dialog(visit: &Visit, project: String, agent: String) -> Result<Option<Dialog>, Problem> {
    let picked = visit.query.all("who");
    let change = |grant| Change::Runners { project: project.clone(), agent: agent.clone(), who: picked.clone(), grant };
    Ok(Some(match visit.param("dialog") {
        Some("add") => {
            if let Some(reason) = visit.lacks(Permission::MembersManage) {
                let whom = picked.first().map_or("more people".into(), |who| who_in_words(who));
                return Ok(Some(handover_dialog("Ask to run it".into(), format!("Let {whom} run `{agent}`."), reason)));
            }
            let candidates = visit
                .service
                .list_candidates(&visit.caller, Pool::Project(&project), &visit.choices_query(), &picked)
                .await?;
            let change = parse_time("expires_at", visit.query.get("expires_at"))
                .map(|expires_at| change(Some(RunnerPut { expires_at })));
            let preview = Preview::of(visit, (!picked.is_empty()).then_some(change)).await;
            let picker = move || {
                view! {
                    <Finder>{people_choices("People and groups", "checkbox", candidates, &picked)}</Finder>
                    {expiry_field(FieldName::of_page("expires_at"), String::new(), "Optional.")}
                }
                .into_any()
            };
            let note = || {
                let hint = "A grant counts only for those whose role in this project has project.session.start.";
                view! { <p class="hint">{hint}</p> }.into_any()
            };
            preview.dialog_asking(format!("Who may run {agent}"), "Save", picker, note)
        }
        Some("remove") => {
            change(None)
                .dialog(
                    visit,
                    format!("Stop them running {agent}"),
                    "Anyone who is also named in another grant can still run it.",
                    "Remove",
                )
                .await
        }
        _ => return Ok(None),
    }))
}
