//! Small labels. Colour is kept for meaning, and never carries it alone.

use leptos::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Danger,
}

impl Tone {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Danger => "danger",
        }
    }
}

pub fn badge(tone: Tone, text: impl Into<String>) -> AnyView {
    view! {
        <span class="badge" data-tone=tone.name()>
            {text.into()}
        </span>
    }
    .into_any()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    None,
    Gained,
    RiskGained,
    Lost,
    Blocked,
}

impl Mark {
    pub fn gained(is_high_risk: bool) -> Self {
        if is_high_risk { Self::RiskGained } else { Self::Gained }
    }
}

/// Names of permissions, connectors, secrets or Apps.
pub fn chips(items: impl IntoIterator<Item = (Mark, String)>) -> AnyView {
    let chip = |(mark, text): (Mark, String)| {
        let (mark, text) = match mark {
            Mark::None => (None, text),
            Mark::Gained => (Some("gained"), format!("+ {text}")),
            Mark::RiskGained => (Some("risk"), format!("+ {text} · high risk")),
            Mark::Lost => (Some("lost"), format!("− {text}")),
            Mark::Blocked => (Some("blocked"), text),
        };
        view! { <li data-mark=mark>{text}</li> }
    };
    view! { <ul class="chips">{items.into_iter().map(chip).collect_view()}</ul> }.into_any()
}

pub fn permission_chips(mark: Mark, permissions: policy::PermissionSet) -> AnyView {
    chips(permissions.names().into_iter().map(|name| (mark, name)))
}
