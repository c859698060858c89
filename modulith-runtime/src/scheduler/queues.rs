use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::Settings;
use crate::store::{Lanes, Place, Row};

/// A row that waits for its run.
pub(crate) struct Job {
    pub row: Row,
    /// Whether a dead instance may have been running it.
    pub suspect: bool,
    /// The most rows that its run may have.
    pub batch_limit: usize,
}

impl Job {
    /// A row with a past runs by itself, so that it takes no batch down again.
    pub fn new(row: Row, suspect: bool, settings: &Settings) -> Self {
        let clean = row.failures == 0 && row.crashes == 0;
        Self { row, suspect, batch_limit: if clean { settings.batch_rows } else { 1 } }
    }
}

/// The rows in memory: a queue for each key, and the order in which keys and keyless rows run.
#[derive(Default)]
pub(crate) struct Queues {
    keys: HashMap<Arc<str>, KeyQueue>,
    turns: VecDeque<Turn>,
    rows: usize,
    bytes: usize,
}

/// A key is either running, or has jobs and exactly one turn.
#[derive(Default)]
struct KeyQueue {
    jobs: VecDeque<Job>,
    running: bool,
    parked_behind: bool,
}

enum Turn {
    Key(Arc<str>),
    Single(Job),
}

/// The key whose order `row` takes part in.
pub(crate) fn ordered_key(row: &Row) -> Option<&Arc<str>> {
    row.key.as_ref().filter(|_| row.place != Place::Unordered)
}

fn size(row: &Row) -> usize {
    row.payload.len()
        + row.metadata.as_ref().map_or_default(String::len)
        + row.key.as_ref().map_or_default(|key| key.len())
}

impl Queues {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn has_runnable(&self) -> bool {
        !self.turns.is_empty()
    }

    pub fn push(&mut self, job: Job) {
        self.count_in(&job);
        let Some(key) = ordered_key(&job.row) else {
            return self.turns.push_back(Turn::Single(job));
        };
        let queue = self.keys.entry(key.clone()).or_insert_with(|| {
            self.turns.push_back(Turn::Key(key.clone()));
            KeyQueue::default()
        });
        queue.parked_behind |= job.row.place == Place::AheadOfParked;
        queue.jobs.push_back(job);
    }

    /// Ends a run by putting its rows back where they came from.
    pub fn put_back(&mut self, rows: Vec<Row>, suspect: bool, batch_limit: usize) {
        let keys: Vec<_> = rows.iter().filter_map(ordered_key).cloned().collect();
        for row in rows.into_iter().rev() {
            let job = Job { row, suspect, batch_limit };
            self.count_in(&job);
            match ordered_key(&job.row).and_then(|key| self.keys.get_mut(key)) {
                Some(queue) => queue.jobs.push_front(job),
                None => self.turns.push_front(Turn::Single(job)),
            }
        }
        for key in &keys {
            self.finish(key);
        }
    }

    /// Notes that `key` has parked rows. Returns `false` if it is not in memory.
    pub fn note_parked(&mut self, key: &str) -> bool {
        self.keys.get_mut(key).map(|queue| queue.parked_behind = true).is_some()
    }

    /// Takes the jobs of the next run, and marks their keys as running.
    pub fn take(&mut self, settings: &Settings) -> Vec<Job> {
        let mut batch = Batch { jobs: Vec::with_capacity(1), bytes: 0, settings };
        while let Some(turn) = self.turns.pop_front() {
            let declined = match turn {
                Turn::Single(job) if batch.fits(&job) => {
                    batch.add(job);
                    None
                }
                Turn::Key(key) => {
                    let taken = self.keys.get_mut(&key).is_none_or(|queue| batch.fill_from(queue));
                    (!taken).then_some(Turn::Key(key))
                }
                turn => Some(turn),
            };
            if let Some(turn) = declined {
                self.turns.push_front(turn);
                break;
            }
        }
        self.count_out(batch.jobs)
    }

    /// Ends the run of `key`. Returns whether the key is through and has parked rows to go on with.
    pub fn finish(&mut self, key: &Arc<str>) -> bool {
        let Some(queue) = self.keys.get_mut(key).filter(|queue| queue.running) else {
            return false;
        };
        queue.running = false;
        if queue.jobs.is_empty() {
            return self.keys.remove(key).is_some_and(|queue| queue.parked_behind);
        }
        self.turns.push_back(Turn::Key(key.clone()));
        false
    }

    /// Removes a running key, and returns the jobs that waited behind its run.
    pub fn close(&mut self, key: &str) -> Vec<Job> {
        let jobs = self.keys.remove(key).map(|queue| queue.jobs.into()).unwrap_or_default();
        self.count_out(jobs)
    }

    /// Removes every job of `lanes`.
    pub fn evict(&mut self, lanes: Lanes) -> Vec<Job> {
        let mut evicted = Vec::new();
        if lanes.is_empty() {
            return evicted;
        }
        self.keys.retain(|_, queue| {
            if queue.jobs.front().is_some_and(|job| lanes.contains(job.row.lane)) {
                evicted.extend(queue.jobs.drain(..));
            }
            queue.running || !queue.jobs.is_empty()
        });
        for turn in std::mem::take(&mut self.turns) {
            match turn {
                Turn::Single(job) if lanes.contains(job.row.lane) => evicted.push(job),
                Turn::Key(key) if !self.keys.contains_key(&key) => {}
                turn => self.turns.push_back(turn),
            }
        }
        self.count_out(evicted)
    }

    /// Cuts each running key's queue down to its share, and returns the jobs cut off.
    pub fn trim(&mut self, (rows, bytes): (usize, usize)) -> Vec<Job> {
        let mut cut = Vec::new();
        for queue in self.keys.values_mut().filter(|queue| queue.running) {
            let mut kept_bytes = 0;
            let within_share = |job: &&Job| {
                kept_bytes += size(&job.row);
                kept_bytes <= bytes
            };
            let kept = queue.jobs.iter().take(rows).take_while(within_share).count();
            queue.parked_behind |= kept < queue.jobs.len();
            cut.extend(queue.jobs.drain(kept..));
        }
        self.count_out(cut)
    }

    fn count_in(&mut self, job: &Job) {
        self.rows += 1;
        self.bytes += size(&job.row);
    }

    fn count_out(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        self.rows -= jobs.len();
        self.bytes -= jobs.iter().map(|job| size(&job.row)).sum::<usize>();
        jobs
    }
}

struct Batch<'a> {
    jobs: Vec<Job>,
    bytes: usize,
    settings: &'a Settings,
}

impl Batch<'_> {
    fn fits(&self, job: &Job) -> bool {
        self.jobs.first().is_none_or(|first| {
            self.jobs.len() < first.batch_limit
                && first.batch_limit == job.batch_limit
                && self.bytes + size(&job.row) <= self.settings.batch_bytes
                && self.settings.batching.joins(&first.row, &job.row)
        })
    }

    fn add(&mut self, job: Job) {
        self.bytes += size(&job.row);
        self.jobs.push(job);
    }

    /// Returns whether it took any job.
    fn fill_from(&mut self, queue: &mut KeyQueue) -> bool {
        while queue.jobs.front().is_some_and(|job| self.fits(job))
            && let Some(job) = queue.jobs.pop_front()
        {
            queue.running = true;
            self.add(job);
        }
        queue.running
    }
}
