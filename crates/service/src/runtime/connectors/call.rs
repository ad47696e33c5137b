//! A session's call of a connector.

use super::mcp::{self, Exchange};
use super::upload::{Chunks, Upload};
use super::{Key, failed, reached, shared_or_own, unknown};
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Failure, Resource};
use crate::kernel::snapshot::{Connector, Project};
use crate::{Caller, Result, Service, unavailable};
use api::{CallLimit, Code, Problem, excerpt};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use gateway::mcp::Message;
use gateway::{Answer, Destination};
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};
use policy::{Action, Call, OwnerId, Permission, Protocol};
use std::sync::Arc;
use std::time::{Duration, Instant};
use url::Url;

/// What a call names.
pub(super) struct Called {
    pub project: String,
    pub connector: String,
    pub method: Method,
    /// Below the connector's URL, as it was sent.
    pub path: String,
}

/// What the decision depends on, beyond the snapshot and the request's head.
#[derive(Default)]
struct Found {
    body: Option<Bytes>,
    exchange: Option<Arc<Exchange>>,
    /// With the refusal, if the call was one too many.
    counted: Option<Option<Problem>>,
}

/// What must be found out before a call can be decided.
#[derive(Clone, Copy)]
enum Missing {
    Message,
    Form,
    Count(CallLimit),
}

/// A call that is allowed and recorded.
struct Cleared {
    key: Key,
    connector: Connector,
    to: Destination,
    event: Event,
    /// For MCP.
    standing: Option<mcp::Standing>,
}

impl Service {
    /// `path` is what follows `/call/`, as it was sent.
    pub async fn call_connector(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        path: &str,
        request: Request<Chunks>,
    ) -> Result<Response<Chunks>> {
        let path = format!("/{path}");
        let called = Arc::new(Called {
            project: slug.into(),
            connector: connector.into(),
            method: request.method().clone(),
            path,
        });
        let (head, chunks) = request.into_parts();
        let mut upload = Upload::new(chunks);
        let mut found = Found::default();
        let outcome = match self.clear(caller, &called, &head, &mut upload, &mut found).await {
            Ok(cleared) => {
                self.send(caller, called, Request::from_parts(head, upload.chunks), found.exchange.clone(), cleared)
                    .await
            }
            Err(problem) => Err(problem),
        };
        match (outcome, found.exchange) {
            (Err(problem), Some(exchange)) if problem.code != Code::Unauthenticated => Ok(exchange.refusal(&problem)),
            (outcome, _) => outcome,
        }
    }

    /// The snapshot at hand says what to find out first, so that a call mostly takes one trip to the database.
    async fn clear(
        &self,
        caller: &Caller,
        called: &Called,
        head: &Parts,
        upload: &mut Upload,
        found: &mut Found,
    ) -> Result<Cleared> {
        loop {
            let missing = match self.glance(caller, |acting| called.missing(acting, head, found)) {
                Some(missing) => missing,
                None => {
                    match self.read_quickly(caller, |acting| self.decide_call(acting, called, head, found)).await? {
                        Ok(cleared) => return Ok(cleared),
                        Err(missing) => missing,
                    }
                }
            };
            match missing {
                Missing::Form => found.body = Some(upload.read(self, caller).await?),
                Missing::Message => {
                    let body = upload.read(self, caller).await;
                    found.exchange = Some(Arc::new(self.read_exchange(caller, called, head, body).await?));
                }
                Missing::Count(limit) => {
                    let agent = self.peek(caller, |acting| {
                        called.authorize(acting, found.exchange.as_deref())?;
                        Ok(acting.agent().map(|agent| (agent.project.id, agent.name.to_owned())).unwrap_or_default())
                    });
                    let (project, agent) = agent.await?;
                    found.counted = Some(self.count_call(project, &agent, &called.connector, limit).await?);
                }
            }
        }
    }

    fn decide_call(
        &self,
        acting: &Acting,
        called: &Called,
        head: &Parts,
        found: &Found,
    ) -> Decided<std::result::Result<Cleared, Missing>> {
        if let Some(missing) = called.missing(acting, head, found) {
            return Ok(Err(missing));
        }
        let exchange = found.exchange.as_deref();
        let (project, owner, connector, event) = called.authorize(acting, exchange)?;
        let refuse = |problem| Failure::refusal(problem, event.clone());
        let base: Url = connector.url.parse().map_err(unavailable)?;
        // TRACE would have the upstream echo the credential.
        let url = gateway::below(&base, &called.path[1..], head.uri.query())
            .filter(|_| ![Method::TRACE, Method::CONNECT].contains(&head.method));
        let url = url.ok_or_else(|| {
            refuse(Code::BadInput.because("A call stays below the connector's URL, and is neither TRACE nor CONNECT."))
        })?;
        if !called.has_all(acting) && gateway::overrides_its_method(head, found.body.as_deref()) {
            let why = "A call that overrides its method, or a compressed form, \
                       needs all of the connector, with nothing to ask.";
            return Err(refuse(Code::BadInput.because(why)));
        }
        if let Some(problem) = exchange.and_then(|exchange| exchange.fault.clone()).or(found.counted.clone().flatten())
        {
            return Err(refuse(problem));
        }
        let key = Key::new(project, owner, &called.connector);
        let standing =
            exchange.map(|_| self.standing(acting, project, &key, connector, head)).transpose().map_err(refuse)?;
        let shared = shared_or_own(project, OwnerId::PROJECT, &called.connector);
        let seconds = connector.timeout_seconds.or(shared.and_then(|shared| shared.timeout_seconds));
        let to = Destination {
            base,
            url,
            credential: None,
            address: format!(
                "{}/v1/projects/{}/connectors/{}/call",
                self.public_url(),
                called.project,
                called.connector
            ),
            silence: seconds.map(|seconds| Duration::from_secs(seconds.into())),
        };
        Ok(Ok(Cleared { key, connector: connector.clone(), to, event, standing }))
    }

