use std::ops::Range;
use std::time::Duration;

use google_cloud_gax::exponential_backoff::ExponentialBackoffBuilder;
use google_cloud_gax::retry_policy::RetryPolicyExt;
use google_cloud_pubsub::client::BasePublisher;
use google_cloud_pubsub::retry_policy::RetryableErrors;

use crate::Error;
use crate::endpoint::Endpoint;

const LONGEST: Duration = Duration::from_secs(600);

/// The client's own default is to retry for ten minutes, unseen. The row is the better place to
/// wait: there the failure shows, and survives a restart.
#[derive(Debug, Clone)]
pub(crate) struct Retries {
    pub timeout: Duration,
    pub attempts: u32,
    pub backoff: Range<Duration>,
}

impl Default for Retries {
    fn default() -> Self {
        let backoff = Duration::from_millis(100)..Duration::from_secs(2);
        Self { timeout: Duration::from_secs(10), attempts: 2, backoff }
    }
}

impl Retries {
    pub fn check(&self) -> Result<(), Error> {
        let Self { timeout, backoff, .. } = self;
        let mistake = if timeout.is_zero() || *timeout > LONGEST {
            format!("`send_timeout` is {timeout:?}; set it above zero, and to {LONGEST:?} at most")
        } else if backoff.start.is_zero() || backoff.start > backoff.end || backoff.end > LONGEST {
            format!(
                "`send_backoff` is {backoff:?}; give the first pause, above zero, and then the longest, up to {LONGEST:?}"
            )
        } else {
            return Ok(());
        };
        Err(Error::Setting(mistake))
    }

    /// A new channel that retries like this.
    pub(super) async fn channel(&self, endpoint: &Endpoint) -> Result<BasePublisher, Error> {
        let backoff = ExponentialBackoffBuilder::new()
            .with_initial_delay(self.backoff.start)
            .with_maximum_delay(self.backoff.end);
        (BasePublisher::builder().with_endpoint(&endpoint.url))
            .with_credentials(endpoint.credentials.clone())
            .with_retry_policy(
                RetryableErrors.with_time_limit(self.timeout).with_attempt_limit(self.attempts),
            )
            .with_backoff_policy(backoff.build().map_err(Error::client)?)
            .build()
            .await
            .map_err(Error::client)
    }
}
