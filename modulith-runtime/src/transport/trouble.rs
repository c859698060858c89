use std::sync::Arc;

use super::Subscription;
use crate::telemetry::{Incident, LogLimiter};

/// Tells health that a [`Source`](super::Source) cannot receive, and logs it in a few lines however
/// long that lasts. Its clones are one.
#[derive(Clone)]
pub struct Trouble {
    subscription: String,
    log: Arc<LogLimiter>,
    pub(crate) incident: Arc<Incident>,
}

impl Trouble {
    /// For the source of `subscription`.
    pub fn of(subscription: &Subscription) -> Self {
        let subscription = subscription.name.clone();
        Self { subscription, log: Arc::default(), incident: Arc::default() }
    }

    /// Receiving has failed, and will be tried again. Health forgets it after about a minute.
    pub fn report(&self, error: &dyn std::fmt::Display) {
        self.incident.open(error);
        if self.log.allow().is_some() {
            tracing::warn!(subscription = self.subscription, %error, "cannot receive; it is tried again");
        }
    }

    /// Receiving works.
    pub fn recovered(&self) {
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
