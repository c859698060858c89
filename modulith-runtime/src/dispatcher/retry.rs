use std::ops::Range;
use std::time::Duration;

use crate::clock::FOREVER;
use crate::handler::{Fault, Verdict};
use crate::store::{Failure, Retry, Row};

/// Decides when a failed row runs again.
#[derive(Debug, Clone)]
pub(crate) struct RetryPolicy {
    pub backoff: Range<Duration>,
    pub max_attempts: Option<u32>,
}

impl RetryPolicy {
    pub(super) fn judge(&self, row: &Row, fault: Fault) -> Failure {
        let failures = row.failures.saturating_add(1);
        let exhausted = self.max_attempts.is_some_and(|max| failures >= max);
        let retry = match fault.verdict {
            Verdict::Unreadable | Verdict::Elsewhere => Retry::After(self.backoff(row.failures)),
            Verdict::Permanent | Verdict::Malformed => Retry::Never,
            _ if exhausted => Retry::Never,
            Verdict::RetryAfter(delay) => Retry::After(delay.min(FOREVER)),
            _ => Retry::After(self.backoff(row.failures)),
        };
        Failure {
            id: row.id,
            reason: fault.reason,
            retry,
            attempts: row.attempts.saturating_add(1),
            failures,
            crashes: row.crashes,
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
    use super::*;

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
