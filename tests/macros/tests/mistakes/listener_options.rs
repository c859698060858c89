use modulith::*;
use serde::{Deserialize, Serialize};

#[event]
#[derive(Serialize, Deserialize)]
pub struct Paid;

#[module_listener(max_atempts = 3)] // mistake
pub async fn misspelt(_: Paid) {}

#[module_listener(concurrency = 0)] // mistake
pub async fn zero(_: Paid) {}

#[module_listener(timeout = "30")] // mistake
pub async fn no_unit(_: Paid) {}

#[module_listener(backoff = "10m..1s")] // mistake
pub async fn backwards(_: Paid) {}

#[module_listener(id = "a", group = "b")] // mistake
pub async fn id_and_group(_: Paid) {}

#[module_listener(unordered = true)] // mistake
pub async fn flag_with_value(_: Paid) {}

#[module_listener(id = "a", id = "b")] // mistake
pub async fn twice(_: Paid) {}

#[module_listener(batch_size = 10)] // mistake
pub async fn no_batch(_: Paid) {}

#[module_listener(id = "topic:x")] // mistake
pub async fn reserved(_: Paid) {}

#[module_listener(timeout = "5M")] // mistake
pub async fn minutes_or_months(_: Paid) {}

fn main() {}
