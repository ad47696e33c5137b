//! The App gate, and how a browser gets a cookie for one App alone.
//!
//! A browser is sent from the App's host to the panel with a random state, and back with a sealed code
//! for that state, which becomes a sealed cookie. The cookie names a sign-in or a password, never a
//! verdict, so every request is decided anew.

use crate::audit::Event;
use crate::credentials::{Kind, digest};
use crate::door::{Acting, Decided, Failure, Principal};
use crate::snapshot::{App, Id, Project, Snapshot, Time, now, public_id};
use crate::{Caller, Result, SIGN_IN_LIFETIME, Service, unavailable};
use api::{Code, excerpt};
use base64::prelude::*;
use policy::{AppDenial, AppMode, GrantKind, Permission};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use std::net::IpAddr;

pub const OPEN: &str = "app.open";
const CODE_LIFETIME: Time = 120_000_000;

#[derive(Serialize, Deserialize)]
enum Proof {
    SignIn(Id),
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
    format!("beeuni_app_{}", public_id(app.id))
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
        let snapshot = self.0.snapshots.current().await?;
        let (project, found) = self.answer(self.gated(&snapshot, slug, app)).await?;
        let proof = cookie(&cookie_name(found)).and_then(|value| self.open_pass("cookie", found, &value));
        let (caller, knows_password) = match (token, proof) {
            (Some(token), _) => (Caller::with_token(token), false),
            (None, Some(Proof::SignIn(id))) => (Caller::with_sign_in(id), false),
            (None, proof) => (
                Caller::ANONYMOUS,
                matches!(proof, Some(Proof::Password(stamp)) if Some(&stamp) == password_stamp(found).as_ref()),
            ),
        };
        let admitted = match self.acting(&snapshot, &caller) {
            // A person's cookie opens no App with a password: they are asked for it.
            Ok(acting) if token.is_some() || found.mode != AppMode::Password => {
                admit(&acting, project, found).map(|()| (acting.actor_in(project), acting.take_noted()))
            }
            Err(Failure::Problem(problem)) => Err(problem.into()),
            _ => match found.mode.admit_person(None, knows_password) {
                Ok(_) => Ok(("anonymous".into(), Vec::new())),
                Err(_) => Err(Failure::refusal(
                    Code::Unauthenticated.because("Sign in, or send a valid token."),
                    anonymous(project, found),
                )),
            },
        };
        let (actor, events) = self.answer(admitted).await?;
        self.0.recorder.record(events).await?;
        Ok(actor)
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
        let snapshot = self.0.snapshots.current().await?;
        let (project, app) = self.answer(self.gated(&snapshot, slug, app)).await?;
        let proof = match (password_stamp(app), password) {
            _ if app.mode == AppMode::Public => return Ok(Entry::Go(app.url.clone())),
            (Some(_), None) => return Ok(Entry::NeedsPassword { name: app.name.clone() }),
            (Some(stamp), Some((password, from))) => {
                if !self.test_password(&cookie_name(app), password, app.password_hash.clone(), from).await? {
                    let wrong = Code::Unauthenticated.because("That is not the App's password.").at("password");
                    self.0.recorder.record(vec![anonymous(project, app).denied(wrong.code)]).await?;
                    return Err(wrong);
                }
                Proof::Password(stamp)
            }
            (None, _) => {
                let admitted = self.acting(&snapshot, caller).and_then(|acting| {
                    admit(&acting, project, app)?;
                    Ok(acting
                        .credential
                        .filter(|credential| credential.is(Kind::SignIn))
                        .ok_or_else(|| Failure::unauthenticated("Sign in."))?
                        .id)
                });
                Proof::SignIn(self.answer(admitted).await?)
            }
        };
        let mut back: url::Url = app.url.parse().map_err(unavailable)?;
        back.set_path("/.beeuni/callback");
        back.set_query(Some(&format!("code={}", self.seal_pass(&format!("code {state}"), app, proof, CODE_LIFETIME)?)));
        Ok(Entry::Go(back.into()))
    }

    /// The App's URL, for a browser that is about to be sent to the panel.
    pub async fn gated_url(&self, slug: &str, app: &str) -> Result<String> {
        let snapshot = self.0.snapshots.current().await?;
        Ok(self.answer(self.gated(&snapshot, slug, app)).await?.1.url.clone())
    }

    /// The name and value of the cookie that a code is worth, to the browser that holds its state.
    pub async fn redeem_app_code(&self, slug: &str, app: &str, code: &str, state: &str) -> Result<(String, String)> {
        let snapshot = self.0.snapshots.current().await?;
        let redeemed = self.gated(&snapshot, slug, app).and_then(|(project, app)| {
            let stale = || {
                Failure::refusal(
                    Code::Unauthenticated
                        .because("This sign-in took too long, or began in another browser. Open the App again."),
                    anonymous(project, app),
                )
            };
            let proof =
                self.open_pass(&format!("code {state}"), app, code).filter(|_| !state.is_empty()).ok_or_else(stale)?;
            Ok((cookie_name(app), self.seal_pass("cookie", app, proof, SIGN_IN_LIFETIME.as_micros() as Time)?))
        });
        self.answer(redeemed).await
    }

    fn gated<'s>(&self, snapshot: &'s Snapshot, slug: &str, app: &str) -> Decided<(&'s Project, &'s App)> {
        let attempt = Event::anonymous(OPEN, format!("app:{}", excerpt(app)));
        let project = snapshot.projects.find(slug);
        let attempt = attempt.in_project(project);
        match project.and_then(|project| Some((&**project, project.apps.get(app)?))) {
            _ if project.is_some_and(|project| !project.apps_enabled) => {
                Err(super::disabled(self.public_url(), attempt))
            }
            Some(found) => Ok(found),
            None => Err(denied(self.public_url(), attempt)),
        }
    }

    fn seal_pass(&self, purpose: &str, app: &App, proof: Proof, lifetime: Time) -> Result<String> {
        let pass = serde_json::json!(Pass { proof, expires_at: now() + lifetime }).to_string();
        Ok(BASE64_URL_SAFE_NO_PAD.encode(self.0.vault.seal(&format!("app {} {purpose}", app.id), &pass)?))
    }

    fn open_pass(&self, purpose: &str, app: &App, sealed: &str) -> Option<Proof> {
        let pass = self
            .0
            .vault
            .try_open(&format!("app {} {purpose}", app.id), &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?)?;
        serde_json::from_str::<Pass>(pass.expose_secret())
            .ok()
            .filter(|pass| now() < pass.expires_at)
            .map(|pass| pass.proof)
    }
}

