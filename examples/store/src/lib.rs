//! A store with an HTTP API. Each module keeps its tables and routes to itself, and offers the
//! others a few functions and a `dto` interface.

mod inventory;
mod notifications;
mod orders;
mod users;
mod web;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use modulith::admin::{self, Access};
use modulith::operations::{Health, HealthStatus};
pub use web::App;

modulith::verify!();

/// Creates every module's tables, unless they are there.
pub async fn create_tables(pool: sqlx::SqlitePool) -> sqlx::Result<()> {
    for schema in [users::SCHEMA, inventory::SCHEMA, orders::SCHEMA, notifications::SCHEMA] {
        sqlx::raw_sql(schema).execute(&pool).await?;
    }
    Ok(())
}

/// The routes of every module, and the dashboard at `/admin`.
pub fn router(app: App, operators: Access) -> Router {
    Router::new()
        .merge(users::routes())
        .merge(inventory::routes())
        .merge(orders::routes())
        .merge(notifications::routes())
        .route("/health", get(health))
        .nest_service("/admin", admin::router(app.operations(), operators))
        .with_state(app)
}

async fn health(State(app): State<App>) -> (StatusCode, Json<HealthStatus>) {
    match app.health().await {
        Health { status: HealthStatus::Down, .. } => {
            (StatusCode::SERVICE_UNAVAILABLE, Json(HealthStatus::Down))
        }
        Health { status, .. } => (StatusCode::OK, Json(status)),
    }
}

#[cfg(test)]
mod tests {
    use modulith::testing::TestApp;
    use sqlx::Sqlite;

    use crate::orders::dto::OrderPlaced;
    use crate::{notifications, orders};

    #[tokio::test]
    async fn notifications_work_with_no_other_module_and_none_of_their_tables() {
        let app = TestApp::<Sqlite>::module(notifications::MODULE)
            .sql(notifications::SCHEMA)
            .start()
            .await;
        let scenario = app.publish(OrderPlaced { order_id: 4, user_id: 1 }).await;
        let read =
            || sqlx::query_scalar::<_, String>("SELECT text FROM inbox").fetch_optional(app.pool());
        assert_eq!(scenario.state(async || read().await.unwrap()).await, "Order 4 is placed.");
    }

    #[tokio::test]
    async fn orders_bring_along_the_inventory_and_not_the_notifications() {
        let app = TestApp::<Sqlite>::module(orders::MODULE).with_dependencies().start().await;
        let registry = app.registry().to_string();
        assert!(
            registry.contains("StockRanLow") && !registry.contains("notifications.inbox"),
            "{registry}"
        );
    }
}
