//! What an instance does beside delivery: it publishes time events, takes a census, purges old
//! rows and reports what needs an operator.

use std::time::Duration;

use super::{Lifecycle, census};
use crate::dispatcher::{Instance, Quiet, in_time};
use crate::operations::{ACTIVITY_SPAN, Filter, Operations, minute_of};
use crate::store::Forget;
use crate::transport::SUBSCRIPTION_LISTENER;
use crate::{Result, Role, clock};

const STALENESS_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_PURGE_INTERVAL: Duration = Duration::from_secs(3600);

/// Never returns. A step that fails is tried again at its next turn.
pub(super) async fn run(lifecycle: &Lifecycle) {
    let instance = &lifecycle.instance;
    let operations = Operations::within(instance);
    let watch_members = async {
        let mut members = instance.members.subscribe();
        loop {
            note(instance, report_listeners(&operations).await);
            _ = members.changed().await;
        }
    };
    let complaints = Quiet::default();
    let watch_staleness =
        every(instance, STALENESS_INTERVAL, || report_stale(&operations, &complaints));
    let keep_retention = async {
        if let Some(retention) = instance.config.retention {
            let interval = (retention / 10).min(LONGEST_PURGE_INTERVAL);
            every(instance, interval, || purge(&operations, retention)).await;
        }
    };
    let keep_inbox = async {
        // An instance without subscribers does not know how long they need their records.
        if instance.hub.listeners().any(|id| id.starts_with(SUBSCRIPTION_LISTENER)) {
            every(instance, LONGEST_PURGE_INTERVAL, || purge_inbox(instance, &operations)).await;
        }
    };
    let keep_samples = every(instance, LONGEST_PURGE_INTERVAL, || {
        let cutoff = clock::before(instance.clock.now(), ACTIVITY_SPAN + LONGEST_PURGE_INTERVAL);
        instance.store.forget_samples(minute_of(cutoff))
    });
    let keep_time = every(instance, Duration::ZERO, async || {
        in_time(lifecycle.publish_time_events()).await.map(drop)
    });
    // By real time, since it reports on the instance.
    let take_census = async {
        loop {
            tokio::time::sleep(instance.config.poll_interval).await;
            note(instance, in_time(census::take(instance)).await);
            tokio::time::sleep(instance.config.poll_interval * (census::POLLS - 1)).await;
        }
    };
    if instance.config.role == Role::Publisher {
        tokio::join!(watch_members, take_census);
    } else {
        let purges = async { tokio::join!(keep_retention, keep_inbox, keep_samples) };
        tokio::join!(watch_members, take_census, watch_staleness, keep_time, purges);
    }
}

/// Repeats `step` by the application's clock, which a test may move.
async fn every<F: Future<Output = Result<()>>>(
    instance: &Instance,
    interval: Duration,
    step: impl Fn() -> F,
) {
    let mut due = instance.clock.now();
    loop {
        tokio::time::sleep(instance.config.poll_interval).await;
        if instance.clock.now() >= due {
            due = clock::after(instance.clock.now(), interval);
            note(instance, step().await);
        }
    }
}

fn note(instance: &Instance, result: Result<()>) {
    if let Err(error) = result
        && instance.outage.may_speak().is_some()
    {
        tracing::warn!(%error, "housekeeping failed; it will be tried again");
    }
}

async fn purge(operations: &Operations, retention: Duration) -> Result<()> {
    let purged = operations.purge(&Filter::completed().finished_for(retention)).await?;
    tracing::debug!(purged, "purged completed rows");
    Ok(())
}

async fn purge_inbox(instance: &Instance, operations: &Operations) -> Result<()> {
    let cutoff = clock::before(instance.clock.now(), instance.config.inbox_retention);
    operations.forget(Forget::WrittenBefore(cutoff)).await.map(drop)
}

/// Looks only at the front of the incomplete rows, since a backlog may have millions.
async fn report_stale(operations: &Operations, complaints: &Quiet) -> Result<()> {
    let stale = operations.count(&operations.at_the_front(Filter::stale()).await?).await?;
    if stale == 0 {
        complaints.close();
    } else if complaints.may_speak().is_some() {
        tracing::warn!(
            at_least = stale,
            "rows have waited too long; list them with `Filter::stale()`"
        );
    }
    Ok(())
}

async fn report_listeners(operations: &Operations) -> Result<()> {
    let listeners = operations.listeners().await?;
    let any_orphaned = listeners.iter().any(|listener| listener.orphaned);
    let backlogs = if any_orphaned { operations.backlogs().await? } else { [].into() };
    for listener in listeners {
        if !listener.unknown_to.is_empty() {
            tracing::warn!(
                listener = listener.id,
                instances = ?listener.unknown_to,
                "these instances have the listener's events but not the listener, so it misses what \
                 they publish; link and select its module there too, then replay what it missed"
            );
        }
        if listener.orphaned {
            let rows = backlogs.get(&listener.id).map_or(0, |backlog| backlog.incomplete);
            if rows > 0 {
                tracing::warn!(
                    listener = listener.id,
                    rows,
                    "rows wait for a listener that no instance has; if it was renamed, give it \
                     `id = \"{}\"` or move the rows with `operations().reassign`",
                    listener.id
                );
            }
        }
    }
    Ok(())
}
