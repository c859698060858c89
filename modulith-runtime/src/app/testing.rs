//! What `modulith-testing` needs beyond the public API.

use std::sync::Arc;
use std::time::Duration;

use super::{Builder, Modulith};
use crate::publish::Journal;
use crate::store::Store;
use crate::{Database, Result, Serializer};

const JOURNAL_PREFIX: &str = "modulith_journal_";

#[doc(hidden)]
impl<DB: Database> Builder<DB> {
    pub fn pool(&self) -> &DB::Pool {
        &self.pool
    }

    pub fn only_module_paths(mut self, paths: Vec<String>) -> Self {
        self.modules.get_or_insert_default().extend(paths);
        self
    }

    /// Has each event that is published noted in tables of the journal's own.
    pub async fn keep_journal(&mut self) -> Result<Arc<Journal<DB>>> {
        let mut apart = self.config.clone();
        apart.table_prefix = JOURNAL_PREFIX.into();
        let store = DB::store(self.pool.clone(), &apart)?;
        store.migrate(true).await?;
        Ok(self.journal.insert(Arc::new(Journal::new(store))).clone())
    }
}

#[doc(hidden)]
impl<DB: Database> Modulith<DB> {
    pub fn stop_at_once(&self) {
        self.shared.lifecycle.stop(Duration::ZERO);
    }

    /// The topics that events are sent to, with any placeholders.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.publisher()
            .fan_out
            .destinations
            .values()
            .flatten()
            .map(|(_, destination)| &*destination.topic)
    }

    pub fn serializer(&self) -> &dyn Serializer {
        &*self.publisher().fan_out.serializer
    }
}
