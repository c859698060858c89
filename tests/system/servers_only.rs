//! The scenarios that only a database server has.

use std::sync::atomic::{AtomicU32, Ordering};

use super::suite::prelude::*;
use crate::support::node::Node;
use crate::support::proxy::{Proxy, contains};

impl Fixture {
    pub async fn through_proxy(&self) -> (Proxy, Pool) {
        let proxy = Proxy::to(self.place.address()).await;
        let url = self.place.url.replace(self.place.address(), &proxy.address);
        (proxy, Db::connect(&url, 10).await)
    }
}

#[apply(scenario)]
async fn a_frozen_instance_is_replaced_and_does_no_harm_when_it_thaws() {
    let db = Fixture::new().await;
    let db = db.with_ledger().await;
    let mut frozen = Node::start(&db.place.url, &[("LEASE_MS", "1500"), ("HOLD_SEQ", "2")]).await;
    frozen.tell("publish 0 4").await;
    frozen.until_it_says("holding").await;
    frozen.freeze();

    // The frozen handler holds the lock on the account's counter.
    let booked = async || db.bookings("seq").await;
    let mut successor = Node::start(&db.place.url, &[("LEASE_MS", "1500")]).await;
    eventually("the successor's bookings", async || booked().await == [1, 2, 3, 4]).await;

    frozen.tell("go").await;
    frozen.thaw();
    frozen.until_it_says("joins again").await;
    successor.tell("stop").await;
    frozen.tell("publish 0 1").await;
    eventually("the thawed one to work again", async || booked().await.len() >= 5).await;
    assert_eq!((booked().await, db.total("counters").await), (vec![1, 2, 3, 4, 5], 5));
}

/// Has a handler with a transaction work on, until `count` pieces that fit have been swallowed.
async fn delivery_outlasts(count: usize, fits: impl Fn(&[u8]) -> bool + Send + Sync + 'static) {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (proxy, pool) = db.through_proxy().await;
    let worker = builder_on(pool.clone(), transactional::MODULE, &probe).timeout(ms(1_000));
    let worker = worker.database_timeout(ms(1_000)).lease(ms(4_000)).start().await.unwrap();
    let web = db.publisher(transactional::MODULE).await;
    let swallowed = proxy.swallow(count, fits);
    publish(&web, (0..200).map(|n| keyed(n % 20, n))).await;
    swallowed.await;
    drained(&web).await;
    assert_eq!(db.sorted_effects().await, upto(200));
    until_health(&worker, HealthStatus::Up, "").await;
}

#[apply(scenario)]
async fn swallowed_commits_use_up_neither_the_handlers_permits_nor_the_pool() {
    let commit = if Db::KIND == Kind::Mongo { "commitTransaction" } else { "COMMIT" };
    delivery_outlasts(15, move |piece| contains(piece, commit)).await;
}

#[apply(scenario)]
async fn no_wait_on_a_connection_is_without_end() {
    let pieces = AtomicU32::new(0);
    // MongoDB's driver waits for a handshake without end, in a task that no caller can reach.
    let is_spared = |piece: &[u8]| Db::KIND == Kind::Mongo && contains(piece, "isMaster");
    let is_next = move || pieces.fetch_add(1, Ordering::Relaxed) % 13 == 12;
    delivery_outlasts(20, move |piece| !is_spared(piece) && is_next()).await;
}

mod hanging {
    use super::*;
    selectable!();

    #[module_listener]
    async fn lazily(_: Job, tx: &mut LazyTx<Db>, gate: State<Gate>) -> modulith::Result<()> {
        tx.begin().await?;
        gate.open();
        std::future::pending().await
    }
}

mod also_hanging {
    use super::*;
    selectable!();

    #[module_listener]
    async fn first(_: Job, _tx: &mut Tx<Db>, gate: State<Gate>) {
        gate.open();
        std::future::pending().await
    }

    #[module_listener]
    async fn second(_: Job, _tx: &mut Tx<Db>) {
        std::future::pending().await
    }
}

#[apply(scenario)]
async fn hung_transactions_leave_a_connection_for_another_listener_and_for_the_application() {
    for module in [hanging::MODULE, also_hanging::MODULE] {
        let (db, probe, hangs) = (Fixture::new().await, Probe::default(), Gate::default());
        let builder = db.builder(transactional::MODULE, &probe).only_modules([module]);
        let app = builder.state(hangs.clone()).shutdown_timeout(ms(10)).start().await.unwrap();
        publish(&app, (0..50).map(job)).await;
        in_time("a hung run", hangs.pass()).await;
        probe.until_succeeded(50).await;
        publish(&app, [job(50)]).await;
        probe.until_succeeded(51).await;
        app.shutdown().await.unwrap();
    }
}

/// It matters behind a pooler that gives each exchange to another server, as `scripts/test` has one.
#[apply(scenario)]
async fn each_operators_statement_runs_with_its_own_values() {
    let db = Fixture::new().await;
    let app = db.publisher(plain::MODULE).await;
    publish(&app, (0..500).map(job)).await;
    let operations = app.operations();
    let (old, recent) = (Filter::incomplete().min_age(24 * HOUR), SystemTime::now() - HOUR);
    let operator = async |_| {
        for _ in 0..25 {
            assert_eq!(operations.discard(&old, "too old").await.unwrap(), 0);
            assert_eq!(count(&app, Filter::incomplete().published_since(recent)).await, 500);
        }
    };
    futures_util::future::join_all((0..4).map(operator)).await;
}

#[apply(scenario)]
async fn a_new_listener_waits_for_a_transaction_that_began_before_it() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let web = db.publisher(super::suite::interests::web::MODULE).await;
    let mut older = modulith::store::Transactions::<Db>::begin(&db.store(), Default::default())
        .await
        .unwrap()
        .0;
    web.publish_in(&mut older, keyed("k", 0)).await.unwrap();
    let app = db.start(super::suite::history::search::MODULE, &probe).await;
    publish(&web, [keyed("other", 1)]).await;
    let is_idle = tokio::time::timeout(ms(1_500), app.wait_until_idle()).await.is_ok();
    assert!(!is_idle && probe.started().is_empty());

    web.adopt(older).commit().await.unwrap();
    idle(&app).await;
    assert_eq!(probe.succeeded_sorted(), [0, 1]);
}
