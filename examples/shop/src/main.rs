//! A shop that completes a few orders and tells what becomes of their events.
//!
//! It runs on SQLite and an in-process broker. The features `postgres` and `pubsub` put the same
//! code on PostgreSQL (`DATABASE_URL`) and Pub/Sub (`GOOGLE_CLOUD_PROJECT`, `PUBSUB_EMULATOR_HOST`).
//! On the emulator, the argument `push` makes it consume by push.

mod infrastructure;
mod notification;
mod order;
mod shared;
mod shipping;

use std::time::{Duration, SystemTime};

use modulith::operations::Filter;
use modulith::{Modulith, SubscriptionCounts};

modulith::verify!();

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt()
        .without_time()
        .with_target(false)
        .with_max_level(tracing::Level::WARN)
        .init();
    let scratch = tempfile::tempdir()?;
    let pool = infrastructure::database(scratch.path()).await?;
    let app = Modulith::builder(pool)
        .state(notification::Mailer::flaky())
        .transport(infrastructure::broker().await?)
        .start()
        .await?;
    println!("Registry:\n{}", app.registry());

    let began = SystemTime::now();
    order::complete(&app, "ada", 4_200).await?;
    order::complete(&app, "grace", 1_500).await?;
    order::complete(&app, "ada", 990).await?;
    if let Err(refusal) = order::complete(&app, "linus", 1_000_000).await {
        println!("order: rolled back, so nobody hears of it: {refusal}");
    }

    until_taken(&app, 3).await?;

    println!("\nEvery message is sent again, as after a lost confirmation.");
    let sent = Filter::completed().listener("topic:order-events").published_since(began);
    let resent = app.operations().replay(&sent).await?;
    let SubscriptionCounts { handled, duplicates, .. } = until_taken(&app, 3 + resent).await?;
    println!("\nDone: {handled} orders shipped, and {duplicates} duplicates skipped.");
    Ok(app.shutdown().await?)
}

/// Waits until no row is left, and shipping has taken `messages`. `wait_until_idle` would not do:
/// it counts neither a retry that is not yet due, nor what a broker holds.
async fn until_taken(
    app: &Modulith<shared::Db>,
    messages: u64,
) -> anyhow::Result<SubscriptionCounts> {
    for _ in 0..3000 {
        let counts = app.subscriptions()["order-events-sub"];
        if counts.handled + counts.duplicates >= messages
            && app.operations().count(&Filter::incomplete()).await? == 0
        {
            return Ok(counts);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    anyhow::bail!("some events were not delivered; see the warnings above")
}

#[cfg(test)]
mod tests {
    use modulith::testing::TestApp;
    use serde_json::{Value, json};

    use super::*;
    use crate::infrastructure::TABLES;
    use crate::shared::Db;

    #[tokio::test]
    async fn the_broker_gets_the_contract_even_after_it_has_failed() {
        let app = TestApp::<Db>::module(order::MODULE).sql(TABLES).start().await;
        app.fail_next_sends(1);
        let scenario = app.call(async |app| order::complete(app, "ada", 4_200).await).await;
        let order_id = scenario.event::<order::OrderCompleted>().await.order_id;
        assert!(app.sent("order-events").await.is_empty());

        app.advance(Duration::from_secs(1)).await;
        let body: Value = app.sent("order-events").await[0].json().unwrap();
        assert_eq!(body, json!({ "orderId": order_id, "customerId": "ada" }));
    }

    #[tokio::test]
    async fn an_order_over_the_limit_tells_nobody() {
        let app = TestApp::<Db>::module(order::MODULE).sql(TABLES).start().await;
        order::complete(&app, "linus", 1_000_000).await.unwrap_err();
        app.published::<order::OrderCompleted>().await.assert_none();
    }

    #[tokio::test]
    async fn an_order_that_is_sent_twice_ships_once() {
        let app = TestApp::<Db>::module(shipping::MODULE).sql(TABLES).start().await;
        for _ in 0..2 {
            app.receive(
                "order-events",
                "OrderCompletedV1",
                json!({ "orderId": "1", "customerId": "ada" }),
            )
            .await;
        }
        assert_eq!(
            sqlx::query("SELECT 1 FROM parcels").fetch_all(app.pool()).await.unwrap().len(),
            1
        );
    }
}
