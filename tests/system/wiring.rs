//! What `start` refuses, and how it says so.

use modulith::{Error, LocalBroker, Module, contract, event, externalized};
use serde::{Deserialize, Serialize};
use sqlx::SqlitePool;

use crate::sqlite::suite::prelude::*;

async fn builder(module: Module) -> modulith::Builder<Db> {
    Modulith::builder(SqlitePool::connect("sqlite::memory:").await.unwrap()).only_modules([module])
}

async fn mistakes(builder: modulith::Builder<Db>) -> Vec<String> {
    match builder.start().await {
        Err(Error::Wiring(mistakes)) => mistakes,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn assert_each_says(mistakes: &[String], expected: &[[&str; 2]]) {
    assert_eq!(mistakes.len(), expected.len(), "{mistakes:#?}");
    for parts in expected {
        assert!(
            mistakes.iter().any(|it| parts.iter().all(|part| it.contains(part))),
            "{parts:?} in {mistakes:#?}"
        );
    }
}

mod miswired {
    use super::*;
    selectable!();

    #[event(name = "Twin")]
    #[derive(Serialize, Deserialize)]
    struct One;

    #[event]
    #[derive(Serialize, Deserialize)]
    struct Twin;

    #[externalized("audit", requires_contract)]
    #[derive(Serialize, Deserialize)]
    pub struct Secret;

    #[module_listener(id = "same")]
    async fn first(_: One) {}

    #[module_listener(id = "same")]
    async fn second(_: Twin) {}

    #[module_listener(group = "torn", concurrency = 1)]
    async fn narrow(_: One, _: State<String>) {}

    #[module_listener(group = "torn", concurrency = 2)]
    async fn wide(_: Twin, _: &mut Tx<sqlx::Postgres>) {}
}

#[tokio::test]
async fn start_names_every_mistake_with_its_fix() {
    let mistakes =
        mistakes(builder(miswired::MODULE).await.concurrency(0).backoff(HOUR..ms(1)).lease(ms(1)))
            .await;
    let expected = [
        [
            "miswired::first` and `system::wiring::miswired::second` both have the listener id `same`",
            "give one another `id`",
        ],
        ["both have the event name `Twin`", "give one `name = "],
        ["miswired::narrow` takes `State<alloc::string::String>`", "call `.state(…)`"],
        [
            "miswired::wide` is written for PostgreSQL, and the pool is for SQLite",
            "`.only_modules(…)`",
        ],
        ["miswired::Secret` is externalized, and there is no transport", "LocalBroker::new()"],
        ["miswired::Secret` requires a contract", "use that_crate as _;"],
        ["the group `torn` sets `concurrency` to both 1 and 2", "set it on one handler"],
        ["`concurrency` is 0", "between 1 and"],
        ["`backoff` is", "the first delay"],
        ["`lease` is 1ms", "500ms"],
    ];
    assert_each_says(&mistakes, &expected);
}

mod orders {
    use super::*;
    selectable!();

    #[externalized("wired-orders::customer")]
    #[derive(Serialize, Deserialize)]
    pub struct Ordered {
        pub customer: String,
        pub margin: u8,
    }

    #[module_listener]
    async fn mail(_: Ordered, _: State<Probe>) {}
}

#[contract(from = orders::Ordered, version = "1")]
#[derive(Serialize)]
struct OrderedV1 {
    customer: String,
}

#[tokio::test]
async fn a_publisher_needs_no_state_or_transport_and_selecting_modules_keeps_the_contract() {
    let app = builder(orders::MODULE).await.role(Role::Publisher).start().await.unwrap();
    publish(&app, [orders::Ordered { customer: "ada".into(), margin: 40 }]).await;
    let stored: Vec<_> = rows(&app, Filter::all())
        .await
        .into_iter()
        .map(|row| (row.listener_id, row.serialized_event))
        .collect();
    let expected = [
        ("system::wiring::orders::mail", r#"{"customer":"ada","margin":40}"#),
        ("topic:wired-orders", r#"{"customer":"ada"}"#),
    ];
    assert_eq!(stored, expected.map(|(listener, event)| (listener.to_owned(), event.to_owned())));
    assert_eq!(
        app.registry().to_string(),
        "Ordered (key: customer)\n  -> listener system::wiring::orders::mail\n  -> topic wired-orders as OrderedV1\n"
    );
}

#[tokio::test]
async fn an_event_of_an_unselected_module_is_still_externalized_or_refused() {
    let broker = LocalBroker::new();
    let app = builder(plain::MODULE)
        .await
        .state(Probe::default())
        .transport(broker.clone())
        .start()
        .await
        .unwrap();
    publish(&app, [orders::Ordered { customer: "ada".into(), margin: 40 }]).await;
    idle(&app).await;
    assert_eq!(broker.messages("wired-orders")[0].body, br#"{"customer":"ada"}"#);

    let refusal = app.begin().await.unwrap().publish(miswired::Secret).await.unwrap_err();
    assert!(refusal.to_string().contains("requires a contract"), "{refusal}");
}

#[tokio::test]
async fn a_message_is_never_replayed_to_a_handler_nor_an_event_to_a_topic() {
    let broker = LocalBroker::new();
    let app = builder(orders::MODULE)
        .await
        .state(Probe::default())
        .transport(broker.clone())
        .start()
        .await
        .unwrap();
    publish(&app, [orders::Ordered { customer: "ada".into(), margin: 40 }]).await;
    idle(&app).await;
    let operations = app.operations();
    assert_eq!(
        operations
            .replay_to(&Filter::all().event_type("Ordered"), "topic:wired-orders")
            .await
            .unwrap(),
        0
    );
    assert_eq!(operations.replay(&Filter::all().listener("topic:wired-orders")).await.unwrap(), 1);
    idle(&app).await;
    let [sent, again] = &broker.messages("wired-orders")[..] else { panic!("two messages") };
    assert_eq!(sent, again);
}

mod bad_topic {
    use super::*;
    selectable!();

    #[externalized("9-lives")]
    #[derive(Serialize, Deserialize)]
    struct Cat;
}

#[tokio::test]
async fn a_topic_that_the_broker_can_never_accept_stops_the_start() {
    let nowhere = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let transport = modulith::pubsub::PubSub::builder("test")
        .emulator(nowhere.local_addr().unwrap().to_string());
    let mistakes =
        mistakes(builder(bad_topic::MODULE).await.transport(transport.connect().await.unwrap()))
            .await;
    assert_each_says(
        &mistakes,
        &[["\"9-lives\" cannot name a Pub/Sub topic", "starts with a letter"]],
    );
}

mod miswired_subscribers {
    use modulith::subscriber;
    selectable!();

    #[subscriber(
        "tangled",
        topic = "a-topic",
        event_type = "A",
        dead_letter = "a-topic",
        retention = "40d"
    )]
    async fn first(_: ()) {}

    #[subscriber("tangled", topic = "b-topic", event_type = "A")]
    async fn second(_: ()) {}

    #[subscriber("shared", topic = "a-topic", event_type = "A", id = "tangled/A")]
    async fn third(_: ()) {}
}

#[modulith::subscriber("shared", topic = "a-topic", event_type = "B")]
async fn left_out(_: ()) {}

#[tokio::test]
async fn subscribers_that_could_lose_or_repeat_messages_stop_the_start() {
    let mistakes = mistakes(builder(miswired_subscribers::MODULE).await).await.join("\n");
    for expected in [
        "third` shares the subscription `shared` with `system::wiring::left_out`",
        "the subscription `tangled` sets `topic` to both \"a-topic\" and \"b-topic\"",
        "set `inbox_retention` above that",
        "would send dead letters to its own topic",
        "second` both take the same messages of `tangled`",
        "first` both have the id `tangled/A`",
        "first` is a subscriber, and there is no transport",
    ] {
        assert!(mistakes.contains(expected), "no {expected:?} in:\n{mistakes}");
    }
}

mod racing {
    use super::*;
    selectable!();

    #[event(key = order)]
    #[derive(Serialize, Deserialize)]
    struct Booked {
        order: i64,
    }

    #[event(key = order)]
    #[derive(Serialize, Deserialize)]
    struct Withdrawn {
        order: i64,
    }

    #[event]
    #[derive(Serialize, Deserialize)]
    struct Amended;

    #[module_listener(group = "ledger", replaces = "invoice")]
    async fn charge(_: Booked) {}

    #[module_listener(id = "invoice", unordered)]
    async fn invoice(_: Booked) {}

    #[module_listener(group = "ledger")]
    async fn amend(_: Amended) {}

    #[module_listener]
    async fn refund(_: Withdrawn) {}
}

#[tokio::test]
async fn listeners_that_would_lose_a_keys_order_are_refused() {
    assert_each_says(
        &mistakes(builder(racing::MODULE).await).await,
        &[
            ["`Withdrawn` could overtake `Booked`", "the same `group`"],
            ["`Amended` has no key", "would overtake `Booked`"],
            ["`ledger` replaces `invoice`", "still exists"],
        ],
    );
}

#[tokio::test]
async fn a_config_cannot_undo_the_settings_before_it() {
    let builder = builder(plain::MODULE).await.role(Role::Publisher).config(Default::default());
    assert!(builder.start().await.unwrap_err().to_string().contains("call it first"));
}
