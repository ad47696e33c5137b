//! Every change of access that is not a commit. A dialog previews one, and its form carries that very
//! change with a digest of its effect, so what is saved is what was shown.

use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{Buttons, Form, LiveForm, Modal, after, effect, own_page, problem_notice, prose, submission};
use crate::web::{Dialog, Visit, current_visit};
use api::{AppAccess, AppPatch, Assignment, Code, Effect, PersonPatch, Problem, RolePut, RunnerPut};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use service::Mode;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Assignment { project: String, assignment: Assignment },
    DefaultCeiling { project: String, role: Option<String> },
    Suspension { project: String, agent: String, suspended: bool },
    Runners { project: String, agent: String, who: Vec<String>, grant: Option<RunnerPut> },
    Person { email: String, patch: PersonPatch },
    DeletePerson { email: String },
    GroupMembers { group: String, emails: Vec<String>, belong: bool },
    DeleteGroup { group: String },
    NewRole { role: RolePut },
    Role { key: String, role: RolePut },
    AppAccess { project: String, app: String, access: AppAccess },
    AppBlock { project: String, app: String, agent: String, blocked: bool },
    AppOwner { project: String, app: String, owner: String },
    RevokeToken { id: String },
    RevokeProjectToken { project: String, id: String },
}

/// A change with its effect, or why it can't be made. `None` while nothing is picked yet.
pub struct Preview(Option<Result<(Change, Effect), Problem>>);

impl Change {
    async fn run(self, visit: &Visit, mode: Mode) -> Result<Effect, Problem> {
        let service = &visit.service;
        let caller = &visit.caller;
        match self {
            Self::Assignment { project, assignment } => {
                service.assign(caller, &project, &Assignment { dry_run: mode == Mode::Preview, ..assignment }).await
            }
            Self::DefaultCeiling { project, role } => {
                service.set_default_ceiling(caller, &project, role.as_deref(), mode).await
            }
            Self::Suspension { project, agent, suspended } => {
                service.set_suspended(caller, &project, &agent, suspended, mode).await.map(|done| done.effect)
            }
            Self::Runners { project, agent, who, grant } => {
                service.set_runners(caller, &project, &agent, &who, grant, mode).await
            }
            Self::Person { email, patch } => service.update_person(caller, &email, &patch, mode).await,
            Self::DeletePerson { email } => service.delete_person(caller, &email, mode).await,
            Self::GroupMembers { group, emails, belong } => {
                service.set_group_members(caller, &group, &emails, belong, mode).await
            }
            Self::DeleteGroup { group } => service.delete_group(caller, &group, mode).await,
            Self::NewRole { role } => service.create_role(caller, &role, mode).await.map(|_| Effect::default()),
            Self::Role { key, role } => service.update_role(caller, &key, &role, mode).await.map(|saved| saved.effect),
            Self::AppAccess { project, app, access } => {
                service.set_app_access(caller, &project, &app, access, mode).await
            }
            Self::AppBlock { project, app, agent, blocked } => {
                service.set_app_block(caller, &project, &app, &agent, blocked, mode).await
            }
            Self::RevokeToken { id } => service.revoke_token(caller, &id, mode).await,
            Self::RevokeProjectToken { project, id } => service.revoke_project_token(caller, &project, &id, mode).await,
            Self::AppOwner { project, app, owner } => {
                service
                    .update_app(caller, &project, &app, &AppPatch { owner: Some(owner), ..AppPatch::default() }, mode)
                    .await
            }
        }
    }

    fn is_across_projects(&self) -> bool {
        matches!(
            self,
            Self::Person { .. }
                | Self::DeletePerson { .. }
                | Self::GroupMembers { .. }
                | Self::DeleteGroup { .. }
                | Self::Role { .. }
        )
    }

    /// A dialog for a change that needs no further input.
    pub async fn dialog(self, visit: &Visit, title: String, note: &str, confirm: &'static str) -> Dialog {
        self.dialog_leading_to(visit, title, note, confirm, after(&visit.without_dialog(), "saved")).await
    }

