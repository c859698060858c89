use std::ops::Range;
use std::time::Duration;

use crate::clock::FOREVER;
use crate::fault::{Fault, Verdict};
use crate::store::{Failure, Retry, Row};

/// Decides when a failed row runs again.
#[derive(Debug, Clone)]
pub(crate) struct RetryPolicy {
    pub backoff: Range<Duration>,
    pub max_attempts: Option<u32>,
}

impl RetryPolicy {
    pub(super) fn judge(&self, row: &Row, fault: &Fault) -> Failure {
        let failed = row.failures.saturating_add(1);
        let (failures, retry) = match fault.verdict {
            // The handler has not failed, so none of these uses up an attempt.
            Verdict::RetryAfter(delay) | Verdict::Unavailable(delay) => {
                (row.failures, Retry::After(delay.min(FOREVER)))
            }
            Verdict::Unreadable | Verdict::Elsewhere => {
                (row.failures, Retry::After(self.backoff(row.attempts)))
            }
            Verdict::Permanent | Verdict::Malformed | Verdict::Escaped => (failed, Retry::Never),
            _ if self.max_attempts.is_some_and(|max| failed >= max) => (failed, Retry::Never),
            _ => (failed, Retry::After(self.backoff(row.failures))),
        };
        Failure {
            row: row.row_id(),
            reason: fault.reason.clone(),
            retry,
            attempts: row.attempts.saturating_add(1),
            failures,
            // The process has survived this run.
            crashes: 0,
        }
    }

    /// Doubles with each failure. Up to a fifth is taken off at random, so that rows which failed
    /// together do not return together.
    fn backoff(&self, earlier_failures: u32) -> Duration {
        let Range { start, end } = self.backoff;
        let delay =
            start.saturating_mul(2_u32.saturating_pow(earlier_failures)).min(end).min(FOREVER);
        delay.mul_f64(1.0 - fastrand::f64() / 5.0).max(start.min(FOREVER))
    }
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::transport::{Incoming, Message};

    #[test]
    fn only_a_handlers_own_failures_count_towards_its_attempts() {
        const MINUTE: Duration = Duration::from_secs(60);
        let row = Incoming::new(Message::new(""), "1").into_row(1, false, (0, 0), UNIX_EPOCH);
        let policy = RetryPolicy { backoff: MINUTE..MINUTE, max_attempts: Some(2) };
        for (before, verdict, retry, after) in [
            (0, Verdict::Retry, Retry::After(MINUTE), 1),
            (1, Verdict::Retry, Retry::Never, 2),
            (1, Verdict::Unreadable, Retry::After(MINUTE), 1),
            (1, Verdict::Elsewhere, Retry::After(MINUTE), 1),
            (1, Verdict::RetryAfter(2 * MINUTE), Retry::After(2 * MINUTE), 1),
            (1, Verdict::Unavailable(2 * MINUTE), Retry::After(2 * MINUTE), 1),
        ] {
            let row = Row { failures: before, crashes: 3, ..row.clone() };
            let Failure { retry: judged, failures, crashes, .. } =
                policy.judge(&row, &Fault::new(verdict, ""));
            assert_eq!((judged, failures, crashes), (retry, after, 0), "{verdict:?}");
        }
    }

    #[test]
    fn the_backoff_doubles_and_stays_within_its_range() {
        let backoff = Duration::from_secs(1)..Duration::from_secs(600);
        let policy = RetryPolicy { backoff, max_attempts: None };
        for (failures, seconds) in
            [(0, 1.0..=1.0), (3, 6.4..=8.0), (10, 480.0..=600.0), (u32::MAX, 480.0..=600.0)]
        {
            assert!(seconds.contains(&policy.backoff(failures).as_secs_f64()), "after {failures}");
        }
    }
}
