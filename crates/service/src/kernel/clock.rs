//! The time, for work that can't be undone.

use super::snapshot::{locked, now};
use policy::Time;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LARGEST_DRIFT: Time = 60_000_000;
const DOUBTED_FOR: Duration = Duration::from_secs(600);

/// After the system's clock has jumped, it tells no time for a while, since the clock may jump back.
#[derive(Default)]
pub struct SteadyClock(Mutex<Option<Reading>>);

#[derive(Clone, Copy)]
struct Reading {
    time: Time,
    at: Instant,
    trusted_from: Instant,
}

impl SteadyClock {
    pub fn now(&self) -> Option<Time> {
        self.judge(now(), Instant::now())
    }

    /// Like `now`, for these readings of the two clocks.
    pub fn judge(&self, time: Time, at: Instant) -> Option<Time> {
        let mut last = locked(&self.0);
        let trusted_from = last.map_or(at, |last| {
            let expected = last.time + (at - last.at).as_micros() as Time;
            if (time - expected).abs() > LARGEST_DRIFT { at + DOUBTED_FOR } else { last.trusted_from }
        });
        *last = Some(Reading { time, at, trusted_from });
        (at >= trusted_from).then_some(time)
    }
}
