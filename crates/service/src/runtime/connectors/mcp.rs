//! What a call of an MCP connector has beyond any other: its message, its session, and a filter on its answer.

use super::call::Called;
use super::upload::Chunks;
use super::{Key, failed};
use crate::kernel::credentials::digest;
use crate::kernel::door::{Acting, Resource};
use crate::kernel::snapshot::{Connector, Project, now};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{Code, Problem};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use futures_util::StreamExt;
use gateway::Answer;
use gateway::mcp::{Larger, Message, Purpose, SESSION_HEADER, edit_messages, keep_in_list, require_mcp, started_task};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use policy::{Action, Call, Id, SessionId, Time, Verdict};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use std::sync::Arc;

const TASKS_ARE_KEPT: Time = 30 * 86_400_000_000;

#[derive(Default)]
pub(super) struct Exchange {
    pub message: Message,
    /// Why it can't be passed on, whoever sends it.
    pub fault: Option<Problem>,
    is_own_task: bool,
}

/// Where a session stands with an MCP connector.
pub(super) struct Standing {
    session: SessionId,
    /// It has all of it, resources and prompts too.
    is_whole: bool,
    seal_context: String,
    /// The upstream's session, and that as the client knows it.
    upstream: Option<(HeaderValue, HeaderValue)>,
}

impl Exchange {
    pub fn call(&self) -> Call<'_> {
        match &self.message.purpose {
            Purpose::CallTool(name) => Call::Tool(name),
            Purpose::Task(_) if self.is_own_task => Call::Contact,
            Purpose::Task(_) | Purpose::Other => Call::BeyondTools,
            Purpose::Contact | Purpose::Stream | Purpose::ListTools | Purpose::ListTasks | Purpose::ListOthers(_) => {
                Call::Contact
            }
        }
    }

    /// A list of which nothing is granted is empty, and the upstream isn't asked.
    pub fn own_answer(&self, standing: &Standing) -> Option<Response<Answer>> {
        let Purpose::ListOthers(list) = self.message.purpose else { return None };
        let result = json!({ list: [], "resultType": "complete", "ttlMs": 0, "cacheScope": "private" });
        (!standing.is_whole).then(|| self.reply(StatusCode::OK, "result", result).map(Answer::Whole))
    }

    /// A model reads a tool's result, and can act on it. It never sees an HTTP status.
    pub fn refusal(&self, problem: &Problem) -> Response<Chunks> {
        const INVALID_REQUEST: i32 = -32600;
        const REFUSED: i32 = -31403;
        let status = StatusCode::from_u16(problem.code.status()).unwrap_or(StatusCode::BAD_GATEWAY);
        let is_answered = status == StatusCode::FORBIDDEN && self.message.id.is_some();
        let words = [Some(problem.message.as_str()), problem.fix.as_deref(), problem.fix_url.as_deref()];
        let text = format!("{}: {}", problem.code, Vec::from_iter(words.into_iter().flatten()).join(" "));
        let mut response = if is_answered && matches!(self.message.purpose, Purpose::CallTool(_)) {
            let content = json!([{ "type": "text", "text": text }]);
            self.reply(
                StatusCode::OK,
                "result",
                json!({ "content": content, "isError": true, "resultType": "complete" }),
            )
        } else {
            let code = if status == StatusCode::BAD_REQUEST { INVALID_REQUEST } else { REFUSED };
            let error = json!({ "code": code, "message": text, "data": problem });
            self.reply(if is_answered { StatusCode::OK } else { status }, "error", error)
        };
        response
            .headers_mut()
            .extend(problem.retry_after.map(|seconds| (header::RETRY_AFTER, HeaderValue::from(seconds.get()))));
        response.map(|bytes| futures_util::stream::iter([Ok(bytes)]).boxed())
    }

    fn reply(&self, status: StatusCode, key: &str, value: Value) -> Response<Bytes> {
        let body = json!({ "jsonrpc": "2.0", "id": self.message.id, key: value }).to_string();
        let length = body.len();
        let mut response = Response::new(body.into());
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response.headers_mut().insert(header::CONTENT_LENGTH, length.into());
        response
    }
}

impl Standing {
    pub fn name_session(&self, headers: &mut HeaderMap) {
        if let Some((own, _)) = &self.upstream {
            headers.insert(SESSION_HEADER, own.clone());
        }
    }
}

impl Service {
    pub(super) async fn read_exchange(
        &self,
        caller: &Caller,
        called: &Called,
        head: &Parts,
        body: Result<Bytes>,
    ) -> Result<Exchange> {
        let message = match called.path != "/" || head.uri.query().is_some() {
            true => Err(Code::BadInput.because("An MCP connector is called with no further path, and no query.")),
            false => body.and_then(|body| Message::read(head, &body).map_err(|why| Code::BadInput.because(why))),
        };
        let message = match message {
            Ok(message) => message,
            Err(problem) => {
                let message = Message { method: head.method.to_string(), ..Message::default() };
                return Ok(Exchange { message, fault: Some(problem), is_own_task: false });
            }
        };
        let session = || self.glance(caller, |acting| Some(acting.session()?.id)).unwrap_or_default();
        let is_own_task = match &message.purpose {
            Purpose::Task(task) => self.is_own_task(session(), &called.connector, task).await?,
            _ => false,
        };
        Ok(Exchange { message, fault: None, is_own_task })
    }

