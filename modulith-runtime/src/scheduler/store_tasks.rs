//! What to ask of the store next, and what follows from its answer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Scheduler;
use super::reads::Reading;
use super::write_buffer::{Outcomes, WriteBuffer};
use crate::store::{Failure, Lane, Lanes, Page, ParkedKey, Retry, Row};

pub(super) const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);
/// How long slots may idle before the keys that fill the memory have their rows parked.
const STARVATION: Duration = Duration::from_millis(250);
/// Leaves room for reads between the pages of a long promotion or sweep.
const PAGE_GAP: Duration = Duration::from_millis(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);
pub(super) const PROMOTE_ROWS: usize = 1024;
const SWEEP_KEYS: usize = 256;

/// One call of the store.
#[derive(Debug)]
pub(crate) enum Task {
    Record(Outcomes),
    Promote { lanes: Lanes, limit: usize },
    Sweep { after: Option<Arc<str>>, limit: usize },
    Read(Box<Page>),
}

/// The store's answer to the [`Task`] under way.
#[derive(Debug)]
pub(crate) enum Reply {
    Recorded,
    Promoted { lanes: Lanes, due_in: Option<Duration> },
    Swept(Vec<ParkedKey>),
    Rows(Vec<Row>),
    Failed,
}

/// What the scheduler remembers of the task under way.
pub(super) enum Pending {
    Record(Box<WriteBuffer>),
    Promote,
    Sweep,
    Read(Reading),
}

impl Pending {
    pub fn invalidate(&mut self, lanes: Lanes) {
        if let Self::Read(reading) = self {
            reading.stale |= lanes;
        }
    }
}

#[derive(Clone, Copy)]
enum Step {
    Record,
    Promote,
    Sweep,
    Shed,
    Read,
}

impl Scheduler {
    /// When there will be a command, unless a new fact comes first.
    pub fn wake_at(&self, now: Instant) -> Option<Instant> {
        self.next_steps(now)
            .map(|(_, time)| time)
            .chain(self.run_at(now))
            .chain(self.completions.write_at())
            .min()
    }

    /// What there is to do and from when, most urgent first.
    fn next_steps(&self, now: Instant) -> impl Iterator<Item = (Step, Instant)> + use<> {
        let active =
            self.ownership.is_leased(now) && !self.paused && !self.ownership.serving().is_empty();
        let others = [
            (Step::Promote, self.promote_at()),
            (Step::Sweep, self.timers.sweep_wanted.then_some(self.timers.sweep)),
            (Step::Shed, self.timers.starved.map(|since| since + STARVATION)),
            (Step::Read, self.read_at()),
        ];
        let (idle, not_before) = (self.task.is_none(), self.timers.task);
        std::iter::once((Step::Record, self.write_buffer.due()))
            .chain(others.into_iter().filter(move |_| active))
            .filter_map(move |(step, time)| Some((step, time.filter(|_| idle)?.max(not_before))))
    }

    pub(super) fn readable(&self) -> Lanes {
        self.dirty & self.ownership.serving()
    }

    pub(super) fn has_room(&self) -> bool {
        self.queues.rows() <= self.settings.capacity / 2
            && self.queues.bytes() <= self.settings.capacity_bytes / 2
    }

    fn promotion_limit(&self) -> usize {
        let most = if self.breaker.is_open() {
            self.breaker.front_rows().div_ceil(2)
        } else {
            PROMOTE_ROWS
        };
        self.promotable.filter(|_| !self.readable().is_empty()).unwrap_or(most).min(most)
    }

    /// While the circuit breaker is open, retries come just before a probe of the front.
    fn promote_at(&self) -> Option<Instant> {
        let due = self.timers.promote.filter(|_| self.promotion_limit() > 0)?;
        if !self.breaker.is_open() {
            return Some(due);
        }
        let in_turn = !self.breaker.probes_newest_next() || self.readable().is_empty();
        (in_turn && self.has_free_slot()).then(|| due.max(self.breaker.next_probe()))
    }

    pub(super) fn note_starvation(&mut self, now: Instant) {
        let starved = !self.has_room()
            && !self.queues.has_runnable()
            && self.has_free_slot()
            && !self.readable().is_empty();
        self.timers.starved = starved.then(|| self.timers.starved.unwrap_or(now));
    }

