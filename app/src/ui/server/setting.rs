//! One row of a page of settings.

use crate::ui::prose;
use leptos::prelude::*;

pub fn setting(title: &'static str, text: &str, action: AnyView) -> AnyView {
    view! {
        <div class="setting">
            <div>
                <h2>{title}</h2>
                <p class="muted">{prose(text)}</p>
            </div>
            {action}
        </div>
    }
    .into_any()
}
