use modulith::{contract, externalized};
use serde::{Deserialize, Serialize};

#[externalized("orders-{regoin}")] // mistake
#[derive(Serialize, Deserialize)]
struct Misspelt {
    region: String,
}

#[externalized("orders-{region")] // mistake
#[derive(Serialize, Deserialize)]
struct Unclosed {
    region: String,
}

#[externalized("orders", attributes = [tenant])] // mistake
#[derive(Serialize, Deserialize)]
struct NoSuchField {
    tenant_id: String,
}

#[externalized("orders", attributes = [eventType = "x"])] // mistake
#[derive(Serialize, Deserialize)]
struct Reserved;

#[externalized("orders", attributes = region)] // mistake
#[derive(Serialize, Deserialize)]
struct NoList;

#[contract(from = NoList, encoding = "json")] // mistake
#[derive(Serialize)]
struct EncodingAlone;

#[contract(from = NoList, avro, encoding = "text")] // mistake
#[derive(Serialize)]
struct UnknownEncoding;

fn main() {}
