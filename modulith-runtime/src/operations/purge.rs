//! Deleting history.

use std::time::Duration;

use super::{Filter, Operations, STEP};
use crate::store::{Change, Detail, DocumentName, EventQuery, Scope};
use crate::{Result, clock};

impl Operations {
    /// Deletes the selected rows that are completed or discarded, and each of their events that has
    /// no other row.
    pub async fn purge(&self, filter: &Filter) -> Result<u64> {
        self.change(filter.clone().within(Scope::Finished), Change::Purge).await
    }

    /// Deletes the events that were published at least `age` ago and have no row, such as those that
    /// nobody heard. It deletes none while a listener is being rebuilt.
    pub async fn purge_events(&self, age: Duration) -> Result<u64> {
        let (cutoff, mut after, mut purged) = (clock::before(self.clock.reached(), age), 0, 0);
        loop {
            let events = self.store.events(EventQuery::After(after), Detail::Facts, STEP).await?;
            let old = Vec::from_iter(
                events.iter().filter(|it| it.published_at <= cutoff).map(|it| it.position),
            );
            // Events are stored in about the order of their dates.
            let is_through = old.is_empty() || events.len() < STEP;
            purged += self.purge_unused(old).await?;
            (self.progress)(purged);
            match events.last() {
                Some(last) if !is_through => after = last.position,
                _ => return Ok(purged),
            }
        }
    }

    pub(super) async fn is_history_purged(&self) -> Result<bool> {
        Ok(self.store.document(DocumentName::Purged).await?.0 != 0)
    }

    pub(super) async fn purge_unused(&self, positions: Vec<i64>) -> Result<u64> {
        if positions.is_empty() || self.instance.as_ref().is_some_and(|it| it.keeps_events) {
            return Ok(0);
        }
        self.store.purge_events(&positions).await
    }
}
