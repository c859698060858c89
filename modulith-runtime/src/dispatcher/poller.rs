//! Asks the store what is waiting, in one query for all listeners. Wake-ups can be lost; this cannot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Instance;
use crate::{Result, clock};

/// Bounds the rate of polls when hints ask for them in a tight loop.
const SHORTEST_GAP: Duration = Duration::from_millis(20);
const LONGEST_GAP_AFTER_ERROR: Duration = Duration::from_secs(1);
/// How far instances' clocks may differ. A failure that is dated later was dated by a wrong one.
const CLOCK_SKEW: Duration = Duration::from_secs(30);
/// How often to look for failures that another instance has misdated.
const MISDATED_INTERVAL: Duration = Duration::from_secs(600);

pub(super) async fn run(instance: Arc<Instance>) {
    let Instance { hub, config, incidents, outage, .. } = &*instance;
    let mut next_search = Instant::now();
    loop {
        let searches = Instant::now() >= next_search;
        let polled = poll(&instance, searches).await;
        incidents.poll.note(&polled);
        let mut interval = config.poll_interval;
        if let Err(error) = polled {
            interval = interval.min(LONGEST_GAP_AFTER_ERROR);
            if outage.may_speak().is_some() {
                tracing::warn!(%error, "cannot look for rows; it is tried again");
            }
        } else if searches {
            next_search = Instant::now() + MISDATED_INTERVAL;
        }
        let gap = SHORTEST_GAP.min(interval);
        tokio::time::sleep(gap).await;
        _ = tokio::time::timeout(interval - gap, hub.poll_wanted()).await;
    }
}

async fn poll(instance: &Instance, searches_misdated: bool) -> Result<()> {
    let Instance { store, clock, hub, .. } = instance;
    let settled = instance.with_timeout(store.settled()).await;
    for slot in hub.slots() {
        slot.with(|scheduler, now| scheduler.settled(*settled.as_ref().unwrap_or(&0), now));
    }
    let listeners = Vec::from_iter(hub.listeners());
    for survey in instance.with_timeout(store.survey(&listeners)).await? {
        let Some(slot) = hub.slot(&survey.listener) else { continue };
        let due_in = survey.next_due.map(|due| clock::until(clock.reached(), due));
        slot.with(|scheduler, now| scheduler.surveyed(&survey, due_in, now));

        // A retry that was planned while a clock was ahead would wait for as long as it was ahead.
        let (now, latest) = (clock.now(), clock::after(clock.now(), CLOCK_SKEW));
        if survey.next_due.is_some() && (slot.take_misdated(latest) || searches_misdated) {
            instance.with_timeout(store.reset_misdated(&survey.listener, latest, now)).await?;
            hub.poll_now();
        }
    }
    settled.map(drop)
}
