use axum::body::{Body, to_bytes};
use axum::http::Request;
use modulith::admin::{Access, Permission};
use modulith::testing::TestApp;
use serde_json::{Value, json};
use tower::ServiceExt;

/// A store with one customer and five of the article `tea`.
struct Store {
    app: TestApp<sqlx::Sqlite>,
}

impl Store {
    async fn open() -> Self {
        let store = Self { app: TestApp::everything().prepare(store::create_tables).start().await };
        let user = store.send("POST", "/users", json!({ "name": "Ada" })).await;
        assert_eq!(user, (201, json!({ "id": 1, "name": "Ada" })));
        assert_eq!(store.send("PUT", "/stock/tea", json!({ "quantity": 5 })).await.0, 200);
        store
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let request =
            Request::builder().method(method).uri(path).header("content-type", "application/json");
        let request = request.body(Body::from(body.to_string())).unwrap();
        let router = store::router(self.app.clone(), Access::check(async |_| Permission::Read));
        let response = router.oneshot(request).await.unwrap();
        let status = response.status().as_u16();
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, serde_json::from_slice(&body).unwrap_or(json!(String::from_utf8_lossy(&body))))
    }

    /// Reads once every event has been delivered.
    async fn get(&self, path: &str) -> Value {
        self.app.assert_no_failures().await;
        self.send("GET", path, Value::Null).await.1
    }

    async fn sent(&self, topic: &str) -> Vec<String> {
        let messages = self.app.sent(topic).await;
        messages.iter().map(|message| message.attribute("eventType").unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn an_order_and_its_cancellation_reach_the_stock_the_inbox_and_the_broker() {
    let store = Store::open().await;
    let order = json!({ "user_id": 1, "lines": [{ "sku": "tea", "quantity": 3 }] });
    assert_eq!(store.send("POST", "/orders", order).await, (201, json!({ "id": 1 })));
    assert_eq!(store.get("/stock/tea").await["quantity"], 2);
    assert_eq!(store.send("DELETE", "/orders/1", Value::Null).await.0, 204);
    assert_eq!(
        store.send("DELETE", "/orders/1", Value::Null).await,
        (404, json!("no open order 1"))
    );

    assert_eq!(store.get("/stock/tea").await["quantity"], 5);
    assert_eq!(
        store.get("/users/1/notifications").await,
        json!(["Welcome, Ada.", "Order 1 is placed.", "Order 1 is cancelled."])
    );
    assert_eq!(store.sent("orders").await, ["OrderPlaced", "OrderCancelled"]);
    assert_eq!(store.sent("restocking").await, ["StockRanLow"]);
}

#[tokio::test]
async fn a_refused_order_changes_nothing_and_tells_nobody() {
    let store = Store::open().await;
    let lines = json!([{ "sku": "tea", "quantity": 4 }, { "sku": "jam", "quantity": 1 }]);
    for (order, status) in [
        (json!({ "user_id": 1, "lines": lines }), 409),
        (json!({ "user_id": 2, "lines": lines }), 422),
        (json!({ "user_id": 1, "lines": [] }), 422),
    ] {
        assert_eq!(store.send("POST", "/orders", order).await.0, status);
    }

    assert_eq!(store.get("/stock/tea").await["quantity"], 5);
    assert_eq!(store.get("/users/1/notifications").await, json!(["Welcome, Ada."]));
    assert!(store.sent("orders").await.is_empty() && store.sent("restocking").await.is_empty());
}

#[tokio::test]
async fn the_dashboard_and_the_health_check_are_mounted() {
    let store = Store::open().await;
    assert_eq!(store.get("/health").await, "up");
    assert_eq!(store.get("/admin/api/report").await["listeners"][0]["id"], "notifications.inbox");
}
