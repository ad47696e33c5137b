pub mod provider;

use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{Field, FieldName, Form, Tone, field, notice, own_page, prose, submission};
use crate::web::{Page, Visit, current_visit};
use api::{Code, Problem, paths};
use leptos::prelude::*;

pub async fn login(visit: Visit) -> Result<Page, Problem> {
    let advice = match (visit.is_demo, visit.service.needs_setup().await?) {
        (true, _) => Some("This is the demo. Its accounts have no password: open one of the links that it printed."),
        (_, true) => Some("This Beeuni has no owner yet. Open the link that `beeuni serve` printed."),
        _ => None,
    };
    let next = visit.param("next").unwrap_or("/").to_owned();
    Ok(form(visit, next, advice.map(|advice| (Tone::Plain, advice.into()))))
}

fn form(visit: Visit, next: String, advice: Option<(Tone, String)>) -> Page {
    Page::new("Sign in", move || {
        let by_provider = provider::button(&visit, &next);
        let has_provider = by_provider.is_some();
        let by_password = visit.service.takes_passwords();
        view! {
            <div class="card padded stack">
                <h1>"Sign in"</h1>
                {advice.map(|(tone, advice)| notice(tone, view! { <p>{prose(&advice)}</p> }))}
                {by_provider}
                {(has_provider && by_password).then(|| view! { <p class="muted">"Or with a password:"</p> })}
                {by_password
                    .then(|| {
                        let sends = submission!(SignIn { email: Typed, password: Typed, next: Hidden(Some(next)) });
                        view! {
                            <Form sends=sends action=paths::LOGIN>
                                <Field
                                    label="Email"
                                    name=field!(SignIn.email)
                                    kind="email"
                                    autocomplete="username"
                                    required=true
                                    autofocus=!has_provider
                                />
                                <Field
                                    label="Password"
                                    name=field!(SignIn.password)
                                    kind="password"
                                    autocomplete="current-password"
                                    required=true
                                />
                                <button class=if has_provider { "button" } else { "button primary" }>"Sign in"</button>
                            </Form>
                        }
                    })}
            </div>
        }
    })
}

/// It asks for a click, so that a preview of the link doesn't use it up.
pub async fn link(visit: Visit) -> Result<Page, Problem> {
    let token = visit.param("token").unwrap_or_default().to_owned();
    let email = visit.service.check_sign_in_link(&token).await?;
    Ok(Page::new("Sign in", move || {
        let sends = submission!(SignInByLink { token: Hidden(token) });
        view! {
            <div class="card padded stack">
                <h1>"Sign in"</h1>
                <p class="muted">"This link signs you in as "<strong>{email}</strong>", once."</p>
                <Form sends=sends>
                    <button class="button primary">"Sign in"</button>
                </Form>
            </div>
        }
    }))
}

fn new_password(name: FieldName) -> impl IntoView {
    view! {
        <Field
            label="Password"
            name=name
            kind="password"
            autocomplete="new-password"
            hint="At least 8 characters."
            required=true
        />
    }
}

pub async fn setup(visit: Visit) -> Result<Page, Problem> {
    let token = visit.param("token").unwrap_or_default().to_owned();
    visit.service.check_setup_link(&token).await?;
    Ok(Page::new("Set up", move || {
        let sends = submission!(FinishSetup { token: Hidden(token), name: Typed, email: Typed, password: Typed });
        view! {
            <div class="card padded stack">
                <h1>"Make the owner's account"</h1>
                <p class="muted">
                    "The owner manages people, projects and the ceilings of agents. This link works once."
                </p>
                <Form sends=sends>
                    <Field
                        label="Name"
                        name=field!(FinishSetup.name)
                        autocomplete="name"
                        hint="The author of your commits."
                        required=true
                        autofocus=true
                    />
                    <Field
                        label="Email"
                        name=field!(FinishSetup.email)
                        kind="email"
                        autocomplete="username"
                        required=true
                    />
                    {current_visit().service.takes_passwords().then(|| new_password(field!(FinishSetup.password)))}
                    <button class="button primary">"Create the account"</button>
                </Form>
            </div>
        }
    }))
}

pub async fn invitation(visit: Visit) -> Result<Page, Problem> {
    let token = visit.param("token").unwrap_or_default().to_owned();
    let email = visit.service.check_invitation(&token).await?;
    Ok(Page::new("Join", move || {
        view! {
            <div class="card padded stack">
                <h1>"Join Beeuni"</h1>
                <p class="muted">"You are invited as "<strong>{email}</strong>". This link works once."</p>
                {provider::button(&visit, "/")}
                {visit
                    .service
                    .takes_passwords()
                    .then(|| {
                        let sends = submission!(
                            AcceptInvitation { token: Hidden(token), name: Typed, password: Typed }
                        );
                        view! {
                            <Form sends=sends>
                                <Field
                                    label="Name"
                                    name=field!(AcceptInvitation.name)
                                    autocomplete="name"
                                    hint="The author of your commits."
                                    required=true
                                    autofocus=true
                                />
                                {new_password(field!(AcceptInvitation.password))}
                                <button class="button primary">"Create the account"</button>
                            </Form>
                        }
                    })}
            </div>
        }
    }))
}

/// The one page that acts on a GET: a demo is on loopback, and its links are meant to be clicked.
pub async fn demo(visit: Visit) -> Result<Page, Problem> {
    if !visit.is_demo {
        return Err(Code::NotFound.because("This Beeuni is not a demo."));
    }
    visit.service.sign_in_to_demo(visit.browser(), visit.param("token").unwrap_or_default()).await?;
    Ok(Page::Elsewhere("/".into()))
}

#[server(prefix = "/fn", endpoint = "sign-in")]
async fn sign_in(email: String, password: String, next: Option<String>) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.sign_in(visit.browser(), &email, password.into()).await?;
    Ok(own_page(next))
}

#[server(prefix = "/fn", endpoint = "sign-in-link")]
async fn sign_in_by_link(token: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.sign_in_by_link(visit.browser(), &token).await?;
    Ok("/".into())
}

#[server(prefix = "/fn", endpoint = "setup")]
async fn finish_setup(
    token: String,
    name: String,
    email: String,
    #[server(default)] password: String,
) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.finish_setup(visit.browser(), &token, email, name, password.into()).await?;
    Ok("/".into())
}

#[server(prefix = "/fn", endpoint = "invitation")]
async fn accept_invitation(token: String, name: String, password: String) -> Result<String, Fault> {
    let visit = current_visit();
    visit.service.accept_invitation(visit.browser(), &token, &name, password.into()).await?;
    Ok("/".into())
}
