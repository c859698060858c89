use modulith::subscriber;

#[derive(serde::Deserialize)]
struct Order {
    order_id: u64,
}

struct Opaque;

#[subscriber(topic = "orders")] // mistake
async fn nameless(_: Order) {}

#[subscriber("shipping")] // mistake
async fn without_topic(_: Order) {}

#[subscriber("shipping orders", topic = "orders")] // mistake
async fn spaced(_: Order) {}

#[subscriber("shipping", topic = "orders", dead_leter = "dead")] // mistake
async fn misspelt(_: Order) {}

#[subscriber("shipping", topic = "orders", dedupe = order_number)] // mistake
async fn unknown_field(_: Order) {}

#[subscriber("shipping", topic = "orders")]
async fn unreadable(_: Opaque) {} // mistake

#[subscriber("shipping", topic = "orders")]
fn blocking(_: Order) {} // mistake

#[subscriber("shipping", topic = "orders")]
async fn wrong_parameter(_: Order, _: String) {} // mistake

#[subscriber("shipping", topic = "orders", retention = "a week")] // mistake
async fn vague(_: Order) {}

#[subscriber("shipping", topic = "orders", dedupe = order_id, batch_size = 5)]
async fn sound(_: Vec<Order>) {}

fn main() {}
