use super::dto::{OrderCancelled, OrderPlaced};
use super::table;
use crate::inventory::dto::Line;
use crate::inventory::{self};
use crate::users;
use crate::web::{App, Problem};

/// The order, its reservations and its events are stored together, or none of them is.
pub async fn place(app: &App, user_id: i64, lines: &[Line]) -> Result<i64, Problem> {
    if lines.is_empty() || lines.iter().any(|line| line.quantity == 0) {
        return Err(Problem::Invalid(
            "an order needs `lines`, each with a `quantity` above 0".into(),
        ));
    }
    let mut tx = app.begin().await?;
    if users::find(tx.conn(), user_id).await?.is_none() {
        return Err(Problem::Invalid(format!("no user {user_id}")));
    }
    for line in lines {
        inventory::reserve(&mut tx, line).await?;
    }
    let order_id = table::insert(tx.conn(), user_id, lines).await?;
    tx.publish(OrderPlaced { order_id, user_id }).await?;
    tx.commit().await?;
    Ok(order_id)
}

pub async fn cancel(app: &App, order_id: i64) -> Result<(), Problem> {
    let mut tx = app.begin().await?;
    let Some(user_id) = table::cancel(tx.conn(), order_id).await? else {
        return Err(Problem::NotFound(format!("no open order {order_id}")));
    };
    for line in table::lines(tx.conn(), order_id).await? {
        inventory::release(&mut tx, &line).await?;
    }
    tx.publish(OrderCancelled { order_id, user_id }).await?;
    Ok(tx.commit().await?)
}
