use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use super::queues::ordered_key;
use crate::store::{Failure, Lane, Row, RowId, Transition};

/// What became of some rows that stay incomplete.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outcomes {
    pub failed: Vec<Failure>,
    pub parked: Vec<RowId>,
    /// Keys whose lowest parked rows become ready.
    pub unparked: Vec<Arc<str>>,
    /// How many rows to ready for each such key.
    pub unpark_rows: usize,
}

impl Outcomes {
    /// Un-parking comes last, so that it sees all parked rows of its key.
    pub fn transitions(&self) -> Vec<Transition<'_>> {
        let Self { failed, parked, unparked: keys, unpark_rows: rows } = self;
        let all = [
            (!failed.is_empty()).then_some(Transition::Fail(failed)),
            (!parked.is_empty()).then_some(Transition::Park(parked)),
            (!keys.is_empty()).then_some(Transition::Unpark { keys, rows: *rows }),
        ];
        all.into_iter().flatten().collect()
    }
}

/// Failures and parkings that the store does not have yet. Their rows are still held.
#[derive(Default)]
pub(super) struct WriteBuffer {
    pub outcomes: Outcomes,
    pub rows: Vec<(Lane, RowId)>,
    /// The store does not know yet that these keys have failed, so reads cannot tell.
    failed_keys: HashSet<Arc<str>>,
    due: Option<Instant>,
}

impl WriteBuffer {
    /// When to write.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn has_failed(&self, key: &str) -> bool {
        self.failed_keys.contains(key)
    }

    pub fn fail(&mut self, row: &Row, failure: Failure, now: Instant) {
        self.outcomes.failed.push(failure);
        self.failed_keys.extend(ordered_key(row).cloned());
        self.add(row, now);
    }

    pub fn park(&mut self, row: &Row, now: Instant) {
        self.outcomes.parked.push(row.row_id());
        self.add(row, now);
    }

    pub fn unpark(&mut self, key: Arc<str>, now: Instant) {
        self.outcomes.unparked.push(key);
        self.due_by(now);
    }

    /// Takes back outcomes whose write failed.
    pub fn merge(&mut self, other: Self) {
        self.outcomes.failed.extend(other.outcomes.failed);
        self.outcomes.parked.extend(other.outcomes.parked);
        self.outcomes.unparked.extend(other.outcomes.unparked);
        self.rows.extend(other.rows);
        self.failed_keys.extend(other.failed_keys);
        if let Some(due) = other.due {
            self.due_by(due);
        }
    }

    fn add(&mut self, row: &Row, due: Instant) {
        self.rows.push((row.lane, row.row_id()));
        self.due_by(due);
    }

    fn due_by(&mut self, time: Instant) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }
}
