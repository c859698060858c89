//! The stored past: starting at the beginning, rebuilds, replays and delays, all in key order.

use modulith::store::{BackfillStep, Events};
use modulith::{Error, RejectionKind};

use super::interests::{even, web};
use super::prelude::*;

pub mod search {
    use super::*;
    selectable!();

    #[module_listener(id = "search", start = "beginning")]
    async fn index(job: Job, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(job.n, delivery).await
    }
}

/// Gives runs that could overtake each other the chance.
fn yielding() -> Probe {
    Probe::new(async |_| {
        tokio::task::yield_now().await;
        Ok(())
    })
}

/// Five for each of 100 keys.
fn prices(from: i64) -> impl Iterator<Item = Job> {
    (from..from + 500).map(|n| keyed(n % 100, n))
}

#[apply(scenario)]
async fn the_past_joins_live_events_with_no_gap_and_no_overlap() {
    let (db, probe, started) = (Fixture::new().await, Probe::default(), Gate::default());
    let web = db.publisher(web::MODULE).await;
    publish(&web, (0..6_000).map(|n| keyed(n % 100, n))).await;
    let live = async {
        let mut next = 6_000;
        while probe.started().is_empty() || !started.is_open() {
            publish(&web, [keyed(next % 100, next)]).await;
            next += 1;
        }
        next
    };
    let start = async {
        let app = db.start(search::MODULE, &probe).await;
        started.open();
        app
    };
    let (published, app) = in_time("the first run", async { tokio::join!(live, start) }).await;
    idle(&app).await;
    assert_eq!(probe.succeeded_sorted(), upto(published));
    probe.assert_key_order();

    app.shutdown().await.unwrap();
    idle(&db.start(search::MODULE, &probe).await).await;
    assert_eq!(probe.started().len() as i64, published, "it starts at the beginning only once");
}

#[apply(scenario)]
async fn a_rebuild_puts_the_past_ahead_of_what_is_running_and_waiting() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, call| {
        if call.n == 3 {
            gate.pass().await;
        }
        Ok(())
    });
    let app = db.builder(transactional::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
    publish(&app, (0..6).map(|n| keyed("k", n))).await;
    probe.until_started(4).await;
    let rebuild = async { app.operations().rebuild("transactional").await.unwrap() };
    // On SQLite the handler has the write lock, and elsewhere its transaction is waited for.
    let (added, ()) = tokio::join!(rebuild, async { gate.open() });
    publish(&app, [keyed("k", 6)]).await;
    idle(&app).await;
    assert!(added == 6 && probe.started().ends_with(&upto(7)), "{added} {:?}", probe.started());
}

#[apply(scenario)]
async fn a_run_from_before_a_rebuild_completes_none_of_its_rows() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, call| {
        if call.n == 3 {
            gate.pass().await;
        }
        Ok(())
    });
    // Where the database sends no hints, only a read tells this instance of the rebuild.
    let app = db.builder(plain::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
    publish(&app, (0..6).map(|n| keyed("k", n))).await;
    probe.until_started(4).await;
    let tool = Modulith::<Db>::builder(db.pool.clone()).operations().await.unwrap();
    assert_eq!(tool.rebuild("plain").await.unwrap(), 6);
    publish(&app, [keyed("k", 6), keyed("other", 7)]).await;
    gate.open();
    idle(&app).await;
    let of_key = Vec::from_iter(probe.started().into_iter().filter(|&n| n != 7));
    assert!(of_key.ends_with(&upto(7)), "{of_key:?}");
}

#[apply(scenario)]
async fn a_rebuild_that_was_cut_short_is_taken_over() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    publish(&db.publisher(web::MODULE).await, prices(0)).await;
    let app = db.builder(plain::MODULE, &probe).lease(ms(3_000)).start().await.unwrap();
    let to = format!(r#"{{"after":0,"has_waited":true,"runner":"{}"}}"#, uuid::Uuid::nil());
    let (listener, now) = ("plain", SystemTime::now());
    let step =
        BackfillStep { listener, from: None, to: Some(&to), rows: vec![], replaces: true, now };
    db.store().backfill(&step).await.unwrap();
    publish(&app, prices(500)).await;
    until_health(&app, HealthStatus::Degraded, "past events are added").await;

    idle(&app).await;
    assert_eq!(probe.succeeded_sorted(), upto(1_000));
    probe.assert_key_order();
    assert_eq!(app.health().await.status, HealthStatus::Up);
}

