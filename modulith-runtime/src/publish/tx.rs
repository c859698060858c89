use std::future::{Ready, ready};
use std::sync::Arc;
use std::time::Duration;

use super::lent::address;
use super::{Occasion, Publisher, to_the_end};
use crate::dispatcher::in_time;
use crate::store::{Database, InboxRecords, NewRow, Permit, Transactions};
use crate::{Error, Event, Metadata, Result};

/// A database transaction that can publish events. They are stored if it commits, and only then.
///
/// Dropping it rolls back. As a handler's `&mut Tx<DB>` parameter, it commits together with the
/// event's completion when the handler succeeds.
#[must_use = "a transaction that is not committed is rolled back"]
pub struct Tx<DB: Database> {
    publisher: Arc<Publisher<DB>>,
    /// Taken only by the methods that consume the `Tx`.
    open: Option<Open<DB>>,
    rows: Vec<NewRow>,
    metadata: Metadata,
    lent: bool,
}

/// What a handler's transaction marks as done.
#[derive(Default)]
pub(crate) struct Handled {
    pub rows: Vec<i64>,
    pub inbox: Option<InboxRecords>,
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
        metadata: Metadata,
    ) -> Self {
        let mut tx = Self::adopted(publisher, transaction, metadata);
        tx.open().permit = Some(permit);
        tx
    }

    pub(crate) fn adopted(
        publisher: Arc<Publisher<DB>>,
        transaction: DB::Transaction<'static>,
        metadata: Metadata,
    ) -> Self {
        let open = Open { transaction: Box::new(transaction), permit: None };
        Self { publisher, open: Some(open), rows: Vec::new(), metadata, lent: false }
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
        self.publisher.lent.lend(address, std::mem::take(&mut self.rows));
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
    /// A delayed event takes no part in its key's order.
    pub fn publish_after<E: Event>(&mut self, delay: Duration, event: E) -> Ready<Result<()>> {
        ready(self.collect(event, Some(delay)))
    }

    /// Sends a value that is no event along its [`Route`](crate::Route)s when the transaction commits.
    pub fn externalize<T: 'static>(&mut self, value: &T) -> Ready<Result<()>> {
        let rows = self.publisher.fan_out.routed(value, &self.occasion(None));
        ready(rows.map(|rows| self.add(rows)))
    }

    fn collect<E: Event>(&mut self, event: E, delay: Option<Duration>) -> Result<()> {
        self.add(self.publisher.fan_out.event(event, &self.occasion(delay))?);
        Ok(())
    }

    pub(crate) fn add(&mut self, rows: Vec<NewRow>) {
        self.rows.extend(rows);
    }

    fn occasion(&self, delay: Option<Duration>) -> Occasion<'_> {
        Occasion::new(&self.metadata, self.publisher.instance.clock.now(), delay)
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
        self.commit_completing(Handled::default()).await.map(|_| ())
    }

    /// Commits together with the record of what was `handled`. If someone else has finished any of
    /// that, it rolls back and returns `false`.
    pub(crate) async fn commit_completing(mut self, handled: Handled) -> Result<bool> {
        to_the_end(async move {
            let publisher = self.publisher.clone();
            let Publisher { store, instance, .. } = &*publisher;
            let rows = self.take_rows();
            let begun_here = self.open().permit.is_some();
            // The rows go in last, so that their ids follow the order of the application's own
            // row locks. Each write also proves that the transaction is still alive.
            let is_handlers = !handled.rows.is_empty() || handled.inbox.is_some();
            if !rows.is_empty() || !is_handlers {
                publisher.insert(self.conn(), &rows, begun_here).await?;
            }
            if let Some(records) = &handled.inbox
                && store.remember_in(self.conn(), records).await? < records.messages.len() as u64
            {
                return Ok(false);
            }
            let Open { transaction, permit } = self.close()?;
            if !is_handlers {
                store.commit(*transaction).await?;
            } else if !store
                .commit_handled(*transaction, &handled.rows, instance.completion())
                .await?
            {
                return Ok(false);
            }
            drop(permit);
            instance.hub.committed(&rows);
            Ok(true)
        })
        .await
    }

    /// Undoes the transaction's writes and forgets its events.
    pub async fn rollback(mut self) -> Result<()> {
        to_the_end(async move {
            let Open { transaction, permit: _held } = self.close()?;
            self.publisher.store.rollback(*transaction).await
        })
        .await
    }

    fn take_rows(&mut self) -> Vec<NewRow> {
        let mut rows = Vec::new();
        if std::mem::take(&mut self.lent) {
            let address = address(&*self.open().transaction);
            rows = self.publisher.lent.take_back(address);
        }
        rows.append(&mut self.rows);
        rows
    }

    fn close(&mut self) -> Result<Open<DB>> {
        self.take_rows();
        self.open.take().ok_or(Error::TransactionEnded)
    }
}

impl<DB: Database> Drop for Tx<DB> {
    /// The connection is busy until the rollback is through, so the permit is held until then.
    fn drop(&mut self) {
        let rows = self.take_rows();
        if !rows.is_empty() {
            tracing::debug!(rows = rows.len(), "a `Tx` with events was dropped without a commit");
            if let Some(journal) = &self.publisher.journal {
                journal.note_dropped(rows);
            }
        }
        if let (Ok(open), Ok(runtime)) = (self.close(), tokio::runtime::Handle::try_current()) {
            let store = self.publisher.store.clone();
            runtime.spawn(async move {
                let Open { transaction, permit: _held } = open;
                _ = in_time(store.rollback(*transaction)).await;
            });
        }
    }
}

impl<DB: Database> std::fmt::Debug for Tx<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tx").finish_non_exhaustive()
    }
}
