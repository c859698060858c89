//! The part of a store through which instances find each other.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Lanes;
use crate::Result;

/// Keeps the list of instances.
#[async_trait]
pub trait Leases {
    /// Adds an instance, alive for `lease`, and records its listeners.
    async fn join(&self, instance: Uuid, manifest: &Manifest, lease: Duration) -> Result<()>;

    /// Keeps an instance alive for another `lease`. Returns `false` if it was evicted.
    async fn renew(&self, instance: Uuid, lease: Duration, leaving: bool) -> Result<bool>;

    /// Every instance that has joined and has neither left nor been evicted, by id.
    async fn members(&self) -> Result<Vec<Member>>;

    /// Removes an instance. If it is evicted, the transactions of its handlers are ended too.
    async fn remove(&self, instance: Uuid, departure: Departure) -> Result<()>;

    /// Tells the other instances, if the database can. A hint may be lost: the next poll makes up for it.
    async fn send_hint(&self, _hint: &Hint) -> Result<()> {
        Ok(())
    }

    /// Passes on hints until the connection fails.
    async fn receive_hints(&self, _receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        std::future::pending().await
    }
}

/// What an instance says of itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// A name for people.
    pub name: String,
    /// Whether it delivers its listeners' rows.
    pub delivers: bool,
    /// The listeners that it knows.
    pub listeners: BTreeMap<String, Profile>,
}

/// What an instance says of one listener.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The types of its rows. A subscription's may be of any.
    pub event_types: BTreeSet<String>,
    /// The module of its handlers. A topic has none.
    pub module: Option<String>,
    /// The events that its rows come from, each with its module.
    pub sources: BTreeMap<String, String>,
    /// For a subscription, the topic that feeds it.
    pub topic: Option<String>,
    /// For a subscription, the types that its subscribers take; `None` stands for any.
    pub takes: BTreeSet<Option<String>>,
    /// Whether it keeps no order among the events of a key.
    pub unordered: bool,
    /// Whether it gets the stored events first.
    pub starts_at_beginning: bool,
    /// The ids whose work it has taken over.
    pub replaces: BTreeSet<String>,
    /// The application that it belongs to.
    pub origin: Origin,
    /// For a topic or a subscription, what its name stands for at the broker, if that is known.
    pub destination: Option<String>,
}

impl Profile {
    /// The backfill that a store gives the listener when it records it for the first time.
    pub fn first_backfill(&self) -> Option<&'static str> {
        self.starts_at_beginning.then_some("{}")
    }
}

/// What tells one application from another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// See [`Config::application`](crate::Config::application).
    pub name: Option<String>,
    /// The crates that define its events and handlers.
    pub crates: BTreeSet<String>,
}

/// An instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// New with each start.
    pub id: Uuid,
    /// Whether its lease holds.
    pub alive: bool,
    /// Whether it is shutting down, and so wants no lanes.
    pub leaving: bool,
    /// What it said when it joined.
    pub manifest: Manifest,
}

impl Member {
    /// Whether it takes a share of the lanes of `listener`.
    pub fn delivers(&self, listener: &str) -> bool {
        self.manifest.delivers && !self.leaving && self.manifest.listeners.contains_key(listener)
    }
}

/// Why an instance is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    /// It has shut down.
    Left,
    /// Another has found it dead. It stays if it has renewed its lease meanwhile.
    Evicted,
}

/// A reason to look at the database before the next poll.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hint {
    /// These lanes have new rows.
    Ready(BTreeMap<String, Lanes>),
    /// Something else changed about rows or listeners.
    Poll,
    /// An instance came, went, or released lanes.
    Members,
}
