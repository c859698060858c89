//! The contract of the `Store` traits, checked on a store directly.

use std::sync::Arc;

use modulith::store::*;
use uuid::Uuid;

use super::prelude::*;

const LISTENER: &str = "listener";
const LEASE: Duration = HOUR;

struct Bench {
    store: <Db as Database>::Store,
    db: Fixture,
    instance: Uuid,
    now: SystemTime,
}

impl Bench {
    async fn new() -> Self {
        let db = Fixture::new().await;
        let (store, instance) = join(&db, LEASE).await;
        Self { store, db, instance, now: modulith::Clock::now(&frozen_clock()) }
    }

    /// Inserts a row of ten bytes for each key. They get the ids 1, 2 and so on.
    async fn insert(&self, keys: &[Option<&str>]) {
        let row = |key: &Option<&str>| NewRow {
            event_id: Uuid::now_v7(),
            listener: LISTENER.into(),
            event_type: "Event".into(),
            key: key.map(Arc::from),
            ordered: key.is_some(),
            lane: key.map_or(Lane::new(0), Lane::of_key),
            payload: "0123456789".into(),
            metadata: None,
            published_at: self.now,
            due: None,
        };
        let (mut transaction, _permit) = self.store.begin(Begin::Application(None)).await.unwrap();
        self.store
            .insert(&mut transaction, &Vec::from_iter(keys.iter().map(row)), true)
            .await
            .unwrap();
        self.store.commit(transaction).await.unwrap();
    }

    async fn complete(&self, ids: &[i64]) {
        self.store.complete(ids, self.completion(CompletionMode::Update)).await.unwrap();
    }

    async fn read(&self, change: impl FnOnce(&mut Page)) -> Vec<Row> {
        let mut page = Page::new(Lanes::ALL, 100, 1 << 20);
        change(&mut page);
        self.store.read(LISTENER, &page).await.unwrap()
    }

    async fn ids(&self, change: impl FnOnce(&mut Page)) -> Vec<i64> {
        self.read(change).await.iter().map(|row| row.id).collect()
    }

    async fn record(&self, outcomes: Outcomes) {
        self.store.record(LISTENER, &outcomes, self.now).await.unwrap();
    }

    async fn park(&self, ids: &[i64]) {
        self.record(Outcomes { parked: ids.into(), ..Outcomes::default() }).await;
    }

    async fn fail(&self, id: i64, retry: Retry) {
        let failure =
            Failure { id, reason: "why".into(), retry, attempts: 3, failures: 2, crashes: 1 };
        self.record(Outcomes { failed: vec![failure], ..Outcomes::default() }).await;
    }

    fn completion(&self, mode: CompletionMode) -> Completion {
        Completion { mode, now: self.now }
    }

    async fn has_work(&self, at: SystemTime) -> bool {
        self.store.has_work(&[LISTENER], at).await.unwrap()
    }

    async fn all(&self) -> Vec<Publication> {
        self.store.list(&Selection::default(), 0, 100).await.unwrap()
    }
}

async fn join(db: &Fixture, lease: Duration) -> (<Db as Database>::Store, Uuid) {
    let (store, instance) =
        (Db::store(db.pool.clone(), &modulith::Config::default()).unwrap(), Uuid::now_v7());
    store.migrate(true).await.unwrap();
    let manifest = Manifest {
        delivers: true,
        listeners: [(LISTENER.into(), Default::default())].into(),
        ..Manifest::default()
    };
    store.join(instance, &manifest, lease).await.unwrap();
    (store, instance)
}

const A: Option<&str> = Some("a");
const B: Option<&str> = Some("b");

#[apply(scenario)]
async fn a_read_takes_the_front_of_each_lane() {
    let bench = Bench::new().await;
    bench.insert(&[A, B, A, B, A, None]).await;
    assert_eq!(bench.ids(|_| ()).await, [1, 2, 3, 4, 5, 6]);
    assert_eq!(bench.ids(|page| page.per_lane = 1).await, [1, 2, 6]);
    assert_eq!(bench.ids(|page| (page.per_lane, page.skip) = (1, vec![1, 6])).await, [2, 3]);
    assert_eq!(bench.ids(|page| page.lanes = Lane::of_key("b").into()).await, [2, 4]);
    assert_eq!(bench.ids(|page| page.bytes = 1).await, [1]);
    assert_eq!(bench.ids(|page| page.bytes = 21).await, [1, 2, 3]);
    assert_eq!(bench.ids(|page| (page.newest, page.per_lane) = (true, 1)).await, [6]);
    assert_eq!(
        bench.ids(|page| (page.newest, page.per_lane, page.skip) = (true, 1, vec![6, 1])).await,
        [3]
    );

    bench.store.set_paused(LISTENER, true).await.unwrap();
    assert_eq!((bench.ids(|_| ()).await, bench.has_work(bench.now).await), (vec![], false));
}

