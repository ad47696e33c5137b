//! Lets each rule be written once, for the bare verdict and for the verdict with all its reasons.

use super::{Check, Decision, Denial, Reason, Verdict};
use crate::{Permission, PermissionSet};

pub type Outcome = Result<(), Denial>;

/// A rule reports each check here, and follows it with `?`. Without reasons, a check that fails ends the rule.
/// With reasons it is written down, and the rule goes on.
pub struct Trail {
    reasons: Option<Vec<Reason>>,
    relied_on: PermissionSet,
}

impl Trail {
    #[inline]
    pub fn without_reasons() -> Self {
        Self { reasons: None, relied_on: PermissionSet::NONE }
    }

    pub fn with_reasons() -> Self {
        Self { reasons: Some(Vec::new()), ..Self::without_reasons() }
    }

    #[inline]
    pub fn report(&mut self, check: Check, outcome: Outcome) -> Outcome {
        let Some(reasons) = &mut self.reasons else { return outcome };
        write_down(reasons, Reason { check, denial: outcome.err() });
        Ok(())
    }

    #[inline]
    pub fn require(&mut self, check: Check, passes: bool, denial: Denial) -> Outcome {
        self.report(check, if passes { Ok(()) } else { Err(denial) })
    }

    #[inline]
    pub fn pass(&mut self, check: Check) -> Outcome {
        self.report(check, Ok(()))
    }

    /// Ends the rule either way, because no further check would mean anything.
    #[inline]
    pub fn stop<T>(&mut self, check: Check, denial: Denial) -> Result<T, Denial> {
        self.report(check, Err(denial))?;
        Err(denial)
    }

    /// For a check that is worth mentioning only if it fails.
    #[inline]
    pub fn require_quietly(&mut self, check: Check, passes: bool, denial: Denial) -> Outcome {
        if passes { Ok(()) } else { self.report(check, Err(denial)) }
    }

    pub fn position(&self) -> usize {
        self.reasons.as_ref().map_or(0, Vec::len)
    }

    /// For a whole rule that is worth mentioning only where it fails.
    pub fn forget_passes_since(&mut self, position: usize) {
        if let Some(reasons) = &mut self.reasons {
            reasons.extract_if(position.., |reason| reason.denial.is_none()).for_each(drop);
        }
    }

    #[inline]
    pub fn rely_on(&mut self, permission: Permission) {
        self.relied_on = self.relied_on.with(permission);
    }

    #[inline]
    pub fn verdict(&self, outcome: Outcome) -> Verdict {
        let first_denial = self.reasons.iter().flatten().find_map(|reason| reason.denial);
        match first_denial.or(outcome.err()) {
            None => Verdict::Allow { relied_on: self.relied_on },
            Some(Denial::NeedsApproval(approver)) => Verdict::Ask(approver),
            Some(denial) => Verdict::Refuse(denial),
        }
    }

    pub fn into_decision(self, outcome: Outcome) -> Decision {
        Decision { verdict: self.verdict(outcome), reasons: self.reasons.unwrap_or_default() }
    }
}

/// Two parts of a rule may need the same thing. It is given once. Kept out of line, so that a bare verdict stays small.
#[inline(never)]
fn write_down(reasons: &mut Vec<Reason>, reason: Reason) {
    let is_alike =
        |earlier: &Reason| earlier.check == reason.check && earlier.denial.is_some() == reason.denial.is_some();
    if !reasons.iter().any(is_alike) {
        reasons.push(reason);
    }
}
