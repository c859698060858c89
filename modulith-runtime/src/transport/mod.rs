//! The seam to a message broker.
//!
//! Each topic is one more listener, with the same rows, order, retries and operations. A transport
//! only sends, and hands over what arrives: the rules for both live in the dispatcher.

mod channel;
mod local;
mod message;
mod push;
mod source;
mod topology;
mod transports;
mod trouble;

pub use async_trait::async_trait;
pub use channel::{Channel, Handover, channel};
pub use local::LocalBroker;
pub use message::Message;
pub use modulith_core::attributes::*;
pub use push::Pusher;
pub use source::{Incoming, Receipt, Redelivery, Refusal, Source};
pub use topology::{MessageType, Subscription, Topic, Topology};
pub(crate) use transports::Transports;
pub use trouble::Trouble;

use crate::BoxError;
pub use crate::event::{AvroEncoding, AvroSchema};

/// Connects an application to a broker.
///
/// ```
/// use modulith_runtime::BoxError;
/// use modulith_runtime::transport::{Message, Transport, async_trait};
///
/// struct Count;
///
/// #[async_trait]
/// impl Transport for Count {
///     async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
///         println!("{} for {topic}", messages.len());
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Called first, at start. An error stops the start, so return one for what the broker can
    /// never accept, but not for a broker that is down.
    async fn prepare(&self, _topology: &Topology) -> Result<(), BoxError> {
        Ok(())
    }

    /// How much [`send`](Self::send) is given.
    fn batching(&self) -> Batching {
        Batching::default()
    }

    /// What it promises beyond [`send`](Self::send). That chooses its conformance tests.
    fn guarantees(&self) -> Guarantees {
        Guarantees::default()
    }

    /// Sends `messages`, in order, and returns once the broker has accepted all of them.
    ///
    /// - The messages share one key, or have none.
    /// - Calls run concurrently, but only one for each key.
    /// - After an error they are all sent again, in smaller parts. Give up within seconds, and
    ///   leave nothing queued that could arrive later.
    /// - Mark an error with [`permanent`](crate::permanent) if no resend can succeed.
    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError>;

    /// What the name of a topic or a subscription stands for, where one name can mean several, such
    /// as its full name in a project. Instances that disagree on it cannot share their tables.
    fn destination(&self, _name: &str) -> Option<String> {
        None
    }

    /// For a broker that lives in the process: the only subscriptions of `topic` that it can reach.
    /// A message that would miss another instance's is not sent, and a dead letter that none takes
    /// is stored too.
    fn subscriptions_in_process(&self, _topic: &str) -> Option<Vec<String>> {
        None
    }

    /// Opens a subscription, at start. As in [`prepare`](Self::prepare), an error stops the start.
    async fn subscribe(&self, _subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        Err("it only sends".into())
    }

    /// The schemas that a received message may have been written with, if the broker keeps any: the
    /// likeliest first.
    async fn schemas_of(&self, _message: &Message) -> Result<Vec<AvroSchema>, BoxError> {
        Ok(Vec::new())
    }
}

/// The limits of one topic's sends. Nothing waits to fill a batch: it takes what is ready.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batching {
    /// The most messages in one send. Default: 500.
    pub messages: usize,
    /// The most bytes in one send of several messages. Default: 4 MiB.
    pub bytes: usize,
    /// The most sends under way. Default: 64.
    pub concurrency: usize,
    /// Whether the broker takes a send's messages all or none. If not, a key's go one at a time,
    /// since a later one could arrive while an earlier one fails. Default: `false`.
    pub atomic: bool,
}

impl Default for Batching {
    fn default() -> Self {
        Self { messages: 500, bytes: 4 << 20, concurrency: 64, atomic: false }
    }
}

/// What a transport promises. By default it only sends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guarantees {
    /// It can [`subscribe`](Transport::subscribe).
    pub subscribes: bool,
    /// A subscription gets a key's messages in the order in which they were accepted.
    pub ordered: bool,
    /// The broker keeps a subscription's messages until they are acknowledged, also while no
    /// instance runs.
    pub durable: bool,
}

impl Guarantees {
    /// Those of a broker that does all this.
    pub const ALL: Self = Self { subscribes: true, ordered: true, durable: true };
}

pub(crate) use crate::store::{SUBSCRIPTION_LISTENER, TOPIC_LISTENER};
