//! From a real build of release 0.1.0 to this one. `scripts/test` makes that build.

use modulith::Error;

use super::prelude::*;
use super::processes::ledger;
use crate::support::command::modulith;
use crate::support::node::Node;

const QUICK: (&str, &str) = ("LEASE_MS", "1500");

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs a build of release 0.1.0; run scripts/test"]
async fn a_released_build_holds_the_upgrade_up_while_it_runs_and_fails_if_it_wakes_later() {
    let db = ledger().await;
    let mut old = Node::start_released(&db.place.url, &[QUICK, ("HOLD_SEQ", "3")]).await;
    old.tell("publish 0 5").await;
    old.until_it_says("holding").await;
    let migrate =
        async || Modulith::builder(db.pool.clone()).lease(ms(2_500)).apply_migrations().await;
    let Err(Error::Schema(why)) = migrate().await else { panic!("it was not refused") };
    assert!(why.contains("stop all of those instances"), "{why}");

    // On SQLite an instance is alive for as long as its process is.
    if Db::KIND == Kind::Sqlite {
        old.kill().await;
        migrate().await.unwrap();
    } else {
        old.freeze();
        migrate().await.unwrap();
        old.thaw();
        old.tell("go").await;
        // Which error it logs next varies, since they share one limit of rate.
        old.until_it_says("took this one for dead").await;
        old.tell("publish 1 1").await;
        eventually("its publishing to fail", async || old.has_failed()).await;
    }

    let mut new = Node::start(&db.place.url, &[QUICK]).await;
    new.tell("publish 0 2").await;
    eventually("the bookings", async || db.bookings("seq").await.len() >= 7).await;
    assert_eq!((db.bookings("seq").await, db.total("accounts").await), (Vec::from_iter(1..=7), 7));
    assert_eq!(Db::count(&db.pool, "modulith_event").await, 2 * 7, "each entry, and its message");
    db.run("rebuild ledger --yes").await.ended(2, "not kept by release 0.1.0");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs a build of release 0.1.0; run scripts/test"]
async fn the_rows_of_a_released_build_survive_a_kill_of_the_upgrade() {
    const ENTRIES: u64 = 4_000;
    let db = ledger().await;
    let mut old = Node::start_released(&db.place.url, &[QUICK, ("HOLD_SEQ", "9")]).await;
    old.tell(&format!("publish 0 {ENTRIES}")).await;
    old.until_it_says("holding").await;
    old.kill().await;

    let mut upgrade = modulith(&db.place.url, &["migrate"]).spawn().unwrap();
    let moved =
        async || Db::column(&db.pool, "modulith_delivery", "event").await.map_or(0, |it| it.len());
    eventually("the first step", async || moved().await > 0).await;
    upgrade.kill().await.unwrap();

    let builder = || Modulith::builder(db.pool.clone());
    let (first, second) = (builder(), builder());
    tokio::try_join!(first.apply_migrations(), second.apply_migrations()).unwrap();
    let operations = builder().operations().await.unwrap();
    let count = async |filter| operations.count(&filter).await.unwrap();
    assert_eq!(count(Filter::all()).await, 3 * ENTRIES);
    assert_eq!(count(Filter::incomplete().listener("ledger")).await, ENTRIES - 8);
    assert_eq!(Db::count(&db.pool, "modulith_event").await, 2 * ENTRIES);

    let _new = Node::start(&db.place.url, &[QUICK]).await;
    eventually("more bookings", async || db.total("counters").await >= 50).await;
    assert_eq!(db.bookings("seq").await[..50], Vec::from_iter(1..=50));
}
