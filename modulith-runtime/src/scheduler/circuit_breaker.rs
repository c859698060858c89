use std::time::{Duration, Instant};

const PROBE_STEP: Duration = Duration::from_millis(5);
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// Probes of the front double their rows after so many probes, up to 256.
const PROBES_PER_DOUBLING: u32 = 8;

/// Notices an outage, so that a listener does not fail its way through the whole backlog.
///
/// It counts rows that fail for the first time; retries have their backoff. Past the limit, the
/// listener only probes, at each end of the backlog in turn, until a row succeeds. The cause may be
/// no outage but a heap of bad rows, so the probes of the front grow and work their way through it.
pub(super) struct CircuitBreaker {
    limit: u32,
    failures: u32,
    probes: u32,
    next_probe: Instant,
}

impl CircuitBreaker {
    pub fn new(limit: u32, now: Instant) -> Self {
        Self { limit, failures: 0, probes: 0, next_probe: now }
    }

    pub fn is_open(&self) -> bool {
        self.failures >= self.limit
    }

    pub fn succeeded(&mut self) {
        self.failures = 0;
        self.probes = 0;
    }

    pub fn failed(&mut self) {
        self.failures = self.failures.saturating_add(1);
    }

    pub fn next_probe(&self) -> Instant {
        self.next_probe
    }

    pub fn probes_newest_next(&self) -> bool {
        self.probes.is_multiple_of(2)
    }

    pub fn front_rows(&self) -> usize {
        1 << (self.probes / PROBES_PER_DOUBLING).min(8)
    }

    pub fn probed(&mut self, now: Instant) {
        self.probes = self.probes.wrapping_add(1);
        self.next_probe = now + PROBE_STEP.saturating_mul(self.probes).min(LONGEST_GAP);
    }
}
