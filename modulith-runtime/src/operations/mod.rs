//! Looking at rows and acting on them: what an operator does.

mod activity;
mod backfill;
mod backlog;
mod browse;
mod failures;
mod filter;
mod health;
mod listeners;
mod purge;
mod replay;
mod report;
mod trace;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use activity::Activity;
pub(crate) use activity::{ACTIVITY_SPAN, minute_of};
pub(crate) use backfill::Takeover;
pub use backlog::Backlog;
pub use browse::Page;
pub use failures::{BlockedKey, FailureGroup};
pub use filter::Filter;
pub use health::{Health, HealthStatus, Problem, ProblemKind};
pub use listeners::Listener;
use modulith_core::json;
pub use modulith_core::{Publication, Status};
pub use report::{InstanceReport, ListenerReport, Report};
pub use trace::{Trace, TracedEvent};

use crate::delivery::Instance;
use crate::store::{
    ANY_TYPE, Change, Detail, Document, Forget, Hint, Interests, Listing, Member, Scope, Selection,
    Store,
};
use crate::timeout::with_timeout;
use crate::transport::SUBSCRIPTION_LISTENER;
use crate::{Clock, Error, RejectionKind, Result, Staleness, suggest};

/// Changes go in steps of this many rows, so that none holds locks for long.
const STEP: usize = 1000;
/// Steps that load payloads are smaller.
const LOADED_STEP: usize = 100;
const LONGEST_PAGE: usize = 10_000;
const HINT_TIMEOUT: Duration = Duration::from_secs(5);

/// Lists, counts, resubmits, discards, replays and purges rows. Cheap to clone.
///
/// Every call acts on the database, and so on all instances. Get one from `Modulith::operations`,
/// or from `Builder::operations` in a process that has only the database.
#[derive(Clone)]
pub struct Operations {
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    staleness: Staleness,
    instance: Option<Arc<Instance>>,
    progress: Arc<dyn Fn(u64) + Send + Sync>,
}

impl Operations {
    pub(crate) fn standalone(
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
        staleness: Staleness,
    ) -> Self {
        Self { store, clock, staleness, instance: None, progress: Arc::new(drop) }
    }

    pub(crate) fn within(instance: &Arc<Instance>) -> Self {
        let Instance { store, clock, config, .. } = &**instance;
        Self {
            instance: Some(instance.clone()),
            ..Self::standalone(store.clone(), clock.clone(), config.staleness)
        }
    }

