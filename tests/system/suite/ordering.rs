//! Order by key, and that one key's trouble stays its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use modulith::transport::{Message, Transport, async_trait};
use modulith::{BoxError, LocalBroker};
use serde::{Deserialize, Serialize};

use super::prelude::*;

/// Fails the event numbered 0 until `mended` opens.
fn failing_at_zero(mended: &Gate) -> Probe {
    Probe::with(mended, async |mended, call| {
        ensure!(call.n != 0 || mended.is_open(), "broken");
        Ok(())
    })
}

#[apply(scenario)]
async fn a_failing_event_holds_up_its_own_key_only() {
    let (db, mended, clock) = (Fixture::new().await, Gate::default(), frozen_clock());
    let probe = failing_at_zero(&mended);
    let app = db.builder(plain::MODULE, &probe).clock(clock.clone()).start().await.unwrap();
    publish(&app, [keyed("a", 0), keyed("a", 1), keyed("b", 2)]).await;
    idle(&app).await;
    publish(&app, (3..1000).map(|n| keyed("a", n)).chain([keyed("b", 1000)])).await;
    idle(&app).await;
    assert_eq!(probe.succeeded(), [2, 1000]);

    mended.open();
    clock.advance(HOUR);
    idle(&app).await;
    assert_eq!(probe.succeeded_sorted(), upto(1001));
    probe.assert_key_order();
}

#[apply(scenario)]
async fn keys_run_side_by_side_up_to_the_concurrency() {
    let (db, running) =
        (Fixture::new().await, Arc::new((AtomicUsize::new(0), tokio::sync::Barrier::new(4))));
    let probe = Probe::with(&running, async |running, _| {
        ensure!(running.0.fetch_add(1, Ordering::SeqCst) < 4, "too many at once");
        running.1.wait().await;
        running.0.fetch_sub(1, Ordering::SeqCst);
        Ok(())
    });
    let app = db.builder(plain::MODULE, &probe).concurrency(4).start().await.unwrap();
    publish(&app, (0..40).map(|n| keyed(n, n))).await;
    idle(&app).await;
    assert_eq!((probe.started().len(), probe.succeeded().len()), (40, 40));
}

mod in_any_order {
    use super::*;
    selectable!();

    #[module_listener(unordered, concurrency = 1, backoff = "1h..1h")]
    async fn handle(job: Job, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(job.n, delivery).await
    }
}

#[apply(scenario)]
async fn an_unordered_listener_passes_a_failed_event() {
    let (db, probe) = (Fixture::new().await, failing_at_zero(&Gate::default()));
    let app = db.start(in_any_order::MODULE, &probe).await;
    publish(&app, (0..3).map(|n| keyed("k", n))).await;
    idle(&app).await;
    assert_eq!((probe.started().len(), probe.succeeded_sorted()), (3, vec![1, 2]));
}

mod grouped {
    use super::*;
    selectable!();

    #[modulith::externalized("orders::order")]
    #[derive(Serialize, Deserialize)]
    pub struct Placed {
        pub order: u32,
    }

    #[modulith::externalized("orders::order")]
    #[derive(Serialize, Deserialize)]
    pub struct Cancelled {
        pub order: u32,
    }

    #[module_listener(group = "billing", max_attempts = 1)]
    async fn charge(_: Placed, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(0, delivery).await
    }

    #[module_listener(group = "billing")]
    async fn refund(_: Cancelled, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(1, delivery).await
    }
}

/// Rejects any request with a `Placed` in it until `mended` opens.
struct Picky(LocalBroker, Gate);

#[async_trait]
impl Transport for Picky {
    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        if !self.1.is_open()
            && messages.iter().any(|message| message.attribute("eventType") == Some("Placed"))
        {
            return Err(modulith::permanent("rejected").into());
        }
        self.0.send(topic, messages).await
    }
}

#[apply(scenario)]
async fn two_types_with_one_key_share_an_order_in_a_group_and_on_a_topic() {
    let (db, mended, broker) = (Fixture::new().await, Gate::default(), LocalBroker::new());
    let probe = failing_at_zero(&mended);
    let app = db
        .builder(grouped::MODULE, &probe)
        .transport(Picky(broker.clone(), mended.clone()))
        .start()
        .await
        .unwrap();
    let mut tx = app.begin().await.unwrap();
    tx.publish(grouped::Placed { order: 1 }).await.unwrap();
    tx.publish(grouped::Cancelled { order: 1 }).await.unwrap();
    tx.commit().await.unwrap();
    idle(&app).await;
    assert_eq!((probe.started(), broker.messages("orders")), (vec![0], vec![]));

    mended.open();
    assert_eq!(app.operations().resubmit(&Filter::abandoned()).await.unwrap(), 2);
    idle(&app).await;
    let sent = broker.messages("orders");
    assert_eq!(
        sent.iter().map(|it| it.attribute("eventType").unwrap()).collect::<Vec<_>>(),
        ["Placed", "Cancelled"]
    );
    assert_eq!(probe.succeeded(), [0, 1]);
}

#[apply(scenario)]
async fn an_operator_elsewhere_moves_a_blocked_key_on_in_order() {
    let (db, mended) = (Fixture::new().await, Gate::default());
    let probe = failing_at_zero(&mended);
    let app = db.builder(plain::MODULE, &probe).max_attempts(1).start().await.unwrap();
    publish(&app, (0..300).flat_map(|n| [keyed("discarded", n), keyed("resubmitted", n)])).await;
    idle(&app).await;
    assert!(probe.succeeded().is_empty());

    let operations =
        Modulith::builder(Db::connect(&db.place.url, 1).await).operations().await.unwrap();
    assert_eq!(
        operations.discard(&Filter::abandoned().key("discarded"), "hopeless").await.unwrap(),
        1
    );
    probe.until_succeeded(299).await;
    mended.open();
    assert_eq!(operations.resubmit(&Filter::abandoned()).await.unwrap(), 1);
    probe.until_succeeded(599).await;
    probe.assert_key_order();
}

#[apply(scenario)]
async fn a_failed_batch_is_split_down_to_the_event_at_fault() {
    let (db, mended) = (Fixture::new().await, Gate::default());
    let probe = failing_at_zero(&mended);
    let app = db.builder(batched::MODULE, &probe).max_attempts(1).start().await.unwrap();
    publish(&app, (-100_i64..100).map(|n| keyed(n.rem_euclid(4), n))).await;
    idle(&app).await;

    let behind_the_fault = |n: &i64| *n >= 0 && n % 4 == 0;
    let expected: Vec<_> = (-100..100).filter(|n| !behind_the_fault(n)).collect();
    assert_eq!(db.sorted_effects().await, expected);
    assert_eq!(probe.calls().iter().map(|call| call.batch).max(), Some(50));
    let [at_fault] = &rows(&app, Filter::failing()).await[..] else {
        panic!("one row is at fault")
    };
    assert_eq!(
        (&*at_fault.serialized_event, at_fault.completion_attempts),
        (r#"{"key":"0","n":0}"#, 1)
    );

    mended.open();
    app.operations().resubmit(&Filter::failing()).await.unwrap();
    drained(&app).await;
    assert_eq!(db.effects().await.len(), 200);
    probe.assert_key_order();
}
