//! A handler's transaction, and the ways in which any transaction can go wrong.

use serde::{Deserialize, Serialize};

use super::prelude::*;

#[apply(scenario)]
async fn a_failed_run_leaves_no_effect_and_its_retry_leaves_one() {
    let probe = Probe::new(async |call| match call.delivery.attempt() {
        1 => bail!("not yet"),
        2 => panic!("still not"),
        3 => std::future::pending().await,
        _ => Ok(()),
    });
    let db = Fixture::new().await;
    let app = db.builder(transactional::MODULE, &probe).timeout(ms(500)).start().await.unwrap();
    publish(&app, [job(1)]).await;
    drained(&app).await;
    assert_eq!(db.effects().await, [1]);
    assert_eq!(rows(&app, Filter::all()).await[0].completion_attempts, 4);
}

#[apply(scenario)]
async fn a_lazy_transaction_holds_no_connection_until_it_begins() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, _| {
        gate.pass().await;
        Ok(())
    });
    let app = builder_on(Db::connect(&db.place.url, 1).await, lazy::MODULE, &probe)
        .start()
        .await
        .unwrap();
    publish(&app, (0..10).map(job)).await;
    probe.until_started(10).await;
    in_time("the only connection", publish(&app, [job(10)])).await;

    gate.open();
    drained(&app).await;
    assert_eq!(db.sorted_effects().await, [0, 2, 4, 6, 8, 10]);
}

#[apply(scenario)]
async fn a_run_whose_row_was_finished_meanwhile_is_rolled_back() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, _| {
        gate.pass().await;
        Ok(())
    });
    let app = db.start(lazy::MODULE, &probe).await;
    publish(&app, [keyed("k", 0), keyed("k", 2)]).await;
    probe.until_started(1).await;
    let first = rows(&app, Filter::all()).await[0].id;
    assert_eq!(app.operations().discard(&Filter::ids([first]), "a test").await.unwrap(), 1);

    gate.open();
    drained(&app).await;
    assert_eq!(
        (db.effects().await, statuses(&app).await),
        (vec![2], vec![Status::Discarded, Status::Completed])
    );
}

mod chain {
    use super::*;
    selectable!();

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    struct Second;

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    struct Third;

    #[module_listener]
    async fn first(_: Job, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        write_effect(tx, 1).await?;
        Ok(tx.publish(Second).await?)
    }

    #[module_listener]
    async fn second(_: Second, tx: &mut Tx<Db>, delivery: Delivery) -> anyhow::Result<()> {
        write_effect(tx, 2).await?;
        tx.publish(Third).await?;
        ensure!(delivery.attempt() > 1, "fails once, after publishing");
        Ok(())
    }

    #[module_listener]
    async fn third(
        _: Third,
        tx: &mut Tx<Db>,
        delivery: Delivery,
        probe: State<Probe>,
    ) -> anyhow::Result<()> {
        write_effect(tx, 3).await?;
        ensure!(delivery.attempt() > 1, "fails once");
        probe.run(3, delivery).await
    }
}

#[apply(scenario)]
async fn each_step_of_a_chain_takes_effect_once_and_keeps_the_metadata() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(chain::MODULE, &probe).await;
    let mut tx = app.begin().await.unwrap();
    tx.set_metadata("tenant", "acme").unwrap();
    tx.publish(job(0)).await.unwrap();
    tx.commit().await.unwrap();
    drained(&app).await;
    assert_eq!((db.effects().await, count(&app, Filter::all()).await), (vec![1, 2, 3], 3));
    assert_eq!(probe.calls()[0].delivery.metadata().get("tenant"), Some("acme"));
}

mod busy {
    use super::*;
    selectable!();

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    struct Echo;

    #[module_listener]
    async fn in_its_transaction(
        job: Job,
        tx: &mut Tx<Db>,
        app: Modulith<Db>,
    ) -> anyhow::Result<()> {
        Db::count(app.pool(), "effects").await;
        write_effect(tx, job.n).await?;
        Ok(tx.publish(Echo).await?)
    }

    #[module_listener]
    async fn in_one_of_its_own(
        _: Job,
        app: Modulith<Db>,
        gate: State<Gate>,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        let mut tx = app.begin().await?;
        probe.run(0, delivery).await?;
        gate.pass().await;
        tx.publish(Echo).await?;
        Ok(tx.commit().await?)
    }

    #[module_listener]
    async fn hear(_: Echo) {}
}

#[apply(scenario)]
async fn fifty_handlers_on_a_pool_of_two_finish_and_leave_the_application_a_connection() {
    let (db, probe, gate) = (Fixture::new().await, Probe::default(), Gate::default());
    let pool = Db::connect(&db.place.url, 2).await;
    let app = builder_on(pool.clone(), busy::MODULE, &probe)
        .state(gate.clone())
        .concurrency(50)
        .start()
        .await
        .unwrap();
    publish(&app, (0..200).map(job)).await;

    probe.until_started(1).await;
    for _ in 0..20 {
        in_time("the application's query", Db::count(&pool, "effects")).await;
    }
    gate.open();
    drained(&app).await;
    assert_eq!((db.effects().await.len(), count(&app, Filter::completed()).await), (200, 800));
    assert_eq!(count(&app, Filter::all().error("*")).await, 0);
}
