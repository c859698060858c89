use super::Subscription;
use crate::quiet::Quiet;

/// Logs that a [`Source`](super::Source) cannot receive, in a few lines however long that lasts.
pub struct Trouble {
    subscription: String,
    quiet: Quiet,
}

impl Trouble {
    /// For the source of `subscription`.
    pub fn of(subscription: &Subscription) -> Self {
        Self { subscription: subscription.name.clone(), quiet: Quiet::default() }
    }

    /// Receiving has failed, and will be tried again.
    pub fn report(&self, error: &dyn std::fmt::Display) {
        if self.quiet.may_speak().is_some() {
            tracing::warn!(subscription = self.subscription, %error, "cannot receive; it is tried again");
        }
    }

    /// Receiving works.
    pub fn recovered(&self) {
        if self.quiet.close() {
            tracing::info!(subscription = self.subscription, "receiving works again");
        }
    }
}

impl std::fmt::Debug for Trouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trouble").field("subscription", &self.subscription).finish_non_exhaustive()
    }
}
