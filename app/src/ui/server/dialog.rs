use leptos::prelude::*;

#[derive(Clone)]
struct CloseAt(String);

/// A dialog is part of its page's address, so it is open from the first paint, over an inert page.
#[component]
pub fn Modal(
    #[prop(into)] title: String,
    /// By default, this page without its dialog.
    #[prop(optional, into)]
    close: Option<String>,
    #[prop(optional)] wide: bool,
    children: Children,
) -> impl IntoView {
    let close = close.unwrap_or_else(|| crate::web::current_visit().without_dialog());
    provide_context(CloseAt(close.clone()));
    view! {
        <div class="backdrop">
            <dialog open class:wide=wide aria-modal="true" aria-labelledby="dialog-title">
                <div class="dialog-head">
                    <h2 id="dialog-title">{title}</h2>
                    <a class="close" href=close aria-label="Close" data-closes data-keeps-draft>"×"</a>
                </div>
                <div class="dialog-body">{children()}</div>
            </dialog>
        </div>
    }
    .into_any()
}

/// The end of a dialog. Without `confirm` there is only the way out.
#[component]
pub fn Buttons(
    #[prop(optional, into)] confirm: Option<String>,
    #[prop(default = "Cancel")] leave: &'static str,
    #[prop(optional)] danger: bool,
) -> impl IntoView {
    let close = use_context::<CloseAt>().map(|close| close.0);
    view! {
        <div class="buttons">
            {close.map(|close| view! { <a class="button" href=close data-keeps-draft>{leave}</a> })}
            {confirm.map(|label| view! { <button class=if danger { "button danger" } else { "button primary" }>{label}</button> })}
        </div>
    }
    .into_any()
}
