//! Starting, stopping, and what becomes of completed rows.

use super::prelude::*;

/// The event numbered 0 never ends; the others wait for `gate`.
fn hanging_at_zero(gate: &Gate) -> Probe {
    Probe::with(gate, async |gate, call| {
        if call.n == 0 {
            std::future::pending::<()>().await;
        }
        gate.pass().await;
        Ok(())
    })
}

#[apply(scenario)]
async fn shutdown_lets_short_runs_finish_and_releases_the_rest_without_an_attempt() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = hanging_at_zero(&gate);
    let app = db.builder(plain::MODULE, &probe).shutdown_timeout(ms(3000)).start().await.unwrap();
    publish(&app, [keyed("long", 0), keyed("short", 1), keyed("short", 2)]).await;
    until_count(&app, Filter::all().status(Status::Processing), 2).await;

    let (stopped, ()) = tokio::join!(app.shutdown(), async {
        eventually("the shutdown to begin", async || {
            app.operations().report().await.unwrap().instances[0].leaving
        })
        .await;
        gate.open();
    });
    stopped.unwrap();
    let left: Vec<_> = rows(&app, Filter::all())
        .await
        .iter()
        .map(|row| (row.status, row.completion_attempts))
        .collect();
    assert_eq!(left, [(Status::Published, 0), (Status::Completed, 1), (Status::Published, 0)]);
    std::assert_matches!(app.wait_until_idle().await, Err(modulith::Error::Stopped));
    app.shutdown().await.unwrap();
    publish(&app, [job(3)]).await;

    let next = Probe::default();
    idle(&db.start(plain::MODULE, &next).await).await;
    assert_eq!(next.succeeded_sorted(), [0, 2, 3]);
    assert!(next.calls().iter().all(|call| call.delivery.attempt() == 1));
}

#[apply(scenario)]
async fn shutdown_rolls_back_a_transaction_that_it_cuts_short() {
    let (db, probe) = (Fixture::new().await, hanging_at_zero(&Gate::default()));
    let app =
        db.builder(transactional::MODULE, &probe).shutdown_timeout(ms(10)).start().await.unwrap();
    publish(&app, [job(0)]).await;
    probe.until_started(1).await;
    app.shutdown().await.unwrap();
    assert_eq!((db.effects().await, statuses(&app).await), (vec![], vec![Status::Published]));
}

#[apply(scenario)]
async fn dropping_the_last_handle_stops_the_instance() {
    let db = Fixture::new().await;
    drop(db.start(plain::MODULE, &Probe::default()).await);
    let members = async || modulith::store::Leases::members(&db.store()).await.unwrap();
    eventually("the instance to leave", async || members().await.is_empty()).await;
    assert!(db.shares().await.is_empty());
}

#[apply(scenario)]
async fn run_until_idle_drains_or_stops_at_its_deadline_and_says_when_to_return() {
    let (db, clock, open) = (Fixture::new().await, frozen_clock(), Gate::default());
    open.open();
    let publisher = db
        .builder(plain::MODULE, &Probe::default())
        .role(Role::Publisher)
        .clock(clock.clone())
        .start()
        .await
        .unwrap();
    let mut tx = publisher.begin().await.unwrap();
    tx.publish_after(HOUR, job(-1)).await.unwrap();
    tx.commit().await.unwrap();
    publish(&publisher, (0..100).map(job)).await;

    let stuck = db
        .builder(plain::MODULE, &hanging_at_zero(&open))
        .clock(clock.clone())
        .start()
        .await
        .unwrap();
    assert!(!stuck.run_until_idle(ms(200)).await.unwrap().idle);
    let healthy =
        db.builder(plain::MODULE, &Probe::default()).clock(clock.clone()).start().await.unwrap();
    let drained = healthy.run_until_idle(HOUR).await.unwrap();
    assert_eq!((drained.idle, drained.next_due), (true, Some(modulith::Clock::now(&clock) + HOUR)));
    assert_eq!(
        rows(&publisher, Filter::all())
            .await
            .iter()
            .filter(|row| row.completion_attempts == 1)
            .count(),
        100
    );
    assert!(db.shares().await.is_empty());
}

#[apply(scenario)]
async fn each_completion_mode_puts_completed_rows_in_its_place() {
    for (mode, kept, archived) in [
        (CompletionMode::Update, 10, 0),
        (CompletionMode::Delete, 0, 0),
        (CompletionMode::Archive, 0, 10),
    ] {
        let db = Fixture::new().await;
        let builder =
            db.builder(plain::MODULE, &Probe::default()).only_modules([transactional::MODULE]);
        let app = builder.completion_mode(mode).start().await.unwrap();
        publish(&app, (0..5).map(job)).await;
        idle(&app).await;

        assert_eq!(Db::count(&db.pool, "event_publication").await, kept);
        assert_eq!(Db::count(&db.pool, "event_publication_archive").await, archived);
        assert_eq!(rows(&app, Filter::completed()).await.len() as u64, kept + archived);
        assert_eq!(db.effects().await.len(), 5);
    }
}

#[apply(scenario)]
async fn retention_purges_only_what_was_completed_long_enough_ago() {
    for mode in [CompletionMode::Update, CompletionMode::Archive] {
        let (db, clock) = (Fixture::new().await, frozen_clock());
        let probe =
            Probe::new(
                async |call| {
                    if call.n < 0 { Err(modulith::permanent("no").into()) } else { Ok(()) }
                },
            );
        let builder = db.builder(plain::MODULE, &probe).clock(clock.clone()).completion_mode(mode);
        let app = builder.retention(24 * HOUR).start().await.unwrap();
        publish(&app, (-2..2_500).map(job)).await;
        idle(&app).await;
        app.operations().discard(&Filter::ids([1]), "a trace that stays").await.unwrap();
        clock.advance(23 * HOUR);
        publish(&app, [job(0)]).await;
        idle(&app).await;
        assert_eq!(count(&app, Filter::completed()).await, 2_501);

        clock.advance(2 * HOUR);
        until_count(&app, Filter::completed(), 1).await;
        assert_eq!(statuses(&app).await, [Status::Discarded, Status::Abandoned, Status::Completed]);
    }
}
