//! The scenarios that only a database server has.

use super::suite::prelude::*;
use crate::support::node::Node;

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
