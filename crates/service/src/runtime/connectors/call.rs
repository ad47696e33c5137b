//! A session's call of a connector.

use super::{resource, seal_context, unknown};
use crate::kernel::door::{Acting, Decided, Failure, Resource};
use crate::kernel::snapshot::{Connector, Project};
use crate::{Caller, Result, Service, unavailable};
use api::{Code, Problem};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use gateway::Destination;
use http::{Method, Request, Response};
use policy::{Action, ConnectorPart, Operation, OwnerId, Permission};
use std::io;

impl Service {
    /// `path` is what follows `/call/`, as it was sent.
    pub async fn call_connector<B>(
        &self,
        caller: &Caller,
        slug: &str,
        connector: &str,
        path: &str,
        request: Request<B>,
    ) -> Result<Response<impl Stream<Item = io::Result<Bytes>> + use<B>>>
    where
        B: Stream<Item = io::Result<Bytes>> + Send + 'static,
    {
        let method = request.method().clone();
        let query = request.uri().query().map(String::from);
        let prepared = self.read_quickly(caller, |acting| {
            let (project, owner, found) = granted(acting, slug, connector)?;
            let attempt = acting.attempt(project, Operation::ConnectorUse, resource(connector));
            let base = found.url.parse().map_err(unavailable)?;
            // TRACE would have the upstream echo the credential.
            let url = gateway::below(&base, path, query.as_deref())
                .filter(|_| ![Method::TRACE, Method::CONNECT].contains(&method));
            let Some(url) = url else {
                let problem =
                    Code::BadInput.because("A call stays below the connector's URL, and is neither TRACE nor CONNECT.");
                return Err(Failure::refusal(problem, attempt));
            };
            let open = |header: &String| -> Result<_> {
                Ok(gateway::Credential {
                    header: header.parse().map_err(unavailable)?,
                    value: self.vault.unseal(&seal_context(project.id, owner, connector, &found.url), &found.sealed)?,
                })
            };
            let destination = Destination {
                base,
                url,
                credential: found.header.as_ref().map(open).transpose()?,
                address: format!("{}/v1/projects/{slug}/connectors/{connector}/call", self.public_url()),
            };
            Ok((destination, attempt, (owner, found.url.clone())))
        });
        let (destination, attempt, called) = prepared.await?;

        let own_slug = slug.to_owned();
        let own_connector = connector.to_owned();
        let transfer = self.watch(caller, attempt, move |acting| {
            let (_, owner, found) = granted(acting, &own_slug, &own_connector)?;
            let replaced = || Code::EditConflict.because("The connector was replaced during the call.").into();
            ((owner, &found.url) == (called.0, &called.1)).then_some(()).ok_or_else(replaced)
        });
        let request = request.map(|body| transfer.guard(body));
        let forward =
            async { self.gateway.forward(destination, request).await.map_err(|error| failed(connector, &error)) };
        let answer = transfer.run(forward).await?;

        let name = format!("{slug}/{connector}");
        let report = move |error: gateway::Error| {
            tracing::warn!("The connector `{name}` {error}, so its answer was cut off");
            io::Error::other(error)
        };
        Ok(answer.map(|body| match body {
            gateway::Answer::Whole(bytes) => futures_util::stream::iter([Ok(bytes)]).left_stream(),
            gateway::Answer::Streamed(chunks) => transfer.carry(chunks.map_err(report)).right_stream(),
        }))
    }
}

/// The connector that the caller's session reaches by this name, with its owner.
fn granted<'s>(acting: &Acting<'s>, slug: &str, connector: &str) -> Decided<(&'s Project, OwnerId, &'s Connector)> {
    let project = acting.project(slug, Permission::Read)?;
    acting.authorize(Action::Use, Resource::Connector(project, connector, ConnectorPart::Whole))?;
    let owner = acting.agent().and_then(|agent| agent.connector_owner(connector)).ok_or_else(|| unknown(connector))?;
    Ok((project, owner, &project.connectors[&(owner, connector.into())]))
}

fn failed(connector: &str, error: &gateway::Error) -> Problem {
    let code = if matches!(error, gateway::Error::TimedOut) { Code::UpstreamTimeout } else { Code::UpstreamFailed };
    code.because(format!("The connector `{connector}` {error}."))
}
