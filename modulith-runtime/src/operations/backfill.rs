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
    ANY_TYPE, BackfillRow, BackfillStep, Detail, Document, EventKind, EventQuery, Interests, Lane,
    ListenerRecord, Listing, SUBSCRIPTION_LISTENER, Selection,
};
use crate::{Error, RejectionKind, Result};

const STEP: usize = 5000;
/// A step of a replay looks at this many ids, so that it ends soon however few of them match.
const SEARCHED_IDS: i64 = 200_000;
const WARN_AFTER: Duration = Duration::from_secs(10);

/// How far a backfill has come. The listener's record holds it as JSON, and the default is that of a
/// listener which starts at the beginning.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Backfill {
    /// For a replay, the completed rows whose events it takes. Otherwise it takes all that the listener hears.
    rows: Option<Selection>,
    /// The position, or the row's id, after which its latest step began.
    after: i64,
    /// Whether every transaction that could have missed the listener has ended.
    has_waited: bool,
    /// Tells one caller's steps from another's.
    runner: Option<Uuid>,
}

/// The backfills that others were running when this instance last looked, each since when unchanged.
#[derive(Default)]
pub(crate) struct Takeover(HashMap<String, (String, Instant)>);

/// The rows of one step.
struct Page {
    rows: Vec<BackfillRow>,
    /// Where the next page begins, unless this is the last.
    next: Option<i64>,
}

impl Backfill {
    /// For a caller that has waited for older transactions itself.
    pub fn of_all() -> Self {
        Self { has_waited: true, ..Self::default() }
    }

    pub fn of_rows(rows: Selection) -> Self {
        let after = rows.from_id.map_or(0, |id| id - 1);
        Self { rows: Some(rows), after, ..Self::of_all() }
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
            self.wait_for_older_transactions(&record.id).await?;
        }
        backfill.runner = Some(Uuid::now_v7());
        let interests = Interests::load(&*self.store).await?;
        let types = interests.types_of(&record.id);
        let (listener, replaces) = (&*record.id, backfill.rows.is_none());
        let text = |backfill: &Backfill| Some(serde_json::json!(backfill).to_string());
        let mut stored = text(&backfill);
        self.step(listener, [&record.backfill, &stored], Vec::new(), replaces).await?;
        let mut added = 0;
        loop {
            let Page { rows, next } = self.page(record, &types, &backfill).await?;
            let (wanted, to) = (rows.len() as u64, text(&backfill));
            let more = self.step(listener, [&stored, &to], rows, replaces).await?;
            stored = to;
            // A delayed event has moved since the page was read, perhaps to a gap within the page.
            if replaces && more < wanted {
                continue;
            }
            added += more;
            (self.progress)(added);
            let Some(next) = next else { break };
            backfill.after = next;
        }
        self.step(listener, [&stored, &None], Vec::new(), replaces).await?;
        self.announce().await;
        Ok(added)
    }

    async fn step(
        &self,
        listener: &str,
        [from, to]: [&Option<String>; 2],
        rows: Vec<BackfillRow>,
        replaces: bool,
    ) -> Result<u64> {
        let (from, to, now) = (from.as_deref(), to.as_deref(), self.clock.now());
        let step = BackfillStep { listener, from, to, rows, replaces, now };
        self.store.backfill(&step).await?.ok_or_else(|| {
            let fix = "wait until it has ended";
            let why = format!("another process is adding past events for `{listener}`; {fix}");
            Error::refused(RejectionKind::ListenerInUse, why)
        })
    }

    pub(super) async fn wait_for_older_transactions(&self, listener: &str) -> Result<()> {
        let mut wait = self.store.wait_for_older_transactions();
        if let Ok(result) = tokio::time::timeout(WARN_AFTER, &mut wait).await {
            return result;
        }
        tracing::warn!(listener, "past events cannot be added until older transactions have ended");
        wait.await
    }

    async fn page(
        &self,
        record: &ListenerRecord,
        types: &BTreeSet<&str>,
        Backfill { rows, after, .. }: &Backfill,
    ) -> Result<Page> {
        let is_ordered = !record.profile.unordered && !record.id.starts_with(SUBSCRIPTION_LISTENER);
        let row = |position, key: Option<&str>, event_id| {
            let key = key.filter(|_| is_ordered);
            BackfillRow { position, lane: Lane::of(key, event_id), ordered: key.is_some() }
        };
        let Some(selection) = rows else {
            let found = self.store.events(EventQuery::After(*after), Detail::Facts, STEP).await?;
            let heard = found.iter().filter(|it| {
                it.kind == EventKind::Event
                    && (types.contains(&*it.event_type) || types.contains(ANY_TYPE))
            });
            let rows = heard.map(|it| row(it.position, it.key.as_deref(), it.event_id)).collect();
            return Ok(Page { rows, next: found.get(STEP - 1).map(|it| it.position) });
        };
        let last = selection.until_id.unwrap_or_default();
        let until = last.min(after.saturating_add(SEARCHED_IDS));
        let window = Selection { until_id: Some(until), ..selection.after(*after) };
        let found = self.store.list(&window, Listing::oldest(STEP, Detail::Facts)).await?;
        let rows = found.iter().map(|it| row(it.position, it.ordering_key.as_deref(), it.event_id));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| row.position);
        rows.dedup_by_key(|row| row.position);
        let passed = found.get(STEP - 1).map_or(until, |it| it.id);
        Ok(Page { rows, next: (passed < last).then_some(passed) })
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
            if backfill.runner.is_none() && self.is_history_purged().await? {
                tracing::warn!(
                    listener,
                    "it starts at the beginning, but some past events were not kept"
                );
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
            match self.step(listener, [&Some(text), &None], Vec::new(), false).await {
                Err(Error::Refused(_)) => {}
                result => _ = result?,
            }
        }
        Ok(())
    }

    pub(super) async fn record(&self, listener: &str) -> Result<ListenerRecord> {
        let records = self.store.listeners().await?;
        Ok(records.into_iter().find(|record| record.id == listener).unwrap_or_default())
    }
}
