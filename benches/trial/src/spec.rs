//! What a trial is to do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The backlog is written by another process, so that none of it is in the library's memory.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Prepare,
    Measure,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub library: Library,
    pub store: Store,
    pub url: String,
    pub load: Load,
    pub handler: Handler,
    pub keys: Keys,
    /// The bytes of an event's JSON.
    pub size: usize,
    /// The events of a drain or of bursts.
    pub events: u64,
    /// How long to measure at most.
    pub deadline: Duration,
    /// How many instances deliver.
    pub instances: usize,
    /// Whether a further instance publishes.
    pub publisher_apart: bool,
    /// Whether handled rows are deleted, where the library has the choice.
    pub delete: bool,
    /// In place of the default.
    pub concurrency: Option<usize>,
    /// Completed rows that are there beforehand.
    pub history: u64,
    /// Whether the history is purged meanwhile.
    pub purge: bool,
    /// Rows of a key whose handler never returns, ahead of all others.
    pub hung: u64,
    /// How long the library runs before a live or paced load begins.
    pub head_start: Duration,
    /// Whether a reader holds one snapshot throughout.
    pub old_snapshot: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Library {
    Modulith,
    GoogleClient,
    Obix,
    ObixKeyed,
    Pgmq,
    GraphileWorker,
    SpringReplay,
}

impl Library {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Modulith | Self::GoogleClient)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Store {
    Postgres,
    Sqlite,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Load {
    /// Publishers commit one event at a time, as fast as they can.
    Live { publishers: usize },
    /// All events wait when the library starts.
    Drain,
    /// One publisher commits the events in large transactions.
    Bursts { of: u64 },
    /// Single events at a steady pace, each timed.
    Paced { per_second: u32 },
    /// No events.
    Idle,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Handler {
    /// Only counts.
    Count,
    /// Five listeners that only count.
    CountFiveTimes,
    /// Writes a row in the transaction that completes the event.
    Write,
    /// Sleeps.
    Wait(Duration),
    /// Sends to the Pub/Sub emulator.
    Export,
}

impl Handler {
    pub fn listeners(self) -> usize {
        if self == Self::CountFiveTimes { 5 } else { 1 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Keys {
    None,
    /// So many keys, in turn.
    Even(u32),
    /// So many keys, of which the nth gets a share in proportion to 1/n.
    Zipf(u32),
    /// A new key for every event.
    Unique,
}

impl Spec {
    /// The part that shapes the prepared database, so that trials can share one.
    pub fn preparation(&self) -> Self {
        Self {
            instances: 0,
            publisher_apart: false,
            delete: false,
            concurrency: None,
            purge: false,
            old_snapshot: false,
            ..self.clone()
        }
    }
}