    async fn send(
        &self,
        caller: &Caller,
        called: Arc<Called>,
        request: Request<Chunks>,
        exchange: Option<Arc<Exchange>>,
        cleared: Cleared,
    ) -> Result<Response<Chunks>> {
        let Cleared { key, connector, mut to, event, standing } = cleared;
        let began = Instant::now();
        let call_id = event.call.as_ref().map(|call| call.id).unwrap_or_default();
        let transfer = self.watch(caller, event, {
            let called = called.clone();
            let exchange = exchange.clone();
            let place = (key.owner, connector.url.clone());
            move |acting| {
                let (_, owner, present, _) = called.authorize(acting, exchange.as_deref())?;
                ((owner, &present.url) == (place.0, &place.1)).then_some(()).ok_or_else(|| replaced().into())
            }
        });
        let mut request = request.map(|body| transfer.guard(body));
        let forward = async {
            let mcp = exchange.zip(standing);
            if let Some((exchange, standing)) = &mcp {
                if let Some(answer) = exchange.own_answer(standing) {
                    return Ok(answer);
                }
                standing.name_session(request.headers_mut());
            }
            to.credential = self.credential_of(&key, &connector).await?;
            let answer = self.gateway.forward(to, request).await.map_err(|error| failed(&key.slug, &error))?;
            if answer.status() == StatusCode::UNAUTHORIZED && connector.oauth.is_some() {
                self.oauth_tokens.doubt(connector.grant_id).await;
            }
            match mcp {
                Some((exchange, standing)) => self.filter_answer(caller, &called, &exchange, standing, answer).await,
                None => Ok(answer),
            }
        };
        let answer = transfer.run(forward).await;
        let status = answer.as_ref().map_or_else(|problem| problem.code.status(), |answer| answer.status().as_u16());
        self.door.calls.note_outcome(&self.store, call_id, status, began.elapsed());

        let report = move |error: gateway::Error| {
            tracing::warn!(
                "The connector `{}/{}` {error}, so its answer was cut off",
                called.project,
                called.connector
            );
            std::io::Error::other(error)
        };
        Ok(answer?.map(|body| match body {
            Answer::Whole(bytes) => futures_util::stream::iter([Ok(bytes)]).boxed(),
            Answer::Streamed(chunks) => transfer.carry(chunks.map_err(report)).boxed(),
        }))
    }
}

impl Called {
    fn has_all(&self, acting: &Acting) -> bool {
        acting.agent().is_some_and(|agent| agent.access.has_all_of(&self.connector))
    }

    fn missing(&self, acting: &Acting, head: &Parts, found: &Found) -> Option<Missing> {
        let agent = acting.agent().filter(|agent| agent.project.slug == self.project)?;
        let (_, connector) = reached(agent, &self.connector)?;
        match connector.protocol {
            Protocol::Mcp if found.exchange.is_none() => return Some(Missing::Message),
            Protocol::Http if found.body.is_none() && gateway::is_form(head) && !self.has_all(acting) => {
                return Some(Missing::Form);
            }
            _ => {}
        }
        // One's own account is no way round the project's limit.
        let limit = shared_or_own(agent.project, OwnerId::PROJECT, &self.connector)?.limit?;
        let counts = found.exchange.as_ref().is_none_or(|exchange| exchange.call() != Call::Contact);
        (counts && found.counted.is_none()).then_some(Missing::Count(limit))
    }

    /// The connector that the caller's session reaches, with its owner and the call's event.
    fn authorize<'s>(
        &self,
        acting: &Acting<'s>,
        exchange: Option<&Exchange>,
    ) -> Decided<(&'s Project, OwnerId, &'s Connector, Event)> {
        let project = acting.project(&self.project, Permission::Read)?;
        let call = exchange.map_or(Call::Route { method: self.method.as_str(), path: &self.path }, Exchange::call);
        let resource = Resource::Connector(project, &self.connector, call);
        let mut event = acting.attempt_of(Action::Use, resource);
        if let Some(Exchange { message: Message { method, .. }, .. }) = exchange {
            event.call.get_or_insert_with(|| acting.calls.stored(call)).method = excerpt(method);
        }
        // A handshake is no use of any grant.
        if call == Call::Contact && acting.may(Action::Use, resource) {
            event.agent = None;
        }
        acting.authorize_as(Action::Use, resource, || event.clone())?;
        let (owner, connector) =
            acting.agent().and_then(|agent| reached(agent, &self.connector)).ok_or_else(|| unknown(&self.connector))?;
        if (connector.protocol == Protocol::Mcp) != exchange.is_some() {
            return Err(replaced().into());
        }
        Ok((project, owner, connector, event))
    }
}

fn replaced() -> Problem {
    Code::EditConflict.because("The connector was replaced during the call.")
}
