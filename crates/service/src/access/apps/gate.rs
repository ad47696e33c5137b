//! The App gate, and how a browser gets a cookie for one App alone.
//!
//! A browser is sent from the App's host to the panel with a random state, and back with a sealed code
//! for that state, which becomes a sealed cookie. The cookie names a sign-in or a password, never a
//! verdict, so every request is decided anew.

use crate::kernel::audit::Event;
use crate::kernel::credentials::digest;
use crate::kernel::door::{Acting, Decided, Failure, Resource};
use crate::kernel::snapshot::{Project, Snapshot, now};
use crate::{Caller, Result, SIGN_IN_LIFETIME, Service, unavailable};
use api::{Code, excerpt};
use base64::prelude::*;
use policy::{Action, App, AppMode, CredentialId, Denial, Id, Operation, ResourceName, Time};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

const CODE_LIFETIME: Time = 120_000_000;

#[derive(Serialize, Deserialize)]
enum Proof {
    SignIn(CredentialId),
    /// A digest of the password's hash, so that a new password ends it.
    Password(String),
}

#[derive(Serialize, Deserialize)]
struct Pass {
    proof: Proof,
    expires_at: Time,
}

pub enum Entry {
    /// Back to the App, with a code if it needs one.
    Go(String),
    NeedsPassword {
        name: String,
    },
}

/// The name of an App's cookie. It holds the id, so Apps on one host don't share one.
pub fn cookie_name(app: &App) -> String {
    format!("beeuni_app_{}", app.id.public())
}

impl Service {
    /// Answers the actor to tell the App of. `cookie` finds a cookie's value by its name.
    pub async fn gate(
        &self,
        slug: &str,
        app: &str,
        token: Option<&str>,
        cookie: impl Fn(&str) -> Option<String>,
    ) -> Result<String> {
        let by_cookie = |snapshot: &Snapshot| {
            let app = snapshot.projects.find(slug)?.apps.get(app)?;
            self.cookie_holder(app, &cookie(&cookie_name(app))?)
        };
        let find_caller = |snapshot: &Snapshot| {
            token.map(Caller::with_token).or_else(|| by_cookie(snapshot)).unwrap_or(Caller::ANONYMOUS)
        };
        self.read_as_visitor(find_caller, |acting| {
            let (project, app) = gated(acting, slug, app)?;
            acting.authorize(Action::Open, Resource::App(project, app))?;
            Ok(acting.attempt_of(Action::Open, Resource::App(project, app)).actor.to_string())
        })
        .await
    }

    fn cookie_holder(&self, app: &App, cookie: &str) -> Option<Caller> {
        match (self.open_pass("cookie", app, cookie)?, password_stamp(app)) {
            (Proof::SignIn(id), None) => Some(Caller::with_sign_in(id)),
            (Proof::Password(given), Some(stamp)) if given == stamp => Some(Caller::with_password_of(app.id)),
            // A person's cookie opens no App with a password: they are asked for it.
            _ => None,
        }
    }

    /// The panel's step. `state` is the one that the App's host gave this browser.
    pub async fn enter_app(
        &self,
        caller: &Caller,
        slug: &str,
        app: &str,
        state: &str,
        password: Option<(SecretString, IpAddr)>,
    ) -> Result<Entry> {
        let find = self.read_as_stranger(|acting| {
            let (project, app) = gated(acting, slug, app)?;
            Ok((app.clone(), anonymous(project, app)))
        });
        let (app, attempt) = find.await?;
        let proof = match (password_stamp(&app), password) {
            _ if app.mode == AppMode::Public => return Ok(Entry::Go(app.url)),
            (Some(_), None) => return Ok(Entry::NeedsPassword { name: app.name }),
            (Some(stamp), Some((password, from))) => {
                if !self.test_password(&cookie_name(&app), password, app.password_hash.clone(), from).await? {
                    let wrong = Code::Unauthenticated.because("That is not the App's password.").at("password");
                    return self.answer(Err(Failure::refusal(wrong, attempt))).await;
                }
                Proof::Password(stamp)
            }
            (None, _) => Proof::SignIn(self.read(caller, |acting| admitted_sign_in(acting, slug, &app.slug)).await?),
        };
        let mut back: url::Url = app.url.parse().map_err(unavailable)?;
        back.set_path("/.beeuni/callback");
        back.set_fragment(None);
        let code = self.seal_pass(&format!("code {state}"), &app, proof, CODE_LIFETIME)?;
        back.query_pairs_mut().clear().append_pair("code", &code).append_pair("state", state);
        Ok(Entry::Go(back.into()))
    }

