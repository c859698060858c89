//! SeaORM, over each SQL store.

use modulith::{Error, LocalBroker, SeaOrm};
use sea_orm::{ActiveModelTrait, ConnectionTrait, DbErr, Set, TransactionTrait};

use super::suite::prelude::*;

type Orm = SeaOrm<Db>;

mod effect {
    use sea_orm::entity::prelude::*;

    #[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "effects")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub n: i64,
    }

    #[derive(Debug, Clone, Copy, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

async fn write(connection: &impl ConnectionTrait, n: i64) -> Result<(), DbErr> {
    effect::ActiveModel { n: Set(n), ..Default::default() }.insert(connection).await.map(drop)
}

mod ledger {
    use super::*;
    selectable!();

    #[modulith::externalized("orm-booked::0")]
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Booked(i64);

    #[module_listener(id = "orm")]
    async fn book(job: Job, tx: &mut Tx<Orm>, delivery: Delivery) -> Result<(), DbErr> {
        write(tx.conn(), job.n).await?;
        tx.publish(Booked(job.n + 100)).await?;
        match (job.n, delivery.attempt()) {
            (..0, _) => Err(modulith::permanent("void"))?,
            (_, 1) => Err(DbErr::Custom("once".into())),
            _ => Ok(()),
        }
    }

    #[modulith::subscriber("orm", topic = "orm-booked")]
    async fn confirm(n: i64, tx: &mut Tx<Orm>) -> Result<(), DbErr> {
        write(tx.conn(), n).await
    }
}

async fn start(db: &Fixture) -> Modulith<Orm> {
    let builder =
        Modulith::builder(Orm::new(db.pool.clone().into())).only_modules([ledger::MODULE]);
    builder.transport(LocalBroker::new()).backoff(ms(5)..ms(50)).start().await.unwrap()
}

async fn until_left(app: &Modulith<Orm>, rows: u64) {
    eventually("delivery", async || {
        app.operations().count(&Filter::incomplete()).await.unwrap() == rows
    })
    .await;
}

#[apply(scenario)]
async fn the_store_keeps_its_contract_under_sea_orm() {
    modulith::testing::conformance::store::<Orm>(&Db::server()).await;
}

#[apply(scenario)]
async fn entities_and_events_commit_together_in_publishers_listeners_and_subscribers() {
    let db = Fixture::new().await;
    let app = start(&db).await;
    for (n, commits) in [(1, true), (2, false), (-3, true)] {
        let mut tx = app.begin().await.unwrap();
        write(tx.conn(), 10 * n).await.unwrap();
        tx.publish(keyed(format!("'\0{n}"), n)).await.unwrap();
        (if commits { tx.commit().await } else { tx.rollback().await }).unwrap();
    }
    let abandoned = async || app.operations().count(&Filter::abandoned()).await.unwrap() == 1;
    eventually("the void one", abandoned).await;
    until_left(&app, 1).await;
    app.operations().replay(&Filter::all().listener("topic:orm-booked")).await.unwrap();
    until_left(&app, 1).await;
    assert_eq!(db.sorted_effects().await, [-30, 1, 10, 101]);
    assert_eq!(
        app.operations().list(&Filter::abandoned(), None, 9).await.unwrap()[0]
            .last_error
            .as_deref(),
        Some("void")
    );
}

#[apply(scenario)]
async fn sea_orms_own_transactions_publish_in_order() {
    let db = Fixture::new().await;
    let app = start(&db).await;
    for n in [1, -1] {
        let inner = app.clone();
        let result = app.pool().transaction(|transaction| {
            Box::pin(async move {
                inner.publish_within(transaction, keyed("k", n)).await?;
                if n < 0 { Err(DbErr::Custom("undone".into())) } else { Ok(()) }
            })
        });
        assert_eq!(result.await.is_ok(), n > 0);
    }
    let mut tx = app.begin().await.unwrap();
    tx.publish(keyed("k", 2)).await.unwrap();
    app.publish_within(tx.raw(), keyed("k", 3)).await.unwrap();
    tx.commit().await.unwrap();
    until_left(&app, 0).await;
    assert_eq!(Vec::from_iter(db.effects().await.into_iter().filter(|n| *n < 100)), [1, 2, 3]);

    let mut ended = app.adopt(app.pool().begin().await.unwrap());
    ended.conn().execute_unprepared("ROLLBACK").await.unwrap();
    ended.publish(job(4)).await.unwrap();
    std::assert_matches!(ended.commit().await, Err(Error::TransactionEnded));
}

#[tokio::test]
async fn a_connection_of_another_kind_is_refused() {
    let refusal =
        Modulith::builder(Orm::new(Default::default())).only_modules([]).start().await.unwrap_err();
    assert!(refusal.to_string().contains("change the type in `SeaOrm<…>`"), "{refusal}");
}
