//! Asks the store what is waiting, in one query for all listeners. Wake-ups can be lost; this cannot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Instance;
use crate::store::Transition;
use crate::{Result, clock};

/// Bounds the rate of polls when hints ask for them in a tight loop.
const SHORTEST_GAP: Duration = Duration::from_millis(20);
const LONGEST_GAP_AFTER_ERROR: Duration = Duration::from_secs(1);
/// How far instances' clocks may differ. A failure that is dated later was dated by a wrong one.
const CLOCK_SKEW: Duration = Duration::from_secs(30);
/// How often to look for failures that another instance has misdated.
const MISDATED_INTERVAL: Duration = Duration::from_secs(600);

pub(super) async fn run(instance: Arc<Instance>) {
    let Instance { notifier, config, incidents, outage, .. } = &*instance;
    let mut next_search = Instant::now();
    loop {
        let searches = Instant::now() >= next_search;
        let polled = poll(&instance, searches).await;
        incidents.poll.note(&polled);
        let mut interval = config.poll_interval;
        if let Err(error) = polled {
            interval = interval.min(LONGEST_GAP_AFTER_ERROR);
            if outage.allow().is_some() {
                tracing::warn!(%error, "cannot look for rows; it is tried again");
            }
        } else if searches {
            next_search = Instant::now() + MISDATED_INTERVAL;
        }
        let gap = SHORTEST_GAP.min(interval);
        tokio::time::sleep(gap).await;
        _ = tokio::time::timeout(interval - gap, notifier.poll_wanted()).await;
    }
}

async fn poll(instance: &Instance, searches_misdated: bool) -> Result<()> {
    let Instance { store, clock, notifier, .. } = instance;
    let horizon = instance.with_timeout(store.commit_horizon()).await;
    for state in notifier.states() {
        state.with(|scheduler, now| scheduler.set_horizon(*horizon.as_ref().unwrap_or(&0), now));
    }
    let listeners = Vec::from_iter(notifier.listeners());
    let statuses = instance.with_timeout(store.poll(&listeners)).await?;
    instance.next_release.send_replace(statuses.first().and_then(|status| status.next_release));
    if statuses.iter().any(|status| status.backfilling) {
        notifier.saw_backfill();
    }
    for status in statuses {
        let Some(state) = notifier.state(&status.listener) else { continue };
        let due_in = status.next_due.map(|due| clock::until(clock.reached(), due));
        state.with(|scheduler, now| scheduler.polled(&status, due_in, now));

        // A retry that was planned while a clock was ahead would wait for as long as it was ahead.
        let (now, latest) = (clock.now(), clock::after(clock.now(), CLOCK_SKEW));
        if status.next_due.is_some() && (state.take_misdated(latest) || searches_misdated) {
            let reset = [Transition::ResetMisdated(latest)];
            instance.with_timeout(store.apply(&status.listener, &reset, now)).await?;
            notifier.poll_now();
        }
    }
    horizon.map(drop)
}