    /// The App's URL, for a browser that is about to be sent to the panel.
    pub async fn gated_url(&self, slug: &str, app: &str) -> Result<String> {
        self.read_as_stranger(|acting| gated(acting, slug, app).map(|(_, app)| app.url.clone())).await
    }

    /// The name and value of the cookie that a code is worth, to the browser that holds its state.
    pub async fn redeem_app_code(
        &self,
        slug: &str,
        app: &str,
        code: &str,
        state: Option<&str>,
    ) -> Result<(String, String)> {
        self.read_as_stranger(|acting| {
            let (project, app) = gated(acting, slug, app)?;
            let stale = || {
                Failure::refusal(
                    Code::Unauthenticated
                        .because("This sign-in took too long, or began in another browser. Open the App again."),
                    anonymous(project, app),
                )
            };
            let proof =
                state.and_then(|state| self.open_pass(&format!("code {state}"), app, code)).ok_or_else(stale)?;
            Ok((cookie_name(app), self.seal_pass("cookie", app, proof, SIGN_IN_LIFETIME.as_micros() as Time)?))
        })
        .await
    }

    fn seal_pass(&self, purpose: &str, app: &App, proof: Proof, lifetime: Time) -> Result<String> {
        let pass = serde_json::json!(Pass { proof, expires_at: now() + lifetime }).to_string();
        Ok(BASE64_URL_SAFE_NO_PAD.encode(self.vault.seal(&format!("app {} {purpose}", app.id.raw()), &pass)?))
    }

    fn open_pass(&self, purpose: &str, app: &App, sealed: &str) -> Option<Proof> {
        let pass = self
            .vault
            .try_open(&format!("app {} {purpose}", app.id.raw()), &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?)?;
        serde_json::from_str::<Pass>(pass.expose_secret())
            .ok()
            .filter(|pass| now() < pass.expires_at)
            .map(|pass| pass.proof)
    }
}

/// Whoever asks, an App that isn't there answers like one that keeps them out.
fn gated<'s>(acting: &Acting<'s>, slug: &str, app: &str) -> Decided<(&'s Project, &'s App)> {
    let project = acting.snapshot.projects.find(slug);
    let denial = match project.map(|project| (project, project.apps.get(app))) {
        Some((project, _)) if !project.apps_enabled => Denial::AppsOff,
        Some((project, Some(app))) => return Ok((project, app)),
        Some((_, None)) | None => Denial::KeptOut,
    };
    let attempt = Event::anonymous(Operation::AppOpen, ResourceName::App(excerpt(app))).in_project(project);
    Err(acting.refuse(denial, Resource::Account, attempt))
}

fn admitted_sign_in(acting: &Acting, slug: &str, app: &str) -> Decided<CredentialId> {
    let (project, app) = gated(acting, slug, app)?;
    acting.authorize(Action::Open, Resource::App(project, app))?;
    let sign_in = acting.principal.credential().filter(|_| acting.principal.is_in_the_panel());
    Ok(sign_in.ok_or_else(|| Failure::unauthenticated("Sign in."))?.id)
}

fn anonymous(project: &Project, app: &App) -> Event {
    Event::anonymous(Operation::AppOpen, ResourceName::App(app.slug.clone())).within(project)
}

fn password_stamp(app: &App) -> Option<String> {
    app.password_hash.as_deref().filter(|_| app.mode == AppMode::Password).map(digest)
}
