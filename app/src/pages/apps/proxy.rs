//! The dialog that shows how to put an App behind the gate.

use super::proxy_configuration::{EXAMPLE_APP_ADDRESS, EXAMPLE_BEEUNI_ADDRESS, Filling, Proxy};
use crate::ui::{Buttons, Field, FieldName, LiveForm, Modal, Tone, notice, prose, to_copy};
use crate::web::{Dialog, Visit};
use api::App;
use leptos::prelude::*;

pub fn open(visit: &Visit, app: App) -> Dialog {
    let picked = Proxy::ALL.into_iter().find(|proxy| visit.param("kind") == Some(proxy.name())).unwrap_or(Proxy::Nginx);
    // Without TLS in between, Beeuni listens at its public address.
    let own_address = visit.service.public_url().strip_prefix("http://").filter(|address| address.contains(':'));
    let own_address = own_address.unwrap_or(EXAMPLE_BEEUNI_ADDRESS).to_owned();
    let configuration = picked.configuration(&Filling {
        project: visit.in_path("project"),
        app: &app.slug,
        url: &app.url,
        app_address: visit.param("app_address").unwrap_or(EXAMPLE_APP_ADDRESS),
        beeuni_address: visit.param("beeuni_address").unwrap_or(&own_address),
    });
    Dialog::new(move || {
        let choice = move |proxy: Proxy| {
            view! {
                <label>
                    <input type="radio" name="kind" value=proxy.name() checked=proxy == picked />
                    <span>{proxy.name()}</span>
                </label>
            }
        };
        let problem = configuration.as_ref().err().cloned();
        let shown = match configuration {
            Ok(text) => to_copy("Configuration", format!("For {}.", picked.name()), text),
            Err(problem) if problem.field.as_deref() == Some("url") => {
                notice(Tone::Warning, view! { <p>{prose(&problem.message)}</p> })
            }
            Err(_) => view! { <p class="muted">"Correct the marked field to see the configuration."</p> }.into_any(),
        };
        view! {
            <Modal title=format!("The proxy of {}", app.name) wide=true>
                <p class="muted">
                    {prose(&format!("A proxy serves `{}`, and asks Beeuni before each request.", app.url))}
                </p>
                <LiveForm problem=problem has_effect=false hidden=vec![("dialog", "proxy".into())]>
                    <div class="proxy-fields">
                        <div class="segmented" role="radiogroup" aria-label="Proxy">
                            {Proxy::ALL.map(choice)}
                        </div>
                        <Field
                            label="Where it reaches the App"
                            name=FieldName::of_page("app_address")
                            placeholder=EXAMPLE_APP_ADDRESS
                        />
                        <Field
                            label="Where it reaches Beeuni"
                            name=FieldName::of_page("beeuni_address")
                            placeholder=own_address
                        />
                    </div>
                </LiveForm>
                <div id="configuration" data-region="">
                    {shown}
                </div>
                <Buttons leave="Done" />
            </Modal>
        }
    })
}
