//! Where the current time comes from, and arithmetic on dates that cannot overflow.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub use modulith_util::duration::FOREVER;

/// The source of the dates in a row, and so of when retries, delayed events and purges are due.
///
/// Leases follow the database's clock and handler timeouts follow tokio's, whatever this says.
pub trait Clock: Send + Sync + 'static {
    /// The current time.
    fn now(&self) -> SystemTime;

    /// A time that has certainly come. It decides what is due, since nothing can undo an early
    /// delivery or purge.
    #[doc(hidden)]
    fn reached(&self) -> SystemTime {
        self.now()
    }
}

impl<F: Fn() -> SystemTime + Send + Sync + 'static> Clock for F {
    fn now(&self) -> SystemTime {
        self()
    }
}

/// The system's clock, which is believed after a jump only once that has lasted.
pub struct SystemClock(Mutex<Trusted>);

struct Trusted {
    time: SystemTime,
    read_at: Instant,
    jumped_at: Option<Instant>,
}

impl Default for SystemClock {
    fn default() -> Self {
        Self(Mutex::new(Trusted {
            time: SystemTime::now(),
            read_at: Instant::now(),
            jumped_at: None,
        }))
    }
}

impl Clock for SystemClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn reached(&self) -> SystemTime {
        let mut trusted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        trusted.reached(SystemTime::now(), Instant::now())
    }
}

impl Trusted {
    const JUMP: Duration = Duration::from_secs(5);
    const LASTING: Duration = Duration::from_secs(30);

    fn reached(&mut self, time: SystemTime, now: Instant) -> SystemTime {
        let expected = after(self.time, now - self.read_at);
        let has_jumped = until(time, expected).max(until(expected, time)) > Self::JUMP;
        if has_jumped && now - *self.jumped_at.get_or_insert(now) < Self::LASTING {
            return time.min(expected);
        }
        *self = Self { time, read_at: now, jumped_at: None };
        time
    }
}

/// A clock that moves only when told to. Its clones share one time.
///
/// ```
/// # use modulith_core::clock::{Clock, ManualClock};
/// # use std::time::{Duration, SystemTime};
/// let start = SystemTime::now();
/// let clock = ManualClock::starting_at(start);
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(clock.now(), start + Duration::from_secs(60));
/// ```
#[derive(Debug, Clone)]
pub struct ManualClock(Arc<Mutex<SystemTime>>);

impl ManualClock {
    /// A clock that stands at `time`.
    pub fn starting_at(time: SystemTime) -> Self {
        Self(Arc::new(Mutex::new(time)))
    }

    /// Moves the clock forward. What became due is delivered by the next poll or `wait_until_idle`.
    pub fn advance(&self, by: Duration) {
        let mut time = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *time = after(*time, by);
    }
}

impl Clock for ManualClock {
    fn now(&self) -> SystemTime {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `span` later than `time`.
pub fn after(time: SystemTime, span: Duration) -> SystemTime {
    time + span.min(FOREVER)
}

/// `span` earlier than `time`, but not before 1970.
pub fn before(time: SystemTime, span: Duration) -> SystemTime {
    UNIX_EPOCH + until(UNIX_EPOCH, time).saturating_sub(span)
}

/// How long from `now` to `time`; zero if it has passed.
pub fn until(now: SystemTime, time: SystemTime) -> Duration {
    time.duration_since(now).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_ahead_makes_nothing_due_until_it_has_lasted() {
        const DAY: u64 = 86_400;
        let (start, date) = (Instant::now(), |seconds| UNIX_EPOCH + Duration::from_secs(seconds));
        let mut trusted = Trusted { time: date(5 * DAY), read_at: start, jumped_at: None };
        for (elapsed, shown, reached) in [
            (1, 6 * DAY + 1, 5 * DAY + 1),
            (4, 6 * DAY + 4, 5 * DAY + 4),
            (5, 5 * DAY + 5, 5 * DAY + 5),
            (6, 4 * DAY + 6, 4 * DAY + 6),
            (7, 5 * DAY + 9, 5 * DAY + 9),
            (100, 7 * DAY, 5 * DAY + 102),
            (130, 7 * DAY + 30, 7 * DAY + 30),
        ] {
            let now = start + Duration::from_secs(elapsed);
            assert_eq!(trusted.reached(date(shown), now), date(reached), "after {elapsed} s");
        }
    }
}
