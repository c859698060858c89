//! The part of a store that the operations use.

use std::time::SystemTime;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::Profile;
use crate::{Publication, Result, Status};

/// How much of a payload and of an error [`Detail::Summary`] has.
pub const SUMMARY_CHARS: usize = 300;

/// Finds and changes rows for an operator, incomplete and finished ones alike.
#[async_trait]
pub trait Records {
    /// The first selected rows. With a key, an event id, or one listener and `FAILED` or `ABANDONED`,
    /// its cost must not grow with the other rows.
    async fn list(&self, selection: &Selection, listing: Listing) -> Result<Vec<Publication>>;

    /// How many rows are selected.
    async fn count(&self, selection: &Selection) -> Result<u64>;

    /// Applies `change` to those of `ids` that it fits, and says how many those were.
    async fn change(&self, ids: &[i64], change: Change<'_>, now: SystemTime) -> Result<u64>;

    /// Every listener that an instance has ever known, by id.
    async fn listeners(&self) -> Result<Vec<ListenerRecord>>;

    /// Pauses or resumes a listener.
    async fn set_paused(&self, listener: &str, paused: bool) -> Result<()>;
}

/// How much of a row or an event to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// No payload, error or metadata.
    Facts,
    /// At most [`SUMMARY_CHARS`] of the payload and the error. A row has no metadata, and an event has.
    Summary,
    /// Everything.
    Whole,
}

/// How to list rows.
#[derive(Debug, Clone, Copy)]
pub struct Listing {
    /// How much of each.
    pub detail: Detail,
    /// Whether to go from the highest id down.
    pub newest_first: bool,
    /// The most rows.
    pub limit: usize,
}

impl Listing {
    /// From the lowest id up.
    pub fn oldest(limit: usize, detail: Detail) -> Self {
        Self { detail, newest_first: false, limit }
    }

    /// From the highest id down.
    pub fn newest(limit: usize, detail: Detail) -> Self {
        Self { detail, newest_first: true, limit }
    }
}

/// Which rows an operation is about. A row must meet every condition that is set.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Whether it is incomplete.
    pub scope: Scope,
    /// It has one of these statuses.
    pub statuses: Option<Vec<Status>>,
    /// It has one of these ids.
    pub ids: Option<Vec<i64>>,
    /// Its event has one of these positions.
    pub positions: Option<Vec<i64>>,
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
    /// Its metadata has each of these entries.
    pub metadata: Vec<(String, String)>,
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

impl Selection {
    /// The selected rows that have a higher id than `id`.
    pub fn after(&self, id: i64) -> Self {
        Self { from_id: self.from_id.max(Some(id.saturating_add(1))), ..self.clone() }
    }

    /// Whether it can select an incomplete row, and whether a finished one.
    pub fn reach(&self) -> (bool, bool) {
        let allows = |incomplete| {
            let is_of_kind = |status| Status::INCOMPLETE.contains(status) == incomplete;
            self.statuses.as_ref().is_none_or(|statuses| statuses.iter().any(is_of_kind))
        };
        (
            self.scope != Scope::Finished && self.finished_until.is_none() && allows(true),
            self.scope != Scope::Incomplete && self.stale.is_none() && allows(false),
        )
    }

    /// For each entry of `metadata`, the texts of which a row's stored metadata must contain one.
    pub fn metadata_texts(&self) -> impl Iterator<Item = [String; 2]> {
        self.metadata.iter().map(|(name, value)| {
            ['{', ','].map(|before| format!("{before}{}:{}", json!(name), json!(value)))
        })
    }
}

/// Tells incomplete rows from those that are completed or discarded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Deletes a finished row. Its event stays.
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
    /// See [`BackfillStep::from`](super::BackfillStep::from).
    pub backfill: Option<String>,
    /// Whether an operator has paused it.
    pub paused: bool,
    /// Whether the instance that started last knew it.
    pub in_latest_start: bool,
}
