//! The part of a store that knows which messages each subscriber has handled.

use std::collections::HashSet;
use std::time::SystemTime;

use async_trait::async_trait;

use super::NewEvent;
use crate::Result;

/// Keeps one record for each subscriber and message key.
#[async_trait]
pub trait Inbox {
    /// Which of `records` exist.
    async fn seen(&self, records: &InboxRecords) -> Result<Seen>;

    /// Adds those of `records` that do not exist. With `abandoned` there is one record, and if that is
    /// new, the message is stored with it.
    async fn remember(
        &self,
        records: &InboxRecords,
        abandoned: Option<Abandoned<'_>>,
    ) -> Result<()>;

    /// Deletes up to `limit` records, and says how many.
    async fn forget(&self, which: Forget<'_>, limit: usize) -> Result<u64>;
}

/// That one subscriber has handled some messages.
#[derive(Debug, Clone)]
pub struct InboxRecords {
    /// The listener that stands for the subscription.
    pub listener: String,
    /// The subscriber's id.
    pub subscriber: String,
    /// Each message's key in the inbox, and when it was published. No key is there twice.
    pub messages: Vec<(String, SystemTime)>,
    /// The current time.
    pub now: SystemTime,
}

/// A message to store with an unordered `ABANDONED` row, for the listener of its inbox record.
#[derive(Debug, Clone, Copy)]
pub struct Abandoned<'a> {
    /// The message.
    pub message: &'a NewEvent,
    /// The row's last error.
    pub reason: &'a str,
    /// How often it has run.
    pub attempts: u32,
}

/// The result of [`Inbox::seen`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Seen {
    /// The keys that have a record.
    pub keys: HashSet<String>,
    /// Whether an operator has paused the listener.
    pub paused: bool,
}

/// Which records to delete.
#[derive(Debug, Clone, Copy)]
pub enum Forget<'a> {
    /// Those written before this time.
    WrittenBefore(SystemTime),
    /// Those of this listener whose message was published at this time or later.
    PublishedSince(&'a str, SystemTime),
}
