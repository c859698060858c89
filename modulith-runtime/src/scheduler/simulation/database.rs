//! The contract of `store::Queue`, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Instant, SystemTime};

use super::super::write_buffer::Outcomes;
use super::super::{Reply, Task, ordered_key};
use super::Sabotage;
use crate::store::{
    Epoch, EventKind, Lane, Lanes, Page, ParkedKey, Place, PollStatus, Retry, Row, RowId,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    Ready,
    Timed(Instant),
    Parked,
    Abandoned,
    Finished,
}

/// The committed rows of one listener, by position.
#[derive(Clone)]
pub struct Database {
    pub epoch: Epoch,
    pub rows: BTreeMap<i64, (Row, State)>,
    requeued: BTreeSet<i64>,
    pub paused: bool,
    sabotage: Option<Sabotage>,
}

pub fn new_row(RowId { id, position, event_id }: RowId, key: Option<&str>, payload: String) -> Row {
    Row {
        id,
        lane: key.map_or(Lane::new(id as u64), Lane::of_key),
        position,
        kind: EventKind::Event,
        decided: true,
        event_id,
        epoch: Epoch::default(),
        event_type: "Event".into(),
        key: key.map(Into::into),
        place: if key.is_some() { Place::Clear } else { Place::Unordered },
        payload,
        metadata: None,
        published_at: SystemTime::UNIX_EPOCH,
        started: false,
        attempts: 0,
        failures: 0,
        crashes: 0,
    }
}

impl Database {
    pub fn new(sabotage: Option<Sabotage>) -> Self {
        Self {
            epoch: Epoch::default(),
            rows: BTreeMap::new(),
            requeued: BTreeSet::new(),
            paused: false,
            sabotage,
        }
    }

    pub fn row_ids(&self) -> impl Iterator<Item = RowId> {
        self.rows.values().map(|(row, _)| row.row_id())
    }

    /// The new rows' ids are their positions plus `offset`.
    pub fn rebuild(&mut self, offset: i64) {
        for (row, state) in self.rows.values_mut() {
            let id = RowId { id: row.position + offset, ..row.row_id() };
            (*row, *state) = (
                Row { lane: row.lane, ..new_row(id, row.key.as_deref(), row.payload.clone()) },
                State::Ready,
            );
        }
        self.requeued.extend(self.rows.keys());
        self.epoch.revision += i64::from(self.sabotage != Some(Sabotage::HidesRebuilds));
    }

    fn having(&self, wanted: impl Fn(State) -> bool) -> impl Iterator<Item = &Row> {
        self.rows.values().filter(move |(_, state)| wanted(*state)).map(|(row, _)| row)
    }

    fn first_of_key(&self, row: &Row, wanted: impl Fn(State) -> bool) -> Option<i64> {
        self.having(wanted)
            .find(|other| other.key.is_some() && other.key == row.key)
            .map(|other| other.position)
    }

    fn first_failed(&self, row: &Row) -> Option<i64> {
        self.first_of_key(row, |state| matches!(state, State::Timed(_) | State::Abandoned))
    }

    fn first_parked(&self, row: &Row) -> Option<i64> {
        self.first_of_key(row, |state| state == State::Parked)
    }

    /// The row, if it may be written to.
    pub fn writable(&mut self, id: RowId) -> Option<&mut (Row, State)> {
        let careless = self.sabotage == Some(Sabotage::WritesToFinishedRows);
        let by_id = self.sabotage == Some(Sabotage::MatchesByIdAlone);
        let found = self
            .rows
            .get_mut(&id.position)
            .filter(|(row, _)| row.id == id.id && (by_id || row.event_id == id.event_id));
        found.filter(|(_, state)| careless || *state != State::Finished)
    }

    pub fn mark(&mut self, id: RowId, started: bool) {
        if let Some((row, State::Ready)) = self.writable(id) {
            row.started = started;
        }
    }

    pub fn poll(&self) -> (PollStatus, Option<Instant>) {
        let status = PollStatus {
            epoch: self.epoch,
            paused: self.paused,
            ready: self.having(|state| state == State::Ready).next().is_some(),
            parked: self.having(|state| state == State::Parked).next().is_some(),
            ..PollStatus::default()
        };
        (status, self.timed(Lanes::ALL).first().map(|&(due, _)| due))
    }

    fn timed(&self, lanes: Lanes) -> Vec<(Instant, i64)> {
        let due = |(row, state): &(Row, State)| match state {
            State::Timed(due) if lanes.contains(row.lane) => Some((*due, row.position)),
            _ => None,
        };
        let mut timed: Vec<_> = self.rows.values().filter_map(due).collect();
        timed.sort();
        timed
    }

