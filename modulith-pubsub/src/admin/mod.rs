//! Creates, compares and rewinds resources.

mod dead_streams;
mod provision;
mod replay;
mod schemas;
mod subscriptions;

use std::time::Duration;

use google_cloud_gax::error::rpc::Code;
use google_cloud_gax::retry_policy::{Aip194Strict, RetryPolicyExt};
use google_cloud_pubsub::client::{SchemaService, SubscriptionAdmin, TopicAdmin};
pub use provision::Report;
pub use replay::Seek;

use crate::Error;
use crate::endpoint::Endpoint;
use crate::error::has_code;

pub(crate) struct Admin {
    topics: TopicAdmin,
    subscriptions: SubscriptionAdmin,
    pub schemas: schemas::Schemas,
    on_emulator: bool,
}

impl Admin {
    pub async fn new(endpoint: &Endpoint, on_emulator: bool) -> Result<Self, Error> {
        // The emulator is set up during `start`, which must not wait long for one that is down.
        let (attempts, seconds) = if on_emulator { (1, 10) } else { (3, 60) };
        let timeout = Duration::from_secs(seconds);
        macro_rules! client {
            ($kind:ident) => {
                ($kind::builder()
                    .with_endpoint(&endpoint.url)
                    .with_credentials(endpoint.credentials.clone()))
                .with_retry_policy(Aip194Strict.with_attempt_limit(attempts))
                .with_attempt_timeout(timeout)
                .build()
                .await
                .map_err(Error::client)?
            };
        }
        Ok(Self {
            topics: client!(TopicAdmin),
            subscriptions: client!(SubscriptionAdmin),
            schemas: schemas::Schemas::new(client!(SchemaService), endpoint.clone(), timeout)?,
            on_emulator,
        })
    }
}

/// Takes one error for an answer: that a resource is missing, or that another was first to make it.
fn unless<T>(
    code: Code,
    result: google_cloud_gax::Result<T>,
) -> google_cloud_gax::Result<Option<T>> {
    match result {
        Err(error) if has_code(&error, code) => Ok(None),
        result => result.map(Some),
    }
}
