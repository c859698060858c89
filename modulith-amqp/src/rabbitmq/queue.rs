//! A subscription's queue.

use futures_util::StreamExt;
use lapin::options::{
    BasicAckOptions, BasicConsumeOptions, BasicQosOptions, ExchangeDeclareOptions,
    QueueBindOptions, QueueDeclareOptions,
};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{Channel, Connection, Consumer, ExchangeKind};
use modulith_runtime::BoxError;
use modulith_runtime::transport::{Incoming, Subscription, async_trait};

use super::wire::{self, short};
use crate::feed::Link;

const OK: u16 = 200;

/// Who declares a queue.
#[derive(PartialEq)]
pub(super) enum Role {
    Publisher,
    Consumer,
}

#[derive(Clone)]
pub(super) struct Names {
    queue: ShortString,
    exchange: ShortString,
    binding: ShortString,
}

impl Names {
    pub fn of(subscription: &Subscription) -> Result<Self, String> {
        Ok(Self {
            queue: short(&subscription.name, "a subscription's name")?,
            exchange: short(&subscription.topic, "a topic")?,
            binding: short(subscription.filter.as_deref().unwrap_or("#"), "a filter")?,
        })
    }
}

/// What exists is left as it is. Asking for what does not closes the channel, so each step has its own.
pub(super) async fn declare(
    connection: &Connection,
    subscription: &Subscription,
    role: Role,
) -> Result<(), BoxError> {
    let (Names { queue, exchange, binding }, none) =
        (Names::of(subscription)?, FieldTable::default);
    let declare_exchange = async |passive| {
        let options = ExchangeDeclareOptions { passive, durable: true, ..Default::default() };
        connection
            .create_channel()
            .await?
            .exchange_declare(exchange.clone(), ExchangeKind::Topic, options, none())
            .await
    };
    if declare_exchange(true).await.is_err() {
        declare_exchange(false).await?;
    }

    let mut arguments = none();
    arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    // By default the twentieth return of a message drops it.
    arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(i32::MAX));
    // Two consumers would each get some of a key's messages.
    arguments.insert("x-single-active-consumer".into(), AMQPValue::Boolean(subscription.ordered));
    let declare_queue = async |passive| {
        let options = QueueDeclareOptions { passive, durable: true, ..Default::default() };
        connection
            .create_channel()
            .await?
            .queue_declare(queue.clone(), options, arguments.clone())
            .await
    };
    if declare_queue(true).await.is_err() {
        declare_queue(false).await?;
    } else if role == Role::Consumer && subscription.ordered {
        declare_queue(false).await.map_err(|error| {
            format!(
                "the queue `{queue}` exists with other arguments, so it may not keep a key's order; \
                 delete it once it is empty, or vouch for it with `declare(false)`: {error}"
            )
        })?;
    }
    let (channel, options) = (connection.create_channel().await?, QueueBindOptions::default());
    Ok(channel.queue_bind(queue.clone(), exchange.clone(), binding, options, none()).await?)
}

pub(super) struct Consuming {
    connection: Connection,
    channel: Channel,
    deliveries: Consumer,
}

impl Consuming {
    pub async fn open(
        connection: Connection,
        names: Names,
        prefetch: usize,
    ) -> Result<Self, BoxError> {
        let channel = connection.create_channel().await?;
        channel
            .basic_qos(prefetch.try_into().unwrap_or(u16::MAX), BasicQosOptions::default())
            .await?;
        let deliveries = channel
            .basic_consume(
                names.queue,
                "".into(),
                BasicConsumeOptions::default(),
                FieldTable::default(),
            )
            .await?;
        Ok(Self { connection, channel, deliveries })
    }
}

#[async_trait]
impl Link for Consuming {
    type Tag = u64;

    async fn receive(&mut self) -> Result<(Incoming, u64), BoxError> {
        let delivery =
            self.deliveries.next().await.ok_or("the broker cancelled the consumer")??;
        let tag = delivery.delivery_tag;
        Ok((wire::incoming(delivery), tag))
    }

    async fn ack(&mut self, tag: u64) -> Result<(), BoxError> {
        Ok(self.channel.basic_ack(tag, BasicAckOptions::default()).await?)
    }

    /// The channel first, which waits for its acknowledgements to be taken.
    async fn close(self) {
        _ = self.channel.close(OK, "".into()).await;
        _ = self.connection.close(OK, "".into()).await;
    }
}
