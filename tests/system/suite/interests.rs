//! A publisher need not know the listeners.

use modulith::operations::ProblemKind;
use modulith::{AnyEvent, Error, LocalBroker, RejectionKind};
use serde::{Deserialize, Serialize};

use super::prelude::*;

/// An application with no listener at all.
pub mod web {
    selectable!();
}

pub mod even {
    use super::*;
    selectable!();

    #[module_listener(id = "even", condition = |job: &Job| job.n % 2 == 0)]
    async fn handle(job: Job, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(job.n, delivery).await
    }
}

#[apply(scenario)]
async fn a_listener_gets_the_events_of_a_publisher_that_lacks_it() {
    let (db, all, some) = (Fixture::new().await, Probe::default(), Probe::default());
    let web = db.publisher(web::MODULE).await;
    publish(&web, [keyed("k", -1)]).await;
    let worker = db.start(plain::MODULE, &all).await;
    db.start(even::MODULE, &some).await.shutdown().await.unwrap();
    for n in 0..6 {
        publish(&web, [keyed("k", n)]).await;
    }
    let _back = db.start(even::MODULE, &some).await;
    drained(&worker).await;
    assert_eq!((all.started(), some.started()), (upto(6), vec![0, 2, 4]));
    assert_eq!(Db::count(&db.pool, "modulith_event").await, 7);
}

#[apply(scenario)]
async fn a_removed_listener_is_reported_until_it_is_retired() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (web, worker) = (db.publisher(web::MODULE).await, db.start(plain::MODULE, &probe).await);
    let Err(Error::Refused(why)) = web.operations().retire("plain").await else { panic!() };
    assert_eq!(why.kind(), RejectionKind::ListenerInUse);
    worker.shutdown().await.unwrap();

    publish(&web, [job(1)]).await;
    assert_eq!(web.health().await.problems[0].kind, ProblemKind::Orphaned);
    db.run("retire plain").await.ended(0, "It still has 1 row");
    publish(&web, [job(2)]).await;
    assert_eq!(count(&web, Filter::all()).await, 1);
}

mod heir {
    use super::*;
    selectable!();

    #[module_listener(id = "interested heir", replaces = "interested", start = "beginning")]
    async fn handle(job: Job, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(job.n, delivery).await
    }
}

/// Leaves what a build with one more listener of jobs would.
async fn register(db: &Fixture, listener: &str, event_type: &str) {
    use modulith::store::{Departure, Document, Interests, Leases, Manifest, Profile, Recipient};

    let (store, instance) = (db.store(), uuid::Uuid::now_v7());
    let sources = [(event_type.into(), String::new())].into();
    let listeners = [(listener.into(), Profile { sources, ..Profile::default() })].into();
    store.join(instance, &Manifest { listeners, ..Manifest::default() }, HOUR).await.unwrap();
    store.remove(instance, Departure::Left).await.unwrap();
    let recipient = Recipient { listener: listener.into(), ordered: true };
    Interests::update(&store, |it| it.add(event_type, &recipient, &[])).await.unwrap();
}

#[apply(scenario)]
async fn an_event_goes_to_a_listener_or_to_its_heir_and_never_to_both() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let web = db.publisher(web::MODULE).await;
    publish(&web, [keyed("k", -1)]).await;
    register(&db, "interested", "Job").await;
    publish(&web, [keyed("k", 0)]).await;
    let app = db.start(heir::MODULE, &probe).await;
    publish(&web, [keyed("k", 1)]).await;
    publish(&app, [keyed("k", 2)]).await;
    drained(&app).await;
    assert_eq!((probe.started(), count(&app, Filter::all()).await), (upto(3), 3));
}

#[modulith::event(key = key)]
#[derive(Serialize, Deserialize)]
struct Dropped {
    key: String,
}

#[apply(scenario)]
async fn a_type_that_a_listener_has_dropped_holds_up_no_key() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let web = db.publisher(web::MODULE).await;
    register(&db, "plain", "Dropped").await;
    let app = db.start(plain::MODULE, &probe).await;
    for n in 0..2 {
        publish(&web, [Dropped { key: "k".into() }]).await;
        publish(&web, [keyed("k", n)]).await;
        drained(&app).await;
    }
    assert_eq!(probe.started(), upto(2));
    assert_eq!(statuses(&app).await, [Status::Discarded, Status::Completed, Status::Completed]);
}

/// A later build, in which the handler of `Moved` has left the group `origin`.
mod regrouped {
    use super::*;
    selectable!();

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    pub struct Moved(pub i64);

    #[module_listener(group = "origin")]
    async fn stays(_: Dropped) {}

    #[module_listener(group = "destination", replaces = "origin")]
    async fn moves(event: Moved, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(event.0, delivery).await
    }
}

