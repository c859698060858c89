use modulith::admin::{Access, Permission};

use super::TOKEN;
use super::shop::{MARKUP, Shop};
use crate::sqlite::suite::prelude::*;
use crate::support::browser::Browser;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Chromium; run scripts/test"]
async fn every_page_shows_in_chromium_light_and_dark() {
    let shop = Shop::open(Access::token(TOKEN).unwrap()).await;
    shop.invent_history().await;
    let head = rows(&shop.app, Filter::abandoned()).await[0].id;
    for (dark, theme, background) in
        [(false, "light", "rgb(245, 246, 249)"), (true, "dark", "rgb(14, 16, 22)")]
    {
        let browser = Browser::open(dark).await;
        browser.client.goto(&format!("{}#token={TOKEN}", shop.url)).await.unwrap();
        for (page, texts) in [
            (
                "overview",
                &[
                    "1 thing needs attention",
                    "OrderPlaced",
                    "subscription:parcels",
                    "handled a second",
                ][..],
            ),
            (
                "failures",
                &[
                    "card of order * has expired",
                    "HTTP 503 from the bank for order *",
                    "customer-7",
                ],
            ),
            ("events?status=incomplete", &["parked", "abandoned", "Discard all that match"]),
            (
                "listener?id=payments.charge",
                &["It needs attention", "Blocked keys", "Delivered by"],
            ),
            (
                &format!("row?id={head}"),
                &[
                    "card of order 7 has expired",
                    "\"customer\": \"customer-7\"",
                    "inventory.reserve",
                ],
            ),
            ("instances", &["publishes and delivers", "Owner of each lane"]),
        ] {
            browser.script(&format!("location.hash = '#/{page}'")).await;
            browser.until_it_shows(texts).await;
            browser.photograph(&format!("{}-{theme}", page.split('?').next().unwrap())).await;
        }
        assert_eq!(
            browser.script("return getComputedStyle(document.body).backgroundColor").await,
            background
        );
        assert!(!browser.client.current_url().await.unwrap().as_str().contains(TOKEN));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Chromium; run scripts/test"]
async fn an_operator_mends_a_bad_night_in_chromium() {
    let (shop, browser) =
        tokio::join!(Shop::open(Access::token(TOKEN).unwrap()), Browser::open(false));
    shop.order([(u64::MAX, MARKUP.into())]).await;
    browser.client.goto(&shop.url).await.unwrap();
    browser.enter("[type=password]", "wrong").await;
    browser.until_it_shows(&["not the right one"]).await;
    browser.enter("[type=password]", TOKEN).await;

    browser.enter("[type=search]", MARKUP).await;
    browser.until_it_shows(&["3 rows"]).await;
    browser.click("//tr[contains(., 'abandoned')]//a[starts-with(., '#')]").await;
    browser
        .until_it_shows(&[&format!("no account {MARKUP}"), &format!("\"order\": {}", u64::MAX)])
        .await;
    assert_eq!(browser.script("return document.querySelectorAll('main img').length").await, 0);
    browser.click("//button[. = 'Discard']").await;
    browser.until_it_shows(&["Discard 1 row?"]).await;
    browser.enter("dialog input", "a prank").await;
    browser.until_it_shows(&["Discarded 1 row.", "discarded: a prank"]).await;

    let event_id = rows(&shop.app, Filter::all().key(MARKUP)).await[0].event_id;
    browser.enter("[type=search]", &event_id.to_string().to_uppercase()).await;
    browser.until_it_shows(&["3 rows", "discarded"]).await;

    browser.click("//nav/a[. = 'Overview']").await;
    browser.click("//input[@aria-label = 'Choose mail.receipt']").await;
    browser.click("//input[@aria-label = 'Choose mail.confirmation']").await;
    browser.click("//button[. = 'Pause']").await;
    browser.until_it_shows(&["Paused 2 listeners.", "3 things need attention"]).await;
    browser.click("//input[@aria-label = 'Choose all listeners']").await;
    browser.click("//button[. = 'Resume']").await;
    browser.until_it_shows(&["1 thing needs attention"]).await;

    shop.mended.open();
    browser.click("//nav/a[starts-with(., 'Failures')]").await;
    browser.click("//tr[contains(., 'card of order *')]//button[. = 'Discard']").await;
    browser.click("//dialog//button[. = 'Cancel']").await;
    browser.click("//tr[contains(., 'card of order *')]//button[. = 'Resubmit']").await;
    browser.click("//dialog//button[starts-with(., 'Resubmit')]").await;
    until_count(&shop.app, Filter::abandoned(), 0).await;
    browser.click("//a[. = 'All failed and abandoned rows']").await;
    browser.until_it_shows(&["Resubmit all that match"]).await;
    browser.click("//input[@aria-label = 'Choose all rows']").await;
    browser.click("//button[starts-with(., 'Resubmit') and contains(., 'chosen')]").await;
    browser.click("//dialog//button[starts-with(., 'Resubmit')]").await;
    drained(&shop.app).await;
    assert_eq!(count(&shop.app, Filter::all().status(Status::Discarded)).await, 1);

    // The page finds out by itself.
    browser.click("//nav/a[. = 'Overview']").await;
    browser.until_it_shows(&["Nothing needs you"]).await;
    shop.app.pool().close().await;
    browser.until_it_shows(&["This page is out of date"]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Chromium; run scripts/test"]
async fn a_reader_in_chromium_pages_through_rows_and_gets_no_buttons() {
    let (shop, browser) =
        tokio::join!(Shop::open(Access::check(async |_| Permission::Read)), Browser::open(false));
    browser
        .client
        .goto(&format!("{}/ui#/events?listener=inventory.reserve", shop.url))
        .await
        .unwrap();
    for order in [149, 99] {
        browser.until_it_shows(&["read-only", &format!("{{\"order\":{order},")]).await;
        browser.click("//a[. = 'Older →']").await;
    }
    browser.click("//nav/a[starts-with(., 'Failures')]").await;
    assert!(!browser.until_it_shows(&["has expired"]).await.contains("Discard"));
}