    /// Calls `progress` after each step of a change, with the number of rows changed so far.
    pub fn on_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// Up to `limit` rows, oldest first. For the next page, pass the last id as `after`.
    pub async fn list(
        &self,
        filter: &Filter,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Publication>> {
        check_page(limit)?;
        let selection = self.select(filter.clone()).await?.after(after.unwrap_or(0));
        self.store.list(&selection, Listing::oldest(limit, Detail::Whole)).await
    }

    /// The row with this id.
    pub async fn get(&self, id: i64) -> Result<Option<Publication>> {
        Ok(self.list(&Filter::ids([id]), None, 1).await?.pop())
    }

    /// How many rows `filter` selects. It reads them all; [`report`](Self::report) does not.
    pub async fn count(&self, filter: &Filter) -> Result<u64> {
        self.store.count(&self.select(filter.clone()).await?).await
    }

    /// Runs the selected failed and abandoned rows again, now and with fresh attempts, and says how
    /// many those were. Any other row is on its way already, and is left alone.
    pub async fn resubmit(&self, filter: &Filter) -> Result<u64> {
        self.change(only_failed(filter), Change::Resubmit).await
    }

    /// Resubmits the first `batch_size` of the selected rows that `predicate` accepts.
    pub async fn resubmit_where(
        &self,
        filter: &Filter,
        batch_size: usize,
        mut predicate: impl FnMut(&Publication) -> bool,
    ) -> Result<u64> {
        let selection = self.select_agreed(only_failed(filter)).await?;
        let (mut after, mut resubmitted) = (0, 0);
        while resubmitted < batch_size {
            let page = self
                .store
                .list(&selection.after(after), Listing::oldest(LOADED_STEP, Detail::Whole))
                .await?;
            let mut ids = Vec::new();
            for row in &page {
                if resubmitted + ids.len() == batch_size {
                    break;
                }
                after = row.id;
                ids.extend(predicate(row).then_some(row.id));
            }
            resubmitted += self.apply(&ids, Change::Resubmit).await? as usize;
            if page.is_empty() {
                break;
            }
        }
        Ok(resubmitted as u64)
    }

    /// Gives up the selected incomplete rows, so that their keys move on. Each stays as `DISCARDED`
    /// with `reason`, until it is purged.
    ///
    /// A run that is under way goes on, but what it does through its `Tx` is rolled back.
    pub async fn discard(&self, filter: &Filter, reason: &str) -> Result<u64> {
        self.change(filter.clone().within(Scope::Incomplete), Change::Discard(reason)).await
    }

    /// Narrows `filter` to the rows whose events [`replay_to`](Self::replay_to) would deliver.
    pub async fn suited_to(&self, filter: &Filter, listener: &str) -> Result<Filter> {
        let listeners = self.listeners().await?;
        let receiver = find(&listeners, listener)?;
        let ids = receiver.replaces.iter().chain([&receiver.id]).cloned().collect();
        Ok(suited_to(filter.clone(), receiver, &listeners).new_to(ids))
    }

    /// [Retires](Self::retire) a listener that no instance delivers, and moves its incomplete rows to
    /// its successor, if that handles their type and has no row for their event.
    pub async fn reassign(&self, from: &str, to: &str) -> Result<u64> {
        let listeners = self.listeners().await?;
        let successor = find(&listeners, to)?;
        self.retire(from).await?;
        let rows = suited_to(Filter::incomplete().listener(from), successor, &listeners);
        self.change(rows.new_to(vec![to.into()]), Change::Reassign(to)).await
    }

    /// Stops adding rows for a listener or a topic that was removed. Until then it gets a row for each
    /// of its events, since it may only be a worker that is not running. Its rows stay.
    pub async fn retire(&self, listener: &str) -> Result<()> {
        if let Some(instance) = self.listener(listener).await?.delivered_by.first() {
            let why = format!(
                "`{listener}` is still delivered by {instance}; try again once that instance has stopped"
            );
            return Err(Error::refused(RejectionKind::ListenerInUse, why));
        }
        Interests::update(&*self.store, |interests| interests.remove(listener, None)).await?;
        self.cancel_backfill(listener).await
    }

    /// Like [`reassign`](Self::reassign), unchecked, for a listener that has yet to join. It leaves
    /// the events that `to` has a row of.
    pub(crate) async fn hand_over(
        &self,
        from: &str,
        to: &str,
        types: &BTreeSet<String>,
    ) -> Result<u64> {
        let rows = of_types(Filter::incomplete().listener(from), types).new_to(vec![to.into()]);
        self.change(rows, Change::Reassign(to)).await
    }

    /// Makes the subscribers of `subscription` forget the messages published at `since` or later,
    /// so that a replay from the broker is handled again. Returns how many records that removed.
    pub async fn forget_inbox(&self, subscription: &str, since: SystemTime) -> Result<u64> {
        let listener = format!("{SUBSCRIPTION_LISTENER}{subscription}");
        self.listener(&listener).await?;
        self.forget(Forget::PublishedSince(&listener, since)).await
    }

    pub(crate) async fn forget(&self, which: Forget<'_>) -> Result<u64> {
        let mut forgotten = 0;
        loop {
            match self.store.forget(which, 10 * STEP).await? {
                0 => return Ok(forgotten),
                more => forgotten += more,
            }
        }
    }

    /// Every listener that the database has seen.
    pub async fn listeners(&self) -> Result<Vec<Listener>> {
        self.listeners_among(&self.store.members().await?).await
    }

    async fn listeners_among(&self, members: &[Member]) -> Result<Vec<Listener>> {
        let live = Vec::from_iter(members.iter().filter(|member| member.alive));
        let records = self.store.listeners().await?.into_iter();
        Ok(records.map(|record| Listener::new(record, &live)).collect())
    }

    /// The listener with this id, or an error that suggests another.
    pub async fn listener(&self, id: &str) -> Result<Listener> {
        find(&self.listeners().await?, id).cloned()
    }

    /// Stops the delivery of `listeners` on all instances, also across restarts. Their rows wait.
    ///
    /// No row published afterwards is delivered; rows already read stop within one poll.
    pub async fn pause(&self, listeners: &[impl AsRef<str> + Sync]) -> Result<()> {
        self.set_paused(listeners, true).await
    }

    /// Undoes [`pause`](Self::pause).
    pub async fn resume(&self, listeners: &[impl AsRef<str> + Sync]) -> Result<()> {
        self.set_paused(listeners, false).await
    }

    /// An unknown id changes nothing.
    async fn set_paused(&self, ids: &[impl AsRef<str> + Sync], paused: bool) -> Result<()> {
        let known = self.listeners().await?;
        ids.iter().try_for_each(|id| find(&known, id.as_ref()).map(drop))?;
        for id in ids {
            self.store.set_paused(id.as_ref(), paused).await?;
        }
        self.announce().await;
        Ok(())
    }

    async fn select(&self, mut filter: Filter) -> Result<Selection> {
        if filter.orphaned {
            let orphans = self.listeners().await?.into_iter().filter(|listener| listener.orphaned);
            filter = filter.listeners(orphans.map(|listener| listener.id).collect());
        }
        Ok(filter.resolve(self.clock.now(), self.staleness))
    }

    /// Refuses more rows than [`Filter::at_most`] allows.
    async fn select_agreed(&self, filter: Filter) -> Result<Selection> {
        let (most, selection) = (filter.at_most, self.select(filter).await?);
        if let Some(most) = most
            && let found = self.store.count(&selection).await?
            && found > most
        {
            return Err(Error::refused(
                RejectionKind::TooManyRows,
                format!(
                    "{found} rows match by now, and {most} were agreed to, so nothing was changed; \
                 try again, or pause the listener first"
                ),
            ));
        }
        Ok(selection)
    }

    async fn change(&self, filter: Filter, change: Change<'_>) -> Result<u64> {
        let (most, selection) = (filter.at_most, self.select_agreed(filter).await?);
        let (mut after, mut changed) = (0, 0);
        loop {
            let step = most.map_or(STEP, |most| (most - changed).min(STEP as u64) as usize);
            let rows = self
                .store
                .list(&selection.after(after), Listing::oldest(step, Detail::Facts))
                .await?;
            let ids = Vec::from_iter(rows.iter().map(|row| row.id));
            changed += self.apply(&ids, change).await?;
            if matches!(change, Change::Purge) {
                self.purge_unused(rows.iter().map(|row| row.position).collect()).await?;
            }
            (self.progress)(changed);
            match ids.last() {
                Some(&last) if ids.len() == STEP => after = last,
                _ => return Ok(changed),
            }
        }
    }

    async fn apply(&self, ids: &[i64], change: Change<'_>) -> Result<u64> {
        if ids.is_empty() {
            return Ok(0);
        }
        let changed = self.store.change(ids, change, self.clock.now()).await?;
        if changed > 0 && !matches!(change, Change::Purge) {
            self.announce().await;
        }
        Ok(changed)
    }

    /// If the hint is lost, the next poll finds the change.
    async fn announce(&self) {
        if let Some(instance) = &self.instance {
            instance.notifier.poll_now();
        }
        _ = with_timeout(HINT_TIMEOUT, self.store.send_hint(&Hint::Poll)).await;
    }
}

impl std::fmt::Debug for Operations {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Operations").finish_non_exhaustive()
    }
}

