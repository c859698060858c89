//! Checks the guarantees from what a user could see: commits, runs and effects.

use std::collections::{HashMap, HashSet};

use crate::store::{Row, RowId};

#[derive(Default)]
pub struct Referee {
    /// For each row, the rows of its key that were committed before it was written.
    predecessors: HashMap<RowId, Vec<RowId>>,
    /// Rows that have succeeded or were discarded.
    settled: HashSet<RowId>,
    /// Rows that have succeeded with no transaction, which no loss of commits undoes.
    handled: HashSet<RowId>,
    /// Rows whose transaction has committed, or that were discarded. It is part of the database.
    pub spent: HashSet<RowId>,
    /// Rows that a failover has lost, or a rebuild replaced. They may still run from memory, but have no place in an order.
    pub lost: HashSet<RowId>,
}

pub type Verdict = Result<(), String>;

impl Referee {
    pub fn written<'a>(&mut self, row: &Row, earlier: impl Iterator<Item = &'a Row>) {
        let of_its_key = earlier.filter(|other| other.key.is_some() && other.key == row.key);
        self.predecessors.insert(row.row_id(), of_its_key.map(Row::row_id).collect());
    }

    /// A rebuild has replaced rows by their `heirs`, which keep their order. The `late` rows commit afterwards.
    pub fn rebuilt(&mut self, heirs: &HashMap<RowId, RowId>, late: impl Iterator<Item = RowId>) {
        let heir = |row: &RowId| *heirs.get(row).unwrap_or(row);
        for row in heirs.keys().copied().chain(late) {
            let earlier = self.predecessors[&row].iter().map(heir).collect();
            self.predecessors.insert(heir(&row), earlier);
        }
        self.lost.extend(heirs.keys());
    }

    pub fn started(&self, batch: &[Row]) -> Verdict {
        self.is_in_turn(batch, |row| self.settled.contains(row))
    }

    /// A transaction is about to commit for `batch`.
    pub fn commits(&self, batch: &[Row]) -> Verdict {
        self.is_in_turn(batch, |row| self.spent.contains(row) || self.handled.contains(row))
    }

    fn is_in_turn(&self, batch: &[Row], is_through: impl Fn(&RowId) -> bool) -> Verdict {
        for (index, row) in
            batch.iter().enumerate().filter(|(_, it)| !self.lost.contains(&it.row_id()))
        {
            let waits = |it: &&RowId| {
                !is_through(it) && batch[..index].iter().all(|earlier| earlier.row_id() != **it)
            };
            if let Some(waiting) = self.predecessors[&row.row_id()].iter().find(waits) {
                return Err(format!("row {} overtook row {}", row.id, waiting.id));
            }
        }
        Ok(())
    }

    pub fn succeeded(&mut self, row: RowId) {
        self.settled.insert(row);
        self.handled.insert(row);
    }

    /// A transaction of this row committed, or an operator discarded it.
    pub fn spend(&mut self, row: RowId) -> Verdict {
        self.settled.insert(row);
        self.spent.insert(row).ok_or_else(|| format!("row {} took effect twice", row.id))
    }

    pub fn finished(&self, row: RowId) -> Verdict {
        (self.spent.contains(&row) || self.handled.contains(&row))
            .ok_or_else(|| format!("row {} was completed without a run", row.id))
    }
}
