//! JMS brokers such as ActiveMQ Artemis, over AMQP 1.0: a key is the message's group id.

mod link;
mod wire;

use std::sync::Arc;

use futures_util::future::try_join_all;
use link::{Receiving, Senders};
use modulith_runtime::transport::{
    Batching, Guarantees, Message, Source, Subscription, Transport, async_trait,
};
use modulith_runtime::{BoxError, Error, RejectionKind};
use url::Url;

use crate::feed::Feed;
use crate::shared::{Shared, in_time};

type Address<T> = Arc<dyn Fn(&T) -> String + Send + Sync>;

/// The transport for AMQP 1.0. Cheap to clone. It creates no addresses and no queues.
///
/// ```
/// # use modulith_amqp::jms::Jms;
/// let artemis = Jms::new("amqp://user:password@localhost:5672")?;
///
/// let rabbitmq = Jms::new("amqp://guest:guest@localhost:5672")?
///     .topic_address(|topic| format!("/exchanges/{topic}"))
///     .subscription_address(|subscription| format!("/queues/{}", subscription.name));
/// # Ok::<(), modulith_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Jms {
    url: Url,
    topic_address: Address<str>,
    subscription_address: Address<Subscription>,
    senders: Arc<Shared<Senders>>,
}

impl Jms {
    /// A transport to the broker at an `amqp://` or `amqps://` URL. It connects when it is needed.
    pub fn new(url: &str) -> Result<Self, Error> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| ["amqp", "amqps"].contains(&url.scheme()) && url.has_host());
        Ok(Self {
            url: url.ok_or_else(|| {
                Error::refused(
                    RejectionKind::Argument,
                    "the broker's URL cannot be read; write amqp://user:password@host:port",
                )
            })?,
            topic_address: Arc::new(str::to_owned),
            subscription_address: Arc::new(|it| format!("{}::{}", it.topic, it.name)),
            senders: Arc::default(),
        })
    }

    /// Where a topic's messages are sent. Default: to its name.
    pub fn topic_address(self, address: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { topic_address: Arc::new(address), ..self }
    }

    /// Where a subscription's come from. Default: `topic::subscription`, as Artemis names a queue.
    pub fn subscription_address(
        self,
        address: impl Fn(&Subscription) -> String + Send + Sync + 'static,
    ) -> Self {
        Self { subscription_address: Arc::new(address), ..self }
    }
}

#[async_trait]
impl Transport for Jms {
    fn batching(&self) -> Batching {
        let mut batching = Batching::default();
        (batching.concurrency, batching.bytes) = (256, 256 << 10);
        batching
    }

    fn guarantees(&self) -> Guarantees {
        Guarantees::ALL
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        let address = (self.topic_address)(topic);
        let senders = self.senders.get(Senders::is_open, Senders::open(&self.url)).await?;
        let send = async {
            let outcomes = async {
                try_join_all(senders.transfer(&address, messages).await?)
                    .await
                    .map_err(BoxError::from)
            };
            Ok(outcomes.await)
        };
        match in_time(send).await {
            Ok(Ok(outcomes)) => {
                outcomes.into_iter().try_for_each(|outcome| wire::judge(outcome, &address))
            }
            Ok(Err(error)) => {
                senders.forget(&address).await;
                Err(error)
            }
            Err(silence) => {
                self.senders.give_up(&senders).await;
                Err(silence)
            }
        }
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        if subscription.filter.is_some() {
            return Err(
                "set a filter on the broker's queue, or choose messages with `event_type`".into()
            );
        }
        let (url, address, credit) = (
            self.url.clone(),
            (self.subscription_address)(subscription),
            subscription.max_messages,
        );
        let open = move || Receiving::open(url.clone(), address.clone(), credit);
        Ok(Box::new(Feed::start(subscription, open).await))
    }
}

/// The URL may hold a password.
impl std::fmt::Debug for Jms {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Jms").field("host", &self.url.host_str()).finish_non_exhaustive()
    }
}
