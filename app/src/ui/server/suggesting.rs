//! A field of a live form that suggests names as one types.

use crate::web::{Visit, current_visit};
use api::Problem;
use leptos::prelude::*;
use service::Wanted;

pub struct Suggesting {
    name: &'static str,
    typed: String,
    suggestions: Vec<String>,
}

impl Suggesting {
    pub async fn load(visit: &Visit, project: Option<&str>, wanted: Wanted) -> Result<Self, Problem> {
        let typed = visit.query.get(wanted.field()).unwrap_or_default().to_owned();
        let suggestions = visit.service.suggest(&visit.caller, project, wanted, &typed).await?;
        Ok(Self { name: wanted.field(), typed, suggestions })
    }

    pub fn field(&self, label: &'static str, example: &'static str) -> AnyView {
        let list = format!("{}-suggestions", self.name);
        let options =
            self.suggestions.iter().map(|value| view! { <option value=value.clone()></option> }).collect_view();
        view! {
            <div class="field">
                <label for=self.name>{label}</label>
                <input
                    id=self.name
                    type="search"
                    name=self.name
                    value=self.typed.clone()
                    list=list.clone()
                    placeholder=example
                    autocomplete="off"
                    spellcheck="false"
                    autocapitalize="off"
                />
                <datalist id=list data-region="">
                    {options}
                </datalist>
            </div>
        }
        .into_any()
    }

    /// Links to this page with another spelling, for when what was typed found nothing.
    pub fn did_you_mean(&self) -> Option<AnyView> {
        let first = self.suggestions.first().filter(|_| !self.typed.trim().is_empty())?;
        if first.eq_ignore_ascii_case(self.typed.trim()) {
            return None;
        }
        let link = |spelling: &String| {
            let href = current_visit().url_with(&[(self.name, spelling)]);
            view! {
                <a class="button small" href=href>
                    {spelling.clone()}
                </a>
            }
        };
        let links = self.suggestions.iter().take(5).map(link).collect_view();
        Some(
            view! {
                <p class="actions">
                    <span class="muted">"Did you mean"</span>
                    {links}
                </p>
            }
            .into_any(),
        )
    }
}
