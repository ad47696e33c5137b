//! A change of access, with who gains and who loses by it.

use super::{digest_of_effect, effect};
use crate::kernel::door::{Acting, Decided, Difference, Plan, Study};
use crate::kernel::snapshot::now;
use crate::{Caller, Mode, Result, Service};
use api::Effect;

/// What a change of access did, or would do.
pub struct Changed<T> {
    pub answer: T,
    pub effect: Effect,
}

impl Service {
    pub(crate) async fn change_access(
        &self,
        caller: &Caller,
        mode: Mode,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<()>,
    ) -> Result<Effect> {
        Ok(self.change_with_effect(caller, mode, operation).await?.effect)
    }

    /// Like `change_access`, for an operation that has an answer of its own.
    pub(crate) async fn change_with_effect<T>(
        &self,
        caller: &Caller,
        mode: Mode,
        operation: impl FnOnce(&Acting, &mut Plan) -> Decided<T>,
    ) -> Result<Changed<T>> {
        let study = Study { effect_of, digest_of: digest_of_effect };
        let (answer, compared) = self.change_and_compare(caller, mode, study, operation).await?;
        let Some((Difference { before, after, .. }, mut effect)) = compared else {
            return Ok(Changed { answer, effect: Effect::default() });
        };
        for agents in effect.agents.chunk_by_mut(|a, b| a.project == b.project).filter(|_| mode == Mode::Preview) {
            if let [Some(old), Some(new)] = [&*before, &after].map(|side| side.projects.find(&agents[0].project)) {
                self.replay(caller, agents, [(&before, old), (&after, new)]).await?;
            }
        }
        Ok(Changed { answer, effect })
    }
}

fn effect_of(difference: &Difference) -> Effect {
    Effect {
        endings: difference.endings.clone(),
        overwritten: difference.overwritten.clone(),
        ..effect::between(&difference.before, &difference.after, now())
    }
}
