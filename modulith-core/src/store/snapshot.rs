//! The harder reads of a [`Queue`](super::Queue), made of plain index scans, for a database that
//! cannot do them in one statement.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use super::{Lane, Page, ParkedKey, Place, PollStatus, Row};
use crate::Result;

/// How many index entries one scan reads.
const SCAN: usize = 256;

/// Why an ordered row holds up its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// It waits for a retry or an operator.
    Blocking,
    /// It is parked.
    Parked,
}

/// A ready row, as far as a probe needs to know it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    /// Its position.
    pub position: i64,
    /// Its lane.
    pub lane: Lane,
    /// Its key, if it is ordered.
    pub key: Option<String>,
}

/// Scans that all see one state of the database. The provided methods are those of `Queue`.
#[async_trait]
pub trait Snapshot: Send {
    /// The rows of `page`, whose `newest` is to be ignored, with ordered ones as [`Place::Clear`].
    /// With `only`, just the ordered rows of its key, or without a key just that row.
    async fn ready(
        &mut self,
        listener: &str,
        page: &Page,
        only: Option<&Candidate>,
    ) -> Result<Vec<Row>>;

    /// Up to `limit` ready rows of the page's lanes that are not held, from `below` a position downwards.
    async fn latest(
        &mut self,
        listener: &str,
        page: &Page,
        below: i64,
        limit: usize,
    ) -> Result<Vec<Candidate>>;

    /// The key and position of up to `limit` rows, in that order, with a key past `after` and `among` some.
    async fn holding(
        &mut self,
        listener: &str,
        hold: Hold,
        among: Option<&BTreeSet<&str>>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, i64)>>;

    /// See [`Queue::poll`](super::Queue::poll).
    async fn poll(&mut self, listeners: &[&str]) -> Result<Vec<PollStatus>>;

    /// See [`Queue::read`](super::Queue::read).
    async fn read(&mut self, listener: &str, page: &Page) -> Result<Vec<Row>> {
        let mut rows = match page.newest {
            false => self.ready(listener, page, None).await?,
            true => match newest(self, listener, page).await? {
                Some(it) => {
                    self.ready(listener, &Page { lanes: it.lane.into(), ..page.clone() }, Some(&it))
                        .await?
                }
                None => return Ok(Vec::new()),
            },
        };
        let ordered = |row: &Row| row.place != Place::Unordered;
        let keys =
            rows.iter().filter(|row| ordered(row)).filter_map(|row| row.key.as_deref()).collect();
        let blocking = firsts(self, listener, Hold::Blocking, &keys).await?;
        let parked = firsts(self, listener, Hold::Parked, &keys).await?;
        for row in rows.iter_mut().filter(|row| ordered(row)) {
            let [blocking, parked] =
                [&blocking, &parked].map(|it| it.get(row.key.as_deref()?).copied());
            row.place = Place::of(row.position, blocking, parked);
        }
        Ok(rows)
    }

    /// See [`Queue::parked_keys`](super::Queue::parked_keys).
    async fn parked_keys(
        &mut self,
        listener: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ParkedKey>> {
        let parked = walk(self, listener, Hold::Parked, None, after, limit).await?;
        let keys = parked.iter().map(|(key, _)| key.as_str()).collect();
        let blocking = firsts(self, listener, Hold::Blocking, &keys).await?;
        let facts = |(key, parked): (String, _)| ParkedKey {
            blocking: blocking.get(&key).copied(),
            key: key.into(),
            parked,
        };
        Ok(parked.into_iter().map(facts).collect())
    }

    /// See [`Queue::has_work`](super::Queue::has_work).
    async fn has_work(&mut self, listeners: &[&str], now: SystemTime) -> Result<bool> {
        let mut statuses = self.poll(listeners).await?;
        statuses.retain(|status| !status.paused);
        let is_due = |time: Option<SystemTime>| time.is_some_and(|time| time <= now);
        let is_busy = |it: &PollStatus| {
            it.ready || it.backfilling || is_due(it.next_due) || is_due(it.next_release)
        };
        if statuses.iter().any(is_busy) {
            return Ok(true);
        }
        for status in statuses.iter().filter(|status| status.parked) {
            let mut after = None::<Arc<str>>;
            loop {
                let keys = self.parked_keys(&status.listener, after.as_deref(), SCAN).await?;
                if keys.iter().any(ParkedKey::is_stalled) {
                    return Ok(true);
                }
                let Some(last) = keys.get(SCAN - 1) else { break };
                after = Some(last.key.clone());
            }
        }
        Ok(false)
    }
}

/// The newest ready row whose key nothing holds up.
async fn newest<S: Snapshot + ?Sized>(
    snapshot: &mut S,
    listener: &str,
    page: &Page,
) -> Result<Option<Candidate>> {
    let mut below = i64::MAX;
    loop {
        let candidates = snapshot.latest(listener, page, below, SCAN).await?;
        let Some(last) = candidates.last() else { return Ok(None) };
        below = last.position;
        let keys = candidates.iter().filter_map(|it| it.key.as_deref()).collect();
        let mut held = firsts(snapshot, listener, Hold::Blocking, &keys).await?;
        held.extend(firsts(snapshot, listener, Hold::Parked, &keys).await?);
        let is_free = |it: &Candidate| it.key.as_ref().is_none_or(|key| !held.contains_key(key));
        if let Some(free) = candidates.into_iter().find(is_free) {
            return Ok(Some(free));
        }
    }
}

/// The lowest position that holds up each of `keys`, and perhaps other keys.
async fn firsts<S: Snapshot + ?Sized>(
    snapshot: &mut S,
    listener: &str,
    hold: Hold,
    keys: &BTreeSet<&str>,
) -> Result<HashMap<String, i64>> {
    if keys.is_empty() {
        return Ok(HashMap::new());
    }
    // Mostly there are few or none, and asking for them all is cheaper than naming thousands of keys.
    let mut found = snapshot.holding(listener, hold, None, None, SCAN).await?;
    if found.len() == SCAN {
        found = walk(snapshot, listener, hold, Some(keys), None, usize::MAX).await?;
    }
    Ok(found.into_iter().rev().collect())
}

/// The first row of each of up to `limit` keys. Each scan jumps past the rest of its last key.
async fn walk<S: Snapshot + ?Sized>(
    snapshot: &mut S,
    listener: &str,
    hold: Hold,
    among: Option<&BTreeSet<&str>>,
    after: Option<&str>,
    limit: usize,
) -> Result<Vec<(String, i64)>> {
    let mut firsts = Vec::<(String, i64)>::new();
    loop {
        let after = firsts.last().map(|(key, _)| key.as_str()).or(after);
        let mut found = snapshot.holding(listener, hold, among, after, SCAN).await?;
        let is_last = found.len() < SCAN;
        found.dedup_by(|next, first| next.0 == first.0);
        firsts.extend(found);
        if is_last || firsts.len() >= limit {
            firsts.truncate(limit);
            return Ok(firsts);
        }
    }
}
