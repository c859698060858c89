use events::Tx;
use orders::OrderPlaced;
use sqlx::Sqlite;

events::module!(allowed_dependencies = ["orders"]);
events::verify!();

#[events::contract(from = OrderPlaced)]
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct OrderPlacedV1 {
    order: i64,
}

#[events::module_listener]
async fn charge(event: OrderPlaced, tx: &mut Tx<Sqlite>) -> sqlx::Result<()> {
    note(tx, format!("charged {}", event.order)).await
}

#[events::subscriber("billing", topic = "orders", event_type = "OrderPlacedV1")]
async fn receive(message: OrderPlacedV1, tx: &mut Tx<Sqlite>) -> sqlx::Result<()> {
    note(tx, format!("received {}", message.order)).await
}

async fn note(tx: &mut Tx<Sqlite>, step: String) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO steps VALUES (?)").bind(step).execute(tx.conn()).await.map(drop)
}
