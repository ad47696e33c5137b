//! `caldera run`.

use crate::Result;
use crate::control::{self, Seat};
use crate::home::Home;
use crate::panel::Panel;
use crate::request::{Inbox, Request};
use crate::runner::Runner;
use client::Signals;

pub async fn run(home: Home, agent: Option<String>) -> Result {
    let mut signals = Signals::listen()?;
    let Seat::Free(_lock) = control::seat(&home).await? else { return Err("this agent is already running".into()) };
    let panel = Panel::from_environment(agent.unwrap_or(home.current()?.blueprint.name))?;
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    tokio::task::spawn_local(control::listen(Inbox(sender.clone()))?);
    let mut line = tokio::task::spawn_local(Panel::stay_connected(panel.clone(), Inbox(sender)));
    let mut runner = Runner::supervising(home.clone(), panel.clone())?;
    runner.start().await;
    let outcome = loop {
        tokio::select! {
            _ = signals.next() => break Ok(()),
            refused = &mut line => break Err(refused?),
            happening = runner.happening() => runner.follow(happening).await,
            Some((request, reply)) = requests.recv() => {
                // A health check may take minutes, so a signal cuts it short. The present version stays.
                let is_trial = matches!(request, Request::Switch(_));
                tokio::select! {
                    outcome = runner.handle(request) => drop(reply.send(outcome.map_err(|error| error.to_string()))),
                    _ = signals.next(), if is_trial => break Ok(()),
                }
            }
        }
    };
    line.abort();
    runner.stop().await;
    if let Some(panel) = panel {
        panel.hang_up(&home.read("id")?.unwrap_or_default()).await;
    }
    outcome
}
