//! Two versions of an application on one database.

use modulith::store::{Change, Completion, Leases, Manifest, Profile, Queue, Records, Store};
use modulith::transport::Transport;
use modulith::{Error, LocalBroker, subscriber};
use uuid::Uuid;

use super::prelude::*;
use super::subscribers::{Numbered, counts, in_transaction, parcel, with_attribute};

/// Joins as an instance of another build, whose one listener no code here has. Gives the way to leave.
async fn other_build(db: &Fixture, id: &str, profile: Profile) -> impl AsyncFnOnce() + use<> {
    let instance = Uuid::now_v7();
    let listeners = [(id.into(), profile)].into();
    let manifest = Manifest { name: "other".into(), delivers: true, listeners };
    let store = db.store();
    store.migrate(true).await.unwrap();
    store.join(instance, &manifest, HOUR).await.unwrap();
    async move || store.remove(instance, modulith::store::Departure::Left).await.unwrap()
}

fn hearing_jobs(module: &str) -> Profile {
    Profile {
        event_types: ["Job".into()].into(),
        module: Some(module.into()),
        ..Profile::default()
    }
}

mod moved {
    use super::*;
    selectable!();

    #[module_listener(id = "billing.charge")]
    async fn charge(_: Job) {}
}

mod unrelated {
    use super::*;
    selectable!();

    #[module_listener(id = "battery.charge", replaces = [])]
    async fn charge(_: Job) {}
}

/// Three rows of one key, for the listener `id`.
async fn rows_for(db: &Fixture, id: &str) {
    let writer = db.publisher(plain::MODULE).await;
    publish(&writer, (0..3).map(|n| keyed("k", n))).await;
    writer.shutdown().await.unwrap();
    db.store().change(&[1, 2, 3], Change::Reassign(id), SystemTime::now()).await.unwrap();
}

#[apply(scenario)]
async fn a_renamed_listener_does_not_start_beside_its_old_self() {
    let db = Fixture::new().await;
    let leave = other_build(&db, "former.charge", hearing_jobs("shop::payments")).await;
    let start = || db.builder(moved::MODULE, &Probe::default()).start();
    let Err(Error::Wiring(mistakes)) = start().await else { panic!("it started") };
    assert!(mistakes[0].contains(r#"keep its order with `id = "former.charge"`"#), "{mistakes:?}");

    let unrelated = db.builder(unrelated::MODULE, &Probe::default()).start().await;
    unrelated.unwrap().shutdown().await.unwrap();

    leave().await;
    start().await.unwrap().shutdown().await.unwrap();
}

mod heir {
    use super::*;
    selectable!();

    #[module_listener(id = "heir", replaces = ["payments.heir", "never existed"])]
    async fn charge(job: Job, probe: State<Probe>, delivery: Delivery) -> anyhow::Result<()> {
        probe.run(job.n, delivery).await
    }
}

#[apply(scenario)]
async fn a_listener_gets_the_rows_of_one_that_it_replaces_once_that_has_stopped() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let leave = other_build(&db, "payments.heir", hearing_jobs("shop::payments")).await;
    rows_for(&db, "payments.heir").await;
    let (mode, now) = (CompletionMode::Update, SystemTime::now());
    let first = db.rows(1).await[0];
    db.store()
        .complete(&[first], Completion { listener: "payments.heir", mode, now })
        .await
        .unwrap();

    let start = || db.builder(heir::MODULE, &probe).lease(ms(3_000)).start();
    db.store().set_paused("payments.heir", true).await.unwrap();
    assert!(start().await.unwrap_err().to_string().contains("which is paused"));
    db.store().set_paused("payments.heir", false).await.unwrap();
    let app = start().await.unwrap();
    assert_eq!(count(&app, Filter::all().listener("payments.heir")).await, 3);

    leave().await;
    probe.until_succeeded(2).await;
    assert_eq!(probe.succeeded(), [1, 2]);
    assert_eq!(app.operations().replay_to(&Filter::all(), "heir").await.unwrap(), 0);
}

#[apply(scenario)]
async fn after_a_rollback_a_listener_gets_its_rows_back_before_any_new_one() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let successor = Profile { replaces: ["plain".into()].into(), ..hearing_jobs("shop::payments") };
    let leave = other_build(&db, "successor", successor).await;
    leave().await;
    rows_for(&db, "successor").await;

    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, [keyed("k", 3)]).await;
    drained(&app).await;
    assert_eq!(probe.succeeded(), upto(4));
}

#[apply(scenario)]
async fn an_old_instance_does_not_acknowledge_what_only_a_new_one_subscribes_to() {
    let (db, broker) = (Fixture::new().await, LocalBroker::new());
    let builder = db.builder(in_transaction::MODULE, &Probe::default()).max_attempts(1);
    let app = builder.transport(broker.clone()).start().await.unwrap();
    let takes = Profile { takes: [Some("Letter".into())].into(), ..Profile::default() };
    let _running = other_build(&db, "subscription:parcels-sub", takes).await;

    let send =
        |name| broker.send("parcels", vec![with_attribute(parcel("", 1), "eventType", name)]);
    let refusal = send("Letter").await.unwrap_err();
    assert!(refusal.to_string().contains("only another instance"), "{refusal}");
    send("Postcard").await.unwrap();
    assert_eq!(counts(&app).ignored, 1);
}

mod elsewhere {
    use super::*;
    selectable!();

    #[subscriber("elsewhere-sub", topic = "parcels")]
    async fn hear(_message: Numbered) {}
}

#[apply(scenario)]
async fn a_broker_in_the_process_keeps_what_only_another_process_subscribes_to() {
    let db = Fixture::new().await;
    let start = |module| db.builder(module, &Probe::default()).transport(LocalBroker::new());
    let other = start(elsewhere::MODULE).role(Role::Publisher).start().await.unwrap();
    let app = start(in_transaction::MODULE).start().await.unwrap();
    publish(&app, [in_transaction::Parcel { key: "a".into(), n: 1 }]).await;
    until_count(&app, Filter::failing().error("*`elsewhere-sub` is only in another*"), 1).await;

    other.shutdown().await.unwrap();
    drained(&app).await;
    assert_eq!(db.effects().await, [1]);
}