    pub fn perform(&mut self, task: &Task, now: Instant) -> Reply {
        match task {
            Task::Read(page) => Reply::Rows(self.read(page)),
            Task::Record(outcomes) => {
                self.record(outcomes, now);
                Reply::Recorded
            }
            &Task::Promote { lanes, limit } => {
                let mut promoted = Lanes::NONE;
                for (_, id) in
                    self.timed(lanes).into_iter().filter(|&(due, _)| due <= now).take(limit)
                {
                    let (row, state) = self.rows.get_mut(&id).unwrap();
                    (*state, promoted) = (State::Ready, promoted | row.lane);
                }
                let due_in =
                    self.timed(lanes).first().map(|(due, _)| due.saturating_duration_since(now));
                Reply::Promoted { lanes: promoted, due_in }
            }
            Task::Sweep { .. } => {
                let is_first = |row: &&Row| {
                    self.sabotage != Some(Sabotage::NoSweep)
                        && self.first_parked(row) == Some(row.position)
                };
                let facts = |row: &Row| {
                    let blocking = self.first_failed(row);
                    Some(ParkedKey { key: row.key.clone()?, parked: row.position, blocking })
                };
                let firsts = self.having(|state| state == State::Parked).filter(is_first);
                Reply::Swept(firsts.filter_map(facts).collect())
            }
        }
    }

    fn read(&self, page: &Page) -> Vec<Row> {
        let mut ready: Vec<_> = (self.having(|state| state == State::Ready && !self.paused))
            .filter(|row| {
                page.lanes.contains(row.lane)
                    && !page.held[row.lane.index()].contains(&row.position)
            })
            .filter(|row| {
                row.position > page.watermarks[row.lane.index()]
                    || self.requeued.contains(&row.position)
            })
            .collect();
        ready.retain(|row| ordered_key(row).is_none_or(|key| !page.skipped_keys.contains(key)));
        if page.newest {
            let newest = ready
                .iter()
                .copied()
                .rfind(|row| self.first_failed(row).or(self.first_parked(row)).is_none());
            ready.retain(|row| {
                newest.is_some_and(|it| {
                    row.position == it.position || row.key.is_some() && row.key == it.key
                })
            });
        }
        let (mut counts, mut bytes, mut rows) = ([0; Lane::COUNT], 0, Vec::new());
        for row in ready {
            counts[row.lane.index()] += 1;
            if counts[row.lane.index()] <= page.per_lane && bytes < page.bytes {
                bytes += row.payload.len();
                rows.push(Row { place: self.place(row), epoch: self.epoch, ..row.clone() });
            }
        }
        rows
    }

    fn place(&self, row: &Row) -> Place {
        let (failed, parked) = (self.first_failed(row), self.first_parked(row));
        match Place::of(row.position, failed, parked) {
            _ if row.place == Place::Unordered => row.place,
            Place::Blocked if self.sabotage == Some(Sabotage::NoAdmissionCheck) => {
                Place::of(0, failed, parked)
            }
            place => place,
        }
    }

    fn record(&mut self, outcomes: &Outcomes, now: Instant) {
        if self.sabotage != Some(Sabotage::ForgetsRequeuedRows) {
            self.requeued.extend(outcomes.failed.iter().map(|failure| failure.row.position));
            self.requeued.extend(outcomes.parked.iter().map(|row| row.position));
        }
        for failure in &outcomes.failed {
            if let Some((row, state)) = self.writable(failure.row) {
                (row.started, row.failures, row.crashes) =
                    (false, failure.failures, failure.crashes);
                *state = match failure.retry {
                    Retry::Now => State::Ready,
                    Retry::After(delay) => State::Timed(now + delay),
                    Retry::Never => State::Abandoned,
                };
            }
        }
        for &id in &outcomes.parked {
            if let Some((_, state @ State::Ready)) = self.writable(id) {
                *state = State::Parked;
            }
        }
        for key in &outcomes.unparked {
            let parked = self
                .rows
                .values_mut()
                .filter(|(row, state)| *state == State::Parked && row.key.as_ref() == Some(key));
            parked.take(outcomes.unpark_rows).for_each(|(_, state)| *state = State::Ready);
        }
    }

    pub fn complete(&mut self, ids: &[RowId]) {
        for &id in ids {
            if let Some((_, state)) = self.writable(id) {
                *state = State::Finished;
            }
        }
    }
}
