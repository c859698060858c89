//! The part of a store that delivery reads from and records to.
//!
//! A *row* is one event on its way to one listener. An incomplete row is *ready*, or it waits for one
//! thing: the *time* of a retry, the end of its event's *delay*, an *operator* (it is abandoned), or
//! earlier rows of its *key* (it is parked). Rows are ordered by the positions of their events.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use uuid::Uuid;

use super::{EventKind, Lane, Lanes};
use crate::{CompletionMode, Result};

/// Reads ready rows and records what became of them. No call's cost may grow with the history.
#[async_trait]
pub trait Queue {
    /// Reads ready rows in one snapshot, and returns them by position. A listener that is paused or
    /// has a backfill has none.
    async fn read(&self, listener: &str, page: &Page) -> Result<Vec<Row>>;

    /// A position up to which every event has been committed or never will be. Reads then begin past what
    /// they have seen. A store that cannot tell, or gains nothing by it, says 0 and has no watermarks.
    async fn commit_horizon(&self) -> Result<i64> {
        Ok(0)
    }

    /// Applies `transitions` to rows of `listener`, in their order. None of them is empty.
    async fn apply(
        &self,
        listener: &str,
        transitions: &[Transition<'_>],
        now: SystemTime,
    ) -> Result<()>;

    /// Completes rows that were handled, and says how many. It may run beside any other call.
    async fn complete(&self, rows: &[RowId], completion: Completion<'_>) -> Result<u64>;

    /// Readies up to `limit` rows whose time has come, earliest first.
    async fn promote(
        &self,
        listener: &str,
        lanes: Lanes,
        now: SystemTime,
        limit: usize,
    ) -> Result<Promoted>;

    /// Up to `limit` keys that have parked rows, in key order and past `after`.
    async fn parked_keys(
        &self,
        listener: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ParkedKey>>;

    /// What each of `listeners` has waiting, in one query.
    async fn poll(&self, listeners: &[&str]) -> Result<Vec<PollStatus>>;

    /// Whether, in one snapshot, any of `listeners` that is not paused has a backfill, or a row
    /// that is ready, is due, or is parked behind no failure; or, beside such a listener, whether a
    /// delayed event is due.
    async fn has_work(&self, listeners: &[&str], now: SystemTime) -> Result<bool>;
}

/// Which ready rows to read.
#[derive(Debug, Clone)]
pub struct Page {
    /// Where to look.
    pub lanes: Lanes,
    /// For each lane, a position up to which only *requeued* rows need be read: those that have failed,
    /// been parked or backfilled, or were another listener's.
    pub watermarks: [i64; Lane::COUNT],
    /// For each lane, the positions of the rows to leave out, because they are in memory already.
    pub held: [Vec<i64>; Lane::COUNT],
    /// The keys whose ordered rows to leave out.
    pub skipped_keys: Vec<Arc<str>>,
    /// How many of each lane's first rows to take.
    pub per_lane: usize,
    /// Stop after the row with which the payloads reach this size.
    pub bytes: usize,
    /// Take only the newest row whose key has no failed or parked row; or, if that row is ordered,
    /// the first ready row of its key.
    pub newest: bool,
}

impl Page {
    /// The front of each lane, with nothing left out.
    pub fn new(lanes: Lanes, per_lane: usize, bytes: usize) -> Self {
        let (watermarks, held, skipped_keys) = Default::default();
        Self { lanes, watermarks, held, skipped_keys, per_lane, bytes, newest: false }
    }
}

/// What was read in another epoch may be gone or incomplete again, and other rows may have its
/// position or come before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Epoch {
    /// Changes whenever the database may have lost commits, as in a crash or a failover. It is
    /// always 0 in a store whose reads never see a commit that can be lost.
    pub server: i64,
    /// Grows whenever the listener's rows are discarded or backfilled.
    pub revision: i64,
}

/// Names a row in a write. An id alone would not: a database that loses commits draws it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowId {
    /// See [`Row::id`].
    pub id: i64,
    /// See [`Row::position`].
    pub position: i64,
    /// See [`Row::event_id`].
    pub event_id: Uuid,
}

/// A ready row.
#[derive(Debug, Clone)]
pub struct Row {
    /// Never reused within an epoch.
    pub id: i64,
    /// That of its event. Only a reassignment beside a rebuild gives a listener two incomplete rows with the same.
    pub position: i64,
    /// What its event is.
    pub kind: EventKind,
    /// Whether its publisher knew the listener, and has applied its condition.
    pub decided: bool,
    /// The epoch in which it was read.
    pub epoch: Epoch,
    /// Its lane.
    pub lane: Lane,
    /// The same in all rows of one event.
    pub event_id: Uuid,
    /// The name of the event or contract.
    pub event_type: String,
    /// The ordering key.
    pub key: Option<Arc<str>>,
    /// Where it stands among the rows of its key.
    pub place: Place,
    /// The serialized event.
    pub payload: String,
    /// A JSON object.
    pub metadata: Option<String>,
    /// When it was published.
    pub published_at: SystemTime,
    /// Whether it is marked `PROCESSING`.
    pub started: bool,
    /// The runs recorded so far.
    pub attempts: u32,
    /// The failed runs since it was published or resubmitted.
    pub failures: u32,
    /// The runs that died with their instance since one last returned.
    pub crashes: u32,
}

impl Row {
    /// What names it in a write.
    pub fn row_id(&self) -> RowId {
        RowId { id: self.id, position: self.position, event_id: self.event_id }
    }
}

/// Where a ready row stands among the ordered rows of its key that are not ready.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// It takes no part in a key's order.
    Unordered,
    /// None comes before it, and none is parked.
    Clear,
    /// None comes before it, and some are parked behind it.
    AheadOfParked,
    /// One comes before it.
    Blocked,
}

