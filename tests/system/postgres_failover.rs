//! A server that loses commits, and connections that stay on a standby.

use sqlx::{Connection, Executor, PgConnection};

use super::suite::prelude::*;
use crate::support::cluster::Cluster;
use crate::support::database::Place;
use crate::support::node::signal;

/// Publishes 300 slow events of one key, has `lose` take them from the database, and publishes 200 more.
async fn new_events_run_after<T>(
    pool: Pool,
    prepare: impl AsyncFnOnce() -> T,
    lose: impl AsyncFnOnce(&T),
) {
    let gate = Gate::default();
    let probe = Probe::with(&gate, async |gate, _| {
        gate.pass().await;
        Ok(())
    });
    let builder = builder_on(pool, plain::MODULE, &probe).only_modules([lazy::MODULE]);
    let app = builder.start().await.unwrap();
    let prepared = prepare().await;
    publish(&app, (-300..0).map(|n| keyed("k", n))).await;
    probe.until_started(2).await;
    lose(&prepared).await;
    until_count(&app, Filter::all(), 0).await;

    publish(&app, (0..200).map(|n| keyed("k", n))).await;
    gate.open();
    drained(&app).await;
    let mut ran = probe.succeeded_sorted();
    ran.retain(|n| *n >= 0);
    assert_eq!(ran, Vec::from_iter((0..400).map(|run| run / 2)));
    let effects = Db::column(app.pool(), "effects", "n").await.unwrap();
    assert_eq!(effects, Vec::from_iter((0..200).step_by(2)));
}

#[apply(scenario)]
async fn events_run_after_a_standby_that_lacks_earlier_ones_is_promoted() {
    let primary = Cluster::new();
    let db = Fixture::at(Place::on(&primary.url()).await).await;
    let (proxy, pool) = db.through_proxy().await;
    let copy = async || tokio::task::block_in_place(|| primary.standby());
    new_events_run_after(pool, copy, async |standby| {
        let mut admin = PgConnection::connect(&standby.url()).await.unwrap();
        admin.execute("SELECT pg_promote()").await.unwrap();
        proxy.redirect(standby.address());
        proxy.cut_all();
    })
    .await;
}

#[apply(scenario)]
async fn events_run_after_a_crash_has_lost_commits_that_did_not_wait_for_the_disk() {
    let cluster = Cluster::new();
    let db =
        Fixture::at(Place::on(&(cluster.url() + "?options=-c%20synchronous_commit%3Doff")).await)
            .await;
    let stop_the_disk = async || {
        let writer =
            "SELECT CAST(pid AS BIGINT) FROM pg_stat_activity WHERE backend_type = 'walwriter'";
        let writer = db.number(writer).await as u32;
        db.execute("CHECKPOINT").await;
        signal("STOP", writer);
        writer
    };
    // The server then recovers without a restart of its first process.
    new_events_run_after(db.pool.clone(), stop_the_disk, async |&writer| signal("KILL", writer))
        .await;
}

#[apply(scenario)]
async fn a_standby_is_reported_and_connections_that_stay_on_it_are_replaced() {
    let primary = Cluster::new();
    let (db, probe) = (Fixture::at(Place::on(&primary.url()).await).await, Probe::default());
    let (proxy, pool) = db.through_proxy().await;
    let builder = || builder_on(pool.clone(), transactional::MODULE, &probe).lease(ms(2_000));
    let app = builder().start().await.unwrap();

    let standby = tokio::task::block_in_place(|| primary.standby());
    proxy.redirect(standby.address());
    proxy.cut_all();
    until_health(&app, HealthStatus::Down, "it is read-only").await;
    let refusal = builder().start().await.unwrap_err().to_string();
    assert!(refusal.contains("connect to the primary"), "{refusal}");
    drop(futures_util::future::try_join_all([(); 10].map(|()| pool.acquire())).await.unwrap());

    proxy.redirect(primary.address());
    let web = db.publisher(transactional::MODULE).await;
    publish(&web, (0..20).map(job)).await;
    drained(&web).await;
    assert_eq!(db.sorted_effects().await, upto(20));
    let left = "SELECT count(*) FROM pg_stat_activity WHERE datname LIKE 'test%' AND query NOT LIKE 'LISTEN%'";
    let mut observer = PgConnection::connect(&standby.url()).await.unwrap();
    eventually("the standby's connections to close", async || {
        sqlx::query_scalar::<_, i64>(left).fetch_one(&mut observer).await.unwrap() == 0
    })
    .await;
    until_health(&app, HealthStatus::Up, "").await;
}
