use std::future::{Ready, ready};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use super::borrowed::address;
use super::{PublishContext, Publisher, run_to_completion};
use crate::store::{
    Commit, Completion, Database, Epoch, EventKind, Fate, Finish, HandlerRun, InboxRecords,
    Interests, NewEvent, Permit, Row, RowId, Transactions,
};
use crate::{Error, Event, Metadata, Result};

/// A commit gets its timeout once more for each so many bytes that it inserts.
const BYTES_PER_TIMEOUT: usize = 32 << 20;

/// A database transaction that can publish events. They are stored if it commits, and only then.
///
/// Dropping it rolls back. As a handler's `&mut Tx<DB>` parameter, it commits together with the
/// event's completion when the handler succeeds.
#[must_use = "a transaction that is not committed is rolled back"]
pub struct Tx<DB: Database> {
    publisher: Arc<Publisher<DB>>,
    /// Taken only by the methods that consume the `Tx`.
    open: Option<Open<DB>>,
    events: Vec<NewEvent>,
    metadata: Metadata,
    lent: bool,
    run: Option<HandlerRun>,
}

/// What a handler's transaction marks as done.
#[derive(Clone)]
pub(crate) struct Handled {
    pub listener: Arc<str>,
    pub rows: Vec<RowId>,
    /// The one in which `rows` were read.
    pub epoch: Epoch,
    pub inbox: Option<InboxRecords>,
}

impl Handled {
    pub fn new(listener: &Arc<str>, rows: &[Row], inbox: Option<InboxRecords>) -> Self {
        let epoch = rows.first().map_or_default(|row| row.epoch);
        Self {
            listener: listener.clone(),
            rows: rows.iter().map(Row::row_id).collect(),
            epoch,
            inbox,
        }
    }
}

struct Open<DB: Database> {
    /// Boxed, because its address identifies it while it is lent.
    transaction: Box<DB::Transaction<'static>>,
    /// What the transaction holds if we began it; `None` if it was adopted.
    permit: Option<Permit>,
}

impl<DB: Database> Tx<DB> {
    pub(super) fn begun(
        publisher: Arc<Publisher<DB>>,
        transaction: DB::Transaction<'static>,
        permit: Permit,
        run: Option<HandlerRun>,
        metadata: Metadata,
    ) -> Self {
        let mut tx = Self::adopted(publisher, transaction, metadata);
        (tx.open().permit, tx.run) = (Some(permit), run);
        tx
    }

    pub(crate) fn adopted(
        publisher: Arc<Publisher<DB>>,
        transaction: DB::Transaction<'static>,
        metadata: Metadata,
    ) -> Self {
        let open = Open { transaction: Box::new(transaction), permit: None };
        Self { publisher, open: Some(open), events: Vec::new(), metadata, lent: false, run: None }
    }

    fn open(&mut self) -> &mut Open<DB> {
        self.open.as_mut().expect("a Tx is open until it is consumed")
    }

    /// The connection, for the application's own statements.
    pub fn conn(&mut self) -> &mut DB::Connection {
        DB::connection(&mut self.open().transaction)
    }

