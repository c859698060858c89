modulith::module!(allowed_dependencies = ["orders"]);

use modulith::{Delivery, LazyTx, Tx, module_listener};

use crate::Db;
use crate::orders::{OrderCancelled, OrderPlaced};

#[module_listener(group = "payments")]
async fn charge(event: OrderPlaced, delivery: Delivery, tx: &mut LazyTx<Db>) -> anyhow::Result<()> {
    // Call the bank here, with this as the idempotency key. No connection is held yet.
    println!("charging {} cents, once for {}", event.cents, delivery.event_id());

    let insert = sqlx::query("INSERT INTO payments VALUES ($1, 'charged')").bind(event.order);
    insert.execute(tx.begin().await?.conn()).await?;
    Ok(())
}

#[module_listener(group = "payments")]
async fn refund(event: OrderCancelled, tx: &mut Tx<Db>) -> sqlx::Result<()> {
    let update = sqlx::query("UPDATE payments SET state = 'refunded' WHERE id = $1");
    update.bind(event.order).execute(tx.conn()).await.map(drop)
}

#[tokio::test]
async fn a_cancelled_order_is_refunded() -> sqlx::Result<()> {
    let app = modulith::testing::TestApp::<Db>::module(MODULE).sql(crate::TABLES).start().await;
    app.publish(OrderPlaced { order: 7, cents: 500 }).await;
    app.publish(OrderCancelled { order: 7 }).await;
    app.settle().await;

    let state = sqlx::query_scalar::<_, String>("SELECT state FROM payments");
    assert_eq!(state.fetch_one(app.pool()).await?, "refunded");
    Ok(())
}
