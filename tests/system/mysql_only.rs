//! What only MySQL and MariaDB can do to an application.

use modulith::Error;

use super::suite::prelude::*;

#[apply(scenario)]
async fn a_deadlock_that_is_ignored_cannot_make_events_commit_alone() {
    let db = Fixture::new().await.with_ledger().await;
    let app = db.publisher(plain::MODULE).await;
    let (mut first, mut second) = (app.begin().await.unwrap(), app.begin().await.unwrap());
    for (tx, account) in [(&mut first, 1), (&mut second, 2)] {
        Db::add(tx.conn(), "accounts", account, 1).await.unwrap();
        tx.publish(job(account)).await.unwrap();
    }
    let cross = async |mut tx: Tx<Db>, account| {
        _ = Db::add(tx.conn(), "accounts", account, 1).await;
        tx.commit().await
    };
    let ends = tokio::join!(cross(first, 2), cross(second, 1));
    assert!(
        matches!(
            ends,
            (Ok(()), Err(Error::TransactionEnded)) | (Err(Error::TransactionEnded), Ok(()))
        ),
        "{ends:?}"
    );
    assert_eq!((db.total("accounts").await, count(&app, Filter::all()).await), (2, 1));
}

#[apply(scenario)]
async fn text_stays_text_in_any_sql_mode() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let pool = sqlx::mysql::MySqlPoolOptions::new().after_connect(|connection, _| {
        Box::pin(async {
            sqlx::raw_sql("SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', time_zone = '+09:00'")
                .execute(connection)
                .await
                .map(drop)
        })
    });
    let app = builder_on(pool.connect(&db.place.url).await.unwrap(), transactional::MODULE, &probe)
        .start()
        .await
        .unwrap();
    let key = "\\'; DROP TABLE effects; -- \"";
    publish(&app, [keyed(key, 1)]).await;
    idle(&app).await;
    assert_eq!((probe.calls()[0].delivery.key(), db.effects().await), (Some(key), vec![1]));
    assert!(rows(&app, Filter::all().key(key)).await[0].publication_date.elapsed().unwrap() < HOUR);
}
