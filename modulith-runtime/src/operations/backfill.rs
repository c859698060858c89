//! Gives a listener rows for stored events, in steps that another instance can take over.
//!
//! The store reads none of the listener's rows meanwhile, and afterwards reads them in the order of
//! their events. So past and live events join up, whichever got its row first.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Operations;
use crate::store::{
    ANY_TYPE, BackfillRow, BackfillStep, Detail, EventKind, EventQuery, Lane, ListenerRecord,
    Listing, SUBSCRIPTION_LISTENER, Selection,
};
use crate::{Error, RejectionKind, Result};

const STEP: usize = 5000;

/// How far a backfill has come. The listener's record holds it as JSON, and the default is that of a
/// listener which starts at the beginning.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Backfill {
    /// For a replay, the completed rows whose events it takes. Otherwise it takes all that the listener hears.
    rows: Option<Selection>,
    /// The last position, or the last row's id, that it has passed.
    after: i64,
    /// Whether every transaction that could have missed the listener has ended.
    has_waited: bool,
    /// How often it has reached the last event. A delayed event may move there behind its back, so
    /// once is not enough.
    ends_reached: u8,
    /// Tells one caller's steps from another's.
    runner: Option<Uuid>,
}

/// The backfills that others were running when this instance last looked, each since when unchanged.
#[derive(Default)]
pub(crate) struct Takeover(HashMap<String, (String, Instant)>);

impl Backfill {
    pub fn of_rows(rows: Selection) -> Self {
        Self { rows: Some(rows), has_waited: true, ..Self::default() }
    }
}

impl Operations {
    /// Runs `backfill` in the place of any that `record` has, and says how many rows it added. If
    /// another caller takes over, it gives up.
    pub(super) async fn backfill(
        &self,
        record: &ListenerRecord,
        mut backfill: Backfill,
    ) -> Result<u64> {
        if !std::mem::replace(&mut backfill.has_waited, true) {
            self.store.wait_for_older_transactions().await?;
        }
        backfill.runner = Some(Uuid::now_v7());
        let interests = self.store.interests().await?;
        let types = interests.types_of(&record.id);
        let (mut stored, mut rows, mut added) = (record.backfill.clone(), Vec::new(), 0);
        let (replaces, mut is_through) = (backfill.rows.is_none(), false);
        loop {
            let to = (!is_through).then(|| serde_json::json!(backfill).to_string());
            let (listener, now) = (&*record.id, self.clock.now());
            let step = BackfillStep {
                listener,
                from: stored.as_deref(),
                to: to.as_deref(),
                rows,
                replaces,
                now,
            };
            added += self.store.backfill(&step).await?.ok_or_else(|| {
                let why = format!("another process is adding past events for `{listener}`; wait until it has ended");
                Error::refused(RejectionKind::ListenerInUse, why)
            })?;
            (self.progress)(added);
            if is_through {
                self.announce().await;
                return Ok(added);
            }
            (stored, is_through) = (to, backfill.ends_reached > u8::from(replaces));
            rows = if is_through {
                Vec::new()
            } else {
                self.next_rows(record, &types, &mut backfill).await?
            };
        }
    }

    async fn next_rows(
        &self,
        record: &ListenerRecord,
        types: &BTreeSet<&str>,
        backfill: &mut Backfill,
    ) -> Result<Vec<BackfillRow>> {
        let is_ordered = !record.profile.unordered && !record.id.starts_with(SUBSCRIPTION_LISTENER);
        let row = |position, key: Option<&str>, event_id| {
            let key = key.filter(|_| is_ordered);
            BackfillRow { position, lane: Lane::of(key, event_id), ordered: key.is_some() }
        };
        let (mut rows, passed): (Vec<_>, Vec<_>) = match &backfill.rows {
            Some(selection) => {
                let found = self
                    .store
                    .list(&selection.after(backfill.after), Listing::oldest(STEP, Detail::Facts))
                    .await?;
                let rows = found
                    .iter()
                    .map(|it| row(it.position, it.ordering_key.as_deref(), it.event_id));
                (rows.collect(), found.iter().map(|it| it.id).collect())
            }
            None => {
                let found = self
                    .store
                    .events(EventQuery::After(backfill.after), Detail::Facts, STEP)
                    .await?;
                let heard = found.iter().filter(|it| {
                    it.kind == EventKind::Event
                        && (types.contains(&*it.event_type) || types.contains(ANY_TYPE))
                });
                let rows = heard.map(|it| row(it.position, it.key.as_deref(), it.event_id));
                (rows.collect(), found.iter().map(|it| it.position).collect())
            }
        };
        backfill.after = passed.last().copied().unwrap_or(backfill.after);
        backfill.ends_reached += u8::from(passed.len() < STEP);
        rows.sort_by_key(|row| row.position);
        rows.dedup_by_key(|row| row.position);
        Ok(rows)
    }

    /// Runs those backfills of `listeners` that nobody has begun, or has left alone for a `lease`.
    pub(crate) async fn resume_backfills(
        &self,
        listeners: &[&str],
        lease: Duration,
        seen: &mut Takeover,
    ) -> Result<()> {
        for record in self.store.listeners().await?.iter().filter(|it| listeners.contains(&&*it.id))
        {
            let Some(text) = &record.backfill else { continue };
            let backfill: Backfill =
                serde_json::from_str(text).map_err(|error| Error::Database(error.into()))?;
            let (last, since) =
                seen.0.entry(record.id.clone()).or_insert((text.clone(), Instant::now()));
            if last != text {
                (*last, *since) = (text.clone(), Instant::now());
            }
            if backfill.runner.is_some() && since.elapsed() < lease {
                continue;
            }
            let listener = &*record.id;
            if backfill.runner.is_none() && self.store.is_history_purged().await? {
                tracing::warn!(listener, "it starts at the beginning, but some events were purged");
            }
            match self.backfill(record, backfill).await {
                Err(Error::Refused(_)) => {}
                result => tracing::info!(listener, rows = result?, "past events were added"),
            }
        }
        Ok(())
    }

    pub(super) async fn cancel_backfill(&self, listener: &str) -> Result<()> {
        while let Some(text) = self.record(listener).await?.backfill {
            let (from, now) = (Some(&*text), self.clock.now());
            self.store
                .backfill(&BackfillStep {
                    listener,
                    from,
                    to: None,
                    rows: Vec::new(),
                    replaces: false,
                    now,
                })
                .await?;
        }
        Ok(())
    }

    pub(super) async fn record(&self, listener: &str) -> Result<ListenerRecord> {
        let records = self.store.listeners().await?;
        Ok(records.into_iter().find(|record| record.id == listener).unwrap_or_default())
    }
}
