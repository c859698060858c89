//! Reports, health, charts and searches.

use modulith::Staleness;
use modulith::operations::{Backlog, HealthStatus, ProblemKind};

use super::prelude::*;

/// Abandons negative numbers, and fails on those from 1,000.
pub fn troubled() -> Probe {
    Probe::new(async |call| {
        ensure!(call.n >= 0, modulith::permanent(format!("order {} is 100% void", call.n)));
        ensure!(call.n < 1000, "HTTP 503 from bank-{}", call.n);
        Ok(())
    })
}

async fn backlog(app: &Modulith<Db>) -> Backlog {
    app.operations().report().await.unwrap().listeners[0].backlog
}

async fn problems(app: &Modulith<Db>) -> Vec<ProblemKind> {
    app.health().await.problems.iter().map(|problem| problem.kind).collect()
}

#[apply(scenario)]
async fn a_report_tells_what_waits_what_fails_and_what_that_holds_up() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let app = db.builder(plain::MODULE, &troubled()).clock(clock.clone()).start().await.unwrap();
    let jobs = [keyed("a", -1), keyed("a", 1), keyed("a", 2), keyed("b", 1000), job(-22), job(3)];
    publish(&app, jobs).await;
    let mut tx = app.begin().await.unwrap();
    tx.publish_after(HOUR, job(4)).await.unwrap();
    tx.commit().await.unwrap();
    idle(&app).await;
    app.operations().pause(&["plain"]).await.unwrap();
    clock.advance(ms(2));
    publish(&app, [job(5)]).await;
    clock.advance(ms(1));

    let Backlog {
        incomplete, estimated, failed, abandoned, blocked_keys, parked, lag, oldest, ..
    } = backlog(&app).await;
    assert_eq!([incomplete, failed, abandoned, blocked_keys, parked], [7, 1, 2, 2, 2]);
    assert_eq!((estimated, lag, oldest), (false, ms(1), ms(3)));

    let operations = app.operations();
    let groups = operations.failures().await.unwrap();
    let found = Vec::from_iter(groups.iter().map(|it| (&*it.pattern, it.failed, it.abandoned)));
    assert_eq!(found, [("order * is *% void", 0, 2), ("HTTP 503 from *", 1, 0)]);
    for (pattern, expected) in
        [("order * is *% void", 2), ("*BANK*", 1), ("order", 0), ("%", 0), ("order _1*", 0)]
    {
        assert_eq!(count(&app, Filter::all().error(pattern)).await, expected, "{pattern}");
    }
    let keys = operations.blocked_keys().await.unwrap();
    let found = Vec::from_iter(keys.iter().map(|it| (it.head.ordering_key.as_deref(), it.behind)));
    assert_eq!(found, [(Some("a"), 2), (Some("b"), 0)]);
}

#[apply(scenario)]
async fn health_names_each_problem_until_it_is_mended() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let start = async |module| {
        db.builder(module, &troubled())
            .clock(clock.clone())
            .staleness(Staleness::default())
            .start()
            .await
            .unwrap()
    };
    let app = start(plain::MODULE).await;
    let operations = app.operations();
    publish(&app, [job(1000)]).await;
    idle(&app).await;
    assert_eq!(app.health().await.status, HealthStatus::Up);
    clock.advance(HOUR);
    idle(&app).await;
    assert_eq!(problems(&app).await, [ProblemKind::Failing]);

    publish(&app, [job(-1)]).await;
    idle(&app).await;
    operations.pause(&["plain"]).await.unwrap();
    assert_eq!(problems(&app).await, [ProblemKind::Abandoned, ProblemKind::Paused]);
    assert_eq!(app.health().await.status, HealthStatus::Degraded);
    operations.discard(&Filter::failing(), "void").await.unwrap();
    operations.resume(&["plain"]).await.unwrap();
    assert_eq!(problems(&app).await, []);

    app.shutdown().await.unwrap();
    assert_eq!(
        (app.health().await.status, problems(&app).await),
        (HealthStatus::Down, vec![ProblemKind::Stopped])
    );
    publish(&app, [job(1)]).await;
    clock.advance(ms(1));
    assert_eq!(operations.report().await.unwrap().health.problems[0].kind, ProblemKind::Unattended);
    assert_eq!(problems(&start(lazy::MODULE).await).await, [ProblemKind::Orphaned]);
}

