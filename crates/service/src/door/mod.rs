//! The one way in. An operation is a plain function of the snapshot. The door finds out who is asking,
//! and records a refusal, a change, and anything that an agent does, before it is answered.

mod acting;
mod caller;
mod plan;
mod refusal;
mod rights;

pub use acting::{Acting, Agent, Principal};
pub use caller::Caller;
pub use plan::Plan;
pub use refusal::{Decided, Failure};

use crate::audit::{Event, Rows};
use crate::snapshot::{Session, Snapshot, now};
use crate::{Result, Service, authority, blocking, effect, triggers, unavailable};
use api::{Effect, Ending};
use plan::Undercut;
use sqlx::{Any, Transaction};
use std::sync::Arc;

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

/// A change that is written, and not yet committed.
struct Open {
    transaction: Transaction<'static, Any>,
    before: Arc<Snapshot>,
    /// Loaded only if something needed it.
    after: Option<Snapshot>,
    ended_credentials: Vec<Ending>,
    /// Each with the reason.
    ended_sessions: Vec<(Session, &'static str)>,
}

/// What a change of access did, or would do.
pub struct Changed<T> {
    pub answer: T,
    pub effect: Effect,
}

impl Service {
    /// Refuses a caller without a valid credential, before anything is read from their request.
    pub async fn authenticate(&self, caller: &Caller) -> Result<()> {
        self.peek(caller, |_| Ok(())).await
    }

    pub(crate) async fn read<T>(&self, caller: &Caller, operation: impl FnOnce(&Acting) -> Decided<T>) -> Result<T> {
        let decided = self.decide(&*self.snapshot_for(caller).await?, caller, operation);
        let (answer, events) = self.answer(decided).await?;
        self.0.recorder.record(events).await?;
        Ok(answer)
    }

    /// Like `read`, for an early step of an operation whose last step records it.
    pub(crate) async fn peek<T>(&self, caller: &Caller, operation: impl FnOnce(&Acting) -> Decided<T>) -> Result<T> {
        let snapshot = self.snapshot_for(caller).await?;
        let decided = self.acting(&snapshot, caller).and_then(|acting| operation(&acting));
        self.answer(decided).await
    }

    /// Like `read`, in one trip to the database for an operation that records something. It decides on
    /// the snapshot at hand, and the write of its events says whether that was still the newest.
    pub(crate) async fn read_quickly<T>(
        &self,
        caller: &Caller,
        operation: impl Fn(&Acting) -> Decided<T>,
    ) -> Result<T> {
        let decided =
            self.0.snapshots.at_hand().and_then(|snapshot| match self.decide(&snapshot, caller, &operation) {
                Ok((answer, events)) if !events.is_empty() => {
                    Some((answer, Rows::of(&events, Some(snapshot.revision))))
                }
                _ => None,
            });
        if let Some((answer, rows)) = decided
            && self.0.recorder.write(rows).await?
        {
            return Ok(answer);
        }
        // Boxed, since its size would otherwise be every decision's.
        Box::pin(self.read(caller, operation)).await
    }

    fn decide<T>(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        operation: impl FnOnce(&Acting) -> Decided<T>,
    ) -> Decided<(T, Vec<Event>)> {
        let acting = self.acting(snapshot, caller)?;
        let answer = operation(&acting)?;
        let noted = acting.take_noted();
        self.0.limits.rates.count_stored(&acting, noted.iter().map(Event::size).sum())?;
        Ok((answer, noted))
    }

