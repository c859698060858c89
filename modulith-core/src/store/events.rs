//! The part of a store that keeps each event once, in one order.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use uuid::Uuid;

use super::{Decided, Detail, Lane, Recipient};
use crate::Result;

/// Reads, moves and deletes events. An event's *position* orders it among all others.
///
/// [`release_delayed`](Self::release_delayed), [`backfill`](Self::backfill) and [`purge_events`](Self::purge_events)
/// take turns, also between instances.
#[async_trait]
pub trait Events {
    /// Up to `limit` events.
    async fn events(
        &self,
        which: EventQuery,
        detail: Detail,
        limit: usize,
    ) -> Result<Vec<StoredEvent>>;

    /// Gives the delayed events at `positions` new positions after all others, in the order of their
    /// due dates, and readies their rows.
    async fn release_delayed(&self, positions: &[i64]) -> Result<()>;

    /// Takes one step atomically, raises the listener's revision, and says how many rows it added.
    /// It gives `None`, and changes nothing, if the listener's backfill is not at `step.from`.
    async fn backfill(&self, step: &BackfillStep<'_>) -> Result<Option<u64>>;

    /// Deletes those of the events at `positions` that are not delayed and have no row, unless any
    /// listener has a backfill. It says how many it deleted. See also
    /// [`DocumentName::Purged`](super::DocumentName::Purged).
    async fn purge_events(&self, positions: &[i64]) -> Result<u64>;

    /// Returns once no transaction is left that could store an event by interests older than the
    /// present ones. It takes as long as those transactions do.
    async fn wait_for_older_transactions(&self) -> Result<()>;
}

/// Who may get a stored event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    /// Every listener of its type, now or in a rebuild.
    Event,
    /// Only those that it was stored for, as with a time event.
    Private,
    /// A topic or a subscription. Its payload is a message's body.
    Message,
}

impl EventKind {
    /// The text in the `kind` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Event => "EVENT",
            Self::Private => "PRIVATE",
            Self::Message => "MESSAGE",
        }
    }

    /// The kind that a column holds.
    pub fn stored_as(text: &str) -> Self {
        [Self::Event, Self::Message]
            .into_iter()
            .find(|it| it.as_str() == text)
            .unwrap_or(Self::Private)
    }
}

/// An event to insert.
#[derive(Debug, Clone)]
pub struct NewEvent {
    /// An event and the messages that are made of it have the same.
    pub event_id: Uuid,
    /// The root of its chain of causes, unless it is that itself.
    pub correlation_id: Option<Uuid>,
    /// Who may get it.
    pub kind: EventKind,
    /// The name of the event or contract.
    pub event_type: Cow<'static, str>,
    /// The ordering key.
    pub key: Option<Arc<str>>,
    /// The serialized event.
    pub payload: String,
    /// A JSON object.
    pub metadata: Option<String>,
    /// When it was published.
    pub published_at: SystemTime,
    /// When a delayed event is to be released.
    pub due: Option<SystemTime>,
    /// Those of the `decided` listeners that get it.
    pub recipients: Vec<Recipient>,
    /// The listeners that the publisher knows. Any others get it by their [`Interests`](super::Interests).
    pub decided: Arc<Decided>,
}

impl NewEvent {
    /// The most bytes that it takes in a statement.
    pub fn size(&self) -> usize {
        self.payload.len() + self.metadata.as_ref().map_or_default(String::len) + 2048
    }
}

/// Which events to read.
#[derive(Debug, Clone, Copy)]
pub enum EventQuery {
    /// Those past this position, by position.
    After(i64),
    /// Those with this id, by position.
    WithId(Uuid),
    /// Those with this correlation id, by position.
    Correlated(Uuid),
    /// The delayed ones that are due by this time, by their due date and then by position.
    DueBy(SystemTime),
}

/// An event as it was read, in as much [`Detail`] as was asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredEvent {
    /// Ascending. It changes once, if the event is delayed.
    pub position: i64,
    /// See [`NewEvent::event_id`].
    pub event_id: Uuid,
    /// Who may get it.
    pub kind: EventKind,
    /// The name of the event or contract.
    pub event_type: String,
    /// The ordering key.
    pub key: Option<String>,
    /// The serialized event.
    pub payload: String,
    /// A JSON object.
    pub metadata: Option<String>,
    /// When it was published.
    pub published_at: SystemTime,
}

/// One step in giving a listener rows for stored events. While a listener has a backfill, none of its
/// rows is read, so they run in the order of their positions however late each was added.
#[derive(Debug, Clone)]
pub struct BackfillStep<'a> {
    /// Whose rows they are.
    pub listener: &'a str,
    /// The text that says how far the backfill has come, or `None` if there is none.
    pub from: Option<&'a str>,
    /// The text to put in its place. With `None`, there are no `rows`.
    pub to: Option<&'a str>,
    /// By position, no two with the same. One whose event is gone is left out.
    pub rows: Vec<BackfillRow>,
    /// Whether an incomplete row of the same event makes way for the new one. If not, it stays.
    pub replaces: bool,
    /// The current time.
    pub now: SystemTime,
}

/// A row to add for a stored event. It is requeued, and nobody has decided on it.
#[derive(Debug, Clone, Copy)]
pub struct BackfillRow {
    /// The event.
    pub position: i64,
    /// Its lane.
    pub lane: Lane,
    /// Whether it takes part in the order of the event's key.
    pub ordered: bool,
}
