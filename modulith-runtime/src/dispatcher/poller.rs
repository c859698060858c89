//! Asks the store what is waiting, in one query for all listeners. Wake-ups can be lost; this cannot.

use std::sync::Arc;
use std::time::Duration;

use super::{Instance, in_time};
use crate::clock;

/// Bounds the rate of polls when hints ask for them in a tight loop.
const SHORTEST_GAP: Duration = Duration::from_millis(20);

pub(super) async fn run(instance: Arc<Instance>) {
    let Instance { store, clock, hub, config, .. } = &*instance;
    let listeners: Vec<&str> = hub.slots().map(|slot| &*slot.listener).collect();
    loop {
        // The coordinator reports a database that does not answer.
        let settled = in_time(store.settled()).await.unwrap_or_default();
        for slot in hub.slots() {
            slot.with(|scheduler, now| scheduler.settled(settled, now));
        }
        for survey in in_time(store.survey(&listeners)).await.unwrap_or_default() {
            let due_in = survey.next_due.map(|due| clock::until(clock.now(), due));
            if let Some(slot) = hub.slot(&survey.listener) {
                slot.with(|scheduler, now| scheduler.surveyed(&survey, due_in, now));
            }
        }
        let gap = SHORTEST_GAP.min(config.poll_interval);
        tokio::time::sleep(gap).await;
        _ = tokio::time::timeout(config.poll_interval - gap, hub.poll_wanted()).await;
    }
}
