//! What an instance does beside delivery: it publishes time events, samples the backlog, runs backfills,
//! purges history and reports what needs an operator.

use std::time::{Duration, Instant};

use super::rename::Profiles;
use super::{Lifecycle, registration, rename, sampler};
use crate::delivery::Instance;
use crate::operations::{Filter, Operations, Takeover};
use crate::store::Forget;
use crate::telemetry::LogLimiter;
use crate::transport::SUBSCRIPTION_LISTENER;
use crate::{CompletionMode, Result, Role, clock};

const STALENESS_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_PURGE_INTERVAL: Duration = Duration::from_secs(3600);
const SWEEP_REST: u32 = 10;

/// Never returns. A step that fails is tried again at its next turn.
pub(super) async fn run(lifecycle: &Lifecycle, own: &Profiles) {
    let instance = &lifecycle.instance;
    let operations = Operations::within(instance);
    let periodic = Periodic { instance, log: LogLimiter::default() };
    let watch_members = async {
        let mut members = instance.members.subscribe();
        loop {
            periodic.note("checking the listeners", report_listeners(&operations).await);
            // An instance whose registration was lost has had to join again too.
            _ = members.changed().await;
            while !periodic.note(
                "registering the listeners",
                registration::renew(instance, &operations, own).await,
            ) {
                tokio::time::sleep(instance.config.poll_interval).await;
            }
        }
    };
    // By real time, since it reports on the instance.
    let sample_backlog = async {
        loop {
            tokio::time::sleep(instance.config.poll_interval).await;
            periodic.note(
                "counting the backlog",
                instance.with_timeout(sampler::take(lifecycle)).await,
            );
            tokio::time::sleep(instance.config.poll_interval * (sampler::POLLS - 1)).await;
        }
    };
    if instance.config.role == Role::Publisher {
        return tokio::join!(watch_members, sample_backlog).0;
    }

    let stale = LogLimiter::default();
    let watch_staleness = periodic.every("checking the lag", STALENESS_INTERVAL, || {
        report_stale(instance, &operations, &stale)
    });
    let inherit = async {
        let mut members = instance.members.subscribe();
        loop {
            // An old instance that only publishes may write such rows at any time.
            let changed = tokio::time::timeout(instance.config.lease, members.changed()).await;
            if changed.is_err() && members.borrow().len() == 1 {
                continue;
            }
            let inherited = rename::inherit(&operations, &*instance.store, own).await;
            periodic.note("taking over rows", inherited.map(drop));
        }
    };
    let keep_time = periodic.every("publishing time events", Duration::ZERO, async || {
        instance.with_timeout(lifecycle.publish_time_events()).await.map(drop)
    });
    let keep_retention = async {
        if let Some(retention) = instance.config.retention {
            let interval = (retention / 10).min(LONGEST_PURGE_INTERVAL);
            periodic
                .every("purging rows", interval, || purge(instance, &operations, retention))
                .await;
        }
    };
    let backfill = async {
        let (listeners, mut seen) =
            (Vec::from_iter(instance.notifier.listeners()), Takeover::default());
        loop {
            instance.notifier.backfill_seen().await;
            if !periodic.note(
                "registering the listeners",
                registration::renew(instance, &operations, own).await,
            ) {
                continue;
            }
            let resumed =
                operations.resume_backfills(&listeners, instance.config.lease, &mut seen).await;
            periodic.note("adding past events", resumed);
        }
    };
    let sweep_events = async {
        if instance.config.completion_mode != CompletionMode::Delete {
            return;
        }
        // Each sweep passes the whole backlog, so it rests for much longer than it took.
        let mut took = Duration::ZERO;
        loop {
            tokio::time::sleep(instance.config.poll_interval.max(took) * SWEEP_REST).await;
            let began = Instant::now();
            periodic
                .note("deleting events", operations.purge_events(Duration::ZERO).await.map(drop));
            took = began.elapsed();
        }
    };
    let keep_inbox = async {
        // An instance without subscribers does not know how long they need their records.
        if instance.notifier.listeners().any(|id| id.starts_with(SUBSCRIPTION_LISTENER)) {
            periodic
                .every("purging the inbox", LONGEST_PURGE_INTERVAL, || {
                    purge_inbox(instance, &operations)
                })
                .await;
        }
    };
    tokio::join!(
        watch_members,
        sample_backlog,
        watch_staleness,
        inherit,
        keep_time,
        keep_retention,
        backfill,
        sweep_events,
        keep_inbox
    );
}

struct Periodic<'a> {
    instance: &'a Instance,
    log: LogLimiter,
}

impl Periodic<'_> {
    /// Repeats `step` by the application's clock, which a test may move.
    async fn every<F: Future<Output = Result<()>>>(
        &self,
        what: &str,
        interval: Duration,
        step: impl Fn() -> F,
    ) {
        let Instance { clock, config, .. } = self.instance;
        let mut last = None;
        loop {
            tokio::time::sleep(config.poll_interval).await;
            let now = clock.reached();
            // A last time that lies ahead was read off a clock that has since been set back.
            if last.is_none_or(|last| !(last..clock::after(last, interval)).contains(&now)) {
                last = Some(now);
                self.note(what, step().await);
            }
        }
    }

    /// Returns whether it has succeeded.
    fn note(&self, what: &str, result: Result<()>) -> bool {
        if let Err(error) = &result
            && self.log.allow().is_some()
        {
            tracing::warn!(%error, "{what} failed; it will be tried again");
        }
        result.is_ok()
    }
}

async fn purge(instance: &Instance, operations: &Operations, retention: Duration) -> Result<()> {
    let ahead = clock::until(instance.clock.reached(), instance.clock.now());
    let rows = operations
        .purge(&Filter::completed().finished_for(retention.saturating_add(ahead)))
        .await?;
    let events = operations.purge_events(retention).await?;
    tracing::debug!(rows, events, "purged completed rows, and events that have none");
    Ok(())
}

async fn purge_inbox(instance: &Instance, operations: &Operations) -> Result<()> {
    let cutoff = clock::before(instance.clock.reached(), instance.config.inbox_retention);
    operations.forget(Forget::WrittenBefore(cutoff)).await.map(drop)
}

async fn report_stale(
    instance: &Instance,
    operations: &Operations,
    log: &LogLimiter,
) -> Result<()> {
    let (limit, backlogs) =
        (instance.config.staleness.published, operations.backlogs(false).await?);
    let behind =
        backlogs.iter().filter(|(_, backlog)| limit.is_some_and(|limit| backlog.lag > limit));
    let listeners = Vec::from_iter(behind.map(|(listener, _)| listener));
    if listeners.is_empty() {
        log.close();
    } else if log.allow().is_some() {
        tracing::warn!(?listeners, "rows have waited too long; list them with `Filter::stale()`");
    }
    Ok(())
}

async fn report_listeners(operations: &Operations) -> Result<()> {
    let listeners = operations.listeners().await?;
    let any_orphaned = listeners.iter().any(|listener| listener.orphaned);
    let backlogs = if any_orphaned { operations.backlogs(false).await? } else { [].into() };
    for listener in listeners {
        if listener.orphaned {
            let rows = backlogs.get(&listener.id).map_or_default(|backlog| backlog.incomplete);
            if rows > 0 {
                tracing::warn!(
                    listener = listener.id,
                    rows,
                    "rows wait for a listener that no instance has; if it was renamed, give it \
                     `id = \"{}\"` or move the rows with `modulith reassign`; if it was removed, \
                     run `modulith retire`",
                    listener.id
                );
            }
        }
    }
    Ok(())
}
