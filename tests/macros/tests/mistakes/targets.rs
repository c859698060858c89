use modulith::*;
use serde::{Deserialize, Serialize};

#[externalized("orders:id")] // mistake
#[derive(Serialize, Deserialize)]
pub struct OneColon;

#[externalized("::id")] // mistake
#[derive(Serialize, Deserialize)]
pub struct NoTopic;

#[externalized("orders::")] // mistake
#[derive(Serialize, Deserialize)]
pub struct NoKey;

#[externalized("orders::#{#this.id}")] // mistake
#[derive(Serialize, Deserialize)]
pub struct SpringExpression;

#[externalized(orders)] // mistake
#[derive(Serialize, Deserialize)]
pub struct NoQuotes;

#[event("orders")] // mistake
#[derive(Serialize, Deserialize)]
pub struct NotExternalized;

// The type is still an event, so its uses give no further errors.
#[module_listener]
async fn hear(_: OneColon) {}

pub async fn publish(tx: &mut Tx<sqlx::Postgres>, event: OneColon) {
    tx.publish(event).await.unwrap();
}

fn main() {}
