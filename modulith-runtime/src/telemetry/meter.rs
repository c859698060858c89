//! What goes to the `metrics` facade.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use metrics::{Key, Label, Level, Unit, describe_counter, describe_histogram};
use tracing::Instrument;

use super::spans;
use crate::fault::{Fault, Verdict};
use crate::store::{Failure, Retry, Row};

const DELIVERIES: &str = "modulith.deliveries";
const DURATION: &str = "modulith.delivery.duration";
const ORIGIN: metrics::Metadata<'_> = metrics::Metadata::new("modulith", Level::INFO, None);

pub(crate) fn describe() {
    describe_counter!(DELIVERIES, Unit::Count, "Events handled, failed and abandoned");
    describe_histogram!(DURATION, Unit::Seconds, "How long one run took");
}

/// Traces, times and counts one listener's runs.
///
/// It keeps keys and no handles, so that a recorder which is installed after the start works too.
pub(crate) struct Meter {
    listener: String,
    duration: Key,
    handled: Tally,
    failed: Tally,
    abandoned: Tally,
}

struct Tally {
    key: Key,
    /// What the charts have yet to be told.
    unsampled: AtomicU64,
}

impl Meter {
    pub fn new(listener: &str) -> Self {
        let label = Label::new("listener", listener.to_owned());
        let tally = |outcome: &'static str| Tally {
            key: Key::from_parts(DELIVERIES, vec![label.clone(), Label::new("outcome", outcome)]),
            unsampled: AtomicU64::new(0),
        };
        Self {
            listener: listener.into(),
            duration: Key::from_parts(DURATION, vec![label.clone()]),
            handled: tally("handled"),
            failed: tally("failed"),
            abandoned: tally("abandoned"),
        }
    }

    pub async fn measure<T>(
        &self,
        rows: &[Row],
        run: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let (span, began) = (spans::delivering(&self.listener, rows), Instant::now());
        let result = run.instrument(span.clone()).await;
        match &result {
            Ok(_) => self.handled.add(rows.len() as u64),
            Err(fault) if fault.verdict == Verdict::NotStarted => return result,
            Err(_) => spans::note_failure(&span),
        }
        let histogram = metrics::with_recorder(|it| it.register_histogram(&self.duration, &ORIGIN));
        histogram.record(began.elapsed());
        result
    }

    pub fn count(&self, failure: &Failure) {
        (if failure.retry == Retry::Never { &self.abandoned } else { &self.failed }).add(1);
    }

    /// The events handled and the runs failed since the last call.
    pub fn take_counts(&self) -> (u64, u64) {
        let take = |tally: &Tally| tally.unsampled.swap(0, Ordering::Relaxed);
        (take(&self.handled), take(&self.failed) + take(&self.abandoned))
    }
}

impl Tally {
    fn add(&self, count: u64) {
        self.unsampled.fetch_add(count, Ordering::Relaxed);
        metrics::with_recorder(|it| it.register_counter(&self.key, &ORIGIN)).increment(count);
    }
}
