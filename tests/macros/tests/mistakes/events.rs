use modulith::*;
use serde::{Deserialize, Serialize};

#[event] // mistake
pub struct NoSerde;

#[event] // mistake
#[derive(Serialize)]
pub struct OnlySerialize;

#[event] // mistake
#[derive(Serialize, Deserialize)]
pub struct Changed<T>(T);

#[event(nmae = "x")] // mistake
#[derive(Serialize, Deserialize)]
pub struct MisspeltOption;

#[event(name = "")] // mistake
#[derive(Serialize, Deserialize)]
pub struct EmptyName;

#[event]
#[externalized("orders")] // mistake
#[derive(Serialize, Deserialize)]
pub struct Both;

#[event] // mistake
pub fn not_a_type() {}

pub async fn publish_any(tx: &mut Tx<sqlx::Postgres>) {
    tx.publish(Changed(1)).await.unwrap();
    tx.publish("no event").await.unwrap(); // mistake
}

// The type is still an event, so its uses give no further errors.
#[module_listener]
async fn hear(_: NoSerde) {}

pub async fn publish(tx: &mut Tx<sqlx::Postgres>, event: NoSerde) {
    tx.publish(event).await.unwrap();
}

fn main() {}