    /// The driver's transaction, for code that asks for one.
    pub fn raw(&mut self) -> &mut DB::Transaction<'static> {
        let address = address(&*self.open().transaction);
        self.publisher.borrowed.lend(address, std::mem::take(&mut self.events));
        self.lent = true;
        &mut self.open().transaction
    }

    /// Publishes `event` when the transaction commits.
    ///
    /// An event past the [`limits`](crate::limits), or one that could not be read back, is refused;
    /// the transaction stays usable. Rolling back to a savepoint does not take an event back: for
    /// that, use `publish_in` on the nested transaction.
    pub fn publish<E: Event>(&mut self, event: E) -> Ready<Result<()>> {
        // Not an `async fn`: that would report a type that is no event three times.
        ready(self.collect(event, None))
    }

    /// Like [`publish`](Self::publish), but delivery waits until `delay` from now has passed.
    /// The event then takes its place in its key's order, after all that were committed by then.
    pub fn publish_after<E: Event>(&mut self, delay: Duration, event: E) -> Ready<Result<()>> {
        ready(self.collect(event, Some(delay)))
    }

    /// Sends a value that is no event along its [`Route`](crate::Route)s when the transaction commits.
    pub fn externalize<T: 'static>(&mut self, value: &T) -> Ready<Result<()>> {
        let events = self.publisher.fan_out.routed(value, &self.context(None));
        ready(events.map(|events| self.add(events)))
    }

    fn collect<E: Event>(&mut self, event: E, delay: Option<Duration>) -> Result<()> {
        self.add(self.publisher.fan_out.event(event, &self.context(delay))?);
        Ok(())
    }

    pub(crate) fn add(&mut self, events: Vec<NewEvent>) {
        self.events.extend(events);
    }

    fn context(&self, delay: Option<Duration>) -> PublishContext<'_> {
        PublishContext::new(&self.metadata, self.publisher.clock.now(), delay)
    }

    /// Attaches a named text to the events that this transaction publishes from now on.
    ///
    /// Handlers read it from their `Delivery` and pass it on to the events they publish; brokers
    /// receive it as an attribute.
    pub fn set_metadata(
        &mut self,
        name: impl Into<String>,
        value: impl Into<String>,
    ) -> Result<()> {
        self.metadata.set_by_user(name.into(), value.into())
    }

    /// Stores the events and commits. Once begun, it goes on even if this future is dropped.
    pub async fn commit(self) -> Result<()> {
        self.end(async |mut tx, events| {
            let (publisher, begun_here) = (tx.publisher.clone(), tx.open().permit.is_some());
            // The events go in last, so that their ids follow the order of the application's own
            // row locks. The write also proves that the transaction is still alive.
            let interests = publisher.insert(tx.conn(), &events, begun_here).await?;
            let Open { transaction, permit } = tx.close()?;
            publisher.store.commit(*transaction, None).await?;
            drop(permit);
            publisher.observer.committed(&events, &interests);
            Ok(())
        })
        .await
    }

    /// Commits a handler's transaction together with the record of what was `handled`. It fails
    /// with [`Error::TransactionEnded`] if the handler's statements have run outside of it.
    pub(crate) async fn commit_handled(self, handled: Handled) -> Result<Commit> {
        self.end(async move |mut tx, events| {
            let (publisher, run) = (tx.publisher.clone(), tx.run);
            let interests = match tx.write_for(&handled, &events).await {
                Ok(Some(interests)) => interests,
                Ok(None) => return tx.roll_back_now(None).await.map(|_| Commit::Unchanged),
                Err(Error::TransactionEnded) => {
                    let is_undone = tx.roll_back_now(run).await? == Fate::Open;
                    return is_undone.then_some(Commit::Aborted).ok_or(Error::TransactionEnded);
                }
                Err(error) => return Err(error),
            };
            let Publisher { store, config, clock, observer, .. } = &*publisher;
            let Open { transaction, permit } = tx.close()?;
            let completion = Completion {
                listener: &handled.listener,
                mode: config.completion_mode,
                now: clock.now(),
            };
            let finish = Finish { rows: &handled.rows, epoch: handled.epoch, completion };
            let commit = store.commit(*transaction, Some(finish)).await?;
            drop(permit);
            if commit == Commit::Done {
                observer.committed(&events, &interests);
            }
            Ok(commit)
        })
        .await
    }

    /// Gives the interests that `events` went by, or `None` if the inbox has one of the messages already.
    async fn write_for(
        &mut self,
        handled: &Handled,
        events: &[NewEvent],
    ) -> Result<Option<Arc<Interests>>> {
        let publisher = self.publisher.clone();
        let interests = match events {
            [] => publisher.interests.get(),
            _ => publisher.insert(self.conn(), events, true).await?,
        };
        let Some(records) = &handled.inbox else { return Ok(Some(interests)) };
        let added = publisher.store.remember_in(self.conn(), records).await?;
        Ok((added >= records.messages.len() as u64).then_some(interests))
    }

    /// Undoes the transaction's writes and forgets its events.
    pub async fn rollback(mut self) -> Result<()> {
        self.take_events();
        self.end(async |tx, _| tx.roll_back_now(None).await.map(drop)).await
    }

    /// Rolls back after its handler has failed, and says whether that came too late.
    pub(crate) async fn roll_back_failed(mut self) -> Result<Fate> {
        self.drop_events();
        let run = self.run;
        self.end(async move |tx, _| tx.roll_back_now(run).await).await
    }

    /// With its `run`, it finds out whether the rollback came too late.
    async fn roll_back_now(mut self, run: Option<HandlerRun>) -> Result<Fate> {
        // A connection to a standby shows by statements that fail.
        self.publisher.observer.check_connections();
        let Open { transaction, permit: _held } = self.close()?;
        self.publisher.store.rollback(*transaction, run).await
    }

    /// Gives `step` the transaction and its events. It goes on if the caller is cancelled, up to its timeout.
    fn end<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        mut self,
        step: impl FnOnce(Self, Vec<NewEvent>) -> F,
    ) -> impl Future<Output = Result<T>> {
        let (publisher, run, events) = (self.publisher.clone(), self.run, self.take_events());
        let bytes: usize = events.iter().map(NewEvent::size).sum();
        let timeout = publisher.timeout(run).saturating_mul(1 + (bytes / BYTES_PER_TIMEOUT) as u32);
        run_to_completion(publisher.watch(run, timeout, step(self, events)))
    }

    fn take_events(&mut self) -> Vec<NewEvent> {
        let mut events = Vec::new();
        if std::mem::take(&mut self.lent) {
            let address = address(&*self.open().transaction);
            events = self.publisher.borrowed.take_back(address);
        }
        events.append(&mut self.events);
        events
    }

    fn drop_events(&mut self) {
        let events = self.take_events();
        if !events.is_empty() {
            tracing::debug!(
                events = events.len(),
                "a `Tx` with events was dropped without a commit"
            );
            if let Some(dropped) = &self.publisher.dropped {
                let own = events.into_iter().filter(|event| event.kind == EventKind::Event);
                dropped
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .extend(own.map(|it| it.event_type));
            }
        }
    }

    fn close(&mut self) -> Result<Open<DB>> {
        self.take_events();
        self.open.take().ok_or(Error::TransactionEnded)
    }
}

impl<DB: Database> Drop for Tx<DB> {
    /// The connection is busy until the rollback is through, so the permit is held until then.
    fn drop(&mut self) {
        self.drop_events();
        if let (Ok(open), Ok(runtime)) = (self.close(), tokio::runtime::Handle::try_current()) {
            let (publisher, store) = (self.publisher.clone(), self.publisher.store.clone());
            let timeout = publisher.config.database_timeout;
            publisher.observer.check_connections();
            runtime.spawn(publisher.watch(self.run, timeout, async move {
                let Open { transaction, permit: _held } = open;
                store.rollback(*transaction, None).await
            }));
        }
    }
}

impl<DB: Database> std::fmt::Debug for Tx<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tx").finish_non_exhaustive()
    }
}
