//! A store on a database of its own, with one instance and one listener.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use modulith_runtime::operations::Publication;
use modulith_runtime::store::*;
use modulith_runtime::{CompletionMode, Config};
use uuid::Uuid;

use crate::{Cleanup, Server, TestDatabase};

pub(super) const LISTENER: &str = "listener";
pub(super) const HOUR: Duration = Duration::from_secs(3600);

pub(super) struct Bench<DB: Database> {
    pub store: DB::Store,
    pub pool: DB::Pool,
    pub instance: Uuid,
    pub now: SystemTime,
    pub interests: InterestCache,
    _cleanup: Cleanup,
}

impl<DB: TestDatabase> Bench<DB> {
    pub async fn new(server: &Server) -> Self {
        let (pool, _cleanup) = DB::create(server).await.unwrap();
        let (store, instance) = join::<DB>(&pool, HOUR).await;
        Self {
            store,
            pool,
            instance,
            now: SystemTime::UNIX_EPOCH + 500_000 * HOUR,
            interests: InterestCache::default(),
            _cleanup,
        }
    }

    /// Inserts an event of ten bytes for each key, with one row. Both get the ids 1, 2 and so on.
    pub async fn insert(&self, keys: &[Option<&str>]) {
        self.publish(&Vec::from_iter(keys.iter().map(|&key| self.event(key)))).await;
    }

    pub async fn publish(&self, events: &[NewEvent]) {
        let (mut transaction, _permit) = self.store.begin(Begin::default()).await.unwrap();
        self.store
            .insert(DB::connection(&mut transaction), events, &self.interests, true)
            .await
            .unwrap();
        self.store.commit(transaction, None).await.unwrap();
    }

    pub fn event(&self, key: Option<&str>) -> NewEvent {
        NewEvent {
            // Without a key, its row is in lane 0.
            event_id: Uuid::from_u64_pair(fastrand::u64(..), 0),
            correlation_id: None,
            kind: EventKind::Event,
            event_type: "Event".into(),
            key: key.map(Arc::from),
            payload: "0123456789".into(),
            metadata: None,
            published_at: self.now,
            due: None,
            recipients: vec![Recipient { listener: LISTENER.into(), ordered: true }],
            decided: Arc::default(),
        }
    }

    /// The rows with these ids, as a write names them.
    pub async fn rows(&self, ids: &[i64]) -> Vec<RowId> {
        let selection = Selection { ids: Some(ids.into()), ..Selection::default() };
        let found =
            self.store.list(&selection, Listing::oldest(ids.len(), Detail::Facts)).await.unwrap();
        let named = |&id| match found.iter().find(|row| row.id == id) {
            Some(row) => RowId { id, position: row.position, event_id: row.event_id },
            None => RowId { id, position: id, event_id: Uuid::nil() },
        };
        ids.iter().map(named).collect()
    }

    pub async fn complete(&self, ids: &[i64]) -> u64 {
        let (rows, completion) = (self.rows(ids).await, self.completion(CompletionMode::Update));
        self.store.complete(&rows, completion).await.unwrap()
    }

    pub async fn mark(&self, ids: &[i64]) {
        self.apply(Transition::Start(&self.rows(ids).await)).await;
    }

    pub async fn unmark(&self, ids: &[i64]) {
        self.apply(Transition::Unstart(&self.rows(ids).await)).await;
    }

    pub fn handler(&self) -> Begin {
        let run = HandlerRun { instance: self.instance, number: fastrand::u32(..), timeout: HOUR };
        Begin { run: Some(run), ..Begin::default() }
    }

    pub async fn epoch(&self) -> Epoch {
        self.status().await.epoch
    }

    /// Completes `rows` as a handler's transaction does.
    pub async fn handle(&self, rows: &[RowId], mode: CompletionMode) -> Commit {
        let epoch = self.epoch().await;
        let (transaction, _permit) = self.store.begin(self.handler()).await.unwrap();
        let finish = Finish { rows, epoch, completion: self.completion(mode) };
        self.store.commit(transaction, Some(finish)).await.unwrap()
    }

    pub async fn read(&self, change: impl FnOnce(&mut Page)) -> Vec<Row> {
        let mut page = Page::new(Lanes::ALL, 100, 1 << 20);
        change(&mut page);
        self.store.read(LISTENER, &page).await.unwrap()
    }

    pub async fn ids(&self, change: impl FnOnce(&mut Page)) -> Vec<i64> {
        self.read(change).await.iter().map(|row| row.id).collect()
    }

    pub async fn apply(&self, transition: Transition<'_>) {
        self.store.apply(LISTENER, &[transition], self.now).await.unwrap();
    }

    pub async fn park(&self, ids: &[i64]) {
        self.apply(Transition::Park(&self.rows(ids).await)).await;
    }

    pub async fn fail(&self, id: i64, retry: Retry) {
        let row = self.rows(&[id]).await[0];
        let failure =
            Failure { row, reason: "why".into(), retry, attempts: 3, failures: 2, crashes: 1 };
        self.apply(Transition::Fail(&[failure])).await;
    }

    pub fn completion(&self, mode: CompletionMode) -> Completion<'static> {
        Completion { listener: LISTENER, mode, now: self.now }
    }

    pub async fn status(&self) -> PollStatus {
        self.store.poll(&[LISTENER]).await.unwrap().remove(0)
    }

    pub async fn has_work(&self, at: SystemTime) -> bool {
        self.store.has_work(&[LISTENER], at).await.unwrap()
    }

    pub async fn all(&self) -> Vec<Publication> {
        self.store.list(&Selection::default(), Listing::oldest(100, Detail::Whole)).await.unwrap()
    }
}

pub(super) async fn join<DB: Database>(pool: &DB::Pool, lease: Duration) -> (DB::Store, Uuid) {
    let (store, instance) = (DB::store(pool.clone(), &Config::default()).unwrap(), Uuid::now_v7());
    store.migrate(true).await.unwrap();
    let listeners = [(LISTENER.into(), Profile::default())].into();
    store
        .join(instance, &Manifest { delivers: true, listeners, ..Manifest::default() }, lease)
        .await
        .unwrap();
    (store, instance)
}
