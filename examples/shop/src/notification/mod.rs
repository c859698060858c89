//! Tells customers about their orders.

mod mailer;

pub use mailer::Mailer;
use modulith::{Delivery, State, Tx, module_listener};

use crate::order::OrderCompleted;
use crate::shared::Db;

modulith::module!(allowed_dependencies = ["order", "shared"]);

/// Runs at least once, and holds no connection. While a mail fails, that customer's next one waits.
#[module_listener(backoff = "200ms..1m")]
async fn send_mail(
    event: OrderCompleted,
    State(mailer): State<Mailer>,
    delivery: Delivery,
) -> anyhow::Result<()> {
    mailer.send(&event.customer_id, &format!("thank you for {}", event.total))?;
    if delivery.attempt() > 1 {
        println!("notification: that took {} attempts", delivery.attempt());
    }
    Ok(())
}

/// Takes effect exactly once: its row commits together with the event's completion.
#[module_listener(id = "notification.record")]
async fn record(event: OrderCompleted, tx: &mut Tx<Db>) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO notifications (order_id) VALUES ($1)")
        .bind(event.order_id.to_string())
        .execute(tx.conn())
        .await?;
    println!("notification: recorded {} for {}", event.total, event.customer_id);
    Ok(())
}
