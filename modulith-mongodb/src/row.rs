//! Events and rows as documents. They have the fields of the SQL stores' columns, and none that would
//! be NULL. A row also has its event's id, type, key and size, since joins are slow here.
//!
//! In place of `waits_for` a delivery has `queue`: `READY`, `TIME`, `DELAY`, `OPERATOR` or `KEY`.

use std::time::{Duration, SystemTime};

use modulith_runtime::operations::Publication;
use modulith_runtime::store::{Epoch, EventKind, Lane, NewEvent, Place, Row, StoredEvent};
use modulith_runtime::{Metadata, Result};
use mongodb::bson::{self, Bson, DateTime, Document, doc};
use serde::Deserialize;

use crate::link::{binary, date, uuid};

/// A document with whichever fields a query has left it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    #[serde(rename = "_id")]
    pub id: i64,
    /// Of a row: the position of its event.
    pub event: i64,
    pub kind: String,
    pub decided: bool,
    pub due_date: Option<DateTime>,
    pub lane: u64,
    pub bytes: usize,
    pub event_id: Option<bson::Uuid>,
    pub listener_id: String,
    pub event_type: String,
    pub ordering_key: Option<String>,
    pub ordered: bool,
    pub serialized_event: String,
    pub metadata: Option<String>,
    pub status: String,
    pub queue: String,
    pub completion_attempts: u32,
    pub failures: u32,
    pub crashes: u32,
    pub last_error: Option<String>,
    pub publication_date: Option<DateTime>,
    pub first_failure_date: Option<DateTime>,
    pub next_attempt_date: Option<DateTime>,
    pub last_resubmission_date: Option<DateTime>,
    pub completion_date: Option<DateTime>,
}

pub(crate) fn without_nulls(fields: Document) -> Document {
    fields.into_iter().filter(|(_, value)| *value != Bson::Null).collect()
}

pub(crate) fn event(position: i64, event: &NewEvent) -> Document {
    without_nulls(doc! {
        "_id": position,
        "event_id": binary(event.event_id),
        "correlation_id": event.correlation_id.map(binary),
        "kind": event.kind.as_str(),
        "event_type": &*event.event_type,
        "ordering_key": event.key.as_deref(),
        "bytes": event.payload.len() as i64,
        "publication_date": date(event.published_at),
        "due_date": event.due.map(due),
        "metadata": event.metadata.as_deref(),
        "serialized_event": &event.payload,
    })
}

/// The new row `id` for the document of an `event`.
pub(crate) fn delivery(
    id: i64,
    event: &Document,
    listener: &str,
    lane: Lane,
    ordered: bool,
) -> Document {
    without_nulls(doc! {
        "_id": id,
        "event": event.get("_id"),
        "listener_id": listener,
        "lane": lane.index() as i32,
        "queue": if event.contains_key("due_date") { "DELAY" } else { "READY" },
        "status": "PUBLISHED",
        "bytes": event.get("bytes"),
        "event_id": event.get("event_id"),
        "event_type": event.get("event_type"),
        "ordering_key": event.get("ordering_key"),
        "ordered": ordered,
        "completion_attempts": 0,
        "publication_date": event.get("publication_date"),
        "next_attempt_date": event.get("due_date"),
    })
}

/// What is kept of a `delivery` that has finished with `outcome`.
pub(crate) fn completion(mut delivery: Document, outcome: Document) -> Document {
    for field in ["queue", "lane", "ordered", "decided", "bytes"] {
        delivery.remove(field);
    }
    delivery.extend(outcome);
    delivery
}

/// Rounded up, so that nothing runs early.
pub(crate) fn due(time: SystemTime) -> DateTime {
    date(time + Duration::from_nanos(999_999))
}

pub(crate) fn time(date: Option<DateTime>) -> Option<SystemTime> {
    date.map(DateTime::to_system_time)
}

impl Stored {
    fn event_id(&self) -> uuid::Uuid {
        self.event_id.map(uuid).unwrap_or_default()
    }

    fn published_at(&self) -> SystemTime {
        time(self.publication_date).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    pub fn into_event(self) -> StoredEvent {
        StoredEvent {
            position: self.id,
            event_id: self.event_id(),
            published_at: self.published_at(),
            kind: EventKind::stored_as(&self.kind),
            event_type: self.event_type,
            key: self.ordering_key,
            payload: self.serialized_event,
            metadata: self.metadata,
        }
    }

    pub fn into_row(self, event: Self, revision: i64) -> Row {
        Row {
            id: self.id,
            // Reads see only what a majority has, which no election takes back.
            epoch: Epoch { server: 0, revision },
            position: self.event,
            kind: EventKind::stored_as(&event.kind),
            decided: self.decided,
            lane: Lane::new(self.lane),
            event_id: self.event_id(),
            published_at: event.published_at(),
            event_type: self.event_type,
            key: self.ordering_key.map(Into::into),
            place: if self.ordered { Place::Clear } else { Place::Unordered },
            payload: event.serialized_event,
            metadata: event.metadata,
            started: self.status == "PROCESSING",
            attempts: self.completion_attempts,
            failures: self.failures,
            crashes: self.crashes,
        }
    }

    pub fn into_publication(self) -> Result<Publication> {
        let mut row = Publication::new(self.id, self.event_id(), self.published_at());
        row.position = self.event;
        row.listener_id = self.listener_id;
        row.event_type = self.event_type;
        row.ordering_key = self.ordering_key;
        row.serialized_event = self.serialized_event;
        // A row whose metadata is broken must still be listed, so that it can be dealt with.
        row.metadata = Metadata::read(self.metadata.as_deref()).unwrap_or_default();
        row.status = self.status.parse()?;
        row.parked = self.queue == "KEY";
        row.completion_date = time(self.completion_date);
        row.completion_attempts = self.completion_attempts;
        row.last_resubmission_date = time(self.last_resubmission_date);
        row.next_attempt_date = time(self.next_attempt_date);
        row.last_error = self.last_error;
        Ok(row)
    }
}
