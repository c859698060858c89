//! The rows that are queued, running, or not yet recorded. Reads leave them out.

use std::collections::{HashMap, HashSet};

use crate::store::{Lane, Lanes, Row, RowId};

#[derive(Default)]
pub(super) struct Held {
    /// By position.
    lanes: [HashMap<i64, RowId>; Lane::COUNT],
    /// Those of an earlier epoch. Their positions may be other rows' by now, so reads must not leave
    /// those out, until one has shown that the row is still there.
    unconfirmed: HashMap<RowId, Lane>,
}

impl Held {
    pub fn add(&mut self, row: &Row) {
        self.lanes[row.lane.index()].insert(row.position, row.row_id());
    }

    pub fn remove(&mut self, lane: Lane, row: RowId) {
        if self.unconfirmed.remove(&row).is_none() {
            self.lanes[lane.index()].remove(&row.position);
        }
    }

    pub fn positions(&self, lane: Lane) -> impl Iterator<Item = i64> {
        self.lanes[lane.index()].keys().copied()
    }

    pub fn lanes(&self) -> Lanes {
        let confirmed = Lanes::ALL.iter().filter(|lane| !self.lanes[lane.index()].is_empty());
        confirmed.chain(self.unconfirmed.values().copied()).collect()
    }

    pub fn begin_epoch(&mut self) {
        for (lane, rows) in Lanes::ALL.iter().zip(&mut self.lanes) {
            self.unconfirmed.extend(rows.drain().map(|(_, row)| (row, lane)));
        }
    }

    pub fn unconfirmed(&self) -> HashSet<RowId> {
        self.unconfirmed.keys().copied().collect()
    }

    pub fn confirm(&mut self, row: &Row) {
        if self.unconfirmed.remove(&row.row_id()).is_some() {
            self.add(row);
        }
    }
}
