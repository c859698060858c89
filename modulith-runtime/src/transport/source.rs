use std::time::{Duration, SystemTime};

use uuid::Uuid;

use super::{EVENT_ID, EVENT_TYPE, Message, Trouble, async_trait};
use crate::Metadata;
use crate::store::{Epoch, EventKind, Lane, Place, Row};

/// The messages of one subscription.
#[async_trait]
pub trait Source: Send {
    /// Waits for the next message, reconnecting for as long as it takes. It is not called while
    /// the subscription's limits are reached, and is cancelled only before [`close`](Self::close).
    ///
    /// A key's messages must come in order, and so must those that return after a nack.
    async fn next(&mut self) -> (Incoming, Box<dyn Receipt>);

    /// How a message that has failed comes to be tried again.
    fn redelivery(&self) -> Redelivery;

    /// Where it reports that it cannot receive, for health to tell.
    fn trouble(&self) -> Option<Trouble> {
        None
    }

    /// Stops receiving, and returns once every receipt has been answered and the broker told.
    async fn close(self: Box<Self>);
}

/// How a message that has failed comes to be tried again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Redelivery {
    /// It is kept for its backoff, and then nacked with the rest of its key.
    AfterNack,
    /// It is nacked at once: the broker waits for each answer, and sends no more of that key meanwhile.
    Pushed,
    /// The broker could not bring it back in order, so it is kept and run again. Nothing is nacked
    /// before the source is closed.
    Kept,
}

/// A message that has arrived.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Incoming {
    /// The message.
    pub message: Message,
    /// The broker's id for it, which a redelivery keeps.
    pub id: String,
    /// When the broker accepted it.
    pub published_at: Option<SystemTime>,
    /// The number of this delivery, from 1, if the broker counts them.
    pub attempt: Option<u32>,
}

/// Answers for one message. Until then the broker must not give it to anyone else; dropping the
/// receipt gives it back.
pub trait Receipt: Send {
    /// The message is handled or safely stored.
    fn ack(self: Box<Self>);

    /// The message must come again.
    fn nack(self: Box<Self>, refusal: &Refusal);

    /// Whether the broker has taken the message back, and so delivers it again. It is then not run.
    fn is_void(&self) -> bool {
        false
    }
}

/// Why a message must come again.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Refusal {
    /// The error chain. It may quote the message.
    pub reason: String,
    /// How long the broker should wait, if it can be told.
    pub delay: Duration,
    /// Whether the subscriber has asked for the delay.
    pub(crate) is_deferral: bool,
}

impl Refusal {
    /// One that the subscriber has not asked for.
    pub fn new(reason: impl Into<String>, delay: Duration) -> Self {
        Self { reason: reason.into(), delay, is_deferral: false }
    }
}

impl Incoming {
    /// A message of which the broker tells only its id.
    pub fn new(message: Message, id: impl Into<String>) -> Self {
        Self { message, id: id.into(), published_at: None, attempt: None }
    }

    /// The message as a row that no store has, so that it queues and runs like any other.
    pub(crate) fn into_row(
        self,
        id: i64,
        ordered: bool,
        (attempts, failures): (u32, u32),
        now: SystemTime,
    ) -> Row {
        let event_id = self.event_id();
        let Message { body, key, attributes } = self.message;
        let event_type = attributes.get(EVENT_TYPE).cloned().unwrap_or_default();
        let mut metadata = Metadata::received(attributes);
        let payload = Message::body_as_text(body, &mut metadata);
        let key = key.filter(|key| !key.is_empty());
        // The broker also counts deliveries on which nothing ran, so those are no failures.
        let attempts = attempts.max(self.attempt.unwrap_or(0).saturating_sub(1));
        Row {
            id,
            position: id,
            kind: EventKind::Message,
            decided: true,
            epoch: Epoch::default(),
            lane: Lane::new(id.unsigned_abs()),
            event_id,
            event_type,
            place: if ordered && key.is_some() { Place::Clear } else { Place::Unordered },
            key: key.map(Into::into),
            payload,
            metadata: metadata.write(),
            published_at: self.published_at.unwrap_or(now),
            started: false,
            attempts,
            failures,
            crashes: 0,
        }
    }

    /// Inboxes hold these ids, so the way that they are derived is part of the stored format.
    fn event_id(&self) -> Uuid {
        let derived = |name: &str| Uuid::new_v5(&Uuid::NAMESPACE_OID, name.as_bytes());
        if let Some(id) = self.message.attribute(EVENT_ID).filter(|id| !id.trim().is_empty()) {
            return id.parse().unwrap_or_else(|_| derived(id));
        }
        // A broker that is set up anew counts its ids from the start.
        let since_1970 =
            self.published_at.and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
        derived(&format!("{}@{}", self.id, since_1970.unwrap_or_default().as_secs()))
    }
}
