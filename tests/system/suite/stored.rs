//! What a release has stored opens in every later one. `tests/stored` has a folder for each format.

use std::path::Path;

use modulith::store::{
    Document, Lanes, Leases, Manifest, Owners, Profile, Queue, Store, Transition,
};
use modulith::time::DayPassed;
use modulith::transport::Transport;
use modulith::{Builder, LocalBroker, permanent};

use super::prelude::*;
use super::subscribers::{in_transaction, parcel};
use crate::support::dump::Dump;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/stored");
const TODAYS_FORMAT: &str = "2";
const ODD_KEY: &str = "nul \0, \u{10}, 'quotes', \\ and \u{1F980}";

mod daily {
    use super::*;
    selectable!();

    #[module_listener(id = "daily")]
    async fn close(_: DayPassed, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        write_effect(tx, 0).await
    }
}

fn builder(db: &Fixture, probe: &Probe, clock: &ManualClock, broker: &LocalBroker) -> Builder<Db> {
    let builder =
        db.builder(plain::MODULE, probe).only_modules([in_transaction::MODULE, daily::MODULE]);
    builder.clock(clock.clone()).transport(broker.clone()).backoff(HOUR..HOUR)
}

/// Leaves rows of every kind, numbered as `opens_and_drains` expects.
async fn fill(db: &Fixture) {
    let (clock, broker) = (frozen_clock(), LocalBroker::new());
    let probe = Probe::new(async |call| match call.n {
        3 => bail!("not now"),
        5..=7 | 21 => Err(permanent("never").into()),
        _ => Ok(()),
    });
    let builder = || builder(db, &probe, &clock, &broker);
    let app = builder().completion_mode(CompletionMode::Archive).start().await.unwrap();
    publish(&app, [job(1)]).await;
    idle(&app).await;
    app.shutdown().await.unwrap();

    let app = builder().start().await.unwrap();
    publish(&app, [job(2), keyed("a", 3), keyed("a", 4), keyed("b", 5), job(6), job(7)]).await;
    idle(&app).await;
    broker.send("parcels", vec![parcel("p", 20), parcel("p", 21)]).await.unwrap();
    app.shutdown().await.unwrap();

    let app = builder().role(Role::Publisher).start().await.unwrap();
    app.operations().discard(&Filter::ids([6]), "a test order").await.unwrap();
    app.operations().resubmit(&Filter::ids([7])).await.unwrap();
    app.operations().pause(&["topic:parcels"]).await.unwrap();
    let mut tx = app.begin().await.unwrap();
    tx.set_metadata("tenant", "acme").unwrap();
    tx.publish(keyed("running", 8)).await.unwrap();
    tx.publish(keyed(ODD_KEY, 9)).await.unwrap();
    tx.publish_after(HOUR, job(10)).await.unwrap();
    tx.publish(in_transaction::Parcel { key: "p".into(), n: 22 }).await.unwrap();
    tx.commit().await.unwrap();
    let running = row_id(&rows(&app, Filter::all().key("running")).await[0]);
    app.shutdown().await.unwrap();

    let (store, dead) = (db.store(), uuid::Uuid::from_u128(1));
    let listeners = [("plain".into(), Profile::default())].into();
    let manifest = Manifest { name: "dead".into(), delivers: true, listeners };
    store.migrate(false).await.unwrap();
    store.join(dead, &manifest, ms(1)).await.unwrap();
    Owners::update(&store, |it| _ = it.claim(dead, "plain", Lanes::ALL, &[])).await.unwrap();
    store
        .apply("plain", &[Transition::Start(&[running])], modulith::Clock::now(&clock))
        .await
        .unwrap();
}

async fn opens_and_drains(script: &str) {
    use Status::*;

    let (db, probe, clock, broker) =
        (Fixture::new().await, Probe::default(), frozen_clock(), LocalBroker::new());
    Db::load(&db.pool, script).await;
    let app = builder(&db, &probe, &clock, &broker).role(Role::Publisher).start().await.unwrap();
    let stored = [
        Completed,
        Completed,
        Failed,
        Published,
        Abandoned,
        Discarded,
        Resubmitted,
        Abandoned,
        Processing,
        Published,
        Published,
        Published,
    ];
    assert_eq!(statuses(&app).await, stored);
    publish(&app, [keyed("a", 11)]).await;
    app.shutdown().await.unwrap();

    clock.advance(48 * HOUR);
    let app = builder(&db, &probe, &clock, &broker).start().await.unwrap();
    assert!(app.operations().listener("topic:parcels").await.unwrap().paused);
    app.operations().resume(&["topic:parcels"]).await.unwrap();
    assert_eq!(app.operations().resubmit(&Filter::abandoned()).await.unwrap(), 2);
    drained(&app).await;
    broker.send("parcels", vec![parcel("p", 20)]).await.unwrap();

    assert_eq!(probe.succeeded_sorted(), [3, 4, 5, 7, 8, 9, 10, 11, 21, 22]);
    assert_eq!(
        Vec::from_iter(probe.succeeded().into_iter().filter(|n| [3, 4, 11].contains(n))),
        [3, 4, 11]
    );
    assert_eq!(
        db.sorted_effects().await,
        [0, 0, 21, 22],
        "two days have passed, and 20 was handled"
    );
    let odd = probe.calls().into_iter().find(|call| call.n == 9).unwrap().delivery;
    assert_eq!((odd.key(), odd.metadata().get("tenant")), (Some(ODD_KEY), Some("acme")));
    assert_eq!(broker.messages("parcels")[0].attribute("tenant"), Some("acme"));
}

#[apply(scenario)]
async fn what_each_release_has_stored_opens_and_drains() {
    for format in Path::new(FOLDER).read_dir().unwrap() {
        let script = std::fs::read_to_string(format.unwrap().path().join(Db::FILE)).unwrap();
        opens_and_drains(&script).await;
    }
}

#[apply(scenario)]
async fn todays_format_is_among_them() {
    let db = Fixture::new().await;
    fill(&db).await;
    let migrations = db.store().migration_script();
    let script = migrations.clone() + &Db::dump_rows(&db.pool).await;
    opens_and_drains(&script).await;

    // A released file is never written again.
    let path = Path::new(FOLDER).join(TODAYS_FORMAT).join(Db::FILE);
    if std::env::var("EXPECTED").is_ok_and(|it| it == "overwrite") && !path.exists() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, script).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap_or_default().starts_with(&migrations),
        "the tables have changed; add a migration, raise TODAYS_FORMAT, and run with EXPECTED=overwrite"
    );
}
