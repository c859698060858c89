//! Where reads of each lane begin, so that they need not step over what is in flight or what the
//! database has yet to clean up.
//!
//! A plain cursor would lose rows, because a lower id can commit later. So a floor never passes the
//! id that the store has called *settled*. A row that becomes ready again under a floor is the
//! store's to find.

use std::time::{Duration, Instant};

use crate::store::{Lane, Lanes};

/// Now and then reads begin at the front, and find any row that was revived by hand.
const LIFETIME: Duration = Duration::from_secs(60);

pub(super) struct Floors {
    /// Each row up to here is held, has been requeued, or is not ready.
    ids: [i64; Lane::COUNT],
    settled: i64,
    expiry: Instant,
}

impl Floors {
    pub fn new(now: Instant) -> Self {
        Self { ids: [0; Lane::COUNT], settled: 0, expiry: now + LIFETIME }
    }

    pub fn ids(&self) -> [i64; Lane::COUNT] {
        self.ids
    }

    pub fn settled(&self) -> i64 {
        self.settled
    }

    /// Returns whether the floors have fallen.
    pub fn settle(&mut self, settled: i64, now: Instant) -> bool {
        let fall = settled < self.settled || now >= self.expiry;
        if fall {
            *self = Self::new(now);
        }
        self.settled = settled;
        fall
    }

    /// A read reached `id`. It had begun when `settled` was known.
    pub fn raise(&mut self, lane: Lane, id: i64, settled: i64) {
        let floor = &mut self.ids[lane.index()];
        *floor = id.min(settled).max(*floor);
    }

    pub fn clear(&mut self, lanes: Lanes) {
        lanes.iter().for_each(|lane| self.ids[lane.index()] = 0);
    }
}
