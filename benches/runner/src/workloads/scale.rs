//! Large tables, bad neighbours and more instances.

use std::time::Duration;

use trial::{Handler, Load, Metric, Spec};

use super::{MANY_KEYS, drain, live, paced, rate, under};
use crate::workload::Bound::{AtLeast, AtMost, Under};
use crate::workload::{Target, Workload};

/// A time is as usual if it is at most so many times the usual one.
const NEAR: f64 = 2.0;

pub fn all() -> Vec<Workload> {
    vec![backlog(), history(), hung_key(), snapshot(), instances()]
}

fn backlog() -> Workload {
    let drain = |events| Spec { keys: MANY_KEYS, ..drain(events) };
    Workload::new("backlog", "events wait at the start")
        .trial("10,000", drain(10_000))
        .trial("1,000,000", drain(1_000_000))
        .target(Target::on("1,000,000", Metric::Memory).is(Under(100.0)))
        .target(Target::on("1,000,000", Metric::FirstEvent).against(&["10,000"]).is(AtMost(NEAR)))
}

fn history() -> Workload {
    let after_history = Spec { history: 5_000_000, ..drain(200_000) };
    Workload::new("history", "200,000 events wait after 5,000,000 completed rows")
        .trial("no history", drain(200_000))
        .trial("history", after_history.clone())
        .trial("history being purged", Spec { purge: true, ..after_history })
        .target(rate("history").against(&["no history"]).is(AtLeast(0.8)))
        .target(Target::on("history being purged", Metric::LongestTransaction))
}

fn hung_key() -> Workload {
    let keyed = |hung, spec| Spec { keys: MANY_KEYS, hung, ..spec };
    Workload::new("hung-key", "a key hangs with 500,000 rows, ahead of 1,000 other keys")
        .trial("drain", keyed(0, drain(200_000)))
        .trial("drain, hung", keyed(500_000, drain(200_000)))
        .trial("paced", keyed(0, paced()))
        .trial("paced, hung", keyed(500_000, paced()))
        .trial(
            "paced, once parked",
            Spec { head_start: Duration::from_secs(60), ..keyed(500_000, paced()) },
        )
        .target(Target::on("paced, once parked", Metric::P99).against(&["paced"]).is(AtMost(NEAR)))
        .target(rate("drain, hung").against(&["drain"]).is(AtLeast(0.8)))
        .target(Target::on("paced, hung", Metric::P99).against(&["paced"]).is(AtMost(NEAR)))
}

fn snapshot() -> Workload {
    Workload::new("snapshot", "a reader holds an old snapshot")
        .trial("drain", drain(200_000))
        .trial("drain, snapshot", Spec { old_snapshot: true, ..drain(200_000) })
        .trial("live", live())
        .trial("live, snapshot", Spec { old_snapshot: true, ..live() })
        .target(rate("drain, snapshot").against(&["drain"]).is(AtLeast(0.5)))
        .target(rate("live, snapshot").against(&["live"]).is(AtLeast(0.5)))
}

fn instances() -> Workload {
    let on = |instances: usize| Spec {
        instances,
        events: 2000 * instances as u64,
        handler: Handler::Wait(Duration::from_millis(20)),
        keys: MANY_KEYS,
        ..under(Load::Bursts { of: 1000 })
    };
    Workload::new("instances", "1,000 keys; the handler waits 20 ms")
        .trial("one", on(1))
        .trial("two", on(2))
        .trial("four", on(4))
        .target(rate("four").against(&["one"]).is(AtLeast(3.5)))
}
