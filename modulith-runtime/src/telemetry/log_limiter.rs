use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const FIRST_GAP: Duration = Duration::from_secs(10);
const LONGEST_GAP: Duration = Duration::from_secs(15 * 60);

/// Keeps a recurring failure to a few log lines: the longer it lasts, the further apart.
#[derive(Default)]
pub(crate) struct LogLimiter(Mutex<Logged>);

#[derive(Default)]
struct Logged {
    last: Option<Instant>,
    gap: Duration,
    left_out: u64,
    is_open: bool,
}

impl LogLimiter {
    fn lock(&self) -> MutexGuard<'_, Logged> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If it is time for a line, how many were left out since the last.
    pub fn allow(&self) -> Option<u64> {
        self.lock().allow(Instant::now())
    }

    /// The failure is over. Returns whether a line has reported it.
    pub fn close(&self) -> bool {
        let mut logged = self.lock();
        if logged.is_open {
            // The next failure is news, but one that comes and goes must not fill the log either.
            logged.gap = logged.gap.min(6 * FIRST_GAP);
        }
        std::mem::take(&mut logged.is_open)
    }
}

impl Logged {
    fn allow(&mut self, now: Instant) -> Option<u64> {
        let silence = self.last.map_or(Duration::MAX, |last| now - last);
        if silence < self.gap {
            self.left_out += 1;
            return None;
        }
        let gap =
            if silence > 2 * LONGEST_GAP { FIRST_GAP } else { (3 * self.gap).min(LONGEST_GAP) };
        let before =
            std::mem::replace(self, Self { last: Some(now), gap, left_out: 0, is_open: true });
        Some(before.left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_of_failures_makes_a_few_lines_that_account_for_them_all() {
        let (mut logged, start) = (Logged::default(), Instant::now());
        let seconds = (0..3600).map(|second| start + Duration::from_secs(second));
        let lines = Vec::from_iter(seconds.filter_map(|now| logged.allow(now)));
        assert_eq!(lines, [0, 9, 29, 89, 269, 809, 899, 899]);
    }
}
