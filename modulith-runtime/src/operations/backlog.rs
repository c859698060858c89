//! How much each listener has waiting, at a cost that does not grow with it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::{Operations, json};
use crate::store::{Detail, Listing, Scope, Selection, Waiting};
use crate::{Result, clock};

/// An estimate looks at this many ids.
const PROBES: u64 = 2048;

/// One listener's incomplete rows. Every count but `incomplete` stops at [`Backlog::CAP`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Backlog {
    /// The rows that are neither completed nor discarded, delayed ones too.
    pub incomplete: u64,
    /// Whether `incomplete` was estimated from a sample, because there are too many to count.
    pub estimated: bool,
    /// The rows that wait for a retry.
    pub failed: u64,
    /// The rows that wait for an operator.
    pub abandoned: u64,
    /// The keys that a failed or abandoned row holds up.
    pub blocked_keys: u64,
    /// The rows that wait for an earlier one of their key.
    pub parked: u64,
    /// How long the first row that could run now has been due.
    #[serde(rename = "lag_seconds", serialize_with = "json::seconds")]
    pub lag: Duration,
    /// The age of the oldest row that waits: the lag, or the time since one first failed.
    #[serde(rename = "oldest_seconds", serialize_with = "json::seconds")]
    pub oldest: Duration,
}

impl Backlog {
    /// Where counting stops.
    pub const CAP: u64 = 10_000;

    fn counted(waiting: &Waiting, now: SystemTime) -> Self {
        let age = |since: Option<_>| since.map_or_default(|it| clock::until(it, now));
        let lag = age(waiting.first_ready.map(|(_, since)| since)).max(age(waiting.next_due));
        let parts =
            [waiting.ready, waiting.timed, waiting.delayed, waiting.parked, waiting.abandoned];
        Self {
            incomplete: parts.iter().sum(),
            estimated: parts.contains(&Self::CAP),
            failed: waiting.failed,
            abandoned: waiting.abandoned,
            blocked_keys: waiting.blocking,
            parked: waiting.parked,
            lag,
            oldest: lag.max(age(waiting.failing_since)),
        }
    }
}

impl Operations {
    /// One for each listener.
    pub(super) async fn waiting(&self, cap: u64) -> Result<Vec<Waiting>> {
        let listeners = self.store.listeners().await?;
        let ids = Vec::from_iter(listeners.iter().map(|it| it.id.as_str()));
        let mut all = self.store.waiting(&ids, cap).await?;
        let found = BTreeSet::from_iter(all.iter().map(|it| it.listener.clone()));
        let idle = listeners.into_iter().filter(|it| !found.contains(&it.id));
        all.extend(idle.map(|it| Waiting { listener: it.id, ..Waiting::default() }));
        Ok(all)
    }

    /// By listener. Estimates take one of the application's connections, and counts do not.
    pub(crate) async fn backlogs(&self, estimate: bool) -> Result<BTreeMap<String, Backlog>> {
        let (all, now) = (self.waiting(Backlog::CAP).await?, self.clock.now());
        let mut backlogs = BTreeMap::new();
        for waiting in all {
            let mut backlog = Backlog::counted(&waiting, now);
            if backlog.estimated && estimate {
                backlog.incomplete = backlog.incomplete.max(self.estimate(&waiting).await?);
            }
            backlogs.insert(waiting.listener, backlog);
        }
        Ok(backlogs)
    }

    async fn estimate(&self, waiting: &Waiting) -> Result<u64> {
        let mut selection = Selection { scope: Scope::Incomplete, ..Selection::default() };
        // One row that was abandoned long ago must not thin the sample out.
        let only_ready = ![waiting.timed, waiting.delayed, waiting.parked, waiting.abandoned]
            .contains(&Backlog::CAP);
        let first = match waiting.first_ready {
            Some((id, _)) if only_ready => Some(id),
            _ => self
                .store
                .list(&selection, Listing::oldest(1, Detail::Facts))
                .await?
                .pop()
                .map(|row| row.id),
        };
        let last = self.top_id(&selection).await?;
        let Some((first, last)) = first.zip(last) else { return Ok(0) };

        // One id from each stretch. Evenly spaced ones could fall in step with the listeners of an event.
        let stretch = first.abs_diff(last) / PROBES + 1;
        let mut random = fastrand::Rng::with_seed(0);
        let probe = |index| first.saturating_add_unsigned(index * stretch + random.u64(..stretch));
        selection.ids = Some((0..PROBES).map(probe).collect());
        selection.listeners = Some(vec![waiting.listener.clone()]);
        Ok(self.store.count(&selection).await? * stretch)
    }
}
