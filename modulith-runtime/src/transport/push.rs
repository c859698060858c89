use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::{Incoming, Receipt, Redelivery, Refusal, Source, async_trait};

type Answer = oneshot::Sender<Result<(), Refusal>>;

/// Feeds a [`Source`], for a broker that calls the application and waits for each answer.
#[derive(Debug, Clone)]
pub struct Pusher(mpsc::Sender<(Incoming, Answer)>);

impl Pusher {
    /// A pusher, and the source to return from `Transport::subscribe`.
    pub fn with_source() -> (Self, Box<dyn Source>) {
        let (sender, receiver) = mpsc::channel(1);
        (Self(sender), Box::new(Pushed(receiver)))
    }

    /// Succeeds once the message is handled or safely stored.
    pub async fn push(&self, incoming: Incoming) -> Result<(), Refusal> {
        let stopped = || Refusal::new("the subscriber has stopped", Duration::from_secs(1));
        let (answer, answered) = oneshot::channel();
        self.0.send((incoming, answer)).await.map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    /// Whether the application has stopped taking messages.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

struct Pushed(mpsc::Receiver<(Incoming, Answer)>);

#[async_trait]
impl Source for Pushed {
    async fn next(&mut self) -> (Incoming, Box<dyn Receipt>) {
        match self.0.recv().await {
            Some((incoming, answer)) => (incoming, Box::new(answer)),
            None => std::future::pending().await,
        }
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::Pushed
    }

    async fn close(self: Box<Self>) {}
}

impl Receipt for Answer {
    fn ack(self: Box<Self>) {
        _ = self.send(Ok(()));
    }

    fn nack(self: Box<Self>, refusal: &Refusal) {
        _ = self.send(Err(refusal.clone()));
    }
}
