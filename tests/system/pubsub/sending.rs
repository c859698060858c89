//! From a commit to Google's Pub/Sub emulator.

use std::collections::BTreeMap;

use modulith::{contract, externalized, limits};
use serde::{Deserialize, Serialize};

use crate::support::emulator::{Emulator, Received};
use crate::support::proxy::{Action, Proxy, contains};

selectable!();

const TOPIC: &str = "order-events";

#[externalized("order-events::customer")]
#[derive(Serialize, Deserialize)]
struct Completed {
    customer: Option<String>,
    number: i64,
    note: String,
}

#[contract(from = Completed, version = "1")]
#[derive(Serialize)]
struct CompletedV1 {
    number: i64,
    note: String,
}

fn order(customer: i64, number: i64) -> Completed {
    Completed { customer: Some(format!("customer-{customer}")), number, note: "an order".into() }
}

fn numbers(messages: &[Received]) -> Vec<i64> {
    messages.iter().map(|message| message.json()["number"].as_i64().unwrap()).collect()
}

/// The main job, on one store.
macro_rules! ten_thousand_events {
    ($store:ident) => {{
        use crate::$store::suite::prelude::*;

        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let transport = emulator.transport(&emulator.host).connect().await.unwrap();
        let app = Modulith::builder(db.pool.clone())
            .only_modules([MODULE])
            .transport(transport)
            .start()
            .await
            .unwrap();
        emulator.subscribe(TOPIC).await;

        // Four publishers, each with its own 25 customers, and a rollback after every ten commits.
        let publisher = async |first: i64| {
            for number in 0..100 {
                for customer in first..first + 25 {
                    publish(&app, [order(customer, number)]).await;
                    if (customer + number) % 10 == 0 {
                        let mut undone = app.begin().await.unwrap();
                        let mut written = sqlx::Acquire::begin(undone.conn()).await.unwrap();
                        app.publish_in(&mut written, order(customer, -1)).await.unwrap();
                        written.commit().await.unwrap();
                        undone.publish(order(customer, -2)).await.unwrap();
                        undone.rollback().await.unwrap();
                    }
                }
            }
        };
        futures_util::future::join_all([0, 25, 50, 75].map(publisher)).await;
        drained(&app).await;

        let mut by_customer = BTreeMap::<_, Vec<_>>::new();
        for message in emulator.receive(TOPIC, 10_000).await {
            by_customer.entry(message.ordering_key.clone().unwrap()).or_default().push(message);
        }
        assert_eq!(by_customer.len(), 100);
        for (customer, messages) in by_customer {
            assert_eq!(numbers(&messages), upto(100), "{customer}");
        }
    }};
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the Pub/Sub emulator; run scripts/test"]
async fn ten_thousand_events_reach_the_pubsub_emulator_in_order_from_sqlite() {
    ten_thousand_events!(sqlite);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and the Pub/Sub emulator; run scripts/test"]
async fn ten_thousand_events_reach_the_pubsub_emulator_in_order_from_postgres() {
    ten_thousand_events!(postgres);
}

mod pubsub_emulator {
    use super::*;
    use crate::sqlite::suite::prelude::*;

    async fn start(db: &Fixture, transport: modulith::pubsub::Builder) -> Modulith<Db> {
        db.builder(MODULE, &Probe::default())
            .transport(transport.connect().await.unwrap())
            .start()
            .await
            .unwrap()
    }

    #[apply(emulated)]
    async fn a_message_has_the_contracts_body_the_key_and_the_attributes() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let app = start(&db, emulator.transport(&emulator.host)).await;
        emulator.subscribe(TOPIC).await;
        let mut tx = app.begin().await.unwrap();
        tx.set_metadata("tenant", "acme").unwrap();
        tx.publish(order(1, 5)).await.unwrap();
        tx.commit().await.unwrap();

        let [message] = &emulator.receive(TOPIC, 1).await[..] else { panic!("one message") };
        let event_id = rows(&app, Filter::all()).await[0].event_id.to_string();
        let attributes = [
            ("eventId", &*event_id),
            ("eventType", "CompletedV1"),
            ("metadataNames", r#"["tenant"]"#),
            ("schemaVersion", "1"),
            ("tenant", "acme"),
        ];
        assert_eq!(
            message.attributes,
            attributes.map(|(name, value)| (name.into(), value.into())).into()
        );
        assert_eq!(message.ordering_key.as_deref(), Some("customer-1"));
        assert_eq!(message.json(), serde_json::json!({ "number": 5, "note": "an order" }));
    }

    #[apply(emulated)]
    async fn the_largest_events_and_many_keyless_ones_fit_the_request_limits() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let app = start(&db, emulator.transport(&emulator.host)).await;
        let large =
            |number| Completed { note: "x".repeat(limits::EVENT_BYTES - 100), ..order(1, number) };
        publish(
            &app,
            (0..3)
                .map(large)
                .chain((0..3_000).map(|number| Completed { customer: None, ..order(0, number) })),
        )
        .await;
        drained(&app).await;
        assert_eq!(db.number("SELECT max(completion_attempts) FROM event_publication").await, 1);
    }

    #[apply(emulated)]
    async fn keys_leave_no_tasks_behind() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let app = start(&db, emulator.transport(&emulator.host)).await;
        publish(&app, (0..2_000).map(|customer| order(customer, 0))).await;
        drained(&app).await;
        let runtime = tokio::runtime::Handle::current();
        eventually("the tasks to end", async || runtime.metrics().num_alive_tasks() < 50).await;
    }

    #[apply(emulated)]
    async fn rows_wait_out_a_broker_that_is_down_from_the_start() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        emulator.create_topic(TOPIC).await;
        emulator.subscribe(TOPIC).await;
        let proxy = Proxy::to(&emulator.host).await;
        proxy.go_down();
        let app = start(&db, emulator.transport(&proxy.address)).await;
        publish(&app, (0..20).map(|number| order(1, number))).await;
        until_count(&app, Filter::failing(), 1).await;
        assert_eq!(count(&app, Filter::incomplete()).await, 20);

        proxy.come_up();
        drained(&app).await;
        assert_eq!(numbers(&emulator.receive(TOPIC, 20).await), upto(20));
    }

    #[apply(emulated)]
    async fn a_silent_broker_fails_the_row_within_seconds() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let proxy = Proxy::to(&emulator.host).await;
        let app = start(&db, emulator.transport(&proxy.address)).await;
        proxy.set_rule(|_| Action::GoSilent);
        publish(&app, [order(1, 0)]).await;
        until_count(&app, Filter::failing(), 1).await;

        // The silent connection stays open, as behind a firewall that has forgotten it.
        proxy.come_up();
        drained(&app).await;
    }

    #[apply(emulated)]
    async fn a_missing_topic_is_named_and_the_key_recovers_once_it_exists() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let app = start(&db, emulator.transport(&emulator.host).provision_emulator(false)).await;
        publish(&app, (0..5).map(|number| order(1, number))).await;
        until_count(&app, Filter::failing(), 1).await;
        let reason = rows(&app, Filter::failing()).await.remove(0).last_error.unwrap();
        assert!(reason.contains("topics/order-events` does not exist; create it"), "{reason}");

        // Paused only so that nothing is sent before the subscription exists.
        app.operations().pause(&["topic:order-events"]).await.unwrap();
        app.shutdown().await.unwrap();
        emulator.create_topic(TOPIC).await;
        emulator.subscribe(TOPIC).await;
        let app = start(&db, emulator.transport(&emulator.host).provision_emulator(false)).await;
        app.operations().resume(&["topic:order-events"]).await.unwrap();
        assert_eq!(numbers(&emulator.receive(TOPIC, 5).await), upto(5));

        emulator.delete_topic(TOPIC).await;
        publish(&app, [order(1, 5)]).await;
        until_count(&app, Filter::failing(), 1).await;
        emulator.create_topic(TOPIC).await;
        drained(&app).await;
    }

    #[apply(emulated)]
    async fn a_topic_that_vanishes_is_created_again() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let app = start(&db, emulator.transport(&emulator.host)).await;
        emulator.delete_topic(TOPIC).await;
        publish(&app, [order(1, 0)]).await;
        drained(&app).await;
        assert_eq!(rows(&app, Filter::all()).await[0].last_error, None);
    }

    #[apply(emulated)]
    async fn a_send_that_is_cut_off_is_repeated_with_the_same_event_id_and_in_order() {
        let (db, emulator) = (Fixture::new().await, Emulator::new());
        let proxy = Proxy::to(&emulator.host).await;
        let app = start(&db, emulator.transport(&proxy.address)).await;
        emulator.subscribe(TOPIC).await;
        proxy.set_rule(|piece| {
            if contains(piece, "an order") { Action::CutAnswer } else { Action::Forward }
        });
        publish(&app, (0..4).map(|number| order(1, number))).await;
        let mut messages = emulator.receive(TOPIC, 1).await;
        until_count(&app, Filter::failing(), 1).await;
        assert_eq!(count(&app, Filter::incomplete()).await, 4);

        proxy.come_up();
        drained(&app).await;
        messages.extend(emulator.receive(TOPIC, 4).await);
        let ids: Vec<_> =
            rows(&app, Filter::all()).await.iter().map(|row| row.event_id.to_string()).collect();
        let mut next = 0;
        for (message, number) in messages.iter().zip(numbers(&messages)) {
            assert!(number <= next && message.attributes["eventId"] == ids[number as usize]);
            next = next.max(number + 1);
        }
        assert!(next == 4 && messages.len() > 4);
    }
}
