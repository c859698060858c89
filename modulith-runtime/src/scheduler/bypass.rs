//! Reads that go around blocked keys with long backlogs.
//!
//! Parking a backlog takes a write for each row, and the other keys of its lane lie behind it. So while
//! that goes on, every other read leaves such keys out. It passes no row of any other key, and so keeps
//! their order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use super::queues::ordered_key;
use crate::store::{Lane, Lanes, Place, Row};

const MOST_KEYS: usize = 256;
/// A key is left out once it has blocked rows in one such part of its lane's page.
const PARTS: usize = 32;

pub(super) struct Bypass {
    keys: BTreeSet<Arc<str>>,
    /// The lanes in which the last ordinary read did not get past such keys.
    lanes: Lanes,
    /// An ordinary read comes between any two that go around.
    has_turn: bool,
    not_before: Instant,
}

impl Bypass {
    pub fn new(now: Instant) -> Self {
        Self { keys: BTreeSet::new(), lanes: Lanes::NONE, has_turn: false, not_before: now }
    }

    pub fn is_parking(&self) -> bool {
        !self.lanes.is_empty()
    }

    /// The lanes and keys of a read around them, if it is the turn of one.
    pub fn take(&mut self, readable: Lanes, now: Instant) -> Option<(Lanes, Vec<Arc<str>>)> {
        let lanes = self.lanes & readable;
        if lanes.is_empty() || !self.has_turn || now < self.not_before {
            return None;
        }
        self.has_turn = false;
        Some((lanes, self.keys.iter().cloned().collect()))
    }

    /// A read around them may step over their whole backlog, so parking gets as much time as it took.
    pub fn finished(&mut self, began: Instant, now: Instant) {
        self.not_before = now + now.duration_since(began);
    }

    /// Takes in an ordinary read, which has reached the end of the lanes that are `finished`. It
    /// returns the lanes in which a key is no longer left out.
    pub fn note(&mut self, rows: &[Row], per_lane: usize, finished: Lanes) -> Lanes {
        let mut blocked = BTreeMap::<_, usize>::new();
        for key in rows.iter().filter(|row| row.place == Place::Blocked).filter_map(ordered_key) {
            *blocked.entry(key).or_default() += 1;
        }
        let page = per_lane.min(rows.len());
        (self.lanes, self.has_turn) = (Lanes::NONE, true);
        for (key, _) in blocked.into_iter().filter(|&(_, rows)| rows * PARTS >= page) {
            let lane = Lane::of_key(key);
            if !finished.contains(lane) {
                self.keys.extend((self.keys.len() < MOST_KEYS).then(|| key.clone()));
                self.lanes |= lane;
            }
        }
        let ended = self.keys.extract_if(.., |key| finished.contains(Lane::of_key(key)));
        ended.map(|key| Lane::of_key(&key)).collect()
    }
}
