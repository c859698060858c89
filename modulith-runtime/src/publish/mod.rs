//! From an event to rows in the publisher's transaction.

mod fan_out;
mod journal;
mod lazy;
mod lent;
mod outlet;
mod route;
mod to_the_end;
mod tx;

use std::borrow::Cow;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) use fan_out::{FanOut, Interest, Occasion};
pub(crate) use journal::Journal;
pub use lazy::LazyTx;
use lent::Lent;
pub(crate) use lent::address;
pub(crate) use outlet::Outlet;
pub use route::Route;
use to_the_end::to_the_end;
pub(crate) use tx::Handled;
pub use tx::Tx;

use crate::dispatcher::Instance;
use crate::store::{Begin, Database, NewRow, Transactions};
use crate::{Event, Metadata, Result};

/// What it takes to publish on one database.
pub(crate) struct Publisher<DB: Database> {
    pub instance: Arc<Instance>,
    pub fan_out: FanOut,
    pub store: Arc<DB::Store>,
    /// Keeps handlers from taking all of the application's connections.
    handler_permits: Arc<Semaphore>,
    lent: Lent,
    journal: Option<Arc<Journal<DB>>>,
}

impl<DB: Database> Publisher<DB> {
    pub fn new(
        instance: Arc<Instance>,
        store: Arc<DB::Store>,
        fan_out: FanOut,
        journal: Option<Arc<Journal<DB>>>,
    ) -> Self {
        let handler_permits = Arc::new(Semaphore::new(store.handler_transactions()));
        let fan_out =
            FanOut { journal: journal.is_some().then(|| journal::LISTENER.into()), ..fan_out };
        Self { instance, fan_out, store, handler_permits, lent: Lent::default(), journal }
    }

    pub async fn handler_permit(&self) -> Option<OwnedSemaphorePermit> {
        self.handler_permits.clone().acquire_owned().await.ok()
    }

    pub async fn begin(
        self: &Arc<Self>,
        begin: Begin,
        handler_permit: Option<OwnedSemaphorePermit>,
        metadata: Metadata,
    ) -> Result<Tx<DB>> {
        let this = self.clone();
        to_the_end(async move {
            let (transaction, store_permit) = this.store.begin(begin).await?;
            Ok(Tx::begun(this, transaction, Box::new((store_permit, handler_permit)), metadata))
        })
        .await
    }

    pub async fn publish_in<E: Event>(
        &self,
        transaction: &mut DB::Transaction<'_>,
        event: E,
        metadata: &Metadata,
    ) -> Result<()> {
        if let Some(rows) = self.rows_for(address(transaction), event, metadata)? {
            self.insert(DB::connection(transaction), &rows, false).await?;
            self.instance.hub.expect(&rows);
        }
        Ok(())
    }

    /// The rows to write at once in a borrowed transaction; none if a `Tx` has lent it, and takes them.
    pub fn rows_for<E: Event>(
        &self,
        transaction: usize,
        event: E,
        metadata: &Metadata,
    ) -> Result<Option<Vec<NewRow>>> {
        let rows =
            self.fan_out.event(event, &Occasion::new(metadata, self.instance.clock.now(), None))?;
        Ok(self.lent.add(transaction, rows))
    }

    pub fn by_store<'a>(&self, rows: &'a [NewRow]) -> Vec<(&DB::Store, Cow<'a, [NewRow]>)> {
        let Some(journal) = &self.journal else { return vec![(&self.store, rows.into())] };
        let (entries, rows): (Vec<_>, Vec<_>) = rows.iter().cloned().partition(journal::is_entry);
        vec![(&journal.store, entries.into()), (&self.store, rows.into())]
    }

    async fn insert(
        &self,
        connection: &mut DB::Connection,
        rows: &[NewRow],
        begun_here: bool,
    ) -> Result<()> {
        for (store, rows) in self.by_store(rows) {
            store.insert(connection, &rows, begun_here).await?;
        }
        Ok(())
    }
}
