//! A search asks the single question of every candidate, so the two can't disagree.

use super::asked::{ACTIONS, Asked, Named, action_name};
use super::{is_allowed, require_asker};
use crate::kernel::credentials::digest;
use crate::kernel::door::Acting;
use crate::kernel::snapshot::{Project, owned_by};
use crate::{Caller, Result, Service};
use api::authzen::{Action, Entity, Found, Match, PageInfo, Search};
use api::{ListQuery, Problem};
use policy::{Id, Operation, OwnerId, PermissionSet};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Sought {
    Subject,
    Resource,
    Action,
}

impl Service {
    pub async fn search(&self, caller: &Caller, sought: Sought, search: &Search) -> Result<Found> {
        self.read(caller, |acting| {
            require_asker(acting)?;
            let asked = open_question(sought, search)?;
            let page = search.page.clone().unwrap_or_default();
            let limit = page.limit.unwrap_or(ListQuery::MAX_LIMIT).min(ListQuery::MAX_LIMIT);
            let after = place_of(asked, page.token.as_deref().unwrap_or_default())?;

            let candidates = candidates(acting, sought, asked);
            let mut allowed = candidates.iter().filter(|candidate| candidate.as_str() > after).filter(|candidate| {
                let asked = match sought {
                    Sought::Subject => Asked { subject: Named { id: candidate, ..asked.subject }, ..asked },
                    Sought::Resource => Asked { resource: Named { id: candidate, ..asked.resource }, ..asked },
                    Sought::Action => Asked { action: candidate, ..asked },
                };
                is_allowed(acting, asked)
            });
            let found: Vec<_> = allowed.by_ref().take(limit).collect();
            let next_token = allowed
                .next()
                .map(|_| page_token(asked, found.last().map_or(after, |last| last.as_str())))
                .unwrap_or_default();

            let as_entity = |kind: &str, id: &String| {
                Match::Entity(Entity { kind: kind.into(), id: Some(id.clone()), properties: None })
            };
            let results = found.iter().map(|candidate| match sought {
                Sought::Subject => as_entity(asked.subject.kind, candidate),
                Sought::Resource => as_entity(asked.resource.kind, candidate),
                Sought::Action => Match::Action(Action { name: (*candidate).clone(), properties: None }),
            });
            acting.note(acting.event(Operation::DecisionSearch, asked.resource.for_the_log()));
            Ok(Found { page: PageInfo { next_token, count: found.len() }, results: results.collect() })
        })
        .await
    }
}

/// The last result that was given, after a check of that and the question.
fn page_token(Asked { subject, action, resource, call }: Asked, after: &str) -> String {
    let check =
        digest(&[subject.kind, subject.id, action, resource.kind, resource.id, &call.entry(""), after].join("\n"));
    format!("{}>{after}", &check[..16])
}

fn place_of<'t>(asked: Asked, token: &'t str) -> Result<&'t str> {
    let (_, after) = token.split_once('>').unwrap_or_default();
    match token.is_empty() || token == page_token(asked, after) {
        true => Ok(after),
        false => {
            Err(Problem::bad_field("page.token", "`page.token` is not the `next_token` of a page of this search."))
        }
    }
}

/// The question with an empty text where the sought part goes.
fn open_question<'q>(sought: Sought, search: &'q Search) -> Result<Asked<'q>> {
    let question = &search.question;
    let part = |name, given: Option<&'q Entity>, position| {
        if sought == position { Named::sought(name, given) } else { Named::new(name, given) }
    };
    let subject = part("subject", question.subject.as_ref(), Sought::Subject)?;
    let resource = part("resource", question.resource.as_ref(), Sought::Resource)?;
    let action = if sought == Sought::Action { "" } else { action_name(question.action.as_ref())? };
    Ok(Asked { subject, action, resource, call: super::asked::call_in(question.resource.as_ref())? })
}

fn candidates(asker: &Acting, sought: Sought, asked: Asked) -> BTreeSet<String> {
    let snapshot = asker.snapshot;
    let of_project = |project: &Project, kind: &str| -> Vec<String> {
        let names: Vec<&String> = match kind {
            "project" => return vec![project.slug.clone()],
            "user" => return snapshot.people.iter().map(|person| person.email.clone()).collect(),
            "session" => {
                return snapshot
                    .sessions
                    .iter()
                    .filter(|session| session.project == project.id)
                    .map(|session| session.id.public())
                    .collect();
            }
            "agent" => project.tip.manifest.agents.keys().collect(),
            "app" => project.apps.keys().collect(),
            "connector" => owned_by(&project.connectors, OwnerId::PROJECT).map(|(slug, _)| slug).collect(),
            // The names of personal ones are their owners' alone.
            "secret" => owned_by(&project.secrets, OwnerId::PROJECT).map(|(name, _)| name).collect(),
            _ => Vec::new(),
        };
        names.into_iter().map(|name| format!("{}/{name}", project.slug)).collect()
    };
    match sought {
        Sought::Action => PermissionSet::ALL.names().into_iter().chain(ACTIONS.map(String::from)).collect(),
        Sought::Subject => {
            asked.project(asker).into_iter().flat_map(|project| of_project(project, asked.subject.kind)).collect()
        }
        Sought::Resource => snapshot
            .projects
            .iter()
            .filter(|project| asker.principal.is_in_scope(project))
            .flat_map(|project| of_project(project, asked.resource.kind))
            .collect(),
    }
}
