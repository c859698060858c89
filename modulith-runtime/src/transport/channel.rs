use tokio::sync::{mpsc, oneshot};

use super::{
    Batching, Guarantees, LocalBroker, Message, Source, Subscription, Transport, async_trait,
};
use crate::BoxError;

/// A transport that hands each message to the application, and the receiver at which it does.
///
/// A row completes when its message is [confirmed](Handover::confirm), and the next of its key comes
/// only then. Subscribers get a message after that, as from a [`LocalBroker`].
///
/// ```
/// # async fn run() {
/// let (transport, mut messages) = modulith_runtime::transport::channel();
/// while let Some(handover) = messages.recv().await {
///     println!("{} bytes for {}", handover.message.body.len(), handover.topic);
///     handover.confirm();
/// }
/// # }
/// ```
pub fn channel() -> (Channel, mpsc::Receiver<Handover>) {
    let (sender, receiver) = mpsc::channel(Batching::default().concurrency);
    (Channel { sender, subscribers: LocalBroker::new() }, receiver)
}

/// The transport that [`channel`] makes.
#[derive(Debug, Clone)]
pub struct Channel {
    sender: mpsc::Sender<Handover>,
    subscribers: LocalBroker,
}

/// A message for the application. If it is dropped unconfirmed, it comes again after its backoff.
#[derive(Debug)]
#[must_use = "confirm it, or it comes again"]
#[non_exhaustive]
pub struct Handover {
    /// Where it was sent.
    pub topic: String,
    /// The message.
    pub message: Message,
    answer: oneshot::Sender<Result<(), BoxError>>,
}

impl Handover {
    /// The message is dealt with.
    pub fn confirm(self) {
        _ = self.answer.send(Ok(()));
    }

    /// Its row keeps `error`, and is retried unless that is marked [`permanent`](crate::permanent).
    pub fn fail(self, error: impl Into<BoxError>) {
        _ = self.answer.send(Err(error.into()));
    }
}

#[async_trait]
impl Transport for Channel {
    fn batching(&self) -> Batching {
        self.subscribers.batching()
    }

    fn guarantees(&self) -> Guarantees {
        self.subscribers.guarantees()
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        for message in messages {
            let for_subscribers = self.subscribers.has_subscribers(topic).then(|| message.clone());
            let (answer, answered) = oneshot::channel();
            let handover = Handover { topic: topic.into(), message, answer };
            self.sender.send(handover).await.map_err(|_| "the channel's receiver was dropped")?;
            answered.await.map_err(|_| "the message was dropped without `confirm`")??;
            self.subscribers.send(topic, Vec::from_iter(for_subscribers)).await?;
        }
        Ok(())
    }

    fn subscriptions_in_process(&self, topic: &str) -> Option<Vec<String>> {
        self.subscribers.subscriptions_in_process(topic)
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        self.subscribers.subscribe(subscription).await
    }
}
