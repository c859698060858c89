//! The messages that a consumer holds, and the rules by which it answers for them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::counts::{Consumed, Counter};
use super::redelivery::RedeliveryTracker;
use crate::scheduler::{Job, Queues, Settings, ordered_key};
use crate::store::Row;
use crate::transport::{Incoming, Receipt, Refusal, Subscription};

pub(super) struct Intake {
    settings: Settings,
    ordered: bool,
    max_messages: usize,
    max_bytes: usize,
    pushed: bool,
    counter: Counter,
    queues: Queues,
    /// Every message that is queued, running or waiting out its backoff, in the order of arrival.
    held: BTreeMap<i64, Held>,
    bytes: usize,
    arrivals: i64,
    tracker: RedeliveryTracker,
}

struct Held {
    receipt: Box<dyn Receipt>,
    broker_id: String,
    bytes: usize,
}

impl Intake {
    pub fn new(
        subscription: &Subscription,
        settings: Settings,
        pushed: bool,
        counter: Counter,
    ) -> Self {
        Self {
            settings,
            ordered: subscription.ordered,
            max_messages: subscription.max_messages,
            max_bytes: subscription.max_bytes,
            pushed,
            counter,
            queues: Queues::default(),
            held: BTreeMap::new(),
            bytes: 0,
            arrivals: 0,
            tracker: RedeliveryTracker::default(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.held.len() < self.max_messages && self.bytes < self.max_bytes
    }

    pub fn admit(&mut self, incoming: Incoming, receipt: Box<dyn Receipt>, now: SystemTime) {
        let held = Held { receipt, broker_id: incoming.id.clone(), bytes: incoming.message.size() };
        self.arrivals += 1;
        let runs = self.tracker.take_runs(&held.broker_id);
        let row = incoming.into_row(self.arrivals, self.ordered, runs, now);
        let is_in_turn = ordered_key(&row)
            .is_none_or(|key| self.tracker.admits(key, &held.broker_id, Instant::now()));
        self.bytes += held.bytes;
        self.held.insert(row.id, held);
        if is_in_turn {
            self.queues.push(Job::new(row, false, &self.settings));
        } else {
            self.nack(&row, &behind_another(Duration::ZERO));
        }
    }

    /// The next run's messages, if `running` runs leave it a slot.
    pub fn next_run(&mut self, running: usize) -> Option<Vec<Row>> {
        while running < self.settings.concurrency && self.queues.has_runnable() {
            let rows =
                Vec::from_iter(self.queues.take(&self.settings).into_iter().map(|it| it.row));
            let is_void = |row: &Row| self.held.get(&row.id).is_some_and(|it| it.receipt.is_void());
            match &rows[..] {
                _ if !rows.iter().any(is_void) => return Some(rows),
                // It comes again, and must not begin its attempts anew each time.
                [row] => {
                    if let Some(held) = self.finish(row) {
                        self.tracker.note_runs(&held.broker_id, row.attempts, row.failures);
                    }
                }
                _ => self.put_back(rows, 1),
            }
        }
        None
    }

    pub fn ack(&mut self, rows: &[Row]) {
        // All are finished first, so that a receipt that panics leaves no key waiting.
        let finished = Vec::from_iter(rows.iter().filter_map(|row| self.finish(row)));
        finished.into_iter().for_each(|held| held.receipt.ack());
    }

    fn finish(&mut self, row: &Row) -> Option<Held> {
        if let Some(key) = ordered_key(row) {
            self.queues.finish(key);
        }
        self.release(row.id)
    }

    /// Lets a run's messages run again, at most `batch_limit` together.
    pub fn put_back(&mut self, rows: Vec<Row>, batch_limit: usize) {
        self.queues.put_back(rows, false, batch_limit);
    }

    /// Gives a run's messages back to the broker, and all that wait behind them.
    pub fn give_back(&mut self, rows: Vec<Row>, refusal: &Refusal) {
        let mut by_key = BTreeMap::<Arc<str>, Vec<String>>::new();
        for row in &rows {
            let id = self.nack(row, refusal);
            if let Some(key) = ordered_key(row) {
                by_key.entry(key.clone()).or_default().extend(id);
            }
        }
        for (key, mut ids) in by_key {
            for job in self.queues.close(&key) {
                ids.extend(self.nack(&job.row, &behind_another(refusal.delay)));
            }
            // A pushing broker has sent nothing more that could overtake them.
            if !self.pushed {
                self.tracker.gave_back(&key, ids, Instant::now());
            }
        }
    }

    /// Gives back all that is left, in order.
    pub fn close(self) {
        let refusal = Refusal::new("the subscriber is stopping", Duration::from_secs(1));
        for held in self.held.into_values() {
            held.receipt.nack(&refusal);
        }
    }

    /// Returns the broker's id.
    fn nack(&mut self, row: &Row, refusal: &Refusal) -> Option<String> {
        let held = self.release(row.id)?;
        self.tracker.note_runs(&held.broker_id, row.attempts, row.failures);
        self.counter.add(Consumed::Nacked, 1);
        held.receipt.nack(refusal);
        Some(held.broker_id)
    }

    fn release(&mut self, id: i64) -> Option<Held> {
        self.held.remove(&id).inspect(|held| self.bytes -= held.bytes)
    }
}

fn behind_another(delay: Duration) -> Refusal {
    Refusal::new("an earlier message of its key must come first", delay)
}
