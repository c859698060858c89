//! The transports: each passes the conformance suite, and carries events to a subscriber.

mod amqp;
mod in_process;
mod kafka;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use modulith::testing::conformance::{self, Broker};
use modulith::transport::{
    Guarantees, Message, Source, Subscription, Topology, Transport, async_trait,
};
use modulith::{BoxError, Builder, Module};

use crate::sqlite::suite::prelude::*;
use crate::support::emulator::Emulator;
use crate::support::proxy::Proxy;

/// A module that sends parcels to a topic, and a subscriber that books them.
macro_rules! round_trip {
    ($name:ident: $target:tt, $topic:tt, $subscription:tt) => {
        mod $name {
            use crate::sqlite::suite::prelude::*;
            selectable!();

            #[modulith::externalized($target)]
            #[derive(serde::Serialize, serde::Deserialize)]
            pub struct Parcel {
                key: Option<String>,
                n: i64,
            }

            #[module_listener]
            async fn send(Job { key, n }: Job, tx: &mut Tx<Db>) -> modulith::Result<()> {
                tx.publish(Parcel { key, n }).await
            }

            #[modulith::subscriber($subscription, topic = $topic)]
            async fn book(
                job: Job,
                tx: &mut LazyTx<Db>,
                delivery: Delivery,
                probe: State<Probe>,
            ) -> anyhow::Result<()> {
                probe.run(job.n, delivery).await?;
                Ok(write_effect(tx.begin().await?, job.n).await?)
            }
        }
    };
}
use round_trip;

/// An application on `broker`, with the subscriptions of `module` in place.
async fn builder(db: &Fixture, module: Module, probe: &Probe, broker: &impl Broker) -> Builder<Db> {
    let builder = db.builder(module, probe).transport(broker.transport().await);
    let Topology { subscriptions, .. } = builder.topology().unwrap();
    for subscription in &subscriptions {
        broker.create(subscription).await;
    }
    builder
}

/// Through failing runs, an outage, a restart and a resend of everything.
async fn takes_effect_once_and_in_order(module: Module, broker: &impl Broker) {
    let db = Fixture::new().await;
    let failed = Arc::new(Mutex::new(HashSet::new()));
    let probe = Probe::with(&failed, async |failed, call| {
        ensure!(call.n % 7 != 3 || !failed.lock().unwrap().insert(call.n), "once");
        Ok(())
    });
    let app = builder(&db, module, &probe, broker).await.start().await.unwrap();
    let app = app.with_metadata("tenant", "acme").unwrap();
    let jobs = |numbers: std::ops::Range<i64>| numbers.map(|n| keyed(n % 5, n));
    publish(&app, jobs(0..40)).await;
    probe.until_succeeded(10).await;

    broker.set_reachable(false);
    publish(&app, jobs(40..80)).await;
    eventually("a failed send", async || count(&app, Filter::failing()).await > 0).await;
    assert!(count(&app, Filter::completed().event_type("Parcel")).await <= 40);
    broker.set_reachable(true);
    probe.until_succeeded(50).await;
    app.shutdown().await.unwrap();

    let app = db.builder(module, &probe).transport(broker.transport().await).start().await.unwrap();
    eventually("all effects", async || db.effects().await.len() >= 80).await;
    drained(&app).await;
    assert_eq!(app.operations().replay(&Filter::all().event_type("Parcel")).await.unwrap(), 80);
    eventually("the duplicates", async || {
        app.subscriptions().values().any(|it| it.duplicates >= 80)
    })
    .await;
    app.shutdown().await.unwrap();

    let mut effects = db.effects().await;
    effects.sort_by_key(|n| n % 5);
    assert_eq!(effects, Vec::from_iter((0..5).flat_map(|key| (key..80).step_by(5))));
    assert!(
        probe.calls().iter().all(|call| call.delivery.metadata().get("tenant") == Some("acme"))
    );
}

impl Proxy {
    fn set_reachable(&self, reachable: bool) {
        if reachable { self.come_up() } else { self.go_down() }
    }
}

struct PubSub(Emulator, Proxy);

/// Only sends suffer the outage, because the emulator goes on feeding a stream that was cut. The
/// fake has the tests of that.
struct CutSender<T> {
    sender: T,
    direct: T,
}

#[async_trait]
impl<T: Transport> Transport for CutSender<T> {
    async fn prepare(&self, topology: &Topology) -> Result<(), BoxError> {
        self.direct.prepare(topology).await.and(self.sender.prepare(topology).await)
    }

    fn guarantees(&self) -> Guarantees {
        self.direct.guarantees()
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        self.sender.send(topic, messages).await
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        self.direct.subscribe(subscription).await
    }
}

impl Broker for PubSub {
    async fn transport(&self) -> impl Transport {
        let connect = async |address| self.0.transport(address).connect().await.unwrap();
        CutSender { sender: connect(&self.1.address).await, direct: connect(&self.0.host).await }
    }

    async fn create(&self, _: &Subscription) {}

    fn set_reachable(&self, reachable: bool) {
        self.1.set_reachable(reachable);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs the Pub/Sub emulator; run scripts/test"]
async fn the_transport_keeps_its_contract_on_the_pubsub_emulator() {
    let emulator = Emulator::new();
    let proxy = Proxy::to(&emulator.host).await;
    conformance::transport(&PubSub(emulator, proxy)).await;
}
