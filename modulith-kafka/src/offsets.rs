//! How far each partition may be committed, while its messages finish in any order.

use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub(crate) struct Offsets {
    partitions: HashMap<i32, Partition>,
    assignments: u64,
}

struct Partition {
    /// Tells this time that the partition is ours from an earlier one.
    assignment: u64,
    unfinished: BTreeSet<i64>,
    next: i64,
}

/// A message that has arrived.
pub(crate) struct Position {
    pub partition: i32,
    offset: i64,
    assignment: u64,
}

impl Offsets {
    pub fn arrived(&mut self, partition: i32, offset: i64) -> Position {
        let state = self.partitions.entry(partition).or_insert_with(|| {
            self.assignments += 1;
            Partition { assignment: self.assignments, unfinished: BTreeSet::new(), next: 0 }
        });
        state.unfinished.insert(offset);
        state.next = offset + 1;
        Position { partition, offset, assignment: state.assignment }
    }

    /// The offset to commit, if it has moved.
    pub fn finished(&mut self, position: &Position) -> Option<i64> {
        let state = self
            .partitions
            .get_mut(&position.partition)
            .filter(|it| it.assignment == position.assignment)?;
        let was_first = state.unfinished.first() == Some(&position.offset);
        state.unfinished.remove(&position.offset);
        was_first.then(|| state.unfinished.first().copied().unwrap_or(state.next))
    }

    /// Whether its partition has been ours ever since.
    pub fn is_current(&self, position: &Position) -> bool {
        self.partitions
            .get(&position.partition)
            .is_some_and(|it| it.assignment == position.assignment)
    }

    pub fn revoked(&mut self, partition: i32) {
        self.partitions.remove(&partition);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_never_passes_an_unfinished_message() {
        let mut offsets = Offsets::default();
        // Compaction and transactions leave gaps.
        let [first, second, third] = [3, 4, 9].map(|offset| offsets.arrived(0, offset));
        assert_eq!(
            [&second, &first, &third].map(|it| offsets.finished(it)),
            [None, Some(9), Some(10)]
        );
    }

    #[test]
    fn a_message_from_before_a_rebalance_moves_nothing() {
        let mut offsets = Offsets::default();
        let before = offsets.arrived(0, 3);
        offsets.revoked(0);
        let again = offsets.arrived(0, 3);
        assert_eq!([&before, &again].map(|it| offsets.is_current(it)), [false, true]);
        assert_eq!([&before, &again].map(|it| offsets.finished(it)), [None, Some(4)]);
    }
}