    /// The upstream's session id is sealed to Beeuni's session, so it works for no other, and on any replica.
    pub(super) fn standing(
        &self,
        acting: &Acting,
        project: &Project,
        key: &Key,
        connector: &Connector,
        head: &Parts,
    ) -> Result<Standing> {
        let session = acting.session().map(|session| session.id).unwrap_or_default();
        let seal_context = format!("mcp session {} at {}", session.raw(), key.seal_context(&connector.url));
        let open = |sealed: &HeaderValue| {
            let own = self.vault.try_open(&seal_context, &BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?)?;
            Some((own.expose_secret().parse().ok()?, sealed.clone()))
        };
        let unknown = || Code::NotFound.because("There is no such MCP session. Begin a new one.");
        let upstream = head.headers.get(SESSION_HEADER).map(|sealed| open(sealed).ok_or_else(unknown)).transpose()?;
        let is_whole = acting.may(Action::Use, Resource::Connector(project, &key.slug, Call::BeyondTools));
        Ok(Standing { session, is_whole, seal_context, upstream })
    }

    pub(super) async fn filter_answer(
        &self,
        caller: &Caller,
        called: &Arc<Called>,
        exchange: &Exchange,
        standing: Standing,
        mut answer: Response<Answer>,
    ) -> Result<Response<Answer>> {
        let fail = |error| failed(&called.connector, &error);
        require_mcp(&answer).map_err(fail)?;
        if let Some(own) = answer.headers_mut().remove(SESSION_HEADER) {
            answer.headers_mut().insert(SESSION_HEADER, self.sealed_session(&standing, &own)?);
        }
        let purpose = &exchange.message.purpose;
        let larger = match purpose {
            Purpose::ListTools if standing.is_whole => Larger::Passes,
            _ if standing.is_whole => return Ok(answer),
            Purpose::ListTools | Purpose::ListTasks | Purpose::Stream => Larger::Fails,
            _ => Larger::Passes,
        };
        let starts_tasks = matches!(purpose, Purpose::CallTool(_) | Purpose::Stream);
        let filter = Arc::new(Filter {
            service: self.clone(),
            caller: caller.clone(),
            called: called.clone(),
            session: standing.session,
            larger,
            starts_tasks,
        });
        edit_messages(answer, larger, move |message| filter.clone().edit(message)).await.map_err(fail)
    }

    fn sealed_session(&self, standing: &Standing, own: &HeaderValue) -> Result<HeaderValue> {
        if let Some((_, sealed)) = standing.upstream.as_ref().filter(|(known, _)| known == own) {
            return Ok(sealed.clone());
        }
        let sealed = self.vault.seal(&standing.seal_context, &String::from_utf8_lossy(own.as_bytes()))?;
        BASE64_URL_SAFE_NO_PAD.encode(sealed).parse().map_err(crate::unavailable)
    }

    async fn is_own_task(&self, session: SessionId, connector: &str, task: &str) -> Result<bool> {
        let select = sql!("SELECT time FROM mcp_tasks WHERE digest = $1", task_digest(session, connector, task));
        Ok(!self.store.fetch_column::<Time>(select).await?.is_empty())
    }
}

struct Filter {
    service: Service,
    caller: Caller,
    called: Arc<Called>,
    session: SessionId,
    larger: Larger,
    starts_tasks: bool,
}

impl Filter {
    async fn edit(self: Arc<Self>, message: Bytes) -> std::result::Result<Option<Vec<u8>>, gateway::Error> {
        let unavailable = |_| gateway::Error::Failed("Beeuni can't reach its storage".into());
        if self.starts_tasks
            && let Some(task) = started_task(&message)
        {
            self.remember(&task).await.map_err(unavailable)?;
        }
        let mut tasks = Vec::new();
        let lists = keep_in_list(&message, ("tools", "name"), |names| self.keep_granted(names)).and_then(|tools| {
            Ok((tools, keep_in_list(&message, ("tasks", "taskId"), |ids| tasks = std::mem::take(ids))?))
        });
        match lists {
            Ok((None, Some(_))) => {
                let mut own = Vec::new();
                for task in tasks {
                    if self
                        .service
                        .is_own_task(self.session, &self.called.connector, &task)
                        .await
                        .map_err(unavailable)?
                    {
                        own.push(task);
                    }
                }
                keep_in_list(&message, ("tasks", "taskId"), |ids| *ids = own)
            }
            Ok((tools, _)) => Ok(tools),
            Err(_) if self.larger == Larger::Passes => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn keep_granted(&self, names: &mut Vec<String>) {
        let granted = self.service.glance(&self.caller, |acting| {
            let project = acting.agent()?.project;
            let verdict = |name| {
                acting.verdict(Action::Use, Resource::Connector(project, &self.called.connector, Call::Tool(name)))
            };
            Some(names.iter().filter(|name| !matches!(verdict(name), Verdict::Refuse(_))).cloned().collect())
        });
        *names = granted.unwrap_or_default();
    }

    async fn remember(&self, task: &str) -> Result<()> {
        let digest = task_digest(self.session, &self.called.connector, task);
        self.service.store.execute(sql!("DELETE FROM mcp_tasks WHERE time < $1", now() - TASKS_ARE_KEPT)).await?;
        self.service
            .store
            .execute(sql!("INSERT INTO mcp_tasks VALUES ($1, $2) ON CONFLICT DO NOTHING", digest, now()))
            .await
            .map(drop)
    }
}

fn task_digest(session: SessionId, connector: &str, task: &str) -> String {
    digest(&format!("{} {connector} {task}", session.raw()))
}
