//! Releases delayed events when they are due, whoever hears them.

use std::sync::Arc;

use super::Instance;
use crate::store::{Detail, EventQuery, Hint};
use crate::{Result, clock};

const STEP: usize = 1000;

pub(super) async fn run(instance: Arc<Instance>) {
    let mut next = instance.next_release.subscribe();
    loop {
        let due = *next.borrow_and_update();
        let wait = due.map_or(clock::FOREVER, |due| clock::until(instance.clock.reached(), due));
        if wait.is_zero() || tokio::time::timeout(wait, next.changed()).await.is_err() {
            let released = release(&instance).await;
            instance.incidents.release.note(&released);
            if let Err(error) = released
                && instance.outage.allow().is_some()
            {
                tracing::warn!(%error, "cannot release delayed events; it is tried again");
            }
            _ = next.changed().await;
        }
    }
}

async fn release(instance: &Instance) -> Result<()> {
    let Instance { store, clock, notifier, .. } = instance;
    loop {
        let due = store.events(EventQuery::DueBy(clock.reached()), Detail::Facts, STEP);
        let positions =
            Vec::from_iter(instance.with_timeout(due).await?.iter().map(|it| it.position));
        if !positions.is_empty() {
            instance.with_timeout(store.release_delayed(&positions)).await?;
            _ = instance.with_timeout(store.send_hint(&Hint::Poll)).await;
        }
        notifier.poll_now();
        if positions.len() < STEP {
            return Ok(());
        }
    }
}
