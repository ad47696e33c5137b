//! An agent's bundle, and the runtime that runs it.

use super::page::Frame;
use super::settings_form::SettingsForm;
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Picked};
use crate::ui::{
    Action, Form, Table, Tone, after, badge, cell, field, issue_list, named, notice, plain_line, prose, submission,
};
use crate::web::{Page, Visit, current_visit};
use api::{Problem, excerpt, paths};
use blueprint::{Blueprint, Control, Order, Report, RunState, as_typed};
use leptos::prelude::*;
use service::AgentBlueprint;
use std::collections::BTreeMap;

const OFFLINE: &str = "No runtime is connected, so these are the defaults, and can't be changed here.";

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let frame = Frame::load(&visit).await?;
    let project = frame.subject.project.clone();
    let agent = frame.subject.agent.name.clone();
    let found = visit.service.get_blueprint(&visit.caller, &project, &agent).await?;
    let content = move || {
        view! {
            {bundle(&found)}
            {runtime(&found, &project, &agent)}
            {settings(&found, &project, &agent)}
            {needs(found.blueprint)}
        }
        .into_any()
    };
    frame.show(visit, "blueprint", None, content).await
}

fn bundle(AgentBlueprint { folder, blueprint, issues, .. }: &AgentBlueprint) -> AnyView {
    let name = if blueprint.name.is_empty() { blueprint::FILE_NAME } else { &blueprint.name }.to_owned();
    let version = (!blueprint.version.is_empty()).then(|| badge(Tone::Plain, format!("Version {}", blueprint.version)));
    let place = prose(&format!("The bundle in `{folder}` has {}.", api::count_issues(issues)));
    view! {
        <section class="card padded stack" aria-label="Bundle">
            <div>
                <div class="named">
                    <h2>{name}</h2>
                    {version}
                </div>
                <p class="muted">{blueprint.description.clone()}" "{place}</p>
            </div>
            {(!issues.is_empty()).then(|| issue_list(issues, plain_line))}
        </section>
    }
    .into_any()
}

fn runtime(found: &AgentBlueprint, project: &str, agent: &str) -> AnyView {
    let Some(report) = &found.runtime else {
        let how = format!(
            "caldera init {} --dir DIR\nexport BEEUNI_URL={} BEEUNI_TOKEN=…\ncaldera run --dir DIR --agent {agent}",
            found.folder,
            current_visit().service.public_url()
        );
        let settings = paths::settings(current_visit().in_path("project"));
        return view! {
            <section class="card padded stack" aria-label="Runtime">
                <div class="named">
                    <h2>"Runtime"</h2>
                    {badge(Tone::Plain, "Not connected")}
                </div>
                <p class="muted">
                    "Install it from a clone, and run it with a "<a href=settings>"project token"</a>
                    " that names this agent."
                </p>
                <pre class="recorded">{how}</pre>
            </section>
        }
        .into_any();
    };
    let tone = match report.state {
        RunState::Running | RunState::Adapted => Tone::Good,
        RunState::Failing => Tone::Danger,
        RunState::Paused | RunState::Finished | RunState::Stopped => Tone::Plain,
    };
    let differs = (report.version != found.blueprint.version).then(|| {
        notice(
            Tone::Warning,
            view! {
                <p>
                    {prose(
                        &format!(
                            "It runs version {}, not the repository's. `caldera update` installs that.",
                            excerpt(&report.version),
                        ),
                    )}
                </p>
            },
        )
    });
    let status = report
        .status
        .iter()
        .take(50)
        .map(|(name, value)| {
            view! {
                <dt>{name.clone()}</dt>
                <dd class="prompt">{value.clone()}</dd>
            }
        })
        .collect_view();
    let controls = report.controls.iter().filter(|control| applies(report, **control)).map(|control| {
        match found.cannot_control.clone() {
            None => view! {
                <button class="button" name=field!(UseControl.control).as_str() value=control.word()>
                    {control.label()}
                </button>
            }
            .into_any(),
            unless => {
                view! { <Action label=control.label() href="" unless=unless.map(|reason| reason.replace('`', "")) /> }
                    .into_any()
            }
        }
    });
    let controls = controls.collect_view();
    let state = badge(tone, report.state.label());
    let sends =
        submission!(UseControl { project: Hidden(project.into()), agent: Hidden(agent.into()), control: Picked });
    view! {
        <section class="card padded stack" aria-label="Runtime">
            <Form sends=sends>
                <div class="heading">
                    <div>
                        <div class="named">
                            <h2>"Runtime"</h2>
                            {state}
                        </div>
                    </div>
                    <div class="actions">{controls}</div>
                </div>
            </Form>
            {report.detail.as_deref().map(|detail| view! { <p class="muted">{prose(detail)}</p> })}
            {differs}
            {(!report.status.is_empty()).then(|| view! { <dl class="facts">{status}</dl> })}
        </section>
    }
    .into_any()
}

