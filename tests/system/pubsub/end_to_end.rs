//! From a commit through the emulator to a subscriber's transaction.

use modulith::pubsub::{PubSub, Push, Seek};
use modulith::transport::{Message, Transport};
use serde_json::json;
use tokio::sync::mpsc::unbounded_channel;

use crate::contracts::avro;
use crate::sqlite::suite::prelude::*;
use crate::sqlite::suite::subscribers::{Numbered, counts, in_transaction, parcel, with_attribute};
use crate::support::emulator::Emulator;

/// A transport that is pushed to, as `adjust` says, or else pulls.
async fn transport(emulator: &Emulator, push: Option<fn(Push) -> Push>) -> PubSub {
    let builder = emulator.transport(&emulator.host);
    let Some(adjust) = push else { return builder.connect().await.unwrap() };
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let push = adjust(Push::for_emulator(format!("http://{}", socket.local_addr().unwrap())));
    let pubsub = builder.push(push).connect().await.unwrap();
    tokio::spawn(axum::serve(socket, pubsub.router().unwrap()).into_future());
    pubsub
}

const WRAPPED: Option<fn(Push) -> Push> = Some(|push| push);
const UNWRAPPED: Option<fn(Push) -> Push> = Some(|push| push.unwrapped([]));

/// Every message is sent twice, and every 37th fails once.
macro_rules! once_and_in_order {
    ($name:ident, $store:ident, $push:expr, $orders:literal) => {
        #[apply(emulated)]
        async fn $name() {
            use crate::$store::suite::prelude::*;
            use crate::$store::suite::subscribers::counts;
            use crate::$store::suite::subscribers::in_transaction::{MODULE, Parcel};

            let probe = Probe::new(async |call| {
                ensure!(call.n % 37 != 5 || call.delivery.attempt() > 1, "not yet");
                Ok(())
            });
            let (db, emulator) = (Fixture::new().await, Emulator::new());
            let app = db
                .builder(MODULE, &probe)
                .transport(transport(&emulator, $push).await)
                .start()
                .await
                .unwrap();
            for first in (0..$orders).step_by(20) {
                publish(
                    &app,
                    (first..first + 20).map(|n| Parcel { key: format!("customer-{}", n % 10), n }),
                )
                .await;
            }
            drained(&app).await;
            assert_eq!(app.operations().replay(&Filter::completed()).await.unwrap(), $orders);
            eventually("every resend", async || counts(&app).duplicates >= $orders).await;

            let shipped = db.effects().await;
            for customer in 0..10 {
                let theirs = Vec::from_iter(shipped.iter().copied().filter(|n| n % 10 == customer));
                assert_eq!(theirs, Vec::from_iter((customer..$orders).step_by(10)));
            }
            app.shutdown().await.unwrap();
        }
    };
}

mod replayable {
    use super::*;
    selectable!();

    #[modulith::subscriber("replayable", topic = "parcels", unordered, retain_acked, exactly_once)]
    async fn record(message: Numbered, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        write_effect(tx, message.n).await
    }
}

/// Knows no contract, as a consumer in another program would not.
mod stranger {
    use super::*;
    selectable!();

    #[modulith::subscriber("stranger", topic = "invoices")]
    async fn hear(message: serde_json::Value, heard: State<avro::Heard>) {
        heard.send((0, message)).unwrap();
    }
}

mod pubsub_emulator {
    use super::*;

    once_and_in_order!(by_pull_each_order_ships_once_and_in_order, sqlite, None, 1000);
    once_and_in_order!(
        by_pull_each_order_ships_once_and_in_order_on_postgres,
        postgres,
        None,
        1000
    );
    once_and_in_order!(
        by_push_each_order_ships_once_and_in_order_on_postgres,
        postgres,
        WRAPPED,
        100
    );
    once_and_in_order!(
        by_unwrapped_push_each_order_ships_once_and_in_order,
        sqlite,
        UNWRAPPED,
        100
    );

    #[apply(emulated)]
    async fn topics_with_a_schema_accept_every_encoding_and_subscribers_read_it() {
        // The emulator damages a binary body that it pushes unwrapped.
        for push in [None, WRAPPED] {
            let (db, emulator, (sender, heard)) =
                (Fixture::new().await, Emulator::new(), unbounded_channel());
            let pubsub = transport(&emulator, push).await;
            let app = db
                .builder(avro::MODULE, &Probe::default())
                .state::<avro::Heard>(sender)
                .transport(pubsub.clone());
            let app = app.start().await.unwrap();
            for topic in avro::TOPICS {
                assert!(
                    pubsub.send(topic, vec![Message::new("{}")]).await.is_err(),
                    "{topic} has no schema"
                );
            }
            publish(&app, [avro::invoice()]).await;
            avro::assert_all_hear_it(heard).await;
        }
    }