#[apply(scenario)]
async fn a_read_finds_requeued_rows_under_its_floors() {
    let bench = Bench::new().await;
    let keys = ["failed", "timed", "parked", "abandoned", "reassigned", "above"];
    bench.insert(&keys.map(Some)).await;
    bench.fail(1, Retry::Now).await;
    bench.fail(2, Retry::After(HOUR)).await;
    bench.store.promote(LISTENER, Lanes::ALL, bench.now + HOUR, 9).await.unwrap();
    bench.park(&[3]).await;
    let unparked = vec!["parked".into()];
    bench.record(Outcomes { unparked, unpark_rows: 9, ..Outcomes::default() }).await;
    bench.fail(4, Retry::Never).await;
    bench.store.change(&[4], Change::Resubmit, bench.now).await.unwrap();
    for listener in ["other", LISTENER] {
        bench.store.change(&[5], Change::Reassign(listener), bench.now).await.unwrap();
    }
    assert_eq!(bench.ids(|page| page.floors = [5; Lane::COUNT]).await, [1, 2, 3, 4, 5, 6]);
}

#[apply(scenario)]
async fn a_read_says_what_stands_before_and_behind_a_row() {
    let bench = Bench::new().await;
    let (c, d) = (Some("c"), Some("A"));
    bench.insert(&[A, A, A, B, B, B, c, c, d, None]).await;
    bench.fail(2, Retry::After(HOUR)).await;
    bench.park(&[5]).await;
    bench.fail(7, Retry::Never).await;
    let places: Vec<_> = bench.read(|_| ()).await.iter().map(|row| (row.id, row.place)).collect();
    let expected = [
        (1, Place::Clear),
        (3, Place::Blocked),
        (4, Place::AheadOfParked),
        (6, Place::Blocked),
        (8, Place::Blocked),
        (9, Place::Clear),
        (10, Place::Unordered),
    ];
    assert_eq!(places, expected);
}

#[apply(scenario)]
async fn no_write_changes_a_finished_row() {
    let bench = Bench::new().await;
    bench.insert(&[A, B]).await;
    bench.complete(&[1]).await;
    bench.store.change(&[2], Change::Discard("gone"), bench.now).await.unwrap();
    let (before, ids) = (bench.all().await, [1, 2]);

    bench.park(&ids).await;
    bench.store.mark_started(&ids, bench.now).await.unwrap();
    bench.store.unmark_started(&ids).await.unwrap();
    bench.complete(&ids).await;
    for id in ids {
        bench.fail(id, Retry::Now).await;
    }
    for change in [Change::Resubmit, Change::Discard("again"), Change::Reassign("other")] {
        assert_eq!(bench.store.change(&ids, change, bench.now).await.unwrap(), 0);
    }
    for mode in [CompletionMode::Update, CompletionMode::Delete, CompletionMode::Archive] {
        let begin = Begin::Handler { instance: uuid::Uuid::nil(), timeout: HOUR };
        let (transaction, _permit) = bench.store.begin(begin).await.unwrap();
        assert!(
            !bench.store.commit_handled(transaction, &ids, bench.completion(mode)).await.unwrap()
        );
    }
    assert_eq!(bench.all().await, before);
}

#[apply(scenario)]
async fn writes_can_be_repeated() {
    let bench = Bench::new().await;
    bench.insert(&[None, None, None]).await;
    for _ in 0..2 {
        bench.store.mark_started(&[1, 2], bench.now).await.unwrap();
        bench.fail(3, Retry::Now).await;
    }
    for _ in 0..2 {
        bench.store.unmark_started(&[2]).await.unwrap();
    }
    let rows: Vec<_> = bench
        .read(|_| ())
        .await
        .iter()
        .map(|row| (row.started, row.attempts, row.failures, row.crashes))
        .collect();
    assert_eq!(rows, [(true, 1, 0, 0), (false, 0, 0, 0), (false, 3, 2, 1)]);
}

#[apply(scenario)]
async fn a_late_write_cannot_free_an_abandoned_row() {
    let bench = Bench::new().await;
    bench.insert(&[A]).await;
    bench.fail(1, Retry::Never).await;
    bench.store.mark_started(&[1], bench.now).await.unwrap();
    bench
        .record(Outcomes {
            parked: vec![1],
            unparked: vec!["a".into()],
            unpark_rows: 9,
            ..Outcomes::default()
        })
        .await;
    assert_eq!((bench.all().await[0].status, bench.ids(|_| ()).await), (Status::Abandoned, vec![]));
}

