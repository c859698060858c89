use std::sync::Arc;
use std::time::SystemTime;

use uuid::Uuid;

use crate::store::Row;
use crate::{AnyEvent, Metadata};

/// A handler parameter that describes the run: which event it is, and which attempt.
///
/// In a batch handler it describes the first event; `Vec<Delivery>` has one for each.
#[derive(Debug, Clone)]
pub struct Delivery {
    event_id: Uuid,
    event_type: String,
    attempt: u32,
    published_at: SystemTime,
    key: Option<Arc<str>>,
    metadata: Metadata,
}

impl Delivery {
    pub(crate) fn of(row: &Row) -> serde_json::Result<Self> {
        Ok(Self {
            event_id: row.event_id,
            event_type: row.event_type.clone(),
            attempt: row.attempts.saturating_add(1),
            published_at: row.published_at,
            key: row.key.clone(),
            metadata: Metadata::read(row.metadata.as_deref())?,
        })
    }

    pub(crate) fn any_event(&self, json: &str) -> AnyEvent {
        AnyEvent { name: self.event_type.clone(), key: self.key.clone(), json: json.into() }
    }

    /// The metadata of the events that its handler publishes.
    pub(crate) fn passed_on(&self, is_message: bool) -> Metadata {
        let mut metadata = self.metadata.passed_on(is_message);
        metadata.set_cause(self.event_id, self.correlation_id());
        metadata
    }

    /// The same for every listener and every retry, so it serves as an idempotency key. For a
    /// message whose `eventId` is missing or no UUID, it is derived from that or the broker's id.
    pub fn event_id(&self) -> Uuid {
        self.event_id
    }

    /// The id of the event whose handler published this one, also if a broker lay between the two.
    pub fn causation_id(&self) -> Option<Uuid> {
        self.metadata.causation_id()
    }

    /// The id of the first event in that chain of causes. For the first, it is its own.
    pub fn correlation_id(&self) -> Uuid {
        self.metadata.correlation_id().unwrap_or(self.event_id)
    }

    /// Counts from 1. A short run that died with its process may have gone uncounted.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// When the event was published.
    pub fn published_at(&self) -> SystemTime {
        self.published_at
    }

    /// The event's ordering key.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// What the publisher set with `Tx::set_metadata`. For a subscriber: the message's attributes.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}