    #[apply(emulated)]
    async fn a_subscriber_reads_avro_with_the_revision_that_it_was_written_with() {
        let (db, emulator, (sender, mut heard)) =
            (Fixture::new().await, Emulator::new(), unbounded_channel());
        let pubsub = transport(&emulator, None).await;
        let mut topology = crate::contracts::topology(avro::MODULE);
        let revisions = [["net", "tax"], ["tax", "net"]].map(|names| {
            let fields = names.map(|name| json!({ "name": name, "type": "long" }));
            json!({ "type": "record", "name": "R", "fields": fields }).to_string()
        });
        for revision in &revisions {
            topology.topics[0].messages[0].avro.as_mut().unwrap().definition =
                revision.as_str().into();
            _ = pubsub.provision(&topology).await.unwrap();
        }
        let app = db
            .builder(stranger::MODULE, &Probe::default())
            .state::<avro::Heard>(sender)
            .transport(pubsub.clone());
        let app = app.start().await.unwrap();

        let written_with = |fingerprint: &str| {
            with_attribute(Message::new([0x81, 0x01, 0x02]), "avroFingerprint", fingerprint)
        };
        for (revision, expected) in
            revisions.iter().zip([json!({ "net": -65, "tax": 1 }), json!({ "tax": -65, "net": 1 })])
        {
            let fingerprint = apache_avro::Schema::parse_str(revision)
                .unwrap()
                .fingerprint::<apache_avro::rabin::Rabin>();
            pubsub.send("invoices", vec![written_with(&fingerprint.to_string())]).await.unwrap();
            assert_eq!(in_time("the message", heard.recv()).await.unwrap().1, expected);
        }
        pubsub.send("invoices", vec![Message::new([2, 2]), written_with("unknown")]).await.unwrap();
        assert_eq!(
            in_time("the message", heard.recv()).await.unwrap().1,
            json!({ "net": 1, "tax": 1 })
        );
        until_count(&app, Filter::abandoned(), 1).await;
    }

    #[apply(emulated)]
    async fn a_message_that_the_topic_rejects_does_not_take_its_batch_with_it() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let pubsub = transport(&emulator, None).await;
        let mut topology = crate::contracts::topology(avro::MODULE);
        topology.topics[0].name = "numbers".into();
        let schema = r#"{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}"#;
        topology.topics[0].messages[0].avro = Some(modulith::transport::AvroSchema::new(
            schema,
            modulith::transport::AvroEncoding::Json,
        ));
        _ = pubsub.provision(&topology).await.unwrap();
        emulator.subscribe("numbers").await;

        let route = modulith::Route::new("numbers", "Number", |&n: &i64| match n {
            33 => json!({ "n": "thirty-three" }),
            n => json!({ "n": n }),
        });
        let app = db
            .builder(replayable::MODULE, &Probe::default())
            .route(route)
            .transport(pubsub)
            .start()
            .await
            .unwrap();
        let mut tx = app.begin().await.unwrap();
        for n in upto(100) {
            tx.externalize(&n).await.unwrap();
        }
        tx.commit().await.unwrap();
        until_count(&app, Filter::completed(), 99).await;
        until_count(&app, Filter::abandoned(), 1).await;
        assert!(rows(&app, Filter::abandoned()).await[0].serialized_event.contains("thirty-three"));
        assert_eq!(emulator.receive("numbers", 99).await.len(), 99);
    }

    #[apply(emulated)]
    async fn a_seek_to_a_time_is_skipped_by_the_inbox_unless_that_forgets() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let pubsub = transport(&emulator, None).await;
        let app = db
            .builder(replayable::MODULE, &Probe::default())
            .transport(pubsub.clone())
            .start()
            .await
            .unwrap();
        let (began, taken) = (SystemTime::now() - HOUR, || app.subscriptions()["replayable"]);
        pubsub.send("parcels", (0..3).map(|n| parcel("", n)).collect()).await.unwrap();
        eventually("the messages", async || taken().handled == 3).await;

        // An ack that is still on its way would undo a seek, so seek until one takes.
        eventually("the duplicates", async || {
            pubsub.seek("replayable", Seek::Time(began)).await.unwrap();
            taken().duplicates >= 3
        })
        .await;
        assert_eq!(app.operations().forget_inbox("replayable", began).await.unwrap(), 3);
        eventually("the replay", async || {
            pubsub.seek("replayable", Seek::Time(began)).await.unwrap();
            taken().handled == 6
        })
        .await;
        assert_eq!(db.sorted_effects().await, [0, 0, 1, 1, 2, 2]);
    }

    #[apply(emulated)]
    async fn a_seek_to_a_snapshot_brings_back_what_came_after_it() {
        let (db, emulator, probe) = (Fixture::new().await, Emulator::new(), Probe::default());
        let pubsub = transport(&emulator, None).await;
        let app = db
            .builder(in_transaction::MODULE, &probe)
            .transport(pubsub.clone())
            .start()
            .await
            .unwrap();
        pubsub.snapshot("parcels-sub", "before").await.unwrap();
        pubsub.send("parcels", (0..3).map(|n| parcel("a", n)).collect()).await.unwrap();
        eventually("the messages", async || counts(&app).handled == 3).await;

        app.operations().forget_inbox("parcels-sub", SystemTime::UNIX_EPOCH).await.unwrap();
        eventually("the replay", async || {
            pubsub.seek("parcels-sub", Seek::Snapshot("before".into())).await.unwrap();
            counts(&app).handled == 6
        })
        .await;
        assert_eq!(db.effects().await, [0, 1, 2, 0, 1, 2]);
    }
}
