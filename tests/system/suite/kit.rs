//! The test kit.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use modulith::testing::{Setup, TestApp};
use modulith::time::DayPassed;
use serde::{Deserialize, Serialize};

use super::prelude::*;

#[modulith::externalized("kit-receipts::n")]
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Receipt {
    n: i64,
}

mod till {
    use super::*;
    selectable!();

    #[module_listener(id = "till", backoff = "1m..1h")]
    async fn ring_up(job: Job, tx: &mut Tx<Db>, delivery: Delivery) -> anyhow::Result<()> {
        tx.publish(Receipt { n: job.n }).await?;
        ensure!(job.n >= 0 || delivery.attempt() > 1, "the drawer is stuck");
        Ok(())
    }

    #[module_listener(id = "till.close")]
    async fn close(_: DayPassed) {}

    #[modulith::subscriber("kit-web", topic = "kit-web-orders", event_type = "Ordered")]
    async fn from_the_web(n: i64, tx: &mut Tx<Db>) -> modulith::Result<()> {
        tx.publish(job(n)).await
    }
}

fn till() -> Setup<Db> {
    TestApp::<Db>::module(till::MODULE).on(Db::server()).deadline(crate::support::DEADLINE)
}

async fn panic_of(test: impl Future) -> String {
    let panic = AssertUnwindSafe(test).catch_unwind().await.err().expect("it did not fail");
    *panic.downcast().unwrap()
}

#[apply(scenario)]
async fn tests_side_by_side_see_only_their_own_events() {
    let test = async |n| {
        let app = till().start().await;
        assert_eq!(app.publish(job(n)).await.event::<Receipt>().await, Receipt { n });
        assert_eq!(app.published::<Job>().await.assert_one(), job(n));
        app.published::<Receipt>().await.matching(|it| it.n != n).assert_none();
        assert_eq!(count(&app, Filter::all()).await, 2, "the kit's own rows are apart");
        app.assert_no_failures().await;
    };
    tokio::join!(test(1), test(2), test(3));
}

#[apply(scenario)]
async fn only_what_is_committed_counts_as_published_even_if_nobody_listens() {
    let app = TestApp::<Db>::module(plain::MODULE)
        .on(Db::server())
        .state(Probe::default())
        .configure(|it| it.externalize(modulith::Externalize::Off));
    let app = app.start().await;
    for (n, commits) in [(1, true), (2, false)] {
        let mut tx = app.begin().await.unwrap();
        tx.publish(Receipt { n }).await.unwrap();
        app.publish_in(tx.raw(), Receipt { n: 10 * n }).await.unwrap();
        (if commits { tx.commit().await } else { tx.rollback().await }).unwrap();
    }
    assert_eq!(
        app.published::<Receipt>().await.assert_any(),
        [Receipt { n: 1 }, Receipt { n: 10 }]
    );
}

#[apply(scenario)]
async fn a_scenario_waits_for_what_follows_from_its_own_stimulus() {
    let app = till().start().await;
    app.publish(job(1)).await.event::<Receipt>().await;
    let scenario = app.call(async |app| {
        publish(app, (2..5).map(|n| keyed("a", n))).await;
        anyhow::Ok("three")
    });
    let scenario = scenario.await;
    assert_eq!(scenario.event_matching(|it: &Receipt| it.n > 2).await.n, 3);
    assert_eq!([scenario.event::<Receipt>().await.n, scenario.event::<Receipt>().await.n], [2, 4]);
    scenario.until(async || count(&app, Filter::incomplete()).await == 0).await;
    assert_eq!(
        scenario.state(async || rows(&app, Filter::all()).await.pop()).await.status,
        Status::Completed
    );
    assert_eq!(scenario.output, "three");

    assert_eq!(app.receive("kit-web-orders", "Ordered", 9).await.event::<Receipt>().await.n, 9);
}

#[apply(scenario)]
async fn the_clock_fires_retries_delayed_events_and_time_events() {
    let app =
        till().expect_failures().starting_at(SystemTime::UNIX_EPOCH + 24_000 * HOUR).start().await;
    let mut tx = app.begin().await.unwrap();
    tx.publish(job(-1)).await.unwrap();
    tx.publish_after(HOUR, job(2)).await.unwrap();
    tx.commit().await.unwrap();
    app.advance(Duration::from_secs(59)).await;
    app.published::<Receipt>().await.assert_none();
    assert_eq!(app.advance(Duration::from_secs(1)).await.event::<Receipt>().await.n, -1);
    assert_eq!(app.advance(48 * HOUR).await.event::<Receipt>().await.n, 2);
    app.published::<DayPassed>().await.assert_count(2);
}

#[apply(scenario)]
async fn the_broker_fails_on_demand_and_shows_the_wire() {
    let app = till().start().await;
    app.fail_next_sends(2);
    app.publish(job(7)).await;
    for _ in 0..2 {
        assert!(app.sent("kit-receipts").await.is_empty());
        app.advance(HOUR).await;
    }
    let [message] = &app.sent("kit-receipts").await[..] else { panic!("expected one message") };
    assert_eq!((&message.body[..], message.key.as_deref()), (&br#"{"n":7}"#[..], Some("7")));
    assert_eq!(message.attribute("eventType"), Some("Receipt"));
}

#[apply(scenario)]
async fn a_failed_assertion_tells_what_was_published_and_what_failed() {
    let app = till().expect_failures().start().await;
    app.publish(keyed("a", -1)).await;
    let scenario = app.publish(keyed("a", 2)).await.within(ms(20));
    app.settle().await;
    let story = "
Published:
  Job {\"key\":\"a\",\"n\":-1}
  Job {\"key\":\"a\",\"n\":2}

Dropped with a transaction that was not committed:
  Receipt

Failed:
  till on Job, due once the clock has advanced by 1m: the drawer is stuck

Waiting:
  till on Job, behind an earlier event of its key
";
    for (message, expected) in [
        (panic_of(scenario.event::<Receipt>()).await, "waited 20ms in vain for a `Receipt`"),
        (
            panic_of(app.assert_no_failures()).await,
            "expected no listener to have failed; if the test means one to, call `expect_failures()` on its setup",
        ),
        (
            panic_of(async { app.published::<Job>().await.matching(|it| it.n > 5).assert_one() })
                .await,
            "expected 1 `Job`, and found 0 matching, of 2",
        ),
        (
            panic_of(app.receive("kit-slip", "Ordered", 1)).await,
            "the scenario's call failed: \"no selected module subscribes to the topic `kit-slip`\"",
        ),
    ] {
        assert_eq!(message, format!("{expected}\n{story}"));
    }
    let unlisted = panic_of(till().with_dependencies().start()).await;
    assert!(unlisted.contains("lists no dependencies"), "{unlisted}");
}

#[apply(scenario)]
async fn a_slip_or_a_failing_listener_fails_a_test_that_would_otherwise_pass() {
    let app = till().start().await;
    let slip = panic_of(app.sent("kit-receits")).await;
    assert!(slip.ends_with("did you mean `kit-receipts`?"), "{slip}");
    let slip = panic_of(app.receive("kit-web-orders", "Orderd", 1)).await;
    assert!(slip.contains("no subscriber of `kit-web-orders` takes the type `Orderd`"), "{slip}");

    app.publish(job(-1)).await;
    let failure = panic_of(app.published::<Receipt>()).await;
    assert!(failure.contains("the drawer is stuck"), "{failure}");
}
