//! From an event to what is stored in the publisher's transaction.

mod borrowed;
mod calendar;
mod destination;
mod fan_out;
mod lazy;
mod permits;
mod route;
mod run_to_completion;
mod tx;

use std::borrow::Cow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use borrowed::Borrowed;
pub(crate) use borrowed::address;
pub(crate) use calendar::Calendar;
pub(crate) use destination::{Destination, Outgoing};
pub(crate) use fan_out::{FanOut, Listening, PublishContext};
pub use lazy::LazyTx;
use permits::Permits;
pub(crate) use permits::{HandlerPermit, ListenerPermits, SLOW};
pub use route::Route;
use run_to_completion::run_to_completion;
pub(crate) use tx::Handled;
pub use tx::Tx;

use crate::store::{Begin, Database, HandlerRun, InterestCache, Interests, NewEvent, Transactions};
use crate::timeout::{is_timeout, with_timeout};
use crate::{Clock, Config, Event, Metadata, Result};

/// Whoever wants to hear how transactions end.
pub(crate) trait Observer: Send + Sync {
    /// `events` were committed, with the rows that `interests` gives them.
    fn committed(&self, events: &[NewEvent], interests: &Interests);

    /// They were written in a transaction that will probably commit soon.
    fn expect(&self, events: &[NewEvent], interests: &Interests);

    /// Something has failed that a connection to a standby would explain.
    fn check_connections(&self);
}

/// What it takes to publish on one database.
pub(crate) struct Publisher<DB: Database> {
    pub config: Config,
    pub clock: Arc<dyn Clock>,
    pub observer: Arc<dyn Observer>,
    pub fan_out: FanOut,
    pub store: Arc<DB::Store>,
    pub permits: Arc<Permits>,
    borrowed: Borrowed,
    pub interests: InterestCache,
    /// Under the test kit: the types of the events whose `Tx` was dropped.
    pub dropped: Option<Mutex<Vec<Cow<'static, str>>>>,
}

impl<DB: Database> Publisher<DB> {
    pub fn new(
        config: Config,
        clock: Arc<dyn Clock>,
        observer: Arc<dyn Observer>,
        store: Arc<DB::Store>,
        fan_out: FanOut,
        is_test: bool,
    ) -> Self {
        let permits = Permits::new(store.capabilities());
        let (borrowed, interests) = Default::default();
        let dropped = is_test.then(Mutex::default);
        Self { config, clock, observer, fan_out, store, permits, borrowed, interests, dropped }
    }

    pub async fn begin(
        self: &Arc<Self>,
        mut begin: Begin,
        handler_permit: Option<HandlerPermit>,
        metadata: Metadata,
    ) -> Result<Tx<DB>> {
        begin.outside_pool = handler_permit.as_ref().is_some_and(|permit| permit.outside_pool);
        let this = self.clone();
        let step = async move {
            let (transaction, store_permit) = this.store.begin(begin).await?;
            let permit = Box::new((store_permit, handler_permit));
            Ok(Tx::begun(this, transaction, permit, begin.run, metadata))
        };
        run_to_completion(self.clone().watch(begin.run, self.timeout(begin.run), step)).await
    }

    /// How long one step of a transaction may take.
    fn timeout(&self, run: Option<HandlerRun>) -> Duration {
        let config = &self.config;
        if run.is_some() { config.database_timeout } else { config.long_timeout() }
    }

    /// Runs a step that holds a transaction. If it gets no answer, nothing of that is left behind:
    /// no connection, no permit, and for a handler no lock on the server.
    async fn watch<T>(
        self: Arc<Self>,
        run: Option<HandlerRun>,
        timeout: Duration,
        step: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = with_timeout(timeout, step).await;
        if let Err(error) = &result {
            self.observer.check_connections();
            if let Some(run) = run.filter(|_| is_timeout(error)) {
                _ = with_timeout(self.config.database_timeout, self.store.terminate(run)).await;
            }
        }
        result
    }

    pub async fn publish_in<E: Event>(
        &self,
        transaction: &mut DB::Transaction<'_>,
        event: E,
        metadata: &Metadata,
    ) -> Result<()> {
        if let Some(events) = self.events_for(address(transaction), event, metadata)? {
            let insert = self.insert(DB::connection(transaction), &events, false);
            self.observer.expect(&events, &*with_timeout(self.timeout(None), insert).await?);
        }
        Ok(())
    }

    /// The events to write at once in a borrowed transaction; none if a `Tx` has lent it, and takes them.
    pub fn events_for<E: Event>(
        &self,
        transaction: usize,
        event: E,
        metadata: &Metadata,
    ) -> Result<Option<Vec<NewEvent>>> {
        let events =
            self.fan_out.event(event, &PublishContext::new(metadata, self.clock.now(), None))?;
        Ok(self.borrowed.add(transaction, events))
    }

    async fn insert(
        &self,
        connection: &mut DB::Connection,
        events: &[NewEvent],
        begun_here: bool,
    ) -> Result<Arc<Interests>> {
        self.store.insert(connection, events, &self.interests, begun_here).await
    }
}
