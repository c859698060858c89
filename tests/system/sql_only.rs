//! The scenarios that only a SQL database has: savepoints, failed statements and snapshots.

use std::task::Poll;

use modulith::Error;
use sqlx::{AssertSqlSafe, Row};

use super::suite::prelude::*;

impl Fixture {
    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&self.pool).await.unwrap();
    }

    pub async fn numbers(&self, sql: &str) -> Vec<i64> {
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&self.pool).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }

    pub async fn number(&self, sql: &str) -> i64 {
        self.numbers(sql).await[0]
    }
}

#[apply(scenario)]
async fn borrowed_adopted_and_custom_transactions_publish() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;

    let mut undone = db.pool.begin().await.unwrap();
    app.publish_in(&mut undone, keyed("k", -1)).await.unwrap();
    undone.rollback().await.unwrap();

    let mut borrowed = db.pool.begin().await.unwrap();
    app.publish_in(&mut borrowed, keyed("k", 0)).await.unwrap();
    let mut savepoint = sqlx::Acquire::begin(&mut borrowed).await.unwrap();
    app.publish_in(&mut savepoint, keyed("k", -2)).await.unwrap();
    savepoint.rollback().await.unwrap();
    let mut adopted = app.adopt(borrowed);
    adopted.publish(keyed("k", 1)).await.unwrap();
    adopted.commit().await.unwrap();

    let statement = match Db::KIND {
        Kind::Sqlite => "BEGIN DEFERRED",
        Kind::Postgres => "BEGIN ISOLATION LEVEL SERIALIZABLE -- why not",
        _ => "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; START TRANSACTION",
    };
    let mut custom = app.begin_with(statement).await.unwrap();
    custom.publish(keyed("k", 2)).await.unwrap();
    custom.commit().await.unwrap();
    idle(&app).await;
    assert_eq!(probe.started(), [0, 1, 2]);
}

/// A statement whose failure makes the database give up the whole transaction.
const FATAL: &str = match Db::KIND {
    Kind::Sqlite => "INSERT OR ROLLBACK INTO effects (n) VALUES (NULL)",
    Kind::Postgres => "INSERT INTO effects (n) VALUES (NULL)",
    // Only a deadlock does so there, which `mysql_only` has.
    _ => "ROLLBACK; INSERT INTO effects (n) VALUES (NULL)",
};

mod clumsy {
    use super::*;
    selectable!();

    #[module_listener(backoff = "1h")]
    async fn handle(job: Job, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        write_effect(tx, job.n).await?;
        let result = sqlx::raw_sql(FATAL).execute(tx.conn()).await;
        if job.n == 0 { result.map(drop) } else { Ok(()) }
    }
}

#[apply(scenario)]
async fn a_sql_error_undoes_the_run_whether_it_is_returned_or_swallowed() {
    let db = Fixture::new().await;
    let app = db.start(clumsy::MODULE, &Probe::default()).await;
    publish(&app, [job(0), job(1)]).await;
    idle(&app).await;

    let rows = rows(&app, Filter::failing()).await;
    let [returned, swallowed] = [0, 1].map(|index| rows[index].last_error.clone().unwrap());
    assert!(returned.to_lowercase().contains("null"), "{returned}");
    assert!(swallowed.contains("already ended this transaction"), "{swallowed}");
    assert!(db.effects().await.is_empty());
    // Where a handler can go on without its transaction, its later writes commit on their own.
    let expected = match Db::KIND {
        Kind::Postgres => [Status::Failed, Status::Failed],
        Kind::Sqlite => [Status::Failed, Status::Abandoned],
        _ => [Status::Abandoned, Status::Abandoned],
    };
    assert_eq!(statuses(&app).await, expected);
}

