//! Takes rows from the store to their handlers, and their outcomes back.
//!
//! The `scheduler` holds the rules. Around it, for each listener, a `pump` talks to the store and a
//! `runner` calls the handler. For the whole instance, the `coordinator` leases lanes, the `poller`
//! finds work that nothing announced, and the `hub` passes on wake-ups. A `consumer` does the same
//! job for a broker's subscription.

mod consumer;
mod coordinator;
mod hub;
mod poller;
mod pump;
mod queues;
mod quiet;
mod retry;
mod runner;
mod scheduler;
mod slot;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, RwLock, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use consumer::Ending;
pub use consumer::SubscriptionCounts;
pub(crate) use consumer::{Consumer, Counter, Outcome as Consumed, Subscribers};
use coordinator::Coordinator;
pub(crate) use hub::Hub;
pub(crate) use quiet::Quiet;
pub(crate) use retry::RetryPolicy;
use runner::Runner;
pub(crate) use scheduler::{Batching, Settings};

use crate::handler::Fault;
use crate::store::{Completion, Manifest, Member, Row, Store};
use crate::transport::Redelivery;
use crate::{Clock, Config, Error, Result};

/// How long the dispatcher waits for the database before it takes the connection for dead.
const STORE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a shutdown waits, past its timeout, for the last outcomes to be recorded.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// Where a listener's rows go: to its handlers, or to a broker.
#[async_trait]
pub(crate) trait Target: Send + Sync {
    /// Waits for what a run of rows like `first` must hold before it begins.
    async fn reserve(&self, _first: &Row) -> Option<OwnedSemaphorePermit> {
        None
    }

    /// Whether marking rows like `first` during their run would make that fail.
    fn minds_marks(&self, _first: &Row) -> bool {
        false
    }

    async fn deliver(
        &self,
        rows: &[Row],
        reserved: Option<OwnedSemaphorePermit>,
    ) -> Result<Delivered, Fault>;
}

pub(crate) enum Delivered {
    /// The completion is yet to be recorded.
    Handled,
    /// The rows are complete in the store.
    Committed,
}

/// What all parts of a running instance share.
pub(crate) struct Instance {
    pub id: Uuid,
    pub config: Config,
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub hub: Hub,
    /// The instances as of the last heartbeat.
    pub members: watch::Sender<Vec<Member>>,
    /// All complaints about the database share this, however many listeners there are.
    pub outage: Quiet,
}

impl Instance {
    pub fn completion(&self) -> Completion {
        Completion { mode: self.config.completion_mode, now: self.clock.now() }
    }
}

/// Gives up on a call of the store that does not answer.
pub(crate) async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    within(STORE_TIMEOUT, call).await
}

pub(crate) async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    let silent =
        |_| Error::Database(format!("the database did not answer within {limit:?}").into());
    tokio::time::timeout(limit, call).await.map_err(silent)?
}

/// Makes a panic in the application's code a failure like any other.
async fn caught<T>(run: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let result = AssertUnwindSafe(run).catch_unwind().await;
    result.unwrap_or_else(|panic| Err(Fault::panicked(&*panic)))
}

/// The background tasks of one instance.
pub(crate) struct Dispatcher {
    instance: Arc<Instance>,
    pumps: JoinSet<()>,
    helpers: JoinSet<()>,
    stopping: CancellationToken,
    consumers: JoinSet<()>,
    pulling: Ending,
    /// These end after the pumps, which may be the ones that push to them.
    pushed: Ending,
}

impl Dispatcher {
    /// Joins the other instances and begins to deliver. `listeners` must be those of the hub.
    pub async fn start(
        instance: Arc<Instance>,
        manifest: Manifest,
        listeners: Vec<(Arc<str>, Box<dyn Target>, RetryPolicy)>,
        subscriptions: Vec<Consumer>,
    ) -> Result<Self> {
        let stopping = CancellationToken::new();
        let coordinator = Coordinator::join(instance.clone(), manifest, stopping.clone()).await?;
        let solitude = Arc::new(RwLock::new(()));
        let mut pumps = JoinSet::new();
        for (id, target, retry) in listeners {
            if let Some(slot) = instance.hub.slot(&id) {
                let runner =
                    Runner::new(instance.clone(), slot.clone(), target, retry, solitude.clone());
                pumps.spawn(pump::run(Arc::new(runner)));
            }
        }
        let mut helpers = JoinSet::new();
        helpers.spawn(coordinator.run());
        helpers.spawn(hub::send_hints(instance.clone()));
        helpers.spawn(hub::remind(instance.clone()));
        if !pumps.is_empty() {
            helpers.spawn(hub::receive_hints(instance.clone()));
            helpers.spawn(poller::run(instance.clone()));
        }
        let (mut consumers, pulling, pushed) =
            (JoinSet::new(), Ending::default(), Ending::default());
        for consumer in subscriptions {
            let ending =
                if consumer.source.redelivery() == Redelivery::Pushed { &pushed } else { &pulling };
            consumers.spawn(consumer.run(instance.clone(), solitude.clone(), ending.clone()));
        }
        Ok(Self { instance, pumps, helpers, stopping, consumers, pulling, pushed })
    }

    /// Starts nothing more, lets runs finish for `grace`, records their outcomes, and leaves.
    pub async fn stop(mut self, grace: Duration) -> Result<()> {
        let Instance { id, store, hub, .. } = &*self.instance;
        self.stopping.cancel();
        for slot in hub.slots() {
            slot.stop();
        }
        hub.check_members();

        self.pulling.stop.cancel();
        let mut drained = async |limit| {
            let all_ended = async {
                while self.pumps.join_next().await.is_some() {}
                self.pushed.stop.cancel();
                while self.consumers.join_next().await.is_some() {}
            };
            tokio::time::timeout(limit, all_ended).await
        };
        if drained(grace).await.is_err() {
            for slot in hub.slots() {
                slot.cancel_runs();
            }
            self.pulling.cancel.cancel();
            self.pushed.cancel.cancel();
            if drained(LAST_WRITES).await.is_err() {
                tracing::warn!(
                    "shutting down with outcomes unrecorded; those events will be delivered again"
                );
            }
        }
        self.pumps.shutdown().await;
        self.consumers.shutdown().await;
        self.helpers.shutdown().await;
        within(LAST_WRITES, async {
            store.leave(*id).await?;
            store.send_hint(&crate::store::Hint::Members).await
        })
        .await
    }
}
