//! A handler that commits the transaction that it was given.

use modulith::LocalBroker;
use modulith::transport::Transport;

use super::prelude::*;
use super::subscribers::{Numbered, parcel};

#[modulith::event]
#[derive(serde::Serialize, serde::Deserialize)]
struct Echo;

/// What it does after its COMMIT depends on `n`.
async fn write_and_commit(tx: &mut Tx<Db>, n: i64) -> anyhow::Result<()> {
    write_effect(tx, n).await?;
    Db::commit(tx.conn()).await?;
    match n {
        0 => Ok(()),
        1 => Ok(tx.publish(Echo).await?),
        2 => bail!("an error"),
        3 => panic!("a panic"),
        4 => Ok(Db::insert(tx.conn(), "no$such table", &[("$n", 1)]).await?),
        _ => std::future::pending().await,
    }
}

mod alone {
    use super::*;
    selectable!();

    #[module_listener(timeout = "3s", concurrency = 1)]
    async fn handle(job: Job, tx: &mut Tx<Db>) -> anyhow::Result<()> {
        write_and_commit(tx, job.n).await
    }

    #[module_listener]
    async fn hear(_: Echo) {}
}

mod together {
    use super::*;
    selectable!();

    #[module_listener(concurrency = 1)]
    async fn handle(jobs: Vec<Job>, tx: &mut LazyTx<Db>) -> anyhow::Result<()> {
        let tx = tx.begin().await?;
        for job in jobs {
            write_effect(tx, job.n).await?;
        }
        Ok(Db::commit(tx.conn()).await?)
    }
}

mod subscribed {
    use super::*;
    selectable!();

    #[modulith::subscriber("committing-sub", topic = "parcels")]
    async fn handle(message: Numbered, tx: &mut Tx<Db>) -> anyhow::Result<()> {
        write_and_commit(tx, message.n).await
    }
}

async fn assert_abandoned_after_one_run(db: &Fixture, app: &Modulith<Db>, events: i64) {
    until_count(app, Filter::abandoned().error("*may have committed*"), events as u64).await;
    assert_eq!(
        (db.sorted_effects().await, count(app, Filter::all()).await),
        (upto(events), events as u64)
    );
}

#[apply(scenario)]
async fn a_listener_is_not_run_again_however_it_ends() {
    let db = Fixture::new().await;
    let app = db.start(alone::MODULE, &Probe::default()).await;
    publish(&app, (0..6).map(job)).await;
    assert_abandoned_after_one_run(&db, &app, 6).await;
}

#[apply(scenario)]
async fn a_batch_is_not_split() {
    let db = Fixture::new().await;
    publish(&db.publisher(together::MODULE).await, (0..10).map(job)).await;
    let app = db.start(together::MODULE, &Probe::default()).await;
    assert_abandoned_after_one_run(&db, &app, 10).await;
}

#[apply(scenario)]
async fn a_message_is_stored_and_not_brought_again() {
    let (db, broker) = (Fixture::new().await, LocalBroker::new());
    let builder = db.builder(subscribed::MODULE, &Probe::default()).transport(broker.clone());
    let app = builder.start().await.unwrap();
    broker.send("parcels", (0..4).map(|n| parcel("", n)).collect()).await.unwrap();
    assert_abandoned_after_one_run(&db, &app, 4).await;
}
