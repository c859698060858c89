//! What `modulith-testing` needs beyond the public API.

use std::sync::PoisonError;
use std::time::Duration;

use super::{Builder, Modulith};
use crate::store::{Detail, EventQuery, Events, StoredEvent};
use crate::{Database, Result, Serializer};

#[doc(hidden)]
impl<DB: Database> Builder<DB> {
    pub fn pool(&self) -> &DB::Pool {
        &self.pool
    }

    pub fn only_module_paths(mut self, paths: Vec<String>) -> Self {
        self.modules.get_or_insert_default().extend(paths);
        self
    }

    /// Keeps every event, and notes those that are dropped.
    pub fn for_test(mut self) -> Self {
        self.is_test = true;
        self
    }
}

#[doc(hidden)]
impl<DB: Database> Modulith<DB> {
    pub fn stop_at_once(&self) {
        self.shared.lifecycle.stop(Duration::ZERO);
    }

    pub async fn stored_events(&self) -> Result<Vec<StoredEvent>> {
        self.publisher().store.events(EventQuery::After(0), Detail::Whole, i32::MAX as usize).await
    }

    /// The types of the events whose `Tx` was dropped.
    pub fn dropped_events(&self) -> Vec<String> {
        let dropped = self
            .publisher()
            .dropped
            .iter()
            .map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
        dropped.flat_map(|types| Vec::from_iter(types.iter().map(|it| it.to_string()))).collect()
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
