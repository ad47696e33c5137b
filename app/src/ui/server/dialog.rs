use crate::ui::{Form, Submission, prose};
use crate::web::Dialog;
use leptos::prelude::*;

const DESTRUCTIVE: [&str; 7] = ["Remove", "Delete", "Suspend", "Block", "Deactivate", "Revoke", "Stop"];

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
    let content = children();
    view! {
        <div class="backdrop">
            <dialog open class:wide=wide aria-modal="true" aria-labelledby="dialog-title">
                <div class="dialog-head">
                    <h2 id="dialog-title">{title}</h2>
                    <a class="close" href=close aria-label="Close" data-closes data-keeps-draft>
                        "×"
                    </a>
                </div>
                <div class="dialog-body">{super::unshown_problem()} {content}</div>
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
) -> impl IntoView {
    let danger = confirm.as_ref().is_some_and(|label| DESTRUCTIVE.iter().any(|verb| label.starts_with(verb)));
    let close = use_context::<CloseAt>().map(|close| close.0);
    view! {
        <div class="buttons">
            {close
                .map(|close| {
                    view! {
                        <a class="button" href=close data-keeps-draft>
                            {leave}
                        </a>
                    }
                })}
            {confirm
                .map(|label| {
                    view! { <button class=if danger { "button danger" } else { "button primary" }>{label}</button> }
                })}
        </div>
    }
    .into_any()
}

/// A dialog that is one form.
pub fn form_dialog(
    title: impl Into<String>,
    sends: Submission,
    confirm: &'static str,
    fields: impl FnOnce() -> AnyView + Send + 'static,
) -> Dialog {
    let title = title.into();
    Dialog::new(move || {
        view! {
            <Modal title=title>
                <Form sends=sends>{fields()} <Buttons confirm=confirm /></Form>
            </Modal>
        }
    })
}

/// A dialog that only asks whether to go ahead.
pub fn question_dialog(title: String, sends: Submission, confirm: &'static str, consequence: String) -> Dialog {
    form_dialog(title, sends, confirm, move || view! { <p>{prose(&consequence)}</p> }.into_any())
}

/// Stands in for a fix that the viewer may not make, so that its link still leads somewhere.
pub fn handover_dialog(title: String, drafted: String, reason: String) -> Dialog {
    let visit = crate::web::current_visit;
    Dialog::new(move || {
        let link = format!("{}{}", visit().service.public_url(), visit().url());
        view! {
            <Modal title=title>
                <p>{prose(&drafted)}</p>
                {crate::ui::shown_once(
                    "The link to this change",
                    link,
                    format!("{reason} This link opens it for them, drafted."),
                )}
                <Buttons leave="Done" />
            </Modal>
        }
    })
}
