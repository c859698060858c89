//! Small forms of the scale scenarios. They count the database's work; `benches` times the full
//! sizes.

use modulith::store::{Completion, Queue, Stats};

use super::prelude::*;

#[derive(PartialEq)]
enum Rows {
    /// The statistics say that there are none.
    Unnoticed,
    Waiting,
    Completed,
}

/// A database with `count` rows for the plain listener, and no connection open.
async fn with_rows(count: i64, kind: Rows) -> Fixture {
    let db = Fixture::at(Db::quiet_place().await).await;
    let publisher = db.publisher(plain::MODULE).await;
    publish(&publisher, (0..count).map(|n| keyed(n % 1_000, n))).await;
    publisher.shutdown().await.unwrap();
    if kind == Rows::Completed {
        let completion =
            Completion { listener: "plain", mode: CompletionMode::Update, now: SystemTime::now() };
        let rows = db.rows(count as usize).await;
        assert_eq!(db.store().complete(&rows, completion).await.unwrap(), count as u64);
    }
    if kind != Rows::Unnoticed {
        Db::analyze(&db.pool).await;
    }
    Db::close(&db.pool).await;
    db
}

#[apply(scenario)]
async fn starting_costs_the_same_whatever_the_backlog() {
    let mut work = Vec::new();
    for backlog in [10_000, 60_000] {
        let db = with_rows(backlog, Rows::Unnoticed).await;
        let start = async |pool| {
            let probe = Probe::new(async |_| std::future::pending().await);
            let app = builder_on(pool, plain::MODULE, &probe)
                .poll_interval(HOUR)
                .shutdown_timeout(ms(0))
                .start()
                .await
                .unwrap();
            probe.until_started(16).await;
            app.shutdown().await.unwrap();
        };
        work.push(Db::work_of(&db.place.url, start).await);
    }
    assert!(work[1] < work[0] * 3 / 2, "{work:?}");
}

#[apply(scenario)]
async fn a_large_history_adds_nothing_to_the_work_of_delivery() {
    // A busy machine only adds work, by more reads, so each side counts with its best of three tries.
    let mut work = [u64::MAX; 2];
    let is_alike = |[none, large]: [u64; 2]| large / 2 < none && none / 2 < large;
    for (side, history) in [(0, 0), (1, 60_000)].repeat(3) {
        let db = with_rows(history, Rows::Completed).await;
        let deliver = async |pool| {
            let probe = Probe::new(async |call| {
                ensure!(call.n % 100 != 0 || call.delivery.attempt() > 1, "once");
                Ok(())
            });
            let app = builder_on(pool, plain::MODULE, &probe)
                .only_modules([transactional::MODULE])
                .start()
                .await
                .unwrap();
            publish(&app, (0..1_500).map(|n| keyed(n % 70, n))).await;
            probe.until_succeeded(3_000).await;
            app.shutdown().await.unwrap();
        };
        work[side] = work[side].min(Db::work_of(&db.place.url, deliver).await);
        if is_alike(work) {
            break;
        }
    }
    // A scan of the table, by any statement that runs even a few times, would show in both.
    assert!(is_alike(work), "{work:?}");
    assert!(work[1] < 3_000 * 100, "{work:?}");
}

#[apply(scenario)]
async fn draining_costs_in_step_with_the_backlog() {
    let mut work = Vec::new();
    for backlog in [5_000, 50_000] {
        let db = with_rows(backlog, Rows::Unnoticed).await;
        let drain = async |pool| {
            let probe = Probe::default();
            let app =
                builder_on(pool, plain::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
            probe.until_succeeded(backlog as usize).await;
            app.shutdown().await.unwrap();
        };
        work.push(Db::work_of(&db.place.url, drain).await);
    }
    assert!(work[1] < work[0] * 20, "{work:?}");
}

#[apply(scenario)]
async fn a_hung_key_with_a_long_queue_leaves_the_way_free_for_other_keys() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, call| {
        if call.delivery.key().unwrap().starts_with("hung") {
            gate.pass().await;
        }
        Ok(())
    });
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, (0..20_000).map(|n| keyed(format!("hung {}", n % 3), n))).await;
    publish(&app, (20_000..20_500).map(|n| keyed(n, n))).await;
    probe.until_succeeded(500).await;
    // Parked rows are out of the index that reads go through.
    let store = db.store();
    eventually("the queue to be parked", async || {
        store.waiting(&["plain"], 1000).await.unwrap()[0].ready <= 3 * 129
    })
    .await;

    gate.open();
    idle(&app).await;
    assert_eq!(probe.started().len(), 20_500);
    probe.assert_key_order();
}

#[apply(scenario)]
async fn a_blocked_keys_neighbour_runs_before_its_backlog_is_parked() {
    use modulith::store::Lane;

    let db = Fixture::new().await;
    let neighbour =
        (0..).find(|n| Lane::of_key(&n.to_string()) == Lane::of_key("blocked")).unwrap();
    let publisher = db.publisher(plain::MODULE).await;
    publish(&publisher, (0..40_000).map(|n| keyed("blocked", n))).await;
    publish(&publisher, [keyed(neighbour, -1)]).await;
    let probe = Probe::new(async |call| match call.n {
        -1 => Ok(()),
        _ => Err(modulith::permanent("blocked").into()),
    });
    let app = db.start(plain::MODULE, &probe).await;
    probe.until_succeeded(1).await;
    app.shutdown().await.unwrap();
    let unparked = db.store().waiting(&["plain"], 1000).await.unwrap()[0].ready;
    assert!(unparked >= 1000, "only {unparked} rows were not parked");
}

#[apply(scenario)]
async fn looking_costs_the_same_whatever_the_backlog() {
    let mut work = Vec::new();
    for backlog in [15_000, 75_000] {
        let db = with_rows(backlog, Rows::Waiting).await;
        let look = async |pool| {
            let operations = Modulith::<Db>::builder(pool).operations().await.unwrap();
            let found = operations.report().await.unwrap().listeners[0].backlog;
            assert!(
                found.estimated && found.incomplete.abs_diff(backlog as u64) < 1_000,
                "{found:?}"
            );
            assert!(operations.failures().await.unwrap().is_empty());
            let row = operations.browse(&Filter::all().key("7"), 10).await.unwrap().rows.remove(9);
            assert_eq!(
                operations.browse(&Filter::all().event_id(row.event_id), 10).await.unwrap().rows,
                [row]
            );
        };
        work.push(Db::work_of(&db.place.url, look).await);
    }
    assert!(work[1] < work[0] * 5 / 4, "{work:?}");
}
