//! Subscribers and their inbox, on the local broker.

use modulith::transport::{Message, Transport};
use modulith::{LocalBroker, Module, SubscriptionCounts, externalized, permanent, subscriber};
use serde::{Deserialize, Serialize};

use super::prelude::*;

#[derive(Deserialize)]
pub struct Numbered {
    pub n: i64,
}

/// A message of the type `Parcel`, whose event id follows from `n`.
pub fn parcel(key: &str, n: i64) -> Message {
    let mut message = Message::new(format!(r#"{{"n":{n},"unknown":[]}}"#));
    message.key = Some(key.into()).filter(|key: &String| !key.is_empty());
    let id = uuid::Uuid::from_u128(n as u128).to_string();
    message.attributes.extend([("eventType".into(), "Parcel".into()), ("eventId".into(), id)]);
    message
}

pub fn with_attribute(mut message: Message, name: &str, value: &str) -> Message {
    message.attributes.insert(name.into(), value.into());
    message
}

pub fn counts(app: &Modulith<Db>) -> SubscriptionCounts {
    app.subscriptions()["parcels-sub"]
}

pub mod in_transaction {
    use super::*;
    selectable!();

    #[externalized("parcels::key")]
    #[derive(Serialize, Deserialize)]
    pub struct Parcel {
        pub key: String,
        pub n: i64,
    }

    #[subscriber("parcels-sub", topic = "parcels", event_type = "Parcel")]
    async fn ship(
        message: Numbered,
        tx: &mut Tx<Db>,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        write_effect(tx, message.n).await?;
        probe.run(message.n, delivery).await
    }
}

mod lazily {
    use super::*;
    selectable!();

    #[subscriber("lazy-sub", topic = "parcels")]
    async fn ship(
        message: Numbered,
        tx: &mut LazyTx<Db>,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        probe.run(message.n, delivery).await?;
        Ok(write_effect(tx.begin().await?, message.n).await?)
    }
}

mod by_business_key {
    use super::*;
    selectable!();

    #[derive(Deserialize)]
    struct Order {
        n: i64,
        order: Option<String>,
    }

    #[subscriber("orders-sub", topic = "parcels", event_type = "Parcel", dedupe = order, max_attempts = 3, dead_letter = "dead")]
    async fn ship(message: Order, probe: State<Probe>, delivery: Delivery) -> anyhow::Result<()> {
        probe.run(message.n, delivery).await
    }

    #[subscriber("orders-sub", topic = "parcels")]
    async fn other(
        message: Numbered,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        probe.run(-message.n, delivery).await
    }
}

mod in_batches {
    use super::*;
    use crate::support::probe::Call;
    selectable!();

    #[subscriber("batches-sub", topic = "parcels", concurrency = 1)]
    async fn ship(
        messages: Vec<Numbered>,
        tx: &mut Tx<Db>,
        probe: State<Probe>,
        deliveries: Vec<Delivery>,
    ) -> anyhow::Result<()> {
        for message in &messages {
            write_effect(tx, message.n).await?;
        }
        let call = |(message, delivery): (&Numbered, _)| Call {
            n: message.n,
            batch: messages.len(),
            delivery,
        };
        probe.run_all(messages.iter().zip(deliveries).map(call).collect()).await
    }
}

mod passing_on {
    use super::*;
    selectable!();

    #[externalized("shipped")]
    #[derive(Serialize, Deserialize)]
    struct Shipped(i64);

    #[externalized("parcels")]
    #[derive(Serialize, Deserialize)]
    pub struct Packed {
        pub n: i64,
    }

    #[subscriber("passing-sub", topic = "parcels")]
    async fn ship(message: Numbered, tx: &mut Tx<Db>) -> modulith::Result<()> {
        tx.publish(Shipped(message.n)).await
    }
}

async fn start(db: &Fixture, module: Module, probe: &Probe) -> (Modulith<Db>, Broker) {
    let broker = LocalBroker::new();
    (db.builder(module, probe).transport(broker.clone()).start().await.unwrap(), Broker(broker))
}

struct Broker(LocalBroker);

impl Broker {
    /// Whether the message was acknowledged.
    async fn offer(&self, message: Message) -> bool {
        in_time("an answer", self.0.send("parcels", vec![message])).await.is_ok()
    }
}

#[apply(scenario)]
async fn each_message_takes_effect_once_and_in_key_order_through_failures_and_resends() {
    let probe = Probe::new(async |call| {
        ensure!(call.n % 7 != 3 || call.delivery.attempt() > 2, "not yet");
        Ok(())
    });
    let db = Fixture::new().await;
    let (app, _) = start(&db, in_transaction::MODULE, &probe).await;
    publish(&app, (0..60).map(|n| in_transaction::Parcel { key: format!("key-{}", n % 4), n }))
        .await;
    drained(&app).await;
    assert_eq!(app.operations().replay(&Filter::completed()).await.unwrap(), 60);
    drained(&app).await;

    probe.assert_key_order();
    assert_eq!(db.sorted_effects().await, upto(60));
    assert_eq!((counts(&app).handled, counts(&app).duplicates, counts(&app).nacked), (60, 60, 18));
}

#[apply(scenario)]
async fn a_message_outlives_the_process_that_had_not_handled_it() {
    let db = Fixture::new().await;
    let refusing = Probe::new(async |_| bail!("not here"));
    let (app, broker) = start(&db, in_transaction::MODULE, &refusing).await;
    publish(&app, [in_transaction::Parcel { key: "a".into(), n: 1 }]).await;
    refusing.until_started(1).await;
    app.shutdown().await.unwrap();
    assert!(broker.0.messages("parcels").is_empty());

    let (app, _) = start(&db, in_transaction::MODULE, &Probe::default()).await;
    drained(&app).await;
    assert_eq!(db.effects().await, [1]);
}

#[apply(scenario)]
async fn two_instances_given_one_message_at_once_take_effect_once() {
    let both_run = std::sync::Arc::new(tokio::sync::Barrier::new(2));
    let probe = Probe::with(&both_run, async |both_run, _| {
        both_run.wait().await;
        Ok(())
    });
    let db = Fixture::new().await;
    let (first, second) =
        (start(&db, lazily::MODULE, &probe).await, start(&db, lazily::MODULE, &probe).await);
    for n in 0..10 {
        let taken = tokio::join!(first.1.offer(parcel("a", n)), second.1.offer(parcel("a", n)));
        // MongoDB fails the second writer before the first has committed, so that one must nack.
        let may_nack = <Db as modulith::Database>::NAME == "MongoDB" && taken.0 != taken.1;
        assert!(taken == (true, true) || may_nack && first.1.offer(parcel("a", n)).await);
    }
    assert_eq!((probe.succeeded().len(), db.effects().await), (20, upto(10)));
}

#[apply(scenario)]
async fn other_types_are_acknowledged_and_counted_but_a_message_without_one_is_kept() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (app, broker) = start(&db, in_transaction::MODULE, &probe).await;
    assert!(broker.offer(with_attribute(parcel("a", 1), "eventType", "Letter")).await);
    assert_eq!((counts(&app).ignored, count(&app, Filter::all()).await), (1, 0));

    assert!(broker.offer(Message::new(r#"{"n":2}"#)).await);
    let reason = rows(&app, Filter::abandoned()).await.remove(0).last_error.unwrap();
    assert!(reason.contains("it has no `eventType`"), "{reason}");
    assert!(probe.started().is_empty());
}

#[apply(scenario)]
async fn a_message_that_cannot_be_read_is_stored_intact_and_once_and_its_key_moves_on() {
    use base64::Engine;

    let (db, probe) = (Fixture::new().await, Probe::default());
    let (app, broker) = start(&db, in_transaction::MODULE, &probe).await;
    let bodies: [&[u8]; 4] = [b"{\"n\": \"card-4111\"}", b"nul \0 and \x10", b"\xff\xfe\x00", b""];
    for body in bodies.iter().chain(&bodies) {
        let mut message = with_attribute(parcel("a", 1), "modulith.body", "base64");
        message.body = body.to_vec();
        assert!(broker.offer(with_attribute(message, "tenant", "a\0b")).await);
    }
    let stored =
        rows(&app, Filter::abandoned().listener("subscription:parcels-sub").key("a")).await;
    let bytes = |row: &Publication| match row.metadata.get("modulith.body") {
        Some(_) => base64::engine::general_purpose::STANDARD.decode(&row.serialized_event).unwrap(),
        None => row.serialized_event.clone().into_bytes(),
    };
    assert_eq!(stored.iter().map(bytes).collect::<Vec<_>>(), bodies);
    assert_eq!(stored[0].metadata.get("tenant"), Some("a\0b"));
    assert!(stored[0].last_error.as_ref().unwrap().contains("card-4111"));
    assert!(!logs::has_line_with(&["card-4111"]));

    let mut with_bom = parcel("a", 2);
    with_bom.body.splice(0..0, "\u{feff}".bytes());
    assert!(broker.offer(with_bom).await);
    assert_eq!(db.effects().await, [2]);

    assert_eq!(app.operations().resubmit(&Filter::abandoned()).await.unwrap(), 4);
    until_count(&app, Filter::abandoned(), 4).await;
}

#[apply(scenario)]
async fn an_abandoned_message_is_handled_once_when_it_is_resubmitted() {
    let mended = Gate::default();
    let probe = Probe::with(&mended, async |mended, _| match mended.is_open() {
        true => Ok(()),
        false => Err(permanent("no such address").into()),
    });
    let db = Fixture::new().await;
    let (app, broker) = start(&db, in_transaction::MODULE, &probe).await;
    assert!(broker.offer(parcel("a", 1)).await && broker.offer(parcel("a", 2)).await);
    assert_eq!((db.effects().await, counts(&app).abandoned), (vec![], 2));

    mended.open();
    assert!(broker.offer(parcel("a", 2)).await);
    app.operations().resubmit(&Filter::abandoned()).await.unwrap();
    drained(&app).await;
    assert!(broker.offer(parcel("a", 1)).await);
    assert_eq!(db.effects().await, [2, 1]);
    assert_eq!(statuses(&app).await, [Status::Completed; 2]);
}

#[apply(scenario)]
async fn after_its_attempts_a_message_goes_to_the_dead_letter_topic() {
    let probe =
        Probe::new(
            async |call| {
                if call.delivery.attempt() == 2 { panic!("at two") } else { bail!("no stock") }
            },
        );
    let db = Fixture::new().await;
    let (app, broker) = start(&db, by_business_key::MODULE, &probe).await;
    let message = with_attribute(parcel("a", 1), "googclient_added", "by the broker");
    for acknowledged in [false, false, true] {
        assert_eq!(broker.offer(message.clone()).await, acknowledged);
    }
    let expected = with_attribute(parcel("a", 1), "deadLetterReason", "no stock");
    assert_eq!(
        broker.0.messages("dead"),
        [with_attribute(expected, "deadLetterSubscription", "orders-sub")]
    );
    // Nobody subscribes to it, so on this broker it would end with the process.
    assert_eq!(statuses(&app).await, [Status::Abandoned]);
}

#[apply(scenario)]
async fn a_business_key_tells_duplicates_and_each_subscriber_has_its_own_inbox() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (_app, broker) = start(&db, by_business_key::MODULE, &probe).await;
    for (n, order) in [
        (1, r#""x""#),
        (2, r#""x""#),
        (3, r#""X""#),
        (4, "null"),
        (4, "null"),
        (5, r#""""#),
        (6, r#""""#),
    ] {
        let mut message = parcel("", n);
        message.body = format!(r#"{{"n":{n},"order":{order}}}"#).into();
        assert!(broker.offer(message).await);
    }
    for event_type in ["Letter", "Letter", "Card"] {
        assert!(broker.offer(with_attribute(parcel("", 4), "eventType", event_type)).await);
    }
    assert_eq!(probe.succeeded(), [1, 3, 4, 5, 6, -4, -4]);
}

#[apply(scenario)]
async fn a_batch_loses_its_duplicates_and_is_split_down_to_the_message_at_fault() {
    let probe = Probe::new(
        async |call| if call.n == 13 { Err(permanent("unlucky").into()) } else { Ok(()) },
    );
    let db = Fixture::new().await;
    let (app, broker) = start(&db, in_batches::MODULE, &probe).await;
    let offers = (0..80).map(|n| broker.offer(parcel("", n / 2)));
    assert_eq!(futures_util::future::join_all(offers).await, [true; 80]);

    assert!(probe.calls().iter().any(|call| call.batch > 1));
    assert_eq!(db.sorted_effects().await, Vec::from_iter((0..40).filter(|&n| n != 13)));
    assert_eq!(count(&app, Filter::abandoned()).await, 1);
}

#[apply(scenario)]
async fn a_subscriber_passes_on_the_trace_and_what_a_modulith_sender_has_set() {
    const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let db = Fixture::new().await;
    let (app, broker) = start(&db, passing_on::MODULE, &Probe::default()).await;
    let foreign = ["__TypeId__", "MessageId", "ce-id", "googclient_x", "schemaVersion", "tenant"];
    for (n, names, expected) in [
        (0, None, &["eventId", "eventType", "traceparent"][..]),
        (
            1,
            Some(r#"["tenant"]"#),
            &["eventId", "eventType", "metadataNames", "tenant", "traceparent"],
        ),
        (2, Some("not a list"), &["eventId", "eventType", "traceparent"]),
    ] {
        let mut message = with_attribute(parcel("a", n), "traceparent", TRACE);
        message.attributes.extend(foreign.map(|name| (name.into(), "theirs".into())));
        message.attributes.extend(names.map(|names| ("metadataNames".into(), names.into())));
        assert!(broker.offer(message).await);
        idle(&app).await;
        let shipped = &broker.0.messages("shipped")[n as usize];
        let expected = [&["eventCausationId", "eventCorrelationId"], expected].concat();
        assert_eq!(Vec::from_iter(shipped.attributes.keys()), expected);
        assert_eq!(shipped.attribute("eventType"), Some("Shipped"));
        assert_ne!(shipped.attribute("eventId"), parcel("a", n).attribute("eventId"));
    }

    publish(&app.with_metadata("tenant", "acme").unwrap(), [passing_on::Packed { n: 3 }]).await;
    idle(&app).await;
    assert_eq!(broker.0.messages("shipped")[3].attribute("tenant"), Some("acme"));
}

#[apply(scenario)]
async fn a_paused_subscription_handles_nothing() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (app, broker) = start(&db, in_transaction::MODULE, &probe).await;
    app.operations().pause(&["subscription:parcels-sub"]).await.unwrap();
    assert!(!broker.offer(parcel("a", 1)).await);
    app.operations().resume(&["subscription:parcels-sub"]).await.unwrap();
    assert!(broker.offer(parcel("a", 1)).await);
    assert_eq!(Vec::from_iter(probe.calls().iter().map(|call| call.delivery.attempt())), [1]);
}

#[apply(scenario)]
async fn the_inbox_forgets_on_request_and_after_its_retention() {
    use modulith::Clock;

    let (db, clock, broker) = (Fixture::new().await, frozen_clock(), Broker(LocalBroker::new()));
    let builder = db.builder(in_transaction::MODULE, &Probe::default()).clock(clock.clone());
    let app = builder.transport(broker.0.clone()).start().await.unwrap();
    let offer_both =
        async || assert!(broker.offer(parcel("a", 1)).await && broker.offer(parcel("a", 2)).await);
    assert!(broker.offer(parcel("a", 1)).await);
    clock.advance(34 * 24 * HOUR);
    offer_both().await;
    assert_eq!(app.operations().forget_inbox("parcels-sub", clock.now()).await.unwrap(), 1);
    offer_both().await;
    assert_eq!(db.effects().await, [1, 2, 2]);

    clock.advance(25 * HOUR);
    eventually("the purge", async || Db::count(&db.pool, "modulith_inbox").await == 1).await;
    offer_both().await;
    assert_eq!(db.effects().await, [1, 2, 2, 1]);
    assert!(app.operations().forget_inbox("parcel-sub", clock.now()).await.is_err());
}

mod any_type {
    use super::*;
    selectable!();

    #[subscriber("any-sub", topic = "parcels", dedupe = n)]
    async fn hear(message: Numbered, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        write_effect(tx, message.n).await
    }
}

#[apply(scenario)]
async fn two_types_with_one_business_key_are_no_duplicates() {
    let db = Fixture::new().await;
    let (_app, broker) = start(&db, any_type::MODULE, &Probe::default()).await;
    for name in ["Placed", "Shipped", "Shipped"] {
        assert!(broker.offer(with_attribute(parcel("a", 7), "eventType", name)).await);
    }
    assert_eq!(db.effects().await, [7, 7]);
}
