use std::sync::Arc;

use super::{ListenerPermits, Publisher, Tx};
use crate::store::{Begin, Database};
use crate::{Metadata, Result};

/// A handler parameter: a transaction that begins only when asked.
///
/// The handler can call a slow service first, holding no connection, and then [`begin`](Self::begin)
/// for the writes and events that commit with its completion.
pub struct LazyTx<DB: Database> {
    publisher: Arc<Publisher<DB>>,
    permits: Arc<ListenerPermits>,
    begin: Begin,
    metadata: Metadata,
    tx: Option<Tx<DB>>,
}

impl<DB: Database> LazyTx<DB> {
    pub(crate) fn new(
        publisher: Arc<Publisher<DB>>,
        permits: Arc<ListenerPermits>,
        begin: Begin,
        metadata: Metadata,
    ) -> Self {
        Self { publisher, permits, begin, metadata, tx: None }
    }

    /// Begins the transaction, or returns the one already begun.
    pub async fn begin(&mut self) -> Result<&mut Tx<DB>> {
        let tx = match self.tx.take() {
            Some(tx) => tx,
            None => {
                let permit = Some(self.permits.acquire().await);
                self.publisher.begin(self.begin, permit, self.metadata.clone()).await?
            }
        };
        Ok(self.tx.insert(tx))
    }

    pub(crate) fn into_begun(self) -> Option<Tx<DB>> {
        self.tx
    }
}

impl<DB: Database> std::fmt::Debug for LazyTx<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LazyTx").field("begun", &self.tx.is_some()).finish_non_exhaustive()
    }
}
