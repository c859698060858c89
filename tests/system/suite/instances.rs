//! Several instances on one database.

use futures_util::future::join_all;

use super::prelude::*;

#[apply(scenario)]
async fn five_instances_that_start_at_once_share_the_work_and_repeat_none() {
    let db = Fixture::new().await;
    publish(&db.publisher(plain::MODULE).await, (0..10_000).map(job)).await;

    // Work that takes a moment, or one instance would be through before the others have joined.
    let work = async |_| {
        tokio::time::sleep(ms(20)).await;
        Ok(())
    };
    let probes: Vec<_> = (0..5).map(|_| Probe::new(work)).collect();
    let start = async |probe| {
        let builder = builder_on(Db::connect(&db.place.url, 3).await, plain::MODULE, probe);
        builder.concurrency(16).start().await.unwrap()
    };
    let apps = join_all(probes.iter().map(start)).await;
    idle(&apps[0]).await;

    let mut handled: Vec<_> = probes.iter().flat_map(Probe::started).collect();
    handled.sort_unstable();
    assert_eq!(handled, upto(10_000));
    assert!(probes.iter().all(|probe| probe.started().len() > 200));
}

#[apply(scenario)]
async fn lanes_rebalance_as_instances_come_and_go() {
    let db = Fixture::new().await;
    let mut apps = Vec::new();
    for count in 1..=3 {
        apps.push(
            db.builder(plain::MODULE, &Probe::default()).lease(ms(3000)).start().await.unwrap(),
        );
        db.until_balanced(count).await;
    }
    apps.remove(0).shutdown().await.unwrap();
    db.until_balanced(2).await;
    assert_eq!(apps[0].operations().listeners().await.unwrap()[0].delivered_by.len(), 2);
}

#[apply(scenario)]
async fn a_run_of_three_leases_happens_once_and_does_not_hold_up_its_lane() {
    let (db, lease, gate) = (Fixture::new().await, ms(2000), Gate::default());
    let probe = Probe::with(&gate, move |gate, call| async move {
        if call.n < 0 {
            tokio::join!(tokio::time::sleep(3 * lease), gate.pass());
        }
        Ok(())
    });
    let first = db.builder(plain::MODULE, &probe).lease(lease).start().await.unwrap();
    publish(&first, (-12..0).map(|n| keyed(n, n))).await;
    until_count(&first, Filter::all().status(Status::Processing), 12).await;

    let second = db.builder(plain::MODULE, &probe).lease(lease).start().await.unwrap();
    eventually("a lane to move", async || db.shares().await.len() == 2).await;
    publish(&second, (0..500).map(|n| keyed(n, n))).await;
    probe.until_succeeded(500).await;

    gate.open();
    drained(&second).await;
    db.until_balanced(2).await;
    assert_eq!(probe.started().len(), 512);
}

#[apply(scenario)]
async fn each_key_keeps_its_order_through_random_failures_and_restarts() {
    let probe = Probe::new(async |call| {
        let mut random =
            fastrand::Rng::with_seed(call.n as u64 * 100 + u64::from(call.delivery.attempt()));
        ensure!(random.u8(..10) > 0, "by chance");
        Ok(())
    });
    let db = Fixture::new().await;
    let start = async || {
        let pool = Db::connect(&db.place.url, 4).await;
        builder_on(pool, transactional::MODULE, &probe).lease(ms(5000)).start().await.unwrap()
    };
    let mut apps = vec![start().await, start().await, start().await];
    for round in 0..15 {
        publish(&apps[round % 3], (0..200).map(|n| keyed(n % 100, round as i64 * 200 + n))).await;
        probe.until_succeeded(round * 150).await;
        if round % 2 == 0 {
            apps.remove(0).shutdown().await.unwrap();
            apps.push(start().await);
        }
    }
    drained(&apps[0]).await;

    let effects = db.effects().await;
    for key in 0..100 {
        let of_key: Vec<_> = effects.iter().copied().filter(|n| n % 100 == key).collect();
        assert_eq!(of_key, (0..30).map(|step| step * 100 + key).collect::<Vec<_>>());
    }
}

mod events_only {
    use serde::{Deserialize, Serialize};
    selectable!();

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    pub struct Audited;
}

mod audit {
    use super::*;
    selectable!();

    #[module_listener]
    async fn record(
        _: events_only::Audited,
        delivery: Delivery,
        probe: State<Probe>,
    ) -> anyhow::Result<()> {
        probe.run(-1, delivery).await
    }
}

#[apply(scenario)]
async fn old_new_and_publishing_instances_run_together() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let old = db
        .builder(plain::MODULE, &probe)
        .only_modules([events_only::MODULE])
        .start()
        .await
        .unwrap();
    let new_code = [plain::MODULE, events_only::MODULE, audit::MODULE];
    let web = Modulith::builder(db.pool.clone())
        .only_modules(new_code)
        .role(Role::Publisher)
        .start()
        .await
        .unwrap();
    publish(&web, (0..50).map(job)).await;
    publish(&web, [events_only::Audited]).await;
    idle(&old).await;
    let waiting = rows(&old, Filter::incomplete()).await;
    assert_eq!(
        waiting.iter().map(|row| (row.status, row.completion_attempts)).collect::<Vec<_>>(),
        [(Status::Published, 0)]
    );
    assert_eq!(count(&old, Filter::orphaned()).await, 0);

    let new = db.builder(plain::MODULE, &probe).only_modules(new_code).start().await.unwrap();
    drained(&new).await;
    assert_eq!(probe.succeeded_sorted(), (-1..50).collect::<Vec<_>>());
    publish(&old, [events_only::Audited]).await;
    probe.until_succeeded(52).await;
}

#[apply(scenario)]
async fn lanes_are_given_up_again_if_the_database_has_lost_that() {
    use modulith::store::{Document, Lanes, Leases, Owners};

    let (db, probe) = (Fixture::new().await, Probe::default());
    let start = async || db.builder(plain::MODULE, &probe).lease(ms(2_000)).start().await.unwrap();
    let _apps = (start().await, start().await);
    db.until_balanced(2).await;
    let store = db.store();
    let first = store.members().await.unwrap()[0].id;
    Owners::update(&store, |it| _ = it.claim(first, "plain", Lanes::ALL, &[])).await.unwrap();
    db.until_balanced(2).await;
}
