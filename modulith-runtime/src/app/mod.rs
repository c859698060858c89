//! The application's handle, and how it is put together.

mod builder;
mod gauges;
mod housekeeping;
mod lifecycle;
mod owner;
mod plan;
mod registration;
mod registry;
mod rename;
mod sampler;
#[cfg(all(feature = "sea-orm", feature = "sql"))]
mod sea_orm;
mod start;
#[cfg(feature = "testing")]
mod testing;
mod wiring;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use builder::Builder;
use lifecycle::{Lifecycle, StopOnDrop};
pub use registry::Registry;

use crate::delivery::Counter;
use crate::fault::Fault;
use crate::handler::{Call, Need, Param, checked};
use crate::operations::{Health, Operations, ProblemKind};
use crate::publish::{ListenerPermits, Publisher};
use crate::store::{Begin, Database, Pool};
use crate::timeout::with_timeout;
use crate::{Error, Event, Metadata, Result, SubscriptionCounts, Tx, clock};

const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

/// A running application: it publishes events and delivers them. Cheap to clone.
///
/// Delivery goes on until [`shutdown`](Self::shutdown), or until the last clone is dropped.
#[must_use = "delivery stops when the last clone is dropped"]
pub struct Modulith<DB: Database> {
    shared: Arc<Shared<DB>>,
    holder: Holder,
    /// What its transactions begin with.
    metadata: Arc<Metadata>,
}

struct Shared<DB: Database> {
    pool: DB::Pool,
    publisher: Arc<Publisher<DB>>,
    registry: Registry,
    counters: BTreeMap<String, Counter>,
    lifecycle: Lifecycle,
}

#[derive(Clone)]
enum Holder {
    Application { _keeps_running: Arc<StopOnDrop> },
    Handler { permits: Option<Arc<ListenerPermits>> },
}

/// How [`Modulith::run_until_idle`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drained {
    /// Whether all that was due got done before the deadline.
    pub idle: bool,
    /// When the next retry, delayed event or time event is due: the time to run again.
    pub next_due: Option<SystemTime>,
}

impl<DB: Database> Modulith<DB> {
    /// Begins to set up an application on its own pool.
    pub fn builder(pool: impl Pool<Database = DB> + Into<DB::Pool>) -> Builder<DB> {
        Builder::new(pool.into())
    }

    /// Begins a transaction. On SQLite it takes the write lock at once (`BEGIN IMMEDIATE`).
    pub async fn begin(&self) -> Result<Tx<DB>> {
        self.begin_as(None).await
    }

    /// Begins a transaction with a statement such as `BEGIN ISOLATION LEVEL SERIALIZABLE`.
    pub async fn begin_with(&self, statement: &'static str) -> Result<Tx<DB>> {
        self.begin_as(Some(statement)).await
    }

    async fn begin_as(&self, statement: Option<&'static str>) -> Result<Tx<DB>> {
        let publisher = &self.shared.publisher;
        let permit = match &self.holder {
            Holder::Handler { permits: Some(permits) } => Some(permits.acquire().await),
            _ => None,
        };
        publisher.begin(Begin { statement, ..Begin::default() }, permit, self.metadata()).await
    }

    /// Takes over a transaction that the application began itself.
    pub fn adopt(&self, transaction: DB::Transaction<'static>) -> Tx<DB> {
        Tx::adopted(self.shared.publisher.clone(), transaction, self.metadata())
    }

    /// Publishes in a transaction that the caller only borrows.
    ///
    /// The rows are written at once, so call it after taking the locks that order your work. The
    /// commit cannot be seen from here: delivery looks for it during the next half second, and
    /// after that with each poll.
    pub async fn publish_in<E: Event>(
        &self,
        transaction: &mut DB::Transaction<'_>,
        event: E,
    ) -> Result<()> {
        self.publisher().publish_in(transaction, event, &self.metadata).await
    }

