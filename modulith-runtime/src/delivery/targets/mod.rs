//! The places that rows and messages go to.

mod invoker;
mod listener;
mod subscription;
mod topic;

use std::time::Duration;

pub(crate) use invoker::Invoker;
pub(crate) use listener::ListenerTarget;
pub(crate) use subscription::{Bodies, MessageOrigin, SubscriptionTarget};
pub(crate) use topic::TopicTarget;

use crate::fault::{Fault, Verdict};

async fn within<T>(
    timeout: Duration,
    run: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let timed_out = |_| {
        Fault::new(
            Verdict::Retry,
            format!("timed out after {}", humantime::format_duration(timeout)),
        )
    };
    tokio::time::timeout(timeout, run).await.map_err(timed_out)?
}