    pub fn next_task(&mut self, now: Instant) -> Option<Task> {
        let (step, _) = self.next_steps(now).find(|&(_, time)| time <= now)?;
        let (pending, task) = match step {
            Step::Record => self.record(),
            Step::Promote => {
                self.timers.promote = None;
                let lanes = self.ownership.serving();
                let limit = self.promotion_limit();
                self.promotable = self.promotable.map(|rows| rows.saturating_sub(limit));
                (Pending::Promote, Task::Promote { lanes, limit })
            }
            Step::Sweep => {
                (Pending::Sweep, Task::Sweep { after: self.sweep_after.clone(), limit: SWEEP_KEYS })
            }
            Step::Shed => {
                self.timers.starved = None;
                for job in self.queues.trim(self.settings.share()) {
                    self.write_buffer.park(&job.row, now);
                }
                return self.next_task(now);
            }
            Step::Read => self.read(now),
        };
        self.task = Some(pending);
        Some(task)
    }

    /// A quarter of the rows that would still leave room for reads.
    fn spare_rows(&self) -> usize {
        let rows = (self.settings.capacity / 2).saturating_sub(self.queues.rows());
        let bytes = (self.settings.capacity_bytes / 2).saturating_sub(self.queues.bytes());
        rows.min(bytes / self.row_bytes.max(1)) / 4
    }

    fn record(&mut self) -> (Pending, Task) {
        let batch = std::mem::take(&mut self.write_buffer);
        let unpark_rows = self.spare_rows() / batch.outcomes.unparked.len().max(1);
        let unpark_rows = unpark_rows.max(self.settings.share().0);
        let outcomes = Outcomes { unpark_rows, ..batch.outcomes.clone() };
        (Pending::Record(Box::new(batch)), Task::Record(outcomes))
    }

    /// Returns the rows that turn out to have been running in a dead instance, with what becomes of them.
    pub fn replied(&mut self, reply: Reply, now: Instant) -> Vec<(Row, Failure)> {
        if let Reply::Rows(rows) = &reply
            && let Some(row) = rows.first()
        {
            self.enter_epoch(row.epoch, now);
        }
        let Some(pending) = self.task.take() else { return Vec::new() };
        match (pending, reply) {
            (Pending::Record(batch), Reply::Recorded) => self.recorded(&batch, now),
            (Pending::Promote, Reply::Promoted { lanes, due_in }) => {
                self.dirty |= lanes;
                if let Some(due_in) = due_in {
                    self.promote_by(now + due_in.max(PAGE_GAP));
                }
            }
            (Pending::Sweep, Reply::Swept(keys)) => self.swept(keys, now),
            (Pending::Read(reading), Reply::Rows(rows)) => {
                return self.was_read(&reading, rows, now);
            }
            (pending, _) => {
                self.timers.task = now + PAUSE_AFTER_ERROR;
                // The database may come back as a replica that had not seen every row.
                self.watermarks.set_horizon(0, now);
                match pending {
                    Pending::Record(batch) => self.write_buffer.merge(*batch),
                    Pending::Promote => self.promote_by(now),
                    Pending::Sweep => {}
                    Pending::Read(reading) => self.dirty |= reading.lanes,
                }
            }
        }
        Vec::new()
    }

    fn recorded(&mut self, batch: &WriteBuffer, now: Instant) {
        for &(lane, row) in &batch.rows {
            self.held.remove(lane, row);
        }
        for failure in &batch.outcomes.failed {
            match failure.retry {
                Retry::Now => self.dirty = Lanes::ALL,
                Retry::After(delay) => self.promote_by(now + delay),
                Retry::Never => {}
            }
        }
        self.dirty |=
            batch.outcomes.unparked.iter().map(|key| Lane::of_key(key)).collect::<Lanes>();
    }

    fn swept(&mut self, keys: Vec<ParkedKey>, now: Instant) {
        self.sweep_after = keys.get(SWEEP_KEYS - 1).map(|last| last.key.clone());
        for ParkedKey { key, .. } in keys.into_iter().filter(ParkedKey::is_stalled) {
            if self.ownership.serving().contains(Lane::of_key(&key))
                && !self.queues.note_parked(&key)
            {
                self.write_buffer.unpark(key, now);
            }
        }
        self.timers.sweep_wanted = self.sweep_after.is_some();
        self.timers.sweep =
            now + if self.timers.sweep_wanted { 10 * PAGE_GAP } else { SWEEP_INTERVAL };
    }
}
