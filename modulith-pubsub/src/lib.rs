//! The Google Pub/Sub transport: it sends, consumes by pull or push, and sets up what it needs.
//!
//! A message's ordering key is the event's key, and its attributes are `eventType`, `eventId`, any
//! `schemaVersion`, and the event's metadata and attributes.
//!
//! ```no_run
//! # async fn connect() -> Result<(), modulith_pubsub::Error> {
//! let transport = modulith_pubsub::PubSub::from_env().await?;
//! # Ok(()) }
//! ```

mod admin;
mod builder;
mod endpoint;
mod error;
mod names;
mod pull;
#[cfg(feature = "push")]
mod push;
mod resources;
mod send;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use admin::Admin;
pub use admin::{Report, Seek};
use async_trait::async_trait;
pub use builder::Builder;
use endpoint::Endpoint;
pub use error::Error;
/// Makes what [`Builder::credentials`] takes.
pub use google_cloud_auth::credentials;
use modulith_runtime::BoxError;
use modulith_runtime::transport::{
    AvroSchema, Batching, Guarantees, Message, Source, Subscription, Topology, Transport,
};
use names::{Kind, Name};
#[cfg(feature = "push")]
pub use push::Push;
use resources::Resources;

/// Connects an application to Google Pub/Sub. Give it to the builder's `transport`. Cheap to clone.
#[derive(Clone)]
pub struct PubSub(Arc<Inner>);

struct Inner {
    settings: Builder,
    endpoint: Endpoint,
    sender: send::Sender,
    admin: Admin,
    /// What applications have started with, kept to set an emulator up again after its restart.
    prepared: Mutex<Vec<Resources>>,
    /// What that has created, and so no earlier process has pulled.
    created: Mutex<HashSet<String>>,
    #[cfg(feature = "push")]
    receivers: push::Receivers,
}

#[async_trait]
impl Transport for PubSub {
    async fn prepare(&self, topology: &Topology) -> Result<(), BoxError> {
        let resources = self.0.settings.resources(topology)?;
        locked(&self.0.prepared).push(resources);
        self.restore(None).await;
        Ok(())
    }

    fn batching(&self) -> Batching {
        let mut batching = self.0.settings.batching;
        batching.atomic = true;
        batching
    }

    fn guarantees(&self) -> Guarantees {
        Guarantees::ALL
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        let name = self.name(Kind::Topic, topic).map_err(modulith_runtime::permanent)?;
        let for_resend = self.0.settings.provisions().then(|| messages.clone());
        match (self.0.sender.send(&name, messages).await, for_resend) {
            (Err(error), Some(messages))
                if error.is::<send::NoTopic>() && self.restore(Some(&name)).await =>
            {
                self.0.sender.send(&name, messages).await
            }
            (result, _) => result,
        }
    }

    /// A name that is not a full one lies in the transport's project.
    fn destination(&self, name: &str) -> Option<String> {
        let project = &self.0.settings.project;
        (!name.starts_with("projects/")).then(|| format!("the Google Cloud project `{project}`"))
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        let name = self.name(Kind::Subscription, &subscription.name)?;
        #[cfg(feature = "push")]
        if self.0.settings.push.is_some() {
            return Ok(self.0.receivers.open(name));
        }
        let is_new = locked(&self.0.created).remove(&name.to_string());
        if self.0.settings.provisions() && !is_new {
            // If the emulator is down, pulling will say so.
            _ = self.0.admin.end_streams(&name).await;
        }
        Ok(Box::new(pull::Pull::new(self.clone(), name, subscription.clone())))
    }

    async fn schemas_of(&self, message: &Message) -> Result<Vec<AvroSchema>, BoxError> {
        self.0.admin.schemas.of_message(message).await
    }
}

impl PubSub {
    fn name(&self, kind: Kind, written: &str) -> Result<Name, Error> {
        Name::parse(kind, &self.0.settings.project, written)
    }
}

impl std::fmt::Debug for PubSub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PubSub").field("project", &self.0.settings.project).finish_non_exhaustive()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
