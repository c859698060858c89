//! Delivering stored events again.

use super::backfill::Backfill;
use super::{Filter, Operations, Status};
use crate::store::Selection;
use crate::{Error, RejectionKind, Result};

impl Operations {
    /// Gives `listener` every stored event that it hears again, from the first, and says how many
    /// those are. It keeps each key's order, also towards the events that are published meanwhile.
    ///
    /// It returns once the rows are there. If it is cut short, an instance that delivers the listener
    /// goes on with it. It is refused for a topic, and if any event was purged.
    pub async fn rebuild(&self, listener: &str) -> Result<u64> {
        self.rebuild_from(listener, false).await
    }

    /// Like [`rebuild`](Self::rebuild), from the events that are left after a purge.
    pub async fn force_rebuild(&self, listener: &str) -> Result<u64> {
        self.rebuild_from(listener, true).await
    }

    async fn rebuild_from(&self, listener: &str, accepts_gaps: bool) -> Result<u64> {
        let refuse =
            |kind, why| Err(Error::refused(kind, format!("`{listener}` cannot be rebuilt: {why}")));
        if self.listener(listener).await?.kind().is_some() {
            refuse(
                RejectionKind::Unsupported,
                "it stands for a broker; to send or run some rows again, replay them",
            )
        } else if self.store.interests().await?.types_of(listener).is_empty() {
            refuse(
                RejectionKind::Unsupported,
                "it was retired or replaced; start an instance that has it",
            )
        } else if !accepts_gaps && self.store.is_history_purged().await? {
            refuse(
                RejectionKind::HistoryPurged,
                "some events were purged; force it to go by those that are left",
            )
        } else {
            self.backfill(&self.record(listener).await?, Backfill::default()).await
        }
    }

    /// Delivers the events of the selected completed rows to their listeners again, in each key's
    /// order and ahead of later events that still wait. It says how many rows it added.
    pub async fn replay(&self, filter: &Filter) -> Result<u64> {
        let (selection, mut added) = (self.completed(filter.clone()).await?, 0);
        for listener in self.listeners().await? {
            let is_selected =
                selection.listeners.as_ref().is_none_or(|it| it.contains(&listener.id));
            let own = Selection { listeners: Some(vec![listener.id.clone()]), ..selection.clone() };
            if is_selected && self.top_id(&own).await?.is_some() {
                let progress = self.progress.clone();
                let operations = self.clone().on_progress(move |more| progress(added + more));
                added += operations.replay_rows(own, &listener.id).await?;
            }
        }
        Ok(added)
    }

    /// Delivers the events of the selected completed rows to `listener`, in each key's order, if it
    /// handles their type and has no row for them.
    pub async fn replay_to(&self, filter: &Filter, listener: &str) -> Result<u64> {
        let selection = self.completed(self.suited_to(filter, listener).await?).await?;
        self.replay_rows(selection, listener).await
    }

    /// It leaves out the rows that are yet to come, or it might never end.
    async fn completed(&self, filter: Filter) -> Result<Selection> {
        self.select_agreed(filter.status(Status::Completed).up_to(self.last_id().await?)).await
    }

    async fn replay_rows(&self, rows: Selection, listener: &str) -> Result<u64> {
        // The first step is then refused if the listener has a backfill already.
        let mut record = self.record(listener).await?;
        record.backfill = None;
        self.backfill(&record, Backfill::of_rows(rows)).await
    }
}
