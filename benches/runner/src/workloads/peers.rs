//! modulith beside other libraries.

use std::time::Duration;

use trial::Library::{self, GoogleClient, GraphileWorker, Obix, ObixKeyed, Pgmq, SpringReplay};
use trial::{Handler, Keys, Metric, Spec};

use super::{MANY_KEYS, MODULITH, NO_DELIVERY, drain, live, paced, rate};
use crate::workload::Bound::{Above, AtLeast, AtMost, Under};
use crate::workload::{Target, Workload};

type Peer = (&'static str, Library);

const OBIX: Peer = ("obix", Obix);
const OBIX_KEYED: Peer = ("obix keyed", ObixKeyed);
const PGMQ: Peer = ("pgmq", Pgmq);
const GRAPHILE: Peer = ("graphile_worker", GraphileWorker);
const SPRING: Peer = ("Spring Modulith's SQL replayed", SpringReplay);
const PEERS: [Peer; 4] = [OBIX, PGMQ, GRAPHILE, SPRING];
const ORDERED_PEERS: [Peer; 4] = [OBIX, OBIX_KEYED, PGMQ, GRAPHILE];

pub fn all() -> Vec<Workload> {
    vec![live_tx(), live_plain(), drain_plain(), drain_tx(), drain_keys(), latency(), pubsub()]
}

impl Workload {
    /// Adds modulith and the peers, all with the same trial.
    fn side_by_side(self, peers: &[Peer], spec: Spec) -> Self {
        let add = |workload: Self, &(name, library): &Peer| {
            workload.trial(name, Spec { library, ..spec.clone() })
        };
        peers.iter().fold(self.trial(MODULITH, spec.clone()), add)
    }
}

fn names(peers: &[Peer]) -> Vec<&'static str> {
    peers.iter().map(|(name, _)| *name).collect()
}

fn live_tx() -> Workload {
    Workload::new("live-tx", "16 publishers; the handler writes a row in its transaction")
        .side_by_side(&[OBIX, SPRING], Spec { handler: Handler::Write, ..live() })
        .target(rate(MODULITH).against(&[OBIX.0]).is(AtLeast(2.0)))
        .target(rate(MODULITH).against(&[SPRING.0]).is(AtLeast(2.0)))
}

fn live_plain() -> Workload {
    Workload::new("live", "16 publishers; the handler has no transaction")
        .side_by_side(&PEERS, live())
        .trial(NO_DELIVERY, Spec { instances: 0, ..live() })
        .target(rate(MODULITH).against(&names(&PEERS)).is(Above(1.0)))
        .target(rate(MODULITH).against(&[NO_DELIVERY]).is(AtLeast(0.9)))
}

fn drain_plain() -> Workload {
    const DELETING: &str = "modulith, DELETE mode";
    Workload::new("drain", "200,000 events wait")
        .trial(DELETING, Spec { delete: true, ..drain(200_000) })
        .side_by_side(&PEERS, drain(200_000))
        .target(rate(DELETING).against(&names(&PEERS)).is(AtLeast(2.0)))
        .target(rate(MODULITH).against(&[OBIX.0]).is(AtLeast(1.25)))
        .target(rate(MODULITH).against(&names(&[PGMQ, GRAPHILE, SPRING])).is(AtLeast(2.0)))
}

fn drain_tx() -> Workload {
    Workload::new("drain-tx", "15,000 events wait; the handler writes a row in its transaction")
        .side_by_side(&[OBIX], Spec { handler: Handler::Write, ..drain(15_000) })
        .target(rate(MODULITH).against(&[OBIX.0]).is(AtLeast(3.0)))
}

fn drain_keys() -> Workload {
    let handler = Handler::Wait(Duration::from_millis(1));
    let spec = Spec { handler, keys: MANY_KEYS, ..drain(20_000) };
    Workload::new("drain-keys", "20,000 events of 1,000 keys wait; the handler waits 1 ms")
        .trial("modulith, concurrency 1,000", Spec { concurrency: Some(1000), ..spec.clone() })
        .side_by_side(&ORDERED_PEERS, spec)
        .target(rate(MODULITH).against(&names(&ORDERED_PEERS)).is(AtLeast(2.0)))
}

fn latency() -> Workload {
    const ACROSS: &str = "modulith, across instances";
    Workload::new("latency", "from commit to handler at 200 events/s")
        .trial(ACROSS, Spec { publisher_apart: true, ..paced() })
        .side_by_side(&PEERS, paced())
        .target(Target::on(MODULITH, Metric::P50).against(&names(&PEERS)).is(AtMost(1.0)))
        .target(Target::on(MODULITH, Metric::P99).against(&names(&PEERS)).is(AtMost(1.0)))
        .target(Target::on(ACROSS, Metric::P99).is(Under(25.0)))
}

fn pubsub() -> Workload {
    let cases = [
        ("modulith, no key", "bare client, no key", Keys::None),
        ("modulith, 1,000 keys", "bare client, 1,000 keys", MANY_KEYS),
        ("modulith, one key", "bare client, one key", Keys::Even(1)),
    ];
    let workload = Workload::new("pubsub", "50,000 events go to the Pub/Sub emulator");
    cases.into_iter().fold(workload, |workload, (ours, bare, keys)| {
        let spec = Spec { handler: Handler::Export, keys, ..drain(50_000) };
        (workload.trial(ours, spec.clone()).trial(bare, Spec { library: GoogleClient, ..spec }))
            .target(rate(ours).against(&[bare]).is(AtLeast(0.8)))
    })
}