    /// A handle that attaches a named text, such as a tenant, to every event published through it.
    /// See [`Tx::set_metadata`].
    pub fn with_metadata(&self, name: impl Into<String>, value: impl Into<String>) -> Result<Self> {
        let mut handle = self.clone();
        Arc::make_mut(&mut handle.metadata).set_by_user(name.into(), value.into())?;
        Ok(handle)
    }

    pub(crate) fn publisher(&self) -> &Publisher<DB> {
        &self.shared.publisher
    }

    pub(crate) fn metadata(&self) -> Metadata {
        Metadata::clone(&self.metadata)
    }

    /// The pool that the builder was given.
    pub fn pool(&self) -> &DB::Pool {
        &self.shared.pool
    }

    /// The events, listeners and topics of this instance, for printing.
    pub fn registry(&self) -> &Registry {
        &self.shared.registry
    }

    /// What this instance has done with the messages of each subscription.
    pub fn subscriptions(&self) -> BTreeMap<String, SubscriptionCounts> {
        self.shared.counters.iter().map(|(name, counter)| (name.clone(), counter.read())).collect()
    }

    /// Lists, counts, resubmits, discards, replays and purges rows.
    pub fn operations(&self) -> Operations {
        Operations::within(&self.shared.lifecycle.instance)
    }

    /// Whether this instance works and whether any listener needs attention. It answers within five
    /// seconds, and its cost does not grow with the backlog.
    pub async fn health(&self) -> Health {
        if self.shared.lifecycle.is_stopped() {
            return Health::down(ProblemKind::Stopped, Error::Stopped.to_string());
        }
        match with_timeout(HEALTH_TIMEOUT, self.operations().health()).await {
            Ok(health) => health,
            Err(error) => Health::down(ProblemKind::Database, error.to_string()),
        }
    }

    /// Waits until no row is due or running for any listener that a live instance delivers.
    ///
    /// Rows that wait for a later retry, for an operator, or in a paused listener are not due.
    /// Messages that a broker holds are not seen, except on a `LocalBroker`.
    pub async fn wait_until_idle(&self) -> Result<()> {
        self.shared.lifecycle.wait_until_idle(true).await
    }

    /// Delivers until this instance's listeners are idle or `deadline` has passed, and shuts down.
    ///
    /// For jobs and platforms that scale to zero. Runs that the deadline cuts short use up no attempt.
    pub async fn run_until_idle(&self, deadline: Duration) -> Result<Drained> {
        let lifecycle = &self.shared.lifecycle;
        let waited =
            tokio::time::timeout(deadline.min(clock::FOREVER), lifecycle.wait_until_idle(false))
                .await;
        let next_due = lifecycle.next_due();
        lifecycle.shutdown(Duration::ZERO).await?;
        Ok(Drained {
            idle: waited.map_or(Ok(false), |idle| idle.map(|()| true))?,
            next_due: next_due.await?,
        })
    }

    /// Stops delivery: lets running handlers finish, up to the shutdown timeout, and hands this
    /// instance's work to the others. Runs that it cuts short use up no attempt.
    ///
    /// Publishing still works afterwards.
    pub async fn shutdown(&self) -> Result<()> {
        let grace = self.shared.publisher.config.shutdown_timeout;
        self.shared.lifecycle.shutdown(grace).await
    }
}

#[diagnostic::do_not_recommend]
impl<DB: Database> Param<'_> for Modulith<DB> {
    const NEED: Need = Need::database::<DB>(None);

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        checked(call.app.and_then(|app| app.downcast_ref()).cloned())
    }
}

impl<DB: Database> Clone for Modulith<DB> {
    fn clone(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            holder: self.holder.clone(),
            metadata: self.metadata.clone(),
        }
    }
}

impl<DB: Database> std::fmt::Debug for Modulith<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let instance = self.shared.lifecycle.instance.id;
        f.debug_struct("Modulith")
            .field("database", &DB::NAME)
            .field("instance", &instance)
            .finish()
    }
}