    /// Decides under the writers' lock, so that what it saw still holds when it commits.
    pub(crate) async fn change<T>(
        &self,
        caller: &Caller,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<T> {
        let _turn = self.0.limits.changes.wait(self.party(caller), 1).await?;
        self.transact(|snapshot, plan| self.plan(snapshot, caller, plan, operation).map(|(answer, _)| answer)).await
    }

    /// Also answers the events of the permissions that an agent used, which the plan has too.
    fn plan<T>(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        plan: &mut Plan,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Decided<(T, Vec<Event>)> {
        let acting = self.acting(snapshot, caller)?;
        let answer = operation(&acting, plan)?;
        let noted = acting.take_noted();
        plan.record_first(noted.clone());
        self.0.limits.rates.count_stored(&acting, plan.size())?;
        Ok((answer, noted))
    }

    /// A change of access. Its effect is found by making it and comparing, so a preview can't
    /// differ from the real thing.
    pub(crate) async fn change_access(
        &self,
        caller: &Caller,
        mode: Mode,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<()>,
    ) -> Result<Effect> {
        Ok(self.change_with_effect(caller, mode, operation).await?.effect)
    }

    pub(crate) async fn change_with_effect<T>(
        &self,
        caller: &Caller,
        mode: Mode,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<Changed<T>> {
        let _turn = self.0.limits.changes.wait(self.party(caller), 1).await?;
        let ((answer, noted), open) =
            self.carry_out(|snapshot, plan| self.plan(snapshot, caller, plan, operation)).await?;
        let Some(Open { mut transaction, before, after, ended_credentials, ended_sessions }) = open else {
            return Ok(Changed { answer, effect: Effect::default() });
        };
        let after = match after {
            Some(after) => after,
            None => self.0.snapshots.uncommitted(&before, &mut transaction).await.map_err(unavailable)?,
        };
        match mode {
            Mode::Save => transaction.commit().await.map_err(unavailable)?,
            Mode::Preview => {
                transaction.rollback().await.map_err(unavailable)?;
                self.0.recorder.record(noted).await?;
            }
        }
        // On this thread it would keep the connection from going back to its pool, and so hold up every decision.
        let sides = (before.clone(), after.clone());
        let mut effect = blocking(move || Ok(effect::between(&sides.0, &sides.1, now()))).await?;
        for agents in effect.agents.chunk_by_mut(|a, b| a.project == b.project).filter(|_| mode == Mode::Preview) {
            if let [Some(old), Some(new)] = [&*before, &after].map(|side| side.projects.find(&agents[0].project)) {
                self.replay(caller, agents, [(&before, old), (&after, new)]).await?;
            }
        }
        effect.endings = ended_credentials;
        if let Ok(acting) = self.acting(&before, caller) {
            effect
                .endings
                .extend(ended_sessions.iter().map(|(session, reason)| acting.session_ending(session, reason)));
        }
        Ok(Changed { answer, effect })
    }

    /// A change whose operation finds its own principal, as signing in does.
    pub(crate) async fn transact<T>(&self, operation: impl FnOnce(&Snapshot, &mut Plan) -> Decided<T>) -> Result<T> {
        let (answer, open) = self.carry_out(operation).await?;
        if let Some(open) = open {
            open.transaction.commit().await.map_err(unavailable)?;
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
        self.0.store.background.spawn(work(self.clone(), caller.clone())).await.map_err(unavailable)?
    }

    /// Leaves the transaction open, unless there was nothing to do.
    async fn carry_out<T>(
        &self,
        operation: impl FnOnce(&Snapshot, &mut Plan) -> Decided<T>,
    ) -> Result<(T, Option<Open>)> {
        let (mut transaction, revision) = self.0.store.begin_write().await.map_err(unavailable)?;
        let before = self.0.snapshots.at(revision, &mut transaction).await.map_err(unavailable)?;
        let mut plan = Plan::default();
        let answer = match operation(&before, &mut plan) {
            Ok(answer) if !plan.is_empty() => answer,
            decided => {
                transaction.rollback().await.map_err(unavailable)?;
                return Ok((self.answer(decided).await?, None));
            }
        };
        let undercut = std::mem::take(&mut plan.undercut);
        let may_end_any =
            undercut.may_end_credentials() || undercut.may_end_sessions() && authority::has_any_running(&before);
        let cause = plan.cause().filter(|_| may_end_any);
        plan.execute(revision + 1, &mut transaction).await?;
        let mut open =
            Open { transaction, before, after: None, ended_credentials: Vec::new(), ended_sessions: Vec::new() };
        if let Some(cause) = cause {
            self.end_what_rested_on(&mut open, &undercut, &cause).await?;
        }
        Ok((answer, Some(open)))
    }

    /// In the change's own transaction, so that undoing the change revives nothing.
    async fn end_what_rested_on(&self, open: &mut Open, undercut: &Undercut, cause: &Event) -> Result<()> {
        let after = self.0.snapshots.uncommitted(&open.before, &mut open.transaction).await.map_err(unavailable)?;
        let sides = [&*open.before, &after];
        let mut plan = Plan::default();
        if undercut.may_end_credentials() {
            open.ended_credentials = authority::plan_credential_endings(&mut plan, sides, &undercut.revoked, cause);
        }
        let ended = authority::plan_session_endings(&mut plan, sides, cause);
        open.ended_sessions = ended.into_iter().map(|(session, reason)| (session.clone(), reason)).collect();
        triggers::plan_drops(&mut plan, sides, cause);
        plan.execute_within(after.revision, &mut open.transaction).await?;
        open.after = Some(after);
        Ok(())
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
