use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use super::Subscription;
use crate::telemetry::{Incident, LogLimiter};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// So the longest pause is 8 s.
const DOUBLINGS: u32 = 5;

/// Tells health that a [`Source`](super::Source) cannot receive, and logs it in a few lines however
/// long that lasts. Its clones are one.
#[derive(Clone)]
pub struct Trouble {
    subscription: String,
    log: Arc<LogLimiter>,
    pauses: Arc<AtomicU32>,
    pub(crate) incident: Arc<Incident>,
}

impl Trouble {
    /// For the source of `subscription`.
    pub fn of(subscription: &Subscription) -> Self {
        let subscription = subscription.name.clone();
        Self { subscription, log: Arc::default(), pauses: Arc::default(), incident: Arc::default() }
    }

    /// Receiving has failed, and will be tried again. Health forgets it after about a minute.
    pub fn report(&self, error: &dyn std::fmt::Display) {
        self.incident.open(error);
        if self.log.allow().is_some() {
            tracing::warn!(subscription = self.subscription, %error, "cannot receive; it is tried again");
        }
    }

    /// [Reports](Self::report) an error, and waits until it is time to connect again. The wait doubles
    /// with each error since the source last [recovered](Self::recovered).
    pub async fn back_off(&self, error: &(dyn std::fmt::Display + Sync)) {
        self.report(error);
        let doublings = self.pauses.fetch_add(1, Ordering::Relaxed).min(DOUBLINGS);
        tokio::time::sleep(FIRST_PAUSE * (1 << doublings)).await;
    }

    /// Receiving works.
    pub fn recovered(&self) {
        self.pauses.store(0, Ordering::Relaxed);
        self.incident.close();
        if self.log.close() {
            tracing::info!(subscription = self.subscription, "receiving works again");
        }
    }
}

impl std::fmt::Debug for Trouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trouble").field("subscription", &self.subscription).finish_non_exhaustive()
    }
}
