//! How fast a session and its children may ask, and store. Together they are one family.

use crate::Result;
use crate::kernel::door::Acting;
use api::Code;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use policy::{Account, SessionId};
use std::num::NonZeroU32;

/// An ordinary request stores less than this, its events included, and counts only as a request.
const FREE_BYTES: usize = 4 << 10;
/// What a family may store at once beyond that, in kB. It holds a few saves of the largest manifest.
const BURST: NonZeroU32 = NonZeroU32::MIN.saturating_add((16 << 10) - 1);

pub struct SessionRates {
    requests: DefaultKeyedRateLimiter<SessionId>,
    kilobytes: DefaultKeyedRateLimiter<SessionId>,
}

impl SessionRates {
    /// For every three requests a family may store one more kB, which is about what their events take.
    pub fn new(requests_a_second: NonZeroU32) -> Self {
        let kilobytes = NonZeroU32::new(requests_a_second.get() / 3).unwrap_or(NonZeroU32::MIN);
        Self {
            requests: RateLimiter::keyed(Quota::per_second(requests_a_second)),
            kilobytes: RateLimiter::keyed(Quota::per_second(kilobytes).allow_burst(BURST)),
        }
    }

    pub fn count_request(&self, acting: &Acting) -> Result<()> {
        if family(acting).is_some_and(|family| self.requests.check_key(&family).is_err()) {
            return Err(Code::TooManyTries.because(
                "This session, with its parents and children, is sending too many requests a second. Slow down.",
            ));
        }
        Ok(())
    }

    /// For the prompts, events and whatever else one request would store.
    pub fn count_stored(&self, acting: &Acting, bytes: usize) -> Result<()> {
        let kilobytes = u32::try_from(bytes.saturating_sub(FREE_BYTES) >> 10).unwrap_or(u32::MAX);
        let Some((kilobytes, family)) = NonZeroU32::new(kilobytes).and_then(|cost| Some((cost, family(acting)?)))
        else {
            return Ok(());
        };
        match self.kilobytes.check_key_n(&family, kilobytes) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) => Err(Code::TooManyTries
                .because("This session, with its parents and children, is storing too much too fast. Slow down.")),
            Err(_) => Err(Code::TooLarge.because(format!(
                "One request of an agent stores at most {} MB, its events included.",
                BURST.get() >> 10
            ))),
        }
    }

    pub fn forget_idle(&self) {
        self.requests.retain_recent();
        self.kilobytes.retain_recent();
    }
}

/// The first session above the caller's.
fn family(acting: &Acting) -> Option<SessionId> {
    acting.snapshot.lineage(acting.session()?).last().map(|first| first.id)
}