impl Place {
    /// That of an ordered row, from the first positions at which its key has a row that waits for a
    /// retry or an operator, and one that is parked.
    pub fn of(position: i64, blocking: Option<i64>, parked: Option<i64>) -> Self {
        match parked {
            _ if blocking.into_iter().chain(parked).any(|first| first < position) => Self::Blocked,
            Some(_) => Self::AheadOfParked,
            None => Self::Clear,
        }
    }
}

/// A change to rows that stay incomplete. Applying it twice does no harm.
#[derive(Debug, Clone, Copy)]
pub enum Transition<'a> {
    /// Marks ready rows `PROCESSING` and counts their attempt, unless they are marked already.
    Start(&'a [RowId]),
    /// Undoes `Start`, the attempt included.
    Unstart(&'a [RowId]),
    /// Records runs that did not succeed.
    Fail(&'a [Failure]),
    /// Makes ready rows wait for their key.
    Park(&'a [RowId]),
    /// Readies the lowest parked rows of some keys.
    Unpark {
        /// The keys.
        keys: &'a [Arc<str>],
        /// How many rows of each.
        rows: usize,
    },
    /// Makes the retries due now whose failure was recorded at a date past this.
    ResetMisdated(SystemTime),
}

/// A run that did not succeed. The counts replace the row's.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The row.
    pub row: RowId,
    /// The error chain.
    pub reason: String,
    /// When it runs again.
    pub retry: Retry,
    /// See [`Row::attempts`].
    pub attempts: u32,
    /// See [`Row::failures`].
    pub failures: u32,
    /// See [`Row::crashes`].
    pub crashes: u32,
}

/// When a failed row runs again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// It stays ready.
    Now,
    /// It waits for a time.
    After(Duration),
    /// It is abandoned.
    Never,
}

/// How and when rows are completed.
#[derive(Debug, Clone, Copy)]
pub struct Completion<'a> {
    /// Whose rows they must be.
    pub listener: &'a str,
    /// What happens to the row.
    pub mode: CompletionMode,
    /// The current time.
    pub now: SystemTime,
}

/// The result of [`Queue::promote`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Promoted {
    /// The lanes that gained ready rows.
    pub lanes: Lanes,
    /// The earliest time that a row of the given lanes still waits for.
    pub next_due: Option<SystemTime>,
}

/// A key that has parked rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParkedKey {
    /// The key.
    pub key: Arc<str>,
    /// The position of its first parked row.
    pub parked: i64,
    /// The position of its first row that waits for a retry or an operator.
    pub blocking: Option<i64>,
}

impl ParkedKey {
    /// Whether its rows are parked behind nothing.
    pub fn is_stalled(&self) -> bool {
        Place::of(self.parked, self.blocking, None) != Place::Blocked
    }
}

/// What one listener has waiting.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PollStatus {
    /// The listener.
    pub listener: String,
    /// The current epoch.
    pub epoch: Epoch,
    /// Whether an operator has paused it.
    pub paused: bool,
    /// Whether it has a backfill.
    pub backfilling: bool,
    /// Whether a row is ready.
    pub ready: bool,
    /// Whether a row is parked.
    pub parked: bool,
    /// The earliest time of a retry.
    pub next_due: Option<SystemTime>,
    /// When the first delayed event is due, whoever hears it.
    pub next_release: Option<SystemTime>,
}
