//! The part of a store that the operations use.

use std::time::SystemTime;

use async_trait::async_trait;
use uuid::Uuid;

use super::{Lanes, Profile};
use crate::{Publication, Result, Status};

/// How much of a payload and of an error [`Records::summaries`] reads.
pub const SUMMARY_CHARS: usize = 300;

/// Finds and changes rows for an operator. The archive counts as part of the table.
#[async_trait]
pub trait Records {
    /// Up to `limit` selected rows with an id above `after`, by id.
    async fn list(
        &self,
        selection: &Selection,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Publication>>;

    /// The ids of the rows that [`list`](Self::list) would return.
    async fn list_ids(&self, selection: &Selection, after: i64, limit: usize) -> Result<Vec<i64>>;

    /// The last `limit` selected rows, from the highest id down. They have no metadata, and at
    /// most [`SUMMARY_CHARS`] of their payload and error. With a key, an event id, or one listener
    /// and `FAILED` or `ABANDONED`, its cost must not grow with the other rows.
    async fn summaries(&self, selection: &Selection, limit: usize) -> Result<Vec<Publication>>;

    /// How many rows are selected.
    async fn count(&self, selection: &Selection) -> Result<u64>;

    /// Applies `change` to those of `ids` that it fits, and says how many those were.
    async fn change(&self, ids: &[i64], change: Change<'_>, now: SystemTime) -> Result<u64>;

    /// Inserts an unordered copy of each selected event: for its own listener, or once for `to`.
    /// The rows of one type and event id are one event; a topic's must also agree in their metadata.
    async fn replay(&self, selection: &Selection, to: Option<&str>, now: SystemTime)
    -> Result<u64>;

    /// Every listener that an instance has ever known, by id.
    async fn listeners(&self) -> Result<Vec<ListenerRecord>>;

    /// The lanes that each instance owns of each listener.
    async fn owners(&self) -> Result<Vec<(Uuid, String, Lanes)>>;

    /// Pauses or resumes a listener.
    async fn set_paused(&self, listener: &str, paused: bool) -> Result<()>;
}

/// Which rows an operation is about. A row must meet every condition that is set.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// Whether it is incomplete.
    pub scope: Scope,
    /// It has one of these statuses.
    pub statuses: Option<Vec<Status>>,
    /// It has one of these ids.
    pub ids: Option<Vec<i64>>,
    /// Its id is no lower.
    pub from_id: Option<i64>,
    /// Its id is no higher.
    pub until_id: Option<i64>,
    /// It belongs to one of these listeners.
    pub listeners: Option<Vec<String>>,
    /// It has one of these types.
    pub event_types: Option<Vec<String>>,
    /// It has this event id.
    pub event_id: Option<Uuid>,
    /// It has this ordering key.
    pub key: Option<String>,
    /// Its whole error matches each of these, in any case of ASCII letters. `*` stands for any text.
    pub errors: Vec<String>,
    /// None of these listeners has a row of the same type and event id.
    pub new_to: Vec<String>,
    /// It was published no earlier.
    pub published_from: Option<SystemTime>,
    /// It was published no later.
    pub published_until: Option<SystemTime>,
    /// It was completed or discarded no later.
    pub finished_until: Option<SystemTime>,
    /// It has had one of these statuses since the time beside it, or longer.
    pub stale: Option<Vec<(Status, SystemTime)>>,
}

/// Tells incomplete rows from those that are completed or discarded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// Both.
    #[default]
    All,
    /// Rows with no completion date.
    Incomplete,
    /// Rows with one.
    Finished,
}

/// What an operator does to rows.
#[derive(Debug, Clone, Copy)]
pub enum Change<'a> {
    /// Readies a failed row that waits for a time or an operator, and clears its failures and crashes.
    Resubmit,
    /// Finishes an incomplete row as `DISCARDED`, with this reason before its last error, and
    /// raises its listener's revision.
    Discard(&'a str),
    /// Gives an incomplete row to this listener.
    Reassign(&'a str),
    /// Deletes a finished row.
    Purge,
}

/// A listener as the last instance to start with it described it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ListenerRecord {
    /// What its rows store.
    pub id: String,
    /// What that instance said of it.
    pub profile: Profile,
    /// See [`Transactions::turn_calendar`](super::Transactions::turn_calendar). At first it is empty.
    pub calendar: String,
    /// Whether an operator has paused it.
    pub paused: bool,
    /// Whether the instance that started last knew it.
    pub in_latest_start: bool,
}
