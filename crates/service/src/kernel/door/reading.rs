//! The ways through the door for an operation that changes nothing.

use super::{Acting, Caller, Decided};
use crate::kernel::audit::{Event, Rows};
use crate::kernel::snapshot::Snapshot;
use crate::{Result, Service};

impl Service {
    /// Refuses a caller without a valid credential, before anything is read from their request.
    pub async fn authenticate(&self, caller: &Caller) -> Result<()> {
        self.peek(caller, |_| Ok(())).await
    }

    pub(crate) async fn read<T>(&self, caller: &Caller, operation: impl FnOnce(&Acting) -> Decided<T>) -> Result<T> {
        let decided = self.run_read(&*self.snapshot_for(caller).await?, caller, operation);
        let (answer, events) = self.answer(decided).await?;
        self.door.recorder.record(events).await?;
        Ok(answer)
    }

    /// Like `read`, for an early step of an operation whose last step records it.
    pub(crate) async fn peek<T>(&self, caller: &Caller, operation: impl FnOnce(&Acting) -> Decided<T>) -> Result<T> {
        let snapshot = self.snapshot_for(caller).await?;
        let decided = self.acting(&snapshot, caller).and_then(|acting| operation(&acting));
        self.answer(decided).await
    }

    /// On the snapshot at hand, which may be stale, and with nothing recorded. It must let nothing through.
    pub(crate) fn glance<T>(&self, caller: &Caller, look: impl FnOnce(&Acting) -> Option<T>) -> Option<T> {
        look(&self.acting(&*self.door.snapshots.at_hand()?, caller).ok()?)
    }

    /// Like `read`, in one trip to the database for an operation that records something. It decides on
    /// the snapshot at hand, and the write of its events says whether that was still the newest.
    pub(crate) async fn read_quickly<T>(
        &self,
        caller: &Caller,
        operation: impl Fn(&Acting) -> Decided<T>,
    ) -> Result<T> {
        let decided =
            self.door.snapshots.at_hand().and_then(|snapshot| match self.run_read(&snapshot, caller, &operation) {
                Ok((answer, events)) if !events.is_empty() => {
                    Some((answer, Rows::of(&events, Some(snapshot.revision))))
                }
                _ => None,
            });
        if let Some((answer, rows)) = decided
            && self.door.recorder.write(rows).await?
        {
            return Ok(answer);
        }
        // Boxed, since its size would otherwise be every decision's.
        Box::pin(self.read(caller, operation)).await
    }

    fn run_read<T>(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        operation: impl FnOnce(&Acting) -> Decided<T>,
    ) -> Decided<(T, Vec<Event>)> {
        let acting = self.acting(snapshot, caller)?;
        let answer = operation(&acting)?;
        let noted = acting.take_noted();
        self.limits.rates.count_stored(&acting, noted.iter().map(Event::size).sum())?;
        Ok((answer, noted))
    }

    /// Like `read`, for what someone without a credential may try too, such as following an invitation.
    pub(crate) async fn read_as_stranger<T>(&self, operation: impl FnOnce(&Acting) -> Decided<T>) -> Result<T> {
        self.read_as_visitor(|_| Caller::ANONYMOUS, operation).await
    }

    /// Like `read`, where it takes the snapshot to tell who is calling, and a stranger may try too.
    pub(crate) async fn read_as_visitor<T>(
        &self,
        find_caller: impl FnOnce(&Snapshot) -> Caller,
        operation: impl FnOnce(&Acting) -> Decided<T>,
    ) -> Result<T> {
        let snapshot = self.snapshot().await?;
        let acting = self.acting_or_stranger(&snapshot, &find_caller(&snapshot));
        let decided = acting.and_then(|acting| Ok((operation(&acting)?, acting.take_noted())));
        let (answer, events) = self.answer(decided).await?;
        self.door.recorder.record(events).await?;
        Ok(answer)
    }
}
