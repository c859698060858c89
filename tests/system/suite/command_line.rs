//! The `modulith` command, on each store.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::prelude::*;
use super::stats::troubled;
use crate::support::command::{Ran, modulith, run};

impl Fixture {
    pub async fn run(&self, arguments: &str) -> Ran {
        run(&self.place.url, &Vec::from_iter(arguments.split(' '))).await
    }
}

#[apply(scenario)]
async fn the_command_creates_and_checks_the_tables() {
    let db = Fixture::new().await;
    db.run("status").await.ended(2, "does not exist");
    db.run("migrate --check").await.ended(1, "does not exist");
    db.run("migrate --print --table-prefix shop_").await.ended(0, "shop_event_publication");
    db.run("migrate --table-prefix shop_").await.ended(0, "up to date");
    db.run("migrate --check").await.ended(1, "does not exist");
    assert_eq!(
        db.run("--json --table-prefix shop_ migrate --check").await.json(),
        json!({ "current": true })
    );
    db.run("status --table-prefix shop_").await.ended(0, "Nothing needs attention");
}

#[apply(scenario)]
async fn the_command_shows_rows_and_their_text_stays_text() {
    let db = Fixture::new().await;
    let app = db.start(plain::MODULE, &troubled()).await;
    let key = "a\u{1b}[2J\u{9b}\u{202e}\nb";
    publish(&app, [job(1), keyed(key, -7), keyed(key, 2)]).await;
    idle(&app).await;
    let ids = Vec::from_iter(rows(&app, Filter::all()).await.iter().map(|row| row.id));
    let show = format!("show {}", ids[1]);

    db.run("status").await.ended(1, "plain: 1 row is abandoned");
    assert_eq!(db.run("status --json").await.json()["listeners"][0]["backlog"]["blocked_keys"], 1);
    for arguments in ["list", "list --json", &show, &format!("{show} --json")] {
        let Ran { out, .. } = db.run(arguments).await.ended(0, "order -7 is 100% void");
        assert!(
            out.contains("a\\u001b[2J\\u009b\\u202e\\nb") && !out.contains(['\u{1b}', '\u{9b}']),
            "{out}"
        );
    }
    assert_eq!(db.run(&format!("{show} --json")).await.json()["row"]["ordering_key"], key);
    for (filter, expected) in [
        ("-n 2", &[2, 1][..]),
        ("--incomplete --listener plain --since 1h", &[2, 1]),
        ("--status Completed,ABANDONED", &[1, 0]),
        ("--error VOID --type Job", &[1]),
        ("--older-than 1d", &[]),
    ] {
        let Value::Array(listed) = db.run(&format!("list --json {filter}")).await.json() else {
            panic!()
        };
        let listed = Vec::from_iter(listed.iter().map(|row| row["id"].as_i64().unwrap()));
        assert_eq!(listed, Vec::from_iter(expected.iter().map(|&index| ids[index])), "{filter}");
    }
    db.run("list --listener plian").await.ended(2, "did you mean `plain`?");
    db.run("list --status faild").await.ended(2, "did you mean `FAILED`?");
    db.run("show 99999").await.ended(2, "there is no row 99999");
}

#[apply(scenario)]
async fn the_command_changes_rows_and_destroys_nothing_unasked() {
    let (db, probe) = (Fixture::new().await, troubled());
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, [job(1), keyed("a", -1), keyed("a", 2), job(-2)]).await;
    idle(&app).await;
    let ids = Vec::from_iter(rows(&app, Filter::all()).await.iter().map(|row| row.id));

    for command in ["discard", "purge", "replay", "resubmit"] {
        db.run(&format!("{command} --yes")).await.ended(2, "give ids or a filter, or --all");
    }
    db.run("discard --key a")
        .await
        .ended(2, "Discard 2 rows? They will never be delivered. There is no terminal");
    db.run("purge --all").await.ended(2, "Purge 1 row?");
    db.run("discard --all --dry-run").await.ended(0, "Would discard 3 rows.");
    assert_eq!(count(&app, Filter::incomplete()).await, 3);

    db.run(&format!("resubmit {} {}", ids[0], ids[3])).await.ended(1, "Only 1 of the 2 rows named");
    probe.until_started(4).await;
    db.run(&format!("discard {} --yes --reason refunded", ids[1]))
        .await
        .ended(0, "Discarded 1 row.");
    probe.until_succeeded(2).await;
    db.run("list --status discarded").await.ended(0, "discarded: refunded");

    idle(&app).await;
    db.run("pause plain").await.ended(0, "Paused plain.");
    assert_eq!(db.run("replay --key a --yes --json").await.json(), json!({ "rows": 1 }));
    db.run("status").await.ended(1, "paused");
    db.run("resume plain").await.ended(0, "Resumed plain.");
    probe.until_succeeded(3).await;
    idle(&app).await;
    db.run("purge --all --yes").await.ended(0, "Purged 4 rows.");

    let _successor = db.start(lazy::MODULE, &probe).await;
    db.run("replay --all --to lasy --dry-run").await.ended(2, "did you mean `lazy`?");
    db.run("reassign plain lazy").await.ended(2, "still delivered by");
    app.shutdown().await.unwrap();
    db.run("reassign plain lazy").await.ended(0, "Reassigned 1 row.");
}

#[apply(scenario)]
async fn the_command_serves_the_dashboard_behind_a_token() {
    let db = Fixture::new().await;
    let app = db.start(plain::MODULE, &troubled()).await;
    publish(&app, [keyed("a", -1)]).await;
    idle(&app).await;
    let mut server =
        modulith(&db.place.url, &["serve", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
    let line =
        in_time("the link", BufReader::new(server.stdout.take().unwrap()).lines().next_line())
            .await;
    let line = line.unwrap().unwrap();
    let (url, token) =
        line.strip_prefix("The dashboard is at ").unwrap().split_once("#token=").unwrap();
    assert!(url.starts_with("http://127.0.0.1:"));

    let client = crate::support::http_client();
    assert!(
        client.get(url).send().await.unwrap().text().await.unwrap().contains("<title>modulith")
    );
    for path in ["report", "activity", "failures", "blocked-keys", "rows?search=a"] {
        let request = || client.get(format!("{url}api/{path}"));
        assert_eq!(request().send().await.unwrap().status(), 401);
        let answer: Value =
            request().bearer_auth(token).send().await.unwrap().json().await.unwrap();
        assert!(
            answer.to_string().contains(if path == "activity" { "handled" } else { "plain" }),
            "{answer}"
        );
    }
}
