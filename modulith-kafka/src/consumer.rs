//! A subscription is a consumer group.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use modulith_runtime::transport::{
    Incoming, Message, Receipt, Redelivery, Refusal, Source, Subscription, Trouble, async_trait,
};
use rdkafka::consumer::{
    BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance, StreamConsumer,
};
use rdkafka::error::KafkaResult;
use rdkafka::message::{BorrowedMessage, Headers, Message as _};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};
use tokio::sync::mpsc;

use crate::offsets::{Offsets, Position};

const DEFAULTS: [(&str, &str); 2] = [
    // A new subscription would otherwise miss what is sent before it has joined.
    ("auto.offset.reset", "earliest"),
    // How soon a topic that was missing is found.
    ("topic.metadata.refresh.interval.ms", "30000"),
];

/// The client commits in the background what we have stored, and only that.
const REQUIRED: [(&str, &str); 2] =
    [("enable.auto.commit", "true"), ("enable.auto.offset.store", "false")];

#[derive(Default)]
struct Progress(Mutex<Offsets>);

impl Progress {
    fn offsets(&self) -> MutexGuard<'_, Offsets> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Progress {}

impl ConsumerContext for Progress {
    fn pre_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        if let Rebalance::Revoke(partitions) = rebalance {
            partitions.elements().iter().for_each(|it| self.offsets().revoked(it.partition()));
        }
    }
}

struct Member {
    consumer: StreamConsumer<Progress>,
    topic: String,
}

pub(crate) struct Group {
    member: Arc<Member>,
    trouble: Trouble,
    /// Each receipt has a sender, so the receiver ends when all are answered.
    unanswered: (mpsc::Sender<()>, mpsc::Receiver<()>),
}

impl Group {
    pub fn join(config: &ClientConfig, subscription: &Subscription) -> KafkaResult<Self> {
        let required = [&REQUIRED[..], &[("group.id", &subscription.name)]].concat();
        let consumer: StreamConsumer<_> = crate::completed(config, &DEFAULTS, &required)?
            .create_with_context(Progress::default())?;
        consumer.subscribe(&[&subscription.topic])?;
        let member = Arc::new(Member { consumer, topic: subscription.topic.clone() });
        Ok(Self { member, trouble: Trouble::of(subscription), unanswered: mpsc::channel(1) })
    }
}

#[async_trait]
impl Source for Group {
    async fn next(&mut self) -> (Incoming, Box<dyn Receipt>) {
        loop {
            // The client reconnects by itself, and must be polled meanwhile.
            match self.member.consumer.recv().await {
                Ok(record) => {
                    self.trouble.recovered();
                    let position = self
                        .member
                        .consumer
                        .context()
                        .offsets()
                        .arrived(record.partition(), record.offset());
                    let receipt = Record {
                        member: self.member.clone(),
                        position,
                        _unanswered: self.unanswered.0.clone(),
                    };
                    return (incoming(&record), Box::new(receipt));
                }
                Err(error) => self.trouble.report(&error),
            }
        }
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::Kept
    }

    fn trouble(&self) -> Option<Trouble> {
        Some(self.trouble.clone())
    }

    async fn close(self: Box<Self>) {
        let Self { member, unanswered: (own, mut receipts), .. } = *self;
        drop(own);
        receipts.recv().await;
        // Both the commit and leaving the group block.
        _ = tokio::task::spawn_blocking(move || {
            member.consumer.commit_consumer_state(CommitMode::Sync)
        })
        .await;
    }
}

fn incoming(record: &BorrowedMessage<'_>) -> Incoming {
    let mut message = Message::new(record.payload().unwrap_or_default());
    message.key = record.key().map(text);
    // The client panics over a name that is not UTF-8.
    let headers = record.headers().into_iter().flat_map(|all| {
        (0..all.count()).filter_map(|at| catch_unwind(AssertUnwindSafe(|| all.get(at))).ok())
    });
    message.attributes =
        headers.map(|it| (it.key.into(), text(it.value.unwrap_or_default()))).collect();
    let mut incoming = Incoming::new(
        message,
        format!("{}/{}/{}", record.topic(), record.partition(), record.offset()),
    );
    // A producer may write any number there.
    let millis = record.timestamp().to_millis().filter(|millis| (0..1 << 47).contains(millis));
    incoming.published_at =
        millis.map(|millis| UNIX_EPOCH + Duration::from_millis(millis.unsigned_abs()));
    incoming
}

/// Binary keys and ids stay distinct, as they would not with replacement characters.
fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), String::from)
}

struct Record {
    member: Arc<Member>,
    position: Position,
    _unanswered: mpsc::Sender<()>,
}

impl Receipt for Record {
    fn ack(self: Box<Self>) {
        let Member { consumer, topic } = &*self.member;
        let Some(offset) = consumer.context().offsets().finished(&self.position) else { return };
        let mut stored = TopicPartitionList::new();
        // It fails if the partition is no longer ours, and then its next owner gets the message again.
        _ = (stored.add_partition_offset(topic, self.position.partition, Offset::Offset(offset)))
            .and_then(|()| consumer.store_offsets(&stored));
    }

    /// The offset stays before it.
    fn nack(self: Box<Self>, _: &Refusal) {}

    fn is_void(&self) -> bool {
        !self.member.consumer.context().offsets().is_current(&self.position)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn binary_ids_stay_distinct() {
        assert_eq!(
            [&[0, 128][..], &[0, 129], "é".as_bytes()].map(super::text),
            [r"\x00\x80", r"\x00\x81", "é"]
        );
    }
}
