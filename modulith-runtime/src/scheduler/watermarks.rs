//! Where reads of each lane begin, so that they need not step over what is in flight or what the
//! database has yet to clean up.
//!
//! A plain cursor would lose rows, because a lower position can commit later. So a watermark never passes the
//! store's *commit horizon*. A row that becomes ready again under a watermark is the
//! store's to find.

use std::time::{Duration, Instant};

use crate::store::{Lane, Lanes};

/// Now and then reads begin at the front, and find any row that was revived by hand.
const LIFETIME: Duration = Duration::from_secs(60);

pub(super) struct Watermarks {
    /// Each row up to here is held, has been requeued, or is not ready.
    positions: [i64; Lane::COUNT],
    /// The same, for all keys but those that a [`Bypass`](super::Bypass) leaves out.
    bypassed: [i64; Lane::COUNT],
    horizon: i64,
    expiry: Instant,
}

impl Watermarks {
    pub fn new(now: Instant) -> Self {
        let (positions, bypassed) = Default::default();
        Self { positions, bypassed, horizon: 0, expiry: now + LIFETIME }
    }

    pub fn positions(&self, is_bypass: bool) -> [i64; Lane::COUNT] {
        if is_bypass { self.bypassed } else { self.positions }
    }

    pub fn horizon(&self) -> i64 {
        self.horizon
    }

    /// Returns whether the watermarks have fallen.
    pub fn set_horizon(&mut self, horizon: i64, now: Instant) -> bool {
        let fall = horizon < self.horizon || now >= self.expiry;
        if fall {
            *self = Self::new(now);
        }
        self.horizon = horizon;
        fall
    }

    /// A read reached `position`. It had begun when `horizon` was known.
    pub fn raise(&mut self, lane: Lane, position: i64, horizon: i64, is_bypass: bool) {
        let (lane, position) = (lane.index(), position.min(horizon));
        self.bypassed[lane] = self.bypassed[lane].max(position);
        if !is_bypass {
            self.positions[lane] = self.positions[lane].max(position);
        }
    }

    pub fn clear(&mut self, lanes: Lanes) {
        lanes.iter().for_each(|lane| self.positions[lane.index()] = 0);
        self.end_bypass(lanes);
    }

    pub fn end_bypass(&mut self, lanes: Lanes) {
        lanes.iter().for_each(|lane| self.bypassed[lane.index()] = self.positions[lane.index()]);
    }
}
