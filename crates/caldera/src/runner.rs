//! Starts and stops the agent, and carries out each request.

use crate::home::{Home, Version};
use crate::panel::{Panel, Session};
use crate::process::{Launch, Process, in_words, unix_seconds};
use crate::request::{Reply, Request};
use crate::secrets::{self, Secrets};
use crate::spare;
use crate::trial::Trial;
use crate::{Result, adapter, state, status};
use api::CommandEnd;
use blueprint::{Control, Order, Report, RunState, RuntimeKind, Values, as_typed};
use std::process::Stdio;
use std::time::Duration;
use tokio::time::Instant;

const PAUSED: &str = "paused";
const HEALTH_TIMEOUT: u32 = 30;
/// How long a new version without a health check is watched for a crash.
const FIRST_MOMENTS: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct Runner {
    home: Home,
    version: Version,
    /// False in a command that ends when its request is done.
    supervises: bool,
    panel: Option<Panel>,
    phase: Phase,
    /// How long the next restart waits.
    wait: Duration,
}

enum Phase {
    Idle,
    Running(Box<Running>),
    Finished,
    Failing { cause: String, retry_at: Instant },
}

struct Running {
    process: Process,
    session: Option<Session>,
    variables: Vec<(String, String)>,
    since: Instant,
}

/// What `Runner::happening` saw.
pub enum Happening {
    Finished,
    Failed(String),
    TimeToRetry,
}

impl Runner {
    /// For `caldera run`, which keeps the agent running.
    pub fn supervising(home: Home, panel: Option<Panel>) -> Result<Self> {
        Ok(Self { supervises: true, panel, ..Self::for_one_request(home)? })
    }

    /// For a command that finds no supervisor.
    pub fn for_one_request(home: Home) -> Result<Self> {
        Trial::conclude(&home)?;
        Ok(Self {
            version: home.current()?,
            home,
            supervises: false,
            panel: None,
            phase: Phase::Idle,
            wait: Duration::ZERO,
        })
    }

    pub async fn handle(&mut self, request: Request) -> Result<Reply> {
        match request {
            Request::Status => self.report().await.map(|report| Reply::Report(report.into())),
            Request::Order(Order::Set(changes)) => self.set(&changes).await.map(Reply::Done),
            Request::Order(Order::Control(control)) => self.control(control).await.map(Reply::Done),
            Request::Switch(trial) => self.switch(&trial).await.map(Reply::Done),
        }
    }

    /// Waits for the agent or its session to end, or for the time to try again.
    pub async fn happening(&mut self) -> Happening {
        match &mut self.phase {
            Phase::Idle | Phase::Finished => std::future::pending().await,
            Phase::Failing { retry_at, .. } => {
                tokio::time::sleep_until(*retry_at).await;
                Happening::TimeToRetry
            }
            Phase::Running(running) => tokio::select! {
                ended = running.process.ended() => match ended {
                    Ok(status) if status.success() => Happening::Finished,
                    ended => {
                        let how = ended.map_or_else(|error| error.to_string(), in_words);
                        Happening::Failed(format!("It {how}."))
                    }
                },
                Some(reason) = async { Some(running.session.as_mut()?.ended().await) } => {
                    Happening::Failed(format!("Its session ended. {reason}"))
                }
            },
        }
    }

    pub async fn follow(&mut self, happening: Happening) {
        if matches!(&self.phase, Phase::Running(running) if running.since.elapsed() > LONGEST_WAIT) {
            self.wait = Duration::ZERO;
        }
        self.stop().await;
        match happening {
            Happening::Finished => {
                eprintln!("{} has finished.", self.version.label());
                self.phase = Phase::Finished;
            }
            Happening::Failed(cause) => self.fail(cause),
            Happening::TimeToRetry => self.start().await,
        }
    }

    /// Unless it should not be running. A failure is tried again later.
    pub async fn start(&mut self) {
        if self.supervises && !self.is_adapted() && !self.is_paused() {
            match async { self.launch(&self.version, &secrets::load(&self.home)?).await }.await {
                Ok(running) => self.phase = Phase::Running(running.into()),
                Err(error) => self.fail(format!("It can't start: {error}")),
            }
        }
    }

    pub async fn stop(&mut self) {
        if let Phase::Running(running) = std::mem::replace(&mut self.phase, Phase::Idle) {
            running.stop().await;
            _ = state::link(&self.home, &self.version).inspect_err(|error| eprintln!("warning: {error}"));
        }
    }