fn check_page(limit: usize) -> Result<()> {
    match limit {
        ..=LONGEST_PAGE => Ok(()),
        _ => Err(Error::refused(
            RejectionKind::Argument,
            format!("a page has at most {LONGEST_PAGE} rows; ask for fewer"),
        )),
    }
}

fn only_failed(filter: &Filter) -> Filter {
    filter.clone().statuses(&[Status::Failed, Status::Abandoned])
}

/// Narrows `filter` to rows that `receiver` can take. Handlers, topics and subscriptions each have
/// rows of their own kind, and a subscription's may be of any type.
fn suited_to(filter: Filter, receiver: &Listener, listeners: &[Listener]) -> Filter {
    let alike = listeners.iter().filter(|listener| listener.kind() == receiver.kind());
    let filter = filter.listeners(alike.map(|listener| listener.id.clone()).collect());
    match receiver.kind() {
        Some(SUBSCRIPTION_LISTENER) => filter,
        _ => of_types(filter, &receiver.event_types),
    }
}

fn of_types(filter: Filter, types: &BTreeSet<String>) -> Filter {
    if types.contains(ANY_TYPE) {
        filter
    } else {
        filter.event_types(types.iter().cloned().collect())
    }
}

fn find<'a>(listeners: &'a [Listener], id: &str) -> Result<&'a Listener> {
    listeners.iter().find(|listener| listener.id == id).ok_or_else(|| {
        let help = suggest::help(id, listeners.iter().map(|it| it.id.as_str()), "listeners");
        Error::refused(
            RejectionKind::UnknownListener,
            format!("no instance has had a listener `{id}`; {help}"),
        )
    })
}