#[apply(scenario)]
async fn a_listener_that_hangs_is_reported_as_behind() {
    let (db, clock, probe) =
        (Fixture::new().await, frozen_clock(), Probe::new(async |_| std::future::pending().await));
    let app = db.builder(plain::MODULE, &probe).clock(clock.clone()).start().await.unwrap();
    publish(&app, [job(1)]).await;
    clock.advance(HOUR);
    assert_eq!(problems(&app).await, [ProblemKind::Behind]);
}

#[apply(scenario)]
async fn a_report_shows_how_the_instances_share_the_lanes() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let apps = [db.start(plain::MODULE, &probe).await, db.start(plain::MODULE, &probe).await];
    let _publisher = db.publisher(plain::MODULE).await;
    db.until_balanced(2).await;
    let instances = apps[0].operations().report().await.unwrap().instances;
    let shares = instances.iter().map(|it| (it.delivers, it.lanes.get("plain").map(Vec::len)));
    assert_eq!(Vec::from_iter(shares), [(true, Some(16)), (true, Some(16)), (false, None)]);
}

#[apply(scenario)]
async fn the_charts_add_up_what_all_instances_did_also_where_rows_are_deleted() {
    let (db, clock, probe) = (Fixture::new().await, frozen_clock(), troubled());
    let builder = || {
        db.builder(plain::MODULE, &probe)
            .clock(clock.clone())
            .completion_mode(CompletionMode::Delete)
    };
    let apps = [builder().start().await.unwrap(), builder().start().await.unwrap()];
    let operations = apps[0].operations();
    db.until_balanced(2).await;
    publish(&apps[0], (-3..200).map(job)).await;
    idle(&apps[0]).await;
    let last = async |listener| *operations.activity(listener, HOUR).await.unwrap().last().unwrap();
    eventually("a census", async || last(None).await.backlog >= 3).await;
    for app in &apps {
        app.shutdown().await.unwrap();
    }
    assert_eq!(
        [
            last(Some("plain")).await.handled,
            last(None).await.failed,
            last(Some("other")).await.handled
        ],
        [200, 3, 0]
    );

    clock.advance(23 * HOUR);
    let day = operations.activity(None, 24 * HOUR).await.unwrap();
    assert_eq!((day.len(), day.iter().map(|it| it.handled).sum::<u64>()), (121, 200));
}

#[apply(scenario)]
async fn browsing_finds_each_row_once_however_far_apart_they_lie() {
    let db = Fixture::new().await;
    let app = db
        .builder(plain::MODULE, &troubled())
        .completion_mode(CompletionMode::Archive)
        .start()
        .await
        .unwrap();
    publish(&app, (-3..20).map(|n| keyed(format!("{n}{}", "é".repeat(400)), n))).await;
    idle(&app).await;
    Db::skip_ids(&db.pool, 1_000_000).await;
    publish(&app, [job(-4), job(20)]).await;
    idle(&app).await;

    let key = format!("7{}", "é".repeat(400));
    for filter in [
        Filter::all(),
        Filter::abandoned(),
        Filter::completed(),
        Filter::all().key(key),
        Filter::ids([]),
    ] {
        let (mut browsed, mut next) = (Vec::new(), Some(i64::MAX));
        while let Some(up_to) = next {
            let page = app.operations().browse(&filter.clone().up_to(up_to), 3).await.unwrap();
            assert!(page.rows.iter().all(|row| row.serialized_event.chars().count() <= 300));
            browsed.extend(page.rows.iter().map(|row| row.id));
            next = page.next;
        }
        assert_eq!(
            browsed,
            Vec::from_iter(rows(&app, filter).await.iter().rev().map(|row| row.id))
        );
    }
}

#[apply(scenario)]
async fn a_long_delay_does_not_count_as_failing() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let app = db.builder(plain::MODULE, &troubled()).clock(clock.clone()).start().await.unwrap();
    let mut tx = app.begin().await.unwrap();
    tx.publish_after(720 * HOUR, job(1000)).await.unwrap();
    tx.commit().await.unwrap();
    clock.advance(720 * HOUR);
    idle(&app).await;
    let Backlog { failed, oldest, .. } = backlog(&app).await;
    assert_eq!((failed, oldest, problems(&app).await), (1, Duration::ZERO, vec![]));
}

#[apply(scenario)]
async fn a_publisher_charts_the_backlog_while_no_worker_runs() {
    let db = Fixture::new().await;
    let app =
        db.builder(plain::MODULE, &Probe::default()).role(Role::Publisher).start().await.unwrap();
    publish(&app, (0..3).map(job)).await;
    let charted = async || {
        app.operations().activity(None, HOUR).await.unwrap().iter().any(|it| it.backlog == 3)
    };
    eventually("a census", charted).await;
}
