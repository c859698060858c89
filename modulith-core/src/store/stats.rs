//! The part of a store that reports, gauges and charts are made from.

use std::ops::Range;
use std::time::SystemTime;

use async_trait::async_trait;

use crate::Result;

/// Sums up what waits. No call's cost may grow with the history or the backlog.
#[async_trait]
pub trait Stats {
    /// What each of `listeners` has waiting. Every count stops at `cap`. One with nothing may be left out.
    async fn waiting(&self, listeners: &[&str], cap: u64) -> Result<Vec<Waiting>>;

    /// Up to `limit` ordered rows that wait for a retry or an operator: the id of each, and how
    /// many rows of its key are parked, up to `cap`.
    async fn blocking(&self, listener: &str, limit: usize, cap: u64) -> Result<Vec<(i64, u64)>>;
}

/// Keeps what the charts show.
#[async_trait]
pub trait Samples {
    /// Merges each listener's sample into the one kept for its minute: `handled` and `failed` are
    /// added, and of the others the greater stays. It deletes those from before the minute `oldest`.
    async fn add_samples(&self, samples: &[(&str, Sample)], oldest: i64) -> Result<()>;

    /// The samples of one listener or of all, from `minutes`, merged into periods that begin at
    /// multiples of `step`. A period's `backlog` is the sum of each listener's greatest.
    async fn samples(
        &self,
        listener: Option<&str>,
        minutes: Range<i64>,
        step: i64,
    ) -> Result<Vec<Sample>>;
}

/// One listener's incomplete rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Waiting {
    /// The listener.
    pub listener: String,
    /// The rows that are ready.
    pub ready: u64,
    /// The rows that wait for the time of a retry.
    pub timed: u64,
    /// The rows of delayed events.
    pub delayed: u64,
    /// The rows that wait for their key.
    pub parked: u64,
    /// The rows that are `ABANDONED`.
    pub abandoned: u64,
    /// The rows that are `FAILED`. They are also ready, timed or parked.
    pub failed: u64,
    /// The ordered rows that wait for a retry or an operator.
    pub blocking: u64,
    /// The first ready row: its id, and when it was last resubmitted, due or published.
    pub first_ready: Option<(i64, SystemTime)>,
    /// The earliest time that a row waits for.
    pub next_due: Option<SystemTime>,
    /// When the lowest `FAILED` or the lowest `ABANDONED` row first failed, whichever was earlier.
    pub failing_since: Option<SystemTime>,
}

/// What was seen in one period.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sample {
    /// When it begins, in minutes since 1970.
    pub minute: i64,
    /// The events that were handled.
    pub handled: u64,
    /// The runs that failed.
    pub failed: u64,
    /// The most incomplete rows.
    pub backlog: u64,
    /// The longest that a due row had waited, in milliseconds.
    pub lag_ms: u64,
}
