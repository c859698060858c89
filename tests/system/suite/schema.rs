//! The tables: creating them, naming them, and refusing the wrong ones.

use futures_util::future::join_all;
use modulith::Error;

use super::prelude::*;

const VERSION: u64 = if matches!(Db::KIND, Kind::Mongo) { 2 } else { 4 };

#[apply(scenario)]
async fn the_store_keeps_its_contract() {
    modulith::testing::conformance::store::<Db>(&Db::server()).await;
}

#[apply(scenario)]
async fn instances_that_migrate_together_all_start() {
    let db = Fixture::new().await;
    let start = async |_| {
        builder_on(Db::connect(&db.place.url, 2).await, plain::MODULE, &Probe::default())
            .start()
            .await
    };
    for started in join_all((0..8).map(start)).await {
        started.unwrap().shutdown().await.unwrap();
    }
    assert_eq!(
        Db::count(&db.pool, "modulith_version").await,
        if Db::KIND == Kind::Mongo { 1 } else { VERSION }
    );
}

#[apply(scenario)]
async fn a_newer_schema_is_refused_unless_it_breaks_nothing() {
    let db = Fixture::new().await;
    let column = if Db::KIND == Kind::Mongo { "_id" } else { "version" };
    let mut tx = db.publisher(plain::MODULE).await.begin().await.unwrap();
    Db::insert(tx.conn(), "modulith_version", &[(column, 10), ("breaking", 0)]).await.unwrap();
    tx.commit().await.unwrap();

    let mut tx = db.publisher(plain::MODULE).await.begin().await.unwrap();
    Db::insert(tx.conn(), "modulith_version", &[(column, 9)]).await.unwrap();
    tx.commit().await.unwrap();
    let refusal = db.builder(plain::MODULE, &Probe::default()).start().await.unwrap_err();
    let expected =
        format!("is at version 9, and this modulith knows only {VERSION}; upgrade modulith");
    assert!(matches!(&refusal, Error::Schema(why) if why.ends_with(&expected)), "{refusal}");
}

#[apply(scenario)]
async fn a_prefix_keeps_applications_and_foreign_tables_apart() {
    let (db, ours, theirs) = (Fixture::new().await, Probe::default(), Probe::default());
    Db::create_table(&db.pool, "event_publication", &["n"]).await;
    let mut tx = db
        .builder(plain::MODULE, &ours)
        .table_prefix("c_")
        .start()
        .await
        .unwrap()
        .begin()
        .await
        .unwrap();
    Db::insert(tx.conn(), "event_publication", &[("n", 1)]).await.unwrap();
    tx.commit().await.unwrap();
    assert!(
        db.builder(plain::MODULE, &ours)
            .start()
            .await
            .unwrap_err()
            .to_string()
            .contains("set `table_prefix`")
    );

    let first = db.builder(plain::MODULE, &ours).table_prefix("a_").start().await.unwrap();
    let second =
        db.builder(plain::MODULE, &theirs).table_prefix("b".repeat(32)).start().await.unwrap();
    publish(&first, [job(1)]).await;
    publish(&second, [job(2)]).await;
    tokio::join!(idle(&first), idle(&second));
    assert_eq!((ours.started(), theirs.started()), (vec![1], vec![2]));

    for prefix in ["x; DROP TABLE effects", "Upper", &"b".repeat(33)] {
        let refusal =
            db.builder(plain::MODULE, &ours).table_prefix(prefix).start().await.unwrap_err();
        assert!(refusal.to_string().contains("lower-case letters"), "{refusal}");
    }
}
