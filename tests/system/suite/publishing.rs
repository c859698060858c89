//! What reaches the store, and what is refused.

use modulith::{BoxError, Error, Serializer, limits};
use serde::{Deserialize, Serialize};

use super::prelude::*;

#[apply(scenario)]
async fn a_commit_delivers_and_a_rollback_does_not() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    for n in 0..3 {
        let mut tx = app.begin().await.unwrap();
        write_effect(&mut tx, n).await.unwrap();
        tx.publish(job(n)).await.unwrap();
        match n {
            0 => tx.rollback().await.unwrap(),
            1 => drop(tx),
            _ => tx.commit().await.unwrap(),
        }
    }
    idle(&app).await;
    assert_eq!((probe.started(), db.effects().await), (vec![2], vec![2]));
    assert_eq!(statuses(&app).await, [Status::Completed]);
}

#[apply(scenario)]
async fn a_commit_wakes_delivery_without_a_poll() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.builder(plain::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
    for n in 0..20 {
        publish(&app, [job(n)]).await;
        probe.until_succeeded(n as usize + 1).await;
    }
}

#[apply(scenario)]
async fn every_listener_gets_a_row_with_the_same_event_id() {
    let (db, probe, clock) = (Fixture::new().await, Probe::default(), frozen_clock());
    let app = db
        .builder(plain::MODULE, &probe)
        .only_modules([transactional::MODULE])
        .clock(clock.clone())
        .start()
        .await
        .unwrap();
    publish(&app, [keyed("k", 7)]).await;
    idle(&app).await;

    let (rows, now) = (rows(&app, Filter::all()).await, modulith::Clock::now(&clock));
    assert_eq!(
        rows.iter().map(|row| &*row.listener_id).collect::<Vec<_>>(),
        ["plain", "transactional"]
    );
    for (row, call) in rows.iter().zip(probe.calls()) {
        assert_eq!((row.event_id, row.event_id.get_version_num()), (call.delivery.event_id(), 7));
        assert_eq!((&*row.event_type, &*row.serialized_event), ("Job", r#"{"key":"k","n":7}"#));
        assert_eq!(
            (row.publication_date, row.completion_date, row.completion_attempts),
            (now, Some(now), 1)
        );
        assert_eq!(
            (call.delivery.key(), call.delivery.attempt(), call.delivery.published_at()),
            (Some("k"), 1, now)
        );
    }
}

#[apply(scenario)]
async fn publish_order_holds_when_the_raw_transaction_is_lent_out() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    let mut tx = app.begin().await.unwrap();
    for n in [0, 2] {
        tx.publish(keyed("k", n)).await.unwrap();
        app.publish_in(tx.raw(), keyed("k", n + 1)).await.unwrap();
    }
    let mut moved = Box::new(tx);
    moved.publish(keyed("k", 4)).await.unwrap();
    moved.commit().await.unwrap();
    idle(&app).await;
    assert_eq!(probe.started(), upto(5));
}

#[apply(scenario)]
async fn ten_thousand_events_in_one_transaction_keep_their_order() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, (0..10_003).map(|n| keyed("k", n))).await;
    idle(&app).await;
    assert_eq!(probe.started(), upto(10_003));
}

#[apply(scenario)]
async fn a_delayed_event_waits_for_the_clock_and_holds_up_no_key() {
    let (db, probe, clock) = (Fixture::new().await, Probe::default(), frozen_clock());
    let app = db.builder(plain::MODULE, &probe).clock(clock.clone()).start().await.unwrap();
    let mut tx = app.begin().await.unwrap();
    tx.publish_after(HOUR, keyed("k", 0)).await.unwrap();
    tx.publish_after(Duration::MAX, keyed("k", -1)).await.unwrap();
    tx.publish(keyed("k", 1)).await.unwrap();
    tx.commit().await.unwrap();

    clock.advance(HOUR - ms(1));
    idle(&app).await;
    assert_eq!((probe.started(), count(&app, Filter::stale()).await), (vec![1], 0));
    clock.advance(ms(1));
    idle(&app).await;
    assert_eq!(probe.started(), [1, 0]);
}

