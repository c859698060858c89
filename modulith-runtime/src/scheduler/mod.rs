//! The rules of delivery for one listener, as a state machine: facts in, commands out, no I/O.
//!
//! The commands are [`Run`]s, of which many are under way, store [`Task`]s, of which one is, and
//! beside that one write of completions.
//! Order by key rests on one invariant: **a row is in memory only behind every lower incomplete row
//! of its key.** Four rules keep it:
//!
//! - Reads never pass a ready row that is not held, unless they leave out its whole key; the store reports any other row in the way, and
//!   then the row that was read is parked.
//! - A row stays held, and is left out of reads, until its outcome is recorded.
//! - Reading never overlaps with recording a failure or a parking, and a read that raced with an eviction is thrown away.
//! - When the database may have lost commits, or an operator has removed or added rows, all that was read before is read again.

mod bypass;
mod circuit_breaker;
mod completions;
mod held;
mod ownership;
mod queues;
mod reads;
mod runs;
mod settings;
#[cfg(test)]
mod simulation;
mod store_tasks;
#[cfg(test)]
mod tests;
mod watermarks;
mod write_buffer;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bypass::Bypass;
use circuit_breaker::CircuitBreaker;
use completions::Completions;
use held::Held;
use ownership::Ownership;
pub(crate) use queues::{Job, Queues, ordered_key};
pub(crate) use runs::{ABANDONED, Outcome, Run};
pub(crate) use settings::{Batching, Settings};
pub(crate) use store_tasks::{Reply, Task};
use watermarks::Watermarks;
use write_buffer::WriteBuffer;

use crate::store::{Epoch, Lanes, PollStatus};

pub(crate) struct Scheduler {
    settings: Settings,
    ownership: Ownership,
    queues: Queues,
    breaker: CircuitBreaker,
    write_buffer: WriteBuffer,
    completions: Completions,
    held: Held,
    epoch: Option<Epoch>,
    /// The lanes that may have ready rows which are not held.
    dirty: Lanes,
    watermarks: Watermarks,
    bypass: Bypass,
    /// The mean size of the payloads that were read last.
    row_bytes: usize,
    /// While reads come back full, how many more rows may be promoted. Retries have the lower positions,
    /// so without a limit they would keep the reads from ever reaching new rows.
    promotable: Option<usize>,
    task: Option<store_tasks::Pending>,
    paused: bool,
    timers: Timers,
    sweep_after: Option<Arc<str>>,
}

/// When each thing may happen next.
struct Timers {
    run: Instant,
    /// Any store task, after one has failed.
    task: Instant,
    read: Instant,
    promote: Option<Instant>,
    sweep: Instant,
    sweep_wanted: bool,
    /// Since when slots have been idle because a few keys fill the memory.
    starved: Option<Instant>,
}

impl Scheduler {
    pub fn new(settings: Settings, now: Instant) -> Self {
        Self {
            breaker: CircuitBreaker::new(settings.breaker_threshold, now),
            settings,
            ownership: Ownership::new(now),
            queues: Queues::default(),
            write_buffer: WriteBuffer::default(),
            completions: Completions::default(),
            held: Held::default(),
            epoch: None,
            dirty: Lanes::NONE,
            watermarks: Watermarks::new(now),
            bypass: Bypass::new(now),
            row_bytes: 0,
            promotable: None,
            task: None,
            paused: false,
            timers: Timers {
                run: now,
                task: now,
                read: now,
                promote: None,
                sweep: now,
                sweep_wanted: false,
                starved: None,
            },
            sweep_after: None,
        }
    }

    /// Rows were committed in `lanes`. Returns the lanes that this instance does not serve.
    pub fn wake(&mut self, lanes: Lanes) -> Lanes {
        self.dirty |= lanes;
        lanes - self.ownership.serving()
    }

    /// Takes in what a poll found. `due_in` is the status's next due date, as a span from `now`.
    pub fn polled(&mut self, status: &PollStatus, due_in: Option<Duration>, now: Instant) {
        self.enter_epoch(status.epoch, now);
        self.paused = status.paused || status.backfilling;
        if self.paused {
            self.evict(Lanes::ALL);
            self.timers.sweep = now;
        }
        if status.ready {
            self.dirty = Lanes::ALL;
        }
        if let Some(due_in) = due_in {
            self.promote_by(now + due_in);
        }
        self.timers.sweep_wanted |= status.parked;
    }

    /// Takes in the store's answer to [`commit_horizon`](crate::store::Queue::commit_horizon).
    pub fn set_horizon(&mut self, position: i64, now: Instant) {
        if self.watermarks.set_horizon(position, now)
            && let Some(task) = &mut self.task
        {
            task.invalidate(Lanes::ALL);
        }
    }

    /// Sets the lanes that this instance should own. It finishes its work in any others.
    pub fn aim_for(&mut self, target: Lanes, now: Instant) {
        self.ownership.aim_for(target, now);
        self.evict_unserved();
    }

    /// Sets the lanes that this instance does own. `inherited` ones were a dead instance's.
    pub fn own(&mut self, lanes: Lanes, inherited: Lanes) {
        self.dirty |= lanes - self.ownership.owned();
        self.ownership.own(lanes, inherited, self.settings.capacity);
        self.evict_unserved();
    }

    /// The lease is certain to hold until then.
    pub fn lease_until(&mut self, until: Instant) {
        self.ownership.lease_until(until);
    }

    /// Starts nothing more.
    pub fn stop(&mut self) {
        self.ownership.stop();
        self.evict_unserved();
    }

    /// The lanes that must not be released yet.
    pub fn in_use(&self) -> Lanes {
        self.ownership.serving() | self.held.lanes()
    }

    /// Whether a lane that this instance owns is neither wanted nor in use.
    pub fn can_release(&self) -> bool {
        let leaving = self.ownership.leaving();
        !leaving.is_empty() && !(leaving - self.in_use()).is_empty()
    }

    fn enter_epoch(&mut self, epoch: Epoch, now: Instant) {
        if self.epoch.replace(epoch).is_some_and(|before| before != epoch) {
            self.evict(Lanes::ALL);
            self.held.begin_epoch();
            (self.watermarks, self.dirty, self.timers.sweep) =
                (Watermarks::new(now), Lanes::ALL, now);
            if let Some(task) = &mut self.task {
                task.invalidate(Lanes::ALL);
            }
        }
    }

    fn promote_by(&mut self, time: Instant) {
        self.timers.promote = Some(self.timers.promote.map_or(time, |planned| planned.min(time)));
    }

    fn evict_unserved(&mut self) {
        self.evict(Lanes::ALL - self.ownership.serving());
    }

    /// Forgets the queued rows of `lanes`. They are still ready in the store.
    fn evict(&mut self, lanes: Lanes) {
        let mut evicted = Lanes::NONE;
        for job in self.queues.evict(lanes) {
            self.held.remove(job.row.lane, job.row.row_id());
            evicted |= job.row.lane;
        }
        self.dirty |= evicted;
        self.watermarks.clear(evicted);
        if let Some(task) = &mut self.task {
            task.invalidate(evicted);
        }
    }
}
