//! Project tokens: for a service that asks for decisions and runs the agents that its token names.

use crate::identity::tokens;
use crate::kernel::credentials::{NewCredential, new_secret};
use crate::kernel::door::{Acting, Principal, Resource};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Part, Project, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{Code, Effect, IssuedToken, List, ListQuery, NewProjectToken, ProjectToken};
use itertools::Itertools;
use policy::{Action, Credential, CredentialKind, Id, Operation, Permission, ResourceName};
use secrecy::ExposeSecret;
use serde_json::json;

impl Service {
    /// With `agent`, only those that name it. They are part of who has access, so members see them.
    pub async fn list_project_tokens(
        &self,
        caller: &Caller,
        slug: &str,
        agent: Option<&str>,
        query: &ListQuery,
    ) -> Result<List<ProjectToken>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::MembersRead)?;
            let pager = Pager::new(query)?;
            let own = acting
                .snapshot
                .credentials
                .iter()
                .filter(|token| token.is(CredentialKind::ProjectToken) && token.project == Some(project.id));
            let named = own.filter(|token| agent.is_none_or(|agent| token.agents.iter().any(|named| named == agent)));
            let key = |token: &ProjectToken| format!("{} {}", token.token.name, token.token.id);
            Ok(pager.page(
                named
                    .map(|token| view(acting, project, token))
                    .filter(|token| pager.wants(&key(token), &[]))
                    .sorted_by_key(key),
                key,
            ))
        })
        .await
    }

    pub async fn create_project_token(
        &self,
        caller: &Caller,
        slug: &str,
        new: &NewProjectToken,
    ) -> Result<IssuedToken> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::CredentialsIssue)?;
            let issuer = tokens::token_holder(acting, Operation::TokenCreate)?;
            let name = input::name(&new.name)?;
            let agents = new.agents.iter().cloned().sorted().dedup().collect_vec();
            input::at_once("agents", agents.len())?;
            agents.iter().try_for_each(|agent| acting.authorize(Action::Run, Resource::Agent(project, agent)))?;
            let expires_at = tokens::expiry(acting, new.expires_at)?;
            tokens::check_room(acting, issuer)?;
            tokens::refuse_repetition(acting, caller, CredentialKind::ProjectToken, &name)?;

            let secret = new_secret();
            let token = NewCredential {
                name: &name,
                project: Some(project.id),
                agents: &agents,
                made_with: acting.source_token(),
                expires_at,
                ..NewCredential::new(CredentialKind::ProjectToken, &secret, Some(issuer.id))
            };
            let id = plan.issue(&token);
            let issued = IssuedToken {
                id: id.public(),
                token: secret.expose_secret().into(),
                expires_at: expires_at.map(timestamp),
            };
            plan.record(
                acting
                    .attempt(project, Operation::TokenCreate, ResourceName::Token(id))
                    .creating(json!({ "name": name, "agents": agents, "expires_at": issued.expires_at })),
            );
            Ok(issued)
        })
        .await
    }

    /// Makes the caller its issuer, so that it outlasts the former one. Its value and its sessions stay.
    pub async fn take_over_project_token(&self, caller: &Caller, slug: &str, id: &str) -> Result<ProjectToken> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::CredentialsIssue)?;
            let issuer = tokens::token_holder(acting, Operation::TokenTakeOver)?;
            let old =
                tokens::find(acting, CredentialKind::ProjectToken, id, |token| token.project == Some(project.id))?;
            for agent in old.agents.iter().filter(|agent| project.tip.manifest.agents.contains_key(*agent)) {
                acting.authorize(Action::RunEvenIfInactive, Resource::Agent(project, agent))?;
            }
            let own_end = tokens::expiry(acting, None)?;
            if own_end.is_some_and(|own_end| old.expires_at.is_none_or(|end| own_end < end)) {
                let message = "It would end with the token that you are using, which expires sooner than it does. \
                    Take it over in the project's Settings.";
                return Err(Code::BadInput.because(message).into());
            }
            let new = Credential { person: Some(issuer.id), made_with: acting.source_token(), ..old.clone() };
            let taken = view(acting, project, &new);
            if (new.person, new.made_with) != (old.person, old.made_with) {
                tokens::check_room(acting, issuer)?;
                let update = sql!(
                    "UPDATE credentials SET person_id = $2, made_with = $3 WHERE id = $1",
                    new.id,
                    new.person,
                    new.made_with
                );
                plan.write(Part::Credential(new.id), update);
                let event = acting.attempt(project, Operation::TokenTakeOver, ResourceName::Token(new.id));
                plan.record(event.changing(view(acting, project, old), &taken));
            }
            Ok(taken)
        })
        .await
    }

    /// The sessions that it started end with it.
    pub async fn revoke_project_token(&self, caller: &Caller, slug: &str, id: &str, mode: Mode) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let project = acting.project(slug, Permission::CredentialsIssue)?;
            let token =
                tokens::find(acting, CredentialKind::ProjectToken, id, |token| token.project == Some(project.id))?;
            plan.revoke(token.id, tokens::REVOKED);
            plan.record(
                acting
                    .attempt(project, Operation::TokenRevoke, ResourceName::Token(token.id))
                    .deleting(view(acting, project, token)),
            );
            Ok(())
        })
        .await
    }
}

fn view(acting: &Acting, project: &Project, token: &Credential) -> ProjectToken {
    let snapshot = acting.snapshot;
    let bearer = acting.as_if(Principal::ProjectToken(token));
    ProjectToken {
        token: tokens::view(acting, token),
        issued_by: token
            .person
            .and_then(|id| snapshot.people.get(id))
            .map(|issuer| issuer.email.clone())
            .unwrap_or_default(),
        works: acting.facts().lapse(token).is_none(),
        stopped: token
            .agents
            .iter()
            .filter(|agent| project.tip.manifest.agents.contains_key(agent.as_str()))
            .filter(|agent| !bearer.may(Action::RunEvenIfInactive, Resource::Agent(project, agent)))
            .cloned()
            .collect(),
        agents: token.agents.clone(),
        channel: token.channel.clone(),
    }
}
