//! Each listener's backlog, for the `metrics` facade.

use metrics::{Unit, describe_gauge};

use crate::operations::Backlog;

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

pub(super) fn describe() {
    for (name, unit, description, _) in GAUGES {
        describe_gauge!(name, unit, description);
    }
}

pub(super) fn set(listener: &str, backlog: &Backlog) {
    for (name, .., read) in GAUGES {
        metrics::gauge!(name, "listener" => listener.to_owned()).set(read(backlog));
    }
}
