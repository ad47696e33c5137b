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
use blueprint::Setting;
use blueprint::Settings;
use blueprint::{Blueprint, Control, Order, Report, RunState, as_typed};
use leptos::prelude::*;
use serde::Deserialize;
use serde::Serialize;
use service::AgentBlueprint;
use std::collections::BTreeMap;

const OFFLINE: &str = "No runtime is connected, so these are the defaults, and can't be changed here.";
const KEPT: &str = "The runtime has done it. Your changes of the settings are not applied yet.";

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let frame = Frame::load(&visit).await?;
    let project = frame.context.project.clone();
    let agent = frame.context.agent.name.clone();
    let found = visit.service.get_blueprint(&visit.caller, &project, &agent).await?;
    let content = move || {
        let (settings, shown) = shown_settings(&found);
        let sends = submission!(GiveOrder {
            project: Hidden(project),
            agent: Hidden(agent.clone()),
            shown: Hidden(serde_json::json!(BTreeMap::from_iter(shown.clone())).to_string()),
            values: Picked,
            control: Picked
        });
        let done = current_visit().answer().map(|SettingsKept {}| notice(Tone::Good, view! { <p>{KEPT}</p> }));
        let bundle = bundle(&found);
        let runtime = runtime(&found, &agent);
        let settings = settings_section(&found, settings, shown);
        view! {
            {bundle}
            <Form sends=sends>
                // Enter presses a form's first button, and in a setting it must not use a control.
                <button class="sr-only" tabindex="-1" aria-hidden="true"></button>
                {done}
                {runtime}
                {settings}
            </Form>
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

fn runtime(found: &AgentBlueprint, agent: &str) -> AnyView {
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
                <button class="button" name=field!(GiveOrder.control).as_str() value=control.word()>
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

    view! {
        <section class="card padded stack" aria-label="Runtime">
            <div class="heading">
                <div>
                    <div class="named">
                        <h2>"Runtime"</h2>
                        {state}
                    </div>
                </div>
                <div class="actions">{controls}</div>
            </div>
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

/// The runtime's settings if one is connected, else the bundle's, with each value as its field shows it.
fn shown_settings(found: &AgentBlueprint) -> (Settings, Vec<(String, String)>) {
    let own = &found.blueprint.settings;
    let (settings, values) =
        found.runtime.as_ref().map_or((own, &own.defaults), |report| (&report.settings, &report.values));
    let shown = |setting: &Setting| (setting.key.clone(), values.get(&setting.key).map(as_typed).unwrap_or_default());
    (settings.clone(), settings.schema.iter().map(shown).collect())
}

fn settings_section(found: &AgentBlueprint, settings: Settings, shown: Vec<(String, String)>) -> Option<AnyView> {
    if settings.schema.is_empty() {
        return None;
    }
    let posted = &current_visit().posted;
    let sent = shown.iter().filter_map(|(key, _)| Some((key.clone(), posted.all(&format!("values[{key}]")).pop()?)));
    let mut unapplied = changed(posted.get(field!(GiveOrder.shown).as_str()).unwrap_or_default(), sent.collect());
    let typed =
        shown.iter().map(|(key, value)| (key.clone(), unapplied.remove(key).unwrap_or(value.clone()))).collect();
    let unless = if found.runtime.is_none() { Some(OFFLINE.into()) } else { found.cannot_set.clone() };
    let section = view! {
        <section class="card padded stack" aria-label="Its settings">
            <h2>"Settings"</h2>
            <SettingsForm settings=settings shown=shown typed=typed unless=unless />
        </section>
    };
    Some(section.into_any())
}

/// What differs from `shown`, which is JSON. Only that is sent, so that nobody undoes another's change.
fn changed(shown: &str, typed: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let shown: BTreeMap<String, String> = serde_json::from_str(shown).unwrap_or_default();
    let lines = |text: &String| text.replace("\r\n", "\n");
    let typed = typed.into_iter().map(|(key, typed)| (key, lines(&typed)));
    typed.filter(|(key, typed)| shown.get(key).map(lines).as_ref() != Some(typed)).collect()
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

/// A control was used while settings were being changed, so the page stays, with what was typed.
#[derive(Serialize, Deserialize)]
pub struct SettingsKept {}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Ordered {
    GoTo(String),
    Stay(SettingsKept),
}

/// Uses a control, or without one applies the settings.
#[server(prefix = "/fn", endpoint = "blueprints/order")]
async fn give_order(
    project: String,
    agent: String,
    shown: String,
    #[server(default)] values: BTreeMap<String, String>,
    control: Option<Control>,
) -> Result<Ordered, Fault> {
    let visit = current_visit();
    let changes = changed(&shown, values);
    let leaves_changes = control.is_some() && !changes.is_empty();
    let order = match control {
        Some(control) => Order::Control(control),
        None => Order::Set(changes.into_iter().map(|(key, typed)| (key, typed.into())).collect()),
    };
    visit.service.give_order(&visit.caller, &project, &agent, &order).await?;
    Ok(match leaves_changes {
        true => Ordered::Stay(SettingsKept {}),
        false => Ordered::GoTo(after(&paths::agent_tab(&project, &agent, "blueprint"), "ordered")),
    })
}
