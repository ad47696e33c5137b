//! To a connector's OAuth provider, and back.

use crate::fault::Fault;
use crate::ui::Fill::Hidden;
use crate::ui::{Modal, after, question_dialog, submission};
use crate::web::{Dialog, Flows, Page, Visit, current_visit};
use api::{Connector, Problem};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use service::{ConnectCallback, Departure, Ownership};

/// A form may not lead to another origin, so it answers with a link. No link alone begins this, or another site
/// could have an admin's own account become the project's credential.
#[derive(Serialize, Deserialize)]
pub struct Begun {
    provider_url: String,
}

pub fn dialog(visit: &Visit, connector: &Connector) -> Option<Dialog> {
    let (personal, consequence) = match visit.param("dialog")? {
        "connect" => (
            false,
            "Every agent that may call it then acts there as the account that you connect. \
             This takes the place of its present credential.",
        ),
        "connect-own" => (
            true,
            "Only your own private sessions use it, in place of the project's credential \
             and of any connection of yours by this name.",
        ),
        _ => return None,
    };
    let title = format!("Connect {}", connector.slug);
    let Some(Begun { provider_url }) = visit.answer() else {
        let sends = submission!(BeginConnecting {
            project: Hidden(visit.in_path("project").into()),
            connector: Hidden(connector.slug.clone()),
            personal: Hidden(personal)
        });
        return Some(question_dialog(title, sends, "Find its provider", consequence.into()));
    };
    let host = url::Url::parse(&provider_url).ok()?.authority().to_owned();
    Some(Dialog::new(move || {
        view! {
            <Modal title=title>
                <p class="muted">{consequence}</p>
                <div class="actions">
                    <a class="button primary" href=provider_url>
                        {format!("Continue at {host}")}
                    </a>
                </div>
            </Modal>
        }
    }))
}

pub async fn callback(visit: Visit) -> Result<Page, Problem> {
    let state = visit.param("state").unwrap_or_default();
    let (sealed_flow, removals) = flows(&visit).finish(state).unwrap_or_default();
    removals.into_iter().for_each(|cookie| visit.cookies.add(cookie));
    let error = visit.param("error_description").or(visit.param("error")).unwrap_or("it gave no reason.");
    let callback = ConnectCallback {
        sealed_flow: &sealed_flow,
        state,
        issuer: visit.param("iss"),
        code: visit.param("code").ok_or(error),
    };
    Ok(Page::Elsewhere(after(&visit.service.finish_connecting(&visit.caller, callback).await?, "connected")))
}

fn flows(visit: &Visit) -> Flows {
    Flows::new("connect", visit.service.is_behind_https(), visit.cookies.list())
}

#[server(prefix = "/fn", endpoint = "connectors/connect")]
async fn begin_connecting(project: String, connector: String, personal: bool) -> Result<Begun, Fault> {
    let visit = current_visit();
    let begin = visit.service.begin_connecting(&visit.caller, &project, &connector, Ownership::from_personal(personal));
    let Departure { url, state, sealed_flow } = begin.await?;
    flows(&visit).begin(&state, &sealed_flow).into_iter().for_each(|cookie| visit.cookies.add(cookie));
    Ok(Begun { provider_url: url })
}
