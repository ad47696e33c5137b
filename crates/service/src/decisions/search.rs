//! A search asks the single question of every candidate, so the two can't disagree.

use super::{ACTIONS, Asked, decide, entity, missing, project, require_asker};
use crate::door::Acting;
use crate::snapshot::{Project, SHARED, owned_by, public_id};
use crate::{Caller, Result, Service};
use api::ListQuery;
use api::authzen::{Action, Entity, Found, Match, PageInfo, Search};
use policy::PermissionSet;
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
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
            let after = page.token.as_deref().and_then(|token| token.strip_prefix('>')).unwrap_or_default();

            let candidates = candidates(acting, sought, asked);
            let mut allowed = candidates.iter().filter(|candidate| candidate.as_str() > after).filter(|candidate| {
                let asked = match sought {
                    Sought::Subject => Asked { subject: (asked.subject.0, candidate), ..asked },
                    Sought::Resource => Asked { resource: (asked.resource.0, candidate), ..asked },
                    Sought::Action => Asked { action: candidate, ..asked },
                };
                decide(acting, asked).is_ok()
            });
            let found: Vec<_> = allowed.by_ref().take(limit).collect();
            let next_token = allowed
                .next()
                .map(|_| format!(">{}", found.last().map_or(after, |last| last.as_str())))
                .unwrap_or_default();

            let as_entity = |kind: &str, id: &String| {
                Match::Entity(Entity { kind: kind.into(), id: Some(id.clone()), properties: None })
            };
            let results = found.iter().map(|candidate| match sought {
                Sought::Subject => as_entity(asked.subject.0, candidate),
                Sought::Resource => as_entity(asked.resource.0, candidate),
                Sought::Action => Match::Action(Action { name: (*candidate).clone(), properties: None }),
            });
            acting.note(
                acting.event("decision.search", api::excerpt(&format!("{}:{}", asked.resource.0, asked.resource.1))),
            );
            Ok(Found { page: PageInfo { next_token, count: found.len() }, results: results.collect() })
        })
        .await
    }
}

/// The question with an empty text where the sought part goes.
fn open_question(sought: Sought, search: &Search) -> Result<Asked<'_>> {
    fn part<'q>(name: &str, given: Option<&'q Entity>, is_sought: bool) -> Result<(&'q str, &'q str)> {
        given.filter(|_| is_sought).map_or_else(|| entity(name, given), |given| Ok((&given.kind, "")))
    }
    let question = &search.question;
    let subject = part("subject", question.subject.as_ref(), matches!(sought, Sought::Subject))?;
    let resource = part("resource", question.resource.as_ref(), matches!(sought, Sought::Resource))?;
    let action = match (sought, &question.action) {
        (Sought::Action, _) => "",
        (_, action) => &action.as_ref().ok_or_else(|| missing("action"))?.name,
    };
    Ok(Asked { subject, action, resource })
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
                    .map(|session| public_id(session.id))
                    .collect();
            }
            "agent" => project.tip.manifest.agents.keys().collect(),
            "app" => project.apps.keys().collect(),
            "connector" => owned_by(&project.connectors, SHARED).map(|(slug, _)| slug).collect(),
            // The names of personal ones are their owners' alone.
            "secret" => owned_by(&project.secrets, SHARED).map(|(name, _)| name).collect(),
            _ => Vec::new(),
        };
        names.into_iter().map(|name| format!("{}/{name}", project.slug)).collect()
    };
    match sought {
        Sought::Action => {
            PermissionSet::ALL.names().into_iter().chain(ACTIONS.map(|(_, action, _)| action.into())).collect()
        }
        Sought::Subject => project(asker, asked.place().0)
            .into_iter()
            .flat_map(|project| of_project(project, asked.subject.0))
            .collect(),
        Sought::Resource => snapshot
            .projects
            .iter()
            .filter_map(|any| project(asker, &any.slug))
            .flat_map(|project| of_project(project, asked.resource.0))
            .collect(),
    }
}
