use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use modulith_util::suggest;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Error, Metadata, RejectionKind, json};

/// One row: an event on its way to one listener or topic.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Publication {
    /// Ascending, and never reused.
    pub id: i64,
    /// That of its event among all that are stored.
    #[doc(hidden)]
    #[serde(skip)]
    pub position: i64,
    /// The same for every listener and every resend.
    pub event_id: Uuid,
    /// The listener; or `topic:` or `subscription:`, and that one's name.
    pub listener_id: String,
    /// The name of the event, or for a topic of its contract.
    pub event_type: String,
    /// The event's key.
    pub ordering_key: Option<String>,
    /// The event as it is stored: JSON, unless the application has its own serializer. A message
    /// that is not text is in base64, and its metadata has `base64` as `modulith.body`.
    pub serialized_event: String,
    /// What travels beside the event.
    pub metadata: Metadata,
    /// Where it stands.
    pub status: Status,
    /// Whether it waits for an earlier row of its key.
    pub parked: bool,
    /// When it was published, or for a row of a replay or a rebuild when that added it.
    #[serde(serialize_with = "json::date")]
    pub publication_date: SystemTime,
    /// When it was completed or discarded.
    #[serde(serialize_with = "json::optional_date")]
    pub completion_date: Option<SystemTime>,
    /// How many runs were recorded.
    pub completion_attempts: u32,
    /// When it was last resubmitted.
    #[serde(serialize_with = "json::optional_date")]
    pub last_resubmission_date: Option<SystemTime>,
    /// When its retry or delay is, or was, due.
    #[serde(serialize_with = "json::optional_date")]
    pub next_attempt_date: Option<SystemTime>,
    /// The last failure's error chain, after the reason if it was discarded.
    pub last_error: Option<String>,
}

impl Publication {
    /// For a store: a row that was just published, whose other fields are then to be set.
    pub fn new(id: i64, event_id: Uuid, publication_date: SystemTime) -> Self {
        Self {
            id,
            position: 0,
            event_id,
            listener_id: String::new(),
            event_type: String::new(),
            ordering_key: None,
            serialized_event: String::new(),
            metadata: Metadata::default(),
            status: Status::Published,
            parked: false,
            publication_date,
            completion_date: None,
            completion_attempts: 0,
            last_resubmission_date: None,
            next_attempt_date: None,
            last_error: None,
        }
    }
}

/// Where a row stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Status {
    /// It waits for its first run, or is in one that is still short.
    Published,
    /// It has been running for over a second, or is under suspicion after a crash.
    Processing,
    /// It was handled.
    Completed,
    /// It failed and will be retried.
    Failed,
    /// An operator sent it round again.
    Resubmitted,
    /// It failed for good, and holds up its key until an operator resubmits or discards it.
    Abandoned,
    /// An operator gave it up.
    Discarded,
}

impl Status {
    /// Every status.
    pub const ALL: &[Self] = &[
        Self::Published,
        Self::Processing,
        Self::Completed,
        Self::Failed,
        Self::Resubmitted,
        Self::Abandoned,
        Self::Discarded,
    ];

    /// The statuses of a row that is neither completed nor discarded.
    pub const INCOMPLETE: &[Self] =
        &[Self::Published, Self::Processing, Self::Failed, Self::Resubmitted, Self::Abandoned];

    /// The text in the `status` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Published => "PUBLISHED",
            Self::Processing => "PROCESSING",
            Self::Completed => "COMPLETED",
            Self::Failed => "FAILED",
            Self::Resubmitted => "RESUBMITTED",
            Self::Abandoned => "ABANDONED",
            Self::Discarded => "DISCARDED",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Takes any letter case.
impl FromStr for Status {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(text.trim()));
        known.copied().ok_or_else(|| {
            let help = suggest::help(text, Self::ALL.iter().map(|it| it.as_str()), "statuses");
            Error::refused(RejectionKind::Argument, format!("there is no status {text:?}; {help}"))
        })
    }
}
