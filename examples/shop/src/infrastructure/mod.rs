//! The outside world: the database, the broker, and the public form of each event.

mod broker;
mod database;

pub use broker::broker;
#[cfg(test)]
pub use database::TABLES;
pub use database::database;
use modulith::contract;
use serde::Serialize;
use uuid::Uuid;

use crate::order::OrderCompleted;

modulith::module!(allowed_dependencies = ["order", "shared"]);

/// What other systems learn of an order. The total stays inside.
#[contract(from = OrderCompleted, version = "1")]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OrderCompletedV1 {
    order_id: Uuid,
    customer_id: String,
}