#[apply(scenario)]
async fn replays_keep_key_order_and_conditions() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, prices(0)).await;
    idle(&app).await;
    app.shutdown().await.unwrap();

    let [again, filtered] = [(); 2].map(|()| yielding());
    let (app, _other) =
        (db.start(plain::MODULE, &again).await, db.start(even::MODULE, &filtered).await);
    assert_eq!(app.operations().replay(&Filter::all()).await.unwrap(), 500);
    assert_eq!(app.operations().replay_to(&Filter::all(), "even").await.unwrap(), 500);
    drained(&app).await;
    assert_eq!((again.started().len(), filtered.started().len()), (500, 250));
    again.assert_key_order();
    filtered.assert_key_order();
    assert_eq!(Db::count(&db.pool, "modulith_event").await, 500);
}

#[apply(scenario)]
async fn a_rebuild_is_refused_after_a_purge_unless_it_is_forced() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, (0..3).map(|n| keyed("k", n))).await;
    idle(&app).await;
    db.run("rebuild plain --yes").await.ended(0, "Delivered 3 rows");
    assert_eq!(app.operations().purge(&Filter::ids([1, 2, 4])).await.unwrap(), 3);

    let Err(Error::Refused(why)) = app.operations().rebuild("plain").await else { panic!() };
    assert_eq!(why.kind(), RejectionKind::HistoryPurged);
    db.run("rebuild plain --yes --force").await.ended(0, "Delivered 2 rows");
    assert_eq!(probe.started(), [0, 1, 2, 0, 1, 2, 1, 2]);
}

#[apply(scenario)]
async fn events_go_with_their_last_row_under_retention_and_in_delete_mode() {
    for deletes in [true, false] {
        let (db, clock) = (Fixture::new().await, frozen_clock());
        let probe = Probe::new(async |call| match call.n {
            2 => Err(modulith::permanent("stays").into()),
            _ => Ok(()),
        });
        let builder = db.builder(even::MODULE, &probe).clock(clock.clone());
        let builder = if deletes {
            builder.completion_mode(CompletionMode::Delete)
        } else {
            builder.retention(HOUR)
        };
        let app = builder.start().await.unwrap();
        publish(&app, (0..3).map(job)).await;
        idle(&app).await;
        clock.advance(2 * HOUR);
        eventually("the sweep", async || Db::count(&db.pool, "modulith_event").await == 1).await;
        assert_eq!(rows(&app, Filter::all()).await[0].serialized_event, r#"{"key":null,"n":2}"#);
    }
}

#[apply(scenario)]
async fn a_delayed_event_comes_after_all_that_its_key_had_when_it_was_due() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let builder = |module, probe: &Probe| db.builder(module, probe).clock(clock.clone());
    let web =
        builder(plain::MODULE, &Probe::default()).role(Role::Publisher).start().await.unwrap();
    let mut tx = web.begin().await.unwrap();
    for order in 0..1_200 {
        tx.publish_after(HOUR, keyed(order, 2)).await.unwrap();
    }
    tx.commit().await.unwrap();
    publish(&web, (0..1_200).map(|order| keyed(order, 1))).await;
    clock.advance(2 * HOUR);

    let [live, rebuilt] = [(); 2].map(|()| yielding());
    let app = builder(plain::MODULE, &live).start().await.unwrap();
    idle(&app).await;
    publish(&web, (0..1_200).map(|order| keyed(order, 3))).await;
    idle(&builder(search::MODULE, &rebuilt).start().await.unwrap()).await;
    for probe in [live, rebuilt] {
        assert_eq!(probe.started().len(), 3_600);
        probe.assert_key_order();
    }
}
