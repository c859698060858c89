//! RabbitMQ: a topic is an exchange, a key is the routing key, and a subscription is a queue.

mod queue;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::try_join_all;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::types::ShortString;
use lapin::uri::AMQPUri;
use lapin::{Channel, Confirmation, Connection, ConnectionProperties};
use modulith_runtime::transport::{
    Batching, Guarantees, Message, Source, Subscription, Topology, Transport, async_trait,
};
use modulith_runtime::{BoxError, Error, RejectionKind, permanent};

use crate::feed::Feed;
use crate::shared::{Shared, in_time};

/// The RabbitMQ transport. Cheap to clone.
///
/// ```
/// # use modulith_amqp::rabbitmq::RabbitMq;
/// let rabbitmq = RabbitMq::new("amqp://guest:guest@localhost/%2f")?;
/// # Ok::<(), modulith_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct RabbitMq {
    uri: AMQPUri,
    declares: bool,
    subscriptions: Arc<Mutex<Vec<Subscription>>>,
    publisher: Arc<Shared<Publisher>>,
}

struct Publisher {
    connection: Connection,
    /// Each send has a channel to itself. A returned message says too little of which one it was,
    /// and a missing exchange closes the whole channel.
    idle: Mutex<Vec<Channel>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl RabbitMq {
    /// A transport to the broker at an `amqp://` or `amqps://` URL. It connects when it is needed.
    pub fn new(url: &str) -> Result<Self, Error> {
        // The parser's message may quote the password.
        let unreadable = |_| {
            Error::refused(
                RejectionKind::Argument,
                "the broker's URL cannot be read; write amqp://user:password@host:port/vhost",
            )
        };
        let uri = url.trim().parse().map_err(unreadable)?;
        Ok(Self { uri, declares: true, subscriptions: Arc::default(), publisher: Arc::default() })
    }

    /// Whether each subscription's queue, exchange and binding are created if they are missing. Default: `true`.
    pub fn declare(self, declares: bool) -> Self {
        Self { declares, ..self }
    }

    async fn connect(&self) -> Result<Connection, BoxError> {
        Ok(Connection::connect_uri(self.uri.clone(), ConnectionProperties::default()).await?)
    }

    async fn open_publisher(&self) -> Result<Publisher, BoxError> {
        let (connection, subscriptions) =
            (self.connect().await?, lock(&self.subscriptions).clone());
        // Before anything is sent: with one queue bound, a message would be lost to the others.
        for subscription in subscriptions.iter().filter(|_| self.declares) {
            queue::declare(&connection, subscription, queue::Role::Publisher).await?;
        }
        Ok(Publisher { connection, idle: Mutex::default() })
    }
}

impl Publisher {
    /// The outer error is the connection's or the channel's, and the inner one the broker's refusal.
    async fn publish(
        &self,
        exchange: &ShortString,
        messages: &[wire::Outgoing],
    ) -> Result<Result<(), String>, BoxError> {
        let idle = lock(&self.idle).pop().filter(|channel| channel.status().connected());
        let channel = match idle {
            Some(channel) => channel,
            None => {
                let channel = self.connection.create_channel().await?;
                channel.confirm_select(ConfirmSelectOptions::default()).await.map(|()| channel)?
            }
        };
        let options = BasicPublishOptions { mandatory: true, ..Default::default() };
        let publish = async |it: &wire::Outgoing| {
            channel
                .basic_publish(
                    exchange.clone(),
                    it.routing_key.clone(),
                    options,
                    &it.body,
                    it.properties.clone(),
                )
                .await?
                .await
        };
        let refusal = try_join_all(messages.iter().map(publish)).await?.into_iter().find_map(
            |confirmation| match confirmation {
                Confirmation::Ack(None) => None,
                Confirmation::Ack(Some(_)) => Some(format!(
                    "no queue is bound to the exchange `{exchange}` for the message's key"
                )),
                _ => Some("a queue refused the message; it may be full".into()),
            },
        );
        lock(&self.idle).push(channel);
        Ok(refusal.map_or(Ok(()), Err))
    }
}

#[async_trait]
impl Transport for RabbitMq {
    async fn prepare(&self, topology: &Topology) -> Result<(), BoxError> {
        lock(&self.subscriptions).extend(topology.subscriptions.iter().cloned());
        Ok(())
    }

    fn batching(&self) -> Batching {
        let mut batching = Batching::default();
        batching.concurrency = 128;
        batching
    }

    fn guarantees(&self) -> Guarantees {
        Guarantees::ALL
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        let exchange = wire::short(topic, "a topic").map_err(permanent)?;
        let messages = messages
            .into_iter()
            .map(wire::outgoing)
            .collect::<Result<Vec<_>, _>>()
            .map_err(permanent)?;
        let publisher = self
            .publisher
            .get(|it| it.connection.status().connected(), self.open_publisher())
            .await?;
        // A blocked connection cannot even close, so it is neither written to nor replaced.
        let is_blocked = || publisher.connection.status().blocked();
        if is_blocked() {
            return Err("the broker takes no messages, for lack of memory or disk".into());
        }
        match in_time(async { Ok(publisher.publish(&exchange, &messages).await) }).await {
            Ok(answer) => Ok(answer??),
            Err(silence) if is_blocked() => Err(silence),
            Err(silence) => {
                self.publisher.give_up(&publisher).await;
                Err(silence)
            }
        }
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        let names = queue::Names::of(subscription)?;
        let (this, wanted) = (self.clone(), subscription.clone());
        let open = move || {
            let (this, wanted, names) = (this.clone(), wanted.clone(), names.clone());
            async move {
                let connection = this.connect().await?;
                if this.declares {
                    queue::declare(&connection, &wanted, queue::Role::Consumer).await?;
                }
                queue::Consuming::open(connection, names, wanted.max_messages).await
            }
        };
        Ok(Box::new(Feed::start(subscription, open).await))
    }
}

/// The URL may hold a password.
impl std::fmt::Debug for RabbitMq {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RabbitMq").field("host", &self.uri.authority.host).finish_non_exhaustive()
    }
}
