use modulith::*;
use serde::{Deserialize, Serialize};

#[externalized("orders")]
#[derive(Serialize, Deserialize)]
pub struct Paid {
    customer_id: u64,
}

#[event]
#[derive(Serialize, Deserialize)]
pub struct Internal;

#[contract(from = Paid)] // mistake
#[derive(Serialize)]
pub struct FieldTheEventLacks {
    customr_id: u64,
}

#[contract(from = Paid)] // mistake
#[derive(Serialize)]
pub struct OtherType {
    customer_id: String,
}

#[contract(from = Internal)] // mistake
#[derive(Serialize)]
pub struct NeverSent;

#[contract(version = "1")] // mistake
#[derive(Serialize)]
pub struct NoEvent;

#[contract(from = Paid, version = 1)] // mistake
#[derive(Serialize)]
pub struct BareVersion;

#[contract(from = Paid)] // mistake
#[derive(Serialize)]
pub struct NoNames(pub u64);

#[contract(from = Paid)] // mistake
pub struct NoSerde;

fn main() {}
