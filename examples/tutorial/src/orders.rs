modulith::module!(allowed_dependencies = []);

use modulith::Modulith;
use serde::{Deserialize, Serialize};

use crate::Db;

#[modulith::event(key = order)]
#[derive(Serialize, Deserialize)]
pub struct OrderPlaced {
    pub order: i64,
    pub cents: i64,
}

#[modulith::event(key = order)]
#[derive(Serialize, Deserialize)]
pub struct OrderCancelled {
    pub order: i64,
}

pub async fn place(app: &Modulith<Db>, order: i64, cents: i64) -> anyhow::Result<()> {
    let mut tx = app.begin().await?;
    sqlx::query("INSERT INTO orders VALUES ($1)").bind(order).execute(tx.conn()).await?;
    tx.publish(OrderPlaced { order, cents }).await?;
    Ok(tx.commit().await?)
}

pub async fn cancel(app: &Modulith<Db>, order: i64) -> anyhow::Result<()> {
    let mut tx = app.begin().await?;
    let delete = sqlx::query("DELETE FROM orders WHERE id = $1").bind(order);
    anyhow::ensure!(delete.execute(tx.conn()).await?.rows_affected() == 1, "no such order");
    tx.publish(OrderCancelled { order }).await?;
    Ok(tx.commit().await?)
}
