//! Which rows run next, and what follows from how a run ended.

use std::time::{Duration, Instant};

use super::Scheduler;
use super::queues::ordered_key;
use crate::store::{Failure, Lanes, Retry, Row};

/// A row that was running in so many dead instances is given up.
pub(crate) const ABANDONED: u32 = 7;

const PAUSE_AFTER_INTERRUPTION: Duration = Duration::from_millis(250);

/// One call of a handler or transport.
pub(crate) struct Run {
    id: u64,
    /// Never empty.
    pub rows: Vec<Row>,
    /// Whether to mark them before they run, so that the next owner sees what was running. Else
    /// they are marked only if the run turns out slow.
    pub marks_first: bool,
    batch_limit: usize,
}

#[derive(Debug)]
pub(crate) enum Outcome {
    /// The rows were handled, and their completion is yet to be recorded.
    Handled,
    /// The rows were handled, and are complete in the store.
    Committed,
    /// Each row failed, or was put off by its handler.
    Failed { failures: Vec<Failure>, is_deferral: bool },
    /// Some row of the batch failed.
    BatchFailed,
    /// The run was cut short through no fault of its rows.
    Interrupted,
}

impl Run {
    fn lanes(&self) -> Lanes {
        self.rows.iter().map(|row| row.lane).collect()
    }
}

/// The failure of a row that is marked as running although no run of ours has it.
pub(super) fn crash(row: &Row) -> Failure {
    let crashes = row.crashes.saturating_add(1);
    let (retry, reason) = if crashes < ABANDONED {
        (Retry::Now, "the instance that was running it died or lost its lease")
    } else {
        (Retry::Never, "the process died each time this event ran, also with nothing else running")
    };
    Failure {
        row: row.row_id(),
        reason: reason.into(),
        retry,
        attempts: row.attempts,
        failures: row.failures,
        crashes,
    }
}

impl Scheduler {
    pub fn next_run(&mut self, now: Instant) -> Option<Run> {
        if self.run_at(now).is_none_or(|time| time > now) {
            self.note_starvation(now);
            return None;
        }
        let jobs = self.queues.take(&self.settings);
        let lanes = jobs.iter().map(|job| job.row.lane).collect();
        Some(Run {
            marks_first: jobs.iter().any(|job| job.suspect || job.row.crashes > 0),
            batch_limit: jobs.first()?.batch_limit,
            id: self.ownership.start_run(lanes, now),
            rows: jobs.into_iter().map(|job| job.row).collect(),
        })
    }

    /// When a run can start, unless a new fact comes first.
    pub(super) fn run_at(&self, now: Instant) -> Option<Instant> {
        (self.queues.has_runnable() && self.has_free_slot() && self.ownership.is_leased(now))
            .then_some(self.timers.run)
    }

    pub(super) fn has_free_slot(&self) -> bool {
        self.ownership.running() < self.settings.concurrency
    }

    /// Whether a run that had to wait for something may still begin.
    pub fn may_begin(&self, run: &Run, now: Instant) -> bool {
        !self.paused
            && self.ownership.is_leased(now)
            && (run.lanes() - self.ownership.serving()).is_empty()
    }

    pub fn finished(&mut self, run: Run, outcome: Outcome, now: Instant) {
        let out_of_service = self.ownership.end_run(run.id);
        match outcome {
            Outcome::Handled => {
                for row in &run.rows {
                    self.completions.add(row, now);
                }
                self.succeeded(&run.rows, now);
            }
            Outcome::Committed => {
                for row in &run.rows {
                    self.held.remove(row.lane, row.row_id());
                }
                self.succeeded(&run.rows, now);
            }
            Outcome::Failed { failures, is_deferral } => {
                for (row, failure) in run.rows.iter().zip(failures) {
                    self.failed(row, failure, is_deferral, now);
                }
            }
            Outcome::BatchFailed => {
                let half = run.rows.len() / 2;
                self.requeue(run, half.max(1));
            }
            Outcome::Interrupted => {
                self.timers.run = now + PAUSE_AFTER_INTERRUPTION;
                let batch_limit = run.batch_limit;
                self.requeue(run, batch_limit);
            }
        }
        self.evict(out_of_service);
    }

    fn succeeded(&mut self, rows: &[Row], now: Instant) {
        self.breaker.succeeded();
        for key in rows.iter().filter_map(ordered_key) {
            if self.queues.finish(key) {
                self.write_buffer.unpark(key.clone(), now);
            }
        }
    }

    fn failed(&mut self, row: &Row, failure: Failure, is_deferral: bool, now: Instant) {
        let is_first =
            if failure.failures > row.failures { row.failures == 0 } else { row.attempts == 0 };
        // A handler that puts a row off or gives up on it has reached it, so that is no sign of an outage.
        let counts = is_first && !is_deferral && failure.retry != Retry::Never;
        self.write_buffer.fail(row, failure, now);
        for job in ordered_key(row).map(|key| self.queues.close(key)).unwrap_or_default() {
            self.write_buffer.park(&job.row, now);
        }
        if counts && !self.breaker.is_open() {
            self.breaker.failed();
            if self.breaker.is_open() {
                self.evict(Lanes::ALL);
            }
        }
    }

    fn requeue(&mut self, run: Run, batch_limit: usize) {
        // After a loss of commits, earlier rows of their keys may be incomplete again.
        let is_stale = Some(run.rows[0].epoch) != self.epoch;
        let served = if self.paused || is_stale { Lanes::NONE } else { self.ownership.serving() };
        let unserved = run.lanes() - served;
        self.queues.put_back(run.rows, run.marks_first, batch_limit);
        self.evict(unserved);
    }
}
