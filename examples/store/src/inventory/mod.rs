//! Counts what is in stock, and says when it runs low.

pub mod dto;
mod http;
mod table;

use dto::{Line, StockRanLow};
pub use http::routes;
pub use table::SCHEMA;

use crate::web::{Problem, Tx};

modulith::module!(
    display_name = "Inventory",
    allowed_dependencies = [],
    named_interfaces = ["dto"]
);

/// Fewer than this is low.
const LOW: u32 = 3;

/// Takes goods out of stock in the caller's transaction, or refuses if there are too few.
pub async fn reserve(tx: &mut Tx, Line { sku, quantity }: &Line) -> Result<(), Problem> {
    let before = table::count(tx.conn(), sku).await?.unwrap_or(0);
    let Some(left) = before.checked_sub(*quantity) else {
        return Err(Problem::Conflict(format!("only {before} of {sku} in stock")));
    };
    table::set(tx.conn(), sku, left).await?;
    if left < LOW && before >= LOW {
        tx.publish(StockRanLow { sku: sku.clone(), left }).await?;
    }
    Ok(())
}

/// Puts reserved goods back.
pub async fn release(tx: &mut Tx, Line { sku, quantity }: &Line) -> Result<(), Problem> {
    let before = table::count(tx.conn(), sku).await?.unwrap_or(0);
    Ok(table::set(tx.conn(), sku, before.saturating_add(*quantity)).await?)
}