#[apply(scenario)]
async fn rows_are_promoted_when_due_and_in_the_given_lanes() {
    let bench = Bench::new().await;
    bench.insert(&[A, B, None]).await;
    for id in 1..=3 {
        bench.fail(id, Retry::After(HOUR * id as u32)).await;
    }
    let at = |hours| bench.now + HOUR * hours;
    assert_eq!([bench.has_work(at(0)).await, bench.has_work(at(1)).await], [false, true]);
    let not_a = Lanes::ALL - Lane::of_key("a").into();
    let promoted = bench.store.promote(LISTENER, not_a, at(2), 10).await.unwrap();
    assert_eq!(promoted, Promoted { lanes: Lane::of_key("b").into(), next_due: Some(at(3)) });
    bench.store.promote(LISTENER, Lanes::ALL, at(3), 1).await.unwrap();
    assert_eq!(bench.ids(|_| ()).await, [1, 2]);

    let survey = Survey {
        listener: LISTENER.into(),
        ready: true,
        next_due: Some(at(3)),
        ..Survey::default()
    };
    assert_eq!(bench.store.survey(&[LISTENER, "unknown"]).await.unwrap(), [survey]);
}

#[apply(scenario)]
async fn a_sweep_finds_stalled_keys_and_unparking_goes_a_page_at_a_time() {
    let bench = Bench::new().await;
    bench.insert(&[Some(""), A, A, B, B, B]).await;
    bench.fail(2, Retry::Never).await;
    bench.park(&[1, 3, 4, 5, 6]).await;
    assert!(bench.has_work(bench.now).await);
    let first = bench.store.sweep(LISTENER, None, 2).await.unwrap();
    assert_eq!(first, Sweep { stalled: vec!["".into()], resume_after: Some("a".into()) });
    let second = bench.store.sweep(LISTENER, Some("a"), 2).await.unwrap();
    assert_eq!(second, Sweep { stalled: vec!["b".into()], resume_after: None });

    bench
        .record(Outcomes {
            unparked: vec!["".into(), "b".into()],
            unpark_rows: 2,
            ..Outcomes::default()
        })
        .await;
    assert_eq!(bench.ids(|_| ()).await, [1, 4, 5]);
    bench.complete(&[1, 4, 5, 6]).await;
    assert!(!bench.has_work(bench.now).await);
    assert!(bench.store.survey(&[LISTENER]).await.unwrap()[0].parked);
}

#[apply(scenario)]
async fn an_id_is_never_used_again() {
    let bench = Bench::new().await;
    bench.insert(&[None]).await;
    bench.store.complete(&[1], bench.completion(CompletionMode::Delete)).await.unwrap();
    bench.insert(&[None]).await;
    assert_eq!(bench.ids(|_| ()).await, [2]);
}

#[apply(scenario)]
async fn a_lane_has_one_owner_until_that_releases_it_or_is_evicted() {
    let Bench { store, db, instance, .. } = Bench::new().await;
    let (other_store, other) = join(&db, ms(1)).await;
    let [released, kept, free] = [0, 1, 2].map(|number| Lanes::from(Lane::new(number)));
    let claim = async |lanes| {
        store
            .claim(instance, &[(LISTENER, lanes)])
            .await
            .unwrap()
            .pop()
            .map(|it| (it.lanes, it.inherited))
    };

    other_store.claim(other, &[(LISTENER, released | kept)]).await.unwrap();
    store.release(instance, &[(LISTENER, Lanes::ALL)]).await.unwrap();
    assert_eq!(claim(released | kept | free).await, Some((free, Lanes::NONE)));
    other_store.release(other, &[(LISTENER, released)]).await.unwrap();
    assert_eq!(claim(released | kept).await, Some((released, Lanes::NONE)));

    drop(other_store);
    let alive =
        async || Vec::from_iter(store.members().await.unwrap().iter().map(|member| member.alive));
    eventually("the other to be dead", async || alive().await == [true, false]).await;
    assert_eq!(claim(kept).await, None);
    store.evict(other).await.unwrap();
    assert_eq!(claim(kept).await, Some((kept, kept)));
    assert!(!store.renew(other, LEASE, false).await.unwrap());

    assert!(
        store.renew(instance, LEASE, true).await.unwrap()
            && store.members().await.unwrap()[0].leaving
    );
    store.leave(instance).await.unwrap();
    assert_eq!((alive().await, db.number("SELECT count(*) FROM modulith_lane").await), (vec![], 0));
}