#[apply(scenario)]
async fn commit_fails_once_the_database_has_ended_the_transaction() {
    let db = Fixture::new().await;
    let app = db.publisher(plain::MODULE).await;
    for ending in [FATAL, "ROLLBACK"] {
        for (events, adopted) in [(0, false), (1, false), (0, true), (1, true)] {
            let mut tx = if adopted {
                app.adopt(db.pool.begin().await.unwrap())
            } else {
                app.begin().await.unwrap()
            };
            write_effect(&mut tx, 1).await.unwrap();
            _ = sqlx::raw_sql(ending).execute(tx.conn()).await;
            for n in 0..events {
                tx.publish(job(n)).await.unwrap();
            }
            assert!(
                matches!(tx.commit().await, Err(Error::TransactionEnded)),
                "{ending}, {events}, {adopted}"
            );
        }
        let mut borrowed = db.pool.begin().await.unwrap();
        _ = sqlx::raw_sql(ending).execute(&mut *borrowed).await;
        assert!(matches!(
            app.publish_in(&mut borrowed, job(0)).await,
            Err(Error::TransactionEnded)
        ));
    }
    assert_eq!((db.effects().await, count(&app, Filter::all()).await), (vec![], 0));
}

#[apply(scenario)]
async fn a_refused_nested_begin_cannot_make_events_commit_alone() {
    let db = Fixture::new().await;
    let app = db.publisher(plain::MODULE).await;
    let mut tx = app.begin().await.unwrap();
    write_effect(&mut tx, 1).await.unwrap();
    tx.publish(job(1)).await.unwrap();
    assert!(sqlx::Connection::begin_with(tx.conn(), "BEGIN").await.is_err());

    let committed = u64::from(tx.commit().await.is_ok());
    assert_eq!(
        (db.effects().await.len() as u64, count(&app, Filter::all()).await),
        (committed, committed)
    );
}

#[apply(scenario)]
async fn cancelling_at_any_await_point_leaves_no_transaction_open() {
    let db = Fixture::new().await;
    let pool = Db::connect(&db.place.url, 1).await;
    let app = Modulith::builder(pool.clone())
        .only_modules([plain::MODULE])
        .role(Role::Publisher)
        .start()
        .await
        .unwrap();
    for allowed in 0.. {
        let mut work = Box::pin(async {
            let mut tx = app.begin().await.unwrap();
            write_effect(&mut tx, allowed).await.unwrap();
            tx.publish(job(allowed)).await.unwrap();
            tx.commit().await.unwrap();
        });
        let mut pauses = 0;
        let finished = std::future::poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if pauses < allowed => {
                pauses += 1;
                Poll::Pending
            }
            poll => Poll::Ready(poll.is_ready()),
        })
        .await;
        drop(work);

        // On a connection left inside a transaction, this write would not show on another.
        sqlx::raw_sql("INSERT INTO effects (n) VALUES (-1)").execute(&pool).await.unwrap();
        assert_eq!(db.number("SELECT count(*) FROM effects WHERE n = -1").await, allowed + 1);
        if finished {
            break;
        }
    }
    let committed = db.number("SELECT count(*) FROM effects WHERE n >= 0").await;
    assert_eq!(count(&app, Filter::all()).await, committed as u64);
}

#[apply(scenario)]
async fn delivery_keeps_up_while_a_reader_holds_a_snapshot() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    let begin =
        if Db::KIND == Kind::Postgres { "BEGIN ISOLATION LEVEL REPEATABLE READ" } else { "BEGIN" };
    let mut reader = Some(db.pool.begin_with(begin).await.unwrap());
    sqlx::query("SELECT count(*) FROM event_publication")
        .execute(&mut **reader.as_mut().unwrap())
        .await
        .unwrap();
    for round in 0..40 {
        publish(&app, (0..500).map(|n| keyed(n, round * 500 + n))).await;
        probe.until_succeeded(round as usize * 500).await;
        reader = reader.filter(|_| round < 30);
    }
    idle(&app).await;
    assert_eq!(probe.started().len(), 20_000);
    probe.assert_key_order();
}

#[apply(scenario)]
async fn without_migrating_the_tables_come_from_the_script() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let builder = || db.builder(plain::MODULE, &probe).migrate(false);
    assert!(builder().start().await.unwrap_err().to_string().contains("migration_script()"));
    std::assert_matches!(builder().operations().await, Err(Error::Schema(_)));

    db.execute(&builder().migration_script().unwrap()).await;
    publish(&builder().start().await.unwrap(), [job(0)]).await;
    drained(&builder().start().await.unwrap()).await;
}

#[apply(scenario)]
async fn a_prefix_cannot_begin_with_a_digit() {
    let refusal = Fixture::new()
        .await
        .builder(plain::MODULE, &Probe::default())
        .table_prefix("1st")
        .start()
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("no digit first"), "{refusal}");
}
