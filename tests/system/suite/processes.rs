//! Instances that die.

use modulith::Database;
use modulith::store::{Begin, Transactions};

use super::prelude::*;
use crate::support::node::Node;
use crate::support::proxy::Proxy;

const QUICK: (&str, &str) = ("LEASE_MS", "1500");

impl Fixture {
    /// Adds the tables that a node's handlers and publishers write, with 100 accounts.
    pub async fn with_ledger(self) -> Self {
        Db::create_table(&self.pool, "bookings", &["account", "seq", "phantom"]).await;
        let store = self.store();
        for table in ["accounts", "counters"] {
            Db::create_table(&self.pool, table, &["n"]).await;
            let (mut transaction, _permit) =
                Transactions::<Db>::begin(&store, Begin::default()).await.unwrap();
            for id in 1..=100 {
                Db::insert(Db::connection(&mut transaction), table, &[("id", id), ("n", 0)])
                    .await
                    .unwrap();
            }
            Transactions::<Db>::commit(&store, transaction, None).await.unwrap();
        }
        self
    }

    /// The entries that were published (`accounts`) or booked (`counters`).
    pub async fn total(&self, table: &str) -> i64 {
        Db::column(&self.pool, table, "n").await.unwrap().iter().sum()
    }

    pub async fn bookings(&self, column: &str) -> Vec<i64> {
        Db::column(&self.pool, "bookings", column).await.unwrap()
    }
}

pub async fn ledger() -> Fixture {
    Fixture::new().await.with_ledger().await
}

#[apply(scenario)]
async fn a_counter_equals_the_committed_events_after_kills_freezes_and_cut_connections() {
    let db = ledger().await;
    let proxy =
        if Db::KIND == Kind::Sqlite { None } else { Some(Proxy::to(db.place.address()).await) };
    let url = proxy
        .as_ref()
        .map_or(db.place.url.clone(), |it| db.place.url.replace(db.place.address(), &it.address));
    let settings = [
        QUICK,
        ("ACCOUNTS", "10"),
        ("PUBLISH_UP_TO", "200"),
        ("PUBLISH_PAUSE_MS", "25"),
        ("FAIL_ONE_IN", "50"),
    ];
    let mut nodes = [Node::start(&url, &settings).await, Node::start(&url, &settings).await];
    let mut random = fastrand::Rng::with_seed(5);
    for kill in 0..8 {
        let progress = kill * 200 + random.i64(1..200);
        eventually("more bookings", async || db.total("counters").await >= progress).await;
        let victim = random.usize(..2);
        nodes[victim].kill().await;
        nodes[victim] = Node::start(&url, &settings).await;
        if kill % 4 == 1 {
            nodes[1 - victim].freeze();
            // The fault's duration: longer than the lease.
            tokio::time::sleep(ms(2500)).await;
            nodes[1 - victim].thaw();
        } else if kill % 2 == 0 {
            proxy.iter().for_each(Proxy::cut_all);
        }
    }
    eventually("all to be published", async || db.total("accounts").await == 2_000).await;
    let operations = Modulith::builder(db.pool.clone()).operations().await.unwrap();
    eventually("all to be handled", async || {
        operations.count(&Filter::incomplete()).await.unwrap() == 0
    })
    .await;

    assert_eq!((db.total("counters").await, db.bookings("phantom").await.iter().sum()), (2_000, 0));
    let bookings =
        Vec::from_iter(db.bookings("account").await.into_iter().zip(db.bookings("seq").await));
    for account in 0..10 {
        let booked = bookings.iter().filter(|it| it.0 == account).map(|it| it.1);
        assert_eq!(Vec::from_iter(booked), Vec::from_iter(1..=200));
    }
}

#[apply(scenario)]
async fn delivery_resumes_within_30_seconds_of_a_kill_with_default_settings() {
    let db = ledger().await;
    let mut first = Node::start(&db.place.url, &[("HOLD_SEQ", "2")]).await;
    first.tell("publish 0 3").await;
    first.until_it_says("holding").await;
    first.kill().await;

    let resumed = async {
        let _second = Node::start(&db.place.url, &[]).await;
        eventually("the bookings", async || db.bookings("seq").await == [1, 2, 3]).await;
    };
    tokio::time::timeout(Duration::from_secs(30), resumed).await.unwrap();
}

#[apply(scenario)]
async fn only_the_event_that_aborts_the_process_is_abandoned() {
    let db = ledger().await;
    let mut publisher = Node::start(&db.place.url, &[QUICK]).await;
    let operations = Modulith::builder(db.pool.clone()).operations().await.unwrap();
    operations.pause(&["journal"]).await.unwrap();
    for account in 0..10 {
        publisher.tell(&format!("publish {account} 5")).await;
    }
    publisher.tell("stop").await;
    publisher.until_it_says("stopped").await;
    operations.resume(&["journal"]).await.unwrap();

    let (mut node, mut deaths) = (Node::spawn(&db.place.url, &[QUICK, ("ABORT_SEQ", "3")]), 0);
    eventually("all but the fatal event and those behind it", async || {
        if node.has_aborted() {
            deaths += 1;
            node = Node::spawn(&db.place.url, &[QUICK, ("ABORT_SEQ", "3")]);
        }
        let count = async |filter| operations.count(&filter).await.unwrap();
        (count(Filter::incomplete()).await, count(Filter::abandoned()).await) == (3, 1)
    })
    .await;

    let [fatal] = &operations.list(&Filter::abandoned(), None, 10).await.unwrap()[..] else {
        panic!("one row")
    };
    assert_eq!(
        (&*fatal.listener_id, &*fatal.serialized_event),
        ("journal", r#"{"account":0,"seq":3,"phantom":false}"#)
    );
    assert!(fatal.last_error.as_deref().unwrap().contains("the process died"));
    assert_eq!((deaths, db.total("counters").await), (8, 50));
    node.until_it_says("the process died").await;
}

#[apply(scenario)]
async fn four_kills_do_not_abandon_a_harmless_slow_handler() {
    let db = ledger().await;
    for kill in 0..4 {
        let mut node = Node::start(&db.place.url, &[QUICK, ("HOLD_SEQ", "1")]).await;
        if kill == 0 {
            node.tell("publish 0 2").await;
        }
        node.until_it_says("holding").await;
        node.kill().await;
    }
    let _last = Node::start(&db.place.url, &[QUICK]).await;
    eventually("the bookings", async || db.bookings("seq").await == [1, 2]).await;
}