    pub async fn dialog_leading_to(
        self,
        visit: &Visit,
        title: String,
        note: &str,
        confirm: &'static str,
        next: String,
    ) -> Dialog {
        let preview = Preview::of(visit, Some(Ok(self))).await;
        let note = note.to_owned();
        Dialog::new(move || {
            view! {
                <Modal title=title wide=true>
                    <p class="muted">{prose(&note)}</p>
                    {preview.confirmation(confirm, next, &[], ().into_any())}
                </Modal>
            }
        })
    }
}

impl Preview {
    pub async fn of(visit: &Visit, change: Option<Result<Change, Problem>>) -> Self {
        Self(match change {
            Some(Ok(change)) => Some(change.clone().run(visit, Mode::Preview).await.map(|effect| (change, effect))),
            Some(Err(problem)) => Some(Err(problem)),
            None => None,
        })
    }

    /// A dialog whose left half picks and whose right half follows with the effect.
    pub fn dialog(
        self,
        title: String,
        confirm: &'static str,
        picker: impl FnOnce() -> AnyView + Send + 'static,
    ) -> Dialog {
        self.dialog_asking(title, confirm, picker, || ().into_any())
    }

    /// `asked` holds what must not travel in an address, such as a password.
    pub fn dialog_asking(
        self,
        title: String,
        confirm: &'static str,
        picker: impl FnOnce() -> AnyView + Send + 'static,
        asked: impl FnOnce() -> AnyView + Send + 'static,
    ) -> Dialog {
        Dialog::new(move || {
            let next = after(&current_visit().without_dialog(), "saved");
            view! {
                <Modal title=title wide=true>
                    {self.halves(confirm, next, picker, asked())}
                </Modal>
            }
        })
    }

    pub fn halves(
        self,
        confirm: &'static str,
        next: String,
        picker: impl FnOnce() -> AnyView + Send + 'static,
        beside: AnyView,
    ) -> AnyView {
        const OWN_MESSAGE: [&str; 3] = ["expires_at", "name", "key"];
        let problem = self.0.as_ref().and_then(|outcome| outcome.as_ref().err()).cloned();
        let has_effect = matches!(self.0, Some(Ok(_)));
        let dialog = current_visit().param("dialog").map(|dialog| ("dialog", dialog.to_owned()));
        view! {
            <div class="halves">
                <LiveForm problem=problem has_effect=has_effect hidden=dialog.into_iter().collect()>
                    {picker()}
                </LiveForm>
                <section id="effect" class="stack" aria-label="Effect" data-region="">
                    <p>
                        <strong>"Effect"</strong>
                    </p>
                    {self.confirmation(confirm, next, &OWN_MESSAGE, beside)}
                </section>
            </div>
        }
        .into_any()
    }

    fn confirmation(self, confirm: &'static str, next: String, shown_elsewhere: &[&str], beside: AnyView) -> AnyView {
        let waiting = |text: &'static str| {
            view! {
                <p class="muted">{text}</p>
                <Buttons />
            }
            .into_any()
        };
        match self.0 {
            None => waiting("Who gains and who loses what shows here as you pick, before anything is saved."),
            Some(Err(problem)) if problem.field.as_deref().is_some_and(|field| shown_elsewhere.contains(&field)) => {
                waiting("Correct the marked field to see the effect.")
            }
            Some(Err(problem)) => view! {
                {problem_notice(&problem)}
                <Buttons />
            }
            .into_any(),
            Some(Ok((change, found))) => {
                let sends = submission!(ChangeAccess {
                    change: Hidden(serde_json::json!(change).to_string()),
                    next: Hidden(Some(next)),
                    password: Typed
                });
                let sends = sends.with_preview(service::digest_of_effect(&found));
                let effect = effect(&found, change.is_across_projects());
                view! { <Form sends=sends>{effect} {beside} <Buttons confirm=confirm /></Form> }.into_any()
            }
        }
    }
}

#[server(prefix = "/fn", endpoint = "access/change")]
pub async fn change_access(change: String, next: Option<String>, password: Option<String>) -> Result<String, Fault> {
    let mut change: Change =
        serde_json::from_str(&change).map_err(|error| Code::BadInput.because(error.to_string()))?;
    if let Change::AppAccess { access, .. } = &mut change {
        access.password = password;
    }
    change.run(&current_visit(), Mode::Save).await?;
    Ok(own_page(next))
}
