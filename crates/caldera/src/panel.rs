//! The line out to Beeuni: reports, orders, and the agent's session.

use crate::request::{Inbox, Reply, Request};
use crate::{Result, environment};
use api::CommandEnd;
use api::{Code, Identity, NewSession, StartedSession};
use blueprint::{Answer, Call, Waiting};
use client::{Client, Method};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;

const RETRY_EVERY: Duration = Duration::from_secs(2);
/// How long a report waits for a busy runner, before the last one is sent again.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Panel {
    client: Client,
    agent: String,
    project: Rc<OnceCell<String>>,
    /// Each of the project's secrets that a session was handed. `None` before the first session.
    pub handed: Rc<RefCell<Option<BTreeSet<String>>>>,
}

pub struct Session {
    panel: Panel,
    project: String,
    session: api::Session,
    keeper: JoinHandle<String>,
}

impl Panel {
    pub fn from_environment(agent: String) -> Result<Option<Self>> {
        let (url, token) = match (environment::url(), environment::token()) {
            (None, None) => return Ok(None),
            (Some(url), Some(token)) => {
                (url.parse().map_err(|error| format!("BEEUNI_URL is no address: {error}"))?, token)
            }
            _ => return Err("set both BEEUNI_URL and BEEUNI_TOKEN, a project token, or neither".into()),
        };
        Ok(Some(Self { client: Client::new(url, token.into())?, agent, project: Rc::default(), handed: Rc::default() }))
    }

    async fn project(&self) -> Result<&String> {
        let ask = async || match self.client.get::<Identity>(&["whoami"]).await? {
            Identity { actor, project: Some(project), .. } if actor.starts_with("token:") => Ok(project),
            _ => Err(Code::BadInput
                .because("BEEUNI_TOKEN must be a project token. Make one in the project's Settings.")
                .into()),
        };
        self.project.get_or_try_init(ask).await
    }

    /// With the variables that make a command act under it.
    pub async fn start_session(&self) -> Result<(Session, Vec<(String, String)>)> {
        let project = self.project().await?.clone();
        let new = NewSession { agent: self.agent.clone(), ..NewSession::default() };
        let started: StartedSession = self.client.send(Method::POST, &["projects", &project, "sessions"], &new).await?;
        let variables = self.client.session_variables(&project, &started).await?;
        let secrets = variables.iter().filter(|(name, _)| !name.starts_with("BEEUNI_") && !name.starts_with("GIT_"));
        self.handed.borrow_mut().get_or_insert_default().extend(secrets.map(|(_, value)| value.clone()));
        let kept = (self.client.clone(), project.clone(), started.session.clone());
        let keeper = tokio::task::spawn_local(async move { kept.0.keep_until_ended(&kept.1, &kept.2).await });
        Ok((Session { panel: self.clone(), project, session: started.session, keeper }, variables))
    }

    /// Ends only with a refusal that won't pass. An outage is waited out.
    pub async fn stay_connected(panel: Option<Self>, inbox: Inbox) -> Box<dyn std::error::Error> {
        let Some(panel) = panel else { return std::future::pending().await };
        let mut call = None::<Call>;
        let mut was_connected = None;
        let mut asked = None;
        let mut order = None::<JoinHandle<(String, Answer)>>;
        let mut answer = None;
        loop {
            if let Some(running) = &mut order
                && let Ok(done) = tokio::time::timeout(PATIENCE, running).await
            {
                (order, answer, asked) = (None, done.ok(), None);
            }
            let status = asked.get_or_insert_with(|| Box::pin(inbox.ask(Request::Status)));
            if let Ok(outcome) = tokio::time::timeout(PATIENCE, status).await {
                asked = None;
                if let Ok(Reply::Report(report)) = outcome {
                    call = Some(Call { report: *report, answer: None, busy: false });
                }
            }
            let Some(call) = &mut call else {
                tokio::time::sleep(RETRY_EVERY).await;
                continue;
            };
            (call.answer, call.busy) = (answer.take(), order.is_some());
            match panel.call(call).await {
                Ok(waiting) => {
                    if was_connected.replace(true) != Some(true) {
                        eprintln!("Connected to the panel as {}.", panel.agent);
                    }
                    order =
                        order.or(waiting.map(|waiting| tokio::task::spawn_local(carry_out(inbox.clone(), waiting))));
                }
                Err(error) if !client::may_pass(&*error) => return error,
                Err(error) => {
                    answer = call.answer.take();
                    if was_connected.replace(false) != Some(false) {
                        eprintln!("{error}. Trying again until that passes.");
                    }
                    tokio::time::sleep(RETRY_EVERY).await;
                }
            }
        }
    }

    async fn call(&self, call: &Call) -> Result<Option<Waiting>> {
        let request =
            self.client.request(Method::PUT, &["projects", self.project().await?, "agents", &self.agent, "runtime"]);
        self.client.json_or_none(request.json(call)).await
    }

    pub async fn hang_up(&self, installation: &str) {
        if let Some(project) = self.project.get() {
            let request = self.client.request(Method::DELETE, &["projects", project, "agents", &self.agent, "runtime"]);
            _ = self.client.answer(request.query(&[("installation", installation)]).timeout(PATIENCE)).await;
        }
    }
}

async fn carry_out(inbox: Inbox, Waiting { id, order }: Waiting) -> (String, Answer) {
    let outcome = inbox.ask(Request::Order(order)).await;
    (id, Answer { done: outcome.is_ok(), message: outcome.map_or_else(|refusal| refusal, Reply::message) })
}

impl Session {
    /// Renews it meanwhile, and answers why it ended.
    pub async fn ended(&mut self) -> String {
        (&mut self.keeper).await.unwrap_or_default()
    }

    pub async fn end(session: Option<Self>, end: CommandEnd) {
        if let Some(Self { panel, project, session, keeper, .. }) = session {
            keeper.abort();
            panel.client.end_session(&project, &session, end).await;
        }
    }
}
