use std::ops::Range;
use std::time::Duration;

use super::AvroSchema;

/// What an application needs of its broker, as its annotations and routes say.
///
/// ```
/// let topology = modulith_runtime::transport::Topology::linked()?;
/// for topic in &topology.topics {
///     println!("{} carries {} types", topic.name, topic.messages.len());
/// }
/// # Ok::<(), modulith_runtime::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topology {
    /// The topics that it sends to, by name.
    pub topics: Vec<Topic>,
    /// The subscriptions that it consumes, by name.
    pub subscriptions: Vec<Subscription>,
}

/// A topic that an application sends to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topic {
    /// As it was written.
    pub name: String,
    /// What is sent to it.
    pub messages: Vec<MessageType>,
}

impl Topic {
    /// One that lists no messages.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), messages: Vec::new() }
    }

    /// Whether the name has placeholders, and so stands for topics that only the events tell.
    pub fn is_computed(&self) -> bool {
        self.name.contains('{')
    }
}

/// A contract, or an event that is sent as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageType {
    /// The attribute `eventType`.
    pub name: String,
    /// The attribute `schemaVersion`.
    pub version: Option<String>,
    /// Its schema, if it is sent as Avro.
    pub avro: Option<AvroSchema>,
    /// Its JSON Schema (draft 7), if it derives `JsonSchema` and the feature `contracts` is on.
    pub json_schema: Option<serde_json::Value>,
}

/// A subscription, with the options of its subscribers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subscription {
    /// As it was written.
    pub name: String,
    /// The topic that feeds it.
    pub topic: String,
    /// The types that its subscribers name.
    pub event_types: Vec<String>,
    /// Whether a key's messages come in order.
    pub ordered: bool,
    /// Which messages the broker passes on, in the broker's own language.
    pub filter: Option<String>,
    /// The topic for messages that cannot be handled.
    pub dead_letter: Option<String>,
    /// The first and the longest delay before a redelivery.
    pub backoff: Range<Duration>,
    /// How long one run may take.
    pub timeout: Duration,
    /// How long the broker keeps a message.
    pub retention: Duration,
    /// Whether it also keeps acknowledged ones, so that they can be replayed.
    pub retain_acked: bool,
    /// Whether the broker confirms acknowledgements.
    pub exactly_once: bool,
    /// The most messages that an instance holds.
    pub max_messages: usize,
    /// The size at which an instance stops taking more.
    pub max_bytes: usize,
}

impl Subscription {
    /// One with the default options.
    pub fn new(name: &str, topic: &str) -> Self {
        let config = crate::Config::default();
        Self {
            name: name.into(),
            topic: topic.into(),
            event_types: Vec::new(),
            ordered: true,
            filter: None,
            dead_letter: None,
            backoff: config.backoff,
            timeout: config.timeout,
            retention: Duration::from_secs(7 * 24 * 3600),
            retain_acked: false,
            exactly_once: false,
            max_messages: 1000,
            max_bytes: 64 << 20,
        }
    }
}
