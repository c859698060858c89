use modulith::*;
use serde::{Deserialize, Serialize};

#[externalized("orders::custmer_id")] // mistake
#[derive(Serialize, Deserialize)]
pub struct MisspeltInTarget {
    order_id: u64,
    customer_id: u64,
}

#[event(key = buyer)] // mistake
#[derive(Serialize, Deserialize)]
pub struct NothingLikeIt {
    order_id: u64,
    total: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Customer {
    number: u64,
}

#[externalized("orders::customer.nmber")] // mistake
#[derive(Serialize, Deserialize)]
pub struct MisspeltFurtherOn {
    customer: Customer,
}

#[externalized("orders::label()")] // mistake
#[derive(Serialize, Deserialize)]
pub struct NoSuchMethod;

#[event(key = customer)] // mistake
#[derive(Serialize, Deserialize)]
pub struct NotText {
    customer: Customer,
}

#[event(key = order)] // mistake
#[derive(Serialize, Deserialize)]
pub enum NotInEveryVariant {
    Paid { order: u64 },
    Void,
}

#[event(key = id + 1)] // mistake
#[derive(Serialize, Deserialize)]
pub struct NotAPath {
    id: u64,
}

#[externalized("orders::id", key = id)] // mistake
#[derive(Serialize, Deserialize)]
pub struct TwoKeys {
    id: u64,
}

// The type is still an event, so its uses give no further errors.
#[module_listener]
async fn hear(_: MisspeltInTarget) {}

pub async fn publish(tx: &mut Tx<sqlx::Postgres>, event: MisspeltInTarget) {
    tx.publish(event).await.unwrap();
}

fn main() {}
