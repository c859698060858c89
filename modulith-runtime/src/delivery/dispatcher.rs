//! Starts and stops the tasks that deliver.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::consumer::Ending;
use super::coordinator::Coordinator;
use super::isolation::Isolation;
use super::pacer::Pacer;
use super::runner::Runner;
use super::{Consumer, Instance, RetryPolicy, Target, delays, fetch_loop, notifier, poller};
use crate::Result;
use crate::store::{Departure, Document, Hint, Manifest, Member, Owners};
use crate::timeout::with_timeout;
use crate::transport::Redelivery;

/// How long a shutdown waits, past its timeout, for the last outcomes to be recorded.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// A connection that is in use escapes a check, so one is not enough.
const CONNECTION_CHECKS: usize = 3;
const CONNECTIONS_GAP: Duration = Duration::from_secs(1);

/// The background tasks of one instance.
pub(crate) struct Dispatcher {
    instance: Arc<Instance>,
    fetch_loops: JoinSet<()>,
    helpers: JoinSet<()>,
    stopping: CancellationToken,
    consumers: JoinSet<()>,
    pulling: Ending,
    /// These end after the fetch loops, which may be the ones that push to them.
    pushed: Ending,
}

impl Dispatcher {
    /// Joins the other instances, and keeps the lease.
    pub async fn join(
        instance: Arc<Instance>,
        manifest: Manifest,
        admit: impl Fn(&[Member]) -> Result<()>,
    ) -> Result<Self> {
        let stopping = CancellationToken::new();
        let coordinator =
            Coordinator::join(instance.clone(), manifest, admit, stopping.clone()).await?;
        let mut helpers = JoinSet::new();
        helpers.spawn(coordinator.run());
        helpers.spawn(supervised(instance.clone(), "sending hints", notifier::send_hints));
        helpers.spawn(supervised(instance.clone(), "looking for commits", notifier::remind));
        helpers.spawn(supervised(instance.clone(), "checking connections", check_connections));
        let (fetch_loops, consumers, pulling, pushed) = Default::default();
        Ok(Self { instance, fetch_loops, helpers, stopping, consumers, pulling, pushed })
    }

    /// Begins to deliver. `listeners` must be those of the notifier.
    pub fn deliver(
        &mut self,
        listeners: Vec<(Arc<str>, Box<dyn Target>, RetryPolicy)>,
        subscriptions: Vec<Consumer>,
    ) {
        let Self { instance, fetch_loops, helpers, consumers, pulling, pushed, .. } = self;
        let (isolation, pacer) = (Arc::new(Isolation::default()), Pacer::new());
        for (id, target, retry) in listeners {
            if let Some(state) = instance.notifier.state(&id) {
                let runner = Runner {
                    instance: instance.clone(),
                    state: state.clone(),
                    target,
                    retry,
                    pacer: pacer.sibling(),
                    isolation: isolation.clone(),
                    failure_log: Default::default(),
                };
                fetch_loops.spawn(fetch_loop::run(Arc::new(runner)));
            }
        }
        if !fetch_loops.is_empty() {
            helpers.spawn(supervised(instance.clone(), "receiving hints", notifier::receive_hints));
            helpers.spawn(supervised(instance.clone(), "polling", poller::run));
            helpers.spawn(supervised(instance.clone(), "releasing delayed events", delays::run));
        }
        for consumer in subscriptions {
            let ending = if consumer.source.redelivery() == Redelivery::Pushed {
                &*pushed
            } else {
                &*pulling
            };
            consumers.spawn(consumer.run(
                instance.clone(),
                pacer.sibling(),
                isolation.clone(),
                ending.clone(),
            ));
        }
    }

    /// Starts nothing more, lets runs finish for `grace`, records their outcomes, and leaves.
    pub async fn stop(mut self, grace: Duration) -> Result<()> {
        let Instance { id, store, notifier, .. } = &*self.instance;
        self.stopping.cancel();
        for state in notifier.states() {
            state.stop();
        }
        notifier.check_members();

        self.pulling.stop.cancel();
        let mut drained = async |limit| {
            let all_ended = async {
                while self.fetch_loops.join_next().await.is_some() {}
                self.pushed.stop.cancel();
                while self.consumers.join_next().await.is_some() {}
            };
            tokio::time::timeout(limit, all_ended).await
        };
        if drained(grace).await.is_err() {
            for state in notifier.states() {
                state.cancel_runs();
            }
            self.pulling.cancel.cancel();
            self.pushed.cancel.cancel();
            if drained(LAST_WRITES).await.is_err() {
                tracing::warn!(
                    "shutting down with outcomes unrecorded; those events will be delivered again"
                );
            }
        }
        self.fetch_loops.shutdown().await;
        self.consumers.shutdown().await;
        self.helpers.shutdown().await;
        with_timeout(LAST_WRITES, async {
            Owners::update(&**store, |owners| owners.release(*id)).await?;
            store.remove(*id, Departure::Left).await?;
            store.send_hint(&Hint::Members).await
        })
        .await
    }
}

async fn supervised<F: Future>(instance: Arc<Instance>, name: &str, task: fn(Arc<Instance>) -> F) {
    while instance.panicked(name, task(instance.clone())).await {}
}

async fn check_connections(instance: Arc<Instance>) {
    loop {
        instance.notifier.connections_suspected().await;
        // Until the heartbeat can write again, a new connection would be no better than an old one.
        for _ in (0..CONNECTION_CHECKS).take_while(|_| !instance.incidents.lease.is_open()) {
            _ = instance.with_timeout(instance.store.close_read_only_connections()).await;
            tokio::time::sleep(CONNECTIONS_GAP).await;
        }
    }
}