#[apply(scenario)]
async fn a_short_delay_needs_no_poll() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.builder(plain::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
    let (mut tx, began) = (app.begin().await.unwrap(), SystemTime::now());
    tx.publish_after(ms(300), job(0)).await.unwrap();
    tx.commit().await.unwrap();
    probe.until_succeeded(1).await;
    assert!(began.elapsed().unwrap() >= ms(300));
}

#[modulith::event(key = key)]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Parcel {
    key: String,
    text: String,
    weight: Option<f64>,
    inner: Option<Box<Parcel>>,
}

#[modulith::event]
#[derive(Serialize, Deserialize)]
struct OneWay {
    #[serde(skip_serializing)]
    _secret: u8,
}

mod parcels {
    use super::*;
    selectable!();

    pub type Seen = tokio::sync::mpsc::UnboundedSender<Parcel>;

    #[module_listener(condition = |parcel| parcel.text != "unwanted")]
    async fn open(parcel: Parcel, seen: State<Seen>) {
        seen.send(parcel).unwrap();
    }
}

async fn start_parcels(
    db: &Fixture,
) -> (Modulith<Db>, tokio::sync::mpsc::UnboundedReceiver<Parcel>) {
    let (seen, parcels) = tokio::sync::mpsc::unbounded_channel::<Parcel>();
    (db.builder(parcels::MODULE, &Probe::default()).state(seen).start().await.unwrap(), parcels)
}

fn nested(depth: usize) -> Parcel {
    (1..depth).fold(Parcel::default(), |inner, _| Parcel {
        inner: Some(Box::new(inner)),
        ..Parcel::default()
    })
}

fn of_size(bytes: usize) -> Parcel {
    let empty = serde_json::to_string(&Parcel::default()).unwrap().len();
    Parcel { text: "x".repeat(bytes - empty), ..Parcel::default() }
}

#[apply(scenario)]
async fn what_is_past_a_limit_or_unreadable_is_refused_and_the_transaction_goes_on() {
    let db = Fixture::new().await;
    let (app, mut parcels) = start_parcels(&db).await;
    let with_key = |bytes| Parcel { key: "\0".repeat(bytes), ..Parcel::default() };
    let mut tx = app.begin().await.unwrap();
    for (parcel, cause) in [
        (of_size(limits::EVENT_BYTES + 1), "the limit is 8388608"),
        (with_key(limits::KEY_BYTES + 1), "its key has 1025 bytes"),
        (nested(limits::NESTING_DEPTH + 1), "more than 100 levels"),
        (Parcel { weight: Some(f64::NAN), ..Parcel::default() }, "NaN"),
    ] {
        let refusal = tx.publish(parcel).await.unwrap_err();
        assert!(
            matches!(&refusal, Error::Refused(why) if why.contains("`Parcel`") && why.contains(cause)),
            "{refusal}"
        );
    }
    assert!(
        tx.publish(OneWay { _secret: 1 })
            .await
            .unwrap_err()
            .to_string()
            .contains("cannot be read back")
    );

    let at_the_limits =
        [of_size(limits::EVENT_BYTES), nested(limits::NESTING_DEPTH), with_key(limits::KEY_BYTES)];
    for parcel in at_the_limits.clone() {
        tx.publish(parcel).await.unwrap();
    }
    tx.commit().await.unwrap();
    for _ in 0..3 {
        assert!(at_the_limits.contains(&in_time("a parcel", parcels.recv()).await.unwrap()));
    }
}

