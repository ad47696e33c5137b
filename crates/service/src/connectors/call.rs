//! A session's call of a connector.

use super::{place, reachable, resource, unknown};
use crate::door::{Acting, Decided, Failure};
use crate::snapshot::{Connector, Id, Project};
use crate::{Caller, Result, Service, unavailable};
use api::{Code, Problem};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use gateway::Destination;
use http::{Method, Request, Response};
use policy::{GrantKind, Permission};
use std::io;

const ACTION: &str = "connector.use";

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
            let attempt = acting.attempt(project, ACTION, resource(connector));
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
                    value: self.0.vault.unseal(&place(project.id, owner, connector, &found.url), &found.sealed)?,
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

        let (own_slug, own_connector) = (slug.to_owned(), connector.to_owned());
        let transfer = self.watch(caller, attempt, move |acting| {
            let (_, owner, found) = granted(acting, &own_slug, &own_connector)?;
            let replaced = || Code::EditConflict.because("The connector was replaced during the call.").into();
            ((owner, &found.url) == (called.0, &called.1)).then_some(()).ok_or_else(replaced)
        });
        let request = request.map(|body| gateway::Body::wrap_stream(transfer.guard(body)));
        let forward =
            async { self.0.gateway.forward(destination, request).await.map_err(|error| failed(connector, &error)) };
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
fn granted<'s>(acting: &Acting<'s>, slug: &str, connector: &str) -> Decided<(&'s Project, Id, &'s Connector)> {
    let project = acting.project(slug, Permission::Read)?;
    let agent = acting.require_grant(project, GrantKind::Connectors, connector)?;
    let (owner, found) = reachable(project, agent.personal_reach(), connector).ok_or_else(|| unknown(connector))?;
    Ok((project, owner, found))
}

fn failed(connector: &str, error: &gateway::Error) -> Problem {
    let code = if matches!(error, gateway::Error::TimedOut) { Code::UpstreamTimeout } else { Code::UpstreamFailed };
    code.because(format!("The connector `{connector}` {error}."))
}
