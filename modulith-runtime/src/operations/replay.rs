//! Delivering stored events again.

use std::time::Duration;

use super::backfill::Backfill;
use super::{Filter, Operations, Status};
use crate::store::{Detail, Document, Interests, Listing, Selection};
use crate::{Error, RejectionKind, Result};

/// The transaction that a rebuild waits for may be its caller's own.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

impl Operations {
    /// Gives `listener` every stored event that it hears again, from the first, and says how many
    /// those are. It keeps each key's order, also towards the events that are published meanwhile.
    ///
    /// It returns once the rows are there. If it is cut short, an instance that delivers the listener
    /// goes on with it. It is refused for a topic, and if any event was purged or
    /// 0.1.0 has used the database. Call it outside any transaction, since it waits for those that are open.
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
            let why = "it stands for a broker; to send or run some rows again, replay them";
            return refuse(RejectionKind::Unsupported, why);
        }
        if Interests::load(&*self.store).await?.types_of(listener).is_empty() {
            let why = "it was retired or replaced; start an instance that has it";
            return refuse(RejectionKind::Unsupported, why);
        }
        let wait = tokio::time::timeout(LONGEST_WAIT, self.wait_for_older_transactions(listener));
        let Ok(waited) = wait.await else {
            let why = "a transaction has been open for five minutes; try again once it has ended";
            return refuse(RejectionKind::ListenerInUse, why);
        };
        waited?;
        if !accepts_gaps && self.is_history_purged().await? {
            let why = "some events were purged, or not kept by release 0.1.0; force it to go by those \
                       that are left";
            return refuse(RejectionKind::HistoryPurged, why);
        }
        self.backfill(&self.record(listener).await?, Backfill::of_all()).await
    }

    /// Delivers the events of the selected completed rows to their listeners again, in each key's
    /// order and ahead of later events that still wait. It says how many rows it added.
    pub async fn replay(&self, filter: &Filter) -> Result<u64> {
        let (selection, mut added) = (self.completed(filter.clone()).await?, 0);
        for listener in self.listeners().await? {
            let is_selected =
                selection.listeners.as_ref().is_none_or(|it| it.contains(&listener.id));
            let own = Selection { listeners: Some(vec![listener.id.clone()]), ..selection.clone() };
            if is_selected {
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
        // The search for the ends may be long, and the listener runs on meanwhile.
        let first = self.store.list(&rows, Listing::oldest(1, Detail::Facts)).await?.pop();
        let Some(first) = first else { return Ok(0) };
        let until_id = self.top_id(&rows).await?;
        let rows = Selection { from_id: Some(first.id), until_id, ..rows };
        // The first step is then refused if the listener has a backfill already.
        let mut record = self.record(listener).await?;
        record.backfill = None;
        self.backfill(&record, Backfill::of_rows(rows)).await
    }
}
