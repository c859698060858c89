//! Places an order in the SQLite database at `DATABASE_URL`, and prints what followed from it.

use events::{LocalBroker, Modulith};

// Nothing else names `billing`, so this is what links it.
events::verify!();

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = sqlx::SqlitePool::connect(&std::env::var("DATABASE_URL")?).await?;
    sqlx::raw_sql("CREATE TABLE steps (name TEXT)").execute(&pool).await?;
    let app = Modulith::builder(pool).transport(LocalBroker::new()).start().await?;

    let mut tx = app.begin().await?;
    tx.publish(orders::OrderPlaced { order: 7, margin: 40 }).await?;
    tx.commit().await?;
    app.wait_until_idle().await?;

    let steps = sqlx::query_scalar::<_, String>("SELECT name FROM steps ORDER BY name");
    println!("{}", steps.fetch_all(app.pool()).await?.join(", "));
    Ok(app.shutdown().await?)
}
