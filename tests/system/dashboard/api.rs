use modulith::admin::{Access, Permission};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::TOKEN;
use super::shop::{Shop, placed};
use crate::sqlite::suite::prelude::*;
use crate::support::http_client;

impl Shop {
    fn get(&self, path: &str) -> RequestBuilder {
        http_client().get(format!("{}/api/{path}", self.url))
    }

    fn post(&self, path: &str, body: Value) -> RequestBuilder {
        http_client().post(format!("{}/api/{path}", self.url)).json(&body)
    }
}

async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn only_the_token_opens_the_api() {
    assert!(Access::token("short").unwrap_err().to_string().contains("at least 16"));
    let shop = Shop::open(Access::token(format!("{TOKEN}\n")).unwrap()).await;
    let reads = ["report", "activity", "failures", "blocked-keys", "rows", "rows/1"]
        .map(|path| shop.get(path));
    let writes = ["resubmit", "discard", "pause", "resume"]
        .map(|path| shop.post(path, json!({ "rows": {} })));
    for request in reads.into_iter().chain(writes) {
        for wrong in ["", &TOKEN[1..], &format!("{TOKEN}0")] {
            assert_eq!(answer(request.try_clone().unwrap().bearer_auth(wrong)).await.0, 401);
        }
        assert_ne!(answer(request.bearer_auth(TOKEN)).await.0, 401);
    }
    for mount in [shop.url.clone(), format!("{}/", shop.url)] {
        let page = http_client().get(mount).send().await.unwrap();
        assert_eq!((page.status().as_u16(), page.url().path()), (200, "/ops/events/ui"));
        assert!(
            page.headers()["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'")
        );
    }
}

#[tokio::test]
async fn a_cookie_does_not_let_another_site_in_and_a_reader_changes_nothing() {
    let shop = Shop::open(Access::check(async |request| match request.headers.get("cookie") {
        Some(cookie) if cookie == "on-call" => Permission::Write,
        Some(_) => Permission::Read,
        None => Permission::None,
    }))
    .await;
    let pause = |cookie| {
        shop.post("pause", json!({ "listeners": ["mail.receipt"] })).header("cookie", cookie)
    };
    for (request, status) in [
        (shop.get("report"), 403),
        (shop.get("report").header("cookie", "guest"), 200),
        (shop.get("report").header("cookie", "guest").header("sec-fetch-site", "cross-site"), 403),
        (pause("guest"), 403),
        (pause("on-call").header("sec-fetch-site", "same-site"), 403),
        (pause("on-call").header("origin", "http://other.example"), 403),
        (pause("on-call").header("origin", "null"), 403),
        (
            http_client()
                .post(format!("{}/api/pause", shop.url))
                .header("cookie", "on-call")
                .body("{}"),
            415,
        ),
    ] {
        assert_eq!(answer(request).await.0, status);
    }
    let is_paused = async || shop.app.operations().listener("mail.receipt").await.unwrap().paused;
    assert!(!is_paused().await);
    assert_eq!(
        answer(pause("on-call").header("origin", shop.url.replace("/ops/events", ""))).await.0,
        200
    );
    assert!(is_paused().await);
}

#[tokio::test]
async fn a_discard_takes_only_the_rows_that_were_named_and_counted() {
    let shop = Shop::open(Access::check(async |_| Permission::Write)).await;
    for (body, expected) in [
        (json!({ "rows": {}, "reason": "all" }), "say which rows"),
        (json!({ "rows": [], "reason": "no ids" }), "invalid length 0"),
        (
            json!({ "rows": { "listner": "a", "status": "failing" }, "reason": "slip" }),
            "unknown field `listner`",
        ),
        (
            json!({ "rows": { "status": "abandond" }, "reason": "slip" }),
            "did you mean `ABANDONED`?",
        ),
        (json!({ "rows": { "status": "failing" } }), "give a `reason`"),
    ] {
        let (status, answer) = answer(shop.post("discard", body)).await;
        assert!(
            status / 100 == 4 && answer["error"].as_str().unwrap().contains(expected),
            "{answer}"
        );
    }
    let (_, counted) =
        answer(shop.post("discard", json!({ "rows": { "status": "abandoned" }, "dry_run": true })))
            .await;
    shop.order([(207, "late".into())]).await;
    let grown = json!({ "rows": { "status": "abandoned" }, "reason": "expired", "at_most": counted["rows"] });
    assert!(
        answer(shop.post("discard", grown)).await.1["error"]
            .as_str()
            .unwrap()
            .contains("nothing was changed")
    );
    let rows = json!({ "status": "abandoned", "up_to": counted["up_to"] });
    assert_eq!(
        answer(shop.post("discard", json!({ "rows": rows, "reason": "expired" }))).await.1["rows"],
        counted["rows"]
    );
    assert_eq!(count(&shop.app, Filter::abandoned().key("late")).await, 1);
    assert_eq!(answer(shop.get("rows/99999")).await.0, 404);
    assert_eq!(answer(shop.get("activity?minutes=4000000000")).await.0, 400);
}

#[tokio::test]
async fn rows_are_selected_as_the_command_selects_them() {
    let shop = Shop::open(Access::check(async |_| Permission::Read)).await;
    let mut tx = shop.app.begin().await.unwrap();
    tx.set_metadata("tenant", "a=b").unwrap();
    tx.publish(placed(1_000, "north".into())).await.unwrap();
    tx.commit().await.unwrap();
    for (query, rows) in [
        ("metadata=tenant%3Da%3Db&since=1h&status=completed,incomplete", 1),
        ("metadata=tenant%3Da%3Db&older_than=1d", 0),
        ("metadata=tenant%3Da", 0),
    ] {
        let (_, page) = answer(shop.get(&format!("rows?listener=mail.confirmation&{query}"))).await;
        assert_eq!(page["rows"].as_array().unwrap().len(), rows, "{query}");
    }
    for (query, expected) in [
        ("metadata=tenant", "such as tenant=acme"),
        ("since=yesterday", "2027-01-31"),
        ("listener=mail.reciept", "did you mean `mail.receipt`?"),
    ] {
        let (status, answer) = answer(shop.get(&format!("rows?{query}"))).await;
        assert!(
            status / 100 == 4 && answer["error"].as_str().unwrap().contains(expected),
            "{answer}"
        );
    }
}
