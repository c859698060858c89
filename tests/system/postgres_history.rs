//! Upgrades, rebuilds and long backlogs, where PostgreSQL lets a test come between their steps.

use std::sync::{Arc, Barrier, Once};

use modulith::store::{Events, Store};

use super::suite::interests::web;
use super::suite::prelude::*;
use crate::support::dump::Dump;

#[apply(scenario)]
async fn a_users_view_stops_the_upgrade_before_it_changes_anything() {
    let db = Fixture::new().await;
    Db::load(&db.pool, include_str!("../stored/1/postgres.sql")).await;
    db.execute("CREATE VIEW report AS SELECT id FROM event_publication").await;
    let migrate = async || Modulith::builder(db.pool.clone()).apply_migrations().await;
    let error = migrate().await.unwrap_err().to_string();
    assert!(
        error.contains("drop these for the upgrade") && error.contains("view report"),
        "{error}"
    );
    db.execute("UPDATE event_publication SET crashes = crashes; DROP VIEW report").await;
    migrate().await.unwrap();
}

#[apply(scenario)]
async fn a_rebuild_finds_a_delayed_event_that_moves_behind_its_back() {
    let db = Fixture::new().await;
    let web = db.publisher(web::MODULE).await;
    publish(&web, (0..5_000).map(job)).await;
    let mut tx = web.begin().await.unwrap();
    tx.publish_after(HOUR, job(5_000)).await.unwrap();
    tx.commit().await.unwrap();
    let app = db.publisher(plain::MODULE).await;

    // The rebuild stands still after its first page.
    let (barrier, first) = (Arc::new(Barrier::new(2)), Once::new());
    let meet = move || tokio::task::block_in_place(|| _ = barrier.wait());
    let stand_still = meet.clone();
    let operations = app.operations().on_progress(move |_| {
        first.call_once(|| (0..2).for_each(|_| stand_still()));
    });
    let rebuild = tokio::spawn(async move { operations.rebuild("plain").await });
    meet();

    // A release draws the new position, and then waits for this lock while a later event commits.
    let mut holder = db.pool.begin().await.unwrap();
    let lock = "SELECT 1 FROM modulith_event WHERE id = 5001 FOR UPDATE";
    sqlx::query(lock).execute(&mut *holder).await.unwrap();
    let store = db.store();
    store.migrate(false).await.unwrap();
    let release = tokio::spawn(async move { store.release_delayed(&[5_001]).await });
    let until_waiting = async |sessions: i64| {
        let waiting = "SELECT count(*) FROM pg_stat_activity \
                       WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a wait for a lock", async || {
            sqlx::query_scalar::<_, i64>(waiting).fetch_one(&db.pool).await.unwrap() == sessions
        })
        .await;
    };
    until_waiting(1).await;
    publish(&web, [job(5_001)]).await;
    meet();
    until_waiting(2).await;
    holder.rollback().await.unwrap();

    release.await.unwrap().unwrap();
    assert_eq!(rebuild.await.unwrap().unwrap(), 5_002);
}

#[apply(scenario)]
async fn parked_rows_drain_at_little_cost_under_an_old_snapshot() {
    const ROWS: i64 = 20_000;
    let db = Fixture::at(Db::quiet_place().await).await;
    let app =
        db.start(plain::MODULE, &Probe::new(async |_| Err(modulith::permanent("no").into()))).await;
    publish(&app, (0..ROWS).map(|n| keyed("k", n))).await;
    idle(&app).await;
    app.shutdown().await.unwrap();
    drop(app);
    Db::close(&db.pool).await;

    let drain = async |pool: sqlx::PgPool| {
        let mut snapshot = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await.unwrap();
        sqlx::query("SELECT 1").execute(&mut *snapshot).await.unwrap();
        let probe = Probe::default();
        let app =
            builder_on(pool, plain::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
        app.operations().resubmit(&Filter::ids([1])).await.unwrap();
        probe.until_succeeded(ROWS as usize).await;
        app.shutdown().await.unwrap();
        snapshot.rollback().await.unwrap();
    };
    let work = Db::work_of(&db.place.url, drain).await;
    println!("{work} rows and index entries were read");
    assert!(work < 250 * ROWS as u64, "{work}");
}