#[apply(scenario)]
async fn a_handler_that_moves_to_another_group_takes_its_rows_along() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let web = db.publisher(web::MODULE).await;
    register(&db, "origin", "Moved").await;
    publish(&web, [regrouped::Moved(0)]).await;
    let app = db.start(regrouped::MODULE, &probe).await;
    publish(&web, [regrouped::Moved(1)]).await;
    drained(&app).await;
    assert_eq!((probe.succeeded_sorted(), count(&app, Filter::all()).await), (upto(2), 2));
}

#[apply(scenario)]
async fn a_handler_that_seems_to_have_left_a_running_group_is_refused() {
    use modulith::store::{Leases, Manifest, Profile, Store};

    let (db, probe) = (Fixture::new().await, Probe::default());
    db.publisher(web::MODULE).await.shutdown().await.unwrap();
    let hearing = |name: &str| Profile {
        event_types: [name.into()].into(),
        module: Some("elsewhere".into()),
        ..Profile::default()
    };
    let listeners = [("plain".into(), hearing("Other")), ("old.plain".into(), hearing("Job"))];
    let manifest = Manifest { name: "old".into(), delivers: true, listeners: listeners.into() };
    let store = db.store();
    store.migrate(false).await.unwrap();
    store.join(uuid::Uuid::now_v7(), &manifest, HOUR).await.unwrap();
    let error = db.builder(plain::MODULE, &probe).start().await.unwrap_err().to_string();
    assert!(error.contains("`Job` is new to `plain`") && error.contains("`old.plain`"), "{error}");
}

mod exporting {
    use super::*;
    selectable!();

    #[modulith::externalized("exports::key", name = "Export")]
    #[derive(Serialize, Deserialize)]
    pub struct Export {
        key: String,
        n: i64,
        secret: String,
    }

    #[modulith::contract(from = Export)]
    #[derive(Serialize)]
    struct ExportV1 {
        n: i64,
    }
}

mod namesake {
    use super::*;

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    pub struct Export;
}

#[apply(scenario)]
async fn a_topic_gets_the_contract_of_an_event_whose_publisher_lacks_it() {
    use modulith::store::{Begin, EventKind, NewEvent, Transactions};

    let (db, broker) = (Fixture::new().await, LocalBroker::new());
    let builder = db.builder(exporting::MODULE, &Probe::default());
    let worker = builder.transport(broker.clone()).start().await.unwrap();
    publish(&db.publisher(web::MODULE).await, [namesake::Export]).await;
    // As a build stores it in which the event is not externalized.
    let event = NewEvent {
        event_id: uuid::Uuid::now_v7(),
        correlation_id: None,
        kind: EventKind::Event,
        event_type: "Export".into(),
        key: Some("k".into()),
        payload: r#"{"key":"k","n":2,"secret":"s"}"#.into(),
        metadata: None,
        published_at: SystemTime::now(),
        due: None,
        recipients: Vec::new(),
        decided: Default::default(),
    };
    let store = db.store();
    let (mut tx, _permit) = Transactions::<Db>::begin(&store, Begin::default()).await.unwrap();
    let connection = <Db as modulith::Database>::connection(&mut tx);
    Transactions::<Db>::insert(&store, connection, &[event], &Default::default(), true)
        .await
        .unwrap();
    Transactions::<Db>::commit(&store, tx, None).await.unwrap();
    drained(&worker).await;
    let [sent] = &broker.messages("exports")[..] else { panic!() };
    let seen = (&*sent.body, sent.key.as_deref(), sent.attribute("eventType"));
    assert_eq!(seen, (&br#"{"n":2}"#[..], Some("k"), Some("ExportV1")));
}

mod audit {
    use super::*;
    selectable!();

    #[module_listener(id = "trail", start = "beginning", condition = |it: &AnyEvent| it.key() != Some("hidden"))]
    async fn record(
        event: AnyEvent,
        delivery: Delivery,
        probe: State<Probe>,
    ) -> anyhow::Result<()> {
        probe.run(event.parse::<Job>()?.map_or(-1, |job| job.n), delivery).await
    }
}

#[apply(scenario)]
async fn a_listener_of_any_event_gets_every_event_and_no_message() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let web = db.publisher(web::MODULE).await;
    publish(&web, [keyed("k", 1), keyed("hidden", 2)]).await;
    let app = db.start(audit::MODULE, &probe).await;
    publish(&web, [super::subscribers::in_transaction::Parcel { key: "k".into(), n: 3 }]).await;
    publish(&app, [keyed("k", 4)]).await;
    idle(&app).await;
    assert_eq!(probe.started(), [1, -1, 4]);
}
