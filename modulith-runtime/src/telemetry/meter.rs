//! What goes to the `metrics` facade.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use metrics::{Key, Label, Level, Unit, describe_counter, describe_gauge, describe_histogram};
use tracing::Instrument;

use super::spans;
use crate::handler::{Fault, Verdict};
use crate::operations::Backlog;
use crate::store::{Failure, Retry, Row};

const DELIVERIES: &str = "modulith.deliveries";
const DURATION: &str = "modulith.delivery.duration";
const ORIGIN: metrics::Metadata<'_> = metrics::Metadata::new("modulith", Level::INFO, None);

type Gauge = (&'static str, Unit, &'static str, fn(&Backlog) -> f64);

#[rustfmt::skip]
const GAUGES: [Gauge; 6] = [
    ("modulith.events.incomplete", Unit::Count, "Rows that are neither completed nor discarded", |it| it.incomplete as f64),
    ("modulith.events.failed", Unit::Count, "Rows that wait for a retry", |it| it.failed as f64),
    ("modulith.events.abandoned", Unit::Count, "Rows that wait for an operator", |it| it.abandoned as f64),
    ("modulith.events.lag", Unit::Seconds, "How long the first row that could run has been due", |it| it.lag.as_secs_f64()),
    ("modulith.events.oldest_age", Unit::Seconds, "The age of the oldest row that waits", |it| it.oldest.as_secs_f64()),
    ("modulith.keys.blocked", Unit::Count, "Keys that a failed or abandoned row holds up", |it| it.blocked_keys as f64),
];

pub(crate) fn describe() {
    describe_counter!(DELIVERIES, Unit::Count, "Events handled, failed and abandoned");
    describe_histogram!(DURATION, Unit::Seconds, "How long one run took");
    for (name, unit, description, _) in GAUGES {
        describe_gauge!(name, unit, description);
    }
}

pub(crate) fn set_gauges(listener: &str, backlog: &Backlog) {
    for (name, .., read) in GAUGES {
        metrics::gauge!(name, "listener" => listener.to_owned()).set(read(backlog));
    }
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
