//! What a command or the panel asks of the runner, and what that answers.

use crate::trial::Trial;
use blueprint::{Order, Report};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

#[derive(Serialize, Deserialize)]
pub enum Request {
    Status,
    Order(Order),
    /// Tries a version, and makes it the current one if it works.
    Switch(Trial),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Report(Box<Report>),
    Done(String),
}

pub type Outcome = std::result::Result<Reply, String>;

/// The way to the supervisor's runner, which takes one request at a time.
#[derive(Clone)]
pub struct Inbox(pub mpsc::UnboundedSender<(Request, oneshot::Sender<Outcome>)>);

impl Reply {
    pub fn message(self) -> String {
        match self {
            Self::Report(report) => report.state.label().into(),
            Self::Done(message) => message,
        }
    }
}

impl Inbox {
    pub async fn ask(&self, request: Request) -> Outcome {
        let (reply, replied) = oneshot::channel();
        _ = self.0.send((request, reply));
        replied.await.unwrap_or(Err("The runtime is stopping.".into()))
    }
}
