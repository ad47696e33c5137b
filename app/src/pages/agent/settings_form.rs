//! A blueprint's settings, checked as one types by the code that the runtime decides with.

use crate::enhance::{ask_before_leaving, find};
use crate::params::Params;
use crate::ui::prose;
use blueprint::{Kind, Setting, Settings, as_typed};
use leptos::prelude::*;

type Typed = Vec<(String, String)>;

fn field_name(key: &str) -> String {
    format!("values[{key}]")
}

/// `shown` is what the runtime has, and `typed` what the form begins with. `unless` says why it is locked.
#[island]
pub fn SettingsForm(settings: Settings, shown: Typed, typed: Typed, unless: Option<String>) -> impl IntoView {
    let typed = RwSignal::new(typed);
    let is_locked = unless.is_some();
    let is_changed = Memo::new(move |_| *typed.read() != shown);
    if cfg!(feature = "hydrate") && !is_locked {
        // Whatever was typed before the WASM arrived.
        let early = find::<web_sys::HtmlFieldSetElement>("#settings")
            .and_then(|fields| fields.form())
            .map(|form| Params::of_form(&form))
            .unwrap_or_default();
        Effect::new(move || {
            typed.update(|typed| {
                typed.iter_mut().for_each(|(key, value)| *value = early.all(&field_name(key)).pop().unwrap_or_default())
            });
            ask_before_leaving(move || is_changed.get());
        });
    }
    let mut groups = Vec::<(Option<String>, Vec<Setting>)>::new();
    for setting in &settings.schema {
        match groups.iter_mut().find(|(name, _)| *name == setting.group) {
            Some((_, members)) => members.push(setting.clone()),
            None => groups.push((setting.group.clone(), vec![setting.clone()])),
        }
    }
    let settings = StoredValue::new(settings);
    let has_fault = move || typed.read().iter().any(|(key, value)| fault(settings, key, value).is_some());
    let group = |(name, members): (Option<String>, Vec<Setting>)| {
        let fields = members.into_iter().map(|setting| field(settings, setting, typed)).collect_view();
        view! {
            <fieldset class="setting-group">
                <legend>{cut(name.as_deref().unwrap_or("General"), 60)}</legend>
                <div>{fields}</div>
            </fieldset>
        }
    };
    view! {
        <fieldset id="settings" class="stack" disabled=is_locked aria-label="Settings">
            {groups.into_iter().map(group).collect_view()}
            <div class="actions">
                <button class="button primary" disabled=has_fault>
                    "Apply settings"
                </button>
                <span class="muted" role="status">
                    {move || prose(unless.as_deref().unwrap_or(if is_changed.get() { "Not applied yet." } else { "" }))}
                </span>
            </div>
        </fieldset>
    }
}

fn fault(settings: StoredValue<Settings>, key: &str, typed: &str) -> Option<String> {
    let settings = settings.read_value();
    // An empty text is no attempt to clear a setting whose default is just that.
    settings
        .check(key, typed)
        .err()
        .filter(|_| settings.defaults.get(key).is_none_or(|default| as_typed(default) != typed))
}

fn cut(text: &str, longest: usize) -> String {
    if text.chars().count() <= longest { text.into() } else { text.chars().take(longest - 1).chain(['…']).collect() }
}

fn field(settings: StoredValue<Settings>, setting: Setting, typed: RwSignal<Typed>) -> AnyView {
    let key = StoredValue::new(setting.key.clone());
    let value = move || {
        typed
            .read()
            .iter()
            .find(|(known, _)| *known == *key.read_value())
            .map(|(_, value)| value.clone())
            .unwrap_or_default()
    };
    let fault = Memo::new(move |_| fault(settings, &key.read_value(), &value()));
    let take = move |event| {
        typed.update(|typed| {
            typed
                .iter_mut()
                .filter(|(known, _)| *known == *key.read_value())
                .for_each(|(_, value)| *value = event_target_value(&event))
        })
    };
    let id = format!("setting-{}", setting.key);
    let note = format!("note-{}", setting.key);
    let name = field_name(&setting.key);
    let first = untrack(value);
    let invalid = move || fault.read().as_ref().map(|_| "true");
    let options: Vec<(String, String)> = match setting.kind {
        Kind::Boolean => vec![("true".into(), "Yes".into()), ("false".into(), "No".into())],
        _ => setting.options.into_iter().map(|option| (option.value, option.label)).collect(),
    };
    let control = match setting.kind {
        Kind::Boolean | Kind::Select => {
            let unset = (!settings.read_value().defaults.contains_key(&setting.key))
                .then(|| (String::new(), "Not set".to_owned()));
            let option = |(value, label): (String, String)| {
                view! {
                    <option selected=value == first value=value.clone()>
                        {label}
                    </option>
                }
            };
            let options = unset.into_iter().chain(options).map(option).collect_view();
            view! {
                <select id=id.clone() name=name aria-describedby=note.clone() on:input=take>
                    {options}
                </select>
            }
            .into_any()
        }
        // A line of input would drop the breaks.
        Kind::Text if first.contains(['\n', '\r']) => view! {
            <textarea
                id=id.clone()
                name=name
                rows=4
                aria-describedby=note.clone()
                aria-invalid=invalid
                on:input=take
                inner_html=crate::ui::textarea_html(&first)
            ></textarea>
        }
        .into_any(),
        kind => {
            let mode = (kind == Kind::Number && setting.min.is_some_and(|min| min >= 0.0)).then_some("decimal");
            view! {
                <input
                    id=id.clone()
                    name=name
                    value=first
                    inputmode=mode
                    autocomplete="off"
                    aria-describedby=note.clone()
                    aria-invalid=invalid
                    on:input=take
                />
            }
            .into_any()
        }
    };
    let bounds = [("At least", setting.min), ("At most", setting.max), ("In steps of", setting.step)];
    let bounds = bounds.into_iter().filter_map(|(words, bound)| Some(format!("{words} {}.", bound?)));
    let hint =
        setting.help.as_deref().map(|help| cut(help, 300)).into_iter().chain(bounds).collect::<Vec<_>>().join(" ");
    let message = move || match fault.get() {
        Some(fault) => view! {
            <p class="field-error" role="alert">
                {prose(&fault)}
            </p>
        }
        .into_any(),
        None => view! { <p class="hint">{hint.clone()}</p> }.into_any(),
    };
    let unit = setting.unit.map(|unit| view! { <span class="muted">{cut(&unit, 20)}</span> });
    view! {
        <div class="field">
            <label for=id>{setting.label}</label>
            <div class="with-unit">{control}{unit}</div>
            <div id=note>{message}</div>
        </div>
    }
    .into_any()
}