/// Only an adapter knows whether its agent is paused.
fn applies(report: &Report, control: Control) -> bool {
    report.state == RunState::Adapted || (control == Control::Resume) == (report.state == RunState::Paused)
}

fn settings(found: &AgentBlueprint, project: &str, agent: &str) -> Option<AnyView> {
    let own = &found.blueprint.settings;
    let (settings, values) =
        found.runtime.as_ref().map_or((own, &own.defaults), |report| (&report.settings, &report.values));
    let shown: Vec<_> = settings
        .schema
        .iter()
        .map(|setting| (setting.key.clone(), values.get(&setting.key).map(as_typed).unwrap_or_default()))
        .collect();
    let posted = &current_visit().posted;
    let typed = shown
        .iter()
        .map(|(key, value)| (key.clone(), posted.all(&format!("values[{key}]")).pop().unwrap_or(value.clone())))
        .collect();
    let unless = if found.runtime.is_none() { Some(OFFLINE.into()) } else { found.cannot_set.clone() };
    let as_shown = serde_json::json!(shown.iter().cloned().collect::<BTreeMap<_, _>>()).to_string();
    let sends = submission!(SetSettings {
        project: Hidden(project.into()),
        agent: Hidden(agent.into()),
        shown: Hidden(as_shown),
        values: Picked
    });
    let settings = Some(settings.clone()).filter(|settings| !settings.schema.is_empty())?;
    let form = view! {
        <Form sends=sends>
            <SettingsForm settings=settings shown=shown typed=typed unless=unless />
        </Form>
    };
    Some(
        view! {
            <section class="card padded stack" aria-label="Its settings">
                <h2>"Settings"</h2>
                {form}
            </section>
        }
        .into_any(),
    )
}

fn needs(blueprint: Blueprint) -> AnyView {
    let secret = |need: blueprint::Need| {
        vec![
            named(need.name, None, need.optional.then(|| badge(Tone::Plain, "Optional")).into_iter().collect(), None),
            cell(need.purpose),
        ]
    };
    let binding = |binding: blueprint::Binding| {
        let scopes: Vec<_> = binding.scopes.iter().map(|scope| scope.word()).collect();
        vec![
            named(binding.product.word().into(), None, Vec::new(), None),
            cell(binding.role.word()),
            cell(scopes.join(", ")),
        ]
    };
    let secrets = blueprint.secrets.into_iter().map(secret).collect();
    let bindings = blueprint.bindings.into_iter().map(binding).collect();
    view! {
        <div>
            <h2>"Secrets that it needs"</h2>
            <p class="muted">"Whoever installs it gives these. Their values stay on that machine."</p>
        </div>
        <Table
            of="secrets"
            columns=&["Secret", "Purpose"]
            rows=secrets
            next=None
            empty="It needs none."
            searched_by="none"
        />
        <div>
            <h2>"Bindings"</h2>
            <p class="muted">"The access to other products that it asks for. Beeuni issues none of it."</p>
        </div>
        <Table
            of="bindings"
            columns=&["Product", "Role", "Scopes"]
            rows=bindings
            next=None
            empty="It asks for none."
            searched_by="none"
        />
    }
    .into_any()
}

async fn give(project: &str, agent: &str, order: Order) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.give_order(&visit.caller, project, agent, &order).await?;
    Ok(after(&paths::agent_tab(project, agent, "blueprint"), "ordered"))
}

/// Only what differs from `shown` is sent, so that nobody undoes another's change of another setting.
#[server(prefix = "/fn", endpoint = "blueprints/set")]
async fn set_settings(
    project: String,
    agent: String,
    shown: String,
    #[server(default)] values: BTreeMap<String, String>,
) -> Result<String, Fault> {
    let shown: BTreeMap<String, String> = serde_json::from_str(&shown).unwrap_or_default();
    let lines = |text: &str| text.replace("\r\n", "\n");
    let changed =
        values.into_iter().filter(|(key, typed)| shown.get(key).map(|shown| lines(shown)) != Some(lines(typed)));
    give(&project, &agent, Order::Set(changed.map(|(key, typed)| (key, lines(&typed).into())).collect())).await
}

#[server(prefix = "/fn", endpoint = "blueprints/control")]
async fn use_control(project: String, agent: String, control: Control) -> Result<String, Fault> {
    give(&project, &agent, Order::Control(control)).await
}