    fn fail(&mut self, cause: String) {
        self.wait = (self.wait * 2).clamp(Duration::from_secs(1), LONGEST_WAIT);
        eprintln!("{cause} Trying again in {} s.", self.wait.as_secs());
        self.phase = Phase::Failing { cause, retry_at: Instant::now() + self.wait };
    }

    fn is_adapted(&self) -> bool {
        self.version.blueprint.runtime.kind == RuntimeKind::Adapter
    }

    fn is_paused(&self) -> bool {
        self.home.own(PAUSED).exists()
    }

    fn variables(&self, version: &Version, secrets: &Secrets) -> Result<Vec<(String, String)>> {
        let blueprint = &version.blueprint;
        let mut known = secrets.clone();
        let mut variables = self.home.settings_variables(version)?;
        for need in &blueprint.secrets {
            match known.remove_entry(&need.name) {
                None if !need.optional => {
                    return Err(format!("`{}` is missing from .caldera/secrets.env.", need.name).into());
                }
                secret => variables.extend(secret),
            }
        }
        let own = [
            ("CALDERA_AGENT_STARTED", unix_seconds().to_string()),
            ("CALDERA_AGENT_VERSION", blueprint.version.clone()),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        Ok(variables)
    }

    /// With a panel, it starts under a session or not at all.
    async fn launch(&self, version: &Version, secrets: &Secrets) -> Result<Running> {
        state::link(&self.home, version)?;
        let workdir = self.home.workdir(version)?;
        let own = self.variables(version, secrets)?;
        let (session, given) = match &self.panel {
            Some(panel) => panel.start_session().await.map(|(session, given)| (Some(session), given))?,
            None => (None, Vec::new()),
        };
        // The installer's own secret takes the place of the project's, but never of the session's token.
        let (beeunis, projects): (Vec<_>, Vec<_>) =
            given.into_iter().partition(|(name, _)| name.starts_with("BEEUNI_"));
        let variables = [projects, own, beeunis].concat();
        let launch = Launch { command: &version.blueprint.runtime.command, workdir: &workdir, variables: &variables };
        match launch.start(Stdio::inherit).await {
            Ok(process) => {
                eprintln!("Started {}.", version.label());
                Ok(Running { process, session, variables, since: Instant::now() })
            }
            Err(error) => {
                Session::end(session, CommandEnd::NEVER_STARTED).await;
                Err(error)
            }
        }
    }

    async fn report(&self) -> Result<Report> {
        let (mut state, mut detail) = match &self.phase {
            _ if self.is_adapted() => (RunState::Adapted, None),
            Phase::Idle if self.is_paused() => (RunState::Paused, None),
            Phase::Idle => (RunState::Stopped, None),
            Phase::Running(_) => (RunState::Running, None),
            Phase::Finished => (RunState::Finished, None),
            Phase::Failing { cause, .. } => (RunState::Failing, Some(cause.clone())),
        };
        let handed = self.panel.as_ref().map(|panel| panel.handed.borrow().clone());
        let said = match self.is_adapted() {
            true => {
                adapter::ask(&self.home, &self.version, "status", []).await.inspect_err(|_| state = RunState::Failing)
            }
            // Until then nothing says which secrets an earlier run may have quoted.
            false if handed == Some(None) => Ok(String::new()),
            false => status::read(&self.home, &self.version),
        };
        let said = said.unwrap_or_else(|error| {
            detail.get_or_insert(error.to_string());
            String::new()
        });
        let hidden: Vec<_> = secrets::load(&self.home)?
            .into_values()
            .chain(secrets::former(&self.home)?)
            .chain(handed.into_iter().flatten().flatten())
            .collect();
        let blueprint = &self.version.blueprint;
        let mut controls = blueprint.controls.clone();
        controls.extend((state == RunState::Paused && !controls.contains(&Control::Resume)).then_some(Control::Resume));
        Ok(Report {
            installation: self.home.read("id")?.unwrap_or_default(),
            name: blueprint.name.clone(),
            version: blueprint.version.clone(),
            state,
            detail,
            status: status::fields(&said, &hidden),
            settings: blueprint.settings.clone(),
            values: blueprint.settings.in_force(&self.home.stored_settings()?),
            controls,
        })
    }

    async fn set(&mut self, changes: &Values) -> Result<String> {
        let settings = &self.version.blueprint.settings;
        let stored = self.home.stored_settings()?;
        let values = settings.apply(&stored, changes).map_err(|faults| format!("No setting was changed.\n{faults}"))?;
        let is_changed = settings.in_force(&values) != settings.in_force(&stored);
        let mut answer = "Set.".to_owned();
        if self.is_adapted() {
            let assignments =
                changes.keys().map(|key| format!("{key}={}", values.get(key).map(as_typed).unwrap_or_default()));
            answer = adapter::ask(&self.home, &self.version, "set", assignments).await?;
        }
        self.home.store_settings(&values)?;
        if is_changed && matches!(self.phase, Phase::Running(_) | Phase::Failing { .. }) {
            self.stop().await;
            self.start().await;
            answer += " The agent was started again.";
        }
        Ok(answer)
    }

    async fn control(&mut self, control: Control) -> Result<String> {
        // Whatever can be paused can be resumed.
        if !(self.version.blueprint.controls.contains(&control) || control == Control::Resume && self.is_paused()) {
            return Err(format!("This agent's `controls` don't include `{}`.", control.word()).into());
        }
        match (control, &self.phase) {
            _ if self.is_adapted() => return adapter::ask(&self.home, &self.version, control.word(), []).await,
            (Control::Pause, _) => {
                self.home.write(PAUSED, "")?;
                self.stop().await;
            }
            (Control::Resume, _) if self.is_paused() => {
                std::fs::remove_file(self.home.own(PAUSED))?;
                self.start().await;
            }
            (Control::Resume, _) => {}
            (Control::RunNow, Phase::Running(running)) => running.process.poke()?,
            (Control::RunNow, Phase::Idle) => return Err("It is paused, or no `caldera run` is at work.".into()),
            (Control::RunNow, _) => self.start().await,
        }
        Ok(["Paused.", "Resumed.", "It was told to run now."][control as usize].into())
    }

    async fn switch(&mut self, trial: &Trial) -> Result<String> {
        let new = Version::read(trial.folder.clone())?;
        self.stop().await;
        trial.begin(&self.home)?;
        let from = self.version.label();
        let to = new.label();
        if self.is_paused() && new.blueprint.health.is_some() {
            Trial::conclude(&self.home)?;
            return Err("It is paused, and its health check would have to start it. Resume it first.".into());
        }
        let tried = async {
            state::link(&self.home, &self.version)?;
            spare::keep(&self.home, &self.version)?;
            self.try_out(&new, &trial.secrets).await
        };
        let tried = tried.await;
        _ = Trial::conclude(&self.home).inspect_err(|error| eprintln!("warning: {error}"));
        match tried {
            Ok(running) => {
                (self.version, self.wait) = (new, Duration::ZERO);
                self.phase = running.map_or(Phase::Idle, |running| Phase::Running(running.into()));
                if !self.supervises {
                    self.stop().await;
                }
                Ok(format!("Updated {from} to {to}."))
            }
            Err(error) => {
                self.start().await;
                Err(format!("{to} doesn't work, so {from} stays. {error}").into())
            }
        }
    }

    /// Makes it the current version if it starts and passes its check.
    async fn try_out(&self, new: &Version, secrets: &Secrets) -> Result<Option<Running>> {
        let starts = new.blueprint.runtime.kind == RuntimeKind::Process
            && (new.blueprint.health.is_some() || self.supervises && !self.is_paused());
        let mut running = if starts { Some(self.launch(new, secrets).await?) } else { None };
        let checked = async {
            if let Some(health) = &new.blueprint.health {
                let variables = running
                    .as_ref()
                    .map_or_else(|| self.variables(new, secrets), |running| Ok(running.variables.clone()))?;
                let launch =
                    Launch { command: &health.command, workdir: &self.home.workdir(new)?, variables: &variables };
                let timeout = Duration::from_secs(health.timeout_seconds.unwrap_or(HEALTH_TIMEOUT).into());
                launch.finish(timeout).await.map_err(|fault| format!("Its health check {fault}"))?;
            } else if let Some(running) = &mut running {
                _ = tokio::time::timeout(FIRST_MOMENTS, running.process.ended()).await;
            }
            match running.as_mut().and_then(|running| running.process.failure()) {
                Some(status) => Err(format!("It {}.", in_words(status)).into()),
                None => self.home.make_current(new),
            }
        };
        match (checked.await, running) {
            (Err(error), Some(running)) => {
                running.stop().await;
                Err(error)
            }
            (checked, running) => checked.map(|()| running),
        }
    }
}

impl Running {
    async fn stop(self) {
        let exit_code = self.process.stop().await.map(client::exit_code);
        Session::end(self.session, CommandEnd { exit_code, never_started: false }).await;
    }
}
