//! Handled rows on their way to the store.
//!
//! Unlike other outcomes, a completion changes nothing about what a read may admit: the row is held,
//! and so left out, until the store has it. So these writes run beside the other tasks.

use std::time::{Duration, Instant};

use super::Scheduler;
use super::store_tasks::PAUSE_AFTER_ERROR;
use crate::store::{Lane, Row, RowId};

/// How long a completion waits for others to share its write.
const LINGER: Duration = Duration::from_millis(10);
/// Under steady load, the least time between two writes that are not full.
const GAP: Duration = Duration::from_millis(30);
const FULL: usize = 1024;

#[derive(Default)]
pub(super) struct Completions {
    waiting: Vec<(Lane, RowId)>,
    due: Option<Instant>,
    writing: Vec<(Lane, RowId)>,
    last_write: Option<Instant>,
    /// After a write has failed.
    not_before: Option<Instant>,
}

impl Completions {
    pub fn add(&mut self, row: &Row, now: Instant) {
        self.waiting.push((row.lane, row.row_id()));
        let lingered = (now + LINGER).max(self.last_write.map_or(now, |time| time + GAP));
        let due = if self.waiting.len() < FULL { lingered } else { now };
        self.due = Some(self.due.map_or(due, |planned| planned.min(due)));
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// When the next write can begin, unless a new fact comes first.
    pub fn write_at(&self) -> Option<Instant> {
        self.due
            .filter(|_| self.writing.is_empty())
            .map(|due| self.not_before.map_or(due, |time| time.max(due)))
    }
}

impl Scheduler {
    /// The rows to complete now. One such write is under way at a time.
    pub fn next_completions(&mut self, now: Instant) -> Option<Vec<RowId>> {
        let completions = &mut self.completions;
        completions.write_at().filter(|&time| time <= now)?;
        completions.last_write = Some(now);
        (completions.writing, completions.due) = (std::mem::take(&mut completions.waiting), None);
        Some(completions.writing.iter().map(|&(_, row)| row).collect())
    }

    pub fn completions_written(&mut self, succeeded: bool, now: Instant) {
        let completions = &mut self.completions;
        if succeeded {
            for (lane, row) in completions.writing.drain(..) {
                self.held.remove(lane, row);
            }
        } else {
            completions.waiting.append(&mut completions.writing);
            (completions.due, completions.not_before) = (Some(now), Some(now + PAUSE_AFTER_ERROR));
        }
    }
}
