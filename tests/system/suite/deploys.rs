//! Two versions of an application on one database.

use modulith::store::{Leases, Manifest, Profile, Store};
use modulith::transport::Transport;
use modulith::{Error, LocalBroker, subscriber};
use uuid::Uuid;

use super::prelude::*;
use super::subscribers::{Numbered, counts, in_transaction, parcel, with_attribute};

/// Joins as an instance of another build, whose one listener no code here has. Gives the way to leave.
async fn other_build(db: &Fixture, id: &str, profile: Profile) -> impl AsyncFnOnce() + use<> {
    let (instance, events) = (Uuid::now_v7(), profile.event_types.clone());
    let listeners = [(id.into(), profile)].into();
    let manifest = Manifest { name: "other".into(), delivers: true, listeners, events };
    let store = db.store();
    store.migrate(true).await.unwrap();
    store.join(instance, &manifest, HOUR).await.unwrap();
    async move || store.leave(instance).await.unwrap()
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

#[apply(scenario)]
async fn a_renamed_listener_does_not_start_beside_its_old_self() {
    let db = Fixture::new().await;
    let leave = other_build(&db, "former.charge", hearing_jobs("shop::payments")).await;
    let start = || db.builder(moved::MODULE, &Probe::default()).start();
    let Err(Error::Wiring(mistakes)) = start().await else { panic!("it started") };
    assert!(mistakes[0].contains(r#"keep its order with `id = "former.charge"`"#), "{mistakes:?}");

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
    use modulith::store::{Change, Records};

    let (db, probe) = (Fixture::new().await, Probe::default());
    let leave = other_build(&db, "payments.heir", hearing_jobs("shop::payments")).await;
    let writer = db.publisher(plain::MODULE).await;
    publish(&writer, (0..3).map(|n| keyed("k", n))).await;
    writer.shutdown().await.unwrap();
    let give = Change::Reassign("payments.heir");
    db.store().change(&[1, 2, 3], give, SystemTime::now()).await.unwrap();

    let app = db.builder(heir::MODULE, &probe).start().await.unwrap();
    assert_eq!(count(&app, Filter::all().listener("payments.heir")).await, 3);
    assert!(app.operations().listener("heir").await.unwrap().unknown_to.is_empty());

    leave().await;
    probe.until_succeeded(3).await;
    assert_eq!(probe.succeeded(), upto(3));
}

#[apply(scenario)]
async fn an_old_instance_does_not_acknowledge_what_only_a_new_one_subscribes_to() {
    let (db, broker) = (Fixture::new().await, LocalBroker::new());
    let builder = db.builder(in_transaction::MODULE, &Probe::default());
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
