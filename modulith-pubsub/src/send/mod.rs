//! Publishes one request at a time, with nothing left behind.

mod limits;
mod retries;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use google_cloud_gax::error::rpc::Code;
use google_cloud_pubsub::client::BasePublisher;
use google_cloud_pubsub::error::PublishError;
pub(crate) use limits::{REQUEST_BYTES, REQUEST_MESSAGES};
use modulith_runtime::transport::Message;
use modulith_runtime::{BoxError, permanent};
pub(crate) use retries::Retries;

use crate::endpoint::Endpoint;
use crate::error::has_code;
use crate::names::Name;
use crate::{Error, locked};

pub(crate) struct Sender {
    endpoint: Endpoint,
    retries: Retries,
    channel: Mutex<Arc<BasePublisher>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the topic `{0}` does not exist; create it, and the event will follow")]
pub(crate) struct NoTopic(Name);

impl Sender {
    pub async fn new(endpoint: Endpoint, retries: Retries) -> Result<Self, Error> {
        let channel = Mutex::new(Arc::new(retries.channel(&endpoint).await?));
        Ok(Self { endpoint, retries, channel })
    }

    /// A batch that fails is sent again in parts, so `permanent` ends up on the one message at fault.
    pub async fn send(&self, topic: &Name, messages: Vec<Message>) -> Result<(), BoxError> {
        limits::check(&messages).map_err(permanent)?;
        let channel = locked(&self.channel).clone();
        let Err(error) = publish(&channel, topic, messages).await else { return Ok(()) };
        match &error {
            PublishError::Rpc(rpc) if has_code(rpc, Code::NotFound) => {
                return Err(NoTopic(topic.clone()).into());
            }
            PublishError::Rpc(rpc) if has_code(rpc, Code::InvalidArgument) => {
                return Err(permanent(error).into());
            }
            PublishError::Rpc(rpc) if rpc.is_timeout() => self.replace(&channel).await,
            _ => {}
        }
        Err(error.into())
    }

    /// The client keeps using a channel that has died in silence. Another send may have been first.
    async fn replace(&self, silent: &Arc<BasePublisher>) {
        let is_current = Arc::ptr_eq(&locked(&self.channel), silent);
        if is_current && let Ok(fresh) = self.retries.channel(&self.endpoint).await {
            *locked(&self.channel) = Arc::new(fresh);
        }
    }
}

/// Sends one request, through a publisher of its own. A lasting one keeps a task for every key it
/// has seen, and pauses a key after a failure in a way that races with resuming it.
async fn publish(
    channel: &BasePublisher,
    topic: &Name,
    messages: Vec<Message>,
) -> Result<(), PublishError> {
    let publisher = (channel.publisher(topic))
        .set_message_count_threshold(messages.len() as u32)
        .set_byte_threshold(REQUEST_BYTES as u32)
        // The request leaves with its last message; a timer could only split it.
        .set_delay_threshold(Duration::from_secs(10))
        .build();
    let publish = |message: Message| {
        let message = google_cloud_pubsub::model::Message::new()
            .set_data(message.body)
            .set_ordering_key(message.key.unwrap_or_default())
            .set_attributes(message.attributes);
        publisher.publish(message)
    };
    let accepted: Vec<_> = messages.into_iter().map(publish).collect();
    // All are awaited, so that nothing is still on its way when this returns.
    futures_util::future::join_all(accepted).await.into_iter().try_for_each(|id| id.map(drop))
}
