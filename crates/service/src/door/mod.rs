//! The one way in. An operation is a plain function of the snapshot; the door finds out who is
//! asking, records a refusal before it is answered, and carries out a change with its events.

mod acting;
mod plan;
mod refusal;

pub use acting::{Acting, Principal};
pub use plan::Plan;
pub use refusal::{Decided, Failure};

use crate::credentials::digest;
use crate::snapshot::{Snapshot, now};
use crate::{Result, Service, effect, unavailable};
use api::Effect;
use sqlx::{Any, Transaction};
use std::sync::Arc;

/// What a request presented. It says nothing yet of who that is: each operation finds out anew.
#[derive(Clone, Debug)]
pub struct Caller(Presented);

#[derive(Clone, Debug)]
enum Presented {
    Nothing,
    StoreAccess,
    Token(String),
    SignIn(String),
}

impl Caller {
    pub const ANONYMOUS: Self = Self(Presented::Nothing);
    /// Whoever runs `beeuni admin`. They have the store itself, so nothing is closed to them.
    pub const OPERATOR: Self = Self(Presented::StoreAccess);

    pub fn with_token(token: &str) -> Self {
        Self(Presented::Token(digest(token)))
    }

    pub fn with_session(session: &tower_sessions::Session) -> Self {
        session.id().map_or(Self::ANONYMOUS, |id| Self(Presented::SignIn(digest(&id.to_string()))))
    }
}

/// Whether a change is made, or only tried to see who would gain and lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Save,
    Preview,
}

impl Mode {
    pub fn from_dry_run(dry_run: bool) -> Self {
        if dry_run { Self::Preview } else { Self::Save }
    }
}

impl Service {
    /// Refuses a caller without a valid credential, before anything is read from their request.
    pub async fn authenticate(&self, caller: &Caller) -> Result<()> {
        self.read(caller, |_| Ok(())).await
    }

    pub(crate) async fn read<T>(&self, caller: &Caller, operation: impl FnOnce(&Acting) -> Decided<T>) -> Result<T> {
        let snapshot = self.0.snapshots.current().await?;
        let decided = self.acting(&snapshot, caller).and_then(|acting| operation(&acting));
        self.answer(decided).await
    }

    /// Decides under the writers' lock, so that what it saw still holds when it commits.
    pub(crate) async fn change<T>(
        &self,
        caller: &Caller,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<T> {
        self.transact(|snapshot, plan| operation(&self.acting(snapshot, caller)?, plan)).await
    }

    /// A change of access. Its effect is found by making it and comparing, so a preview can't
    /// differ from the real thing.
    pub(crate) async fn change_access(
        &self,
        caller: &Caller,
        mode: Mode,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<()>,
    ) -> Result<Effect> {
        Ok(self.change_with_effect(caller, mode, operation).await?.1)
    }

    pub(crate) async fn change_with_effect<T>(
        &self,
        caller: &Caller,
        mode: Mode,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<(T, Effect)> {
        let (answer, open) = self.carry_out(|snapshot, plan| operation(&self.acting(snapshot, caller)?, plan)).await?;
        let Some((mut transaction, before)) = open else {
            return Ok((answer, Effect::default()));
        };
        let after = self.0.snapshots.uncommitted(&before, &mut transaction).await.map_err(unavailable)?;
        match mode {
            Mode::Save => transaction.commit().await.map_err(unavailable)?,
            Mode::Preview => transaction.rollback().await.map_err(unavailable)?,
        }
        Ok((answer, effect::between(&before, &after, now())))
    }

    /// A change whose operation finds its own principal, as signing in does.
    pub(crate) async fn transact<T>(&self, operation: impl FnOnce(&Snapshot, &mut Plan) -> Decided<T>) -> Result<T> {
        let (answer, open) = self.carry_out(operation).await?;
        if let Some((transaction, _)) = open {
            transaction.commit().await.map_err(unavailable)?;
        }
        Ok(answer)
    }

    /// Runs work that has several steps to its end, even if the caller hangs up.
    pub(crate) async fn detached<T: Send + 'static, F>(
        &self,
        caller: &Caller,
        work: impl FnOnce(Service, Caller) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        tokio::spawn(work(self.clone(), caller.clone())).await.map_err(unavailable)?
    }

    /// Leaves the transaction open, unless there was nothing to do.
    async fn carry_out<T>(
        &self,
        operation: impl FnOnce(&Snapshot, &mut Plan) -> Decided<T>,
    ) -> Result<(T, Option<(Transaction<'static, Any>, Arc<Snapshot>)>)> {
        let (mut transaction, revision) = self.0.store.begin_write().await.map_err(unavailable)?;
        let snapshot = self.0.snapshots.at(revision, &mut transaction).await.map_err(unavailable)?;

        let mut plan = Plan::default();
        match operation(&snapshot, &mut plan) {
            Ok(answer) if !plan.is_empty() => {
                plan.execute(revision + 1, &mut transaction).await?;
                Ok((answer, Some((transaction, snapshot))))
            }
            decided => {
                transaction.rollback().await.map_err(unavailable)?;
                Ok((self.answer(decided).await?, None))
            }
        }
    }

    pub(crate) async fn answer<T>(&self, decided: Decided<T>) -> Result<T> {
        match decided {
            Ok(answer) => Ok(answer),
            Err(Failure::Problem(problem)) => Err(problem),
            Err(Failure::Refusal(refusal)) => {
                let (problem, event) = *refusal;
                self.0.recorder.record_refusal(event).await?;
                Err(problem)
            }
        }
    }
}
