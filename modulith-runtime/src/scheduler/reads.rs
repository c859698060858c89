//! Which rows to read, and what becomes of those that come back.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::Scheduler;
use super::queues::{Job, ordered_key};
use super::runs::crash;
use super::store_tasks::{PROMOTE_ROWS, Pending, Task};
use crate::store::{Failure, Lane, Lanes, Page, Place, Row, RowId};

/// Under load, each row of a read delays the next read by as long as the read took, or at least by this
/// much. So reads get fewer as the database gets busier.
const READ_PACE: Duration = Duration::from_micros(500);
const LONGEST_READ_PAUSE: Duration = Duration::from_millis(15);
/// Reads wait for the parking of each page, so those pages are small.
const PARKED_AT_ONCE: usize = 512;

pub(super) struct Reading {
    pub lanes: Lanes,
    /// Lanes that lost rows from memory meanwhile. The read left those out, so it has gaps.
    pub stale: Lanes,
    per_lane: usize,
    bytes: usize,
    /// How many rows to keep, for a probe.
    most: usize,
    /// Rows that were held when it began, and that it does not leave out.
    unconfirmed: HashSet<RowId>,
    /// No watermark may rise past this on account of the read.
    horizon: i64,
    began: Instant,
    /// Whether it leaves out some keys.
    is_bypass: bool,
}

impl Scheduler {
    pub(super) fn read_at(&self) -> Option<Instant> {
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

    pub(super) fn read(&mut self, now: Instant) -> (Pending, Task) {
        let readable = self.readable();
        let bypass = if self.breaker.is_open() { None } else { self.bypass.take(readable, now) };
        let is_bypass = bypass.is_some();
        let (lanes, skipped_keys) = bypass.unwrap_or((readable, Vec::new()));
        self.dirty -= if is_bypass { Lanes::NONE } else { lanes };
        let mut page = Page { skipped_keys, ..Page::new(lanes, 1, 1) };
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
            let is_parking = !is_bypass && self.bypass.is_parking();
            let most = if is_parking { PARKED_AT_ONCE } else { room };
            (page.per_lane, page.bytes) = ((room / lanes.len()).min(most).max(1), room_bytes);
            (page.watermarks, horizon) =
                (self.watermarks.positions(is_bypass), self.watermarks.horizon());
        }
        for lane in lanes.iter() {
            page.held[lane.index()].extend(self.held.positions(lane));
        }
        let Page { per_lane, bytes, .. } = page;
        let (stale, unconfirmed) = (Lanes::NONE, self.held.unconfirmed());
        let reading = Reading {
            lanes,
            stale,
            per_lane,
            bytes,
            most,
            unconfirmed,
            horizon,
            began: now,
            is_bypass,
        };
        (Pending::Read(reading), Task::Read(Box::new(page)))
    }

    pub(super) fn was_read(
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
        let bytes = rows.iter().map(|row| row.payload.len()).sum::<usize>();
        self.row_bytes = bytes.checked_div(rows.len()).unwrap_or(self.row_bytes);
        let cut_short = rows.len() == reading.most || bytes >= reading.bytes;
        let is_unfinished = |lane: &Lane| cut_short || counts[lane.index()] >= reading.per_lane;
        let unfinished: Lanes = reading.lanes.iter().filter(is_unfinished).collect();
        let served = if self.paused { Lanes::NONE } else { self.ownership.serving() };
        let usable = (reading.lanes & served) - reading.stale;
        match reading.is_bypass {
            true => self.bypass.finished(reading.began, now),
            false => self.pace(reading, &rows, unfinished, now),
        }
        // No row at all may also mean that the listener is paused.
        if reading.is_bypass && !rows.is_empty() {
            for lane in (usable - unfinished).iter() {
                self.watermarks.raise(lane, reading.horizon, reading.horizon, true);
            }
        }
        let mut crashed = Vec::new();
        for row in rows.into_iter().filter(|row| usable.contains(row.lane)) {
            self.watermarks.raise(row.lane, row.position, reading.horizon, reading.is_bypass);
            if reading.unconfirmed.contains(&row.row_id()) {
                self.held.confirm(&row);
            } else {
                crashed.extend(self.admit(row, now));
            }
        }
        if !reading.is_bypass {
            (usable - unfinished).iter().for_each(|lane| self.ownership.saw_all_suspects(lane));
        }
        self.dirty |= unfinished | (reading.lanes - usable);
        crashed
    }

    /// What an ordinary read means for the tasks that follow.
    fn pace(&mut self, reading: &Reading, rows: &[Row], unfinished: Lanes, now: Instant) {
        if unfinished.is_empty() {
            let pause = READ_PACE
                .max(now - reading.began)
                .saturating_mul(rows.len().saturating_sub(1) as u32);
            self.timers.read = now + pause.min(LONGEST_READ_PAUSE);
        }
        let earned = self.promotable.unwrap_or(0) + rows.len().div_ceil(2);
        self.promotable = (!unfinished.is_empty()).then_some(earned.min(PROMOTE_ROWS));
        let ended = self.bypass.note(rows, reading.per_lane, reading.lanes - unfinished);
        self.watermarks.end_bypass(ended);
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
