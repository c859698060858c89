//! What is particular to SQLite.

use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};

use super::suite::prelude::*;

#[apply(scenario)]
async fn it_runs_in_memory_on_one_connection_and_without_a_write_ahead_log() {
    let folder = tempfile::tempdir().unwrap();
    let file = SqliteConnectOptions::new()
        .filename(folder.path().join("plain.db"))
        .create_if_missing(true);
    for pool in [
        SqlitePool::connect("sqlite::memory:").await,
        SqlitePoolOptions::new().max_connections(1).connect("sqlite::memory:").await,
        SqlitePool::connect_with(file).await,
    ] {
        let (pool, probe) = (pool.unwrap(), Probe::default());
        sqlx::raw_sql("CREATE TABLE effects (n BIGINT)").execute(&pool).await.unwrap();
        let app = builder_on(pool, plain::MODULE, &probe)
            .only_modules([transactional::MODULE])
            .start()
            .await
            .unwrap();
        for n in 0..100 {
            publish(&app, [keyed(n % 7, n)]).await;
        }
        idle(&app).await;
        assert_eq!((probe.started().len(), count(&app, Filter::completed()).await), (200, 200));
        app.shutdown().await.unwrap();
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1, "no lock file stays behind");
}

#[apply(scenario)]
async fn a_cancelled_call_leaves_a_database_in_memory_whole() {
    let options = SqlitePoolOptions::new().max_connections(1);
    let pool = options.connect("sqlite::memory:").await.unwrap();
    let builder = || Modulith::<Db>::builder(pool.clone());
    builder().apply_migrations().await.unwrap();
    let (operations, all) = (builder().operations().await.unwrap(), Filter::all());
    for _ in 0..20 {
        eventually("the connection to be idle", async || pool.num_idle() == 1).await;
        tokio::select! {
            biased;
            _ = operations.count(&all) => {}
            () = std::future::ready(()) => {}
        }
        assert_eq!(operations.count(&all).await.unwrap(), 0);
    }
}

mod hourly {
    use super::*;
    selectable!();

    #[module_listener(id = "hourly")]
    async fn count(_: modulith::time::HourPassed) {}
}

#[apply(scenario)]
async fn a_start_does_not_wait_for_its_own_slow_handler() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let probe = Probe::new(async |_| std::future::pending().await);
    let builder = |module| db.builder(module, &probe).clock(clock.clone());
    builder(hourly::MODULE).start().await.unwrap().shutdown().await.unwrap();
    publish(&db.publisher(transactional::MODULE).await, [job(0)]).await;

    // Catching up takes several writes, and the handler would get the lock between two of them.
    clock.advance(3_000 * HOUR);
    let _app = builder(hourly::MODULE).only_modules([transactional::MODULE]).start().await.unwrap();
    probe.until_started(1).await;
}

#[apply(scenario)]
async fn a_backlog_of_transactional_handlers_does_not_lock_out_plain_writes() {
    let probe = Probe::new(async |_| {
        tokio::time::sleep(ms(50)).await;
        Ok(())
    });
    let db = Fixture::new().await;
    let app = db.start(transactional::MODULE, &probe).await;
    publish(&app, (0..10_000).map(job)).await;
    for write in 1..=3 {
        probe.until_started(probe.started().len() + 2).await;
        db.execute(&format!("INSERT INTO effects (n) VALUES (-{write})")).await;
    }
    app.shutdown().await.unwrap();
}

#[apply(scenario)]
async fn a_second_transaction_in_one_task_is_an_error_that_says_so() {
    let db = Fixture::new().await;
    let pool =
        SqlitePoolOptions::new().acquire_timeout(ms(2000)).connect(&db.place.url).await.unwrap();
    let app = builder_on(pool, plain::MODULE, &Probe::default()).start().await.unwrap();
    let _first = app.begin().await.unwrap();
    assert!(app.begin().await.unwrap_err().to_string().contains("SQLite has one writer"));
}

#[apply(scenario)]
async fn a_schema_is_refused_with_the_alternative() {
    let refusal = Fixture::new()
        .await
        .builder(plain::MODULE, &Probe::default())
        .schema("events")
        .start()
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("set `table_prefix`"));
}

#[apply(scenario)]
async fn a_full_or_read_only_database_is_down_until_that_ends() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let pool = Db::connect(&db.place.url, 1).await;
    let builder = || builder_on(pool.clone(), plain::MODULE, &probe);
    let app = builder().start().await.unwrap();
    for (fault, cause, fix) in [
        ("PRAGMA max_page_count = 1", "it is full", "PRAGMA max_page_count = 1000000"),
        ("PRAGMA query_only = ON", "it is read-only", "PRAGMA query_only = OFF"),
    ] {
        sqlx::raw_sql(fault).execute(&pool).await.unwrap();
        until_health(&app, HealthStatus::Down, cause).await;
        assert!(builder().start().await.unwrap_err().to_string().contains(cause));
        sqlx::raw_sql(fix).execute(&pool).await.unwrap();
        until_health(&app, HealthStatus::Up, "").await;
    }
}

#[apply(scenario)]
async fn a_completion_that_the_database_ignores_is_reported_and_not_taken_for_done() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let builder = db.builder(plain::MODULE, &probe).only_modules([transactional::MODULE]);
    let app = builder.start().await.unwrap();
    db.execute(
        "CREATE TRIGGER deaf BEFORE DELETE ON modulith_delivery \
         BEGIN SELECT RAISE(IGNORE); END",
    )
    .await;
    publish(&app, [keyed("k", 0), keyed("k", 1)]).await;
    until_count(&app, Filter::failing().error("*a trigger*"), 1).await;
    until_health(&app, HealthStatus::Degraded, "cannot be completed").await;

    db.execute("DROP TRIGGER deaf").await;
    drained(&app).await;
    assert_eq!(db.effects().await, [0, 1]);
    assert_eq!(probe.started().iter().filter(|n| **n == 1).count(), 2, "once for each listener");
}