#[apply(scenario)]
async fn floats_come_back_exactly_and_a_false_condition_writes_no_row() {
    let db = Fixture::new().await;
    let (app, mut parcels) = start_parcels(&db).await;
    let mut random = fastrand::Rng::with_seed(3);
    let sent: Vec<_> = (0..200)
        .map(|_| Parcel { weight: Some(random.f64() * 1e-7), ..Parcel::default() })
        .collect();
    publish(
        &app,
        [Parcel { text: "unwanted".into(), ..Parcel::default() }].into_iter().chain(sent.clone()),
    )
    .await;
    for parcel in sent {
        assert_eq!(in_time("a parcel", parcels.recv()).await, Some(parcel));
    }
    assert_eq!(count(&app, Filter::all()).await, 200);
}

#[apply(scenario)]
async fn any_text_in_a_key_payload_metadata_or_error_stays_intact() {
    let texts = [
        "",
        " ",
        "a\0b",
        "\u{10}0\0",
        "'); DROP TABLE effects; --",
        "\"\\u0000\\",
        "💶\r\n\u{feff}",
        "$1 ? {x}",
        "A",
        "a",
    ];
    let (db, mended) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&mended, async |mended, call| {
        ensure!(
            mended.is_open(),
            modulith::permanent(format!("<{}>", call.delivery.key().unwrap()))
        );
        Ok(())
    });
    let app = db.start(plain::MODULE, &probe).await;
    for text in texts {
        let mut tx = app.begin().await.unwrap();
        tx.set_metadata("note", text).unwrap();
        tx.publish(keyed(text, 0)).await.unwrap();
        tx.publish(keyed(text, 1)).await.unwrap();
        tx.commit().await.unwrap();
    }
    idle(&app).await;

    for text in texts {
        let [head, parked] = &rows(&app, Filter::all().key(text)).await[..] else {
            panic!("{text:?}")
        };
        assert_eq!(
            (head.ordering_key.as_deref(), head.metadata.get("note")),
            (Some(text), Some(text))
        );
        assert_eq!(serde_json::from_str::<Job>(&head.serialized_event).unwrap(), keyed(text, 0));
        assert_eq!((head.last_error.clone(), parked.parked), (Some(format!("<{text}>")), true));
    }
    mended.open();
    app.operations().resubmit(&Filter::all()).await.unwrap();
    drained(&app).await;
    probe.assert_key_order();
}

#[apply(scenario)]
async fn metadata_past_a_limit_or_with_a_reserved_name_is_refused() {
    let db = Fixture::new().await;
    let mut tx = db.publisher(plain::MODULE).await.begin().await.unwrap();
    let long = |bytes: usize| "x".repeat(bytes + 1);
    for name in ["", "eventId", "Googly", &long(limits::METADATA_NAME_BYTES)] {
        assert!(matches!(tx.set_metadata(name, ""), Err(Error::Refused(_))), "{name}");
    }
    assert!(tx.set_metadata("big", long(limits::METADATA_VALUE_BYTES)).is_err());
    let accepted = (0..100).filter(|n| tx.set_metadata(n.to_string(), "").is_ok()).count();
    assert_eq!(accepted, limits::METADATA_ENTRIES);
    tx.commit().await.unwrap();
}

struct Backwards;

impl Serializer for Backwards {
    fn serialize(&self, _: &str, json: String) -> Result<String, BoxError> {
        Ok(json.chars().rev().chain(['\0']).collect())
    }

    fn deserialize(&self, _: &str, stored: &str) -> Result<String, BoxError> {
        Ok(stored.strip_suffix('\0').ok_or("cut short")?.chars().rev().collect())
    }
}

#[apply(scenario)]
async fn a_serializer_decides_the_stored_text() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.builder(plain::MODULE, &probe).serializer(Backwards).start().await.unwrap();
    publish(&app, [job(12)]).await;
    idle(&app).await;
    assert_eq!(probe.succeeded(), [12]);
    assert_eq!(rows(&app, Filter::all()).await[0].serialized_event, "}21:\"n\",llun:\"yek\"{\0");
}
