//! What to ask of the store next, and what follows from its answer.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Scheduler;
use super::queues::{Job, ordered_key};
use super::runs::crash;
use super::write_buffer::WriteBuffer;
use crate::store::{Failure, Lane, Lanes, Outcomes, Page, Place, Retry, Row, RowId, Sweep};

pub(super) const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);
/// How long slots may idle before the keys that fill the memory have their rows parked.
const STARVATION: Duration = Duration::from_millis(250);
/// Under load, each row of a read delays the next read by this much, so that reads stay few.
const READ_PACE: Duration = Duration::from_micros(500);
const LONGEST_READ_PAUSE: Duration = Duration::from_millis(5);
/// Leaves room for reads between the pages of a long promotion or sweep.
const PAGE_GAP: Duration = Duration::from_millis(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(2);
const PROMOTE_ROWS: usize = 1024;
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
    Swept(Sweep),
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

pub(super) struct Reading {
    lanes: Lanes,
    /// Lanes that lost rows from memory meanwhile. The read left those out, so it has gaps.
    stale: Lanes,
    per_lane: usize,
    bytes: usize,
    /// How many rows to keep, for a probe.
    most: usize,
    /// Rows that were held when it began, and that it does not leave out.
    unconfirmed: HashSet<RowId>,
    /// No watermark may rise past this on account of the read.
    horizon: i64,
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

    fn readable(&self) -> Lanes {
        self.dirty & self.ownership.serving()
    }

    fn has_room(&self) -> bool {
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

    fn read_at(&self) -> Option<Instant> {
        // Each read steps over the rows that are handled but not yet complete.
        let is_ahead = self.completions.waiting() > self.settings.capacity / 2;
        if self.readable().is_empty() || !self.has_room() || is_ahead {
            None
        } else if self.breaker.is_open() {
            self.has_free_slot().then(|| self.breaker.next_probe())
        } else {
            Some(self.timers.read)
        }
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

    fn record(&mut self) -> (Pending, Task) {
        let batch = std::mem::take(&mut self.write_buffer);
        let outcomes = Outcomes { unpark_rows: self.settings.share().0, ..batch.outcomes.clone() };
        (Pending::Record(Box::new(batch)), Task::Record(outcomes))
    }

    fn read(&mut self, now: Instant) -> (Pending, Task) {
        let lanes = self.readable();
        self.dirty -= lanes;
        let mut page = Page::new(lanes, 1, 1);
        let (mut horizon, mut most) = (0, usize::MAX);
        let (room, room_bytes) = (
            self.settings.capacity - self.queues.rows(),
            self.settings.capacity_bytes - self.queues.bytes(),
        );
        if self.breaker.is_open() {
            page.newest = self.breaker.probes_newest_next();
            most = if page.newest { 1 } else { self.breaker.front_rows().min(room) };
            if most > 1 {
                (page.per_lane, page.bytes) = (most.div_ceil(lanes.len()), room_bytes);
            }
            self.breaker.probed(now);
            // Finding no newest row to probe does not mean that the lanes are empty.
            self.dirty |= if page.newest { lanes } else { Lanes::NONE };
        } else {
            (page.per_lane, page.bytes) = ((room / lanes.len()).max(1), room_bytes);
            (page.watermarks, horizon) = (self.watermarks.positions(), self.watermarks.horizon());
        }
        for lane in lanes.iter() {
            page.held[lane.index()].extend(self.held.positions(lane));
        }
        let Page { per_lane, bytes, .. } = page;
        let (stale, unconfirmed) = (Lanes::NONE, self.held.unconfirmed());
        let reading = Reading { lanes, stale, per_lane, bytes, most, unconfirmed, horizon };
        (Pending::Read(reading), Task::Read(Box::new(page)))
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
            (Pending::Sweep, Reply::Swept(sweep)) => self.swept(sweep, now),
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

    fn swept(&mut self, sweep: Sweep, now: Instant) {
        for key in sweep.stalled {
            if self.ownership.serving().contains(Lane::of_key(&key))
                && !self.queues.note_parked(&key)
            {
                self.write_buffer.unpark(key, now);
            }
        }
        self.timers.sweep_wanted = sweep.resume_after.is_some();
        self.timers.sweep =
            now + if self.timers.sweep_wanted { 10 * PAGE_GAP } else { SWEEP_INTERVAL };
        self.sweep_after = sweep.resume_after;
    }

    fn was_read(
        &mut self,
        reading: &Reading,
        mut rows: Vec<Row>,
        now: Instant,
    ) -> Vec<(Row, Failure)> {
        rows.truncate(reading.most);
        let mut counts = [0; Lane::COUNT];
        for row in &rows {
            counts[row.lane.index()] += 1;
        }
        let cut_short = rows.len() == reading.most
            || rows.iter().map(|row| row.payload.len()).sum::<usize>() >= reading.bytes;
        let is_unfinished = |lane: &Lane| cut_short || counts[lane.index()] >= reading.per_lane;
        let unfinished: Lanes = reading.lanes.iter().filter(is_unfinished).collect();
        if unfinished.is_empty() {
            let pause = READ_PACE.saturating_mul(rows.len().saturating_sub(1) as u32);
            self.timers.read = now + pause.min(LONGEST_READ_PAUSE);
        }

        let earned = self.promotable.unwrap_or(0) + rows.len().div_ceil(2);
        self.promotable = (!unfinished.is_empty()).then_some(earned.min(PROMOTE_ROWS));

        let served = if self.paused { Lanes::NONE } else { self.ownership.serving() };
        let usable = (reading.lanes & served) - reading.stale;
        let mut crashed = Vec::new();
        for row in rows.into_iter().filter(|row| usable.contains(row.lane)) {
            self.watermarks.raise(row.lane, row.position, reading.horizon);
            if reading.unconfirmed.contains(&row.row_id()) {
                self.held.confirm(&row);
            } else {
                crashed.extend(self.admit(row, now));
            }
        }
        for lane in (usable - unfinished).iter() {
            self.ownership.saw_all_suspects(lane);
        }
        self.dirty |= unfinished | (reading.lanes - usable);
        crashed
    }

    fn admit(&mut self, row: Row, now: Instant) -> Option<(Row, Failure)> {
        self.held.add(&row);
        let suspect = self.ownership.is_suspect(&row);
        let blocked_key = ordered_key(&row)
            .filter(|key| row.place == Place::Blocked || self.write_buffer.has_failed(key));
        if row.started {
            let failure = crash(&row);
            self.write_buffer.fail(&row, failure.clone(), now);
            return Some((row, failure));
        } else if let Some(key) = blocked_key {
            self.queues.note_parked(key);
            self.write_buffer.park(&row, now);
        } else {
            self.queues.push(Job::new(row, suspect, &self.settings));
        }
        None
    }
}
