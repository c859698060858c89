//! A row as a document. It has the fields of the SQL stores' columns, and none that would be NULL.
//!
//! In place of `waits_for` an incomplete row has `queue`: `READY`, `TIME`, `OPERATOR` or `KEY`.

use std::time::{Duration, SystemTime};

use modulith_runtime::operations::Publication;
use modulith_runtime::store::{Epoch, Lane, NewRow, Place, Row};
use modulith_runtime::{Metadata, Result};
use mongodb::bson::{self, Bson, DateTime, Document, doc};
use serde::Deserialize;

use crate::link::{binary, date, uuid};

/// A document with whichever fields a query has left it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    #[serde(rename = "_id")]
    pub id: i64,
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

pub(crate) fn document(id: i64, row: &NewRow) -> Document {
    let fields = doc! {
        "_id": id,
        "listener_id": &*row.listener,
        "lane": row.lane.index() as i32,
        "queue": if row.due.is_some() { "TIME" } else { "READY" },
        // `_id` cannot have a partial index by itself.
        "incomplete": true,
        "status": "PUBLISHED",
        "bytes": row.payload.len() as i64,
        "event_id": binary(row.event_id),
        "event_type": &*row.event_type,
        "ordering_key": row.key.as_deref(),
        "ordered": row.ordered,
        "completion_attempts": 0,
        "publication_date": date(row.published_at),
        "next_attempt_date": row.due.map(due),
        "metadata": row.metadata.as_deref(),
        "serialized_event": &*row.payload,
    };
    fields.into_iter().filter(|(_, value)| *value != Bson::Null).collect()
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

    pub fn into_row(self) -> Row {
        Row {
            id: self.id,
            // Reads see only what a majority has, which no election takes back.
            epoch: Epoch::default(),
            lane: Lane::new(self.lane),
            event_id: self.event_id(),
            published_at: self.published_at(),
            event_type: self.event_type,
            key: self.ordering_key.map(Into::into),
            place: if self.ordered { Place::Clear } else { Place::Unordered },
            payload: self.serialized_event,
            metadata: self.metadata,
            started: self.status == "PROCESSING",
            attempts: self.completion_attempts,
            failures: self.failures,
            crashes: self.crashes,
        }
    }

    pub fn into_copy(self, listener: Option<&str>, now: SystemTime) -> NewRow {
        NewRow {
            event_id: self.event_id(),
            listener: listener.unwrap_or(&self.listener_id).into(),
            event_type: self.event_type.into(),
            key: self.ordering_key.map(Into::into),
            ordered: false,
            lane: Lane::new(self.id.unsigned_abs()),
            payload: self.serialized_event.into(),
            metadata: self.metadata,
            published_at: now,
            due: None,
        }
    }

    pub fn into_publication(self) -> Result<Publication> {
        let mut row = Publication::new(self.id, self.event_id(), self.published_at());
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