/// The gate's verdict for someone who is known. The decision API asks this too.
pub(crate) fn admit(acting: &Acting, project: &Project, app: &App) -> Decided<()> {
    let attempt = acting.attempt(project, OPEN, format!("app:{}", app.slug));
    let needing_app_read = || acting.attempt(project, Permission::AppRead.name(), attempt.resource.clone());
    let is_in_scope = acting.scope().is_none_or(|scope| scope == project.id);
    let verdict = match acting.principal {
        Principal::Agent(agent) if is_in_scope => app.door(agent.name).admit(agent.access, &app.slug),
        Principal::Person(person) if is_in_scope => acting.snapshot.admit_person(person, project, app, acting.now),
        _ => app.mode.admit_person(None, false),
    };
    match (verdict, acting.agent()) {
        (Ok(_), agent) => {
            agent.inspect(|_| acting.note(attempt));
            Ok(())
        }
        (Err(AppDenial::Inactive), Some(agent)) => acting.require_active(project, agent.name, &attempt),
        (Err(AppDenial::AgentLacksAppRead(denial)), Some(agent)) => {
            Err(acting.refuse_agent(agent, denial, needing_app_read()))
        }
        (Err(AppDenial::NotListed), Some(agent)) => {
            Err(acting.refuse_unlisted(agent, GrantKind::Apps, &app.slug, attempt))
        }
        (Err(AppDenial::PersonLacksAppRead(denial @ policy::PersonDenial::ProjectRole)), _) => {
            Err(acting.refuse(denial, needing_app_read()))
        }
        (Err(_), _) => Err(denied(acting.public_url, attempt)),
    }
}

fn denied(public_url: &str, attempt: Event) -> Failure {
    Failure::forbidden(
        public_url,
        Code::AppAccessDenied,
        "This App's mode, list or block keeps you out, or there is no such App.",
        "Ask the App's owner.",
        attempt,
    )
}

fn anonymous(project: &Project, app: &App) -> Event {
    Event::anonymous(OPEN, format!("app:{}", app.slug)).within(project)
}

fn password_stamp(app: &App) -> Option<String> {
    app.password_hash.as_deref().filter(|_| app.mode == AppMode::Password).map(digest)
}
