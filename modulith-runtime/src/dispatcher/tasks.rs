//! Starts and stops the tasks that deliver.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::RwLock;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::consumer::Ending;
use super::coordinator::Coordinator;
use super::runner::Runner;
use super::{Consumer, Instance, RetryPolicy, Target, hub, poller, pump, within};
use crate::Result;
use crate::store::Manifest;
use crate::transport::Redelivery;

/// How long a shutdown waits, past its timeout, for the last outcomes to be recorded.
const LAST_WRITES: Duration = Duration::from_secs(5);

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
