//! The ways through the door for an operation that changes something.

use super::Precondition;
use super::plan::Consequences;
use super::{Acting, Caller, Decided, Mode, Plan};
use crate::kernel::audit::Event;
use crate::kernel::authority;
use crate::kernel::snapshot::Snapshot;
use crate::kernel::store::Statement;
use crate::{Result, Service, blocking, unavailable};
use api::Effect;
use api::Ending;
use policy::Session;
use sqlx::{Any, Transaction};
use std::sync::Arc;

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

/// The snapshots on both sides of a change, and what it ends.
#[derive(Clone)]
pub struct Difference {
    pub before: Arc<Snapshot>,
    pub after: Snapshot,
    pub endings: Vec<Ending>,
    /// A digest of what it changed, as that was before.
    pub overwritten: String,
}

/// How a later tier tells what a change does.
#[derive(Clone, Copy)]
pub struct Study {
    pub effect_of: fn(&Difference) -> Effect,
    pub digest_of: fn(&Effect) -> String,
}

impl Study {
    /// Refuses an effect that is not the previewed one.
    async fn effect(self, difference: &Difference, precondition: Precondition) -> Result<Effect> {
        let difference = difference.clone();
        // On this thread it would keep the connection from going back to its pool, and so hold up every decision.
        blocking(move || {
            let effect = (self.effect_of)(&difference);
            precondition.require_as_previewed(|| (self.digest_of)(&effect))?;
            Ok(effect)
        })
        .await
    }
}

impl Service {
    /// Decides under the writers' lock, so that what it saw still holds when it commits.
    pub(crate) async fn change<T>(
        &self,
        caller: &Caller,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<T> {
        let _turn = self.limits.changes.wait(self.party(caller), 1).await?;
        self.transact(|snapshot, plan| self.plan(snapshot, caller, plan, operation).map(|(answer, _)| answer)).await
    }

    /// Like `change`, and also answers what differs afterwards, unless there was nothing to do. A preview makes
    /// the change too and then rolls it back, so it can't differ from the real thing. If the caller has seen a
    /// preview, the change is saved only if its effect is still the same.
    pub(crate) async fn change_and_compare<T>(
        &self,
        caller: &Caller,
        mode: Mode,
        study: Study,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<(T, Option<(Difference, Effect)>)> {
        let turn = self.limits.changes.wait(self.party(caller), 1).await?;
        let was_previewed = caller.precondition.previewed.is_some();
        let planned = self.carry_out(|snapshot, plan| {
            let (answer, noted) = self.plan(snapshot, caller, plan, operation)?;
            let overwritten = (mode == Mode::Preview || was_previewed).then(|| plan.overwritten());
            Ok((answer, noted, overwritten.unwrap_or_default()))
        });
        let ((answer, noted, overwritten), open) = planned.await?;
        let Some(Open { mut transaction, before, after, ended_credentials, ended_sessions }) = open else {
            return Ok((answer, None));
        };
        let after = match after {
            Some(after) => after,
            None => self.door.snapshots.uncommitted(&before, &mut transaction).await.map_err(unavailable)?,
        };
        let mut endings = ended_credentials;
        if let Ok(acting) = self.acting(&before, caller) {
            endings.extend(ended_sessions.iter().map(|(session, reason)| acting.session_ending(session, reason)));
        }
        let difference = Difference { before, after, endings, overwritten };

        let mut checked = None;
        if was_previewed {
            match study.effect(&difference, caller.precondition.clone()).await {
                Ok(effect) => checked = Some(effect),
                Err(problem) => {
                    transaction.rollback().await.map_err(unavailable)?;
                    return Err(problem);
                }
            }
        }
        match mode {
            Mode::Save => transaction.commit().await.map_err(unavailable)?,
            Mode::Preview => {
                transaction.rollback().await.map_err(unavailable)?;
                self.door.recorder.record(noted).await?;
            }
        }
        drop(turn);
        // Unless it had to be checked, it is worked out once the writers' lock is free again.
        let effect = match checked {
            Some(effect) => effect,
            None => study.effect(&difference, Precondition::NONE).await?,
        };
        Ok((answer, Some((difference, effect))))
    }

    /// For the traffic between the server and a program that polls it, such as when that was last seen. It comes
    /// every second and no decision reads it, so it has no event and doesn't wait for the writers' lock. Answers how
    /// many rows it changed.
    pub(crate) async fn write_unlogged(
        &self,
        caller: &Caller,
        operation: impl FnOnce(&Acting) -> Decided<Statement>,
    ) -> Result<u64> {
        let statement = self.peek(caller, operation).await?;
        self.store.execute(statement).await
    }

    /// A change whose operation finds its own principal, as signing in does.
    pub(crate) async fn transact<T>(&self, operation: impl FnOnce(&Snapshot, &mut Plan) -> Decided<T>) -> Result<T> {
        let (answer, open) = self.carry_out(operation).await?;
        if let Some(open) = open {
            open.transaction.commit().await.map_err(unavailable)?;
        }
        Ok(answer)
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
        self.limits.rates.count_stored(&acting, plan.size())?;
        Ok((answer, noted))
    }

    /// Leaves the transaction open, unless there was nothing to do.
    async fn carry_out<T>(
        &self,
        operation: impl FnOnce(&Snapshot, &mut Plan) -> Decided<T>,
    ) -> Result<(T, Option<Open>)> {
        let (mut transaction, revision) = self.store.begin_write().await.map_err(unavailable)?;
        let before = self.door.snapshots.at(revision, &mut transaction).await.map_err(unavailable)?;
        let mut plan = Plan::default();
        let answer = match operation(&before, &mut plan) {
            Ok(answer) if !plan.is_empty() => answer,
            decided => {
                transaction.rollback().await.map_err(unavailable)?;
                return Ok((self.answer(decided).await?, None));
            }
        };
        let consequences = std::mem::take(&mut plan.consequences);
        let may_end_any = consequences.may_end_credentials()
            || consequences.may_end_sessions() && authority::has_any_running(&before);
        let cause = plan.cause().filter(|_| may_end_any);
        plan.execute(revision + 1, &mut transaction).await?;
        let mut open =
            Open { transaction, before, after: None, ended_credentials: Vec::new(), ended_sessions: Vec::new() };
        if let Some(cause) = cause {
            self.end_what_rested_on(&mut open, &consequences, &cause).await?;
        }
        Ok((answer, Some(open)))
    }

    /// In the change's own transaction, so that undoing the change revives nothing.
    async fn end_what_rested_on(&self, open: &mut Open, consequences: &Consequences, cause: &Event) -> Result<()> {
        let after = self.door.snapshots.uncommitted(&open.before, &mut open.transaction).await.map_err(unavailable)?;
        let sides = [&*open.before, &after];
        let mut plan = Plan::default();
        if consequences.may_end_credentials() {
            open.ended_credentials = authority::plan_credential_endings(&mut plan, sides, &consequences.revoked, cause);
        }
        let ended = authority::plan_session_endings(&mut plan, sides, cause);
        open.ended_sessions = ended.into_iter().map(|(session, reason)| (session.clone(), reason)).collect();
        authority::plan_dropped_runs(&mut plan, sides, cause);
        plan.execute_within(after.revision, &mut open.transaction).await?;
        open.after = Some(after);
        Ok(())
    }
}
