//! Throughput, backlog and lag over time, from the samples that instances leave in the store.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;

use super::{Operations, json};
use crate::{Error, RejectionKind, Result, clock};

/// How long samples are kept.
pub(crate) const ACTIVITY_SPAN: Duration = Duration::from_secs(24 * 3600);
const MOST_PERIODS: u64 = 120;

/// What instances did and saw in one period.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// When the period begins.
    #[serde(serialize_with = "json::date")]
    pub start: SystemTime,
    /// How long it is. The last one ends now.
    #[serde(rename = "seconds", serialize_with = "json::seconds")]
    pub length: Duration,
    /// The events that were handled.
    pub handled: u64,
    /// The runs that failed.
    pub failed: u64,
    /// The greatest backlog of each listener, added up.
    pub backlog: u64,
    /// The greatest [lag](super::Backlog::lag).
    #[serde(rename = "lag_seconds", serialize_with = "json::seconds")]
    pub lag: Duration,
}

pub(crate) fn minute_of(time: SystemTime) -> i64 {
    (clock::until(UNIX_EPOCH, time).as_secs() / 60) as i64
}

impl Operations {
    /// The last `span`, of up to a day, for one listener or for all: about 120 periods at most, each
    /// of whole minutes, oldest first. A period in which no instance ran is all zeros.
    pub async fn activity(&self, listener: Option<&str>, span: Duration) -> Result<Vec<Activity>> {
        if span > ACTIVITY_SPAN {
            return Err(Error::refused(
                RejectionKind::Argument,
                "activity is kept for 24 hours; ask for less",
            ));
        }
        let now = self.clock.now();
        let step = span.as_secs().div_ceil(60 * MOST_PERIODS).max(1) as i64;
        let minutes = minute_of(clock::before(now, span)) / step * step..minute_of(now) + 1;
        let samples = self.store.samples(listener, minutes.clone(), step).await?;
        let samples = BTreeMap::from_iter(samples.into_iter().map(|it| (it.minute, it)));
        let span_of = |minutes: i64| Duration::from_secs(60 * minutes.unsigned_abs());
        let period = |minute| {
            let sample = samples.get(&minute).copied().unwrap_or_default();
            let start = UNIX_EPOCH + span_of(minute);
            Activity {
                start,
                length: span_of(step).min(clock::until(start, now)),
                handled: sample.handled,
                failed: sample.failed,
                backlog: sample.backlog,
                lag: Duration::from_millis(sample.lag_ms),
            }
        };
        Ok(minutes.step_by(step as usize).map(period).collect())
    }
}
